"""The columns and the index of a table, whether it is held in pandas, polars, Arrow or NumPy."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals import dependencies as libraries


def index_of(data: Any) -> Any:
    """The index of a pandas frame or series; None for anything else."""
    has_index = libraries.is_pandas_dataframe(data) or libraries.is_pandas_series(data)
    return data.index if has_index else None


def column_names(table: Any) -> list[Any]:
    # Not from a narwhals frame, which refuses the repeated names that pandas allows.
    if isinstance(table, np.ndarray):
        return list(table.dtype.names or ())
    if libraries.is_pyarrow_table(table):
        return list(table.column_names)
    return list(getattr(table, "columns", ()))


def column_at(table: Any, position: int) -> Any:
    if index_of(table) is not None:
        return table.iloc[:, position]
    names = column_names(table)
    return table[names[position]] if names else np.asarray(table)[:, position]


def as_series(column: Any) -> Any:
    """A narwhals series for one column of pandas, polars or Arrow; None for anything else."""
    pd, pa = libraries.get_pandas(), libraries.get_pyarrow()
    if pd and isinstance(column, pd.Index | pd.api.extensions.ExtensionArray):
        column = pd.Series(column)
    elif pa and isinstance(column, pa.Array):
        column = pa.chunked_array([column])
    elif len(column_names(column)) == 1:
        column = column_at(column, 0)
    series = nw.from_native(column, series_only=True, pass_through=True)
    if not isinstance(series, nw.Series):
        return None
    # Arrow stores these names of UTC, but cannot compute with them.
    return series.dt.convert_time_zone("UTC") if zone_of(series) in ("utc", "Z") else series


def zone_of(series: Any) -> str | None:
    """The name of the time zone of a narwhals series, if it has one."""
    return getattr(getattr(series, "dtype", None), "time_zone", None)


def as_groups(groups: Any) -> Any:
    """A table of one column as a 1-D array; anything else unchanged."""
    if len(column_names(groups)) != 1 or (series := as_series(groups)) is None:
        return groups
    # NumPy's dates have no time zone, and the calendar of a purged splitter needs it.
    return np.array(series.to_list(), dtype=object) if zone_of(series) else series.to_numpy()
