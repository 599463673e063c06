"""A blocked search whose scores come from a table, and the 84-setting grid of forests."""

from itertools import product

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.model_selection import RepeatedKFold

from skhpo import BlockedGridSearchCV

GRID = {"mtry": [0, 1, 2], "node": [0, 1, 2, 3], "replace": [0, 1], "fraction": [0, 1, 2, 3]}
CELLS = np.array([cell for cell in product(*GRID.values()) if cell[2:] != (1, 3)])
LEVELS = dict(zip(GRID, CELLS.T, strict=True))
DISTANCES = np.abs(CELLS[:, None] - CELLS).sum(axis=2)


def is_sampled(params):
    return (params["replace"], params["fraction"]) != (1, 3)


def correlated_noise(rng, n_runs, n_partitions, n_seeds, correlation, *sizes):
    """Shape (n_runs, n_partitions, n_seeds, 84), with block effects.

    `sizes` are those of the settings' interactions with the partition, the seed, and both.
    """
    root = np.linalg.cholesky(correlation**DISTANCES)
    shapes = [(n_partitions, 1), (1, n_seeds), (n_partitions, n_seeds)]
    noise = 3 * rng.normal(size=(n_runs, n_partitions, 1, 1))
    for size, shape in zip(sizes, shapes, strict=True):
        noise = noise + size * rng.normal(size=(n_runs, *shape, len(CELLS))) @ root.T
    return noise


def uneven_noise(rng, n_runs, n_partitions, n_settings, ratio):
    """Shape (n_runs, n_partitions, 1, n_settings). The first setting is `ratio` times as noisy."""
    noise = rng.normal(size=(n_runs, n_partitions, 1, n_settings))
    noise[..., 0] *= ratio
    return noise + 3 * rng.normal(size=(n_runs, n_partitions, 1, 1))


def counted_noise(rng, n_runs, n_partitions, n_settings):
    """Accuracies on 569 rows in five folds of unequal size, where few rows are ever in doubt."""
    sizes = np.array([114, 114, 114, 114, 113])
    errors = rng.binomial(2, 0.2, size=(n_runs, n_partitions, 1, n_settings, len(sizes)))
    return (1 - errors / sizes).mean(axis=-1)


class Tabulated(BaseEstimator):
    """Scores `formula(self, split)`. Row i of X stands for split i."""

    def __init__(self, formula=None, mtry=0, node=0, replace=0, fraction=0, random_state=None):
        self.formula = formula
        self.mtry = mtry
        self.node = node
        self.replace = replace
        self.fraction = fraction
        self.random_state = random_state

    def fit(self, X, y=None):
        return self

    def score(self, X, y=None):
        return self.formula(self, int(X[0, 0]))


class OneRowEach(RepeatedKFold):
    def split(self, X, y=None, groups=None):
        return ((np.array([row]), np.array([row])) for row in range(len(X)))


def noisy(model, split):
    cell = model.mtry, model.node, model.replace, model.fraction
    noise = np.random.default_rng([*cell, split, model.random_state]).normal()
    return model.mtry + 0.3 * model.replace * model.fraction + split / 5 + noise


def search_of(formula=noisy, grid=GRID, *, n_repeats=4, n_folds=2, **options):
    cv = OneRowEach(n_splits=n_folds, n_repeats=n_repeats)
    options = {"refit": False, "random_state": 0} | options
    search = BlockedGridSearchCV(Tabulated(formula), grid, cv=cv, **options)
    return search.fit(np.arange(n_repeats * n_folds)[:, None])
