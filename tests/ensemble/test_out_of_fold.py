import pickle

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostRegressor
from lightgbm import LGBMRegressor
from searches import each_search, make
from sklearn import config_context
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.datasets import make_classification, make_friedman1, make_multilabel_classification
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression, Ridge, SGDRegressor
from sklearn.metrics import log_loss, r2_score
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    RepeatedKFold,
    ShuffleSplit,
    cross_val_predict,
)
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeClassifier, ExtraTreeRegressor
from xgboost import XGBClassifier, XGBRegressor

from skhpo import BlockedGridSearchCV, Integer, PurgedKFold, PurgedTimeSeriesSplit

X, y = make_friedman1(150, n_features=5, noise=1, random_state=0)
DEPTHS = {"max_depth": [2, 3, 5, 8]}
ALPHAS = {"alpha": [0.1, 10.0]}


def assert_recorded_scores(search, X=X, y=y, metric=r2_score, method="predict", **params):
    """For every fit of the search, both the predictions and the fold's model give its score."""
    results = search.cv_results_
    found = search.out_of_fold(X, y, range(len(results["params"])), method, **params)
    table, ours = found.predictions, []
    for index, models in enumerate(found.estimators):
        for split, model in enumerate(models):
            own = (table["index"] == index) & (table["split"] == split)
            rows, predictions = table["row"][own], table["prediction"][own]
            np.testing.assert_array_equal(getattr(model, method)(X[rows]), predictions)
            options = {name: params[name][rows] for name in {"sample_weight"} & set(params)}
            ours.append(metric(y[rows], predictions, **options))
    recorded = np.ravel([results[f"split{i}_test_score"] for i in range(search.n_splits_)], "F")
    is_run = ~np.isnan(recorded)
    assert is_run.sum() >= search.n_splits_
    np.testing.assert_array_equal(np.array(ours)[is_run], recorded[is_run])
    return found


@each_search
def test_predictions_give_the_recorded_scores_with_nothing_seeded(kind):
    options = {"cv": KFold(3, shuffle=True), "random_state": None}
    search = make(kind, ExtraTreeRegressor(), DEPTHS, **options).fit(X, y)
    assert_recorded_scores(pickle.loads(pickle.dumps(search)))


def test_the_winner_equals_cross_val_predict():
    frame = pd.DataFrame(X, index=np.arange(150)[::-1]).add_prefix("x")
    pipeline = make_pipeline(StandardScaler(), Ridge())
    search = BlockedGridSearchCV(pipeline, {"ridge__alpha": [100, 1]}, cv=3).fit(frame, y)
    found = search.out_of_fold(frame.copy(), y)
    table = pd.DataFrame(found.predictions)
    assert list(table) == ["index", "row", "split", "prediction"]
    assert set(table["index"]) == {1}
    expected = cross_val_predict(search.best_estimator_, frame, y, cv=3)
    np.testing.assert_allclose(table.sort_values("row")["prediction"], expected)
    assert [model[-1].alpha for model in found.estimators] == [1, 1, 1]


class Unseeded(KFold):
    def split(self, X, y=None, groups=None):
        return ShuffleSplit(self.n_splits).split(X)


@pytest.mark.parametrize("kind", ["HyperbandSearchCV", "BlockedGridSearchCV"])
@pytest.mark.parametrize(
    "make_cv",
    [
        lambda: RepeatedKFold(n_splits=2, n_repeats=2),
        lambda: PurgedKFold(4, n_test_blocks=2, horizon=3),
        lambda: PurgedTimeSeriesSplit(2, horizon=3, max_train_size=95, test_size=20),
        lambda: ShuffleSplit(2, random_state=np.random.RandomState(0)),
        lambda: ShuffleSplit(2).split(X),
        lambda: list(ShuffleSplit(2).split(X)),
        lambda: Unseeded(2),
    ],
)
def test_any_splitter(kind, make_cv):
    search = make(kind, SGDRegressor(max_iter=3, tol=None), ALPHAS, cv=make_cv())
    assert_recorded_scores(search.fit(X, y))


