"""Brackets and limits, against the formulas of Li et al. (2018) and worked examples."""

import math
from fractions import Fraction

import numpy as np
import pytest
from fakes import numbered_rows
from learners import TEXTBOOK, Curve, Witness, by_epochs, rungs
from sklearn.pipeline import Pipeline
from xgboost import XGBRegressor

from skhpo import HyperbandSearchCV, Real, hyperband_schedule

SPACE = {"a": Real(0, 1)}


def test_brackets_from_1_to_27():
    schedule = hyperband_schedule(1, 27)
    assert [bracket.n_candidates for bracket in schedule] == [
        (27, 9, 3, 1),
        (12, 4, 1),
        (6, 2),
        (4,),
    ]
    assert [bracket.cost for bracket in schedule] == [108, 99, 108, 108]


def test_one_bracket_from_3_to_81():
    assert hyperband_schedule(3, 81, n_brackets=1) == [((27, 9, 3, 1), (3, 9, 27, 81), 324, 243)]


@pytest.mark.parametrize("factor", [2, 3, 4, 5, 10])
def test_formulas_hold_on_and_beside_each_power(factor):
    for top in range(1, 16):
        assert len(hyperband_schedule(1, factor**top - 1, factor=factor)) == top
        schedule = hyperband_schedule(1, factor**top, factor=factor)
        assert [(b.n_candidates[0], b.n_resources[0]) for b in schedule] == [
            (math.ceil(Fraction(top + 1, s + 1) * factor**s), factor ** (top - s))
            for s in range(top, -1, -1)
        ]


def test_rungs_are_counted_down_from_the_maximum():
    assert hyperband_schedule(np.int64(10), 100)[0].n_resources == (11, 33, 100)


def test_sweeps_repeat_the_brackets():
    once = hyperband_schedule(1, 27, n_brackets=2)
    assert hyperband_schedule(1, 27, n_brackets=2, n_sweeps=3) == once * 3
    assert hyperband_schedule(1, 27, n_brackets=9) == hyperband_schedule(1, 27)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_resources": 28}, "min_resources=28 is above max_resources=27"),
        ({"min_resources": 0}, "min_resources must be an integer of at least 1; got 0"),
        ({"max_resources": "auto"}, "max_resources must be an integer"),
        ({"factor": 1.5}, "factor must be an integer of at least 2; got 1.5"),
        ({"n_brackets": 0}, "n_brackets"),
        ({"n_sweeps": True}, "n_sweeps"),
    ],
)
def test_bad_schedule(options, message):
    with pytest.raises(ValueError, match=message):
        hyperband_schedule(**{"min_resources": 1, "max_resources": 27} | options)


@pytest.mark.parametrize("options", [TEXTBOOK, {"sampler": "random"}, {"n_brackets": 1}])
def test_the_search_runs_its_schedule(options):
    search = by_epochs(n_sweeps=2, **options)
    resources = search.cv_results_["n_resources"]
    n_brackets = options.get("n_brackets")
    assert search.schedule_ == hyperband_schedule(1, 27, n_brackets=n_brackets, n_sweeps=2)
    assert {key: resources[rows].tolist() for key, rows in rungs(search).items()} == {
        (number, rung): [bracket.n_resources[rung]] * n
        for number, bracket in enumerate(search.schedule_)
        for rung, n in enumerate(bracket.n_candidates)
    }
    np.testing.assert_array_equal(search.cv_results_["param_epochs"], resources)


@pytest.mark.parametrize(
    ("continuation", "cost"), [("never", 324), ("exact", 324), ("always", 243)]
)
def test_epochs_really_spent(calls, continuation, cost):
    options = {"min_resources": 3, "max_resources": 81, "n_brackets": 1, "refit": False}
    search = by_epochs(continuation=continuation, **options, **TEXTBOOK)
    assert [len(rows) for rows in rungs(search).values()] == [27, 9, 3, 1]
    assert len(calls) == search.n_resources_spent_ == 3 * cost


