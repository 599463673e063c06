import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
from fakes import Bowl, numbered_rows
from searches import assert_same_results, each_search, make
from sklearn.base import clone
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer, mean_pinball_loss
from sklearn.model_selection import KFold, cross_validate
from sklearn.tree import ExtraTreeRegressor

from skhpo import BlockedGridSearchCV, Real, TPESearchCV, read_journal
from skhpo._evaluation.jobs import Problem, Request, Rounds, Split
from skhpo._evaluation.journal import keys, store
from skhpo._evaluation.journal.entries import Entry
from skhpo._evaluation.journal.recorder import Recorder
from skhpo._results.outcome import Curve, Job, Outcome

X, y = numbered_rows(180)
SPACE = {"a": range(6), "b": [0.0, 0.5]}


@pytest.fixture
def journal(tmp_path):
    return tmp_path / "search.db"


def entries(journal):
    return len(read_journal(journal)["split"])


@each_search
@pytest.mark.parametrize("random_state", [0, None])
def test_a_second_run_fits_nothing(kind, random_state, journal):
    options = {"cv": KFold(3, shuffle=True), "return_train_score": True}
    tree, space = ExtraTreeRegressor(), {"max_depth": range(1, 7), "min_samples_leaf": [1, 3]}
    first = make(kind, tree, space, journal=journal, random_state=random_state, **options)
    first.fit(X, y)
    n_entries = entries(journal)
    second = clone(first).fit(X, y)
    assert second.n_fits_ == 0 and entries(journal) == n_entries
    assert_same_results(second.cv_results_, first.cv_results_)
    assert list(second.cv_results_["mean_fit_time"]) == list(first.cv_results_["mean_fit_time"])
    assert second.best_estimator_.random_state == first.best_estimator_.random_state
    assert [path.name for path in journal.parent.iterdir()] == [journal.name]


def test_a_longer_search_and_a_wider_grid_reuse_what_they_can(journal):
    search = TPESearchCV(Ridge(), {"alpha": Real(0, 9)}, n_iter=20, random_state=0, journal=journal)
    n_first = search.fit(X, y).n_fits_
    plain = clone(search).set_params(n_iter=30, journal=None).fit(X, y)
    assert_same_results(search.set_params(n_iter=30).fit(X, y).cv_results_, plain.cv_results_)
    assert search.n_fits_ < plain.n_fits_ - n_first / 2
    grid = BlockedGridSearchCV(Ridge(), {"alpha": [11, 12]}, journal=journal).fit(X, y)
    assert grid.set_params(param_grid={"alpha": [10, 12, 11]}).fit(X, y).n_fits_ == 5


def test_submodels_are_recorded_too(journal):
    search = BlockedGridSearchCV(RandomForestRegressor(), {"n_estimators": [2, 4]}, journal=journal)
    assert search.fit(X, y).n_fits_ == 5
    assert search.set_params(param_grid={"n_estimators": [2]}).fit(X, y).n_fits_ == 0


@pytest.mark.parametrize(
    "change",
    [
        {"X": X + (X == 77)},
        {"X": X.astype(np.float32)},
        {"y": y[::-1]},
        {"sample_weight": y + 1},
        {"cv": KFold(3, shuffle=True, random_state=0)},
        {"estimator__fit_intercept": False},
        {"estimator": Ridge(positive=True)},
        {"param_grid": {"alpha": [1.5]}},
        {"param_grid": {"alpha": [np.float64(1.0)]}},
        {"random_state": 1},
        {"scoring": "r2"},
        {"scoring": make_scorer(mean_pinball_loss, alpha=0.2)},
        {"return_train_score": True},
        {"transform_output": "pandas"},
    ],
    ids=lambda change: next(iter(change)),
)
def test_any_change_is_fitted_afresh(change, journal):
    scoring = make_scorer(mean_pinball_loss, alpha=0.1)
    options = {"cv": 3, "scoring": scoring, "random_state": 0, "journal": journal}
    search = BlockedGridSearchCV(Ridge(), {"alpha": [1.0]}, **options).fit(X, y)
    data, config = {"X": X, "y": y}, {}
    [name] = change
    if name in ("X", "y", "sample_weight"):
        data |= change
    elif name == "transform_output":
        config = change
    else:
        search.set_params(**change)
    with sklearn.config_context(**config):
        assert search.fit(**data).n_fits_ == 3


