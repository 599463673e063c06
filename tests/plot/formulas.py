"""Searches of a score that is a known formula of the parameters."""

import warnings

import numpy as np
from fakes import numbered_rows
from searches import make
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import FitFailedWarning


class Formula(RegressorMixin, BaseEstimator):
    """Scores `formula(self)`, with a level for each fold, a loss for few rows, and `noise`."""

    def __init__(self, formula=None, noise=0.0, a=0.5, b=0.5, c=0.5, d=0.5, kind=None, size=1):
        self.formula = formula
        self.noise = noise
        self.a = a
        self.b = b
        self.c = c
        self.d = d
        self.kind = kind
        self.size = size

    def fit(self, X, y):
        self.value_ = self.formula(self) - 10 / len(X)
        return self

    def score(self, X, y):
        fold = X[0, 0]
        return self.value_ + fold / 1000 + self.noise * np.sin(fold + 1e4 * self.value_)


def fitted(kind, formula, space, *, noise=0.0, **options):
    with warnings.catch_warnings(action="ignore", category=FitFailedWarning):
        return make(kind, Formula(formula, noise), space, **options).fit(*numbered_rows(810))
