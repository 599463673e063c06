"""The table that an analysis of variance returns, and how it prints."""

from collections.abc import Iterator
from dataclasses import dataclass
from textwrap import fill
from typing import Any, NamedTuple

from skhpo._text_table import text_table


class AnovaRow(NamedTuple):
    """One term. A figure that the design cannot support is NaN."""

    df: int
    sum_sq: float
    mean_sq: float
    f_value: float = float("nan")
    p_value: float = float("nan")
    error_term: str = ""


@dataclass(frozen=True, repr=False)
class AnovaTable:
    """An analysis of variance. `table["C"]` is the row of a term; iterating gives their names.

    Attributes
    ----------
    rows : dict of str to AnovaRow
        Each term's `df`, `sum_sq`, `mean_sq`, `f_value`, `p_value` and `error_term` (what it is
        tested against): block terms, hyperparameters, their interactions, then `"residual"`.
    title : str
        The design and the test.
    notes : list of str
        What a reader of this table needs to know.
    """

    rows: dict[str, AnovaRow]
    title: str
    notes: list[str]

    def __getitem__(self, term: str) -> AnovaRow:
        if term not in self.rows:
            raise KeyError(f"The table has no term {term!r}. Its terms are {list(self)}.")
        return self.rows[term]

    def __iter__(self) -> Iterator[str]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def to_frame(self) -> Any:
        """The table as a pandas DataFrame, indexed by term."""
        import pandas as pd

        return pd.DataFrame(list(self.rows.values()), index=pd.Index(list(self), name="term"))

    def __repr__(self) -> str:
        cells = [["term", "df", "sum sq", "mean sq", "F", "p", "tested against"]]
        for term, row in self.rows.items():
            p_value = "<0.0001" if row.p_value < 1e-4 else f"{row.p_value:.4f}"
            figures = f"{row.sum_sq:.3e}", f"{row.mean_sq:.3e}", f"{row.f_value:.2f}", p_value
            shown = ["" if figure == "nan" else figure for figure in figures]
            cells.append([term, str(row.df), *shown, row.error_term])
        if not any(row.error_term for row in self.rows.values()):
            cells = [line[:4] for line in cells]
        notes = (fill(note, 88) for note in self.notes)
        return "\n".join([self.title, text_table(cells, flush_left=[0, 6]), *notes])
