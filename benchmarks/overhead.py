"""A search's own time for each candidate: six parameters, three folds, and fits that are free."""

import warnings
from functools import partial

import numpy as np
import optuna
import toy
from optuna_integration import OptunaSearchCV
from peer_spaces import for_optuna
from sklearn.model_selection import RandomizedSearchCV
from threadpoolctl import threadpool_limits
from timing import best_times, print_row

from skhpo import GPBayesSearchCV, Real, TPESearchCV

SPACE = {name: Real(0, 1) for name in toy.NAMES}
OPTIONS = {"cv": 3, "refit": False, "random_state": 0}


def with_n_iter(kind, n_candidates):
    kind(toy.Function(), SPACE, n_iter=n_candidates, **OPTIONS).fit(toy.X, toy.y)


def in_optuna(sampler, n_candidates):
    study = optuna.create_study(direction="maximize", sampler=sampler(seed=0))
    search = OptunaSearchCV(
        toy.Function(), for_optuna(SPACE), n_trials=n_candidates, study=study, **OPTIONS
    )
    search.fit(toy.X, toy.y)


def main():
    warnings.simplefilter("ignore")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    methods = {
        "TPESearchCV": (partial(with_n_iter, TPESearchCV), 5000),
        "OptunaSearchCV, TPE": (partial(in_optuna, optuna.samplers.TPESampler), 1000),
        "GPBayesSearchCV": (partial(with_n_iter, GPBayesSearchCV), 1000),
        "OptunaSearchCV, GP": (partial(in_optuna, optuna.samplers.GPSampler), 100),
        "RandomizedSearchCV": (partial(with_n_iter, RandomizedSearchCV), 1000),
    }
    for run, _ in methods.values():  # late imports, such as torch
        run(12)
    print_row("milliseconds per candidate", *methods, first=26, width=20)
    with threadpool_limits(1):
        for n in (100, 500, 1000, 5000):
            calls = {name: partial(run, n) for name, (run, most) in methods.items() if n <= most}
            seconds, _ = best_times(calls, 3 if n == 100 else 2)
            cells = [1000 * seconds.get(name, np.nan) / n for name in methods]
            cells = ["" if np.isnan(cell) else f"{cell:.2f}" for cell in cells]
            print_row(f"{n:,} candidates", *cells, first=26, width=20)


if __name__ == "__main__":
    main()
