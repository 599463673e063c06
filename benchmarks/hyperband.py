"""Wall time to an equal full-resource score on small tasks: HyperbandSearchCV beside its peers.

`traces.py` states the method. Every method gets the same data, five folds, space and rungs.
"""

from functools import partial
from importlib.util import find_spec

import datasets
import numpy as np
import optuna
import pandas as pd
import traces
from hyperband_methods import Task, at_full_resource, halving, hyperband, optuna_hyperband, run
from lightgbm import LGBMClassifier, LGBMRegressor, early_stopping
from peer_spaces import for_optuna
from sklearn.base import clone, is_classifier
from sklearn.ensemble import RandomForestRegressor
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from skhpo import Integer, Real, TPESearchCV

TASKS = "booster", "noisy-booster", "forest", "MLP", "SVC"
OURS = "HyperbandSearchCV", "TPESearchCV"
PATIENCE = 20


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
    import dask.array
    import dask_ml.model_selection
    from distributed import Client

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
                *_, score = task.learning_curve(search.best_params_, task.rungs)
            trace.note(score)


def methods_for(task, *, short):
    methods = {
        "HyperbandSearchCV": partial(run, hyperband),
        "HalvingRandomSearchCV": partial(run, halving),
        "Optuna, HyperbandPruner": partial(run, optuna_hyperband),
    }
    if not short:
        methods["TPESearchCV"] = partial(run, partial(at_full_resource, TPESearchCV))
    if task.name.endswith("booster") and not short:
        methods["Optuna, early stopping"] = run_optuna_stopping
    if task.name == "MLP" and find_spec("dask_ml"):
        methods["dask-ml Hyperband"] = run_dask
    return methods


def main():
    parser = datasets.argument_parser(__doc__)
    parser.add_argument("--short", action="store_true", help="only the methods that have rungs")
    options = traces.add_options(parser, TASKS, seeds=8, seconds=12).parse_args()
    speed_ups = []
    for task in make_tasks(options.data):
        if task.name in options.tasks:
            methods = methods_for(task, short=options.short)
            found = traces.measure(task, methods, options.seeds, options.seconds)
            ours = [name for name in OURS if name in methods]
            speed_ups.append(traces.compare(task.name, found, ours, options.seconds))
    traces.summarise(speed_ups)


if __name__ == "__main__":
    main()
