"""An estimator with a known score, whose fit costs just what it is told to."""

import time

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin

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
