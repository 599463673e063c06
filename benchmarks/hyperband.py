"""Wall time to an equal full-resource score: HyperbandSearchCV beside its peers.

`traces.py` states the method. Every method gets the same data, five folds, space and rungs.
"""

import itertools
from dataclasses import dataclass
from typing import Any

import dask.array
import dask_ml.model_selection
import datasets
import numpy as np
import optuna
import pandas as pd
import traces
from distributed import Client
from lightgbm import LGBMClassifier, LGBMRegressor, early_stopping
from peer_spaces import for_optuna
from sklearn.base import clone, is_classifier
from sklearn.ensemble import RandomForestRegressor
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.metrics import get_scorer
from sklearn.model_selection import HalvingRandomSearchCV, KFold, StratifiedKFold
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from skhpo import HyperbandSearchCV, Integer, Real, TPESearchCV, hyperband_schedule

TASKS = "booster", "noisy-booster", "forest", "MLP", "SVC"
OURS = "HyperbandSearchCV", "TPESearchCV"
PATIENCE = 20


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

    def __post_init__(self):
        splitter = StratifiedKFold if is_classifier(self.estimator) else KFold
        self.cv = splitter(5, shuffle=True, random_state=0)
        rng = np.random.default_rng(0)
        self.folds = list(self.cv.split(self.X, self.y))
        self.shuffled = [rng.permutation(train) for train, _ in self.folds]
        self.rungs = hyperband_schedule(*self.limits)[0].n_resources
        self.scorer = get_scorer(self.metric)

    def learning_curve(self, params):
        """The mean score on each rung, training onward wherever the learner can."""
        models = [clone(self.estimator).set_params(**params) for _ in self.folds]
        for reached, size in itertools.pairwise((0, *self.rungs)):
            for fold, model in enumerate(models):
                self._train(model, fold, reached, size)
            yield self.mean_score(models)

    def mean_score(self, models):
        tests = [test for _, test in self.folds]
        return np.mean(
            [self.scorer(m, self.X[t], self.y[t]) for m, t in zip(models, tests, strict=True)]
        )

    def _train(self, model, fold, reached, size):
        rows = self.shuffled[fold][:size] if self.name == "SVC" else self.folds[fold][0]
        X, y = self.X[rows], self.y[rows]
        if self.name.endswith("booster"):
            earlier = model.booster_ if reached else None
            model.set_params(n_estimators=size - reached).fit(X, y, init_model=earlier)
        elif self.name == "forest":
            model.set_params(n_estimators=size, warm_start=True).fit(X, y)
        elif self.name == "MLP":
            for _ in range(size - reached):
                model.partial_fit(X, y, classes=(0, 1))
        else:
            model.fit(X, y)


def make_tasks(folder):
    def load(name, n_rows):
        X, y = datasets.load(folder, name, n_rows)
        words = X.select_dtypes(exclude="number")
        X = X.assign(**{name: pd.factorize(words[name], sort=True)[0] for name in words})
        X = scale(X.to_numpy(dtype=float))
        return X, np.unique(y, return_inverse=True)[1] if y.nunique() == 2 else y.to_numpy()

    booster = {
        "learning_rate": Real(0.005, 0.5, log=True),
        "num_leaves": Integer(4, 64, log=True),
        "min_child_samples": Integer(2, 200, log=True),
        "colsample_bytree": Real(0.3, 1.0),
        "reg_lambda": Real(1e-3, 100, log=True),
    }
    forest = {
        "max_features": Real(0.1, 1.0),
        "min_samples_leaf": Integer(1, 50, log=True),
        "max_samples": Real(0.1, 1.0),
        "max_depth": Integer(3, 30, log=True),
    }
    network = {
        "hidden_layer_sizes": Integer(8, 128, log=True),
        "learning_rate_init": Real(1e-4, 0.3, log=True),
        "alpha": Real(1e-6, 1.0, log=True),
        "batch_size": Integer(64, 512, log=True),
    }
    machine = {"C": Real(1e-2, 1e3, log=True), "gamma": Real(1e-4, 1e2, log=True)}
    light = {"n_jobs": 1, "verbose": -1, "random_state": 0}
    loss, error = "neg_log_loss", "neg_root_mean_squared_error"
    rounds = booster, "n_estimators", (9, 243)
    return [
        Task("booster", LGBMRegressor(**light), *rounds, error, *load("bike_hour", 2000)),
        Task("noisy-booster", LGBMClassifier(**light), *rounds, loss, *load("adult", 2000)),
        Task(
            "forest",
            RandomForestRegressor(random_state=0),
            *(forest, "n_estimators", (3, 81), error, *load("concrete", None)),
        ),
        Task(
            "MLP",
            MLPClassifier(random_state=0),
            *(network, "max_iter", (1, 27), loss, *load("phoneme", 1500)),
        ),
        Task("SVC", SVC(), machine, "n_samples", (74, 2000), "accuracy", *load("phoneme", 2500)),
    ]


def run_hyperband(task, seed, trace):
    options = {
        "resource": task.resource,
        "min_resources": task.limits[0],
        "max_resources": task.limits[1],
        "continuation": "always",  # as Optuna's objective does
        "n_sweeps": 100,
    }
    run_skhpo(HyperbandSearchCV(task.estimator, task.space, **options), task, seed, trace)


