"""Slow runs: the most promising booster again at a lower learning rate, as a practitioner would.

A high rate shows cheaply which trees suit the data, and a low one nearly always scores a little
better. A model of the scores is slow to make that move, since it costs much and teaches little.
"""

from collections.abc import Callable, Hashable
from typing import NamedTuple

import numpy as np

from skhpo._arrays import Indices
from skhpo._results.record import Row
from skhpo._space import Space
from skhpo._space.parsing import allows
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
# So many slowdowns are tried. The space's nearest rate, as of a list, may miss them by this factor.
N_RATES, SLACK = 12, 1.2


class Budget(NamedTuple):
    """What the rest of the time allows."""

    work: float = 0.0  # on each split of one candidate
    n_runs: int = 1  # the candidates that the workers can run side by side


class SlowRun(NamedTuple):
    """A row that is not in the record yet."""

    row: Row
    key: Hashable
    slowdown: float


class SlowRuns:
    """Chooses the rows that run again, and their rates. It adds their keys to `taken`.

    Attributes
    ----------
    budget : callable
        Returns the `Budget`. It is set by whoever keeps the time, when it ends the exploring.
    """

    def __init__(
        self, race: Race, space: Space, prior: Prior, taken: set[Hashable], seed: int
    ) -> None:
        self._race, self._record, self._space, self._prior = race, race.record, space, prior
        self._taken, self._seed = taken, seed
        self._slowed: list[int] = []  # the rows that have had a slow run
        self.budget: Callable[[], Budget] = Budget

    def is_due(self, work: float) -> bool:
        """Whether the most promising row needs all of this much work on each split."""
        if len(rows := self._rows()) < 2:
            return False
        record, estimates = self._record, self._record.estimates()
        cautious = np.nan_to_num(estimates.means, nan=-np.inf)
        cautious -= np.nan_to_num(estimates.errors, posinf=0)
        best = int(rows[cautious[rows].argmax()])
        for row in np.flatnonzero((cautious > cautious[best]) & ~record.failed & ~record.barred):
            is_booster = record.rows[row].rounds_parameter is not None
            if not is_booster and self._prior.most_slowdown(record.points[row], 1) <= 1:
                return False  # another learner is ahead, and may gain from more exploring
        if work < LEAST_SLOWDOWN * self._work(best):  # there is just time to complete it as it is
            return not record.complete.any()
        slowest = self._slowest(best, self._most_slowdown(best, np.inf))
        is_tight = slowest is not None and work < slowest.slowdown * self._work(best)
        return is_tight and self._slowest(best, self._most_slowdown(best, work)) is not None

    def regular(self) -> list[Row]:
        """The record's next row, if it is the turn of a slow run."""
        work = self._record.work
        if (len(self._record) + 1) % INTERVAL or not work.any():
            return []
        return self._choose(MOST_SLOWDOWN * float(np.median(work[work > 0])), 1)

    def last(self, most: int) -> list[Row]:
        """Up to `most` new rows for the budget."""
        budget = self.budget()
        return self._choose(budget.work, min(most, budget.n_runs))

    def _choose(self, work: float, n_runs: int) -> list[Row]:
        """There are none where the most promising row cannot be slowed for this much work."""
        if work <= 0 or not len(rows := self._rows()):
            return []
        rng = np.random.default_rng([self._seed, 2])
        belief = Belief(self._race, self._space, self._prior, log_expected_improvement, rng)
        is_able = np.isin(belief.rows, rows)
        rows, means = belief.rows[is_able], belief.means[is_able]
        slowdowns = np.array([self._most_slowdown(row, work) for row in rows])
        promises = means + GAIN * (1 - 1 / slowdowns)
        found: list[Row] = []
        for position in np.argsort(-promises, kind="stable"):
            if len(found) >= n_runs or slowdowns[position] < LEAST_SLOWDOWN:
                break
            row = int(rows[position])
            if run := self._slowest(row, slowdowns[position]):
                found.append(run.row)
                self._taken.add(run.key)
                self._slowed.append(row)
        return found

    def _slowest(self, row: int, most: float) -> SlowRun | None:
        """The row at the lowest rate, within this slowdown, that space and constraint allow."""
        space, name = self._space, str(self._record.rows[row].rounds_parameter)
        for wanted in np.geomspace(most, LEAST_SLOWDOWN, N_RATES) if most >= LEAST_SLOWDOWN else ():
            point, slowdown = self._prior.slowed(self._record.points[row], wanted)
            if not LEAST_SLOWDOWN / SLACK <= slowdown <= most * SLACK:
                continue
            if (key := space.key(point)) in self._taken:  # a rate in between would gain nothing
                break
            params, n_rounds = space.params(point), int(self._rounds(row) * min(wanted, slowdown))
            # It must have some number of rounds, and room for those that it is likely to need.
            if all(allows(space.constraint, each) for each in (params, params | {name: n_rounds})):
                return SlowRun(Row(params, point, expected_rounds=n_rounds), key, slowdown)
        return None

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

    def _most_slowdown(self, row: int, work: float) -> float:
        room = self._prior.most_slowdown(self._record.points[row], self._rounds(row))
        return min(work / self._work(row), room, MOST_SLOWDOWN)
