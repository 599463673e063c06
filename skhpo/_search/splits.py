"""Draw a search's folds, once."""

from collections.abc import Mapping
from copy import copy
from typing import Any

import numpy as np

from skhpo._arrays import Fold, Indices
from skhpo._evaluation.seeding import shuffles


def seeded(splitter: Any, seed: int) -> Any:
    """The splitter itself or, where it shuffles without a seed, a seeded copy."""
    if shuffles(splitter) and splitter.random_state is None:
        splitter = copy(splitter)
        splitter.random_state = seed
    return splitter


def draw_folds(splitter: Any, X: Any, y: Any, split_params: Mapping[str, Any]) -> list[Fold]:
    """Training and test positions of each fold. `splitter` comes from `check_cv`."""
    folds = [
        (_positions(train), _positions(test))
        for train, test in splitter.split(X, y, **split_params)
    ]
    if not folds:
        raise ValueError(
            "cv gave no splits. A generator of splits is used up by one fit: pass a splitter, "
            "or list(splits)."
        )
    promised = splitter.get_n_splits(X, y, **split_params)
    if promised != len(folds):
        raise ValueError(
            "cv.split and cv.get_n_splits return inconsistent results. "
            f"Expected {promised} splits, got {len(folds)}."
        )
    return folds


def _positions(rows: Any) -> Indices:
    rows = np.asarray(rows)
    return np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.intp, copy=False)
