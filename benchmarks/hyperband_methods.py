"""A task with a resource, and each way of tuning it that both Hyperband benchmarks share."""

import itertools
import logging
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import optuna
from flaml import CFO
from lightgbm import LGBMModel
from peer_spaces import for_flaml, for_optuna
from sklearn.base import clone, is_classifier
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.metrics import get_scorer
from sklearn.model_selection import HalvingRandomSearchCV, KFold, StratifiedKFold

from skhpo import HyperbandSearchCV, hyperband_schedule

ROWS = "n_samples"


class TimeIsUp(BaseException):
    """No tuner catches it."""


@dataclass
class Task:
    name: str
    estimator: Any
    space: dict
    resource: str
    limits: tuple[int, int]
    metric: str
    X: np.ndarray
    y: np.ndarray
    n_folds: int = 5
    test: tuple | None = None  # rows that no search sees
    cheap: dict | None = None  # the values that make a fit cheap, which FLAML asks for

    def __post_init__(self):
        splitter = StratifiedKFold if is_classifier(self.estimator) else KFold
        self.cv = splitter(self.n_folds, shuffle=True, random_state=0)
        rng = np.random.default_rng(0)
        self.folds = list(self.cv.split(self.X, self.y))
        self.shuffled = [rng.permutation(train) for train, _ in self.folds]
        self.rungs = hyperband_schedule(*self.limits)[0].n_resources
        self.scorer = get_scorer(self.metric)

    def model(self, params):
        """At the full resource."""
        full = {} if self.resource == ROWS else {self.resource: self.limits[1]}
        return clone(self.estimator).set_params(**full | params)

    def learning_curve(self, params, sizes, trace=None):
        """The mean score at each size, training onward wherever the learner can."""
        models = [self.model(params) for _ in self.folds]
        for reached, size in itertools.pairwise((0, *sizes)):
            for fold, model in enumerate(models):
                if trace and not trace.running:
                    raise TimeIsUp
                self._train(model, fold, reached, size)
            yield self.mean_score(models)

    def mean_score(self, models):
        tests = [test for _, test in self.folds]
        return np.mean(
            [self.scorer(m, self.X[t], self.y[t]) for m, t in zip(models, tests, strict=True)]
        )

    def _train(self, model, fold, reached, size):
        is_sample = self.resource == ROWS and size < self.limits[1]
        rows = self.shuffled[fold][:size] if is_sample else self.folds[fold][0]
        X, y = self.X[rows], self.y[rows]
        if self.resource == ROWS:
            model.fit(X, y)
        elif isinstance(model, LGBMModel):
            earlier = model.booster_ if reached else None
            model.set_params(n_estimators=size - reached).fit(X, y, init_model=earlier)
        elif self.resource == "n_estimators":
            model.set_params(n_estimators=size, warm_start=True).fit(X, y)
        else:
            for _ in range(size - reached):
                model.partial_fit(X, y, classes=(0, 1))


def run(method, task, seed, trace):
    """`method` reports each complete candidate, and the best one in time is tested."""
    best = {}

    def report(score, params, at=None):
        trace.note(score, at)
        if trace.found[-1][0] <= trace.seconds and score >= trace.best_by(trace.seconds):
            best.update(params)

    with suppress(TimeIsUp):
        method(task, seed, trace, report)
    if task.test and best:
        trace.test_score = task.scorer(task.model(best).fit(task.X, task.y), *task.test)


def hyperband(task, seed, trace, report):
    options = {
        "resource": task.resource,
        "min_resources": task.limits[0],
        "max_resources": task.limits[1],
        "continuation": "always",  # as Optuna's objective does
        "n_sweeps": 100,
    }
    _search(HyperbandSearchCV(task.estimator, task.space, **options), task, seed, trace, report)


def at_full_resource(kind, task, seed, trace, report):
    """No peer: it shows what the rungs add to racing."""
    _search(kind(task.model({}), task.space, n_iter=10_000), task, seed, trace, report)


