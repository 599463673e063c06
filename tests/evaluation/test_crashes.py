import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import kills
import numpy as np
import pytest
from fakes import Logged, numbered_rows
from searches import assert_same_results, each_search, make
from sklearn.exceptions import FitFailedWarning

from skhpo import BlockedGridSearchCV

X, y = numbered_rows(180)


@each_search
def test_a_killed_search_resumes_to_the_same_result(kind, tmp_path):
    whole = kills.search_for(kind).fit(kills.X, kills.y)
    rng = np.random.default_rng(0)
    for attempt in range(3):
        (folder := tmp_path / str(attempt)).mkdir()
        moment = rng.integers(2, whole.n_fits_ * 0.7)
        n_ran = kills.run_and_kill(kind, folder, moment, rng.uniform(0, 0.002))
        resumed, n_new = kills.resume(kind, folder)
        assert_same_results(resumed.cv_results_, whole.cv_results_)
        assert list(resumed.predict(kills.X)) == list(whole.predict(kills.X))
        assert n_ran >= moment
        assert n_new - (whole.n_fits_ - n_ran) in (0, 1)  # the one under way


def test_only_the_job_that_crashes_alone_fails(tmp_path):
    options = {"cv": [(np.arange(90), np.arange(90, 180))], "random_state": 0}
    grid = {"a": [3, 0, 2, 1]}
    healthy = BlockedGridSearchCV(Logged(folder=tmp_path), grid, **options).fit(X, y)
    crashing = Logged(folder=tmp_path, crashes_at=0)
    search = BlockedGridSearchCV(crashing, grid, n_jobs=2, journal=tmp_path / "j.db", **options)
    with pytest.warns(FitFailedWarning, match="worker process died while it ran {'a': 0}"):
        results = search.fit(X, y).cv_results_
    assert list(results["status"]) == ["complete", "failed", "complete", "complete"]
    expected = np.where([0, 1, 0, 0], np.nan, healthy.cv_results_["mean_test_score"])
    np.testing.assert_array_equal(results["mean_test_score"], expected)
    # A failure never answers, so it is tried again.
    with pytest.raises(RuntimeError, match="worker process died"):
        search.set_params(error_score="raise").fit(X, y)


def test_a_worker_that_is_killed_once_costs_no_result(tmp_path):
    healthy = make("TPESearchCV", Logged(folder=tmp_path), {"a": range(8)}).fit(X, y)
    unlucky = Logged(folder=tmp_path, crashes_once_at=5)
    search = make("TPESearchCV", unlucky, {"a": range(8)}, n_jobs=2).fit(X, y)
    assert (tmp_path / "crashed").exists()
    assert_same_results(search.cv_results_, healthy.cv_results_)


@pytest.mark.parametrize("fit_timeout", [None, 900])
def test_ctrl_c_stops_workers_at_once_and_leaves_nothing(fit_timeout, tmp_path):
    script = f"""
import multiprocessing, os, signal, threading
import numpy as np
from fakes import Logged, Shift
from sklearn.pipeline import make_pipeline
from skhpo import BlockedGridSearchCV
signal.signal(signal.SIGINT, signal.default_int_handler)
pipeline = make_pipeline(Shift(), Logged(folder={str(tmp_path)!r}))
search = BlockedGridSearchCV(pipeline, {{"shift__seconds": [0, 600]}}, cv=2, n_jobs=2)
search.set_params(fit_timeout={fit_timeout})
try:
    search.fit(np.zeros((999, 999)), np.zeros(999))
except KeyboardInterrupt:
    print(search.cv_results_["params"], search.cv_results_["status"])
    print(multiprocessing.active_children(), [f for _, _, f in os.walk({str(tmp_path)!r}) if f])
    print(threading.active_count())
"""
    environment = os.environ | {
        "JOBLIB_TEMP_FOLDER": str(tmp_path / "shared"),
        "TMPDIR": str(tmp_path),
    }
    with subprocess.Popen(
        [sys.executable, "-W", "error", "-c", script],
        cwd=Path(__file__).parents[1],
        env=environment,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        log = tmp_path / "fits"
        while process.poll() is None and (not log.exists() or log.read_text().count("\n") < 2):
            time.sleep(0.05)
        time.sleep(1)
        process.send_signal(signal.SIGINT)
        printed = process.communicate(timeout=60)[0]
    assert printed.splitlines() == ["[{'shift__seconds': 0}] ['complete']", "[] [['fits']]", "1"]


def test_timed_workers_and_their_files_do_not_outlive_a_killed_search(tmp_path):
    script = """
import os, signal, time
from fakes import Bowl, numbered_rows
from skhpo import BlockedGridSearchCV
def kill_and_hang(*_, search=os.getpid()):
    os.kill(search, signal.SIGKILL)
    time.sleep(100)
search = BlockedGridSearchCV(Bowl(), {"a": [0]}, scoring=kill_and_hang, fit_timeout=900)
search.fit(*numbered_rows())
"""
    ended = subprocess.run(  # it returns once the last process has closed the pipes
        [sys.executable, "-c", script],
        cwd=Path(__file__).parents[1],
        env=os.environ | {"TMPDIR": str(tmp_path)},
        capture_output=True,
        timeout=60,
    )
    assert ended.returncode == -signal.SIGKILL
    assert not list(tmp_path.iterdir())


def test_a_huge_grid_is_refused_under_a_memory_cap():
    script = """
import resource
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
from fakes import Bowl, numbered_rows
from skhpo import BlockedGridSearchCV, Real, TPESearchCV
for search in [
    BlockedGridSearchCV(Bowl(), {"a": range(1000), "b": range(1000), "anything": range(1000)}),
    BlockedGridSearchCV(Bowl(), {"a": range(10**9)}),
    TPESearchCV(Bowl(), {"a": range(10**9), "b": Real(0, 1)}, constraint=lambda params: False),
]:
    try:
        search.fit(*numbered_rows())
    except ValueError as error:
        print(error)
"""
    tests, environment = Path(__file__).parents[1], os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tests, env=environment)
    assert printed.count(b"the limit is 1,000,000") == 2 and b"rejected every" in printed
