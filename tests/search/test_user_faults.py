"""Faults that users of other tuners report."""

import json
import warnings

import numpy as np
import pytest
import sklearn
from fakes import Bowl, numbered_rows
from joblib import parallel_config
from lightgbm import LGBMRegressor
from scipy.stats import loguniform, randint
from searches import NAMES, assert_same_results, each_search, make
from sklearn.base import clone
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import Lasso, Ridge
from sklearn.model_selection import GroupKFold, KFold, cross_validate
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from skhpo import BlockedGridSearchCV, Categorical, Integer, Real

X, y = numbered_rows(180)
each_sampler = pytest.mark.parametrize("kind", NAMES[:3])
each_model_based = pytest.mark.parametrize("kind", NAMES[:2])
PIPELINE = Pipeline([("scale", StandardScaler()), ("model", Ridge())])


class Opaque:
    __hash__ = None

    def __bool__(self):
        raise AssertionError("a choice has no truth value")

    __eq__ = __len__ = __bool__

    def __repr__(self):
        return "Opaque"


@each_search
@pytest.mark.parametrize(
    "choices",
    [
        [(50,), (20, 20)],
        [(1, 2), (3, 4)],
        [{0: 1}, {0: 2}],
        ["sqrt", 0.5, None],
        [1, 1.0, True],
        [np.zeros(2), np.ones(2)],
        [Opaque(), MinMaxScaler()],
    ],
    ids=repr,
)
def test_choices_arrive_as_given(kind, choices, calls):
    results = make(kind, Bowl(), {"anything": choices}).fit(X, y).cv_results_
    assert {repr(call["params"]["anything"]) for call in calls} == set(map(repr, choices))
    for params, in_column in zip(results["params"], results["param_anything"], strict=True):
        assert in_column is params["anything"]
        assert any(in_column is choice for choice in choices)


@each_search
def test_steps_as_choices_are_cloned(kind):
    steps = [MinMaxScaler(), Ridge(), Lasso()]
    space = {"scale": [steps[0], "passthrough"], "model": steps[1:], "model__alpha": [0.1, 2.0]}
    search = make(kind, PIPELINE, space).fit(X, y)
    assert search.best_estimator_[-1].alpha == search.best_params_["model__alpha"]
    for step in (*steps, *PIPELINE):
        assert vars(step) == vars(type(step)())


@each_sampler
@pytest.mark.parametrize(
    "space",
    [
        {"a": Integer(1, 3, log=True), "b": Real(0.01, 0.2, log=True)},
        {"a": randint(1, 4), "b": loguniform(0.01, 0.2)},
    ],
)
def test_ranges_give_plain_numbers_within_their_bounds(kind, space):
    search = make(kind, Bowl(), space, n_iter=15).fit(X, y)
    assert json.loads(json.dumps(search.best_params_)) == search.best_params_
    for params in search.cv_results_["params"]:
        assert type(params["a"]) is int and 1 <= params["a"] <= 3
        assert type(params["b"]) is float and 0.01 <= params["b"] <= 0.2


@each_search
def test_another_tuners_spelling_of_a_range_is_never_three_choices(kind):
    with pytest.raises((ValueError, TypeError), match=r"Real\(0.001, 1000.0, log=True\)"):
        make(kind, Bowl(), {"b": (1e-3, 1e3, "log-uniform")}).fit(X, y)


@each_search
@pytest.mark.parametrize(
    ("space", "message"),
    [
        ({"model__alpah": [1]}, "'model__alpah' .* mean 'model__alpha'"),
        ({"modle__alpha": [1]}, "mean 'model__alpha'"),
        ({"alpha": [1]}, "mean 'model__alpha'"),
        ({"model": [Bowl()], "model__anythign": [1]}, "mean 'model__anything'"),
        ({"model": [Bowl(), Ridge()], "model__a": [1]}, "Ridge.* only where it applies"),
        ({"scale": ["passthrough"], "scale__copy": [True]}, "may be 'passthrough'"),
    ],
)
def test_a_wrong_name_is_refused_before_any_fit(kind, space, message, calls):
    with pytest.raises(ValueError, match=message):
        make(kind, PIPELINE, [{"model": [Bowl()]}, space]).fit(X, y)
    assert not calls


@pytest.mark.parametrize(
    "space",
    [
        {"model": [Bowl(), Ridge()], "model__a": Categorical([1], when={"model": [Bowl()]})},
        {"steps": [[("other", Bowl())]], "other__a": [1]},
    ],
)
def test_a_name_that_only_a_choice_has(space):
    results = BlockedGridSearchCV(PIPELINE, space).fit(X, y).cv_results_
    assert set(results["status"]) == {"complete"}


def test_a_booster_takes_any_name_but_a_slip_gets_a_warning():
    booster = LGBMRegressor(n_estimators=2, verbose=-1)
    with pytest.warns(UserWarning, match="'lerning_rate' looks like a slip for 'learning_rate'"):
        BlockedGridSearchCV(booster, {"lerning_rate": [0.1]}, cv=2).fit(X, y)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        grid = {"max_bin": [9], "lambda_l1": [1], "colsample_bynode": [1], "min_data_in_leaf": [2]}
        BlockedGridSearchCV(booster, grid, cv=2).fit(X, y)
    assert not [warning for warning in caught if "slip" in str(warning.message)]


