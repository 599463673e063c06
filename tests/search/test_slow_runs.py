"""A booster's search under `max_time` ends on its best setting at a lower learning rate."""

import numpy as np
import pytest
from lightgbm import LGBMRegressor
from searches import assert_same_results
from sklearn.base import clone
from sklearn.datasets import make_friedman1
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import Pipeline

from skhpo import GPBayesSearchCV, Integer, Real, TPESearchCV
from skhpo._results.record import Record
from skhpo._search.planning.priors import LearnerPrior
from skhpo._space import Space
from skhpo._strategy.slow_runs import SlowRuns

X, y = make_friedman1(240, 5, noise=2, random_state=0)
MODEL = LGBMRegressor(verbose=-1, n_jobs=1)
SPACE = {
    "n_estimators": Integer(5, 2000, log=True),
    "learning_rate": Real(0.005, 0.5, log=True),
    "num_leaves": Integer(3, 16),
}
each_kind = pytest.mark.parametrize("kind", [GPBayesSearchCV, TPESearchCV])


@pytest.fixture
def clock(monkeypatch):
    """A time that passes only in fits, by one second for each of their rounds."""
    now, store = [1.0], Record.store

    def timed_store(record, job, outcome):
        outcome.work = outcome.fit_time = outcome.curve.rounds[-1] if outcome.curve else 30
        outcome.score_time = 0.0
        now[0] += outcome.fit_time
        store(record, job, outcome)

    monkeypatch.setattr(Record, "store", timed_store)
    for module in ("_search.base", "_search.running.slow_run_pace", "_evaluation.workers.dispatch"):
        monkeypatch.setattr(f"skhpo.{module}.time", lambda: now[0])
    return now


def fit(kind, space=SPACE, **options):
    options = {"n_iter": 500, "max_time": 3000, "cv": 3, "random_state": 0} | options
    return kind(MODEL, space, **options).fit(X, y)


def is_slower(params, other):
    is_alike = params["num_leaves"] == other["num_leaves"]
    return is_alike and other["learning_rate"] > 1.25 * params["learning_rate"]


@each_kind
def test_the_last_candidate_is_a_slower_one_that_ends_about_in_time(kind, clock):
    search = fit(kind)
    *earlier, last = search.cv_results_["params"]
    assert search.cv_results_["status"][-1] == "complete"
    assert any(is_slower(last, other) for other in earlier)
    assert 0.6 * 3000 < clock[0] < 1.3 * 3000
    plain = cross_val_score(clone(MODEL).set_params(**last), X, y, cv=3)
    assert search.cv_results_["mean_test_score"][-1] == plain.mean()
    # Up to there, it is the search without a limit.
    unlimited = fit(kind, max_time=None, n_iter=len(earlier)).cv_results_["params"]
    assert [p["learning_rate"] for p in earlier] == [p["learning_rate"] for p in unlimited]


@each_kind
def test_every_thirtieth_candidate_is_a_slower_one(kind):
    found = fit(kind, n_iter=30, max_time=None).cv_results_
    *earlier, last = found["params"]
    assert len(earlier) == 29
    assert found["status"][-1] == "complete"
    assert any(is_slower(last, other) for other in earlier)


@each_kind
def test_a_limit_that_is_not_reached_changes_nothing(kind, clock):
    unlimited = fit(kind, n_iter=12, max_time=None)
    limited = fit(kind, n_iter=12, max_time=1.6 * clock[0])
    assert_same_results(limited.cv_results_, unlimited.cv_results_)


@pytest.mark.parametrize(
    "change", [{"learning_rate": [0.1]}, {"n_estimators": [40]}, {"n_estimators": Integer(2, 5)}]
)
def test_a_slow_run_stays_in_the_space(change):
    space = SPACE | change
    for params in fit(GPBayesSearchCV, space, max_time=0.4).cv_results_["params"]:
        for name, allowed in space.items():
            is_listed = isinstance(allowed, list)
            value = params[name]
            assert value in allowed if is_listed else allowed.low <= value <= allowed.high


@pytest.mark.parametrize(
    "constraint",
    [
        lambda params: params["learning_rate"] > 0.08,
        lambda params: params["learning_rate"] > 0.04,
        lambda params: params["n_estimators"] < 40,
    ],
)
def test_a_constraint_is_obeyed_and_wastes_no_time(constraint, clock):
    search = fit(TPESearchCV, constraint=constraint)
    assert all(map(constraint, search.cv_results_["params"]))
    assert 0.75 * 3000 < clock[0] < 1.3 * 3000


@pytest.mark.parametrize("rates", [[0.1, 0.001], [0.3, 0.01, 0.1], [0.1, 0.05]])
def test_listed_rates_neither_waste_the_time_nor_overrun_it(rates, clock):
    search = fit(TPESearchCV, SPACE | {"learning_rate": rates, "num_leaves": Integer(3, 200)})
    assert 0.75 * 3000 < clock[0] < 1.3 * 3000
    settings = [(p["learning_rate"], p["num_leaves"]) for p in search.cv_results_["params"]]
    assert len(set(settings)) == len(settings)


def test_there_is_none_while_another_learner_is_ahead(clock, monkeypatch):
    last, taken = SlowRuns.last, []
    monkeypatch.setattr(SlowRuns, "last", lambda *arguments: taken.extend(last(*arguments)) or [])
    boosters = {"model": [MODEL]} | {f"model__{name}": each for name, each in SPACE.items()}
    space = [boosters, {"model": [Ridge()], "model__alpha": Real(1e-3, 1, log=True)}]
    search = TPESearchCV(Pipeline([("model", Ridge())]), space, n_iter=500, max_time=6000, cv=3)
    search.set_params(random_state=0).fit(X, X.sum(axis=1) + y / 30)
    assert isinstance(search.best_params_["model"], Ridge)
    assert not taken and clock[0] > 6000


@pytest.mark.parametrize("stops", [False, True])
def test_spare_time_buys_other_slow_runs_unless_a_callback_has_stopped(stops, clock, monkeypatch):
    last, runs = SlowRuns.last, []

    def last_and_stop_the_clock(*arguments):
        if rows := last(*arguments):
            runs.extend((row.params["learning_rate"], row.params["num_leaves"]) for row in rows)
            monkeypatch.setattr(
                "skhpo._search.running.slow_run_pace.time", lambda now=clock[0]: now
            )
            assert len(set(runs)) == len(runs)
        return rows

    monkeypatch.setattr(SlowRuns, "last", last_and_stop_the_clock)
    fit(TPESearchCV, callback=lambda row: stops and bool(runs))
    assert len(runs) == 1 if stops else len(runs) > 1


def test_a_callback_stops_the_search_without_one(clock):
    fit(GPBayesSearchCV, callback=lambda row: clock[0] > 600)
    assert clock[0] < 1500


def test_unusual_settings_are_held_back_until_the_best_row_has_them():
    space = Space({"min_child_samples": Integer(2, 2000, log=True)})
    usual, large, _ = points = np.array([[0.5, 0.2], [0.5, 0.7], [0.5, 1]])  # 7, 230 and 2000
    prior = LearnerPrior(MODEL, space, 5000, 10)
    before, after = prior.oddity(points, usual), prior.oddity(points, large)
    assert 0 == before[0] < before[1] < before[2]
    assert 0 == after[0] == after[1] < after[2] < before[2]
