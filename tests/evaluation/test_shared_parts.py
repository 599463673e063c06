"""Sharing through wrappers, selectors and samplers gives GridSearchCV's scores, bit for bit."""

import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import sklearn
from catboost import CatBoostRegressor
from fakes import Shift
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import Pipeline as ResamplingPipeline
from imblearn.under_sampling import RandomUnderSampler
from joblib import parallel_config
from lightgbm import LGBMRegressor
from scipy import sparse
from searches import assert_same_results
from sklearn.base import is_classifier
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.datasets import make_classification
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.ensemble import (
    RandomForestClassifier,
    RandomForestRegressor,
    VotingClassifier,
    VotingRegressor,
)
from sklearn.feature_selection import (
    GenericUnivariateSelect,
    SelectFromModel,
    SelectKBest,
    SelectPercentile,
    f_classif,
    mutual_info_classif,
)
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import make_scorer
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import MaxAbsScaler, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBRegressor

from skhpo import BlockedGridSearchCV, Real, TPESearchCV

pytestmark = pytest.mark.filterwarnings("ignore")

X, CLASSES = make_classification(130, 6, n_redundant=0, weights=[0.65], random_state=0)
NUMBERS = np.exp(X[:, 0] / 2) + CLASSES
WEIGHTS = np.random.default_rng(0).uniform(0.5, 2, len(X))
ONE_SPLIT = [(np.arange(90), np.arange(90, 130))]
FOREST = RandomForestClassifier(2, random_state=0)
LOGISTIC = LogisticRegression()
TREE = DecisionTreeClassifier(max_depth=2, random_state=0)


def before(step, model=LOGISTIC, kind=Pipeline):
    return kind([("step", step), ("model", model)])


def on_logs(regressor):
    return TransformedTargetRegressor(regressor, func=np.log, inverse_func=np.exp)


SAMPLED = ResamplingPipeline(
    [("scale", MaxAbsScaler()), ("sample", SMOTE(random_state=0)), ("model", FOREST)]
)
BRANCHES = [("scale", MaxAbsScaler()), ("svd", TruncatedSVD(random_state=0))]
COLUMNS = ColumnTransformer(
    [("scale", MaxAbsScaler(), [0]), ("best", before(MaxAbsScaler(), SelectKBest(k=1)), [1, 2, 3])],
    remainder=StandardScaler(with_mean=False),
)
CATBOOST = CatBoostRegressor(depth=1, eta=0.3, verbose=0, allow_writing_files=False, thread_count=1)
# The estimator, its grid, the argument that takes weights, and the fits of the last step.
KINDS = {
    "sampler": (
        SAMPLED,
        {"sample__k_neighbors": [2, 3], "model__n_estimators": [1, 3]},
        None,
        2,
    ),
    "sampler after weights": (
        ResamplingPipeline([("a", StandardScaler(with_mean=False)), *SAMPLED.steps[1:]]),
        {"sample": [RandomUnderSampler(random_state=0), "passthrough"]},
        "a__sample_weight",
        2,
    ),
    "target": (
        on_logs(RandomForestRegressor(random_state=0)),
        {"regressor__n_estimators": [1, 4, 2], "regressor__max_depth": [1, 3]},
        "sample_weight",
        2,
    ),
    "pipeline in target": (
        on_logs(before(MaxAbsScaler(), CATBOOST)),
        {"regressor__model__iterations": [2, 5]},
        "model__sample_weight",
        1,
    ),
    "threshold": (
        before(MaxAbsScaler(), FixedThresholdClassifier(LOGISTIC)),
        {"model__threshold": [0.2, 0.5, "auto", "wrong"], "model__estimator__C": [0.1, 9.0]},
        None,
        4,
    ),
    "sampler in threshold": (
        FixedThresholdClassifier(SAMPLED),
        {"threshold": [0.2, 0.7], "estimator__model__n_estimators": [1, 3]},
        None,
        1,
    ),
    "voting weights": (
        VotingClassifier([("tree", TREE), ("logistic", LOGISTIC)]),
        {"weights": [None, [1, 3], (3, 1)], "voting": ["soft"]},
        "sample_weight",
        1,
    ),
    "voting members": (
        VotingRegressor([("forest", RandomForestRegressor(2, random_state=0)), ("ridge", Ridge())]),
        {"ridge__alpha": [1, 99], "forest": [RandomForestRegressor(1, random_state=1), "drop"]},
        "sample_weight",
        4,
    ),
    "k": (before(SelectKBest()), {"step__k": [-1, 1, 4, "all", 99]}, "model__sample_weight", 4),
    "percentile": (
        before(SelectPercentile()),
        {"step__percentile": [20, 70]},
        "model__sample_weight",
        2,
    ),
    "other selectors": (
        before(GenericUnivariateSelect(mode="k_best")),
        [
            {"step__param": [2, 3]},
            {"step": [SelectFromModel(LOGISTIC)], "step__threshold": ["mean", 0.01]},
        ],
        "model__sample_weight",
        4,
    ),
    "components": (
        before(PCA(random_state=0)),
        {"step__n_components": [1, 3], "step__whiten": [False, True]},
        "model__sample_weight",
        4,
    ),
    "columns": (
        before(COLUMNS),
        {"step__best__model__k": [1, 2], "step__remainder__with_std": [True, False]},
        "model__sample_weight",
        4,
    ),
    "union": (
        before(FeatureUnion(BRANCHES, n_jobs=2)),
        {"step__svd__n_components": [1, 2], "step__transformer_weights": [None, {"scale": 3}]},
        "model__sample_weight",
        4,
    ),
}


