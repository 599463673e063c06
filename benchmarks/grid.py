"""Shared work: the default grid search beside its peers, on one thread, refit included."""

import importlib
import inspect
import tempfile
import warnings
from functools import partial

import dask_ml.model_selection
import numpy as np
from datasets import argument_parser, encoded, load
from lightgbm import LGBMClassifier
from scipy.stats import gmean
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestRegressor
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import ComplementNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits
from timing import best_times, print_row

from skhpo import BlockedGridSearchCV

N_FOLDS = 3
TOPICS = (
    "numpy.ma numpy.linalg pandas scipy.linalg scipy.optimize scipy.signal scipy.special "
    "scipy.stats sklearn.linear_model sklearn.metrics"
)


def model_grid(**values):
    return {f"model__{name}": choices for name, choices in values.items()}


def docstrings():
    """Real text that needs no download: which module does a docstring come from?"""
    rows = [
        (inspect.getdoc(member), topic)
        for topic in TOPICS.split()
        for name, member in inspect.getmembers(importlib.import_module(topic), callable)
        if not name.startswith("_") and inspect.getdoc(member)
    ]
    return map(list, zip(*rows, strict=True))


def tasks(folder):
    """Name, estimator, grid, data and number of repeats."""
    adult = load(folder, "adult", 3000)
    booster = encoded(LGBMClassifier(n_jobs=1, verbose=-1, random_state=0))
    sizes = [25, 50, 100, 150, 200, 300]
    boosting = model_grid(learning_rate=[0.03, 0.1], num_leaves=[15, 31], n_estimators=sizes)
    logistic = encoded(LogisticRegression(max_iter=1000))
    penalties = model_grid(C=np.logspace(-3, 2, 20))
    forest = Pipeline([("model", RandomForestRegressor(random_state=0))])
    trees = model_grid(max_features=[0.5, 1.0], n_estimators=[25, 50, 100, 150, 200])
    neighbors = Pipeline(
        [("scale", StandardScaler()), ("pca", PCA()), ("model", KNeighborsClassifier())]
    )
    counts = model_grid(n_neighbors=range(1, 31), weights=["uniform", "distance"])
    text = Pipeline(
        [("count", CountVectorizer()), ("tfidf", TfidfTransformer()), ("model", ComplementNB())]
    )
    words = {"count__min_df": [1, 3], "tfidf__sublinear_tf": [True, False]}
    histogram = encoded(HistGradientBoostingClassifier(random_state=0))

    yield "adult 3,000, LightGBM", booster, boosting, adult, 2
    yield "adult 3,000, logistic", logistic, penalties, adult, 3
    yield "concrete, forest", forest, trees, load(folder, "concrete"), 2
    pca = {"pca__n_components": [3, 5]}
    yield "phoneme, neighbours", neighbors, pca | counts, load(folder, "phoneme"), 3
    smoothing = model_grid(alpha=[0.01, 0.03, 0.1, 0.3, 1.0])
    yield "docstrings, naive Bayes", text, words | smoothing, tuple(docstrings()), 1
    grid = model_grid(max_leaf_nodes=[15, 31], max_iter=[25, 50, 75, 100, 150])
    yield "adult 30,162, histogram boosting", histogram, grid, load(folder, "adult"), 1
    grid = {"pca__n_components": [5]} | model_grid(n_neighbors=range(5, 65, 5))
    yield "credit 30,000, neighbours", neighbors, grid, load(folder, "credit_default"), 1


def with_memory(estimator, grid, X, y):
    with tempfile.TemporaryDirectory() as folder:
        return GridSearchCV(clone(estimator).set_params(memory=folder), grid, cv=N_FOLDS).fit(X, y)


def searches(estimator, grid, X, y):
    in_dask = dask_ml.model_selection.GridSearchCV(estimator, grid, cv=N_FOLDS, n_jobs=1)
    return {
        "skhpo": partial(BlockedGridSearchCV(estimator, grid, cv=N_FOLDS).fit, X, y),
        "GridSearchCV": partial(GridSearchCV(estimator, grid, cv=N_FOLDS).fit, X, y),
        "with memory": partial(with_memory, estimator, grid, X, y),
        "dask-ml": partial(in_dask.fit, X, y),
    }


def main():
    folder = argument_parser(__doc__).parse_args().data
    warnings.simplefilter("ignore")
    threadpool_limits(1)
    names = ("skhpo", "GridSearchCV", "with memory", "dask-ml")
    print_row("seconds", *names, "over Grid", "over fastest")
    ratios = []
    for name, estimator, grid, (X, y), repeats in tasks(folder):
        seconds, fitted = best_times(searches(estimator, grid, X, y), repeats)
        for split in range(N_FOLDS):
            ours, theirs = (fitted[n].cv_results_[f"split{split}_test_score"] for n in names[:2])
            np.testing.assert_array_equal(ours, theirs)
        ours, *peers = seconds.values()
        ratios.append((peers[0] / ours, min(peers) / ours))
        print_row(name, *(f"{s:.2f}" for s in seconds.values()), *map("{:.2f}x".format, ratios[-1]))
    for name, rows in (("geometric mean", ratios), ("... of the first four", ratios[:4])):
        print_row(name, *[""] * 4, *map("{:.2f}x".format, gmean(rows)))


if __name__ == "__main__":
    main()
