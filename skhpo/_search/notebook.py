"""A search's leading rows, below scikit-learn's diagram in a notebook."""

from collections.abc import Callable, Iterable
from html import escape
from typing import Any

import numpy as np

from skhpo._results.record import Record

N_ROWS_SHOWN = 5
LONGEST_CELL = 80  # characters


class LeadingRowsMixin:
    cv_results_: dict[str, Any]
    _record: Record

    @property
    def _repr_html_(self) -> Callable[[], str]:
        diagram = super()._repr_html_  # type: ignore[misc]
        return lambda: diagram() + self._leading_rows()

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        bundle: dict[str, str] = super()._repr_mimebundle_(**options)  # type: ignore[misc]
        if "text/html" in bundle:
            bundle["text/html"] += self._leading_rows()
        return bundle

    def _leading_rows(self) -> str:
        results = getattr(self, "cv_results_", {})
        if not (ranks := [key for key in results if key.startswith("rank_test_")]):
            return ""
        objective = self._record.objective
        rank = ranks[0] if objective is None else f"rank_test_{self._record.column(objective)}"
        rows = np.argsort(results[rank], kind="stable")[:N_ROWS_SHOWN]
        prefixes = "mean_test_", "status", "n_resources", "param_"
        keys = [rank, *(key for prefix in prefixes for key in results if key.startswith(prefix))]
        lines = [_line("th", ["row", *keys])]
        lines += [_line("td", [row, *(results[key][row] for key in keys)]) for row in rows]
        # The two classes keep a notebook from typesetting text between dollar signs.
        return (
            '<table class="tex2jax_ignore mathjax_ignore"><caption>The leading '
            f"{len(rows)} of {len(results[rank])} rows</caption>{''.join(lines)}</table>"
        )


def _line(tag: str, values: Iterable[Any]) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(_text(value))}</{tag}>' for value in values)}</tr>"


def _text(value: Any) -> str:
    if value is np.ma.masked:
        return ""
    text = f"{value:.6g}" if isinstance(value, float) else str(value)
    return text if len(text) <= LONGEST_CELL else f"{text[: LONGEST_CELL - 1]}…"
