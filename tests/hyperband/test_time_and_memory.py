"""A winner is complete within `max_time`, by a simulated clock, and checkpoints fit in memory."""

import gc
from types import SimpleNamespace

import numpy as np
import pytest
from fakes import numbered_rows
from learners import TEXTBOOK, TRAINED, Curve, assert_sound_winner
from sklearn import config_context
from sklearn.ensemble import RandomForestRegressor

from skhpo import HyperbandSearchCV, Real
from skhpo._evaluation.checkpoints import Checkpoints

each_mode = pytest.mark.parametrize("mode", [{}, TEXTBOOK], ids=["default", "textbook"])


@pytest.fixture
def clock(monkeypatch):
    """Only a `Slow` fit moves it."""
    monkeypatch.setattr(Slow, "clock", clock := SimpleNamespace(now=1.0))
    for name in (
        "_search.base.time",
        "_search.running.completion_pace.time",
        "_evaluation.workers.dispatch.time",
        "_evaluation.final_step.perf_counter",
    ):
        monkeypatch.setattr(f"skhpo.{name}", lambda: clock.now)
    return clock


class Slow(Curve):
    """A full fit takes `1 + a * b` seconds."""

    clock = None

    def fit(self, X, y):
        self.clock.now += (1 + self.a * self.b) * self.epochs / 27
        return super().fit(X, y)


class Heavy(Curve):
    def partial_fit(self, X, y):
        self.weights_ = np.zeros(2**17)  # 1 MiB
        return super().partial_fit(X, y)


def search_for(estimator, **options):
    options = {"resource": "epochs", "min_resources": 1, "refit": False, "cv": 5} | options
    search = HyperbandSearchCV(estimator, {"a": Real(0, 1)}, random_state=0, **options)
    return search.fit(*numbered_rows())


@each_mode
@pytest.mark.parametrize("max_time", [6, 7.5, 10, 14, 20, 33])
def test_a_winner_is_complete_in_time(clock, mode, max_time):
    assert_sound_winner(search_for(Slow(), max_time=max_time, n_sweeps=9, **mode))
    assert 0.6 * max_time < clock.now - 1 <= max_time


@each_mode
def test_a_candidate_that_would_take_too_long_gives_way(clock, mode):
    estimator = Slow(b=4, curve=lambda a, epochs, fold: a)
    search = search_for(estimator, max_time=24, n_sweeps=9, **mode)
    assert_sound_winner(search)
    assert clock.now - 1 <= 24
    assert search.best_params_["a"] > 0.4


@each_mode
def test_checkpoints_stay_within_the_limit_and_change_no_score(mode):
    def run(working_memory):
        held = []

        def curve(a, epochs, fold):
            held.append(len(TRAINED))
            return a * epochs

        gc.collect()
        with config_context(working_memory=working_memory):
            search = search_for(Heavy(curve=curve), continuation="always", cv=2, **mode)
        return max(held), search.cv_results_["mean_test_score"].tolist()

    (n_within, scores), (n_unlimited, expected) = run(4), run(1024)
    assert n_within <= 4 < n_unlimited
    assert scores == expected


def test_the_native_memory_of_trees_counts():
    X = np.random.default_rng(0).random((2000, 2))
    forest = RandomForestRegressor(5, random_state=0).fit(X, X[:, 0])
    states = [tree.tree_.__getstate__() for tree in forest]
    n_bytes = sum(state["nodes"].nbytes + state["values"].nbytes for state in states)
    for limit, is_kept in (0.9 * n_bytes, False), (1.1 * n_bytes, True):
        checkpoints = Checkpoints(limit)
        checkpoints.put(0, 0, (5, forest))
        assert (checkpoints.get(0, 0)[1] is forest) == is_kept