def test_a_change_to_our_own_scores_is_fitted_afresh(journal, monkeypatch):
    search = BlockedGridSearchCV(Ridge(), {"alpha": [1.0]}, journal=journal).fit(X, y)
    monkeypatch.setattr(keys, "SCORES_VERSION", keys.SCORES_VERSION + 1)
    assert search.fit(X, y).n_fits_ == 5


def test_whole_outcomes_come_back_for_the_very_same_request(journal):
    problem = Problem(Ridge(), y, len(y), {}, None, {}, score_train=True, raises=False)
    split, rounds = Split(np.arange(9), np.arange(9, 20), 1), Rounds("max_iter", (1, 2))
    request = Request(Job(0, 0), {"alpha": 1}, split, rounds)
    curve = Curve([1, 2], {"": [0.1, 1 / 3]}, {"": [0.2, np.inf]})
    outcome = Outcome({"": 1 / 3}, {"": np.inf}, 1.5, 0.5, resumed_from=1, work=7.5, curve=curve)

    def recall(request, stored=None):
        with store.open_journal(journal) as opened:
            recorder = Recorder(opened, problem, X, (), lambda _: None, None, needs_work=True)
            recalled = recorder.recall([request])
            recorder.store(stored or {})
        return recalled

    assert recall(request, {request.job: replace(outcome, fitted=True)}) == {}
    assert recall(request) == {request.job: outcome}
    assert recall(replace(request, rounds=None)) == {}
    assert recall(replace(request, rounds=replace(rounds, least=2))) == {}
    assert recall(replace(request, split=replace(split, varies_seeds=True))) == {}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.FitFailedWarning")
def test_a_failure_is_listed_and_tried_again(journal):
    search = BlockedGridSearchCV(Ridge(), {"alpha": [1, -1]}, cv=2, journal=journal)
    first = search.fit(X, y).cv_results_
    assert_same_results(search.fit(X, y).cv_results_, first)
    listed = pd.DataFrame(read_journal(journal))
    failed = listed[listed.error.notna()]
    assert list(failed.params) == [{"alpha": -1}] * 4 and len(listed) == 6
    assert failed.error.str.contains("'alpha' parameter").all() and failed.test_score.isna().all()
    with pytest.raises(ValueError, match="'alpha' parameter"):
        search.set_params(error_score="raise").fit(X, y)


def test_the_listing_agrees_with_cv_results(journal):
    start, scoring = datetime.now(UTC), {"r2": "r2", "mae": "neg_mean_absolute_error"}
    options = {"cv": 3, "journal": journal, "return_train_score": True}
    search = BlockedGridSearchCV(Ridge(), {"alpha": [1]}, scoring=scoring, refit="r2", **options)
    search.fit(X, y).set_params(param_grid={"alpha": [1, np.float32(2)]}).fit(X, y)
    BlockedGridSearchCV(Bowl(), {"anything": [(Ridge(2), {0: np.int8(1)})]}, **options).fit(X, y)
    before = journal.read_bytes()
    listed = pd.DataFrame(read_journal(journal))
    assert journal.read_bytes() == before and list(journal.parent.iterdir()) == [journal]
    assert list(listed.search) == [1] * 6 + [2] * 3 and set(listed.n_train_samples) == {120}
    assert listed.params[8] == {"anything": ["Ridge(alpha=2)", {"0": 1}]}
    assert listed.finished_at.between(start, datetime.now(UTC)).all()
    for row in listed[:6].itertuples():
        index = search.cv_results_["params"].index(row.params)
        assert row.test_r2 == search.cv_results_[f"split{row.split}_test_r2"][index]
        assert row.train_mae == search.cv_results_[f"split{row.split}_train_mae"][index]
    assert listed.fit_time[:6].mean() == pytest.approx(search.cv_results_["mean_fit_time"].mean())
    with pytest.raises(FileNotFoundError):
        read_journal(journal.with_name("missing.db"))


def test_another_process_lists_a_running_search(journal):
    script = f"import skhpo; print(skhpo.read_journal({str(journal)!r})['params'])"
    printed = []

    def scorer(model, X, y):
        if model.alpha == 3:
            printed.append(subprocess.check_output([sys.executable, "-c", script], text=True))
        return 0

    options = {"cv": [(np.arange(9), np.arange(9))], "scoring": scorer, "journal": journal}
    BlockedGridSearchCV(Ridge(), {"alpha": [1, 2, 3]}, **options).fit(X, y)
    assert printed == ["[{'alpha': 1}, {'alpha': 2}]\n"] and entries(journal) == 3


