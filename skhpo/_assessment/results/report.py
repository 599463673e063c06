"""The sentences and tables that printed results are made of."""

from collections import Counter
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from textwrap import fill, shorten
from typing import Any

import numpy as np

from skhpo._analysis.edges import Edge
from skhpo._analysis.paired import PairedTest, describe_interval

WIDTH = 88
# Up to this many winners are listed one by one; more are summarised.
MAX_LISTED = 12
# With no more degrees of freedom than this, a report warns that the test is weak.
FEW_DEGREES_OF_FREEDOM = 3


def paragraph(text: str) -> str:
    return fill(text, WIDTH, break_on_hyphens=False)


def count(n: Any, noun: str) -> str:
    return f"{n} {noun}{'' if n == 1 else 's'}"


def format_scores(columns: Mapping[str, Any]) -> dict[str, list[str]]:
    """All columns with one number of decimals, which gives the largest value four digits."""
    values = np.concatenate(list(columns.values()))
    largest = np.abs(values[np.isfinite(values)]).max(initial=0)
    style = f"z.{max(0, 3 - int(np.floor(np.log10(largest))))}f" if 1e-4 <= largest < 1e9 else ".4g"
    return {name: [format(score, style) for score in scores] for name, scores in columns.items()}


def describe_winners(title: str, winners: Sequence[Mapping[str, Any]]) -> str:
    """A line under `title` for each parameter; nothing if there are no parameters."""
    names = list(dict.fromkeys(name for winner in winners for name in winner))
    lines = [title] if names else []
    for name in names:
        values = [winner[name] for winner in winners if name in winner]
        texts = [_value(winner[name]) if name in winner else "-" for winner in winners]
        if len(set(texts)) == 1 and len(texts) > 1:
            text = f"always {texts[0]}"
        elif len(winners) <= MAX_LISTED:
            text = ", ".join(texts)
        elif all(isinstance(value, Real) for value in values):
            low, median, high = np.sort(values)[[0, len(values) // 2, -1]]
            text = f"{_value(low)} to {_value(high)}, median {_value(median)}"
        else:
            text = ", ".join(f"{text} ({n}x)" for text, n in Counter(texts).most_common(5))
        label = f"  {name.ljust(max(map(len, names)))}  "
        lines.append(fill(text, WIDTH, initial_indent=label, subsequent_indent=" " * len(label)))
    return "\n".join(lines)


def describe_test(test: PairedTest, method: str, loss: str | None) -> str:
    """The verdict on a tuned model's gain over its baseline, in `loss` or else in the score."""
    if np.isnan(test.pvalue):
        return "A test needs defined scores on at least two splits."
    is_significant, is_ahead = test.pvalue < 1 - test.confidence, test.mean_difference >= 0
    verdict = "The difference is not significant"
    if is_significant:
        verdict = f"The {'tuned model' if is_ahead else 'baseline'} is significantly better"
    low, high = test.interval
    interval = describe_interval((low, high) if is_ahead else (-high, -low), test.confidence)
    text = (
        f"{verdict} (p = {test.pvalue:.2g}; {method}). The tuned model's {loss or 'score'} is "
        f"{'lower' if is_ahead == bool(loss) else 'higher'} by {abs(test.mean_difference):.4g}, "
        f"{interval}."
    )
    if test.df <= FEW_DEGREES_OF_FREEDOM and not is_significant:
        text += f" With {count(int(test.df), 'degree')} of freedom the test has little power."
    return text


def describe_edges(edges: Mapping[str, Edge], n_searches: int, unit: str) -> str:
    found = "; ".join(
        f"{name} at the {edge.side} edge of its range ({_value(edge.bound)}) in "
        f"{edge.n_splits} of {count(n_searches, unit)}"
        for name, edge in edges.items()
    )
    return f"the winner has {found}. Widen the range if it can go further."


def _value(value: Any) -> str:
    if isinstance(value, Real) and not isinstance(value, Integral):
        return f"{float(f'{value:.3g}'):g}"
    return shorten(str(value), 40, placeholder="...") if hasattr(value, "fit") else str(value)