def run_tpe(task, seed, trace):
    """No peer: it shows what the rungs add to racing, with every fit at the full resource."""
    full = {} if task.name == "SVC" else {task.resource: task.limits[1]}
    estimator = clone(task.estimator).set_params(**full)
    run_skhpo(TPESearchCV(estimator, task.space, n_iter=10_000), task, seed, trace)


def run_skhpo(search, task, seed, trace):
    last_scored = {}

    def scorer(model, X, y):
        score = task.scorer(model, X, y)
        last_scored[tuple(getattr(model, name) for name in task.space)] = trace.now
        return score

    search.set_params(
        max_time=trace.seconds, scoring=scorer, cv=task.cv, refit=False, random_state=seed
    )
    rows = pd.DataFrame(search.fit(task.X, task.y).cv_results_)
    is_full = rows.get("n_resources", task.limits[1]) == task.limits[1]
    for row in rows[(rows.status == "complete") & is_full].itertuples():
        trace.note(row.mean_test_score, last_scored[tuple(row.params[name] for name in task.space)])


def run_halving(task, seed, trace):
    """It has no result until it ends, so it is repeated with new candidates."""
    rng = np.random.RandomState(seed)
    # Its rows are counted before the split.
    least, most = (n * 5 // 4 for n in task.limits) if task.name == "SVC" else task.limits
    while trace.has_time_for_another:
        search = HalvingRandomSearchCV(
            task.estimator,
            task.space,
            resource=task.resource,
            min_resources=least,
            max_resources=most,
            scoring=task.metric,
            cv=task.cv,
            refit=False,
            return_train_score=False,
            random_state=rng.randint(2**31),
        ).fit(task.X, task.y)
        score = search.best_score_
        if task.name == "SVC":  # it subsamples test folds too
            with trace.paused():
                *_, score = task.learning_curve(search.best_params_)
        trace.note(score)


def run_optuna(task, seed, trace):
    study = optuna.create_study(
        study_name=f"seed {seed}",  # brackets are assigned by a hash of the name
        direction="maximize",
        sampler=optuna.samplers.TPESampler(seed=seed),
        pruner=optuna.pruners.HyperbandPruner(*task.limits, reduction_factor=3),
    )

    while trace.running:
        trial = study.ask(for_optuna(task.space))
        curve = task.learning_curve(trial.params)
        for size, score in zip(task.rungs, curve, strict=True):
            trial.report(score, size)
            if size < task.limits[1] and trial.should_prune():
                study.tell(trial, state=optuna.trial.TrialState.PRUNED)
                break
        else:
            trace.note(score)
            study.tell(trial, score)


def run_optuna_stopping(task, seed, trace):
    """Each fold stops on its own test rows. The leader is rescored at their mean round count."""
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=seed))
    metric = "binary_logloss" if is_classifier(task.estimator) else "rmse"
    while trace.running:
        trial = study.ask(for_optuna(task.space))
        model = clone(task.estimator).set_params(**trial.params)
        models = [
            clone(model)
            .set_params(n_estimators=task.limits[1], metric=metric)
            .fit(
                task.X[train],
                task.y[train],
                eval_set=[(task.X[test], task.y[test])],
                callbacks=[early_stopping(PATIENCE, verbose=False)],
            )
            for train, test in task.folds
        ]
        study.tell(trial, -np.mean([list(m.best_score_["valid_0"].values()) for m in models]))
        if study.best_trial.number == trial.number:
            with trace.paused():
                model.set_params(n_estimators=round(np.mean([m.best_iteration_ for m in models])))
                refits = [clone(model).fit(task.X[rows], task.y[rows]) for rows, _ in task.folds]
                trace.note(task.mean_score(refits))


def run_dask(task, seed, trace):
    """It validates on one holdout. Each run's winner is scored on the folds, off the clock."""
    rng = np.random.RandomState(seed)
    X, y = (dask.array.from_array(part, chunks=-1) for part in (task.X, task.y))
    with trace.paused():
        client = Client(
            processes=False,
            n_workers=1,
            threads_per_worker=1,
            dashboard_address="127.0.0.1:0",
            worker_dashboard_address="127.0.0.1:0",
        )
    # Without this setting, newer versions of Dask refuse dask-ml's asynchronous calls.
    with client, dask.config.set(scheduler=client.get):
        while trace.has_time_for_another:
            search = dask_ml.model_selection.HyperbandSearchCV(
                task.estimator,
                task.space,
                max_iter=task.limits[1],
                test_size=0.2,
                scoring=task.metric,
                random_state=rng.randint(2**31),
            ).fit(X, y, classes=(0, 1))
            with trace.paused():
                *_, score = task.learning_curve(search.best_params_)
            trace.note(score)


def methods_for(task):
    methods = {
        "HyperbandSearchCV": run_hyperband,
        "TPESearchCV": run_tpe,
        "HalvingRandomSearchCV": run_halving,
        "Optuna, HyperbandPruner": run_optuna,
    }
    if task.name.endswith("booster"):
        methods["Optuna, early stopping"] = run_optuna_stopping
    if task.name == "MLP":
        methods["dask-ml Hyperband"] = run_dask
    return methods


def main():
    parser = datasets.argument_parser(__doc__)
    options = traces.add_options(parser, TASKS, seeds=8, seconds=12).parse_args()
    speed_ups = []
    for task in make_tasks(options.data):
        if task.name in options.tasks:
            found = traces.measure(task, methods_for(task), options.seeds, options.seconds)
            speed_ups.append(traces.compare(task.name, found, OURS, options.seconds))
    traces.summarise(speed_ups)


if __name__ == "__main__":
    main()
