"""A resumed model is the model that a fresh fit gives, for every parameter that is called safe."""

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy.sparse import csr_array
from sklearn.base import clone, is_classifier
from sklearn.datasets import make_classification
from sklearn.ensemble import (
    AdaBoostClassifier,
    AdaBoostRegressor,
    BaggingClassifier,
    BaggingRegressor,
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.linear_model import SGDClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBClassifier, XGBRegressor

from skhpo import HyperbandSearchCV, Real
from skhpo._learners import exact_learner_of

X, CLASSES = make_classification(
    240, 5, n_informative=4, n_redundant=0, n_classes=3, random_state=0
)
X[:, 4] = np.digitize(X[:, 4], [-1, 0, 1])
RNG = np.random.default_rng(0)
TARGETS = {
    "multiclass": CLASSES,
    "binary": (CLASSES == 0).astype(int),
    "regression": np.exp(X[:, 0] / 3) + CLASSES + RNG.random(240),
}
WEIGHTS = RNG.uniform(0.5, 2, 240)
SPLIT = [(np.arange(180), np.arange(180, 240))]

TREE = [
    {"ccp_alpha": 1e-3, "max_depth": 4, "max_features": 0.5, "min_samples_leaf": 2, "verbose": 1},
    {"max_leaf_nodes": 7, "min_impurity_decrease": 1e-4, "min_samples_split": 5},
    {"min_weight_fraction_leaf": 0.02},
]
FOREST = [
    *TREE,
    {"bootstrap": True, "max_samples": 0.6, "n_jobs": 1},
    {"bootstrap": False, "max_features": 2},
]
MONOTONIC = {"monotonic_cst": [1, 0, 0, -1, 0]}
WEIGHTED = {"class_weight": {0: 3.0, 1: 1.0, 2: 0.5}}
BAGGING = [
    {"bootstrap": False, "max_samples": 0.6, "n_jobs": 1, "verbose": 1},
    {"bootstrap_features": True, "max_features": 0.6},
]
GRADIENT = [*TREE, {"learning_rate": 0.3, "subsample": 0.6, "tol": 0.1, "validation_fraction": 0.3}]
HISTOGRAM = [
    {"l2_regularization": 1.0, "learning_rate": 0.3, "max_bins": 16, "max_depth": 3, "verbose": 1},
    {"max_features": 0.5, "max_leaf_nodes": 5, "min_samples_leaf": 5},
    {"categorical_features": [4], "interaction_cst": "pairwise"},
    {"early_stopping": False, "n_iter_no_change": 2, "scoring": None, "tol": 0.1},
    {"validation_fraction": 0.3},
]
LIGHTGBM = [
    {"learning_rate": 0.3, "max_depth": 3, "min_child_samples": 5, "num_leaves": 5},
    {"min_child_weight": 1.0, "min_split_gain": 0.01, "reg_alpha": 0.1, "reg_lambda": 1.0},
    {"lambda_l1": 0.1, "lambda_l2": 1.0, "min_gain_to_split": 0.01, "path_smooth": 1.0},
    {"min_data_in_leaf": 5, "min_sum_hessian_in_leaf": 1.0, "max_bin": 16, "seed": 3},
    {"deterministic": True, "force_col_wise": True, "num_threads": 1, "verbosity": -1},
    {"force_row_wise": True, "importance_type": "gain", "metric": "None", "subsample_freq": 1},
    {"bagging_freq": 1, "bagging_fraction": 1.0, "feature_fraction": 1.0},
    {"colsample_bynode": 1.0, "feature_fraction_bynode": 1.0, "subsample": 1},
    {"colsample_bytree": 1},
]
XGBOOST = [
    {"gamma": 0.01, "learning_rate": 0.2, "max_depth": 3, "min_child_weight": 2, "verbosity": 0},
    {"grow_policy": "lossguide", "max_leaves": 5, "max_bin": 16, "max_delta_step": 0.5},
    {"reg_alpha": 0.1, "reg_lambda": 3.0, "tree_method": "hist", "booster": "gbtree"},
    {"enable_categorical": True, "importance_type": "gain", "missing": 0.0},
    {"colsample_bylevel": 1, "colsample_bynode": 1, "colsample_bytree": 1, "subsample": 1},
]
QUIET = {"verbose": -1, "n_jobs": 1}


def each(name, *values):
    return [{name: value} for value in values]


RESUMED = [
    (RandomForestClassifier(), "multiclass", [*FOREST, WEIGHTED, {"criterion": "entropy"}]),
    (RandomForestRegressor(), "regression", [*FOREST, MONOTONIC, {"criterion": "poisson"}]),
    (ExtraTreesClassifier(), "multiclass", [*FOREST, WEIGHTED, {"criterion": "entropy"}]),
    (ExtraTreesRegressor(), "regression", [*FOREST, MONOTONIC]),
    (BaggingClassifier(), "multiclass", [*BAGGING, {"estimator": SGDClassifier(max_iter=3)}]),
    (BaggingRegressor(), "regression", [*BAGGING, {"estimator": DecisionTreeRegressor()}]),
    (GradientBoostingClassifier(), "multiclass", GRADIENT),
    (GradientBoostingClassifier(), "binary", [{}, {"loss": "exponential", "subsample": 0.6}]),
    (
        GradientBoostingRegressor(alpha=0.8),
        "regression",
        [*GRADIENT, *each("loss", "absolute_error", "huber", "quantile")],
    ),
    (HistGradientBoostingClassifier(), "multiclass", [*HISTOGRAM, {"class_weight": "balanced"}]),
    (HistGradientBoostingClassifier(), "binary", [MONOTONIC]),
    (
        HistGradientBoostingRegressor(quantile=0.7),
        "regression",
        [*HISTOGRAM, *each("loss", "absolute_error", "gamma", "poisson", "quantile")],
    ),
    (LGBMClassifier(**QUIET), "multiclass", [*LIGHTGBM, WEIGHTED, {"objective": "multiclass"}]),
    (
        LGBMClassifier(**QUIET),
        "binary",
        [{"is_unbalance": True}, {"scale_pos_weight": 2.0}, {"objective": "binary"}],
    ),
    (LGBMRegressor(**QUIET), "regression", [*LIGHTGBM, {"objective": "regression"}]),
    (XGBClassifier(n_jobs=1), "multiclass", XGBOOST),
    (
        XGBClassifier(n_jobs=1),
        "binary",
        [{"scale_pos_weight": 2.0}, {"base_score": 0.3}, {"eval_metric": "auc"}],
    ),
    (XGBRegressor(n_jobs=1), "regression", [*XGBOOST, {"base_score": 1.5}]),
]
REFITTED = [
    (RandomForestClassifier(), "binary", each("class_weight", "balanced", "balanced_subsample")),
    (RandomForestRegressor(), "regression", [{"random_state": np.random.RandomState(0)}]),
    (AdaBoostClassifier(), "multiclass", [{}]),
    (AdaBoostRegressor(), "regression", [{"loss": "square"}]),
    (GradientBoostingRegressor(), "regression", [{"n_iter_no_change": 1, "tol": 0.1}]),
    (HistGradientBoostingRegressor(), "regression", [{"early_stopping": True}]),
    (
        LGBMRegressor(**QUIET),
        "regression",
        [
            {"subsample": 0.5, "subsample_freq": 1},
            {"colsample_bytree": 0.5},
            {"boosting_type": "dart"},
            {"extra_trees": True},
            {"linear_tree": True},
            {"objective": "l1"},
        ],
    ),
    (
        XGBRegressor(n_jobs=1),
        "regression",
        [
            {"subsample": 0.5},
            {"booster": "dart"},
            {"tree_method": "approx"},
            {"objective": "reg:absoluteerror"},
        ],
    ),
    (SGDClassifier(loss="modified_huber"), "binary", [{}]),
]

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def cases(table):
    return pytest.mark.parametrize(
        ("estimator", "task", "settings"),
        table,
        ids=[f"{type(estimator).__name__}-{task}" for estimator, task, _ in table],
    )


def size_name(estimator):
    return "n_estimators" if "n_estimators" in estimator.get_params() else "max_iter"


def digest(model, X, y, sample_weight=None):
    """A score that changes with the last bit of any prediction."""
    output = model.predict_proba(X) if is_classifier(model) else model.predict(X)
    return float(hash(tuple(output.ravel().tolist())) % 2**40)


def climb(estimator, y, continuation, *, X=X, **fit_params):
    """Take one candidate through the sizes 2, 4 and 8."""
    return HyperbandSearchCV(
        estimator,
        {},
        resource=size_name(estimator),
        min_resources=2,
        max_resources=8,
        factor=2,
        continuation=continuation,
        scoring=digest,
        cv=SPLIT,
        refit=False,
        error_score="raise",
        random_state=0,
    ).fit(X, y, **fit_params)


def assert_exact(estimator, y, spent, **arguments):
    exact, never = (climb(estimator, y, mode, **arguments) for mode in ("exact", "never"))
    scores = [search.cv_results_["mean_test_score"].tolist() for search in (exact, never)]
    assert scores[0] == scores[1], estimator
    assert (exact.n_resources_spent_, never.n_resources_spent_) == (spent, 14), estimator


@cases(RESUMED)
def test_resumed_equals_fresh(estimator, task, settings):
    for position, setting in enumerate(settings):
        weights = {"sample_weight": WEIGHTS} if position % 2 else {}
        assert_exact(clone(estimator).set_params(**setting), TARGETS[task], 8, **weights)


@cases(REFITTED)
def test_what_would_differ_is_fitted_afresh(estimator, task, settings):
    for setting in settings:
        assert_exact(clone(estimator).set_params(**setting), TARGETS[task], 14)


def test_every_safe_parameter_is_exercised():
    exercised = {}
    for estimator, _, settings in RESUMED + REFITTED:
        kind = type(estimator)
        learner = exact_learner_of(estimator)
        if learner is not None and learner.resumes({}):
            defaults = kind().get_params()
            own = {k for k, v in estimator.get_params().items() if repr(v) != repr(defaults.get(k))}
            exercised.setdefault(learner.safe, set()).update(own, *settings)
    assert {name for safe, names in exercised.items() for name in safe - names} == set()


@pytest.mark.parametrize(
    "estimator",
    [
        RandomForestRegressor(),
        GradientBoostingRegressor(),
        LGBMRegressor(**QUIET),
        XGBRegressor(n_jobs=1),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_sparse_rows(estimator):
    assert_exact(estimator, TARGETS["regression"], 8, X=csr_array(X * (X > 0)))


@pytest.mark.parametrize(
    "estimator",
    [
        HistGradientBoostingClassifier(),
        LGBMClassifier(**QUIET),
        XGBClassifier(n_jobs=1, enable_categorical=True),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_frame_with_categories_and_gaps(estimator):
    frame = pd.DataFrame(np.where(X > 2.5, np.nan, X), columns=list("abcde"))
    frame["e"] = pd.Categorical.from_codes(X[:, 4].astype(int), list("wxyz"))
    assert_exact(estimator, TARGETS["binary"], 8, X=frame)


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_checkpoints_travel_between_workers(backend):
    def run(estimator, **options):
        pipeline = make_pipeline(StandardScaler(), estimator)
        prefix = f"{pipeline.steps[-1][0]}__"
        tuned = "learning_rate" if "learning_rate" in estimator.get_params() else "max_features"
        return HyperbandSearchCV(
            pipeline,
            {prefix + tuned: Real(0.2, 0.9)},
            resource=prefix + size_name(estimator),
            min_resources=2,
            max_resources=8,
            factor=2,
            n_brackets=1,
            scoring="neg_log_loss",
            cv=2,
            error_score="raise",
            random_state=0,
            **options,
        ).fit(X, TARGETS["binary"])

    for estimator in {type(e): e for e, _, _ in RESUMED if is_classifier(e)}.values():
        never = run(estimator, continuation="never")
        with parallel_config(backend):
            exact = run(estimator, n_jobs=2)
        for key in ("split0_test_score", "split1_test_score", "n_resources"):
            np.testing.assert_array_equal(exact.cv_results_[key], never.cv_results_[key])
        np.testing.assert_array_equal(exact.predict_proba(X), never.predict_proba(X))
        assert exact.n_resources_spent_ < never.n_resources_spent_
