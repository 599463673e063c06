"""Where rows stand toward a search's limits and its Pareto front, partial rows included."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from skhpo._arrays import Floats, Indices, Mask
from skhpo._results.gauges import TIE, Gauge
from skhpo._results.goals import undominated

if TYPE_CHECKING:
    from skhpo._results.record import Record


class Standings:
    """What the record's scores so far suggest. A row of a low rung is judged at the full resource.

    Attributes
    ----------
    limited : list of (Gauge, float, float)
        Each limited metric, with its bounds on the gauge's scale.
    traded : list of Gauge
        The objectives after the first.
    excess : ndarray of shape (n_rows,)
        How far each row's estimate lies outside the limits, on the gauges' scales.
    within : ndarray of shape (n_rows,)
        Whether it lies within them. A row without a score does.
    chances : ndarray of shape (n_rows,)
        The probability that the row's means over all splits do.
    """

    def __init__(self, record: Record) -> None:
        self._record, limits = record, record.goals.limits
        tables = np.moveaxis(record.goal_scores, 2, 0)
        self.limited: list[tuple[Gauge, float, float]] = []
        self.traded = [Gauge(table) for table in tables[len(limits) + 1 :]]
        self.excess, self.chances = np.zeros(len(record)), np.ones(len(record))
        for limit, table in zip(limits, tables, strict=False):
            gauge = Gauge(table, limit.bounds)
            if record.full_resource:
                gauge.project(record.resources, record.candidates, record.full_resource)
            low, high = gauge.scaled(np.array([limit.low, limit.high])).tolist()
            self.limited.append((gauge, low, high))
            above = gauge.chances_above(np.array([low - 2 * TIE, high]))
            self.chances *= (above[0] if low > -np.inf else 1) - (above[1] if high < np.inf else 0)
            self.excess += np.fmax(np.fmax(low - gauge.means, gauge.means - high), 0)
        self.within: Mask = self.excess <= TIE
        known = record.complete & (record.resources >= record.full_resource)
        self.chances[known] = self.within[known] = record.within_limits[known]

    def order(self, scores: Floats, rows: Sequence[int]) -> Indices:
        """Positions in `rows`: those within the limits by their `scores`, and then the nearest."""
        outside = ~self.within[rows]
        return np.lexsort((-scores, np.where(outside, self.excess[rows], 0), outside))

    def demote(self, scores: Floats, rows: Indices) -> Floats:
        """The `scores` of `rows`, with those outside the limits below all others, in that order."""
        outside = ~self.within[rows] & np.isfinite(scores)
        if not outside.any():
            return scores
        lowest, excess = np.nanmin(scores), self.excess[rows]
        return np.where(outside, lowest - (1 + abs(lowest)) * (1 + excess), scores)

    def contenders(self, rival: int) -> tuple[Floats, Mask]:
        """Each row's chance to win against `rival`, and whether its estimate does.

        With several objectives the rivals are all rows of the estimated front, and a row wins if
        none of them dominates it.
        """
        estimates = self._record.estimates(self._record.rows[rival].resource)
        if self.traded:
            front = self.front()
            is_rival = front[:, None] == np.arange(len(self.within))
            dominated = 1 - np.reshape(list(map(estimates.chances_against, front)), is_rival.shape)
            for gauge in self.traded:
                dominated *= 1 - gauge.chances_above(gauge.means[front], gauge.errors[front])
            dominated[is_rival] = 0
            return self.chances * (1 - dominated.max(axis=0, initial=0)), is_rival.any(axis=0)
        if not self.within[rival]:
            return self.chances, self.within
        chances = estimates.chances_against(rival) * self.chances
        return chances, estimates.ahead_of(rival) & self.within

    def front(self) -> Indices:
        """The rows within the limits whose estimates no other's dominate."""
        means = self._record.estimates().means
        rows = np.flatnonzero(np.isfinite(means) & self.within & ~self._record.barred)
        others = [np.round(gauge.means[rows] / TIE) for gauge in self.traded]
        return rows[undominated(np.column_stack([means[rows], *others]))]
