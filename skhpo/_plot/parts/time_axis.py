"""An x axis of times."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from skhpo._plot.parts.text import label_axes


def plottable(times: NDArray[Any]) -> NDArray[Any]:
    """Elapsed times in days, since matplotlib has no axis for them."""
    return times / np.timedelta64(1, "D") if times.dtype.kind == "m" else times


def label_times(ax: Any, times: NDArray[Any], name: str) -> None:
    from matplotlib.dates import ConciseDateFormatter

    if times.dtype.kind == "M":
        concise: Any = ConciseDateFormatter
        ax.xaxis.set_major_formatter(concise(ax.xaxis.get_major_locator()))
    elif times.dtype.kind in "iu":
        ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    label_axes(ax, x=f"{name}, in days" if times.dtype.kind == "m" else name)
