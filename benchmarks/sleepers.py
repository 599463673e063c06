"""Play many workers on few cores: fits sleep, and look their scores up in a made-up table."""

import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import cache

import numpy as np
import optuna
from joblib import parallel_config
from scipy.stats import gmean
from sklearn.base import BaseEstimator
from sklearn.model_selection import KFold

from skhpo import Integer

NAMES, N_LEVELS, N_FOLDS = "abcde", 7, 5
MEAN_FIT = 0.25  # seconds
SECONDS = {8: 12.0, 32: 6.0}  # that a search gets, by its number of workers
MOMENTS = np.linspace(0, 1, 241)[1:]  # as shares of that time
SOLVED = 0.005  # a mean regret below this counts as the optimum
FINISHED = {}  # by cell and fold, when its fit ended


@cache
def table(seed):
    """The scores by cell and fold, and the seconds of a fit by cell.

    Scores fall from a random optimum along random axes, with ripples and with noise for each cell
    and each fold. Two parameters each change the time of a fit fivefold.
    """
    rng, d = np.random.default_rng(seed), len(NAMES)
    points = np.moveaxis(np.indices([N_LEVELS] * d), 0, -1) / (N_LEVELS - 1)
    axes = (np.eye(d) + rng.normal(0, 0.4, (d, d))) * rng.lognormal(0.5, 0.7, d)
    distances = (((points - rng.uniform(0.1, 0.9, d)) @ axes) ** 2).sum(axis=-1)
    ripples = np.sin(points @ rng.normal(0, 4, (d, 8)) + rng.uniform(0, 7, 8)).mean(axis=-1)
    means = 0.3 * ripples - np.log1p(distances) + rng.normal(0, 0.04, distances.shape)
    noise = rng.normal(0, 0.12, (*means.shape, N_FOLDS)) + rng.normal(0, 0.5, N_FOLDS)
    seconds = 5 ** points[..., :2].sum(axis=-1) * rng.lognormal(0, 0.2, means.shape)
    return means[..., None] + noise, MEAN_FIT * seconds / seconds.mean()


def sleep_and_score(seed, cell, fold):
    scores, seconds = table(seed)
    if (cell, fold) not in FINISHED:  # a repeated fit is free, as the grid is coarse
        time.sleep(seconds[cell])
        FINISHED[cell, fold] = time.perf_counter()
    return scores[cell][fold]


class Sleeper(BaseEstimator):
    """Row i of X stands for fold i."""

    def __init__(self, table=0, a=0, b=0, c=0, d=0, e=0):
        self.table, self.a, self.b, self.c, self.d, self.e = table, a, b, c, d, e

    def fit(self, X, y=None):
        return self

    def score(self, X, y=None):
        return sleep_and_score(self.table, cell_of(vars(self)), X[0, 0])


def cell_of(params):
    return tuple(int(params[name]) for name in NAMES)


def run_skhpo(kind, options, seed, n_workers):
    """By cell, when the search first reported it. A mere guess could not have won."""

    def note(row):
        reported.setdefault(cell_of(row["params"]), time.perf_counter())

    reported, space = {}, dict.fromkeys(NAMES, Integer(0, N_LEVELS - 1))
    search = kind(Sleeper(seed), space, n_iter=1000, cv=KFold(N_FOLDS), refit=False, **options)
    search.set_params(n_jobs=n_workers, max_time=SECONDS[n_workers], callback=note)
    with parallel_config("threading"):
        search.set_params(random_state=seed).fit(np.arange(N_FOLDS)[:, None], np.zeros(N_FOLDS))
    return reported


def run_optuna(seed, n_workers):
    """TPE with one trial for each worker, which is pruned between folds."""

    def objective(trial):
        cell, scores = tuple(trial.suggest_int(name, 0, N_LEVELS - 1) for name in NAMES), []
        reported.setdefault(cell, time.perf_counter())
        for fold in range(N_FOLDS):
            if scores and trial.should_prune():
                raise optuna.TrialPruned
            scores.append(sleep_and_score(seed, cell, fold))
            trial.report(np.mean(scores), fold)
        return np.mean(scores)

    reported, sampler = {}, optuna.samplers.TPESampler(seed=seed, constant_liar=True)
    optuna.logging.set_verbosity(optuna.logging.CRITICAL)
    pruner = optuna.pruners.MedianPruner()
    study = optuna.create_study(direction="maximize", sampler=sampler, pruner=pruner)
    study.optimize(objective, timeout=SECONDS[n_workers], n_jobs=n_workers)
    return reported


def regrets(run, seed, n_workers):
    """The regret of the best complete cell along MOMENTS, and the share of time spent fitting."""
    warnings.simplefilter("ignore")
    (scores, seconds), span = table(seed), SECONDS[n_workers]
    means, curve = scores.mean(axis=-1), np.ones(len(MOMENTS))
    gaps = (means.max() - means) / (means.max() - np.median(means))
    FINISHED.clear()
    start = time.perf_counter()
    for cell, reported_at in run(seed, n_workers).items():
        ends = [FINISHED.get((cell, fold), np.inf) for fold in range(N_FOLDS)]
        later = start + MOMENTS * span >= max(reported_at, *ends)
        curve[later] = np.minimum(curve[later], gaps[cell])
    busy = sum(seconds[cell] for (cell, _), end in FINISHED.items() if end <= start + span)
    return curve, busy / span / n_workers


def mean_regrets(runs, n_workers, n_tables, n_at_once):
    """For each of `runs`, the means over tables of what `regrets` gives."""
    with ProcessPoolExecutor(n_at_once) as pool:
        jobs = [[pool.submit(regrets, run, s, n_workers) for s in range(n_tables)] for run in runs]
        for each in jobs:
            curves, busy = zip(*(job.result() for job in each), strict=True)
            yield np.mean(curves, axis=0), np.mean(busy)


def speed_up(curve, peer):
    """How much sooner the peer's regrets after a quarter, half and all of the time are reached."""

    def first(regrets, target):
        return MOMENTS[np.argmax(regrets <= target)] if regrets[-1] <= target else 1.5

    targets = [max(peer[len(MOMENTS) // parts - 1], SOLVED) for parts in (4, 2, 1)]
    return gmean([first(peer, target) / first(curve, target) for target in targets if target < 1])
