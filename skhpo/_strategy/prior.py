"""What a strategy may know before the first fit, and what fits have shown of their cost."""

from collections.abc import Sequence

import numpy as np

from skhpo._arrays import Floats
from skhpo._results.record import Record
from skhpo._space import Space

# A proposal's promise is divided by a power of its cost: cheap information first, and the best
# score later (Lee et al., 2020). The power halves after this many candidates. Tuned on boosters.
COOLING_ROWS = 50
# A candidate whose splits together would cost more than this share of all work so far is held
# back by a further power of the excess. So no search spends most of its time on one guess.
AFFORDABLE_SHARE, EXCESS_POWER = 0.6, 4
# So is a booster that would cost this many times as much as the search's first few did on average,
# a bound that grows as the power above falls. Slow runs buy the last gains for less. By trial.
PROBE_COST, N_FIRST = 1.5, 4
# The prior's regret enters a model with a weight of one, give or take this.
WEIGHT_SPREAD = 0.5
MIN_REGRET_SPREAD = 0.4  # rows that hardly differ in their regret count as differing this much
# A booster's fit is charged this many median ones on top, or the search would spend its candidates
# on settings that are quick because they are poor. Chosen by trial on live searches.
FIXED_COST = 1.0
# The log weight of an unusual point falls by this much for each unit of `Prior.oddity`. The fall
# halves after so many candidates (Hvarfner et al., 2022). Chosen likewise.
ODDITY_WEIGHT, ODDITY_FADING_ROWS = 3.0, 30
RIDGE = 0.2  # keeps the slopes of the log cost near the prior's while there are few rows


class Prior:
    """Knows nothing. `_search/planning/priors.py` has the subclass for known learners.

    Attributes
    ----------
    starts : list of points
        Those to try first.
    n_random : int or None
        How many quasi-random points should follow them; None for the usual number.
    coverage : float
        The share of the searched parameters that `regret` knows.
    """

    starts: Sequence[Floats] = ()
    n_random: int | None = None
    coverage = 0.0

    def regret(self, points: Floats) -> Floats:
        """Shape (n_points, 1 + k): the expected regret, and k ways in which data sets differ."""
        return np.zeros((len(points), 1))

    def log_work(self, points: Floats) -> Floats:
        """The expected log of a fit's work, up to a constant."""
        return np.zeros(len(points))

    def oddity(self, points: Floats, best: Floats) -> Floats:
        """The squared distance from the usual settings, widened to take in the `best` point."""
        return np.zeros(len(points))

    def most_slowdown(self, point: Floats, n_rounds: int) -> float:
        """By what factor the space lets a booster's rate fall, and its rounds grow."""
        return 1.0

    def slowed(self, point: Floats, slowdown: float) -> tuple[Floats, float]:
        """The point with its learning rate divided by about this factor, and the true factor."""
        return point, 1.0


class Preference:
    """How much a proposal is worth beyond its promise: less if it is costly or unusual."""

    def __init__(self, record: Record, space: Space, prior: Prior) -> None:
        self.cost, self._prior = Cost(record, space, prior), prior
        self._weight = ODDITY_WEIGHT / (1 + len(record) / ODDITY_FADING_ROWS)
        means = np.nan_to_num(record.estimates().means, nan=-np.inf)
        self._best = record.points[means.argmax()]

    def log_weight(self, points: Floats, cost_power: float = 1.0) -> Floats:
        """To be added to a log acquisition."""
        oddity = self._prior.oddity(points, self._best)
        return cost_power * self.cost.log_weight(points) - self._weight * oddity


class RegretTerms:
    """The prior's regret as terms of a regression, each with a standard normal coefficient.

    They are scaled to vary among `points` about as much as standardised scores do. The expected
    score is the first term over `-WEIGHT_SPREAD`.
    """

    def __init__(self, prior: Prior, points: Floats) -> None:
        regret = prior.regret(points)
        self._prior, self._centre = prior, regret.mean(axis=0)
        spread = max(np.sqrt(regret.var(axis=0).sum()), MIN_REGRET_SPREAD)
        self._scales = np.append(WEIGHT_SPREAD, np.ones(regret.shape[1] - 1)) / spread

    def __call__(self, points: Floats) -> Floats:
        return np.asarray((self._prior.regret(points) - self._centre) * self._scales)


class Cost:
    """A log-linear model of the work that fits have reported, around the prior's expectation."""

    def __init__(self, record: Record, space: Space, prior: Prior) -> None:
        self._space, self._prior = space, prior
        self._power = 1 / (1 + len(record) / COOLING_ROWS)
        self._slopes: Floats | None = None
        rows = np.flatnonzero((record.work > 0).any(axis=1) & ~record.failed)
        if len(rows):
            work, points = record.work[rows], record.points[rows]
            logs = np.log(work.mean(axis=1, where=work > 0)) - prior.log_work(points)
            terms = self._terms(points)
            centred, ridge = terms - terms.mean(axis=0), RIDGE * np.eye(terms.shape[1])
            self._slopes = np.linalg.solve(centred.T @ centred + ridge, centred.T @ logs)
            affordable = AFFORDABLE_SHARE * float(record.work.sum()) / record.n_splits
            if prior.coverage and not record.goals:
                first = work[:N_FIRST].mean(axis=1, where=work[:N_FIRST] > 0).mean()
                affordable = min(affordable, PROBE_COST * first / self._power / prior.coverage)
            self._offset = np.mean(logs - terms @ self._slopes) - np.log(affordable)
            fixed = FIXED_COST * prior.coverage * np.median(work[work > 0])
            self._fixed = np.log(fixed / affordable) if fixed else -np.inf

    def _terms(self, points: Floats) -> Floats:
        """Each ordered column, and an indicator for each of a short list of choices."""
        terms = [np.nan_to_num(points[:, self._space.ordered], nan=0.5)]
        for column, dimension in enumerate(self._space.dimensions):
            if not dimension.ordered and dimension.choices is not None:
                terms.append((points[:, column, None] == dimension.positions()).astype(float))
        return np.hstack(terms)

    def log_weight(self, points: Floats) -> Floats:
        """To be added to a log acquisition. It is zero for a learner that reports no work."""
        if self._slopes is None:
            return np.zeros(len(points))
        logs = self._prior.log_work(points) + self._terms(points) @ self._slopes + self._offset
        price = self._power * np.logaddexp(logs, self._fixed)
        return np.asarray(-price - EXCESS_POWER * np.maximum(logs, 0))
