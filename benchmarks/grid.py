"""Shared work: the default grid search beside its peers, on one thread, refit included."""

import importlib
import inspect
import tempfile
import warnings
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from time import process_time

import dask_ml.model_selection
import numpy as np
import pandas as pd
from catboost import CatBoostRegressor
from datasets import argument_parser, encoded, load
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import Pipeline as ResamplingPipeline
from lightgbm import LGBMClassifier
from scipy.stats import gmean
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
    VotingClassifier,
)
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.feature_selection import SelectKBest, mutual_info_classif
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.naive_bayes import ComplementNB, GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import PolynomialFeatures, QuantileTransformer, StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits
from timing import best_times, print_row

from skhpo import BlockedGridSearchCV

N_FOLDS = 3
NAMES = ("skhpo", "GridSearchCV", "with memory", "dask-ml")
TOPICS = (
    "numpy.ma numpy.linalg pandas scipy.linalg scipy.optimize scipy.signal scipy.special "
    "scipy.stats sklearn.linear_model sklearn.metrics"
)


def model_grid(**values):
    return {f"model__{name}": choices for name, choices in values.items()}


def docstrings(share):
    """Real text that needs no download: which module does a docstring come from?"""
    rows = [
        (inspect.getdoc(member), topic)
        for topic in TOPICS.split()
        for name, member in inspect.getmembers(importlib.import_module(topic), callable)
        if not name.startswith("_") and inspect.getdoc(member)
    ]
    return tuple(map(list, zip(*rows[:: round(1 / share)], strict=True)))


def sizes_and_prefixes(folder, share):
    """Name, estimator, grid and data. `share` reduces the rows, for a quick check."""
    adult = sample(folder, "adult", 3000, share)
    booster = encoded(LGBMClassifier(n_jobs=1, verbose=-1, random_state=0))
    sizes = [25, 50, 100, 150, 200, 300]
    boosting = model_grid(learning_rate=[0.03, 0.1], num_leaves=[15, 31], n_estimators=sizes)
    logistic = encoded(LogisticRegression(max_iter=1000))
    penalties = model_grid(alpha=np.logspace(3, -2, 20))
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

    yield "adult 3,000, LightGBM", booster, boosting, adult
    yield "adult 3,000, logistic", logistic, penalties, adult
    yield "concrete, forest", forest, trees, sample(folder, "concrete", 1030, share)
    grid = {"pca__n_components": [3, 5]} | counts
    yield "phoneme, neighbours", neighbors, grid, sample(folder, "phoneme", 5404, share)
    smoothing = model_grid(alpha=[0.01, 0.03, 0.1, 0.3, 1.0])
    yield "docstrings, naive Bayes", text, words | smoothing, docstrings(share)
    grid = model_grid(max_leaf_nodes=[15, 31], max_iter=[25, 50, 75, 100, 150])
    yield (
        "adult 30,162, histogram boosting",
        histogram,
        grid,
        sample(folder, "adult", 30_162, share),
    )
    grid = {"pca__n_components": [5]} | model_grid(n_neighbors=range(5, 65, 5))
    credit = sample(folder, "credit_default", 30_000, share)
    yield "credit 30,000, neighbours", neighbors, grid, credit


