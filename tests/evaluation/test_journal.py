import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import sklearn
from fakes import Bowl, Logged, numbered_rows
from searches import assert_same_results, each_search, make
from sklearn.base import clone
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer, mean_pinball_loss
from sklearn.model_selection import KFold, cross_validate

from skhpo import BlockedGridSearchCV, Real, TPESearchCV
from skhpo._evaluation.journal.store import open_journal

X, y = numbered_rows(180)
SPACE = {"a": range(6), "b": [0.0, 0.5]}


@pytest.fixture
def journal(tmp_path):
    return tmp_path / "search.db"


def entries(journal):
    with closing(sqlite3.connect(journal)) as connection:
        return connection.execute("SELECT count(*) FROM evaluations").fetchone()[0]


@each_search
@pytest.mark.parametrize("random_state", [0, None])
def test_a_second_run_fits_nothing(kind, random_state, journal, calls):
    options = {"cv": KFold(3, shuffle=True), "return_train_score": True}
    first = make(kind, Bowl(), SPACE, journal=journal, random_state=random_state, **options)
    first.fit(X, y)
    calls.clear()
    second = clone(first).set_params(n_jobs=2).fit(X, y)
    assert second.n_fits_ == 0 and len(calls) == 1  # the refit
    assert_same_results(second.cv_results_, first.cv_results_)
    assert list(second.cv_results_["mean_fit_time"]) == list(first.cv_results_["mean_fit_time"])
    assert second.best_estimator_.random_state == first.best_estimator_.random_state
    assert [path.name for path in journal.parent.iterdir()] == [journal.name]


def test_a_longer_search_and_a_wider_grid_reuse_what_they_can(journal):
    search = TPESearchCV(Bowl(), {"a": Real(0, 9)}, n_iter=20, random_state=0, journal=journal)
    n_first = search.fit(X, y).n_fits_
    plain = clone(search).set_params(n_iter=30, journal=None).fit(X, y)
    assert_same_results(search.set_params(n_iter=30).fit(X, y).cv_results_, plain.cv_results_)
    assert search.n_fits_ < plain.n_fits_ - n_first / 2
    grid = BlockedGridSearchCV(Bowl(), {"a": [1, 2]}, journal=journal).fit(X, y)
    assert grid.set_params(param_grid={"a": [0, 2, 1]}).fit(X, y).n_fits_ == 5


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


def raises_at_two(a, rows):
    return {2: ValueError("bad candidate"), 4: MemoryError()}.get(a)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.FitFailedWarning")
def test_only_a_failure_of_the_machine_is_tried_again(journal, calls):
    search = BlockedGridSearchCV(Bowl(fails=raises_at_two), {"a": range(5)}, journal=journal)
    first = search.set_params(refit=False).fit(X, y).cv_results_
    calls.clear()
    assert_same_results(search.fit(X, y).cv_results_, first)
    assert [call["params"]["a"] for call in calls] == [4] * 5
    with pytest.raises(ValueError, match="bad candidate"):
        search.set_params(error_score="raise").fit(X, y)


def test_outer_folds_in_separate_processes_share_a_file(journal, tmp_path):
    search = make("TPESearchCV", Logged(folder=tmp_path), {"a": range(9)}, journal=journal)
    search.set_params(random_state=None)
    first = cross_validate(search, X, y, cv=4, n_jobs=2, return_estimator=True)
    second = cross_validate(search, X, y, cv=4, return_estimator=True)
    assert entries(journal) == sum(search.n_fits_ for search in first["estimator"])
    assert [search.n_fits_ for search in second["estimator"]] == [0] * 4
    assert list(first["test_score"]) == list(second["test_score"])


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
        (lambda path: write_sql(path, "PRAGMA user_version = 2"), "version 2, newer .* Upgrade"),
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
    assert journal.read_bytes() == before and not calls


@pytest.mark.parametrize("path", ["missing/search.db", "."])
def test_an_unwritable_path_is_refused_before_any_fit(path, tmp_path, calls):
    with pytest.raises(OSError, match="Cannot write the journal"):
        BlockedGridSearchCV(Bowl(), SPACE, journal=tmp_path / path).fit(X, y)
    assert not calls


def test_what_cannot_be_fingerprinted_is_refused_before_any_fit(journal, calls):
    scratch = threading.local()
    with pytest.raises(TypeError, match=r"cannot fingerprint anything .*scratch.* journal=None"):
        grid = {"anything": [None, lambda: scratch.value]}
        BlockedGridSearchCV(Bowl(), grid, journal=journal).fit(X, y)
    assert not calls


def test_a_full_disk_is_a_clear_error_and_loses_nothing(journal):
    script = f"""
import resource
from fakes import Bowl, numbered_rows
from skhpo import BlockedGridSearchCV
search = BlockedGridSearchCV(Bowl(), {{"a": range(99)}}, journal={str(journal)!r})
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
search.fit(*numbered_rows(180))
"""
    tests = Path(__file__).parents[1]
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, cwd=tests)
    assert "OSError: Cannot write the journal" in run.stderr and "disk space" in run.stderr
    n_recorded = entries(journal)
    search = BlockedGridSearchCV(Bowl(), {"a": range(99)}, journal=journal).fit(X, y)
    assert n_recorded > 5 and search.n_fits_ == 99 * 5 - n_recorded


def test_a_journal_of_format_1_opens(journal):
    with closing(sqlite3.connect(journal)) as connection:
        connection.executescript((Path(__file__).parent / "journal_format_1.sql").read_text())
    with open_journal(journal) as opened:
        outcome = opened.read("ab" * 32)
        assert opened.seed(5) == 123
    assert (outcome.test, outcome.train, outcome.fit_time) == ({"": 0.25}, {"": 0.5}, 1.5)
