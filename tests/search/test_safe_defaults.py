"""Defaults that would leak or mislead: dated rows, groups, tiny folds, windows, partial means."""

import time

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from fakes import Bowl, numbered_rows
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from searches import each_search, make
from sklearn.datasets import load_breast_cancer, make_classification
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import make_scorer
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneGroupOut,
    StratifiedGroupKFold,
    TimeSeriesSplit,
    cross_val_score,
)
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier

import skhpo
from skhpo import Integer, PurgedKFold, PurgedTimeSeriesSplit, Real
from skhpo._results.estimates import estimate

X, y = numbered_rows()
GRID = {"a": [1, 2, 3, 4]}
MONTHS = pd.period_range("2000-01", periods=60, freq="M")


@each_search
@pytest.mark.parametrize("cv", [None, 3])
@pytest.mark.parametrize(
    "index",
    [MONTHS, MONTHS.to_timestamp(), pd.MultiIndex.from_product([["a", "b"], MONTHS[:30]])],
    ids=["periods", "dates", "panel"],
)
def test_a_number_of_folds_refuses_dated_rows(kind, cv, index, calls):
    for data in [(pd.DataFrame(X, index), y), (X, pd.Series(y, index))]:
        with pytest.raises(ValueError, match=r"PurgedTimeSeriesSplit\(\d, horizon=.*KFold"):
            make(kind, Bowl(), GRID, cv=cv).fit(*data)
    assert not calls
    assert make(kind, Bowl(), GRID, cv=KFold(3)).fit(*data).best_params_ == {"a": 3}


@each_search
@pytest.mark.parametrize("routing", [False, True])
def test_a_number_of_folds_keeps_groups_together(kind, routing):
    groups = np.arange(60) % 6
    with sklearn.config_context(enable_metadata_routing=routing):
        search = make(kind, Ridge(), {"alpha": [1, 10]}).fit(X, y, groups=groups)
    plain = cross_val_score(search.best_estimator_, X, y, groups=groups, cv=GroupKFold(3))
    assert search.best_score_ == pytest.approx(plain.mean())


def test_grouped_folds_are_stratified_for_classifiers():
    groups, classes = np.arange(60) // 4, np.arange(60) < 24
    search = skhpo.BlockedGridSearchCV(DummyClassifier(), {}, cv=3).fit(X, classes, groups=groups)
    plain = cross_val_score(
        DummyClassifier(), X, classes, groups=groups, cv=StratifiedGroupKFold(3)
    )
    assert [search.cv_results_[f"split{i}_test_score"][0] for i in range(3)] == list(plain)


def test_partitions_shuffle_whole_groups(calls):
    groups = np.arange(60) % 12
    search = skhpo.BlockedGridSearchCV(
        Bowl(), {}, cv=3, n_partitions=3, refit=False, random_state=0
    )
    search.fit(X, y, groups=groups)
    assert all(set(np.bincount(groups[call["rows"]])) == {0, 5} for call in calls[:1])
    assert all(len(set(groups[call["rows"]])) * 5 == len(call["rows"]) for call in calls)
    assert len({call["rows"].tobytes() for call in calls}) > 3
    with pytest.raises(ValueError, match="only 2 groups"):
        search.fit(X, y, groups=groups % 2)


@pytest.mark.parametrize("cv", [3, GroupKFold(3), LeaveOneGroupOut()])
@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame, pl.DataFrame])
def test_groups_of_two_columns_are_explained(cv, container):
    groups = container(np.column_stack([np.arange(60) % 6, np.arange(60) % 5]))
    search = skhpo.BlockedGridSearchCV(Ridge(), {}, cv=cv)
    with pytest.raises(ValueError, match=r"groups has the shape \(60, 2\)"):
        search.fit(X, y, groups=groups)
    for outer, inner in [(cv, KFold(2)), (KFold(2), cv)]:
        with pytest.raises(ValueError, match=r"groups has the shape \(\d+, 2\)"):
            skhpo.nested_cross_validate(search.set_params(cv=inner), X, y, cv=outer, groups=groups)


