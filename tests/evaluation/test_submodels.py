"""Each parameter on the allow-list is shown here to leave a cut-down model exact."""

import numpy as np
import pytest
from catboost import CatBoostClassifier, CatBoostRegressor
from lightgbm import LGBMClassifier, LGBMRegressor, early_stopping
from scipy import sparse
from sklearn import ensemble
from sklearn.base import clone, is_classifier
from sklearn.datasets import make_classification
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV, ParameterGrid
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor, KNeighborsTransformer
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier, XGBRegressor

from skhpo import BlockedGridSearchCV
from skhpo._learners import LEARNERS, learner_of

pytestmark = pytest.mark.filterwarnings("ignore")

X, CLASSES = make_classification(
    240, 5, n_informative=4, n_redundant=0, n_classes=3, random_state=0
)
NUMBERS = X @ np.arange(5) + CLASSES
WEIGHTS = np.random.default_rng(0).uniform(0.5, 2, size=len(X))
ONE_SPLIT = [(np.arange(180), np.arange(180, 240))]
SIZES = [2, 30, 7, 12]

TREE = {
    "ccp_alpha": 1e-4,
    "max_depth": 5,
    "max_features": 0.6,
    "max_leaf_nodes": 9,
    "min_impurity_decrease": 1e-4,
    "min_samples_leaf": 2,
    "min_samples_split": 5,
    "min_weight_fraction_leaf": 0.01,
}
STOPPING = {"n_iter_no_change": 2, "tol": 0.05, "validation_fraction": 0.2, "learning_rate": 0.5}
LIGHTGBM = {"verbose": -1, "min_child_samples": 5, "n_jobs": 1}
CATBOOST = {"allow_writing_files": False, "thread_count": 1}
EXACT = [
    ensemble.RandomForestClassifier(class_weight="balanced_subsample", criterion="entropy", **TREE),
    ensemble.RandomForestRegressor(max_samples=0.5, n_jobs=1, monotonic_cst=[0, 1, 0, 0, 0]),
    ensemble.ExtraTreesClassifier(bootstrap=True, verbose=1),
    ensemble.ExtraTreesRegressor(),
    ensemble.BaggingClassifier(max_features=0.6, bootstrap_features=True, n_jobs=1, verbose=1),
    ensemble.BaggingRegressor(Ridge(), max_samples=0.5, bootstrap=False),
    ensemble.AdaBoostClassifier(learning_rate=0.5),
    ensemble.AdaBoostClassifier(DecisionTreeClassifier()),  # perfect at once, and stops
    ensemble.AdaBoostRegressor(loss="square"),
    ensemble.GradientBoostingClassifier(subsample=0.7, verbose=1, **TREE),
    ensemble.GradientBoostingClassifier(**STOPPING),
    ensemble.GradientBoostingRegressor(loss="huber", alpha=0.8),
    ensemble.HistGradientBoostingClassifier(
        early_stopping=True, scoring="accuracy", class_weight="balanced", verbose=1, **STOPPING
    ),
    ensemble.HistGradientBoostingRegressor(
        "quantile",
        quantile=0.4,
        categorical_features=None,
        interaction_cst="pairwise",
        l2_regularization=1.0,
        max_bins=30,
        max_depth=4,
        max_features=0.6,
        max_leaf_nodes=9,
        min_samples_leaf=4,
        monotonic_cst=[0, 1, 0, 0, 0],
    ),
    LGBMClassifier(
        class_weight="balanced",
        colsample_bynode=0.8,
        colsample_bytree=0.8,
        importance_type="gain",
        learning_rate=0.2,
        max_depth=4,
        min_child_weight=0.1,
        min_split_gain=0.01,
        num_leaves=9,
        reg_alpha=0.1,
        reg_lambda=0.1,
        subsample=0.7,
        subsample_freq=1,
        **LIGHTGBM,
    ),
    LGBMRegressor(
        bagging_fraction=0.7,
        bagging_freq=2,
        deterministic=True,
        feature_fraction=0.8,
        feature_fraction_bynode=0.8,
        force_col_wise=True,
        lambda_l1=0.1,
        lambda_l2=0.1,
        max_bin=30,
        metric="l1",
        min_data_in_leaf=4,
        min_gain_to_split=0.01,
        min_sum_hessian_in_leaf=0.1,
        num_threads=1,
        objective="l1",
        path_smooth=1.0,
        seed=3,
        verbosity=-1,
    ),
    LGBMClassifier(objective="multiclassova", is_unbalance=True, force_row_wise=True, **LIGHTGBM),
    LGBMClassifier(objective="multiclassova", scale_pos_weight=2, **LIGHTGBM),
    LGBMRegressor(min_split_gain=200, **LIGHTGBM),  # runs out of splits, and stops
    XGBClassifier(
        booster="gbtree",
        colsample_bylevel=0.8,
        colsample_bynode=0.8,
        colsample_bytree=0.8,
        enable_categorical=not XGBRegressor().enable_categorical,  # versions differ
        eval_metric="merror",
        gamma=0.1,
        grow_policy="lossguide",
        importance_type="gain",
        learning_rate=0.2,
        max_bin=30,
        max_delta_step=1,
        max_depth=4,
        max_leaves=9,
        min_child_weight=0.5,
        n_jobs=1,
        reg_alpha=0.1,
        reg_lambda=2,
        subsample=0.7,
        verbosity=0,
    ),
    XGBRegressor(objective="reg:absoluteerror", base_score=1.0, missing=0.0, n_jobs=1),
    XGBRegressor(tree_method="exact", scale_pos_weight=2, n_jobs=1),
    CatBoostClassifier(
        auto_class_weights="Balanced",
        bagging_temperature=2,
        boosting_type="Ordered",
        border_count=20,
        depth=3,
        eval_metric="Accuracy",
        l2_leaf_reg=2,
        nan_mode="Max",
        random_seed=3,
        random_strength=2,
        rsm=0.6,
        verbose=0,
        **CATBOOST,
    ),
    CatBoostClassifier(
        class_weights=(1, 2, 3),
        leaf_estimation_iterations=2,
        loss_function="MultiClassOneVsAll",
        min_data_in_leaf=4,
        silent=True,
        **CATBOOST,
    ),
    CatBoostRegressor(
        bootstrap_type="Bernoulli",
        colsample_bylevel=0.6,
        eta=0.2,
        leaf_estimation_method="Gradient",
        logging_level="Silent",
        max_bin=20,
        max_ctr_complexity=2,
        max_depth=3,
        min_child_samples=4,
        objective="MAE",
        one_hot_max_size=3,
        reg_lambda=2,
        subsample=0.7,
        **CATBOOST,
    ),
    CatBoostRegressor(learning_rate=0.2, depth=2, verbose=0, **CATBOOST),
    KNeighborsClassifier(algorithm="ball_tree", leaf_size=5, p=1, weights="distance", n_jobs=1),
    KNeighborsRegressor(metric="cosine"),
]


