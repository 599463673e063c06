"""Offsets of local time from UTC, for arrays of `datetime64` instants."""

from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any

import numpy as np
from numpy.typing import NDArray

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_DAY = 86_400


def zone_offsets(zone: tzinfo, instants: NDArray[Any]) -> NDArray[Any]:
    """The offsets by the rules of a time zone."""

    def look_up(seconds: NDArray[np.int64]) -> NDArray[Any]:
        moments = (_EPOCH + timedelta(seconds=second) for second in seconds.tolist())
        return np.array([moment.astimezone(zone).utcoffset() for moment in moments], dtype="m8[s]")

    # A look-up is a Python call: make two a day, and more only on days when the clocks change.
    seconds = instants.astype("M8[s]").view(np.int64)
    days, day_of = np.unique(seconds // _DAY, return_inverse=True)
    at_start, at_end = look_up(days * _DAY), look_up((days + 1) * _DAY)
    offsets = at_start[day_of]
    on_change = (at_start != at_end)[day_of]
    minutes, minute_of = np.unique(seconds[on_change] // 60, return_inverse=True)
    offsets[on_change] = look_up(minutes * 60)[minute_of]
    return offsets


def observed_offsets(
    known_instants: NDArray[Any], known_offsets: NDArray[Any], instants: NDArray[Any]
) -> NDArray[Any]:
    """The offsets where no zone is named, as in ISO strings: that of the latest known instant."""
    order = np.argsort(known_instants)
    latest = np.searchsorted(known_instants[order], instants, side="right") - 1
    offsets: NDArray[Any] = known_offsets[order[np.maximum(latest, 0)]]
    return offsets
