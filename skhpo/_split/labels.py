"""How far along the time axis each row's label reaches."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skhpo._arrays import Indices
from skhpo._split.axis import TimeAxis, in_working_unit
from skhpo._split.lengths import Length
from skhpo._split.times import Times


@dataclass(frozen=True)
class Labels:
    """Labels that end `horizon` after their row's time, or at `ends`, shape (n_rows,)."""

    axis: TimeAxis
    horizon: Length = 0
    ends: NDArray[Any] | None = None

    def reach(self, embargo: Length = 0) -> Indices:
        """For each row, the rank of the last time at or before its label's end plus `embargo`."""
        axis = self.axis
        if self.ends is None:
            ends, end_of_row = axis.after(axis.times, self.horizon), axis.ranks
        else:
            ends, end_of_row = np.unique(self.ends, return_inverse=True)
        return axis.last_rank_by(axis.after(ends, embargo))[end_of_row]

    def fixed_gap(self, embargo: Length) -> int | None:
        """How many times each label and its embargo reach ahead, if both are counts."""
        if self.ends is None and isinstance(self.horizon, int) and isinstance(embargo, int):
            return self.horizon + embargo
        return None


def labels_ending_at(axis: TimeAxis, ends: Times, source: str) -> Labels:
    """Labels with an end of their own on each row, which error messages say is in `source`."""
    starts = axis.row_times
    assert starts is not None
    if starts.describe_kind() != ends.describe_kind():
        raise ValueError(
            f"The times of the rows are {starts.describe_kind()}, but the label ends in {source} "
            f"are {ends.describe_kind()}. Convert one of them so that they can be compared."
        )
    instants = in_working_unit(ends.values)
    if ends.kind != "numbers":
        # An open end is often written as the year 9999, which nanoseconds cannot hold.
        past_the_axis = axis.times[-1].astype("M8[D]") + np.timedelta64(1, "D")
        instants = np.minimum(instants, past_the_axis)
    backward = instants < axis.times[axis.ranks]
    if backward.any():
        row = int(backward.argmax())
        raise ValueError(
            f"The label of row {row} ends before it starts: it starts at {starts.values[row]}, and "
            f"{source} says {ends.values[row]}. This holds for {backward.sum()} of "
            f"{axis.n_rows} rows. Are start and end swapped?"
        )
    return Labels(axis, ends=instants)
