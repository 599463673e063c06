"""What the loop costs where nothing can be shared, and how it scales with workers."""

import signal
import warnings
from functools import partial

import numpy as np
import sleepers
import toy
from booster_tasks import AUC, LOG_LOSS, RMSE, Task
from datasets import argument_parser, load
from joblib import parallel_config
from scipy.stats import gmean
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits
from timing import best_times, print_row

import skhpo

SPACE = {name: skhpo.Real(0, 1) for name in "abc"}
TIME_LIMIT = 30
BOOSTERS = [
    ("LightGBM", "adult", LOG_LOSS, 12000),
    ("LightGBM", "wine_white", RMSE, 3000),
    ("XGBoost", "credit_default", AUC, 8000),
    ("XGBoost", "phoneme", LOG_LOSS, 3500),
    ("LightGBM", "bike_hour", RMSE, 6000),
    ("Histogram", "concrete", RMSE, 800),
]


def start_workers(n_jobs):
    """Starting processes costs every search the same, and only once."""
    grid = {"a": np.linspace(0, 1, 2 * n_jobs)}
    skhpo.BlockedGridSearchCV(toy.Toy(sleeps=0.5), grid, n_jobs=n_jobs).fit(toy.X, toy.y)


def time_searches(searches, data=(toy.X, toy.y), repeats=1):
    calls = {number: partial(search.fit, *data) for number, search in enumerate(searches)}
    return list(best_times(calls, repeats)[0].values())


def time_limited(search, data):
    """The seconds that `search` takes, or the limit if it has to be interrupted."""
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.alarm(TIME_LIMIT)
    try:
        return time_searches([search], data)[0]
    except KeyboardInterrupt:
        return TIME_LIMIT
    finally:
        signal.alarm(0)


def nothing_to_share(folder):
    start_workers(2)
    print_row("nothing to share, seconds", "skhpo", "GridSearchCV", "ratio")
    kernels = {"C": [0.1, 1, 10, 100], "gamma": [0.1, 1, 10]}
    free = {"a": np.linspace(0, 1, 100), "b": np.linspace(0, 1, 50)}
    for name, estimator, grid, data in [
        ("SVC, 12 candidates", SVC(), kernels, load(folder, "phoneme", 2500)),
        ("5,000 free candidates", toy.Toy(), free, (toy.X, toy.y)),
    ]:
        for n_jobs in (1, 2):
            kinds = skhpo.BlockedGridSearchCV, GridSearchCV
            searches = [kind(estimator, grid, cv=3, n_jobs=n_jobs) for kind in kinds]
            if grid is free and n_jobs > 1:  # scikit-learn 1.9 takes many minutes
                [ours], theirs = time_searches(searches[:1], data), time_limited(searches[1], data)
            else:
                ours, theirs = time_searches(searches, data, repeats=2 if grid is free else 7)
            stopped = "" if theirs < TIME_LIMIT else "stopped"
            row = f"{ours:.2f}", f"{theirs:.2f}", f"{ours / theirs:.2f}", stopped
            print_row(f"{name}, n_jobs={n_jobs}", *row)


def two_cores(folder):
    """A seeded search takes the same steps on any `n_jobs`, so it reaches the same score."""
    tasks = [Task(folder, *each) for each in BOOSTERS]

    def search(task, n_jobs, n_iter=10):
        options = {"n_iter": n_iter, "scoring": task.metric, "refit": False, "random_state": 0}
        return skhpo.GPBayesSearchCV(task.model(), task.library.space, n_jobs=n_jobs, **options)

    for task in tasks[1::2]:  # the workers start, and import the three libraries
        search(task, 2, n_iter=1).fit(*task.draw(0)[:2])
    print_row("boosters, seconds", "n_jobs=1", "n_jobs=2", "speed-up")
    ratios = []
    for task in tasks:
        X, y, splits, _ = task.draw(0)
        searches = [search(task, n_jobs).set_params(cv=splits) for n_jobs in (1, 2)]
        with threadpool_limits(1):
            one, two = time_searches(searches, (X, y))
        assert searches[0].best_score_ == searches[1].best_score_
        ratios.append(one / two)
        row = f"{one:.2f}", f"{two:.2f}", f"{one / two:.2f}x"
        print_row(f"{task.library_name}, {task.data}", *row)
    print_row("geometric mean", "", "", f"{gmean(ratios):.2f}x")

    task, options = tasks[3], {"cv": 2, "n_jobs": 2, "error_score": "raise"}
    searches = [search(task, n_jobs).set_params(refit=True) for n_jobs in (1, 2)]
    calls = [partial(cross_validate, each, *task.draw(0)[:2], **options) for each in searches]
    one, two = best_times(dict(enumerate(calls)), 2)[0].values()
    print_row("inside cross_validate(n_jobs=2)", f"{one:.2f}", f"{two:.2f}", f"{one / two:.2f}x")


def sixteen_workers(_):
    print_row("fits sleep 0.2 s, 16 workers", "seconds", "fits", "of them asked", "busy")
    sleepy, grid = toy.Toy(sleeps=0.2), {name: np.linspace(0, 1, 5) for name in "abc"}
    for name, search in {
        "grid": skhpo.BlockedGridSearchCV(sleepy, grid),
        "grid with racing": skhpo.BlockedGridSearchCV(sleepy, grid, racing=True),
        "Hyperband": skhpo.HyperbandSearchCV(sleepy, SPACE, min_resources=25),
    }.items():
        with parallel_config("threading"):
            [seconds] = time_searches([search.set_params(n_jobs=16, refit=False, random_state=0)])
        columns = [search.cv_results_[f"split{k}_test_score"] for k in range(search.n_splits_)]
        busy = search.n_fits_ * sleepy.sleeps / seconds / 16
        print_row(name, f"{seconds:.2f}", search.n_fits_, np.isfinite(columns).sum(), f"{busy:.0%}")


def beside_optuna(_):
    # The searches mostly sleep, so several can run at once.
    for n_workers, n_tables, n_at_once in [(8, 16, 8), (32, 9, 3)]:
        print_row(f"{n_workers} sleeping workers, {n_tables} tables", "speed-up", "busy")
        runs = {"Optuna": sleepers.run_optuna}
        for kind in skhpo.GPBayesSearchCV, skhpo.TPESearchCV:
            for size in "auto", n_workers:
                run = partial(sleepers.run_skhpo, kind, {"fits_per_round": size})
                runs[f"{kind.__name__}, fits_per_round={size}"] = run
        means = list(sleepers.mean_regrets(runs.values(), n_workers, n_tables, n_at_once))
        for name, (curve, busy) in zip(runs, means, strict=True):
            print_row(name, f"{sleepers.speed_up(curve, means[0][0]):.2f}x", f"{busy:.0%}")


def main():
    parts = nothing_to_share, two_cores, sixteen_workers, beside_optuna
    parts = {part.__name__: part for part in parts}
    parser = argument_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in arguments.only:
        parts[name](arguments.data)


if __name__ == "__main__":
    main()
