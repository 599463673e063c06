"""Estimators with a known score, whose fits cost nothing or just what they are told to."""

import time

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin

NAMES = list("abcdef")
X = np.arange(900.0)[:, None]
y = np.zeros(len(X))


class Toy(RegressorMixin, BaseEstimator):
    def __init__(self, a=0.0, b=0.0, c=0.0, computes=0.0, sleeps=0.0):
        self.a = a
        self.b = b
        self.c = c
        self.computes = computes
        self.sleeps = sleeps

    def fit(self, X, y):
        until = time.thread_time() + self.computes
        while time.thread_time() < until:
            pass
        if self.sleeps:
            time.sleep(self.sleeps)
        self.fitted_ = True
        return self

    def score(self, X, y):
        wobble = np.sin(X[0, 0] + 9 * self.a + 17 * self.b + 23 * self.c) / 50
        return wobble - (self.a - 0.3) ** 2 - (self.b - 0.6) ** 2 - (self.c - 0.5) ** 2 / 4


def ridge(x):
    return -np.log1p(20 * (x[0] + 0.5 * x[1] - 0.7) ** 2) + x[2]


class Function(BaseEstimator):
    """Scores a known function of six parameters, with a little noise from fold to fold."""

    def __init__(self, function=ridge, a=0.0, b=0.0, c=0.0, d=0.0, e=0.0, f=0.0, size=1):
        self.function, self.size = function, size
        self.a, self.b, self.c, self.d, self.e, self.f = a, b, c, d, e, f

    def fit(self, X, y):
        return self

    def score(self, X, y):
        value = self.function([getattr(self, name) for name in NAMES])
        return value * (1 + np.sin(X[0, 0] + 1e4 * value) / 20) - 1 / self.size