def parts(folder, share):
    """One task for each kind of sharing inside a wrapper or after a fit."""
    phoneme = sample(folder, "phoneme", 1500, share)
    concrete = sample(folder, "concrete", 1030, share)
    credit = sample(folder, "credit_default", 3000, share)
    sizes = [10, 20, 30, 40, 50, 60, 80, 100]
    forest, logistic = RandomForestClassifier(30, random_state=0), LogisticRegression()
    scale = "scale", StandardScaler()

    sampled = ResamplingPipeline([scale, ("smote", SMOTE(random_state=0)), ("model", forest)])
    yield "phoneme, SMOTE and forest", sampled, model_grid(n_estimators=sizes), phoneme
    regressor = RandomForestRegressor(random_state=0)
    on_logs = TransformedTargetRegressor(regressor, func=np.log, inverse_func=np.exp)
    yield "concrete, log target", on_logs, {"regressor__n_estimators": sizes}, concrete
    quiet = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
    catboost = CatBoostRegressor(learning_rate=0.1, **quiet)
    yield "concrete, CatBoost", catboost, {"iterations": [2 * size for size in sizes]}, concrete
    grid = {"threshold": np.linspace(0.1, 0.9, 17)}
    yield "phoneme, thresholds", FixedThresholdClassifier(forest), grid, phoneme
    members = [("forest", forest), ("logistic", logistic), ("near", KNeighborsClassifier())]
    voting = VotingClassifier(members, voting="soft")
    grid = {"weights": list(product([1, 2, 3], [1, 2], [1, 2]))}
    yield "phoneme, voting weights", voting, grid, phoneme
    yield "phoneme, one voter", voting, {"logistic__alpha": np.logspace(3, -2, 10)}, phoneme
    selector = SelectKBest(partial(mutual_info_classif, random_state=0))
    selecting = Pipeline([scale, ("select", selector), ("model", logistic)])
    yield "credit 3,000, best k", selecting, {"select__k": range(2, 22, 2)}, credit
    digits, labels = load_digits(return_X_y=True)
    steps = [("products", PolynomialFeatures()), ("pca", PCA(svd_solver="full"))]
    reducing = Pipeline([*steps, ("model", GaussianNB())])
    rows = slice(round(share * len(labels)))
    grid = {"pca__n_components": range(5, 55, 5)}
    yield "digits, components", reducing, grid, (digits[rows, ::3], labels[rows])
    texts, topics = docstrings(share / 3)
    frame = pd.DataFrame({"title": [each.partition("\n")[0] for each in texts], "body": texts})
    columns = ColumnTransformer([(name, TfidfVectorizer(), name) for name in frame])
    grid = {"columns__title__min_df": [1, 2, 3, 5], "columns__title__binary": [True, False]}
    pipeline = Pipeline([("columns", columns), ("model", ComplementNB())])
    yield "docstrings, columns", pipeline, grid, (frame, topics)
    union = FeatureUnion(
        [
            ("ranks", QuantileTransformer()),
            ("clusters", KMeans(n_init=3, random_state=0)),
            ("select", SelectKBest()),
        ]
    )
    pipeline = Pipeline([scale, ("union", union), ("model", GaussianNB())])
    yield "credit 3,000, union", pipeline, {"union__select__k": range(2, 22, 2)}, credit


def nothing_shared(folder, share):
    grid = {"C": [0.1, 1, 10], "gamma": [0.1, 1]}
    yield "phoneme, SVC", SVC(), grid, sample(folder, "phoneme", 3000, share)


def sample(folder, name, n_rows, share):
    return load(folder, name, round(share * n_rows))


def with_memory(estimator, grid, X, y):
    with tempfile.TemporaryDirectory() as folder:
        return GridSearchCV(clone(estimator).set_params(memory=folder), grid, cv=N_FOLDS).fit(X, y)


def searches(estimator, grid, X, y):
    """The peers that apply: `memory` needs a prefix, and dask-ml takes no samplers."""
    calls = {
        "skhpo": partial(BlockedGridSearchCV(estimator, grid, cv=N_FOLDS).fit, X, y),
        "GridSearchCV": partial(GridSearchCV(estimator, grid, cv=N_FOLDS).fit, X, y),
    }
    if len(getattr(estimator, "steps", ())) > 1:
        calls["with memory"] = partial(with_memory, estimator, grid, X, y)
    if not isinstance(estimator, ResamplingPipeline):
        in_dask = dask_ml.model_selection.GridSearchCV(estimator, grid, cv=N_FOLDS, n_jobs=1)
        calls["dask-ml"] = partial(in_dask.fit, X, y)
    return calls


def measure(task, repeats):
    """The task's row of the table, and our gains over GridSearchCV and the fastest peer."""
    name, estimator, grid, (X, y) = task
    warnings.simplefilter("ignore")
    threadpool_limits(1)
    seconds, fitted = best_times(searches(estimator, grid, X, y), repeats, process_time)
    for split in range(N_FOLDS):
        ours, theirs = (fitted[n].cv_results_[f"split{split}_test_score"] for n in NAMES[:2])
        np.testing.assert_array_equal(ours, theirs, err_msg=name)
    ours, *peers = seconds.values()
    gains = peers[0] / ours, min(peers) / ours
    return (name, *(f"{seconds[n]:.2f}" if n in seconds else "" for n in NAMES)), gains


def print_gains(cells, gains):
    print_row(*cells, *map("{:.2f}x".format, gains))


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--share", type=float, default=1, help="of the rows, for a quick check")
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=2, help="tasks that are timed side by side")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    print_row("CPU seconds", *NAMES, "over Grid", "over fastest")
    gains = defaultdict(list)
    with ProcessPoolExecutor(options.jobs) as pool:
        pending = [
            (tasks.__name__.replace("_", " "), pool.submit(measure, task, options.repeats))
            for tasks in (sizes_and_prefixes, parts)
            for task in tasks(options.data, options.share)
        ]
        for group, future in pending:
            print_gains(*(row := future.result()))
            gains[group].append(row[1])
    for name, rows in (gains | {"all": np.vstack(list(gains.values()))}).items():
        print_gains([f"geometric mean, {name}", *[""] * len(NAMES)], gmean(rows))
    for task in nothing_shared(options.data, options.share):  # alone, as the gap is small
        print_gains(*measure(task, 3 * options.repeats))


if __name__ == "__main__":
    main()
