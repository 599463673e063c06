"""Calendar arithmetic that, where a duration can be read in two ways, takes the later end."""

import warnings
from functools import cached_property
from itertools import count, takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skhpo._arrays import Indices
from skhpo._split.lengths import Duration

# NumPy's date arithmetic needs explicit units.
_DAY = np.timedelta64(1, "D")
_WEEK = np.timedelta64(7, "D")
_MONTH = np.timedelta64(1, "M")


class Calendar:
    """Adds durations to instants, given the sorted distinct `times` and their offsets from UTC.

    Between two times the earlier one's offset holds. So no rules of a time zone are needed, and
    strings such as "2020-01-31 09:00+01:00", which name none, work like any other zoned times.
    """

    def __init__(self, times: NDArray[Any], utc_offsets: NDArray[Any]) -> None:
        self._times, self._offsets = times, utc_offsets
        self._local_times = times + utc_offsets
        # When the clocks go back, local times are out of order. This is sorted all the same.
        self._earliest_from_here = np.minimum.accumulate(self._local_times[::-1])[::-1]

    def add(self, instants: NDArray[Any], duration: Duration) -> NDArray[Any]:
        """The latest instants that `duration` after `instants` can mean."""
        if duration.is_below_a_day:
            return np.asarray(instants + duration.fixed)
        local = self.to_local(instants)
        ends = self._add_months(local, duration.months) + duration.fixed
        if duration.offset is not None:
            ends = np.maximum(ends, _add_offset(local, duration.offset))
        # A day is 24 hours in hourly data, and from one local midnight to the next in daily data.
        by_elapsed_time = instants + (ends - local)
        latest: NDArray[Any] = np.maximum(self.from_local(ends), by_elapsed_time)
        return latest

    def shift(self, instants: NDArray[Any], duration: Duration, n: int) -> NDArray[Any]:
        """The instants `n` durations later, by the local clock from a day upward."""
        if duration.is_below_a_day:
            return np.asarray(instants + n * duration.fixed)
        local = self.to_local(instants)
        if duration.offset is not None and not duration.months:
            return self.from_local(_add_offset(local, n * duration.offset))
        return self.from_local(self._add_months(local, n * duration.months) + n * duration.fixed)

    def block_starts(self, start: NDArray[Any], duration: Duration) -> Indices:
        """The first rank of each successive `duration` from `start` on that holds any time."""
        first = int(np.searchsorted(self._times, start)[0])
        if duration.is_below_a_day:
            blocks = (self._times[first:] - start) // duration.fixed
            return first + np.unique(blocks, return_index=True)[1]
        if duration.months and self._is_monthly:
            # Whole months, since the day on which a month is recorded varies.
            month = self._local_times[first : first + 1].astype("M8[M]")
            start = self.from_local(month.astype(start.dtype))
        start = self.shift(start, duration, 0)  # rolls a holiday forward to a business day
        later = (self.shift(start, duration, n)[0] for n in count(1))
        bounds = takewhile(lambda bound: bound <= self._times[-1], later)
        return np.unique([first, *(max(first, self._times.searchsorted(b)) for b in bounds)])

    def to_local(self, instants: NDArray[Any]) -> NDArray[Any]:
        last = self._times.searchsorted(instants, side="right") - 1
        return np.asarray(instants + self._offsets[np.maximum(last, 0)])

    def from_local(self, local: NDArray[Any]) -> NDArray[Any]:
        """Use the offset of the last time in the data whose clock shows `local` or less."""
        last = self._earliest_from_here.searchsorted(local, side="right") - 1
        instants = local - self._offsets[np.maximum(last, 0)]
        # An instant past the next time shows that the clocks went forward in between.
        following = np.minimum(last + 1, len(self._times) - 1)
        is_past = instants > self._times[following]
        return np.asarray(np.where(is_past, local - self._offsets[following], instants))

    def _add_months(self, local: NDArray[Any], n_months: int) -> NDArray[Any]:
        if n_months == 0:
            return local
        days, months = local.astype("M8[D]"), local.astype("M8[M]")
        targets = months + n_months * _MONTH
        same_day = np.minimum(targets + (days - months), _last_day(targets))
        at_month_end = days >= np.busday_offset(_last_day(months), 0, roll="backward")
        time_of_day = local - days
        shifted: NDArray[Any] = np.where(at_month_end, _last_day(targets), same_day) + time_of_day
        if self._is_monthly:
            # Weekends and holidays move the day on which a month is recorded.
            last = np.searchsorted(self._local_times, (targets + _MONTH).astype(local.dtype)) - 1
            recorded = self._local_times[np.maximum(last, 0)]
            is_near = (recorded.astype("M8[M]") == targets) & (recorded - shifted < _WEEK)
            shifted = np.where(is_near, np.maximum(shifted, recorded), shifted)
        return shifted

    @cached_property
    def _is_monthly(self) -> bool:
        """Whether all times fall in one week of their months, counted from either end."""
        days, months = self._local_times.astype("M8[D]"), self._local_times.astype("M8[M]")
        return bool(min(np.ptp(days - months), np.ptp(_last_day(months) - days)) < _WEEK)


def _last_day(months: NDArray[Any]) -> NDArray[Any]:
    return np.asarray((months + _MONTH).astype("M8[D]") - _DAY)


def _add_offset(local: NDArray[Any], offset: Any) -> NDArray[Any]:
    import pandas as pd

    with warnings.catch_warnings():
        # pandas warns that it applies custom calendars one date at a time.
        warnings.simplefilter("ignore", pd.errors.PerformanceWarning)
        return np.asarray(pd.DatetimeIndex(local) + offset).astype(local.dtype)
