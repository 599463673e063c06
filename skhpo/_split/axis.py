"""The distinct times of a data set in order, and each row's place among them."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skhpo._arrays import Indices
from skhpo._split.calendar import Calendar
from skhpo._split.lengths import Duration, Length
from skhpo._split.times import Times, read_times


class TimeAxis:
    """The time axis of `n_rows` rows; with `row_times=None`, row order stands for time.

    A *rank* is a position on the axis: 0 for the earliest time, `n_times - 1` for the latest.

    Attributes
    ----------
    times : ndarray of shape (n_times,)
        The distinct times in order.
    ranks : ndarray of shape (n_rows,)
        The rank of each row's time.
    """

    def __init__(self, n_rows: int, row_times: Times | None) -> None:
        self.n_rows, self.row_times = n_rows, row_times
        self._rows = self.ranks = np.arange(n_rows)
        self.times: NDArray[Any] = self._rows
        self._is_sorted = True
        if row_times is not None:
            values = row_times.values
            keys = values.view(np.int64) if values.dtype.kind == "M" else values  # compares faster
            self._is_sorted = bool((keys[:-1] <= keys[1:]).all())
            if self._is_sorted:  # many times quicker on a large panel
                firsts = np.flatnonzero(np.append(True, keys[:-1] != keys[1:]))
                distinct = keys[firsts]
                self.ranks = np.repeat(np.arange(len(firsts)), np.diff(firsts, append=n_rows))
            else:
                distinct, self.ranks = np.unique(keys, return_inverse=True)
            self.times = in_working_unit(distinct.view(values.dtype))
        self.n_times = len(self.times)

    def rows_between(self, start: int, stop: int) -> Indices:
        """The positions, in order, of the rows with `start <= rank < stop`."""
        if self._is_sorted:  # a view, so that hundreds of splits need no more memory than one
            return self._rows[slice(*self.ranks.searchsorted([start, stop]))]
        return np.flatnonzero((start <= self.ranks) & (self.ranks < stop))

    def last_rank_by(self, instants: NDArray[Any]) -> Indices:
        """The rank of the last time at or before each instant; -1 where there is none."""
        return np.searchsorted(self.times, instants, side="right") - 1

    def after(self, instants: NDArray[Any], length: Length) -> NDArray[Any]:
        """The instants `length` later. A count stops at the last time of the axis."""
        if isinstance(length, Duration):
            return self._calendar.add(instants, length)
        if length == 0:
            return instants
        ranks = self.last_rank_by(instants) + min(length, self.n_times)
        return np.asarray(self.times[np.minimum(ranks, self.n_times - 1)])

    def window_start(self, last: int, duration: Duration, n: int = 1) -> int:
        """The first rank in a window of `n` durations that ends with the rank `last`."""
        before = self._calendar.shift(self.times[last : last + 1], duration, -n)
        return int(self.last_rank_by(before)[0]) + 1

    def blocks_from(self, first_test: Any, size: Length) -> list[int]:
        """The first rank of each block of `size` from the time `first_test` on, then `n_times`."""
        start = self._instant(first_test)
        first = int(np.searchsorted(self.times, start)[0])
        if first == self.n_times:
            raise ValueError(
                f"first_test={first_test!r} is after the last time of the data, "
                f"{self.describe(first - 1)}. Choose an earlier one."
            )
        if isinstance(size, Duration):
            return [*self._calendar.block_starts(start, size).tolist(), self.n_times]
        return [*range(first, self.n_times, size), self.n_times]

    def _instant(self, first_test: Any) -> NDArray[Any]:
        """`first_test` as an array of one value that can be compared with `times`."""
        given = read_times([first_test], "first_test")
        own = self.row_times or Times(self.times, "numbers")
        if given.kind != own.kind or (given.is_zoned and not own.is_zoned):
            found = own.describe_kind() if self.row_times else "the positions of the rows"
            raise ValueError(
                f"first_test={first_test!r} cannot be compared with the times, which are {found}, "
                f"such as {self.describe(0)}. Give it in that form, or set time= to other times."
            )
        instant = in_working_unit(given.values)
        is_local = own.is_zoned and not given.is_zoned
        return self._calendar.from_local(instant) if is_local else instant

    def times_as_given(self, ranks: Indices | slice) -> NDArray[Any]:
        """The times at `ranks`, with elapsed times as durations again."""
        is_elapsed = self.row_times is not None and self.row_times.kind == "elapsed times"
        times: NDArray[Any] = self.times[ranks]
        return times - np.datetime64(0, "D") if is_elapsed else times

    def describe(self, rank: int) -> str:
        """A time as messages show it."""
        time = self.times_as_given(slice(rank, rank + 1))
        if self.row_times is None:
            return f"row {rank}"
        if self.row_times.kind == "numbers":
            return str(time[0])
        if self.row_times.kind == "elapsed times":
            return str(time[0].astype("m8[us]").item())
        return str(np.datetime_as_string(self._calendar.to_local(time)[0], unit="auto"))

    @cached_property
    def _calendar(self) -> Calendar:
        offsets = np.zeros(self.n_times, dtype="m8[s]")
        if self.row_times and self.row_times.is_zoned:
            offsets[self.ranks] = self.row_times.utc_offsets
        return Calendar(self.times, offsets)


def in_working_unit(times: NDArray[Any]) -> NDArray[Any]:
    """Dates in microseconds, or in nanoseconds where they need them; numbers as they are."""
    if times.dtype.kind != "M":
        return times
    rounded = times.astype("M8[us]")
    is_exact = np.can_cast(times.dtype, rounded.dtype) or (rounded == times).all()
    return rounded if is_exact else times.astype("M8[ns]")
