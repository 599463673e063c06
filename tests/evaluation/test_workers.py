"""Speculation, time-outs and the end of a search, on threads and on processes."""

import itertools
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
import warnings
from pathlib import Path

import numpy as np
import pytest
from fakes import Shift
from joblib import parallel_config
from searches import assert_same_results, each_search, make
from sklearn import config_context, get_config
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from skhpo import BlockedGridSearchCV, Integer, Real, TPESearchCV
from skhpo._evaluation.workers import calls, dispatch, processes, spare
from skhpo._search.running.progress import Progress

pytestmark = pytest.mark.filterwarnings("ignore:Most of the")

X = np.random.default_rng(0).normal(size=(180, 2))
y = np.sin(3 * X[:, 0]) + np.random.default_rng(1).normal(size=180) / 3
ONE_SPLIT = [(np.arange(90), np.arange(90, 180))]
FITS = []


class Uneven(BaseEstimator):
    """Sleeps at random for up to `naps` seconds, and misbehaves where `a` is in `trouble`."""

    def __init__(self, a=0.0, naps=0.0, trouble=None, folder=None):
        self.a, self.naps, self.trouble, self.folder = a, naps, trouble, folder

    def fit(self, X, y):
        FITS.append(self.a)
        time.sleep(np.random.default_rng().uniform(0, self.naps))
        if self.folder:
            Path(self.folder, f"{self.a} {os.getpid()}").touch()
        match (self.trouble or {}).get(self.a):
            case "hangs":
                time.sleep(600)
            case "loops":
                for _ in range(60_000):
                    time.sleep(0.01)
            case "exits":
                sys.exit(3)
        return self

    def score(self, X, y):
        return -abs(self.a - 0.6) + np.sin(50 * self.a * y.sum()) / 20


@pytest.fixture
def eager(monkeypatch):
    """Guess at once, however quick the fits and however few the cores."""
    monkeypatch.setattr(spare, "QUICK_SECONDS", 0)
    monkeypatch.setattr(dispatch, "POLL_SECONDS", 0.001)
    monkeypatch.setattr(calls, "cpu_count", lambda: 32)


def on_threads(search, n_jobs):
    before = threading.active_count()
    with parallel_config("threading"):
        search = clone(search).set_params(n_jobs=n_jobs).fit(X, y)
    assert threading.active_count() <= before
    return search


@each_search
def test_guesses_count_as_fits_and_change_no_result(kind, eager):
    grid = kind == "BlockedGridSearchCV"
    space = {"a": np.linspace(0, 1, 6) if grid else Real(0, 1)}
    options = {"min_resources": 16} if kind == "HyperbandSearchCV" else {}
    search = make(kind, Uneven(), space, n_iter=14, cv=5, racing=True, refit=False, **options)
    alone = clone(search).fit(X, y)
    for n_jobs in (2, 8, 32):
        FITS.clear()
        many = on_threads(search.set_params(estimator__naps=0.004 * n_jobs**0.7), n_jobs)
        assert_same_results(many.cv_results_, alone.cv_results_)
        assert many.n_fits_ == len(FITS) >= alone.n_fits_
    assert grid or many.n_fits_ > alone.n_fits_


@pytest.mark.parametrize("kind", ["TPESearchCV", "HyperbandSearchCV"])
def test_guessed_curves_and_checkpoints_change_no_result(kind, eager):
    space, options = {"learning_rate": Real(0.05, 1, log=True)}, {"n_iter": 10}
    if kind == "TPESearchCV":
        space["max_iter"] = Integer(1, 30)
    else:
        options = {"resource": "max_iter", "min_resources": 2, "max_resources": 18}
    model = HistGradientBoostingRegressor(max_depth=2, max_bins=16)
    search = make(kind, model, space, cv=5, refit=False, **options)
    many, alone = on_threads(search, 8), search.fit(X, y)
    assert_same_results(many.cv_results_, alone.cv_results_)
    assert many.n_fits_ > alone.n_fits_


def test_a_journal_keeps_guesses_for_a_longer_search(eager, tmp_path):
    search = make("TPESearchCV", Uneven(naps=0.03), {"a": Real(0, 1)}, n_iter=10, refit=False)
    whole = clone(search).set_params(n_iter=14).fit(X, y)
    short = on_threads(search.set_params(journal=tmp_path / "j.db"), 16)
    longer = search.set_params(n_iter=14).fit(X, y)
    assert_same_results(longer.cv_results_, whole.cv_results_)
    assert len(short.cv_results_["params"]) == 10
    assert longer.n_fits_ < whole.n_fits_


