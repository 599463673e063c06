"""What each split does with each row, along the time axis of the data."""

from collections.abc import Iterator
from itertools import pairwise
from math import ceil
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skhpo._arrays import Floats
from skhpo._plot.parts.time_axis import plottable
from skhpo._sklearn import count_rows
from skhpo._split import as_purged, is_time_ordered

# What a split can do with a row, and the index of each role.
ROLES = "train", "purged", "test", "unused"
TRAIN, PURGED, TEST, UNUSED = range(len(ROLES))
# No screen could tell more spans than this apart, so beyond it they are pooled.
MAX_SPANS = 1000
# They are pooled into at most this many, each a few pixels wide.
N_POOLED_SPANS = 250


class Spans(NamedTuple):
    """One split. Between neighbouring edges, each role has a constant share of the rows."""

    edges: NDArray[Any]  # (n_spans + 1,)
    shares: Floats  # (n_spans, n_roles)


def split_roles(cv: Any, X: Any, y: Any, groups: Any) -> Iterator[NDArray[np.int8]]:
    """For each split, every row's index into `ROLES`."""
    purged = as_purged(cv)
    if purged and is_time_ordered(cv):
        labels = purged.labels(X, y, groups)
        ranks, reach = labels.axis.ranks, labels.reach(purged.lengths()["embargo"])
    for train, test in cv.split(X, y, groups):
        roles = np.full(count_rows(X), PURGED if purged else UNUSED, dtype=np.int8)
        if is_time_ordered(cv):
            # A forward split also leaves out the future, and what is older than its window.
            first = ranks[test].min()
            roles[(reach < first) | (ranks >= first)] = UNUSED
        roles[train], roles[test] = TRAIN, TEST
        yield roles


class Timeline:
    """The times that a splitter sees, or else the rows' positions."""

    def __init__(self, cv: Any, X: Any, y: Any, groups: Any) -> None:
        self.name, ranks = "row", np.arange(count_rows(X))
        times: NDArray[Any] = ranks
        axis = purged.labels(X, y, groups).axis if (purged := as_purged(cv)) else None
        if axis and axis.row_times:
            ranks, times = axis.ranks, plottable(axis.times_as_given(slice(None)))
            self.name = "days" if axis.row_times.kind == "elapsed times" else "time"
            self.name += " (UTC)" if axis.row_times.is_zoned else ""
        self._order = np.argsort(ranks, kind="stable")
        self._ranks = ranks[self._order]
        last_step = times[-1] - times[-2] if len(times) > 1 else 1
        self.edges = np.append(times, times[-1] + last_step)

    def spans(self, roles: NDArray[np.int8], rows: Any = slice(None)) -> Spans:
        """Where the roles of these `rows` lie. Other rows have no share in any role."""
        n_times, everywhere = len(self.edges) - 1, np.full(len(self._order), -1, dtype=np.int8)
        everywhere[rows] = roles
        in_order = everywhere[self._order]
        changes = np.flatnonzero(in_order[1:] != in_order[:-1]) + 1
        # A change between two rows of one time gives that time a span of its own.
        near = [self._ranks[changes], self._ranks[changes - 1] + 1]
        starts = np.flatnonzero(np.bincount(np.concatenate([[0], *near]))[:n_times])
        if len(starts) > MAX_SPANS:
            starts = np.arange(0, n_times, ceil(n_times / N_POOLED_SPANS))
        bounds = np.searchsorted(self._ranks, np.append(starts, n_times))
        counts = [
            [np.count_nonzero(in_order[first:stop] == role) for role in range(len(ROLES))]
            for first, stop in pairwise(bounds)
        ]
        return Spans(self.edges[np.append(starts, n_times)], counts / np.diff(bounds)[:, None])
