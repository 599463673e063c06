"""The score table: all that a strategy knows about a search."""

import math
from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np

from skhpo._arrays import Floats, Mask
from skhpo._results.outcome import Job


class ScoreTable:
    """Scores of the metric being optimised, by row and split. Higher is better.

    A strategy adds rows and reads scores; the loop records them. A score that is not finite is a
    failure: it is stored as NaN, and its row counts as failed from then on.
    """

    def __init__(self, n_splits: int) -> None:
        self.n_splits = n_splits
        self.params: list[dict[str, Any]] = []
        self.resources: list[int | None] = []
        self.labels: list[Mapping[str, int]] = []
        self.n_evaluations = 0
        self._scores = np.full((16, n_splits), np.nan)
        self._done = np.zeros((16, n_splits), dtype=bool)
        self._failed = np.zeros(16, dtype=bool)

    def __len__(self) -> int:
        return len(self.params)

    def add_row(self, params: dict[str, Any], resource: int | None = None, **labels: int) -> int:
        """Append a row and return its index. `labels` become columns of `cv_results_`."""
        row = len(self)
        if row == len(self._failed):
            self._scores = np.vstack([self._scores, np.full_like(self._scores, np.nan)])
            self._done = np.vstack([self._done, np.zeros_like(self._done)])
            self._failed = np.append(self._failed, np.zeros_like(self._failed))
        self.params.append(params)
        self.resources.append(resource)
        self.labels.append(labels)
        return row

    def record(self, job: Job, score: float) -> None:
        self.n_evaluations += 1
        self._done[job] = True
        if math.isfinite(score):
            self._scores[job] = score
        else:
            self._failed[job.row] = True

    @property
    def scores(self) -> Floats:
        """Shape (n_rows, n_splits); NaN where the split was not run, or failed."""
        return self._scores[: len(self)]

    @property
    def done(self) -> Mask:
        """Shape (n_rows, n_splits); whether the split was run."""
        return self._done[: len(self)]

    @property
    def failed(self) -> Mask:
        """Shape (n_rows,); whether any split failed."""
        return self._failed[: len(self)]

    @property
    def complete(self) -> Mask:
        """Shape (n_rows,); whether every split was run, and none failed."""
        return np.asarray(self.done.all(axis=1) & ~self.failed)

    def missing_jobs(self, row: int) -> list[Job]:
        """The jobs that would complete `row`."""
        return [Job(row, int(split)) for split in np.flatnonzero(~self._done[row])]


class Strategy(Protocol):
    """Decides what to fit next. Its choices depend on its seed and the table alone."""

    def next_round(self, table: ScoreTable, *, closing: bool) -> list[Job]:
        """Add rows as needed and name jobs that were not run yet; none ends the search.

        Once `closing` is set, time is up: start no candidate, and ask only for what completes the
        leader. The loop may then have left part of the previous round unrun. A search ends with
        at least one complete row, unless every candidate failed.
        """

    def progress(self, table: ScoreTable) -> float:
        """The share of the search that is done, from 0 to 1."""