class OwnForest(ensemble.RandomForestRegressor):
    pass


NOT_KNOWN_TO_BE_EXACT = [
    OwnForest(random_state=0),
    ensemble.RandomForestRegressor(random_state=np.random.RandomState(0)),
    ensemble.RandomForestRegressor(oob_score=True, random_state=0),
    LGBMRegressor(boosting_type="dart", random_state=0, **LIGHTGBM),
    LGBMRegressor(num_iterations=5, random_state=0, **LIGHTGBM),
    XGBRegressor(booster="dart", rate_drop=0.5, random_state=0, n_jobs=1),
    XGBRegressor(booster="gblinear", random_state=0, n_jobs=1),
    CatBoostRegressor(depth=2, verbose=0, **CATBOOST),  # its rate depends on the rounds
    CatBoostRegressor(depth=2, eta=0.1, model_shrink_rate=0.1, verbose=0, **CATBOOST),
]


def digest(y_true, predicted):
    """A score that any change in any prediction would move."""
    return float(np.sin(1e9 * np.asarray(predicted, dtype=float)).sum())


def scorers(estimator):
    method = "predict_proba" if is_classifier(estimator) else "predict"

    def inspecting(model, X, y):
        importances = np.sum(getattr(model, "feature_importances_", 0) * np.arange(5))
        return digest(y, getattr(model, method)(X)) + importances

    return make_scorer(digest, response_method=method), inspecting


