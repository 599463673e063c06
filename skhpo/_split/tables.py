"""Columns and indexes of the tables that users hold: pandas, polars and Arrow, through narwhals."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np


def as_groups(groups: Any) -> Any:
    """A table of one column as a 1-D array; anything else unchanged."""
    table = nw.from_native(groups, eager_only=True, pass_through=True)
    if not isinstance(table, nw.DataFrame) or table.shape[1] != 1:
        return groups
    column = table[:, 0]
    # NumPy's dates have no time zone, and the calendar of a purged splitter needs it.
    is_zoned = getattr(column.dtype, "time_zone", None) is not None
    return np.array(column.to_list(), dtype=object) if is_zoned else column.to_numpy()
