"""Who goes on, who wins, and what a round holds."""

import gc
from itertools import count

import numpy as np
import pytest
from fakes import numbered_rows
from learners import TEXTBOOK, TRAINED, Curve, assert_sound_winner, by_epochs, rungs, steady
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import LeaveOneOut, ShuffleSplit

from skhpo import HyperbandSearchCV, Real
from skhpo._evaluation.workers.dispatch import Deadline
from skhpo._search.running.progress import Progress

each_mode = pytest.mark.parametrize("mode", [{}, TEXTBOOK], ids=["default", "textbook"])


def values(search, rows):
    return {search.cv_results_["params"][row]["a"] for row in rows}


@pytest.mark.parametrize("options", [{"sampler": "random"}, {"n_brackets": 1, "n_sweeps": 2}])
def test_without_racing_the_best_third_goes_on(options):
    def erratic(a, epochs, fold):
        return np.sin(1000 * a * epochs + fold)

    search = by_epochs(erratic, racing=False, **options)
    found, means = rungs(search), search.cv_results_["mean_test_score"]
    assert set(search.cv_results_["status"]) == {"complete"}
    for (bracket, rung), rows in found.items():
        if rung:
            below = sorted(found[bracket, rung - 1], key=lambda row: -means[row])
            assert values(search, rows) == values(search, below[: len(below) // 3])


def test_racing_finds_the_same_winners_with_fewer_fits():
    losses, shares = [], []
    for seed in range(8):
        raced, full = (
            by_epochs(sampler="random", racing=racing, cv=5, random_state=seed)
            for racing in (True, False)
        )
        assert_sound_winner(raced)
        losses.append(full.best_score_ - raced.best_score_)
        shares.append(raced.n_fits_ / full.n_fits_)
    assert np.median(losses) == 0
    assert max(losses) < 0.01
    assert max(shares) < 0.45


def test_racing_spends_more_where_folds_disagree():
    def n_fits(noise):
        def curve(a, epochs, fold):
            return a + noise * np.sin((1 + fold) * 1000 * a)

        runs = [by_epochs(curve, sampler="random", cv=5, random_state=s) for s in range(6)]
        results = [search.cv_results_ for search in runs]
        return np.mean([r["n_splits_evaluated"][r["n_resources"] < 27].sum() for r in results])

    # One split for each of the 61 rows, and two more at each resource to show how scores vary.
    assert n_fits(0.001) == 61 + 3 * 2
    assert n_fits(0.5) > 1.1 * n_fits(0.001)


@each_mode
def test_later_brackets_find_the_slow_starters_that_halving_drops(mode):
    def curve(a, epochs, fold):
        """Above 0.6 a candidate ends best, but lags until its twentieth epoch."""
        return (1 if epochs >= 20 else 0.01 * epochs) if a > 0.6 else 0.5 + 0.1 * np.sin(40 * a)

    def n_found(**options):
        runs = [by_epochs(curve, random_state=seed, cv=2, **mode, **options) for seed in range(8)]
        return sum(search.best_score_ == 1 for search in runs)

    assert n_found(n_brackets=1, n_sweeps=4) == 0
    assert n_found() >= 7


def test_tpe_proposes_later_brackets_near_the_optimum():
    def distance(sampler):
        found = []
        for seed in range(4):
            results = by_epochs(sampler=sampler, random_state=seed).cv_results_
            later = (results["bracket"] > 0) & (results["rung"] == 0)
            found += list(abs(results["param_a"][later] - 0.7))
        return np.median(found)

    assert distance("tpe") < distance("random") / 2


def test_proposals_do_not_follow_low_rungs_that_mislead():
    def curve(a, epochs, fold):
        """Like a learning rate: the best value falls as training goes on."""
        return -abs(a - {1: 1.0, 3: 0.9, 9: 0.4, 27: 0.3}[epochs])

    for seed in range(4):
        results = by_epochs(curve, n_sweeps=2, random_state=seed).cv_results_
        widest = (results["bracket"] == 4) & (results["rung"] == 0)
        assert np.median(results["param_a"][widest].data) == pytest.approx(0.3, abs=0.15)


@each_mode
def test_a_lucky_score_at_a_low_resource_never_wins(mode):
    search = by_epochs(lambda a, epochs, fold: a - epochs, **mode)
    ranks, resources = (search.cv_results_[key] for key in ("rank_test_score", "n_resources"))
    assert_sound_winner(search)
    assert ranks[resources == 27].max() < ranks[resources < 27].min()


@each_mode
@pytest.mark.parametrize("from_epoch", [1, 3, 9, 27])
@pytest.mark.parametrize("on_fold", [0, 40])
def test_a_failed_candidate_gives_way_to_the_next(mode, from_epoch, on_fold):
    def curve(a, epochs, fold):
        return np.nan if a > 0.5 and epochs >= from_epoch and fold == on_fold else a

    with pytest.warns(FitFailedWarning):
        search = by_epochs(curve, n_brackets=1, **mode)
    results = search.cv_results_
    assert_sound_winner(search)
    assert search.best_params_["a"] == max(a for a in results["param_a"] if a <= 0.5)
    for row in np.flatnonzero(results["status"] == "failed"):
        same = results["param_a"] == results["param_a"][row]
        assert results["n_resources"][same].max() == results["n_resources"][row]


@each_mode
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.FitFailedWarning")
def test_raises_if_nothing_works_at_the_full_resource(mode):
    with pytest.raises(ValueError, match="All candidates failed"):
        by_epochs(lambda a, epochs, fold: a if epochs < 27 else np.inf, **mode)


@each_mode
@pytest.mark.parametrize("size", [1, 2, 12, 30, 45])
def test_a_small_space_repeats_no_row(mode, size):
    choices = np.linspace(0.7, 0, size).tolist()
    search = by_epochs(
        lambda a, epochs, fold: a, {"a": choices}, n_sweeps=2, continuation="always", **mode
    )
    rows = [(params["a"], params["epochs"]) for params in search.cv_results_["params"]]
    assert len(rows) == len(set(rows))
    assert {a for a, _ in rows} == set(choices)
    assert search.best_params_ == {"a": 0.7, "epochs": 27}


@each_mode
def test_a_small_space_gives_dropped_candidates_a_second_chance(mode):
    search = by_epochs(lambda a, epochs, fold: a if epochs < 27 else -a, {"a": range(5)}, **mode)
    assert search.best_params_["a"] == 0


@each_mode
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.FitFailedWarning")
def test_whenever_time_runs_out_the_winner_is_complete(monkeypatch, mode):
    def curve(a, epochs, fold):
        return np.nan if 0.69 < a < 0.73 and epochs == 27 else steady(a, epochs, fold)

    for n_checks in (0, 1, 2, 5, 30, 45, 60, 75, 90, 110, 140):
        clock = count()
        passed = property(lambda self, c=clock, n=n_checks: self.at < np.inf and next(c) >= n)
        monkeypatch.setattr(Deadline, "passed", passed)
        search = by_epochs(curve, max_time=1e6, n_sweeps=5, continuation="always", **mode)
        assert_sound_winner(search)
        assert search.n_fits_ <= n_checks + 12
        expected = np.mean([steady(search.best_params_["a"], 27, fold) for fold in (0, 20, 40)])
        assert search.best_score_ == pytest.approx(expected)


@each_mode
def test_checkpoints_of_dropped_candidates_are_freed(mode):
    held = {}

    def curve(a, epochs, fold):
        if epochs not in held:
            gc.collect()
            held[epochs] = len({model.a for model in TRAINED})
        return a

    search = by_epochs(curve, n_brackets=1, continuation="always", refit=False, **mode)
    assert held == {1: 1, 3: 9, 9: 3, 27: 1}
    assert search.best_params_["epochs"] == 27
    assert not TRAINED


@pytest.mark.parametrize("cv", [5, ShuffleSplit(1)], ids=["5 splits", "1 split"])
@pytest.mark.parametrize("mode", [{}, {"sampler": "random"}, {"racing": False}, TEXTBOOK])
def test_rounds_keep_two_workers_busy(monkeypatch, mode, cv):
    rounds = []
    monkeypatch.setattr(Progress, "start_round", lambda self, jobs: rounds.append(jobs))
    results = by_epochs(cv=cv, **mode).cv_results_
    assert any(len({results["bracket"][job.row] for job in jobs}) > 1 for jobs in rounds)
    elapsed = work = 0
    for jobs in rounds:
        loads = [0, 0]
        for cost in sorted((results["n_resources"][job.row] for job in jobs), reverse=True):
            loads[np.argmin(loads)] += cost
        elapsed, work = elapsed + max(loads), work + sum(loads)
    assert work / elapsed > 1.6


def test_many_splits_take_few_rounds(monkeypatch):
    rounds = []
    monkeypatch.setattr(Progress, "start_round", lambda self, jobs: rounds.append(jobs))
    assert_sound_winner(by_epochs(cv=LeaveOneOut(), n_brackets=1))
    assert len(rounds) < 25


def test_a_callable_refit_chooses_among_full_resource_rows():
    search = by_epochs(refit=lambda results: int(np.argmin(results["mean_test_score"])))
    assert set(search.cv_results_["status"]) == {"complete"}
    assert search.best_estimator_.n_epochs_ == 27


def test_conditions_and_the_constraint_hold_in_all_brackets():
    space = [{"a": Real(0, 1)}, {"a": Real(0, 1), "b": [1, 2]}]
    search = HyperbandSearchCV(
        Curve(), space, resource="epochs", constraint=lambda params: params["a"] < 0.6
    ).fit(*numbered_rows())
    assert len(set(search.cv_results_["param_a"])) == 49
    assert search.cv_results_["param_a"].max() < 0.6
