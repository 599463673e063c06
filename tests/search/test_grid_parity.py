"""The default grid search is GridSearchCV, bit for bit."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from scipy import sparse
from searches import assert_same_results
from sklearn.cluster import KMeans
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import accuracy_score, make_scorer, r2_score
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, ShuffleSplit
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeRegressor

from skhpo import BlockedGridSearchCV

X, y = make_classification(80, 6, random_state=0)
CONTAINERS = [
    np.asarray,
    np.asfortranarray,
    sparse.csr_matrix,
    sparse.coo_array,
    lambda X: pd.DataFrame(X, index=np.arange(len(X))[::-1]).add_prefix("x"),
    pl.DataFrame,
    np.ndarray.tolist,
]
LEARNERS = [
    (LogisticRegression(), {"C": [0.01, 1.0, 100.0], "fit_intercept": [True, False]}),
    (RandomForestClassifier(random_state=1), {"n_estimators": [2, 5], "max_depth": [1, None]}),
    (SVC(random_state=0), [{"kernel": ["linear"]}, {"kernel": ["rbf"], "gamma": [0.1, 9.0]}]),
    (DecisionTreeRegressor(random_state=2), {"max_depth": [1, 2, 30, 40]}),
    (Ridge(), {"alpha": np.array([0.1, 10.0])}),
]


def own_scorer(estimator, X, y, sample_weight=None):
    return r2_score(y, estimator.predict(X), sample_weight=sample_weight)


def own_scorers(estimator, X, y, sample_weight=None):
    return {"r2": own_scorer(estimator, X, y, sample_weight), "rows": len(y)}


def worst(results):
    return int(np.argmin(results["mean_test_r2"]))


SCORING = [
    {},
    {"scoring": "neg_mean_absolute_error"},
    {"scoring": own_scorer},
    {"scoring": own_scorers, "refit": "r2"},
    {"scoring": ["r2", "neg_mean_absolute_error"], "refit": "r2"},
    {"scoring": {"r2": "r2", "own": make_scorer(r2_score)}, "refit": worst},
    {"scoring": ["r2", "neg_mean_absolute_error"], "refit": False},
]


def assert_like_grid_search(estimator, grid, X, y, fit_params=None, **options):
    ours = BlockedGridSearchCV(estimator, grid, **options).fit(X, y, **fit_params or {})
    theirs = GridSearchCV(estimator, grid, **options).fit(X, y, **fit_params or {})
    assert ours.cv_results_.keys() >= theirs.cv_results_.keys()
    assert_same_results(ours.cv_results_, theirs.cv_results_)
    for name in ("best_index_", "best_score_", "best_params_", "n_splits_", "multimetric_"):
        assert getattr(ours, name, "absent") == getattr(theirs, name, "absent")
    if options.get("refit", True):
        np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))
    if ours.refit and not callable(ours.refit):
        assert ours.score(X, y) == theirs.score(X, y)


@pytest.mark.parametrize("seed", range(40))
def test_random_searches_equal_grid_search(seed):
    rng = np.random.default_rng(seed)

    def pick(options):
        return options[rng.integers(len(options))]

    estimator, grid = pick(LEARNERS)
    fit_params = pick([{}, {"sample_weight": rng.uniform(size=len(y))}])
    cv = pick([None, 3, ShuffleSplit(2, random_state=0), list(KFold(3).split(X)), GroupKFold(3)])
    if isinstance(cv, GroupKFold):
        fit_params["groups"] = rng.integers(9, size=len(y))
    options = pick(SCORING) | {"cv": cv, "return_train_score": pick([False, True])}
    assert_like_grid_search(estimator, grid, pick(CONTAINERS)(X), y, fit_params, **options)


@pytest.mark.parametrize("scoring", ["default", "metric"])
def test_routed_metadata(scoring):
    rng = np.random.default_rng(0)
    with sklearn.config_context(enable_metadata_routing=True):
        model = LogisticRegression().set_fit_request(sample_weight="fit_weight")
        pipeline = make_pipeline(MaxAbsScaler(), model.set_score_request(sample_weight=True))
        metric = make_scorer(accuracy_score).set_score_request(sample_weight=True)
        metadata = {name: rng.uniform(size=80) for name in ("fit_weight", "sample_weight")}
        assert_like_grid_search(
            pipeline,
            {"logisticregression__C": [0.01, 1.0]},
            X,
            y,
            metadata | {"groups": np.arange(80) % 5},
            cv=GroupKFold(3),
            scoring=metric if scoring == "metric" else None,
        )


def test_routed_metadata_reaches_the_steps_of_nested_pipelines():
    with sklearn.config_context(enable_metadata_routing=True):
        scalers = (StandardScaler().set_fit_request(sample_weight=name) for name in "ab")
        model = LogisticRegression().set_fit_request(sample_weight="c")
        pipeline = make_pipeline(make_pipeline(next(scalers)), make_pipeline(next(scalers), model))
        weights = dict(zip("abc", np.random.default_rng(0).uniform(size=(3, 80)), strict=True))
        grid = {"pipeline-2__logisticregression__C": [0.01, 1.0]}
        assert_like_grid_search(pipeline, grid, X, y, weights, scoring="neg_log_loss")


def test_text():
    texts = [" ".join(f"w{int(value * 2)}x{i}" for i, value in enumerate(row)) for row in abs(X)]
    grid = {"tfidfvectorizer__min_df": [1, 3], "multinomialnb__alpha": [0.1, 1.0]}
    pipeline = make_pipeline(TfidfVectorizer(), MultinomialNB())
    assert_like_grid_search(pipeline, grid, texts, np.array(["no", "yes"])[y].tolist())


def test_no_target():
    pipeline = make_pipeline(MaxAbsScaler(), KMeans(n_init=1, random_state=0))
    assert_like_grid_search(pipeline, {"kmeans__n_clusters": [2, 3]}, X, None, cv=3)
    assert_like_grid_search(pipeline[-1], {"n_clusters": [2, 3]}, X, None, cv=3)


def test_several_targets():
    assert_like_grid_search(Ridge(), {"alpha": [0.1, 9.0]}, X[:, 2:], X[:, :2])


def test_precomputed_kernel():
    assert_like_grid_search(SVC(kernel="precomputed"), {"C": [0.1, 1.0]}, X @ X.T, y)
    assert_like_grid_search(SVC(), {"kernel": ["precomputed"]}, X @ X.T, y, refit=False)


@pytest.mark.filterwarnings("ignore")
def test_a_failing_metric_spares_the_others():
    def fussy(estimator, X, y):
        return 1 / (estimator.C != 1)

    scoring = {"accuracy": "accuracy", "fussy": fussy}
    grid = {"C": [-1.0, 0.01, 1.0]}
    assert_like_grid_search(LogisticRegression(), grid, X, y, scoring=scoring, refit="accuracy")
