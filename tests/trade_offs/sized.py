"""A fake learner whose score rises with its size, so that the two have to be traded."""

import numpy as np
from fakes import numbered_rows
from searches import make
from sklearn.base import BaseEstimator, RegressorMixin

from skhpo import Integer

X, y = numbered_rows()
SPACE = {"a": Integer(1, 12), "b": Integer(0, 6)}
GRID = {"a": list(range(1, 13)), "b": list(range(7))}


class Sized(RegressorMixin, BaseEstimator):
    """Its size doubles with `a`, and grows with `b` and `steps`. The best `b` is 4."""

    def __init__(self, a=1, b=0, steps=9):
        self.a = a
        self.b = b
        self.steps = steps

    def fit(self, X, y):
        self.level_ = self.a + self.b
        return self

    def predict(self, X):
        return np.full(len(X), self.level_ / 4)


def wobble(model, X):
    return np.sin(X[0, 0] + 7 * model.a + 11 * model.b)


def quality(model, X, y):
    return -4 / model.a - (model.b - 4) ** 2 / 20 - 1 / model.steps + wobble(model, X) / 100


def size(model, X, y):
    return 2**model.a * (1 + model.b / 7) * model.steps / 9 * (1 + wobble(model, X) / 50)


def neg_size(model, X, y):
    return -size(model, X, y)


def thrift(model, X, y):
    return -model.b


SCORING = {each.__name__: each for each in (quality, size, neg_size, thrift)}


def search_of(kind, **options):
    options = {"scoring": SCORING, "refit": "quality", "n_iter": 30, "racing": True} | options
    if kind == "HyperbandSearchCV":
        options |= {"resource": "steps", "min_resources": 1, "n_sweeps": 2}
    return make(kind, Sized(), GRID if kind == "BlockedGridSearchCV" else SPACE, **options)


def true_means(metric, params):
    folds = np.split(X, 3)
    return np.array([np.mean([metric(Sized(**p), fold, None) for fold in folds]) for p in params])


def brute_force_front(results, metrics, rows):
    scores = np.column_stack([results[f"mean_test_{metric}"] for metric in metrics])
    return [
        row
        for row in rows
        if not any(all(scores[r] >= scores[row]) and any(scores[r] > scores[row]) for r in rows)
    ]
