"""Journals of the first format open whole, and answer wherever their scores are still right."""

import multiprocessing
import os
import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from format_1_grids import NO_LONGER_RIGHT, STILL_RIGHT, VERSIONS, X, y
from scipy import sparse
from searches import assert_same_results
from sklearn.linear_model import Ridge

from skhpo import read_journal
from skhpo._evaluation.jobs import Problem, Request, Split
from skhpo._evaluation.journal.entries import Entry, outcome_to_json
from skhpo._evaluation.journal.format_1 import Format1Fingerprint, Format1Keys
from skhpo._evaluation.journal.recorder import Recorder
from skhpo._evaluation.journal.store import Journal, open_journal
from skhpo._results.outcome import Job, Outcome

GRIDS = Path(__file__).with_name("journal_format_1_grids.sql").read_text()
PROBLEM = Problem(Ridge(), y, len(y), {}, None, {}, score_train=False, raises=False)
REQUEST = Request(Job(0, 0), {"alpha": 1}, Split(np.arange(9), np.arange(9, 20), 1))
same_versions = pytest.mark.skipif(VERSIONS not in GRIDS, reason="keys hold libraries' versions")


@pytest.fixture
def journal(tmp_path):
    tables = Path(__file__).with_name("journal_format_1.sql").read_text()
    with closing(sqlite3.connect(tmp_path / "old.db")) as connection:
        connection.executescript(f"BEGIN; {tables} {GRIDS} COMMIT; PRAGMA journal_mode = WAL;")
    return tmp_path / "old.db"


def listing(journal):
    return pd.DataFrame(read_journal(journal))


def test_it_is_listed_as_it_is_and_migrates_whole(journal):
    content, before = journal.read_bytes(), listing(journal)
    assert journal.read_bytes() == content
    assert len(before) > 30 and before[["search", "params", "split"]].isna().all(axis=None)
    row = before[before.fit_time == 1.5].iloc[0]
    assert (row.test_score, row.train_score, row.score_time) == (0.25, 0.5, 0.125)
    with open_journal(journal) as opened:
        assert opened.seed(5) == 123
    pd.testing.assert_frame_equal(listing(journal), before)


def die_while_migrating(journal):
    insert = Journal._insert

    def insert_half(self, entries):
        self._execute("PRAGMA cache_size = 1")  # so that unfinished work reaches the disk
        insert(self, entries[: len(entries) // 2])
        os.kill(os.getpid(), signal.SIGKILL)

    Journal._insert = insert_half
    with open_journal(journal):
        pass


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_kill_during_the_migration_loses_nothing(journal):
    before = listing(journal)
    process = multiprocessing.get_context("fork").Process(
        target=die_while_migrating, args=[journal]
    )
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL
    content = journal.read_bytes()
    pd.testing.assert_frame_equal(listing(journal), before)
    assert journal.read_bytes() == content
    with open_journal(journal):
        pd.testing.assert_frame_equal(listing(journal), before)


@same_versions
@pytest.mark.parametrize("name", STILL_RIGHT)
def test_a_grid_over_installed_estimators_answers_with_no_fit(name, journal):
    resumed, plain = STILL_RIGHT[name](journal), STILL_RIGHT[name](None)
    assert resumed.n_fits_ == 0
    metric = "mean_test_r2" if name == "scorers" else "mean_test_score"
    np.testing.assert_allclose(resumed.cv_results_[metric], plain.cv_results_[metric])


@same_versions
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.FitFailedWarning")
@pytest.mark.parametrize("name", NO_LONGER_RIGHT)
def test_an_entry_that_may_be_wrong_does_not_answer(name, journal):
    resumed, plain = NO_LONGER_RIGHT[name](journal), NO_LONGER_RIGHT[name](None)
    assert resumed.n_fits_ == (2 if name == "failure" else plain.n_fits_)
    if name != "failure":
        assert_same_results(resumed.cv_results_, plain.cv_results_)


def test_digests_without_a_version_are_those_of_format_1():
    arrays = [np.arange(6.0).reshape(2, 3), np.array(["a", None], dtype=object)]
    value = [*arrays, sparse.csr_matrix(np.eye(2)), ({"w": np.arange(2)}, {}), {1, 2}, None]
    assert Format1Fingerprint.of(value).digest.hex().startswith("4af5061853ce31caae70")


@pytest.mark.parametrize("kind", ["own code", "large integers"])
def test_what_format_1_could_not_tell_apart_has_no_key(kind):
    value = listing
    if kind == "large integers":
        value = pd.Series([2**53, None], dtype="int64[pyarrow]")
    request = Request(REQUEST.job, {"alpha": value}, REQUEST.split)
    assert Format1Keys(PROBLEM, X, ()).key(request, None) is None


@pytest.mark.parametrize("needs_work", [False, True])
def test_an_entry_without_work_does_not_answer_a_strategy_that_needs_it(needs_work, journal):
    key = Format1Keys(PROBLEM, X, ()).key(REQUEST, None)
    with open_journal(journal) as opened:
        opened.add_entries([Entry(key, outcome_to_json(Outcome({"": 1.0})))])
        recorder = Recorder(opened, PROBLEM, X, (), lambda _: None, None, needs_work=needs_work)
        assert len(recorder.recall([REQUEST])) == (not needs_work)