def mse(actual, predicted):
    return np.mean((actual - predicted) ** 2)


class OwnScore(Ridge):
    def score(self, X, y):
        return -np.sqrt(mse(y, X @ self.coef_ + self.intercept_))


NOISE = np.random.default_rng(0).normal(size=60)
ONE_ROW = PurgedTimeSeriesSplit(10, horizon=2, test_size=1, time="rows")
OWN_RMSE = make_scorer(lambda *data: np.sqrt(mse(*data)), greater_is_better=False)


@pytest.mark.parametrize("cv", [ONE_ROW, PurgedKFold(60, horizon=1)], ids=["forward", "k-fold"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"scoring": OWN_RMSE},
        {"scoring": lambda model, X, y: model.score(X, y)},
        {"scoring": lambda model, X, y: {"a": 1, "b": model.score(X, y)}, "refit": "b"},
        {"scoring": {"a": "neg_mean_squared_error", "b": OWN_RMSE}, "refit": "b"},
    ],
)
def test_an_rmse_of_the_users_own_is_refused_on_one_row(options, cv):
    pipeline, grid = Pipeline([("model", "passthrough")]), {"model": [OwnScore()]}
    model, grid = (pipeline, grid) if options else (OwnScore(), {})
    with pytest.raises(ValueError, match="your metric is not a mean over rows"):
        skhpo.BlockedGridSearchCV(model, grid, cv=cv, **options).fit(X, NOISE)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("test_size", [1, 3])
def test_a_mean_or_a_sum_of_the_users_own_is_accepted_on_few_rows(test_size):
    def total(model, X, y):
        return -np.sum((y - model.predict(X)) ** 2) / test_size

    cv = PurgedTimeSeriesSplit(10, horizon=2, test_size=test_size)
    scores = [
        skhpo.BlockedGridSearchCV(Ridge(), {}, cv=cv, scoring=scoring).fit(X, NOISE).best_score_
        for scoring in ("neg_mean_squared_error", make_scorer(mse, greater_is_better=False), total)
    ]
    assert scores[1:] == pytest.approx([scores[0]] * 2)


def test_a_metric_that_cannot_be_checked_gets_a_warning():
    rng = np.random.default_rng(0)
    search = skhpo.BlockedGridSearchCV(Ridge(), {}, cv=ONE_ROW, scoring=lambda *_: rng.random())
    with pytest.warns(UserWarning, match="could not be checked") as caught:
        search.fit(X, NOISE)
    assert caught[0].filename == __file__


@each_search
@pytest.mark.parametrize("scoring", [None, "r2", "neg_root_mean_squared_error"])
def test_a_metric_that_means_nothing_on_one_row_is_refused(kind, scoring):
    cv = PurgedTimeSeriesSplit(10, horizon=2, test_size=1, time="rows")
    for splits in (cv, list(cv.split(X))):
        with pytest.raises(ValueError, match="neg_mean_squared_error"):
            make(kind, Ridge(), {"alpha": [1, 10]}, cv=splits, scoring=scoring).fit(X, y)
    search = make(kind, Ridge(), {"alpha": [1, 10]}, cv=cv, scoring="neg_mean_squared_error")
    assert search.fit(X, y).best_score_ < 0


@each_search
@pytest.mark.parametrize(
    "cv",
    [TimeSeriesSplit(3, max_train_size=12), PurgedTimeSeriesSplit(3, horizon=2, max_train_size=12)],
)
def test_a_rolling_window_is_refitted_on_the_last_window(kind, cv, calls):
    frame = pd.DataFrame(X, MONTHS)
    make(kind, Bowl(), GRID, cv=cv).fit(frame, y, sample_weight=np.arange(60.0))
    assert list(calls[-1]["rows"]) == list(calls[-1]["weights"]) == list(range(48, 60))


