"""With sampler="tpe": where candidates start, which rungs are given up, and what is reported."""

from collections import Counter

import numpy as np
import pytest
from learners import TEXTBOOK, assert_sound_winner, by_epochs, steady
from sklearn.datasets import make_classification
from sklearn.linear_model import Ridge
from sklearn.svm import SVC

from skhpo import GPBayesSearchCV, HyperbandSearchCV, Real


def starts_by_resource(search):
    results = search.cv_results_
    return Counter(results["n_resources"][results["rung"] == 0].tolist())


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"racing": False},
        {"n_sweeps": 2, "n_brackets": 3},
        {"space": {"a": range(5)}},
        {"callback": lambda row: row["n_resources"] == 3},
        {"callback": lambda row: row["n_resources"] == 3, **TEXTBOOK},
    ],
)
def test_the_schedule_says_what_ran(options):
    search = by_epochs(**options)
    ran = Counter(
        zip(*map(search.cv_results_.get, ("bracket", "rung", "n_resources")), strict=True)
    )
    assert ran == Counter(
        {
            (number, rung, bracket.n_resources[rung]): n
            for number, bracket in enumerate(search.schedule_)
            for rung, n in enumerate(bracket.n_candidates)
        }
    )
    assert search.schedule_.cost == search.cv_results_["n_resources"].sum()
    assert search.schedule_.n_candidates == len(set(search.cv_results_["param_a"]))


@pytest.mark.parametrize("n_sweeps", [1, 2])
def test_as_many_candidates_as_the_textbook_on_no_lower_rungs(n_sweeps):
    starts = starts_by_resource(by_epochs(n_sweeps=n_sweeps))
    so_far = np.cumsum([starts[resource] for resource in (1, 3, 9, 27)])
    assert (so_far <= n_sweeps * np.array([27, 39, 45, 49])).all()
    assert so_far[-1] == n_sweeps * 49


def test_fewer_brackets_start_only_on_the_lowest_rungs():
    assert set(starts_by_resource(by_epochs(n_brackets=2))) == {1, 3}


def test_the_first_complete_candidate_is_early_and_good():
    for seed in range(4):
        results = by_epochs(cv=5, random_state=seed).cv_results_
        first = np.flatnonzero(results["n_resources"] == 27)[0]
        assert results["status"][first] == "complete"
        assert results["n_resources"][:first].sum() < 2 * 27
        assert results["param_a"][first] == pytest.approx(0.7, abs=0.05)


def test_a_rung_that_predicts_nothing_is_given_up():
    def noisy_start(a, epochs, fold):
        return np.sin(1e5 * a) if epochs == 1 else steady(a, epochs, fold)

    def n_lowest(curve):
        runs = [by_epochs(curve, n_sweeps=2, random_state=seed) for seed in range(3)]
        return np.mean([starts_by_resource(search)[1] for search in runs])

    assert n_lowest(noisy_start) < 0.7 * n_lowest(lambda a, epochs, fold: -abs(a - 0.7))


def test_rungs_that_save_no_work_are_given_up():
    X = np.random.default_rng(0).normal(size=(3000, 2))
    search = HyperbandSearchCV(Ridge(), cv=3, random_state=0).fit(X, X.sum(axis=1))
    assert starts_by_resource(search)[search.max_resources_] > 49 / 2


def test_follows_a_best_setting_that_moves_with_the_resource():
    def curve(a, epochs, fold):
        return -((a - (0.9 - 0.2 * np.log(epochs) / np.log(3))) ** 2)

    for seed in range(4):
        search = by_epochs(curve, random_state=seed)
        assert_sound_winner(search)
        assert search.best_params_["a"] == pytest.approx(0.3, abs=0.04)


@pytest.mark.parametrize("n_brackets", [1, None])
def test_a_known_learner_begins_with_the_starts_of_the_other_searches(n_brackets):
    X, y = make_classification(300, 10, random_state=0)
    space = {"C": Real(0.01, 100, log=True), "gamma": Real(1e-4, 1, log=True)}
    ours = HyperbandSearchCV(SVC(), space, cv=2, n_brackets=n_brackets).fit(X, y)
    theirs = GPBayesSearchCV(SVC(), space, cv=2, n_iter=3).fit(X, y)
    assert ours.cv_results_["params"][:3] == theirs.cv_results_["params"]
