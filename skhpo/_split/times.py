"""One column of times, from any container, as a NumPy array that sorts in time order."""

import re
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from numbers import Real
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from skhpo._arrays import Mask
from skhpo._split.tables import as_series, index_of, zone_of

# How many rows are looked at to tell whether a column of objects holds dates. Not tuned.
_N_ROWS_INSPECTED = 20
# What a missing value becomes when a column is written as text.
_MISSING_TEXTS = {"", "nan", "nat", "none", "null", "na", "<na>"}
# The year-first strings that `datetime.fromisoformat` cannot read: 2020-01, 2020Q1 and 2020/1/31.
_YEAR_OR_MONTH = re.compile(r"(\d{4})(?:[-/M](\d{1,2}))?")
_QUARTER = re.compile(r"(\d{4})[- ]?Q([1-4])")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d{1,2})[-/.](\d{1,2})(.*)")
# Text that is meant as a date, even if it is ambiguous. Such a column must not go unnoticed.
_LIKE_A_DATE = re.compile(
    r"""[12]\d{3}[-/.]\d\d?[-/.]\d\d?([ T].*)?  # 2020-01-31
    | \d\d?[-/.](\d\d?|[A-Za-z]{3})[-/.](\d\d){1,2}([ T].*)?  # 1/31/20, 31-Jan-2020
    | [12]\d{3}([-/M](0[1-9]|1[0-2])|[- ]?Q[1-4]|-W\d\d(-\d)?)  # 2020-01, 2020Q1, 2020-W05
    | (?i:(\d{1,2}\ )?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*
        [- ](\d{1,2},?\ )?[12]\d{3})  # 31 January 2020, Jan 31, 2020
    """,
    re.VERBOSE,
)


@dataclass(frozen=True)
class Times:
    """Times of shape (n_rows,): numbers, or `datetime64` (in UTC where there is a time zone).

    Elapsed times are held as dates that count from 1970. With a time zone, `utc_offsets` is each
    row's local time minus UTC.
    """

    values: NDArray[Any]
    kind: Literal["numbers", "dates", "elapsed times"]
    utc_offsets: NDArray[Any] | None = None

    @property
    def is_zoned(self) -> bool:
        return self.utc_offsets is not None

    def describe_kind(self) -> str:
        return self.kind + (" with a time zone" if self.is_zoned else "")


def read_times(column: Any, source: str, *, period_ends: bool = False) -> Times:
    """Read a column that error messages call `source`. A period stands for its first moment."""
    # Zoned times and periods are converted first, as NumPy would make an object of each row.
    series = as_series(column)
    if zone_of(series):
        utc = series.dt.convert_time_zone("UTC")
        instants, local = (each.dt.replace_time_zone(None).to_numpy() for each in (utc, series))
        _refuse_missing(np.isnat(instants), source)
        return Times(instants, "dates", local - instants)
    column = column if series is None else series.to_native()
    if hasattr(getattr(column, "dtype", None), "freq"):
        column = column.dt.end_time if period_ends else column.dt.start_time
    values = np.asarray(column)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        raise ValueError(f"Expected one time per row in {source}, got shape {values.shape}.")
    if np.ma.is_masked(column):
        _refuse_missing(np.ma.getmaskarray(column), source)

    if values.dtype.kind in "OUST":
        return _from_objects(values, source, period_ends)
    if values.dtype.kind not in "iufmM":
        raise ValueError(f"The values of {source} have dtype {values.dtype}; they are not times.")
    _refuse_missing(~np.isfinite(values), source)
    if values.dtype.kind == "m":
        return Times(np.datetime64(0, "D") + values, "elapsed times")
    return Times(values, "dates" if values.dtype.kind == "M" else "numbers")


def holds_dates(column: Any) -> bool:
    """Whether the column is of dates, periods, or text that looks like dates, readable or not."""
    if getattr(getattr(column, "dtype", None), "kind", "O") in "biufc":
        return False
    values = np.asarray((column if index_of(column) is None else column.iloc)[:_N_ROWS_INSPECTED])
    if values.dtype.kind not in "OUT":
        return bool(values.dtype.kind == "M")
    present = [value for value in values.tolist() if not _is_missing(value)]
    return bool(present) and all(
        _LIKE_A_DATE.fullmatch(value.strip())
        if isinstance(value, str)
        else isinstance(value, date | np.datetime64) or _is_period(value)
        for value in present
    )


