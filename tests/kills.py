"""Kill a real searching process, and resume. The kill benchmark uses this too."""

import multiprocessing
import os
import signal
import time
from pathlib import Path

import numpy as np
from searches import make
from sklearn.base import BaseEstimator, RegressorMixin

from skhpo import read_journal

X = np.random.default_rng(0).normal(size=(240, 2))
y = X[:, 0] + X[:, 1] ** 2


class Learner(RegressorMixin, BaseEstimator):
    """Learns by epochs and notes each in a file. Its seed matters."""

    def __init__(self, rate=0.1, decay=0.0, epochs=9, random_state=None):
        self.rate = rate
        self.decay = decay
        self.epochs = epochs
        self.random_state = random_state

    def fit(self, X, y):
        for _ in range(self.epochs):
            self.partial_fit(X, y)
        return self

    def partial_fit(self, X, y):
        if not hasattr(self, "coef_"):
            self.coef_ = np.random.default_rng(self.random_state).normal(size=X.shape[1])
        self.coef_ -= self.rate * (X.T @ (X @ self.coef_ - y) / len(y) + self.decay * self.coef_)
        return self

    def predict(self, X):
        if log := os.environ.get("EVALUATION_LOG"):
            with open(log, "a") as file:
                file.write(".")
        return X @ self.coef_


def search_for(kind, journal=None, n_jobs=1):
    space = {"rate": np.geomspace(0.01, 1, 6).tolist(), "decay": [0.0, 0.1, 1.0]}
    own = {"resource": "epochs", "min_resources": 1, "continuation": "always"}
    options = own if kind == "HyperbandSearchCV" else {}
    return make(kind, Learner(), space, n_iter=16, journal=journal, n_jobs=n_jobs, **options)


def _search_until_killed(kind, folder, n_jobs):
    os.setsid()
    os.environ["EVALUATION_LOG"] = str(folder / "log")
    search_for(kind, folder / "journal.db", n_jobs).fit(X, y)


def run_and_kill(kind, folder, n_evaluations, delay, n_jobs=1):
    """SIGKILL the search `delay` seconds after that many evaluations; returns how many ran."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["skhpo", "sklearn.model_selection", "pytest"])
    log = Path(folder, "log")
    log.write_text("")
    process = context.Process(target=_search_until_killed, args=(kind, Path(folder), n_jobs))
    process.start()
    while process.is_alive() and log.stat().st_size < n_evaluations:
        time.sleep(0.0002)
    time.sleep(delay)
    process.kill()
    process.join()
    if n_jobs > 1:  # its workers outlive it
        os.killpg(process.pid, signal.SIGTERM)
    return log.stat().st_size


def resume(kind, folder):
    """The finished search, and how many evaluations it added to the journal."""
    journal = Path(folder, "journal.db")
    n_before = len(read_journal(journal)["split"]) if journal.exists() else 0
    search = search_for(kind, journal).fit(X, y)
    return search, len(read_journal(journal)["split"]) - n_before
