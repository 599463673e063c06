"""The data and the keyword arguments of `fit` and of scorers, for one set of rows."""

from copy import deepcopy
from typing import Any

import numpy as np

from skhpo._evaluation.sharing.steps import Step
from skhpo._sklearn import index_arguments, split_rows, take_rows


def take(data: Any, rows: Any) -> Any:
    """The given rows (None for all) of `X` or `y`."""
    if data is None or rows is None:
        return data
    # Finding out what kind of container it has takes scikit-learn longer than many a small fit.
    if type(data) is np.ndarray:
        return data[rows]
    return data.take(rows) if hasattr(data, "iloc") else take_rows(data, rows)


def take_features(first: Step, X: Any, rows: Any, train: Any) -> Any:
    """Rows of `X` for the `first` step. Of a precomputed kernel, it gets the `train` columns."""
    shape: tuple[int, ...] = getattr(X, "shape", ())
    if rows is not None and len(shape) == 2 and shape[0] == shape[1]:
        return split_rows(first.build(), X, None, rows, train)[0]
    return take(X, rows)


def arguments_for(params: dict[str, Any], n_rows: int, rows: Any) -> dict[str, Any]:
    """Cut per-row arguments down to `rows` (None for all), and copy those that may hold state."""
    if not params:
        return {}
    indexed = index_arguments(range(n_rows), params, rows)
    return {
        name: independent(value) if value is params[name] else value
        for name, value in indexed.items()
    }


def independent(value: Any) -> Any:
    """A copy that shares no state with other fits, such as a callback's best score so far."""
    if type(value) in (list, tuple):
        return type(value)(map(independent, value))
    if hasattr(value, "shape"):  # data, such as an `eval_set`
        return value
    try:
        return deepcopy(value)
    except TypeError:  # a handle on something outside, such as an open file
        return value
