"""Nothing leaks from an outer test block, and designs that would leak are refused."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from searches import each_search, make
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    PredefinedSplit,
    StratifiedGroupKFold,
    TimeSeriesSplit,
)
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skhpo import BlockedGridSearchCV, PurgedKFold, PurgedTimeSeriesSplit, nested_cross_validate

RNG = np.random.default_rng(0)
DAYS = pd.date_range("2020-01-01", periods=90)
SERIES = pd.DataFrame(RNG.normal(size=(90, 3)), index=DAYS)
PANEL = pd.concat([SERIES, SERIES + RNG.normal(size=(90, 3))])


def forward(**options):
    return PurgedTimeSeriesSplit(2, **options)


def kfold(**options):
    return PurgedKFold(3, **options)


@each_search
@pytest.mark.parametrize("cv", [forward(horizon=3), kfold(horizon=3, embargo=1)])
def test_an_outer_test_block_changes_nothing_that_was_fitted_or_chosen_for_it(kind, cv):
    X, y = PANEL.mask(PANEL > 1.5), PANEL.to_numpy().sum(axis=1)
    model = make_pipeline(SimpleImputer(), StandardScaler(), Ridge())
    search = make(kind, model, {"ridge__alpha": [0.1, 100.0]}, cv=cv)
    before = nested_cross_validate(search, X, y, cv=cv)
    _, test = before.splits[1]
    X.iloc[test], y[test] = 50.0, -y[test]
    after = nested_cross_validate(search, X, y, cv=cv)

    def fitted(result):
        found = result.searches[1]
        imputer, scaler, ridge = found.best_estimator_.named_steps.values()
        scores = found.cv_results_["mean_test_score"]
        return np.concatenate([scores, imputer.statistics_, scaler.scale_, ridge.coef_])

    assert_array_equal(fitted(after), fitted(before))
    assert after.best_params[1] == before.best_params[1]
    assert after.outer_scores[1] != before.outer_scores[1]


class OneFeature(ClassifierMixin, BaseEstimator):
    def __init__(self, feature=0):
        self.feature = feature

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return X[:, self.feature] > 0

    def score(self, X, y):
        return np.mean(self.predict(X) == y)


def test_on_noise_the_best_of_50_is_optimistic_and_the_nested_score_is_not():
    rng = np.random.default_rng(0)
    search = BlockedGridSearchCV(OneFeature(), {"feature": range(50)}, cv=KFold(2))
    best, nested = [], []
    for _ in range(8):
        X, y = rng.normal(size=(100, 50)), rng.random(100) < 0.5
        best.append(search.fit(X, y).best_score_)
        nested.append(nested_cross_validate(search, X, y, cv=KFold(3)).mean_score)
    assert np.mean(best) > 0.59
    assert abs(np.mean(nested) - 0.5) < 0.04


def test_on_overlapping_targets_only_shuffling_finds_skill():
    walk = pd.Series(np.random.default_rng(0).normal(size=1500).cumsum())
    X = pd.concat({lag: walk.diff(lag) for lag in (22, 66, 125, 250)}, axis=1)[250:-22]
    y = (walk.shift(-22) - walk)[250:-22]

    def r2(cv):
        search = GridSearchCV(KNeighborsRegressor(), {"n_neighbors": [3, 50]}, cv=cv)
        return nested_cross_validate(search, X, y, cv=cv).mean_score

    assert r2(KFold(3, shuffle=True, random_state=0)) > 0.5
    assert r2(PurgedTimeSeriesSplit(3, horizon=22)) < 0
    assert r2(PurgedKFold(3, horizon=22)) < 0


def assess(outer, inner, X=PANEL, alpha=1.0, **options):
    search = GridSearchCV(Ridge(), {"alpha": [alpha]}, cv=inner)
    return nested_cross_validate(search, X, np.asarray(X)[:, 0], cv=outer, **options)


BY_GROUPS = {"X": PANEL.to_numpy(), "groups": PANEL.index}
SPANS = pd.DataFrame({"start": PANEL.index, "end": PANEL.index + timedelta(3)})
LESS = "purges less than the outer"
BY_PERSON = {"X": PANEL.to_numpy(), "groups": np.arange(180) % 20}
SAME_GROUP = "trains and tests on rows of the same group"
WAYS_ON = r"PurgedTimeSeriesSplit\(\d, horizon=...\).*KFold"
LOSES = "would lose the times"


@pytest.mark.parametrize(
    ("outer", "inner", "data", "message"),
    [
        (forward(horizon=3), forward(horizon=2), {}, f"{LESS}.* train on 2020-01-07 and test on"),
        (forward(horizon=3, embargo=1), forward(horizon=3), {}, LESS),
        (forward(horizon=timedelta(3)), forward(horizon=2), {}, LESS),
        (forward(horizon=3), forward(horizon=timedelta(hours=71)), {}, LESS),
        (forward(horizon=3), kfold(horizon=2), {}, LESS),
        (kfold(horizon=3, embargo=2), kfold(horizon=3, embargo=1), {}, LESS),
        (kfold(horizon=3), KFold(3), {}, LESS),
        (forward(horizon=0), KFold(), {}, "does not keep time order"),
        (forward(horizon=0), None, {"X": SERIES.to_numpy()}, "does not keep time order"),
        (forward(horizon=0), None, {}, f"cv=None.*{WAYS_ON}"),
        (3, KFold(), {}, f"cv=3.*{WAYS_ON}"),
        (None, forward(horizon=3), {"X": SERIES.to_period()}, WAYS_ON),
        (3, forward(horizon=3, time="groups"), BY_GROUPS, "outer splits train on"),
        (GroupKFold(2), KFold(2), BY_PERSON, SAME_GROUP),
        (2, TimeSeriesSplit(2), BY_PERSON, SAME_GROUP),
        (
            list(GroupKFold(2).split(**BY_PERSON)),
            KFold(2),
            BY_PERSON | {"baseline": GridSearchCV(Ridge(), {})},
            SAME_GROUP,
        ),
        (2, 2, BY_PERSON | {"baseline": make_pipeline(GridSearchCV(Ridge(), {}))}, SAME_GROUP),
        (TimeSeriesSplit(2), KFold(2, shuffle=True), {"X": SERIES}, "does not keep time order"),
        (TimeSeriesSplit(2, gap=3), TimeSeriesSplit(2, gap=2), {"X": SERIES}, LESS),
        (forward(horizon=3), GroupKFold(2), {"groups": np.arange(180) // 90}, LESS),
        (forward(horizon=3), TimeSeriesSplit(2, gap=9), {}, LOSES),
        (forward(horizon=3), forward(horizon=3, time="rows"), {}, LOSES),
        (forward(horizon=3, time="groups"), forward(horizon=3), BY_GROUPS, LOSES),
        (forward(end_time="groups"), forward(horizon=2), {"groups": SPANS}, LESS),
        (KFold(3), forward(horizon=3), {"X": SERIES}, "outer splits train on"),
        (TimeSeriesSplit(2, gap=3), forward(horizon=3), {}, "outer splits train on"),
        (forward(horizon=3), [([0], [9])], {}, "fixed set of row positions"),
        (KFold(3), PredefinedSplit(np.arange(180) % 2), {}, "fixed set of row positions"),
        (3, 3, {"params": {"eval_set": [(PANEL, PANEL)]}}, "eval_set would leak"),
        (3, 3, {"params": {"model__X_val": PANEL}}, "model__X_val would leak"),
        (
            forward(horizon=3),
            forward(horizon=3),
            {"baseline": GridSearchCV(Ridge(), {}, cv=KFold())},
            LESS,
        ),
        (forward(horizon=3), forward(horizon=20), {}, "54 training rows of outer split 0. Too few"),
    ],
)
def test_a_design_that_leaks_is_refused_before_any_fit(outer, inner, data, message):
    with pytest.raises(ValueError, match=message):
        assess(outer, inner, alpha="would fail", **data)


@pytest.mark.parametrize(
    ("outer", "inner", "data"),
    [
        (forward(horizon=3), forward(horizon=4), {}),
        (GroupKFold(2), forward(horizon=3), {"groups": np.arange(180) // 90}),
        (KFold(2), KFold(2), {}),
        (forward(horizon=2, embargo=1), forward(horizon=timedelta(3)), {}),
        (forward(horizon=3), kfold(horizon=3), {}),
        (kfold(horizon=3, embargo=5), forward(horizon=3), {}),
        (forward(horizon=3), TimeSeriesSplit(2, gap=3), {"X": SERIES}),
        (forward(horizon=3, time="index"), forward(horizon=3), {}),
        (forward(end_time="groups"), forward(horizon=3), {"groups": SPANS}),
        (kfold(horizon=timedelta(3), embargo=2), kfold(horizon=timedelta(3), embargo=2), {}),
    ],
)
def test_a_design_that_purges_enough_is_accepted(outer, inner, data):
    assert (assess(outer, inner, **data).outer_scores > 0.9).all()


def test_a_dated_target_alone_refuses_the_default_folds():
    with pytest.raises(ValueError, match=WAYS_ON):
        nested_cross_validate(
            GridSearchCV(Ridge(), {}, cv=KFold()), SERIES.to_numpy(), SERIES[0], cv=3
        )


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("outer", [GroupKFold(3), 3, None])
@pytest.mark.parametrize("kind", ["GridSearchCV", "TPESearchCV", "BlockedGridSearchCV"])
def test_default_folds_keep_persons_together_at_both_levels(kind, outer, routing):
    rng, persons = np.random.default_rng(0), np.arange(180) % 30
    X, y = rng.normal(size=(30, 3))[persons], rng.normal(size=30)[persons]
    model, grid = KNeighborsRegressor(), {"n_neighbors": [1, 60]}
    search = GridSearchCV(model, grid, cv=3) if kind == "GridSearchCV" else make(kind, model, grid)
    with config_context(enable_metadata_routing=routing):
        result = nested_cross_validate(search, X, y, cv=outer, groups=pd.DataFrame(persons))
    assert not any(set(persons[train]) & set(persons[test]) for train, test in result.splits)
    # One neighbour is perfect on a person that it has seen, and poor on any other.
    assert result.inner_scores.max() < 0.5


def test_default_outer_folds_of_a_classifier_are_also_stratified():
    X, persons = PANEL.to_numpy(), np.arange(180) % 20
    search = GridSearchCV(OneFeature(), {}, cv=2)
    result = nested_cross_validate(search, X, persons % 4 == 0, cv=5, groups=persons)
    expected = StratifiedGroupKFold(5).split(X, persons % 4 == 0, persons)
    assert [list(test) for _, test in result.splits] == [list(test) for _, test in expected]
