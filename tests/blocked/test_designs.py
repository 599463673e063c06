"""Partitions and learner seeds."""

import numpy as np
import pytest
from fakes import Bowl, numbered_rows
from lightgbm import LGBMRegressor
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import BaggingRegressor
from sklearn.linear_model import LassoCV, LinearRegression, Ridge
from sklearn.model_selection import (
    GroupKFold,
    GroupShuffleSplit,
    KFold,
    RepeatedKFold,
    StratifiedGroupKFold,
    TimeSeriesSplit,
)
from sklearn.pipeline import Pipeline
from sklearn.tree import ExtraTreeRegressor

from skhpo import BlockedGridSearchCV, PurgedKFold, PurgedTimeSeriesSplit

X, y = numbered_rows()
GRID = {"a": [1, 2, 3]}


def fits(calls, estimator=None, groups=None, **options):
    """Training rows and seeds, by setting and then in the order of the splits."""
    search = BlockedGridSearchCV(estimator or Bowl(), GRID, refit=False, random_state=0, **options)
    search.fit(X, y.astype(int), **({} if groups is None else {"groups": groups}))
    by_setting = [
        [(tuple(c["rows"]), c["params"]["random_state"]) for c in calls if c["params"]["a"] == a]
        for a in GRID["a"]
    ]
    assert by_setting[0] == by_setting[1] == by_setting[2]
    return zip(*by_setting[0], strict=True)


@pytest.mark.parametrize(
    "options",
    [
        {"cv": 3, "n_partitions": 4},
        {"cv": KFold(3, shuffle=True), "n_partitions": 4},
        {"cv": KFold(3, shuffle=True, random_state=np.random.RandomState(1)), "n_partitions": 4},
        {"cv": RepeatedKFold(n_splits=3, n_repeats=4)},
    ],
)
def test_each_partition_is_whole_and_has_its_own_seed(options, calls):
    rows, seeds = fits(calls, **options)
    assert len(set(rows)) == 12
    for start in range(0, 12, 3):
        assert (np.bincount(np.concatenate(rows[start : start + 3])) == 2).all()
        assert len(set(seeds[start : start + 3])) == 1
    assert len(set(seeds)) == 4


@pytest.mark.filterwarnings("ignore:The n_seeds=3 seeds")
def test_a_seed_that_the_user_set_is_kept_unless_seeds_are_crossed(calls):
    assert set(list(fits(calls, Bowl(random_state=7), cv=2, n_partitions=2))[1]) == {7}
    calls.clear()
    rows, seeds = fits(calls, Bowl(random_state=7), cv=2, n_partitions=2, n_seeds=3)
    assert len(set(zip(rows, seeds, strict=True))) == 12
    assert (len(set(rows)), len(set(seeds) - {7})) == (4, 3)


@pytest.mark.parametrize(
    "cv", [GroupKFold(3, shuffle=True), GroupShuffleSplit(3), StratifiedGroupKFold(3, shuffle=True)]
)
def test_partitions_keep_groups_together(cv, calls):
    rows, _ = fits(calls, groups=np.arange(60) // 3, cv=cv, n_partitions=3)
    assert len(set(rows)) > 3
    assert all(set(np.bincount(np.array(train) // 3)) <= {0, 3} for train in rows)


def test_a_classifiers_partitions_are_stratified():
    search = BlockedGridSearchCV(DummyClassifier(), {}, cv=3, n_partitions=5)
    search.fit(X, np.arange(60) < 12)
    assert search.cv_results_["std_test_score"][0] == pytest.approx(0, abs=1e-12)
    assert (search.n_partitions_, search.n_seeds_, search.n_splits_) == (5, 1, 15)


@pytest.mark.parametrize(
    "cv",
    [
        KFold(3),
        TimeSeriesSplit(3),
        PurgedTimeSeriesSplit(3, horizon=1),
        PurgedKFold(3, horizon=1),
        list(KFold(3).split(X)),
    ],
)
def test_order_is_never_shuffled_away(cv, calls):
    with pytest.raises(ValueError, match="needs a splitter that shuffles"):
        BlockedGridSearchCV(Bowl(), GRID, cv=cv, n_partitions=2).fit(X, y)
    assert not calls


def test_partitions_that_cannot_differ_are_refused():
    with pytest.raises(ValueError, match="the same test folds"):
        BlockedGridSearchCV(Bowl(), GRID, cv=60, n_partitions=2).fit(X, y)
    with pytest.raises(ValueError, match="contradicts"):
        BlockedGridSearchCV(Bowl(), GRID, cv=RepeatedKFold(), n_partitions=2).fit(X, y)


@pytest.mark.parametrize(
    ("estimator", "grid", "message"),
    [
        (LinearRegression(), {"fit_intercept": [True, False]}, "cannot take effect"),
        (LGBMRegressor(seed=3), {"num_leaves": [2, 3]}, "cannot take effect"),
        (LGBMRegressor(), {"seed": [2, 3]}, "cannot take effect"),
        (Pipeline([("m", Bowl())]), {"m": [LinearRegression()]}, "cannot take effect"),
        (Bowl(), {"random_state": [1, 2]}, "cannot be searched"),
    ],
)
def test_seeds_that_cannot_take_effect_are_refused(estimator, grid, message):
    with pytest.raises(ValueError, match=message):
        BlockedGridSearchCV(estimator, grid, n_seeds=2).fit(X, y)


@pytest.mark.parametrize(
    ("estimator", "grid"),
    [
        (Pipeline([("m", LinearRegression())]), {"m": [ExtraTreeRegressor(random_state=0)]}),
        (BaggingRegressor(n_estimators=2, random_state=0), {}),
        (LassoCV(cv=KFold(2, shuffle=True, random_state=0)), {}),
    ],
)
def test_crossed_seeds_reach_every_depth(estimator, grid):
    features = np.random.default_rng(0).normal(size=(60, 8))
    search = BlockedGridSearchCV(estimator, grid, cv=2, n_seeds=3, random_state=0)
    scores = search.fit(features, y + 3 * features[:, 0]).block_scores()
    assert len(np.unique(scores)) == 3


def test_a_seed_that_turns_out_idle_is_pointed_out_and_adds_no_precision():
    search = BlockedGridSearchCV(Ridge(), {"alpha": [1, 9]}, n_partitions=3, random_state=0)
    errors = search.fit(X, y).cv_results_["std_error_test_score"]
    with pytest.warns(UserWarning, match="all gave the same scores"):
        search.set_params(n_seeds=3).fit(X, y)
    np.testing.assert_allclose(search.cv_results_["std_error_test_score"], errors)
