"""Estimators with a known learning curve, and views of a Hyperband search's results."""

import weakref

import numpy as np
from fakes import CALLS, numbered_rows
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from skhpo import HyperbandSearchCV, Real

TEXTBOOK = {"sampler": "random", "racing": False}
TRAINED = weakref.WeakSet()


class Curve(RegressorMixin, BaseEstimator):
    """Scores `curve(a, epochs, fold)`. Logs each epoch to CALLS, with its `a`."""

    def __init__(self, a=0.0, b=0.0, epochs=27, curve=None):
        self.a = a
        self.b = b
        self.epochs = epochs
        self.curve = curve

    def fit(self, X, y):
        self.n_epochs_, self.n_partial_fits_ = self.epochs, 0
        CALLS.extend([self.a] * self.epochs)
        return self

    def partial_fit(self, X, y):
        self.n_epochs_ = self.n_partial_fits_ = getattr(self, "n_epochs_", 0) + 1
        CALLS.append(self.a)
        TRAINED.add(self)
        return self

    def score(self, X, y):
        return (self.curve or steady)(self.a, self.n_epochs_, int(X[0, 0]))


def steady(a, epochs, fold):
    """Best at a = 0.7 throughout; folds differ in level, and a little in their taste."""
    return -abs(a - 0.7) - 1 / epochs + fold / 100 + 0.01 * np.sin(fold + 1000 * a)


class Witness(ClassifierMixin, BaseEstimator):
    """Logs to CALLS what it is trained and scored on. Its only feature is the row's position."""

    def __init__(self, a=0.0):
        self.a = a

    def fit(self, X, y=None, sample_weight=None):
        self.classes_ = np.arange(2)
        self.call_ = {"rows": np.asarray(X)[:, 0].astype(int), "y": y, "weights": sample_weight}
        return self

    def score(self, X, y=None, sample_weight=None):
        CALLS.append(self.call_ | {"test": np.asarray(X)[:, 0].astype(int)})
        return self.a


def by_epochs(curve=None, space=None, **options):
    options = {"resource": "epochs", "min_resources": 1, "cv": 3, "random_state": 0} | options
    search = HyperbandSearchCV(Curve(curve=curve), space or {"a": Real(0, 1)}, **options)
    return search.fit(*numbered_rows())


def rungs(search):
    """The rows of `cv_results_` by (bracket, rung), in that order."""
    results, found = search.cv_results_, {}
    for row, key in enumerate(zip(results["bracket"], results["rung"], strict=True)):
        found.setdefault(tuple(map(int, key)), []).append(row)
    return dict(sorted(found.items()))


def assert_sound_winner(search):
    results, best = search.cv_results_, search.best_index_
    assert results["status"][best] == "complete"
    assert results["n_resources"][best] == search.max_resources_
    assert results["rank_test_score"][best] == 1