@pytest.mark.parametrize("kind", ["GPBayesSearchCV", "TPESearchCV"])
def test_a_journal_with_guesses_resumes_on_any_number_of_workers(kind, eager, tmp_path):
    def interrupt(row):
        if next(n_reports) % 7 == 6:
            raise KeyboardInterrupt

    search = make(kind, Uneven(), {"a": Real(0, 1)}, n_iter=24, cv=5, refit=False)
    whole, n_reports = clone(search).fit(X, y), itertools.count()
    search.set_params(estimator__naps=0.03, journal=tmp_path / "j.db", callback=interrupt)
    for n_jobs in (32, 2, 8):
        with pytest.raises(KeyboardInterrupt):
            on_threads(search, n_jobs)
    resumed = on_threads(search.set_params(callback=None), 8)
    assert_same_results(resumed.cv_results_, whole.cv_results_)


class Drawing(Uneven):
    def score(self, X, y):
        return self.drawn_

    def fit(self, X, y):
        self.drawn_ = np.random.rand()  # noqa: NPY002
        return self


@pytest.mark.parametrize("options", [{"n_jobs": 2}, {"fit_timeout": 600}])
def test_processes_seed_the_global_generator_as_one_process_does(options, monkeypatch):
    # Other tests may have left threads here, which would keep this process from seeding it.
    monkeypatch.setattr(threading, "enumerate", lambda: [threading.current_thread()])
    search = BlockedGridSearchCV(Drawing(), {"a": [0, 1]}, cv=2, random_state=0)
    moved = clone(search).set_params(**options).fit(X, y)
    assert_same_results(moved.cv_results_, search.fit(X, y).cv_results_)


def test_threads_get_the_configuration_and_leave_the_warning_filters():
    def memory(model, X, y):
        return get_config()["working_memory"]

    search = BlockedGridSearchCV(Uneven(naps=0.01), {"a": range(8)}, scoring=memory, refit=False)
    before = list(warnings.filters)
    with config_context(working_memory=77):
        assert set(on_threads(search, 8).cv_results_["mean_test_score"]) == {77}
    assert warnings.filters == before


def test_guesses_that_raise_do_not_stop_the_search(eager):
    class Picky(Uneven):
        def score(self, X, y):
            seen.add(key := (self.a, y.sum()))
            if allowed and key not in allowed:
                raise ValueError("never asked for")
            return super().score(X, y)

    seen, allowed = set(), set()
    search = make("GPBayesSearchCV", Picky(naps=0.02), {"a": Real(0, 1)}, error_score="raise")
    alone = clone(search).fit(X, y)
    allowed |= seen
    assert_same_results(on_threads(search, 16).cv_results_, alone.cv_results_)
    assert seen > allowed


def test_nothing_is_guessed_inside_another_worker(eager):
    search = make("TPESearchCV", Uneven(naps=0.02), {"a": Real(0, 1)}, refit=False)
    with parallel_config("threading", nesting_level=1):
        nested = clone(search).set_params(n_jobs=8).fit(X, y)
    assert nested.n_fits_ == search.fit(X, y).n_fits_


def test_only_a_search_without_a_seed_plans_for_its_workers(monkeypatch):
    def third_round(n_jobs, **options):
        sizes.clear()
        on_threads(TPESearchCV(Uneven(), {"a": Real(0, 1)}, n_iter=48, **options), n_jobs)
        return sizes[2]

    sizes = []
    monkeypatch.setattr(Progress, "start_round", lambda self, jobs: sizes.append(len(jobs)))
    assert third_round(12, random_state=0) == third_round(1) == 4
    assert third_round(12) == 12


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_an_exit_fails_its_candidate_only(backend):
    model = Uneven(trouble={1: "exits"})
    search = BlockedGridSearchCV(model, {"a": range(4)}, cv=2, n_jobs=2)
    with parallel_config(backend), pytest.warns(FitFailedWarning, match=r"sys.exit\(3\)"):
        search.fit(X, y)
    assert list(search.cv_results_["status"]) == ["complete", "failed", "complete", "complete"]


def test_a_fit_that_hangs_is_killed_once_and_nothing_is_left(tmp_path):
    before = set(multiprocessing.active_children()), set(threading.enumerate())
    model = Uneven(trouble={1: "hangs"}, folder=tmp_path)
    search = BlockedGridSearchCV(model, {"a": [0, 1]}, cv=3, fit_timeout=1, refit=False)
    with pytest.warns(FitFailedWarning, match="killed after fit_timeout=1 s"):
        search.fit(X, y)
    assert list(search.cv_results_["status"]) == ["complete", "failed"]
    assert len(list(tmp_path.glob("1 *"))) == 1
    expected = cross_val_score(Uneven(a=0), X, y, cv=3).mean()
    assert search.best_score_ == pytest.approx(expected)
    assert set(multiprocessing.active_children()) <= before[0]
    assert set(threading.enumerate()) <= before[1]