def test_crossed_seeds_override_the_estimators_own():
    tree = ExtraTreeRegressor(random_state=1)
    search = BlockedGridSearchCV(tree, DEPTHS, cv=2, n_partitions=2, n_seeds=2).fit(X, y)
    assert_recorded_scores(search)


LIGHTGBM = LGBMRegressor(verbose=-1, n_jobs=1, min_child_samples=5)


@pytest.mark.parametrize(
    ("model", "space"),
    [
        (LIGHTGBM, {"n_estimators": Integer(2, 40), "learning_rate": [0.3, 0.9]}),
        (HistGradientBoostingRegressor(), {"max_iter": Integer(2, 9), "learning_rate": [0.9]}),
        (XGBRegressor(n_estimators=30, early_stopping_rounds=3, n_jobs=1), {"max_depth": [2, 3]}),
    ],
)
def test_rounds_that_came_from_a_curve(model, space):
    search = make("TPESearchCV", model, space, n_iter=2, cv=2).fit(X, y)
    assert search._record.rows[0].rounds_parameter
    assert_recorded_scores(search)


@pytest.mark.parametrize(
    ("model", "size"),
    [
        (LIGHTGBM, "n_estimators"),
        (XGBRegressor(n_jobs=1), "n_estimators"),
        (
            CatBoostRegressor(
                depth=2, learning_rate=0.3, verbose=0, thread_count=1, allow_writing_files=False
            ),
            "iterations",
        ),
        (HistGradientBoostingRegressor(), "max_iter"),
        (RandomForestRegressor(), "n_estimators"),
        (KNeighborsRegressor(), "n_neighbors"),
    ],
)
def test_models_that_are_cut_from_one_fit_each_keep_their_size(model, size):
    search = BlockedGridSearchCV(model, {size: [2, 5, 3]}, cv=2, racing=False).fit(X, y)
    assert search.n_fits_ == 2
    found = pickle.loads(pickle.dumps(assert_recorded_scores(search)))
    for n, (first, _) in zip([2, 5, 3], found.estimators, strict=True):
        assert first.get_params()[size] == n
        plain = clone(first).fit(X[75:], y[75:])
        np.testing.assert_array_equal(first.predict(X), plain.predict(X))


@pytest.mark.parametrize("continuation", ["exact", "always"])
def test_hyperband_rows_are_trained_as_on_their_rungs(continuation):
    model = clone(LIGHTGBM).set_params(n_estimators=9, subsample=0.5, subsample_freq=1)
    options = {"resource": "n_estimators", "min_resources": 1, "n_brackets": 1, "cv": 2}
    search = make("HyperbandSearchCV", model, DEPTHS, continuation=continuation, **options)
    assert_recorded_scores(search.fit(X, y))


@pytest.mark.parametrize("routing", [False, True])
def test_weights_and_groups(routing):
    params = {"sample_weight": np.linspace(0.1, 2, 150), "groups": np.arange(150) % 7}
    with config_context(enable_metadata_routing=routing):
        model = Ridge()
        if routing:
            model.set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        search = BlockedGridSearchCV(model, ALPHAS, cv=GroupKFold(3)).fit(X, y, **params)
        assert_recorded_scores(search, **params)
        with pytest.raises(ValueError, match="with sample_weight, which is missing"):
            search.out_of_fold(X, y, groups=params["groups"])
        with pytest.raises(ValueError, match="groups differs"):
            search.out_of_fold(X, y, **params | {"groups": params["groups"][::-1]})


def test_workers_bring_back_whole_pipelines():
    pipeline = make_pipeline(StandardScaler(), ExtraTreeRegressor())
    search = BlockedGridSearchCV(pipeline, {"extratreeregressor__max_depth": [2, 4]}, cv=2)
    assert_recorded_scores(search.fit(X, y).set_params(n_jobs=2))