def _from_objects(objects: NDArray[Any], source: str, period_ends: bool) -> Times:
    # Each distinct object is read once. Python calls the two passes through a repeated hour
    # equal, and only `fold` tells them apart.
    seen: dict[tuple[Any, int], int] = {}
    codes = np.array(
        [seen.setdefault((item, getattr(item, "fold", 0)), len(seen)) for item in objects.tolist()],
        dtype=np.intp,
    )
    distinct = [item.decode() if isinstance(item, bytes) else item for item, _ in seen]
    _refuse_missing(np.array([_is_missing(item) for item in distinct], dtype=bool)[codes], source)
    if all(isinstance(item, timedelta | np.timedelta64) for item in distinct):
        return read_times(np.array(distinct, dtype="m8[us]")[codes], source)
    if all(isinstance(item, Real) for item in distinct):
        return read_times(np.array(distinct)[codes], source)

    moments = [_moment(item, source, period_ends) for item in distinct]
    local = np.array([moment for moment, _ in moments])
    is_zoned = [offset is not None for _, offset in moments]
    if not any(is_zoned):
        return Times(local[codes], "dates")
    if not all(is_zoned):
        raise ValueError(
            f"Some times in {source} have a time zone ({distinct[is_zoned.index(True)]!r}) and "
            f"some have none ({distinct[is_zoned.index(False)]!r}). Give all of them one."
        )
    offsets = np.array([offset for _, offset in moments], dtype="m8[s]")
    return Times((local - offsets)[codes], "dates", offsets[codes])


def _moment(item: Any, source: str, period_ends: bool) -> tuple[np.datetime64, timedelta | None]:
    """The local time of one object, and its offset from UTC if it has one."""
    if isinstance(item, str):
        item = _parse(item.strip(), source)
    elif _is_period(item):
        item = item.end_time if period_ends else item.start_time
    if isinstance(item, datetime):
        local: np.datetime64 = np.datetime64(item.replace(tzinfo=None), "us")
        if nanosecond := getattr(item, "nanosecond", 0):
            local += np.timedelta64(int(nanosecond), "ns")
        return local, item.utcoffset()
    if isinstance(item, date | np.datetime64):
        return np.datetime64(item), None
    raise ValueError(
        f"Cannot read {item!r} in {source} as a time. Times are all numbers, or all dates, "
        "datetimes, periods or ISO 8601 strings."
    )


def _parse(text: str, source: str) -> datetime:
    try:
        if match := _YEAR_OR_MONTH.fullmatch(text):
            return datetime(int(match[1]), int(match[2] or 1), 1)
        if match := _QUARTER.fullmatch(text):
            return datetime(int(match[1]), 3 * int(match[2]) - 2, 1)
        if match := _YEAR_FIRST.fullmatch(text):
            return datetime.fromisoformat(f"{match[1]}-{match[2]:0>2}-{match[3]:0>2}{match[4]}")
        return datetime.fromisoformat(text)
    except ValueError:
        raise ValueError(
            f"The date string {text!r} in {source} is ambiguous or invalid: only ISO 8601, such "
            "as '2020-01-31', fixes the order of year, month and day. Convert the strings first, "
            "for example with pandas.to_datetime(..., format=...)."
        ) from None


def _is_period(item: Any) -> bool:
    return type(item).__name__ == "Period"


def _is_missing(item: Any) -> bool:
    if isinstance(item, str):
        return item.strip().lower() in _MISSING_TEXTS
    if isinstance(item, float | np.floating | np.datetime64 | np.timedelta64):
        return bool(np.isnan(item))
    return item is None or type(item).__name__ in ("NAType", "NaTType")


def _refuse_missing(missing: Mask, source: str) -> None:
    if missing.any():
        raise ValueError(
            f"Times are missing in {source} for {missing.sum()} of {len(missing)} rows, first at "
            f"row {missing.argmax()}. Drop those rows, or fill in their times."
        )
