"""What any splitter, ours or not, says about time."""

from typing import Any

import numpy as np
from sklearn.model_selection import TimeSeriesSplit

from skhpo._arrays import Indices
from skhpo._sklearn import count_rows
from skhpo._split.base import PurgedSplitter
from skhpo._split.forward import PurgedTimeSeriesSplit, rows_before


def is_time_ordered(cv: Any) -> bool:
    """Whether `cv` is a forward splitter, which trains only on what came before its test rows."""
    return isinstance(cv, PurgedTimeSeriesSplit | TimeSeriesSplit)


def time_ranks(cv: Any, X: Any, y: Any = None, groups: Any = None) -> Indices:
    """Each row's position among the distinct times that `cv` sees, shape (n_rows,).

    For a splitter without times this is row order.
    """
    if isinstance(cv, PurgedSplitter):
        return cv.labels(X, y, groups).axis.ranks
    return np.arange(count_rows(X))


def as_purged(cv: Any) -> PurgedSplitter | None:
    """The purged splitter with the times and labels that `cv` assumes; None if it has no idea."""
    if isinstance(cv, TimeSeriesSplit):
        return PurgedTimeSeriesSplit(cv.n_splits, horizon=cv.gap, time="rows")
    return cv if isinstance(cv, PurgedSplitter) else None


def last_window(cv: Any, X: Any, y: Any = None, groups: Any = None) -> Indices | None:
    """The rows of a rolling window that ends with the data; None if `cv` has no such window."""
    if not is_time_ordered(cv) or not cv.max_train_size:
        return None
    if isinstance(cv, TimeSeriesSplit):
        return np.arange(count_rows(X))[-cv.max_train_size :]
    axis = cv.labels(X, y, groups).axis
    return rows_before(axis, axis.n_times, cv.lengths()["max_train_size"])