@each_search
def test_a_list_of_splits_is_searched_like_its_splitter(kind):
    def by_turns(model, X, y):
        return model.a * (-1) ** int(X[0, 0] // 10)

    space = GRID if kind.startswith("Blocked") else {"a": Real(0, 9)}
    first, second = (
        make(kind, Bowl(), space, cv=cv, scoring=by_turns, n_iter=20).fit(X, y)
        for cv in (TimeSeriesSplit(), list(TimeSeriesSplit().split(X)))
    )
    assert first.n_fits_ == second.n_fits_
    assert first.cv_results_["params"] == second.cv_results_["params"]


@pytest.mark.parametrize("seed", range(3))
def test_partial_means_are_possible_values(seed):
    search = skhpo.TPESearchCV(
        DecisionTreeClassifier(),
        {"min_impurity_decrease": Real(1e-4, 1, log=True), "max_depth": Integer(1, 8)},
        scoring={"acc": "accuracy", "recall": "recall", "leaves": lambda m, X, y: m.get_n_leaves()},
        refit="acc",
        n_iter=20,
        random_state=seed,
    ).fit(*load_breast_cancer(return_X_y=True))
    results = search.cv_results_
    assert "partial" in results["status"]
    assert results["mean_test_recall"].max() <= 1
    assert results["mean_test_leaves"].min() >= 1


def test_a_partial_loss_allows_for_the_scales_of_the_splits():
    losses = -np.outer([1, 1.1, 1.2, 2], [30, 100, 5000, 200, 60])
    truth = losses[3].mean()
    losses[3, [0, 1, 3, 4]] = np.nan
    assert estimate(losses).means[3] == pytest.approx(truth, rel=0.05)


@each_search
def test_max_time_ends_a_search_in_which_all_fail(kind, calls):
    def fails(a, rows):
        time.sleep(0.01)
        return RuntimeError("broken")

    space = {"a": list(range(500))}
    with pytest.raises(ValueError, match="broken"):
        make(kind, Bowl(fails=fails), space, n_iter=500, max_time=0.05).fit(X, y)
    assert len(calls) < 30


@pytest.mark.parametrize("kind", ["GPBayesSearchCV", "TPESearchCV", "HyperbandSearchCV"])
@pytest.mark.filterwarnings("error")
def test_a_region_with_the_lowest_float_as_its_score(kind):
    worst = Bowl(fails=lambda a, rows: -np.finfo(float).max if a > 4 else None)
    search = make(kind, worst, {"a": Real(0, 9)}, n_iter=25).fit(*numbered_rows(300))
    assert search.best_params_["a"] == pytest.approx(3, abs=0.3)


@pytest.mark.parametrize("options", [{}, {"sampler": "random"}, {"max_time": 0}])
@pytest.mark.filterwarnings("error::sklearn.exceptions.FitFailedWarning")
def test_failing_for_want_of_rows_is_not_the_fault_of_a_candidate(options):
    X, y = make_classification(
        600,
        4,
        n_informative=4,
        n_redundant=0,
        n_classes=3,
        weights=[0.5, 0.46],
        flip_y=0,
        random_state=0,
    )
    model = make_pipeline(SMOTE(random_state=0), LogisticRegression())
    space = {"logisticregression__C": Real(1e-3, 10, log=True)}
    search = make("HyperbandSearchCV", model, space, n_brackets=1, **options).fit(X, y)
    assert search.best_score_ == cross_val_score(search.best_estimator_, X, y, cv=3).mean()
    assert "failed" in search.cv_results_["status"] or "max_time" in options


@pytest.mark.filterwarnings("error::sklearn.exceptions.FitFailedWarning")
def test_a_candidate_that_alone_needs_more_rows_can_still_win():
    X, y = np.random.default_rng(0).normal(size=(900, 2)), np.random.default_rng(1).normal(size=900)
    space = {"n_neighbors": [1, 2, 3, 400]}
    search = make("HyperbandSearchCV", KNeighborsRegressor(), space, n_brackets=1).fit(X, y)
    assert search.best_params_ == {"n_neighbors": 400}
