"""Lengths of time as users give them: a count of distinct times, or a duration."""

import re
from dataclasses import dataclass
from datetime import timedelta
from numbers import Integral
from typing import Any

import numpy as np

# The fixed part of a duration that has none.
_NO_TIME = np.timedelta64(0, "us")
# The units of `DateOffset` and `relativedelta` that `timedelta` has too.
_FIXED_UNITS = ("weeks", "days", "hours", "minutes", "seconds", "milliseconds", "microseconds")
# The names of pandas's offsets that jump to the start or end of a period, and its months.
_ANCHORED = re.compile(r"(?:B|Business|CustomBusiness)?(Month|Quarter|HalfYear|Year)(?:Begin|End)")
_MONTHS_IN = {"Month": 1, "Quarter": 3, "HalfYear": 6, "Year": 12}


@dataclass(frozen=True)
class Duration:
    """Calendar months and then a fixed time, or a pandas offset with a calendar of its own.

    Where both are set, as for `MonthEnd(3)`, the one that reaches further counts.
    """

    months: int = 0
    fixed: np.timedelta64 = _NO_TIME
    offset: Any = None

    @property
    def is_below_a_day(self) -> bool:
        """Whether it is plain elapsed time, which needs neither a calendar nor a local clock."""
        return not self.months and self.offset is None and bool(self.fixed < np.timedelta64(1, "D"))


Length = int | Duration


def read_length(value: Any, name: str, *, positive: bool = False) -> Length:
    """Read the option `name`. A duration of zero is the count 0."""
    if type(value) is int and value >= positive:
        return value
    length = _count_or_duration(value)
    if length is None:
        raise ValueError(
            f"{name}={value!r} is not a length of time. Give an integer, which counts distinct "
            "times, or a duration such as datetime.timedelta(days=7), numpy.timedelta64(12, 'M') "
            "or pandas.DateOffset(months=12)."
        )
    if isinstance(length, int):
        parts = [length]
    else:
        parts = [length.months, int(length.fixed.astype(np.int64)), getattr(length.offset, "n", 0)]
    if min(parts) < 0 or (positive and not any(parts)):
        raise ValueError(
            f"{name} must be {'positive' if positive else '0 or more'}; got {value!r}."
        )
    return length if any(parts) else 0


def _count_or_duration(value: Any) -> Length | None:
    if isinstance(value, np.timedelta64):  # before Integral, which NumPy says it is
        unit = np.datetime_data(value.dtype)[0]
        if unit == "generic" or np.isnat(value):
            return None
        if unit in ("Y", "M"):
            return Duration(months=int(value.astype("m8[M]").astype(int)))
        return Duration(fixed=_fixed(value))
    if isinstance(value, Integral) and not isinstance(value, bool):
        return int(value)
    if isinstance(value, timedelta):
        return Duration(fixed=_fixed(getattr(value, "asm8", value)))
    if type(value).__name__ == "relativedelta":
        return _from_units({unit: amount for unit, amount in vars(value).items() if amount}, 1)
    if hasattr(value, "rollforward"):  # an offset of pandas
        return _from_offset(value)
    return None


def _fixed(value: Any) -> np.timedelta64:
    """In microseconds where that is exact, as nanoseconds overflow after 292 years."""
    exact = np.timedelta64(value)
    rounded: np.timedelta64 = exact.astype("m8[us]")
    return rounded if rounded == exact else exact


def _from_offset(offset: Any) -> Duration | None:
    kind = type(offset).__name__
    if kind == "DateOffset":
        return _from_units(offset.kwds or {"days": 1}, offset.n)
    if kind in ("Day", "Week"):
        return Duration(fixed=_fixed(timedelta(days=offset.n * (7 if kind == "Week" else 1))))
    if kind in ("Hour", "Minute", "Second", "Milli", "Micro", "Nano"):
        return Duration(fixed=_fixed(np.timedelta64(offset.nanos, "ns")))
    anchored = _ANCHORED.fullmatch(kind)
    return Duration(months=offset.n * _MONTHS_IN[anchored[1]] if anchored else 0, offset=offset)


def _from_units(amounts: dict[str, Any], n: int) -> Duration | None:
    """None for units such as `month=12`, which set a field of the date and are no length."""
    if not amounts.keys() <= {"years", "months", "_has_time", *_FIXED_UNITS}:
        return None
    months = 12 * amounts.get("years", 0) + amounts.get("months", 0)
    fixed = timedelta(**{unit: float(amounts.get(unit, 0)) for unit in _FIXED_UNITS})
    return Duration(int(n * months), _fixed(n * fixed)) if months == int(months) else None
