"""Slow runs: the most promising booster again at a lower learning rate, as a practitioner would.

A high rate shows cheaply which trees suit the data, and a low one nearly always scores a little
better. A model of the scores is slow to make that move, since it costs much and teaches little.
"""

from collections.abc import Container, Hashable
from typing import NamedTuple

import numpy as np

from skhpo._arrays import Floats, Indices
from skhpo._results.record import Row
from skhpo._space import Space
from skhpo._strategy.gp.acquisition import log_expected_improvement
from skhpo._strategy.gp.belief import Belief
from skhpo._strategy.prior import Prior
from skhpo._strategy.racing import Race

# All chosen by trial on live searches. A *slowdown* is the factor by which a rate is divided.
LEAST_SLOWDOWN, MOST_SLOWDOWN = 1.3, 6.0
# What an endless slowdown would gain, in standard deviations of the modelled scores. A slowdown
# of s gains the share 1 - 1 / s of that.
GAIN = 0.3
INTERVAL = 30  # every so many candidates, one is a slow run


class Budget(NamedTuple):
    """What the rest of the time allows."""

    work: float = 0.0  # on each split of one candidate
    n_runs: int = 1  # the candidates that the workers can run side by side


class SlowRuns:
    """Chooses the rows that run again, and their rates.

    Attributes
    ----------
    budget : Budget
        Set by whoever keeps the time, when it ends the exploring. It is used once.
    """

    def __init__(self, race: Race, space: Space, prior: Prior, seed: int) -> None:
        self._race, self._record, self._space, self._prior = race, race.record, space, prior
        self._seed = seed
        self._slowed: list[int] = []  # the rows that have had a slow run
        self.budget = Budget()

    def is_due(self, work: float) -> bool:
        """Whether the most promising row needs all of this much work on each split."""
        if len(rows := self._rows()) < 2:
            return False
        estimates = self._record.estimates()
        cautious = estimates.means[rows] - np.nan_to_num(estimates.errors[rows], posinf=0)
        best = int(rows[cautious.argmax()])
        slowdown = work / self._work(best)
        if slowdown < LEAST_SLOWDOWN:  # there is just time to complete it as it is
            return not self._record.complete.any()
        return slowdown < self._room(best)

    def regular(self, taken: Container[Hashable]) -> list[Row]:
        """The record's next row, if it is the turn of a slow run."""
        work = self._record.work
        if (len(self._record) + 1) % INTERVAL or not work.any():
            return []
        return self._choose(MOST_SLOWDOWN * float(np.median(work[work > 0])), 1, taken)

    def last(self, taken: Container[Hashable], most: int) -> list[Row]:
        """Up to `most` new rows for the budget."""
        budget, self.budget = self.budget, Budget()
        return self._choose(budget.work, min(most, budget.n_runs), taken)

    def _choose(self, work: float, n_runs: int, taken: Container[Hashable]) -> list[Row]:
        """There are none where the most promising row cannot be slowed for this much work."""
        if work <= 0 or not len(rows := self._rows()):
            return []
        rng = np.random.default_rng([self._seed, 2])
        belief = Belief(self._race, self._space, self._prior, log_expected_improvement, rng)
        is_able = np.isin(belief.rows, rows)
        rows, means = belief.rows[is_able], belief.means[is_able]
        slowdowns = np.array([min(work / self._work(r), self._room(r)) for r in rows])
        promises = means + GAIN * (1 - 1 / slowdowns)
        found: dict[Hashable, Row] = {}
        for position in np.argsort(-promises, kind="stable"):
            if len(found) >= n_runs or slowdowns[position] < LEAST_SLOWDOWN:
                break
            row, slowdown = int(rows[position]), slowdowns[position]
            point = self._prior.slowed(self._record.points[row], slowdown)
            if (key := self._space.new_key(point, taken, found)) is not None:
                found[key] = self._row(point, int(self._rounds(row) * slowdown))
                self._slowed.append(row)
        return list(found.values())

    def _row(self, point: Floats, expected_rounds: int) -> Row:
        return Row(self._space.params(point), point, expected_rounds=expected_rounds)

    def _rows(self) -> Indices:
        """The boosters whose rounds were read off their curves, and that were not slowed yet.

        With goals there are none, since more rounds may break a limit or cost another objective.
        """
        record = self._record
        have_curves = [row.rounds_parameter is not None for row in record.rows]
        is_able = (record.work > 0).any(axis=1) & ~record.failed & ~record.barred
        is_able &= ~(record.complete & [row.is_slow_run for row in record.rows])
        is_able[self._slowed] = False
        return np.flatnonzero(is_able & have_curves & (not record.goals))

    def _work(self, row: int) -> float:
        work = self._record.work[row]
        return float(work.mean(where=work > 0))

    def _rounds(self, index: int) -> int:
        row = self._record.rows[index]
        return int(row.params[str(row.rounds_parameter)])

    def _room(self, row: int) -> float:
        room = self._prior.most_slowdown(self._record.points[row], self._rounds(row))
        return min(room, MOST_SLOWDOWN)
