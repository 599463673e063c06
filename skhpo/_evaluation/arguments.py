"""Keyword arguments of `fit` and of scorers, for one set of rows."""

from copy import deepcopy
from typing import Any

from skhpo._sklearn import index_arguments


def arguments_for(params: dict[str, Any], n_rows: int, rows: Any) -> dict[str, Any]:
    """Cut per-row arguments down to `rows` (None for all), and copy those that may hold state."""
    if not params:
        return {}
    indexed = index_arguments(range(n_rows), params, rows)
    return {
        name: _stateless(value) if value is params[name] else value
        for name, value in indexed.items()
    }


def _stateless(value: Any) -> Any:
    """A copy that shares no state with other fits, such as a callback's best score so far."""
    if type(value) in (list, tuple):
        return type(value)(map(_stateless, value))
    if hasattr(value, "shape"):  # data, such as an `eval_set`
        return value
    try:
        return deepcopy(value)
    except TypeError:  # a handle on something outside, such as an open file
        return value