@each_model_based
def test_alternatives_share_one_budget(kind):
    space = [{"anything": [name], "b": Real(0, 1)} for name in "xyz"]
    results = make(kind, Bowl(), space, n_iter=50, n_initial="auto").fit(X, y).cv_results_
    assert len(results["params"]) == 50 and set(results["param_anything"]) == set("xyz")


@each_model_based
def test_a_small_space_runs_out(kind):
    search = make(kind, Bowl(), {"a": range(4), "b": [0.0, 0.5, 1.0]}, n_iter=100).fit(X, y)
    rows = [tuple(params.values()) for params in search.cv_results_["params"]]
    assert len(rows) == len(set(rows)) == 12
    assert search.best_params_ == {"a": 3, "b": 0.5}


@each_search
@pytest.mark.parametrize("problem", [ValueError("no good"), np.nan, np.inf, -np.inf], ids=repr)
def test_failures_rank_last_and_get_one_warning(kind, problem):
    bowl = Bowl(fails=lambda a, rows: problem if a in (0, 3) else None)
    with pytest.warns(FitFailedWarning) as caught:
        search = make(kind, bowl, {"a": range(6)}, error_score=100).fit(X, y)
    assert len(caught) == 1 and caught[0].filename == __file__
    results = search.cv_results_
    failed = np.isin(results["param_a"], (0, 3))
    assert list(results["status"] == "failed") == list(failed)
    assert set(results["rank_test_score"][failed]) == {(~failed).sum() + 1}
    assert failed.sum() == 2  # once each: neither was promoted
    assert search.best_params_["a"] in (2, 4)


@each_search
def test_failing_on_one_fold_loses(kind):
    def scoring(model, X, y):
        return 1 / int(model.a != 3 or X[0, 0] < 100) * model.score(X, y)

    with pytest.warns(FitFailedWarning, match="ZeroDivisionError"):
        search = make(kind, Bowl(), {"a": range(6)}, scoring=scoring, error_score=9).fit(X, y)
    assert search.best_params_["a"] in (2, 4)


@each_search
def test_a_search_raises_only_if_all_fail_or_on_request(kind):
    broken = Bowl(fails=lambda a, rows: KeyError("no good"))
    with pytest.raises(ValueError, match=r"(?s)All the \d+ fits failed.*no good"):
        make(kind, broken, {"a": range(6)}).fit(X, y)
    with pytest.raises(KeyError, match="no good"):
        make(kind, broken, {"a": range(6)}, error_score="raise").fit(X, y)


@each_model_based
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.FitFailedWarning")
def test_the_search_steers_away_from_failures(kind):
    bowl = Bowl(fails=lambda a, rows: ValueError() if a > 6 else None)
    search = make(kind, bowl, {"a": Real(0, 30), "b": Real(0, 1)}, n_iter=50).fit(X, y)
    assert np.mean(search.cv_results_["status"][20:] == "failed") < 0.4  # 0.8 at random


@each_search
@pytest.mark.parametrize("one_shot", [False, True])
def test_all_candidates_see_the_same_folds(kind, one_shot):
    def scoring(model, X, y):
        folds.add(X.tobytes())
        return model.score(X, y)

    folds, cv = set(), KFold(3, shuffle=True)
    cv = cv.split(X) if one_shot else cv
    make(kind, Bowl(), {"a": range(9)}, cv=cv, scoring=scoring, random_state=None).fit(X, y)
    assert len(folds) == 3


@each_search
def test_nothing_carries_over(kind):
    space = {"scale__with_mean": [True, False], "model__alpha": [0.1, 1e3, 1e5]}
    search = make(kind, PIPELINE, space).fit(X[::-1] ** 2, y)
    assert_same_results(search.fit(X, y).cv_results_, clone(search).fit(X, y).cv_results_)


@each_search
@pytest.mark.parametrize("routing", [False, True])
def test_groups_and_weights_follow_their_rows(kind, routing, calls):
    def metric(y_true, y_pred, sample_weight):
        np.testing.assert_array_equal(sample_weight, y_true + 1)
        test_groups.append(set(y_true % 12))
        return -abs(y_pred[0] - 3)

    test_groups, rows = [], X[:, 0]
    with sklearn.config_context(enable_metadata_routing=routing):
        bowl, scorer = Bowl(), sklearn.metrics.make_scorer(metric)
        if routing:
            bowl.set_fit_request(sample_weight=True)
            scorer.set_score_request(sample_weight=True)
        search = make(
            kind, bowl, {"a": range(9)}, cv=GroupKFold(3), scoring=scorer, error_score="raise"
        )
        metadata = {"groups": rows % 12, "sample_weight": rows + 1}
        if routing:
            outer = {"cv": 2, "scoring": lambda *_: 0, "error_score": "raise"}
            cross_validate(search, X, rows, params=metadata, **outer)
        else:
            search.fit(X, rows, **metadata)
    assert {len(groups) for groups in test_groups} == {4}
    assert calls
    for call in calls:
        np.testing.assert_array_equal(call["weights"], call["rows"] + 1)


class UsedOnce:
    used = False

    def note_fit(self):
        assert not self.used
        self.used = True


@each_search
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_fits_do_not_share_a_stateful_argument(kind, n_jobs):
    state = UsedOnce()
    with parallel_config(backend="threading"):
        search = make(kind, Bowl(), {"a": range(6)}, n_jobs=n_jobs, error_score="raise")
        search.fit(X, y, state=state)
    assert not state.used
