"""Grid search: every setting on every split, or a race that drops those clearly behind."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy.special import stdtrit

from skhpo._arrays import Floats, Indices, Mask
from skhpo._results.estimates import estimate_means
from skhpo._results.outcome import Job
from skhpo._results.record import ScoreTable

N_FIRST_SPLITS = 3
CONFIDENCE = 0.95


def clearly_behind(scores: Floats) -> Mask:
    """Which rows trail the leader by more than chance explains, shape (n_rows,).

    `scores` has shape (n_rows, n_splits_seen). The variance is that of the row x split
    interaction, pooled over rows.
    """
    # Copies of a row, as a parameter without effect makes them, add no information.
    distinct = np.unique(scores, axis=0)
    df = (len(distinct) - 1) * (scores.shape[1] - 1)
    if df == 0:
        return np.zeros(len(scores), dtype=bool)
    residuals = distinct - distinct.mean(axis=0)
    residuals -= residuals.mean(axis=1, keepdims=True)
    variance = 2 * np.square(residuals).sum() / df / scores.shape[1]
    means = scores.mean(axis=1)
    return np.asarray(means.max() - means > stdtrit(df, CONFIDENCE) * np.sqrt(variance))


def _stages(n_splits: int) -> Iterator[int]:
    """The numbers of splits after which a race looks at the scores; the last is all of them."""
    n_seen = N_FIRST_SPLITS
    while n_seen < n_splits:
        yield n_seen
        n_seen += max(1, n_seen // 5)
    yield n_splits


class GridStrategy:
    """Evaluates a fixed list of settings. A race takes the splits in the given `order`."""

    def __init__(self, params: list[dict[str, Any]], *, racing: bool, order: Sequence[int]) -> None:
        self.params = params
        self.racing = racing
        self.order = order
        self._last_row: int | None = None

    def next_round(self, table: ScoreTable, *, closing: bool) -> list[Job]:
        for params in self.params[len(table) :]:
            table.add_row(params)
        if closing:
            return self._complete_leader(table)
        rows, splits = self._field(table)
        return [
            Job(int(rows[i]), int(splits[j]))
            for i, j in np.argwhere(~table.done[np.ix_(rows, splits)])
        ]

    def progress(self, table: ScoreTable) -> float:
        if table.n_evaluations == 0:
            return 0.0
        rows, _ = self._field(table)
        return 1 - int((~table.done[rows]).sum()) / table.done.size

    def _field(self, table: ScoreTable) -> tuple[Indices, Indices]:
        """The rows that are still in, and the splits that they are due to have seen."""
        if not self.racing:
            return np.arange(len(table)), np.arange(table.n_splits)
        order = np.asarray(self.order)
        # The race is replayed from its start, so a leader that fails late has dropped nobody.
        rows = np.flatnonzero(~table.failed)
        for n_seen in _stages(table.n_splits):
            scores = table.scores[np.ix_(rows, order[:n_seen])]
            if len(rows) <= 1:
                break
            if np.isnan(scores).any():
                return rows, order[:n_seen]
            rows = rows[~clearly_behind(scores)]
        return rows, order

    def _complete_leader(self, table: ScoreTable) -> list[Job]:
        # The leader is chosen once: completing it may put another partial row ahead.
        if self._last_row is None or table.failed[self._last_row]:
            rows, _ = self._field(table)
            rows = rows[~table.failed[rows]]
            if len(rows) == 0:
                return []
            means = np.nan_to_num(estimate_means(table.scores[rows]), nan=-np.inf)
            self._last_row = int(rows[means.argmax()])
        return table.missing_jobs(self._last_row)