def test_a_precomputed_kernel_and_no_target():
    search = BlockedGridSearchCV(SVR(kernel="precomputed"), {"C": [1]}, cv=2).fit(X @ X.T, y)
    expected = cross_val_predict(search.best_estimator_, X @ X.T, y, cv=2)
    np.testing.assert_allclose(search.out_of_fold(X @ X.T, y).predictions["prediction"], expected)
    search = BlockedGridSearchCV(KMeans(n_init=1), {"n_clusters": [2]}, cv=2).fit(X)
    assert set(search.out_of_fold(X).predictions["prediction"]) == {0, 1}


def test_single_precision_probabilities_give_the_recorded_log_loss():
    X, y = make_classification(90, random_state=0)
    model = XGBClassifier(n_estimators=3, n_jobs=1)
    search = BlockedGridSearchCV(model, {"max_depth": [2]}, cv=2, scoring="neg_log_loss").fit(X, y)
    assert_recorded_scores(search, X, y, lambda y, p: -log_loss(y, p[:, 1]), "predict_proba")


def test_a_class_that_a_training_set_lacks_keeps_its_column():
    labels = np.array(["b", "c"] * 70 + ["a"] * 10)
    search = BlockedGridSearchCV(LogisticRegression(), {"C": [1]}, cv=KFold(3)).fit(X, labels)
    found = search.out_of_fold(X, labels, method="predict_proba")
    with pytest.warns(RuntimeWarning, match="Number of classes"):
        expected = cross_val_predict(
            search.estimator, X, labels, cv=KFold(3), method="predict_proba"
        )
    np.testing.assert_allclose(found.predictions["prediction"], expected)
    assert list(found.classes) == ["a", "b", "c"]
    with pytest.raises(ValueError, match="lacks a class"):
        search.out_of_fold(X, labels, method="decision_function")


@pytest.mark.parametrize(
    ("model", "shape"),
    [(DecisionTreeClassifier(), (60, 3, 2)), (OneVsRestClassifier(LogisticRegression()), (60, 3))],
)
def test_several_labels(model, shape):
    X, Y = make_multilabel_classification(60, n_classes=3, random_state=0)
    search = BlockedGridSearchCV(model, {}, cv=2).fit(X, Y)
    assert search.out_of_fold(X, Y, method="predict_proba").predictions["prediction"].shape == shape


def test_refusals():
    search = BlockedGridSearchCV(Ridge(), ALPHAS, cv=3)
    with pytest.raises(NotFittedError):
        search.out_of_fold(X, y)
    search.fit(X, y)
    changed = X.copy()
    changed[77, 3] += 1e-9
    for message, arguments in [
        ("X differs", (changed, y)),
        ("X differs", (X[:100], y[:100])),
        ("y differs", (X, y[::-1])),
        ("with y, which is missing", (X,)),
        ("method must be", (X, y, 0, "fit")),
        *(("some of the 2 rows", (X, y, index)) for index in (2, [], 0.5, "best", [[0]], True)),
    ]:
        with pytest.raises(ValueError, match=message):
            search.out_of_fold(*arguments)
    with pytest.raises(ValueError, match="without sample_weight"):
        search.out_of_fold(X, y, sample_weight=np.ones(150))
    with pytest.raises(AttributeError, match="has no predict_proba"):
        search.out_of_fold(X, y, method="predict_proba")
    with pytest.raises(ValueError, match="no longer draws the splits"):
        search.set_params(cv=KFold(3, shuffle=True)).out_of_fold(X, y)


def test_without_a_winner_rows_are_named():
    scoring = ["r2", "neg_mean_absolute_error"]
    search = BlockedGridSearchCV(Ridge(), ALPHAS, cv=2, scoring=scoring, refit=False).fit(X, y)
    with pytest.raises(ValueError, match="no winner"):
        search.out_of_fold(X, y)
    for index in (-1, [1], np.array([False, True])):
        assert set(search.out_of_fold(X, y, index).predictions["index"]) == {1}


@each_search
def test_a_pickled_search_holds_neither_rows_nor_splits(kind):
    many = np.arange(100_000.0)
    search = make(kind, DummyRegressor(), {"strategy": ["mean"]}, cv=ShuffleSplit(2))
    search.fit(many[:, None], many, sample_weight=many + 1)
    assert len(pickle.dumps(search)) < 15_000