def _search(search, task, seed, trace, report):
    """A row counts from its last fit, as a booster's may be grown further once it is complete."""
    start = trace.now
    options = {"scoring": task.metric, "cv": task.cv, "refit": False, "random_state": seed}
    results = search.set_params(max_time=trace.seconds, **options).fit(task.X, task.y).cv_results_
    is_full = results.get("n_resources", task.limits[1]) == task.limits[1]
    for row in np.flatnonzero((results["status"] == "complete") & is_full):
        at = start + results["elapsed_time"][row]
        report(results["mean_test_score"][row], results["params"][row], at)


def halving(task, seed, trace, report):
    """It has no result until it ends, so it is repeated with new candidates."""
    rng = np.random.RandomState(seed)
    least, most = task.limits
    if task.resource == ROWS:  # its rows are counted before the split
        least, most = least * task.n_folds // (task.n_folds - 1), len(task.y)

    def scorer(model, X, y):
        if not trace.running:
            raise TimeIsUp
        return task.scorer(model, X, y)

    while trace.has_time_for_another:
        search = HalvingRandomSearchCV(
            task.estimator,
            task.space,
            resource=task.resource,
            min_resources=least,
            max_resources=most,
            scoring=scorer,
            cv=task.cv,
            refit=False,
            return_train_score=False,
            random_state=rng.randint(2**31),
        ).fit(task.X, task.y)
        score = search.best_score_
        if task.resource == ROWS:  # it subsamples test folds too
            with trace.paused():
                [score] = task.learning_curve(search.best_params_, task.rungs[-1:])
        report(score, search.best_params_)


def optuna_hyperband(task, seed, trace, report):
    study = optuna.create_study(
        study_name=f"seed {seed}",  # brackets are assigned by a hash of the name
        direction="maximize",
        sampler=optuna.samplers.TPESampler(seed=seed),
        pruner=optuna.pruners.HyperbandPruner(*task.limits, reduction_factor=3),
    )
    while trace.running:
        trial = study.ask(for_optuna(task.space))
        curve = task.learning_curve(trial.params, task.rungs, trace)
        for size, score in zip(task.rungs, curve, strict=True):
            trial.report(score, size)
            if size < task.limits[1] and trial.should_prune():
                study.tell(trial, state=optuna.trial.TrialState.PRUNED)
                break
        else:
            report(score, trial.params)
            study.tell(trial, score)


def flaml(task, seed, trace, report):
    """FLAML's cost-frugal search, which grows the resource as its AutoML grows the sample.

    If it has not reached the full resource in time, its last leader is cross-validated there, and
    counts as if that had begun the moment it took the lead.
    """
    logging.disable()
    least, most = task.limits
    sampler = CFO(
        "score",
        "max",
        for_flaml(task.space),
        low_cost_partial_config=task.cheap,
        resource_attr="resource",
        min_resource=least,
        max_resource=most,
        seed=seed,
    )
    leader = None
    with suppress(TimeIsUp):
        for trial in map(str, itertools.count()):
            if not trace.running:
                break
            if (config := sampler.suggest(trial)) is None:
                continue
            params = {name: np.array(config[name]).item() for name in task.space}
            size, start = int(config["resource"]), trace.now
            [score] = task.learning_curve(params, [size], trace)
            result = {"score": score, "time_total_s": trace.now - start, "config": config}
            sampler.on_trial_complete(trial, result | {f"config/{k}": v for k, v in config.items()})
            if size == most:
                report(score, params)
            elif leader is None or (size, score) > leader[:2]:
                since = leader[3] if leader and leader[2] == params else trace.now
                leader = size, score, params, since
    if leader and trace.best_by(trace.seconds) == -np.inf:
        start, (*_, params, since) = trace.now, leader
        [score] = task.learning_curve(params, [most])
        report(score, params, since + trace.now - start)
