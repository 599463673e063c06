"""Quadratic surfaces over a booster's settings, in terms that all boosters share.

The *quantities* that describe a setting and its table are:

=========== ===========================================================================
rate        the learning rate
leaves      the most leaves that a tree may have, by its number of leaves and its depth
leaf_rows   the fewest rows in a leaf
subsample   the share of the rows that a tree sees
colsample   the share of the features that a tree or a split sees
l1, l2      the penalties on the leaves' values
split_noise CatBoost's `random_strength`
size        the leaves that a tree can reach, given `leaves`, `leaf_rows` and the rows
rows        the number of training rows
features    the number of features
classes     1 for a regressor and 2 for a classifier
=========== ===========================================================================
"""

from collections.abc import Mapping, Sequence

import numpy as np

from skhpo._arrays import Floats

# Added before taking logs, since values far below these all act like zero. Chosen by trial on
# the tables that the priors are learned on.
OFFSETS = {"leaf_rows": 10.0, "l1": 1.0, "l2": 3.0, "split_noise": 0.2}


def coordinates(quantities: Mapping[str, Floats], ranges: Mapping[str, Sequence[float]]) -> Floats:
    """A column of ones, and each quantity of `ranges` on a log scale, clipped to [-1, 1]."""
    low, high = np.array(list(ranges.values())).T
    offset = np.array([OFFSETS.get(name, 0.0) for name in ranges])
    values = np.column_stack(np.broadcast_arrays(*(quantities[name] for name in ranges)))
    above_low = np.log((np.clip(values, low, high) + offset) / (low + offset))
    share = above_low / np.log((high + offset) / (low + offset))
    return np.column_stack([np.ones(len(values)), 2 * share - 1])


class Surface:
    """A sum of terms such as ``"1"``, ``"rate"`` and ``"rate*leaves"``, times coefficients."""

    def __init__(
        self, coefficients: Mapping[str, float | Sequence[float]], quantities: Sequence[str]
    ) -> None:
        names = ["1", *quantities]
        pairs = [[*term.split("*"), "1"][:2] for term in coefficients]
        self._left, self._right = np.array([[names.index(n) for n in pair] for pair in pairs]).T
        self._coefficients = np.array(list(coefficients.values()))

    def terms(self, points: Floats) -> Floats:
        return np.asarray(points[:, self._left] * points[:, self._right])

    def __call__(self, points: Floats) -> Floats:
        return np.asarray(self.terms(points) @ self._coefficients)