def digest(y_true, predicted, sample_weight=None):
    """A score that any change in any prediction would move."""
    return float(np.sin(1e9 * predicted + y_true).sum())


def compare(estimator, grid, X=X, fit_params=None, scoring=None, **options):
    """Returns the number of fits, once the scores have proved equal to GridSearchCV's."""
    y = CLASSES if is_classifier(estimator) else NUMBERS
    options = {"cv": ONE_SPLIT, "refit": False, "scoring": scoring or "r2"} | options
    ours = BlockedGridSearchCV(estimator, grid, **options).fit(X, y, **fit_params or {})
    with parallel_config("sequential"):
        theirs = GridSearchCV(estimator, grid, **options).fit(X, y, **fit_params or {})
    assert_same_results(ours.cv_results_, theirs.cv_results_)
    return ours.n_fits_


def scoring_for(name, *, own):
    is_soft = is_classifier(KINDS[name][0]) and "threshold" not in name
    scorer = make_scorer(digest, response_method="predict_proba" if is_soft else "predict")
    if own:  # it gets a whole model, which must be as clean as a plain fit's
        return lambda model, X, y, sample_weight=None: scorer(
            pickle.loads(pickle.dumps(model)), X, y
        )
    return scorer


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", KINDS)
def test_each_kind_scores_as_in_grid_search(name, seed):
    estimator, grid, weights, n_fits = KINDS[name]
    turn = seed + list(KINDS).index(name)  # each kind meets each choice, in varying company
    container = [np.asarray, pd.DataFrame, sparse.csr_matrix][seed]
    backend, n_jobs = [("loky", 1), ("threading", 2), ("loky", 2)][turn % 3]
    with parallel_config(backend):
        found = compare(
            estimator,
            grid,
            container(X),
            {weights: WEIGHTS} if weights and turn % 2 else None,
            scoring_for(name, own=(turn + seed) % 3 == 0),
            return_train_score=seed != 1,
            n_jobs=n_jobs,
        )
    assert found == n_fits


@pytest.mark.parametrize("solver", ["auto", "full", "covariance_eigh", "randomized"])
@pytest.mark.parametrize("rows", [X, np.float32(np.tile(X, 3) ** np.repeat([1, 2, 3], 6))])
def test_components_by_each_solver(solver, rows):
    grid = {"step__n_components": [1, 4, 0.8, None, "mle", 50]}
    pipeline = before(PCA(svd_solver=solver, random_state=0), Ridge())
    compare(pipeline, grid, rows, scoring=make_scorer(digest), return_train_score=True)
    with sklearn.config_context(transform_output="pandas"):
        compare(pipeline, {"step__n_components": [2, 3]}, pd.DataFrame(rows).add_prefix("x"))


def test_components_where_the_automatic_solver_depends_on_them():
    rows = np.random.default_rng(0).normal(size=(len(X), 501))
    grid = {"step__n_components": [80, 3, 75, None]}
    compare(before(PCA(random_state=0), Ridge()), grid, rows, scoring=make_scorer(digest))


def test_weights_that_are_routed_to_a_part():
    with sklearn.config_context(enable_metadata_routing=True):
        model = FixedThresholdClassifier(LogisticRegression().set_fit_request(sample_weight=True))
        scoring = make_scorer(digest).set_score_request(sample_weight=False)
        grid = {"threshold": [0.3, 0.6]}
        assert compare(model, grid, X, {"sample_weight": WEIGHTS}, scoring) == 1


def counts(calls, method):
    return Counter(name for name, called in calls if called == method)


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize(
    "wrap",
    [
        lambda union: before(union, Ridge()),
        lambda union: on_logs(before(union, Ridge())),
    ],
)
def test_each_branch_runs_once_for_each_of_its_settings(wrap, n_jobs, calls):
    estimator = wrap(FeatureUnion([(name, Shift(name)) for name in "ab"]))
    name = next(name for name in estimator.get_params() if name.endswith("b__by"))
    with parallel_config("threading"):
        search = BlockedGridSearchCV(estimator, {name: [1, 2, 3]}, cv=2, refit=False, n_jobs=n_jobs)
        search.fit(X, NUMBERS)
    assert counts(calls, "fit")["a"] == 2
    if n_jobs == 1:
        assert counts(calls, "fit")["b"] == 6
        assert counts(calls, "transform") == {"a": 4, "b": 12}


