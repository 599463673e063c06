"""What a warm start saves, and whether a search over five models finds the best of them.

    python benchmarks/starts.py [--tables DIR] [--only warm families]

DIR holds recorded grids as .npz files: `scores[cell..., fold]`, and `about`, JSON that lists the
`axes` and those of them that are `unordered`.
"""

import argparse
import json
import warnings
from functools import cache
from pathlib import Path

import numpy as np
from lightgbm import LGBMClassifier
from scipy.stats import gmean, sem
from sklearn.base import BaseEstimator
from sklearn.datasets import load_breast_cancer, load_digits, make_hastie_10_2
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import scale
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from skhpo import GPBayesSearchCV, Integer, Real, TPESearchCV

SEARCHES = GPBayesSearchCV, TPESearchCV
N_FOLDS = 5
BUDGETS = 50, 100, 150  # the fits of a cold start whose mean regrets are the targets
N_NEW = 70  # candidates, for both starts
FITS = []


@cache
def read_table(path):
    file = np.load(path)
    about = json.loads(str(file["about"]))
    return file["scores"].astype(float), [name in about["unordered"] for name in about["axes"]]


class Lookup(BaseEstimator):
    """Looks its score up, and logs the look-up to FITS. A row of X holds the number of a fold."""

    def __init__(self, path=None, p0=0, p1=0, p2=0, p3=0, p4=0, p5=0):
        self.path = path
        self.p0, self.p1, self.p2, self.p3, self.p4, self.p5 = p0, p1, p2, p3, p4, p5

    def fit(self, X, y):
        return self

    def score(self, X, y):
        scores = read_table(self.path)[0]
        FITS.append(tuple(int(getattr(self, f"p{axis}")) for axis in range(scores.ndim - 1)))
        return scores[FITS[-1]][X[0, 0]]


def regrets(means, n_old):
    """After each new fit, the best complete cell's gap to the optimum, over the median's gap."""
    counts, best, curve = {}, np.nanmedian(means), []
    for cell in FITS:
        counts[cell] = counts.get(cell, 0) + 1
        best = np.fmax(best, means[cell]) if counts[cell] == N_FOLDS else best
        curve.append((np.nanmax(means) - best) / (np.nanmax(means) - np.nanmedian(means)))
    curve = curve[n_old:]
    return np.pad(curve, (0, N_FOLDS * (N_NEW + 30) - len(curve)), mode="edge")


def cold_and_warm(kind, path, seed):
    scores, unordered = read_table(path)
    means, rng = scores.mean(axis=-1), np.random.default_rng(seed)
    full = {
        f"p{axis}": list(map(str, range(n))) if unordered[axis] else Integer(0, n - 1)
        for axis, n in enumerate(means.shape)
    }
    # One ordered axis keeps only the half that lacks the optimum.
    axis = rng.choice([axis for axis, n in enumerate(means.shape) if n > 2 and not unordered[axis]])
    n, at = means.shape[axis], np.unravel_index(np.nanargmax(means), means.shape)[axis]
    half = Integer(0, n // 2 - 1) if at >= n // 2 else Integer(n // 2, n - 1)
    data = rng.permutation(N_FOLDS)[:, None], np.zeros(N_FOLDS)
    search = kind(Lookup(path), full, n_iter=N_NEW, cv=KFold(N_FOLDS), refit=False)
    FITS.clear()
    search.set_params(random_state=seed).fit(*data)
    cold = regrets(means, 0)
    FITS.clear()
    search.set_params(param_distributions=full | {f"p{axis}": half}, n_iter=30).fit(*data)
    n_old = len(FITS)
    search.set_params(param_distributions=full, n_iter=30 + N_NEW, warm_start=True).fit(*data)
    return cold, regrets(means, n_old)


def fits_to_reach(curve, target):
    reached = np.flatnonzero(curve <= target + 1e-9)
    return 1 + reached[0] if len(reached) else len(curve)


def shares_of_fits(cold, warm):
    targets = [cold[budget - 1] for budget in BUDGETS]
    return np.array([fits_to_reach(warm, t) / fits_to_reach(cold, t) for t in targets])


def warm_start(options):
    for kind in SEARCHES:
        ratios, curves = [], []
        for path in sorted(options.tables.glob("*.npz")):
            cold, warm = np.mean([cold_and_warm(kind, path, s) for s in range(options.seeds)], 0)
            curves.append((cold, warm))
            ratios.append(shares_of_fits(cold, warm))
        print(
            f"{kind.__name__}: a warm start needs {gmean(ratios, axis=None):.2f} of the fits; by "
            f"target {gmean(ratios).round(2)}, by table {gmean(ratios, axis=1).round(2)}; "
            f"on the mean curves of all tables {shares_of_fits(*np.mean(curves, 0)).round(2)}",
            flush=True,
        )


def families(options):
    models = [
        (LogisticRegression(), {"alpha": Real(1e-5, 10, log=True)}),
        (SVC(), {"C": Real(1e-2, 1e3, log=True), "gamma": Real(1e-4, 1, log=True)}),
        (KNeighborsClassifier(), {"n_neighbors": Integer(1, 40), "p": [1, 2]}),
        (DecisionTreeClassifier(), {"max_depth": Integer(1, 12), "max_features": Real(0.2, 1)}),
        (
            LGBMClassifier(verbose=-1, n_jobs=1),
            {
                "n_estimators": Integer(5, 150),
                "learning_rate": Real(0.03, 1, log=True),
                "num_leaves": Integer(2, 32, log=True),
                "min_child_samples": Integer(2, 60, log=True),
            },
        ),
    ]
    spaces = [
        {"model": [model]} | {f"model__{name}": values for name, values in space.items()}
        for model, space in models
    ]
    digits, numbers = load_digits(return_X_y=True)
    cancer = load_breast_cancer(return_X_y=True)
    noise = np.random.default_rng(0).normal(size=(300, 10))
    data_sets = {
        "breast cancer": (cancer[0][::2], cancer[1][::2]),
        "odd digits": (digits[::6], numbers[::6] % 2),
        "Hastie": make_hastie_10_2(300, random_state=0),
        "checkerboard": (noise, noise[:, 0] * noise[:, 1] > 0),
    }
    pipeline = Pipeline([("model", SVC())])
    for name, (X, y) in data_sets.items():
        X = scale(X)
        alone = [TPESearchCV(pipeline, s, n_iter=30, random_state=99).fit(X, y) for s in spaces]
        best = max(alone, key=lambda search: search.best_score_)
        folds = [best.cv_results_[f"split{i}_test_score"][best.best_index_] for i in range(N_FOLDS)]
        for kind in SEARCHES:
            found = [
                kind(pipeline, spaces, n_iter=50, refit=False, random_state=seed).fit(X, y)
                for seed in range(options.seeds)
            ]
            wins = np.array([s.best_params_["model"] is best.best_params_["model"] for s in found])
            ties = np.array([s.best_score_ >= best.best_score_ - sem(folds) for s in found])
            print(
                f"{name}, {kind.__name__}: {type(best.best_params_['model']).__name__} wins "
                f"{wins.sum()} and ties {(ties & ~wins).sum()} of {options.seeds}; tuned alone: "
                f"{[round(float(search.best_score_), 3) for search in alone]}",
                flush=True,
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=["warm", "families"])
    parser.add_argument("--tables", type=Path, help="without it, the warm start is left out")
    parser.add_argument("--seeds", type=int, default=10)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    if options.tables and options.only != ["families"]:
        warm_start(options)
    if options.only != ["warm"]:
        families(options)


if __name__ == "__main__":
    main()