def test_racing_counts_what_it_spends(calls):
    search = by_epochs(continuation="always", refit=False, cv=5)
    textbook = 5 * hyperband_schedule(1, 27).cost_with_continuation
    assert len(calls) == search.n_resources_spent_ < textbook / 2


@pytest.mark.parametrize(
    ("epochs", "expected"),
    [(1000, (37, 111, 333, 1000)), (100, (11, 33, 100)), (9, (3, 9)), (2, (2,))],
)
def test_automatic_limits_of_a_parameter(epochs, expected):
    search = HyperbandSearchCV(Curve(epochs=epochs), SPACE, resource="epochs", cv=2)
    search.fit(*numbered_rows())
    assert {n for bracket in search.schedule_ for n in bracket.n_resources} == set(expected)
    assert search.best_estimator_.n_epochs_ == search.best_params_["epochs"] == epochs
    assert len(set(search.cv_results_["param_a"])) == 49


@pytest.mark.parametrize(
    ("n_rows", "n_features", "every", "expected"),
    [
        (20, 1, 2, (10,)),
        (240, 1, 2, (40, 120)),
        (1680, 1, 2, (93, 280, 840)),
        (1680, 100, 2, (280, 840)),
        (16200, 1, 2, (300, 900, 2700, 8100)),
        (16200, 1, 50, (900, 2700, 8100)),
    ],
)
def test_automatic_limits_of_rows(n_rows, n_features, every, expected):
    X, y = np.zeros((n_rows, n_features)), np.arange(n_rows) % every == 0
    search = HyperbandSearchCV(Witness(), SPACE, cv=2, n_brackets=1).fit(X, y)
    assert search.schedule_[0].n_resources == expected
    assert search.schedule_.n_candidates == 27


@pytest.mark.parametrize(
    ("min_resources", "resources", "n_candidates"),
    [(200, (400,), 49), (400, (400,), 49), (133, (133, 400), 5)],
)
def test_room_for_one_rung_costs_no_candidates(min_resources, resources, n_candidates):
    search = HyperbandSearchCV(Witness(), SPACE, cv=2, min_resources=min_resources)
    search.fit(np.zeros((800, 1)), np.arange(800) % 2)
    assert search.schedule_[0].n_resources == resources
    assert len(set(search.cv_results_["param_a"])) == n_candidates


def test_resource_of_a_searched_step():
    space = {"model": [Curve(epochs=9), Curve(epochs=9, b=1)], "model__a": Real(0, 1)}
    search = HyperbandSearchCV(Pipeline([("model", Witness())]), space, resource="model__epochs")
    assert search.fit(*numbered_rows()).best_estimator_[-1].n_epochs_ == 9
    space["model"][1].epochs = 12
    with pytest.raises(ValueError, match=r"is 9 or 12\. Give the value"):
        search.fit(*numbered_rows())


@pytest.mark.parametrize(
    ("estimator", "space", "options", "message"),
    [
        (Curve(), SPACE, {"resource": "epoch"}, "Did you mean 'epochs'"),
        (Curve(), SPACE, {"resource": "b"}, "integer parameter.*'b' is 0.0"),
        (Curve(), {"epochs": [3]}, {"resource": "epochs"}, "cannot be searched as well"),
        (Curve(), SPACE, {"resource": "epochs", "min_resources": 30}, "above max_resources=27"),
        (Curve(epochs=-1), SPACE, {"resource": "epochs"}, "that is -1.*max_resources=500"),
        (XGBRegressor(), {}, {"resource": "n_estimators"}, "that is None.*max_resources=500"),
        (Curve(), SPACE, {"max_resources": 61}, "more than the 60 rows"),
        (Curve(), SPACE, {"min_resources": 49}, "above max_resources=48"),
        (Pipeline([("m", Curve())]), {}, {"resource": "epochs"}, "Did you mean 'm__epochs'"),
    ],
)
def test_bad_resource(calls, estimator, space, options, message):
    with pytest.raises(ValueError, match=message):
        HyperbandSearchCV(estimator, space, **options).fit(*numbered_rows())
    assert not calls
