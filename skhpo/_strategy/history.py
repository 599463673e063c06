"""The score table as a model sees it: points of the unit cube, and scores by stage."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from skhpo._arrays import Floats, Mask
from skhpo._results.outcome import Job
from skhpo._results.record import ScoreTable
from skhpo._space import Space
from skhpo._space.identity import identity
from skhpo._strategy.racing import split_scales

MAX_STAGES = 10
GOLDEN_RATIO = (5**0.5 - 1) / 2  # its multiples, modulo one, are evenly spread


class Look(NamedTuple):
    """A decision to evaluate one stage of a row, or of a new point if `row` is None."""

    row: int | None
    stage: int
    point: Floats | None = None


class History:
    """All candidates so far, and what is known of them.

    A *stage* is a group of splits that are run together. It is one split, unless there are very
    many; without racing, one stage holds them all.

    Attributes
    ----------
    points : ndarray of shape (n_rows, n_columns)
    scores : ndarray of shape (n_rows, n_stages)
        NaN where a stage is not finished, and in all of a failed row. The mean of a complete
        row is its mean over the splits.
    started : ndarray of shape (n_rows, n_stages)
        Whether a stage was asked for.
    failed : ndarray of shape (n_rows,)
    scales : ndarray of shape (n_stages,)
        How large differences between rows are on each stage; their mean is one.
    taken : set
        The keys of all points.
    """

    def __init__(self, space: Space, n_splits: int, *, racing: bool) -> None:
        self.space, self._n_splits = space, n_splits
        self.points = np.empty((0, len(space.columns)))
        self.failed = np.empty(0, dtype=bool)
        self.taken: set[Hashable] = set()
        self.set_stages(racing=racing)

    def set_stages(self, *, racing: bool) -> None:
        """Group the splits. The rows so far must have been asked for all of them."""
        self.n_stages = min(self._n_splits, MAX_STAGES) if racing else 1
        self.splits_of = [range(s, self._n_splits, self.n_stages) for s in range(self.n_stages)]
        self.scores = np.full((len(self), self.n_stages), np.nan)
        self.started = np.ones((len(self), self.n_stages), dtype=bool)
        self.scales = np.ones(self.n_stages)

    def __len__(self) -> int:
        return len(self.points)

    def add(self, table: ScoreTable, point: Floats, params: dict[str, Any]) -> int:
        """Add a candidate, here and to the table, and return its row."""
        self.points = np.vstack([self.points, point])
        self.scores = np.vstack([self.scores, np.full(self.n_stages, np.nan)])
        self.started = np.vstack([self.started, np.zeros(self.n_stages, dtype=bool)])
        self.failed = np.append(self.failed, False)
        self.taken.add(identity(params))
        return table.add_row(params)

    def start(self, row: int, stage: int) -> list[Job]:
        """Note that a stage is asked for, and return its jobs."""
        self.started[row, stage] = True
        return [Job(row, split) for split in self.splits_of[stage]]

    def read(self, table: ScoreTable) -> None:
        """Take in the scores that have arrived."""
        self.failed = table.failed.copy()
        share = self.n_stages / table.n_splits
        for stage in range(self.n_stages):
            self.scores[:, stage] = table.scores[:, stage :: self.n_stages].sum(axis=1) * share
        self.scores[self.failed] = np.nan
        self.scales = split_scales(self.scores)

    @property
    def pending(self) -> Mask:
        """Shape (n_rows, n_stages); asked for, but not yet finished."""
        return np.asarray(self.started & np.isnan(self.scores) & ~self.failed[:, None])

    @property
    def paused(self) -> Mask:
        """Shape (n_rows,); whether a row has a score, and a stage left to ask for."""
        return np.asarray(np.isfinite(self.scores).any(axis=1) & ~self.started.all(axis=1))

    def leader(self) -> int | None:
        """The complete row with the best mean."""
        means = self.scores.mean(axis=1)
        return None if np.isnan(means).all() else int(np.nanargmax(means))

    def first_stage(self, n_ahead: int) -> int:
        """The stage on which to start a new row, if `n_ahead` others are added before it.

        Stages take turns, so that no one split's noise steers the search, and those that weigh
        more in the mean take more turns.
        """
        turn = (len(self) + n_ahead) * GOLDEN_RATIO % 1
        return int(np.searchsorted(np.cumsum(self.scales)[:-1], turn * self.scales.sum()))

    def stages_left(self, row: int) -> list[int]:
        """The stages that `row` was not asked for, the most telling first."""
        order = np.argsort(-self.scales, kind="stable").tolist()
        return [stage for stage in order if not self.started[row, stage]]