def compare(estimator, grid, X=X, y=None, fit_params=None, **options):
    """Returns the number of fits, once the scores have proved equal to GridSearchCV's."""
    y = (CLASSES if is_classifier(estimator) else NUMBERS) if y is None else y
    options = {"cv": ONE_SPLIT, "refit": False, "return_train_score": True} | options
    estimator = clone(estimator).set_params(**ParameterGrid(grid)[0])
    for scoring in scorers(estimator):
        ours, theirs = (
            search(estimator, grid, scoring=scoring, **options).fit(X, y, **fit_params or {})
            for search in (BlockedGridSearchCV, GridSearchCV)
        )
        for key in ("split0_test_score", "split0_train_score"):
            np.testing.assert_array_equal(ours.cv_results_[key], theirs.cv_results_[key])
    return ours.n_fits_


@pytest.mark.parametrize("estimator", EXACT, ids=lambda estimator: type(estimator).__name__)
def test_one_fit_answers_for_smaller_sizes(estimator):
    estimator, fit_params = clone(estimator), None
    if "random_state" in estimator.get_params():
        estimator.set_params(random_state=0)
        fit_params = {"sample_weight": WEIGHTS}
    assert compare(estimator, {learner_of(estimator).size: SIZES}, fit_params=fit_params) == 1


BINARY_CATBOOST = CatBoostClassifier(depth=1, eta=0.1, scale_pos_weight=2, verbose=0, **CATBOOST)


def test_catboost_changes_its_defaults_at_200_rounds():
    grid = {"n_estimators": [5, 199, 200, 205]}
    assert compare(BINARY_CATBOOST, grid, y=CLASSES % 2) == 2
    assert compare(EXACT[-3], grid) == 1


def test_a_shortcut_that_cannot_answer_gives_way():
    graph = KNeighborsTransformer(n_neighbors=5)
    pipeline = make_pipeline(graph, KNeighborsRegressor(metric="precomputed"))
    grid = {"kneighborsregressor__n_neighbors": [1, 3, 6]}
    compare(pipeline, grid)
    compare(pipeline, grid, error_score="raise", return_train_score=True)


def test_every_allowed_parameter_is_tested():
    untested = {learner.safe: set(learner.safe) for learner in LEARNERS.values()}
    for estimator in [*EXACT, BINARY_CATBOOST]:
        defaults = type(estimator)().get_params()
        for name, value in estimator.get_params(deep=False).items():
            if name not in defaults or value is not defaults[name]:
                untested[learner_of(estimator).safe].discard(name)
    assert not set().union(*untested.values())


@pytest.mark.parametrize("estimator", NOT_KNOWN_TO_BE_EXACT, ids=lambda e: type(e).__name__)
def test_anything_else_is_fitted_afresh(estimator):
    assert compare(estimator, {"n_estimators": [3, 8]}) == 2


def test_early_stopping_on_an_eval_set_is_fitted_afresh():
    arguments = {"eval_set": [(X[:9], -NUMBERS[:9])], "callbacks": [early_stopping(2, verbose=0)]}
    search = BlockedGridSearchCV(LGBMRegressor(**LIGHTGBM), {"n_estimators": [3, 8]}, cv=ONE_SPLIT)
    assert search.fit(X, NUMBERS, **arguments).n_fits_ == 2


def test_sizes_that_fail_take_no_others_with_them():
    forest = ensemble.RandomForestRegressor(random_state=0)
    assert compare(forest, {"n_estimators": [0, -1, 2.0, 2, 4]}) == 4
    # 500 exceeds the rows; from 90 on, "auto" changes the algorithm.
    assert compare(KNeighborsRegressor(), {"n_neighbors": [500, 90, 89, 3]}, X.round()) == 3


@pytest.mark.parametrize("container", [np.asarray, np.float32, sparse.csr_matrix])
@pytest.mark.parametrize("algorithm", ["auto", "ball_tree", "brute"])
@pytest.mark.parametrize("kind", [KNeighborsClassifier, KNeighborsRegressor])
def test_tied_distances(kind, algorithm, container):
    grid = {"n_neighbors": [1, 2, 5, 11], "weights": ["uniform", "distance"]}
    assert compare(kind(algorithm=algorithm), grid, container(X.round())) <= 2


def test_several_targets():
    targets = np.column_stack([CLASSES, CLASSES % 2]).astype(float)
    assert compare(KNeighborsRegressor(), {"n_neighbors": SIZES}, X.round(1), targets) == 1


def test_a_shared_fit_divides_its_time_by_size():
    search = BlockedGridSearchCV(ensemble.RandomForestRegressor(), {"n_estimators": [2, 8]}, cv=2)
    small, large = search.fit(X, NUMBERS).cv_results_["mean_fit_time"]
    assert large == pytest.approx(4 * small) and small > 0