def test_an_untuned_branch_lasts_from_round_to_round(calls):
    pipeline = before(FeatureUnion([(name, Shift(name)) for name in "ab"]), Ridge())
    search = TPESearchCV(pipeline, {"step__b__by": Real(0, 1)}, n_iter=12, n_initial=3, cv=2)
    search.set_params(refit=False, random_state=0).fit(X, NUMBERS)
    assert counts(calls, "fit") == {"a": 2, "b": search.n_fits_}


@pytest.mark.parametrize(("sharing", "n_calls"), [("exact", 1), ("never", 3)])
def test_features_are_scored_once(sharing, n_calls):
    calls = []
    selector = SelectKBest(lambda X, y: calls.append(1) or f_classif(X, y))
    grid = {"step__k": [1, 2, 3]}
    compare_to = {"cv": ONE_SPLIT, "refit": False, "sharing": sharing}
    BlockedGridSearchCV(before(selector), grid, **compare_to).fit(X, CLASSES)
    assert len(calls) == n_calls


def test_never_fits_everything_afresh(calls):
    grid = {"model__n_estimators": [1, 2, 3]}
    search = BlockedGridSearchCV(before(Shift("a"), FOREST), grid, cv=2, sharing="never")
    assert search.set_params(refit=False).fit(X, CLASSES).n_fits_ == 6 == counts(calls, "fit")["a"]


@pytest.mark.parametrize("container", [np.array, pd.DataFrame])
def test_a_part_that_writes_into_its_rows(container):
    branches = [("a", Shift(by=1.0, in_place=True)), ("b", Shift())]
    model = Ridge(fit_intercept=False)
    compare(before(FeatureUnion(branches), model), {"step__b__by": [1.0, 2.0]}, container(X))
    members = [("a", before(Shift(by=1.0, in_place=True), model)), ("b", model)]
    compare(VotingRegressor(members), {"weights": [[1, 2], [2, 1], None]}, container(X))


class Slotted(Shift):
    __slots__ = ("mean_",)  # state that no stand-in carries over

    def fit(self, X, y=None):
        self.mean_ = X.mean(axis=0)
        return self

    def transform(self, X):
        return X * self.mean_


def test_a_stand_in_that_fails_gives_way():
    union = FeatureUnion([("a", Slotted()), ("b", Shift())])
    compare(before(union, Ridge()), {"step__b__by": [1.0, 2.0]}, error_score="raise")
    compare(on_logs(before(Slotted(), Ridge())), {"regressor__model__alpha": [1, 9]})


def test_boosters_among_voters():
    quiet = {"n_jobs": 1, "verbosity": 0}
    members = [("a", LGBMRegressor(**quiet | {"verbosity": -1})), ("b", XGBRegressor(**quiet))]
    grid = {"a__n_estimators": [2, 5], "b__n_estimators": [3, 1]}
    assert compare(VotingRegressor(members), grid, scoring=make_scorer(digest)) == 1


def test_a_frozen_part_is_left_as_it_is():
    frozen = FrozenEstimator(LogisticRegression().fit(X, CLASSES))
    state = dict(vars(frozen))
    compare(FixedThresholdClassifier(frozen), {"threshold": [0.2, 0.6]})
    assert vars(frozen) == state


def test_parts_without_a_seed_do_not_depend_on_what_was_shared():
    union = FeatureUnion([(name, SelectKBest(mutual_info_classif, k=2)) for name in "ab"])
    search = BlockedGridSearchCV(before(union), {"step__b__k": [2, 3, 4]}, random_state=0, cv=2)
    search.set_params(scoring="neg_log_loss", refit=False)
    shared = search.fit(X.round(), CLASSES).cv_results_
    with sklearn.config_context(working_memory=0):
        assert_same_results(search.fit(X.round(), CLASSES).cv_results_, shared)


@pytest.mark.parametrize(
    "scoring", ["f1", "precision", "recall", "balanced_accuracy", "accuracy", "roc_auc"]
)
def test_lean_metrics_are_exact(scoring):
    grid = {"threshold": [0.5, *np.linspace(-0.1, 1.1, 9)]}
    compare(FixedThresholdClassifier(LOGISTIC), grid, scoring=scoring, return_train_score=True)


def test_a_column_of_targets_is_scored_as_a_column():
    grid = {"max_features": [1, 2, 3]}
    searches = (
        kind(RandomForestRegressor(2, random_state=0), grid, cv=2).fit(X, NUMBERS[:, None])
        for kind in (BlockedGridSearchCV, GridSearchCV)
    )
    assert_same_results(*(search.cv_results_ for search in searches))
