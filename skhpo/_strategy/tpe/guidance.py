"""What TPE adds to a draw's density ratio for a learner's prior and cost, and for the aims."""

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from skhpo._arrays import Floats
from skhpo._results.record import Record
from skhpo._space import Space
from skhpo._strategy.aims import Aims
from skhpo._strategy.prior import WEIGHT_SPREAD, Preference, Prior, RegretTerms

# All tuned on surrogates of boosters.
NOISE = 0.6  # the standard deviation of a normal score that the prior's terms leave
STRENGTH = 10.0  # a draw's log weight, for each standard deviation of its expected score
FADING_ROWS = 100  # the strength halves after this many candidates (Hvarfner et al., 2022)
# The prior can tell good draws from bad far from the good points, so it gets this many times the
# usual number, from kernels this many times as wide. Cost must then weigh more too.
MORE_DRAWS, WIDER, COST_WEIGHT = 10, 1.8, 3.0
# The same for the models of limited metrics and further objectives. Tuned on recorded searches.
GOAL_DRAWS, GOAL_WIDTH = 4, 1.3


class Guidance:
    """The prior's terms are regressed on the rows' normal scores, so evidence corrects it.

    Attributes
    ----------
    draws_factor : int
        How many times the usual number of draws to choose from.
    width_factor : float
        How many times as wide as usual the kernels are.
    """

    def __init__(self, record: Record, space: Space, prior: Prior, aims: Aims) -> None:
        self._aims = aims
        self._preference, self._weights = Preference(record, space, prior), None
        self.draws_factor = round(MORE_DRAWS**prior.coverage)
        self.width_factor, self._cost_weight = WIDER**prior.coverage, COST_WEIGHT**prior.coverage
        if record.goals:
            self.draws_factor = max(self.draws_factor, GOAL_DRAWS)
            self.width_factor = max(self.width_factor, GOAL_WIDTH)
        means = record.estimates().means
        if prior.coverage and (scored := np.isfinite(means)).any():
            points = record.points[scored]
            self._terms = RegretTerms(prior, points)
            terms = self._terms(points)
            scores = ndtri(rankdata(means[scored]) / (len(points) + 1))
            precision = terms.T @ terms + NOISE**2 * np.eye(terms.shape[1])
            weights = np.linalg.solve(precision, terms.T @ (scores + terms[:, 0] / WEIGHT_SPREAD))
            weights[0] -= 1 / WEIGHT_SPREAD
            self._weights = weights * STRENGTH / (1 + len(record) / FADING_ROWS)

    def log_weight(self, points: Floats) -> Floats:
        expected = 0.0 if self._weights is None else self._terms(points) @ self._weights
        expected += np.logaddexp.reduce(self._aims.log_chances(points))
        return np.asarray(self._preference.log_weight(points, self._cost_weight) + expected)
