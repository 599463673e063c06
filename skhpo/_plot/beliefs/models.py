"""Fit a search's model to its whole record. Every call of a strategy's code stands here."""

from typing import Any

import numpy as np
from scipy.special import ndtri

from skhpo._arrays import Floats, Mask
from skhpo._space.parsing import allows
from skhpo._strategy.aims import Aims
from skhpo._strategy.gp.acquisition import make_acquisition
from skhpo._strategy.gp.belief import Belief
from skhpo._strategy.racing import Race
from skhpo._strategy.tpe.guidance import Guidance
from skhpo._strategy.tpe.parzen import Parzen
from skhpo._strategy.tpe.policy import judge
from skhpo._strategy.tpe.proposals import fit_densities

SEED = 0  # the models draw random numbers only to thin out a long record


def predict(search: Any, points: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """The GP's mean and 95% band as scores, and the acquisition as a share of its maximum."""
    space, race = search._space, Race(search._record, search._record.groups, in_order=False)
    acquisition = make_acquisition(search.acquisition, xi=search.xi, kappa=search.kappa)
    belief = Belief(race, space, search._prior, acquisition, np.random.default_rng(SEED))
    forecast = belief.forecast(points)
    quantiles = forecast.mean + ndtri([[0.5], [0.025], [0.975]]) * forecast.std
    mean, low, high = belief.warp.to_score(quantiles)
    allowed = [allows(space.constraint, space.params(point)) for point in points]
    ratings = np.where(allowed, belief.rate(points), np.nan)
    return mean, low, high, np.exp(ratings - np.fmax.reduce(ratings))


def densities(search: Any) -> tuple[Mask, Parzen, Parzen]:
    """Which rows are good, and TPE's densities of the good and the bad ones."""
    record, rng = search._record, np.random.default_rng(SEED)
    aims = Aims(record, search._space, rng)
    known, scores = judge(record, aims)
    space, points = search._space, record.points[known]
    width = Guidance(record, space, search._prior, aims).width_factor
    best, good, bad = fit_densities(space, points, scores, search.gamma, rng, width)
    return np.isin(np.arange(len(record)), known[best]), good, bad
