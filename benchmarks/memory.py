"""The peak memory that a search adds, on 1,000,000 x 20 rows, each in a process of its own."""

import resource
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from sklearn import get_config
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from timing import print_row

from skhpo import BlockedGridSearchCV, TPESearchCV


def peak_mebibytes(kind, n_penalties):
    X = np.random.default_rng(0).normal(size=(1_000_000, 20))
    grid = {
        "standardscaler__with_std": [True, False],
        "ridge__alpha": np.logspace(0, 3, n_penalties),
    }
    y, before = X[:, 0] + X[:, 1] ** 2, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    kind(make_pipeline(StandardScaler(), Ridge()), grid, cv=3).fit(X, y)
    return (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) // 1024


def main():
    print(f"The cache limit is {get_config()['working_memory']} MiB, and X takes 153 MiB.")
    print_row("added MiB", "4 candidates", "16 candidates")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        print_row("GridSearchCV", pool.submit(peak_mebibytes, GridSearchCV, 2).result())
        for kind in (BlockedGridSearchCV, TPESearchCV):
            print_row(kind.__name__, *pool.map(peak_mebibytes, [kind] * 2, [2, 8]))


if __name__ == "__main__":
    main()
