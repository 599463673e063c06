"""Tiny estimators that record what they receive, or misbehave on request."""

import os
import signal
import time
from pathlib import Path

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin, TransformerMixin

CALLS = []


def numbered_rows(n_rows=60):
    """Rows whose only feature is their position."""
    return np.arange(n_rows, dtype=float)[:, None], np.arange(n_rows, dtype=float) % 7


class Bowl(RegressorMixin, BaseEstimator):
    """Scores best at a = 3 and b = 0.5, a little differently on each fold. Logs to CALLS."""

    def __init__(self, a=0, b=0.5, anything=None, fails=None, random_state=None):
        self.a = a
        self.b = b
        self.anything = anything
        self.fails = fails
        self.random_state = random_state

    def fit(self, X, y=None, sample_weight=None, state=None):
        rows = np.asarray(X)[:, 0].astype(int)
        CALLS.append({"params": self.get_params(), "rows": rows, "weights": sample_weight})
        if state is not None:
            state.note_fit()
        self.problem_ = self.fails(self.a, rows) if self.fails else None
        if isinstance(self.problem_, BaseException):
            raise self.problem_
        return self

    def predict(self, X):
        return np.full(len(X), float(self.a))

    def score(self, X, y=None, sample_weight=None):
        if self.problem_ is not None:
            return self.problem_
        fold = float(np.asarray(X)[0, 0])
        wobble = 0.05 * np.sin(fold + 7 * self.a + 11 * self.b)
        return -((self.a - 3) ** 2) - (self.b - 0.5) ** 2 + wobble + fold / 100


class Shift(TransformerMixin, BaseEstimator):
    """Logs its calls to CALLS; with `in_place`, overwrites its input."""

    def __init__(self, name="", by=0.0, in_place=False, seconds=0.0):
        self.name = name
        self.by = by
        self.in_place = in_place
        self.seconds = seconds

    def fit(self, X, y=None):
        CALLS.append((self.name, "fit"))
        time.sleep(self.seconds)
        self.fitted_ = True
        return self

    def transform(self, X):
        CALLS.append((self.name, "transform"))
        X = X if self.in_place else X.copy()
        X += self.by
        return X


class Logged(RegressorMixin, BaseEstimator):
    """Appends a line to `folder`/fits for each fit, so that other processes can be watched.

    The fit kills its process if `a` is `crashes_at`, or once if it is `crashes_once_at`.
    """

    def __init__(self, a=0, folder=None, crashes_at=None, crashes_once_at=None, random_state=None):
        self.a = a
        self.folder = folder
        self.crashes_at = crashes_at
        self.crashes_once_at = crashes_once_at
        self.random_state = random_state

    def fit(self, X, y):
        if self.a == self.crashes_at:
            os.kill(os.getpid(), signal.SIGSEGV)
        if self.a == self.crashes_once_at and not Path(self.folder, "crashed").exists():
            Path(self.folder, "crashed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        with Path(self.folder, "fits").open("a") as log:
            log.write(f"{os.getpid()}\n")
        self.level_ = self.a + np.mean(y) + np.random.default_rng(self.random_state).normal() / 9
        return self

    def predict(self, X):
        return np.full(len(X), self.level_)
