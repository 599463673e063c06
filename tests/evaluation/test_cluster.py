"""A real Dask cluster of two worker processes."""

import logging
import os
import time

import numpy as np
import pytest
from distributed import Client, LocalCluster
from fakes import Logged, numbered_rows
from joblib import parallel_config
from searches import assert_same_results, each_search, make
from sklearn.base import clone
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skhpo import BlockedGridSearchCV

X, y = numbered_rows(180)
SPACE = {"logged__a": range(8), "standardscaler__with_std": [True, False]}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"allowed_failures": 1, "dashboard_address": "127.0.0.1:0"},
            local_directory=tmp_path_factory.mktemp("dask"),
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def on_cluster(client, search, X=X):
    client.wait_for_workers(2)
    with parallel_config(backend="dask"):
        return clone(search).fit(X, y)


class CrashesLate(Logged):
    """Dask does not restart a worker that dies just as it starts, and would be left with none."""

    def fit(self, X, y):
        time.sleep(0.5 if self.a == self.crashes_at else 0)
        return super().fit(X, y)


def pipeline(folder, **options):
    return make_pipeline(StandardScaler(), Logged(folder=folder, **options))


@each_search
def test_the_result_is_that_of_one_process(kind, client, tmp_path):
    search = make(kind, pipeline(tmp_path), SPACE, refit=False)
    results = on_cluster(client, search).cv_results_
    assert str(os.getpid()) not in (tmp_path / "fits").read_text().split()
    assert_same_results(results, search.fit(X, y).cv_results_)


def test_outer_folds_run_on_the_cluster_too(client, tmp_path):
    search = make("TPESearchCV", pipeline(tmp_path), SPACE, n_iter=5)
    with parallel_config(backend="dask"):
        scores = cross_val_score(search, X, y, cv=2, n_jobs=2, error_score="raise")
    assert list(scores) == list(cross_val_score(search, X, y, cv=2))


class CountsArrivals(list):
    """Rows that note each process in which they are unpickled."""

    def __setstate__(self, state):
        vars(self).update(state)
        with self.log.open("a") as file:
            file.write(f"{os.getpid()}\n")


def test_the_data_goes_to_each_worker_once(client, tmp_path):
    rows = CountsArrivals(X.tolist())
    rows.log = tmp_path / "arrivals"
    on_cluster(client, make("TPESearchCV", Logged(folder=tmp_path), {"a": range(99)}), rows)
    arrivals = [pid for pid in rows.log.read_text().split() if pid != str(os.getpid())]
    assert len(arrivals) == len(set(arrivals)) == 2


def test_a_worker_killed_half_way_loses_no_result(client, tmp_path):
    healthy = make("GPBayesSearchCV", pipeline(tmp_path), SPACE, n_iter=16).fit(X, y)
    values = list(dict.fromkeys(healthy.cv_results_["param_logged__a"].tolist()))
    unlucky = clone(healthy).set_params(estimator__logged__crashes_once_at=values[-1])
    assert_same_results(on_cluster(client, unlucky).cv_results_, healthy.cv_results_)
    assert (tmp_path / "crashed").exists()


def test_a_candidate_that_kills_every_worker_fails_alone(client, tmp_path):
    search = BlockedGridSearchCV(
        make_pipeline(StandardScaler(), CrashesLate(folder=tmp_path, crashes_at=0)),
        {"crasheslate__a": [1, 0, 2]},
        cv=[(np.arange(90), np.arange(90, 180))],
    )
    with pytest.warns(FitFailedWarning, match="worker process died"):
        results = on_cluster(client, search).cv_results_
    assert list(results["status"]) == ["complete", "failed", "complete"]