def test_outer_folds_in_separate_processes_share_a_file(journal):
    search = make("TPESearchCV", Ridge(), {"alpha": range(9)}, journal=journal, random_state=None)
    first = cross_validate(search, X, y, cv=4, n_jobs=2, return_estimator=True)
    second = cross_validate(search, X, y, cv=4, return_estimator=True)
    assert entries(journal) == sum(search.n_fits_ for search in first["estimator"])
    assert [search.n_fits_ for search in second["estimator"]] == [0] * 4
    assert list(first["test_score"]) == list(second["test_score"])
    assert set(read_journal(journal)["search"]) == {1, 2, 3, 4}


def test_the_log_is_moved_into_the_file_only_while_writers_are_locked_out(journal, monkeypatch):
    """What SQLite's WAL-reset bug needs is a commit during a checkpoint."""
    connect, locked = sqlite3.connect, []

    def try_to_write(statement):
        if "wal_checkpoint" in statement:
            with closing(connect(journal, timeout=0)) as other:
                try:
                    other.execute("BEGIN IMMEDIATE")
                except sqlite3.OperationalError:
                    locked.append(True)
                else:
                    locked.append(False)

    def traced(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_trace_callback(try_to_write)
        return connection

    monkeypatch.setattr(sqlite3, "connect", traced)
    monkeypatch.setattr(store, "COMMITS_PER_CHECKPOINT", 10)
    with store.open_journal(journal) as opened:
        for number in range(100):
            opened.add_entries([Entry(str(number), "{}")])
        assert opened._execute("PRAGMA wal_autocheckpoint").fetchone() == (0,)
        assert Path(f"{journal}-wal").stat().st_size < 20 * 4096  # it is written over
    assert locked == [True] * 11


def test_a_lock_is_not_blamed_on_the_disk(journal, monkeypatch):
    monkeypatch.setattr(store, "LOCK_SECONDS", 0)
    with closing(sqlite3.connect(journal)) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(TimeoutError, match="locked by another program") as raised:
            BlockedGridSearchCV(Ridge(), {"alpha": [1]}, journal=journal).fit(X, y)
    assert "disk" not in str(raised.value).replace(str(journal), "")


def write_sql(journal, statement):
    with closing(sqlite3.connect(journal, isolation_level=None)) as connection:
        connection.execute(statement)


def overwrite_a_page(journal):
    content = journal.read_bytes()
    journal.write_bytes(content[:-4096] + b"\xff" * 4096)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_text("x"), "not an skhpo journal"),
        (lambda path: path.write_text("a,b\n" * 999), "not an skhpo journal"),
        (lambda path: (path.unlink(), write_sql(path, "CREATE TABLE t (a)")), "not an skhpo"),
        (lambda path: write_sql(path, "PRAGMA user_version = 3"), "version 3, newer .* Upgrade"),
        (lambda path: write_sql(path, "DROP TABLE evaluations"), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:6000]), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes().replace(b": -", b":  ")), "checksum"),
        (overwrite_a_page, "damaged"),
    ],
)
def test_a_file_that_we_cannot_trust_is_left_untouched(spoil, message, journal, calls):
    search = BlockedGridSearchCV(Bowl(), SPACE, journal=journal).fit(X, y)
    spoil(journal)
    before = journal.read_bytes()
    calls.clear()
    with pytest.raises(ValueError, match=message):
        search.fit(X, y)
    with pytest.raises(ValueError, match=message):
        read_journal(journal)
    assert journal.read_bytes() == before and not calls


@pytest.mark.parametrize("path", ["missing/search.db", "."])
def test_an_unwritable_path_is_refused_before_any_fit(path, tmp_path, calls):
    with pytest.raises(OSError, match="Cannot write the journal"):
        BlockedGridSearchCV(Bowl(), SPACE, journal=tmp_path / path).fit(X, y)
    assert not calls


def test_a_full_disk_is_a_clear_error_and_loses_nothing(journal):
    script = f"""
import resource
from fakes import numbered_rows
from sklearn.linear_model import Ridge
from skhpo import BlockedGridSearchCV
search = BlockedGridSearchCV(Ridge(), {{"alpha": range(9)}}, journal={str(journal)!r})
resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, 150_000))
search.fit(*numbered_rows(180))
"""
    tests = Path(__file__).parents[1]
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, cwd=tests)
    assert "OSError: Cannot write the journal" in run.stderr and "disk space" in run.stderr
    n_recorded = entries(journal)
    search = BlockedGridSearchCV(Ridge(), {"alpha": range(9)}, journal=journal).fit(X, y)
    assert n_recorded > 5 and search.n_fits_ == 9 * 5 - n_recorded