def test_a_step_that_hangs_costs_each_candidate_one_time_limit(monkeypatch):
    def run(self, function, flag):
        task = function.args[2]
        if pickle.loads(pickle.dumps(task)).fits[0].members[0].params["shift__by"]:
            killed.append(task)
            raise calls.TimedOut("It was killed.")
        return function.args[1](*pickle.loads(pickle.dumps(function.args[2:])))

    killed = []
    monkeypatch.setattr(processes.TimedWorkers, "_run", run)
    grid = {"shift__by": [0, 1], "uneven__a": [0, 1]}
    search = BlockedGridSearchCV(make_pipeline(Shift(), Uneven()), grid, cv=5, fit_timeout=1)
    with pytest.warns(FitFailedWarning, match="timed out"):
        search.fit(X, y)
    assert list(search.cv_results_["status"]) == ["complete", "complete", "failed", "failed"]
    assert len(killed) == 2


def test_a_recall_waits_for_an_import_and_holds_even_if_it_is_caught(tmp_path, monkeypatch):
    def fit():
        __import__("slow_library")
        try:
            for _ in range(6000):
                time.sleep(0.01)
        except KeyboardInterrupt:
            raise TypeError from None

    (tmp_path / "slow_library.py").write_text("import time\nfor _ in range(20): time.sleep(0.01)")
    monkeypatch.syspath_prepend(tmp_path)
    (flag := tmp_path / "flag").touch()
    assert processes._run_until_recalled(flag, fit).interrupted
    assert sys.modules.pop("slow_library")


@each_search
def test_ctrl_c_is_not_mistaken_for_the_error_that_a_library_makes_of_it(kind):
    def callback(row):
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            raise TypeError from None

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            make(kind, Uneven(), {"a": range(4)}, callback=callback).fit(X, y)
    finally:
        signal.signal(signal.SIGINT, handler)


def test_the_fits_that_check_a_warm_start_have_the_time_limit_too(tmp_path, monkeypatch):
    def hang(*_):
        raise calls.TimedOut("It was killed.")

    options = {"n_iter": 3, "journal": tmp_path / "j.db", "warm_start": True}
    search = make("TPESearchCV", Uneven(), {"a": Real(0, 1)}, **options).fit(X, y)
    monkeypatch.setattr(processes.TimedWorkers, "_run", hang)
    FITS.clear()
    with pytest.raises(ValueError, match="repeating some of them gave others"):
        clone(search).set_params(fit_timeout=1).fit(X, y)
    assert not FITS


def test_threads_refuse_a_timeout_before_any_fit():
    FITS.clear()
    with pytest.raises(ValueError, match="cannot kill a fit"):
        on_threads(BlockedGridSearchCV(Uneven(), {"a": [0, 1]}, fit_timeout=1), 2)
    assert not FITS


@pytest.mark.parametrize("trouble", ["loops", "hangs"])
def test_time_is_up_without_waiting_for_a_fit_that_cannot_win(trouble, tmp_path, monkeypatch):
    started = property(lambda self: self.at < np.inf and len(list(tmp_path.iterdir())) == 2)
    monkeypatch.setattr(dispatch.Deadline, "passed", started)
    model = Uneven(trouble={1: trouble}, folder=tmp_path)
    search = BlockedGridSearchCV(model, {"a": [0, 1]}, cv=ONE_SPLIT, n_jobs=2, max_time=1e6)
    assert search.fit(X, y).cv_results_["params"] == [{"a": 0}]
    assert search.n_fits_ == 2


def test_scores_from_a_journal_are_enough_to_stop_on_time(tmp_path, monkeypatch):
    (folder := tmp_path / "started").mkdir()
    model = Uneven(trouble={1: "loops"}, folder=folder)
    options = {"cv": ONE_SPLIT, "journal": tmp_path / "j.db", "refit": False}
    search = BlockedGridSearchCV(model, {"a": [0]}, **options).fit(X, y)
    started = property(lambda self: self.at < np.inf and any(folder.glob("1 *")))
    monkeypatch.setattr(dispatch.Deadline, "passed", started)
    search.set_params(param_grid={"a": [0, 1]}, n_jobs=2, max_time=1e6)
    assert search.fit(X, y).cv_results_["params"] == [{"a": 0}]
