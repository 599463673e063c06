"""Rebuild a search's model from its results. Every call of a strategy's code stands here."""

from typing import Any

import numpy as np
from scipy.special import ndtri

from skhpo._analysis.trials import Trials, split_scores
from skhpo._arrays import Floats, Mask
from skhpo._results.outcome import Job
from skhpo._results.record import ScoreTable
from skhpo._space import Space
from skhpo._space.parsing import allows
from skhpo._strategy.gp.acquisition import make_acquisition
from skhpo._strategy.gp.belief import Belief
from skhpo._strategy.history import History
from skhpo._strategy.racing import standings
from skhpo._strategy.tpe.parzen import Parzen
from skhpo._strategy.tpe.policy import judge
from skhpo._strategy.tpe.proposals import fit_densities

# The models draw random numbers only to thin out a long history.
SEED = 0


def rebuild_history(trials: Trials) -> History:
    search, n_splits = trials.search, trials.search.n_splits_
    space, table = Space(search.param_distributions), ScoreTable(n_splits)
    history = History(space, n_splits, racing="partial" in trials.statuses)
    for params in trials.params:
        history.add(table, space.locate(params)[0], params)
    scores = split_scores(search, trials.metric)
    for row, split in np.argwhere(np.isfinite(scores)).tolist():
        table.record(Job(row, split), scores[row, split])
    for row in np.flatnonzero(trials.statuses == "failed").tolist():
        table.record(Job(row, 0), np.nan)
    history.read(table)
    return history


def predict(search: Any, history: History, points: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """The GP's mean and 95% band as scores, and the acquisition as a share of its maximum."""
    acquisition = make_acquisition(search.acquisition, xi=search.xi, kappa=search.kappa)
    belief = Belief(history, acquisition, np.random.default_rng(SEED))
    forecast = belief.forecast(points)
    quantiles = forecast.mean + ndtri([[0.5], [0.025], [0.975]]) * forecast.std
    mean, low, high = belief.warp.to_score(quantiles)
    allowed = [allows(search.constraint, history.space.params(point)) for point in points]
    worth = np.where(allowed, belief.worth(points), np.nan)
    return mean, low, high, np.exp(worth - np.fmax.reduce(worth))


def densities(search: Any, history: History) -> tuple[Mask, Parzen, Parzen]:
    """Which rows are good, and TPE's densities of the good and the bad ones."""
    known, scores = judge(history, standings(history.scores, history.scales))
    rng = np.random.default_rng(SEED)
    best, good, bad = fit_densities(history.space, history.points[known], scores, search.gamma, rng)
    return np.isin(np.arange(len(history)), known[best]), good, bad
