"""Calendar arithmetic that, where a duration can be read in two ways, takes the later end."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skhpo._split.lengths import Duration

_DAY = np.timedelta64(1, "D")
_WEEK = np.timedelta64(7, "D")
_MONTH = np.timedelta64(1, "M")


class Calendar:
    """Adds durations to instants, given the sorted distinct `times` of the data."""

    def __init__(
        self, times: NDArray[Any], utc_offsets: Callable[[NDArray[Any]], NDArray[Any]] | None
    ) -> None:
        self._utc_offsets = utc_offsets
        self._local_times = self.to_local(times)
        self._offsets = self._local_times - times

    def add(self, instants: NDArray[Any], duration: Duration) -> NDArray[Any]:
        """The latest instants that `duration` after `instants` can mean."""
        if not duration.months and duration.offset is None and duration.fixed < _DAY:
            return np.asarray(instants + duration.fixed)
        local = self.to_local(instants)
        ends = self._add_months(local, duration.months) + duration.fixed
        if duration.offset is not None:
            ends = np.maximum(ends, _add_offset(local, duration.offset))
        # A day is 24 hours in hourly data, and from one local midnight to the next in daily data.
        by_elapsed_time = instants + (ends - local)
        latest: NDArray[Any] = np.maximum(self._from_local(ends), by_elapsed_time)
        return latest

    def subtract(self, instants: NDArray[Any], duration: Duration, n: int) -> NDArray[Any]:
        """The instants `n` durations earlier, by the local clock from a day upward."""
        if duration.offset is not None and not duration.months:
            return self._from_local(_add_offset(self.to_local(instants), -n * duration.offset))
        if not duration.months and duration.fixed < _DAY:
            return np.asarray(instants - n * duration.fixed)
        local = self._add_months(self.to_local(instants), -n * duration.months)
        return self._from_local(local - n * duration.fixed)

    def to_local(self, instants: NDArray[Any]) -> NDArray[Any]:
        return instants + self._utc_offsets(instants) if self._utc_offsets else instants

    def _from_local(self, local: NDArray[Any]) -> NDArray[Any]:
        """Use the offset of the last time in the data whose clock shows `local` or less."""
        if self._utc_offsets is None:
            return local
        earliest_from_here = np.minimum.accumulate(self._local_times[::-1])[::-1]
        last = np.searchsorted(earliest_from_here, local, side="right") - 1
        instants: NDArray[Any] = local - self._offsets[np.maximum(last, 0)]
        return instants

    def _add_months(self, local: NDArray[Any], n_months: int) -> NDArray[Any]:
        if n_months == 0:
            return local
        days, months = local.astype("M8[D]"), local.astype("M8[M]")
        targets = months + n_months * _MONTH
        same_day = np.minimum(targets + (days - months), _last_day(targets))
        at_month_end = days >= np.busday_offset(_last_day(months), 0, roll="backward")
        shifted: NDArray[Any] = np.where(at_month_end, _last_day(targets), same_day) + (
            local - days
        )
        if self._is_monthly():
            # Weekends and holidays move the day on which a month is recorded.
            last = np.searchsorted(self._local_times, (targets + _MONTH).astype(local.dtype)) - 1
            recorded = self._local_times[np.maximum(last, 0)]
            is_near = (recorded.astype("M8[M]") == targets) & (recorded - shifted < _WEEK)
            shifted = np.where(is_near, np.maximum(shifted, recorded), shifted)
        return shifted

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
