"""Where in `X` and `groups` the times of the rows, and the ends of their labels, are found."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from skhpo._sklearn import count_rows
from skhpo._split.tables import column_at, column_names, index_of
from skhpo._split.times import holds_dates

# A column of numbers with one of these names probably holds the times.
_NAMES_OF_TIMES = {"date", "datetime", "period", "time", "timestamp", "year"}
# How every error about unknown times ends.
_OR_ROWS = "or time='rows' if each row is one time and the rows are in time order."


class Column(NamedTuple):
    """Raw values of shape (n_rows,), and what error messages call them."""

    values: Any
    source: str


def find_times(time: Any, end_time: Any, X: Any, y: Any, groups: Any) -> Column | None:
    """The times of the rows; None where row order stands for time."""
    if time == "rows":
        return None
    if end_time == "groups":
        return _column_of_groups(groups, 0)
    if time == "groups":
        return Column(_required(groups, "time"), "groups")
    if time is None:
        return _default_times(end_time, X, y, groups)
    if time == "index":
        return _index_times(end_time, X)
    if time in column_names(X):
        return Column(X[time], f"column {time!r}")
    if time in _level_names(X):
        return _level(X, _level_names(X).index(time))
    if isinstance(X, np.ndarray) and X.ndim == 2 and time in range(-X.shape[1], X.shape[1]):
        return Column(X[:, time], f"column {time}")
    raise ValueError(
        f"time={time!r} names no column or index level of X. {_describe_names(X)} Where X cannot "
        "carry the times, pass them as groups and set time='groups'."
    )


def find_end_times(end_time: Any, X: Any, groups: Any) -> Column:
    """When the label of each row ends."""
    if end_time == "groups":
        return _column_of_groups(groups, 1)
    if end_time in column_names(X):
        raise ValueError(
            f"end_time={end_time!r} is a column of X, so the model would see when each label "
            "ends, which is future information. Move it to an index level, with "
            f"X.set_index({end_time!r}, append=True), or use end_time='groups'."
        )
    if end_time not in _level_names(X):
        raise ValueError(
            f"end_time={end_time!r} names no index level of X. {_describe_names(X)} Where X has no "
            "index, set end_time='groups' and pass groups with two columns, start and end."
        )
    return _level(X, _level_names(X).index(end_time))


def is_dated(data: Any) -> bool:
    """Whether the index of `data`, or one of its levels, holds dates or periods."""
    return bool(_dated_levels(data))


def _default_times(end_time: Any, X: Any, y: Any, groups: Any) -> Column | None:
    dated = _dated_levels(X, end_time)
    if len(dated) == 1:
        return dated[0]
    if dated:
        raise ValueError(
            f"X has dates in {' and in '.join(level.source for level in dated)}. Name the level "
            "that holds the times of the rows with time=."
        )
    for doubt in _doubts_about_row_order(end_time, X, y, groups):
        raise ValueError(f"Cannot tell the times of the rows: {doubt}, {_OR_ROWS}")
    return None


def _doubts_about_row_order(end_time: Any, X: Any, y: Any, groups: Any) -> Iterator[str]:
    """Signs that the rows are not one per time, in time order, each with its fix."""
    if groups is not None:
        yield "groups was passed. Set time='groups' if it holds the times"
    for name, values in _columns_that_may_be_times(X):
        if holds_dates(values):
            yield (
                f"X has the datetime column {name!r}. If the model cannot take it, make it the "
                f"index, as with X.set_index({name!r}); otherwise set time={name!r}"
            )
        if _is_named_as_time(name) and _repeats_or_goes_back(values):
            yield f"the column {name!r} of X repeats or is not sorted. Set time={name!r} to use it"
    levels = _level_names(X)
    if len(levels) > 1 or end_time is not None:
        yield f"X has no index of dates. {_describe_names(X)} Set time= to the one with the times"
    if levels and _is_named_as_time(levels[0]) and not _is_increasing(X.index):
        yield f"the index {levels[0]!r} of X repeats or is not sorted. Set time='index' to use it"
    if not all(_is_increasing(level.values) for level in _dated_levels(y)):
        yield (
            "X has none, and the dates in the index of y repeat or are not sorted. Pass them as "
            "groups and set time='groups'"
        )


def _columns_that_may_be_times(X: Any) -> Iterator[tuple[Any, Any]]:
    names = column_names(X)
    if names and index_of(X) is not None:  # taking each column of a wide pandas frame is slow
        for position, dtype in enumerate(X.dtypes):
            if dtype.kind not in "biufc" or _is_named_as_time(names[position]):
                yield names[position], column_at(X, position)
    elif names:
        yield from ((name, X[name]) for name in names)
    elif isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "OUM":
        yield from enumerate(X.T)


def _is_named_as_time(name: Any) -> bool:
    return isinstance(name, str) and name.lower() in _NAMES_OF_TIMES


def _repeats_or_goes_back(column: Any) -> bool:
    values = np.asarray(column)
    return values.dtype.kind in "iuf" and bool((values[1:] <= values[:-1]).any())


def _is_increasing(index: Any) -> bool:
    return bool(index.is_monotonic_increasing and index.is_unique)


def _index_times(end_time: Any, X: Any) -> Column:
    levels = _time_levels(end_time, X)
    if not levels:
        raise ValueError(
            f"time='index' needs an index of times, and X ({type(X).__name__}) has none. Name a "
            "column with time=, or pass the times as groups and set time='groups'."
        )
    if _is_default_index(X.index):
        raise ValueError(
            "time='index' needs an index of times, but the index of X only numbers the rows. Name "
            f"the column of times with time=, {_OR_ROWS}"
        )
    if len(levels) > 1:
        levels = _dated_levels(X, end_time)
    if len(levels) != 1:
        raise ValueError(
            f"time='index' is ambiguous, as X has the index levels {_level_names(X)}. Set time= "
            "to the name of the one that holds the times."
        )
    return levels[0]


def _is_default_index(index: Any) -> bool:
    return type(index).__name__ == "RangeIndex" and index.name is None and index.start == 0


def _time_levels(end_time: Any, X: Any) -> list[Column]:
    """The levels of the index, except that of the label ends."""
    return [
        _level(X, position)
        for position, name in enumerate(_level_names(X))
        if end_time is None or name != end_time
    ]


def _dated_levels(data: Any, end_time: Any = None) -> list[Column]:
    return [level for level in _time_levels(end_time, data) if holds_dates(level.values)]


def _level(X: Any, position: int) -> Column:
    name = X.index.names[position]
    source = "the index" if X.index.nlevels == 1 else f"index level {name or position!r}"
    return Column(X.index.get_level_values(position if name is None else name), source)


def _level_names(X: Any) -> list[Any]:
    return [] if index_of(X) is None else list(X.index.names)


def _describe_names(X: Any) -> str:
    columns = column_names(X)
    levels = [name for name in _level_names(X) if name is not None]
    more = f" and {len(columns) - 20} more" if len(columns) > 20 else ""
    return f"X has the columns {columns[:20]}{more} and the index levels {levels}."


def _required(groups: Any, option: str) -> Any:
    if groups is None:
        raise ValueError(
            f"{option}='groups' reads times from groups, but groups is missing. Pass groups= to "
            "split, fit or nested_cross_validate. For a search inside cross_validate, pass "
            "params={'groups': ...}."
        )
    return groups


def _column_of_groups(groups: Any, position: int) -> Column:
    names = column_names(_required(groups, "end_time"))
    shape = (count_rows(groups), len(names)) if names else np.shape(groups)
    if shape[1:] != (2,):
        raise ValueError(
            f"end_time='groups' needs groups with two columns, start and end; got shape {shape}."
        )
    name = ("start", "end")[position]
    return Column(column_at(groups, position), f"the {name} column of groups")
