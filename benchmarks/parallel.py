"""What the loop costs where nothing can be shared, and how it scales with workers."""

import signal
import warnings
from functools import partial

import numpy as np
import toy
from datasets import argument_parser, load
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.svm import SVC
from timing import best_times, print_row

import skhpo

SPACE = {name: skhpo.Real(0, 1) for name in "abc"}
TIME_LIMIT = 30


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


def two_workers():
    print_row("fits of 0.2 s, seconds", "n_jobs=1", "n_jobs=2", "speed-up")
    busy = toy.Toy(computes=0.2)
    for kind, space, options in [
        (skhpo.GPBayesSearchCV, SPACE, {"n_iter": 20}),
        (skhpo.TPESearchCV, SPACE, {"n_iter": 20}),
        (skhpo.HyperbandSearchCV, SPACE, {"min_resources": 80}),
        (skhpo.BlockedGridSearchCV, {"a": np.linspace(0, 1, 9)}, {}),
    ]:
        one, two = time_searches(
            kind(busy, space, n_jobs=n_jobs, random_state=0, **options) for n_jobs in (1, 2)
        )
        print_row(kind.__name__, f"{one:.2f}", f"{two:.2f}", f"{one / two:.2f}x")


def sixteen_workers():
    print_row("sleeping 0.2 s, rounds of 16, seconds", "1 worker", "16 workers", "speed-up")
    sleepy, options = toy.Toy(sleeps=0.2), {"n_iter": 60, "refit": False}
    kinds = skhpo.GPBayesSearchCV, skhpo.TPESearchCV
    for kind in kinds:
        one, many = time_searches(
            kind(sleepy, SPACE, **options, fits_per_round=16, n_jobs=n_jobs, random_state=0)
            for n_jobs in (1, 16)
        )
        print_row(kind.__name__, f"{one:.2f}", f"{many:.2f}", f"{one / many:.1f}x")
    print_row("default rounds, 16 workers, 8 seeds", "mean", "shortest", "longest")
    kinds = *kinds, RandomizedSearchCV
    by_seed = [
        time_searches(
            kind(sleepy, SPACE, **options, n_jobs=16, random_state=seed) for kind in kinds
        )
        for seed in range(8)
    ]
    for kind, seconds in zip(kinds, np.transpose(by_seed), strict=True):
        print_row(kind.__name__, *(f"{of(seconds):.2f}" for of in (np.mean, min, max)))


def main():
    folder = argument_parser(__doc__).parse_args().data
    warnings.simplefilter("ignore")
    start_workers(2)
    nothing_to_share(folder)
    start_workers(2)  # again, as interrupting the peer ends them
    two_workers()
    start_workers(16)
    sixteen_workers()


if __name__ == "__main__":
    main()
