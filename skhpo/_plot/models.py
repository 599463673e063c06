"""Rebuild a search's model from its results. Every call of a strategy's code stands here."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from skhpo._inference.parameters import Floats
from skhpo._inference.trials import Trials
from skhpo._space import Space
from skhpo._space.parsing import allows
from skhpo._strategy.acquisition import make_acquisition
from skhpo._strategy.gp_search import GPPolicy
from skhpo._strategy.history import History
from skhpo._strategy.parzen import Parzen
from skhpo._strategy.table import Job, ScoreTable
from skhpo._strategy.tpe_search import TPEPolicy

# The models draw random numbers only to thin out a long history.
SEED = 0


def rebuild_history(trials: Trials) -> History:
    search, n_splits = trials.search, trials.search.n_splits_
    space, table = Space(search.param_distributions), ScoreTable(n_splits)
    racing = not callable(search.refit) if search.racing == "auto" else search.racing
    history = History(space, n_splits, racing=racing)
    for params in trials.params:
        history.add(table, space.locate(params)[0], params)
    scores = trials.split_scores
    for row, split in np.argwhere(np.isfinite(scores)).tolist():
        table.record(Job(row, split), scores[row, split])
    for row in np.flatnonzero(trials.statuses == "failed").tolist():
        table.record(Job(row, 0), np.nan)
    history.read(table)
    return history


def predict(search: Any, history: History, points: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """The GP's mean and 95% band as scores, and the acquisition as a share of its maximum."""
    acquisition = make_acquisition(search.acquisition, xi=search.xi, kappa=search.kappa)
    belief = _believe(GPPolicy(history.space, acquisition, SEED), history)
    forecast = belief.forecast(points)
    mean, low, high = belief.to_score(forecast.mean + ndtri([[0.5], [0.025], [0.975]]) * forecast.std)
    allowed = [allows(search.constraint, history.space.params(point)) for point in points]
    worth = np.where(allowed, belief.worth(points), np.nan)
    return mean, low, high, np.exp(worth - np.fmax.reduce(worth))


def densities(search: Any, history: History) -> tuple[NDArray[np.bool_], Parzen, Parzen]:
    """Which rows are good, and TPE's densities of the good and the bad ones."""
    rows, good, bad = _densities(TPEPolicy(history.space, search.gamma, SEED), history)
    return np.isin(np.arange(len(history)), rows), good, bad


# PROVISIONAL
def _believe(policy, history):
    from types import SimpleNamespace as N
    from skhpo._strategy.gp import NEW, Forecast
    from skhpo._strategy import warping as W
    modelled, post = policy._model(history)
    f = lambda p: Forecast(post, policy._inputs(p), np.full(len(p), NEW))
    inc = f(history.points[modelled]).mean.max()
    prof = W.best_profile(history.scores)
    gaps = (history.scores - prof) / history.scales
    scored = np.isfinite(gaps).any(axis=1)
    rg = np.nanmean(gaps[scored], axis=1)
    knee = -W.KNEE * np.quantile(rg[rg < -1e-12], W.KNEE_QUANTILE)
    rm = np.nanmean(np.arcsinh(gaps / knee)[scored], axis=1)
    return N(forecast=f, worth=lambda p: policy.acquisition(f(p).mean - inc, 0.8 * f(p).std),
        to_score=lambda v: prof.mean() + knee * np.sinh((v - W.PESSIMISM) * max(rm.std(), .5) + rm.mean()))

def _densities(policy, history):
    from skhpo._strategy import tpe, racing
    g, b = tpe.split_good_from_bad(racing.standings(history.scores, history.scales).means, policy.gamma)
    bw = tpe._bandwidths(history.space, len(history))
    return g, Parzen(history.space, history.points[g], np.arange(len(g), 0, -1.0) ** 2, bw), Parzen(history.space, history.points[b], np.ones(len(b)), bw * .85)
