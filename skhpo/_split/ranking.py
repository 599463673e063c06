"""Rank the rows of an unsorted panel by time, without sorting them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from skhpo._arrays import Indices

Ranks = NDArray[np.signedinteger[Any]]

_STRIDE = 97  # prime, so that it seldom falls in step with the panel
_CHUNK = 2**15  # rows whose temporaries stay in the processor's cache
_MAX_CELLS = 2**23


def rank_type(n_times: int) -> np.dtype[Any]:
    """The narrowest type that holds the ranks: comparing them is limited by memory speed."""
    return np.min_scalar_type(-n_times - 1)


def as_keys(times: NDArray[Any]) -> NDArray[Any]:
    """Dates as integers, which NumPy compares faster."""
    return times.view(np.int64) if times.dtype.kind == "M" else times


def rank_times(times: NDArray[Any]) -> tuple[NDArray[Any], Ranks]:
    """What `np.unique(times, return_inverse=True)` gives, sooner where times repeat often."""
    keys = as_keys(times)
    sample = keys[::_STRIDE]
    distinct = np.unique(sample)
    for _ in range(2 if 1 < len(distinct) < len(sample) / 2 else 0):
        found = _look_up(keys, distinct)
        if found is None:
            break
        ranks, missed = found
        if not len(missed):
            return distinct.view(times.dtype), ranks
        distinct = np.union1d(distinct, missed)
    distinct, ranks = np.unique(keys, return_inverse=True)
    return distinct.view(times.dtype), ranks.astype(rank_type(len(distinct)))


def _look_up(keys: NDArray[Any], distinct: NDArray[Any]) -> tuple[Ranks, NDArray[Any]] | None:
    """Each key's rank in `distinct`, and the keys not found; None if the table is too large.

    Cells of half the smallest step hold one time each, so a table replaces a search.
    """
    points = distinct.astype(np.float64)
    width = np.diff(points).min() / 2
    if points[-1] - points[0] >= width * _MAX_CELLS:
        return None

    def cells(values: NDArray[Any]) -> Indices:
        scaled = (values.astype(np.float64) - points[0]) * (1 / width)
        return np.asarray(scaled.clip(0, _MAX_CELLS).astype(np.intp))

    own_cells = cells(distinct)
    table = np.zeros(own_cells[-1] + 1, dtype=rank_type(len(distinct)))
    table[own_cells] = np.arange(len(distinct))
    ranks: Ranks = np.empty(len(keys), dtype=rank_type(len(distinct)))
    missed = []
    for start in range(0, len(keys), _CHUNK):
        chunk = keys[start : start + _CHUNK]
        ranks[start : start + _CHUNK] = found = table.take(cells(chunk), mode="clip")
        missed.append(chunk[distinct.take(found) != chunk])
    return ranks, np.concatenate(missed)
