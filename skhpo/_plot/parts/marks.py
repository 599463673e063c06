"""How rows are marked: the same in every display."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from skhpo._analysis.trials import OUTSIDE, outlier_floor
from skhpo._arrays import Floats, Mask

# Red whatever the colour cycle is, since no other mark may look like a failure.
FAILED_COLOUR = "#d62728"
# The legend calls each kind of row by its own name, but for this one.
LABELS = {"reduced": "less resource"}
# The legend's label for the scores that are too low to show.
BELOW_AXIS = "below the axis"
# Failed and very low scores stand in two lanes under the lowest score. These are the lanes' centres
# and their total height, as shares of the height of the axes.
FAILED_LANE, LOW_LANE, LANES_HEIGHT = 0.02, 0.055, 0.08


def style(kind: str, colour: Any) -> dict[str, Any]:
    """The arguments of `scatter`. Kinds differ in shape or fill, so they survive a grey print."""
    return {
        "complete": {"s": 32, "facecolors": colour, "edgecolors": "none", "zorder": 2.3},
        "partial": {"s": 24, "facecolors": "none", "edgecolors": colour, "zorder": 2.2},
        OUTSIDE: {"s": 30, "marker": "+", "color": colour, "linewidths": 0.9, "zorder": 2.1},
        "reduced": {"s": 12, "marker": "s", "facecolors": colour, "edgecolors": "none"},
        "failed": {"s": 28, "marker": "x", "color": FAILED_COLOUR, "zorder": 2.4},
    }[kind]


def by_kind(kinds: NDArray[Any]) -> dict[str, Mask]:
    """The rows of each kind that occurs."""
    masks = {kind: kinds == kind for kind in ("complete", "partial", OUTSIDE, "reduced", "failed")}
    return {kind: mask for kind, mask in masks.items() if mask.any()}


def score_floor(min_score: float | None, scores: Floats, quantile: float) -> float:
    """The lowest score to show: the user's choice, or else all but the far outliers."""
    return outlier_floor(scores, quantile) if min_score is None else min_score


def mark_scores(
    ax: Any, x: Floats, scores: Floats, kinds: NDArray[Any], floor: float, colours: Any = "C0"
) -> dict[str, Any]:
    """Draw scores against `x`, and return the artists by label.

    Failed rows, and those below `floor`, go in lanes at the foot of the axes.
    """
    from matplotlib.colors import to_rgba_array

    colours = np.broadcast_to(to_rgba_array(colours), (len(x), 4))
    artists = {}
    low = scores < floor
    for kind, rows in by_kind(np.where(low, "", kinds)).items():
        options = style(kind, "0.6" if kind == "reduced" else colours[rows])
        artists[LABELS.get(kind, kind)] = (
            _mark_in_lane(ax, x[rows], FAILED_LANE, options)
            if kind == "failed"
            else ax.scatter(x[rows], scores[rows], **options)
        )
    if low.any():
        edges = np.where((kinds == "reduced")[:, None], to_rgba_array("0.6"), colours)[low]
        faces = edges * (kinds[low] != "partial")[:, None]
        options = {"s": 20, "marker": "v", "facecolors": faces, "edgecolors": edges, "zorder": 2.4}
        artists[BELOW_AXIS] = _mark_in_lane(ax, x[low], LOW_LANE, options)
    return artists


def _mark_in_lane(ax: Any, x: Floats, height: float, options: dict[str, Any]) -> Any:
    points = np.column_stack([x, np.full(len(x), height)])
    ax.update_datalim(points, updatey=False)
    return ax.scatter(*points.T, transform=ax.get_xaxis_transform(), **options)


def mark_winner(ax: Any, x: float, y: float) -> dict[str, Any]:
    options = {"s": 190, "marker": "*", "facecolors": "gold", "edgecolors": "black"}
    return {"winner": ax.scatter([x], [y], linewidths=0.7, zorder=3, **options)}


def grey_legend(ax: Any) -> None:
    """Where colour means something else, the legend shows a row's kind by its shape alone."""
    legend = ax.get_legend()
    for handle, text in zip(legend.legend_handles, legend.get_texts(), strict=True):
        label = text.get_text()
        if label in ("complete", "partial", OUTSIDE, *LABELS.values(), BELOW_AXIS):
            handle.set(edgecolor="0.35", facecolor="none" if label == "partial" else "0.35")


def limit_scores(ax: Any, floor: float) -> None:
    """Show all that was drawn above `floor`, and leave room for the lanes if any is in use."""
    from matplotlib.patches import Rectangle
    from matplotlib.ticker import MaxNLocator

    low, high = ax.dataLim.intervaly
    low = min(max(low, floor), high)
    span = high - low or abs(high) / 10 or 1
    low, high = low - 0.06 * span, high + 0.05 * span
    lanes = ax.get_xaxis_transform()
    ax.ticklabel_format(axis="y", useOffset=False)
    if any(each.get_offset_transform() is lanes for each in ax.collections):
        # The lanes are no part of the scale, so they get a grey background and no ticks.
        ground = Rectangle((0, 0), 1, LANES_HEIGHT, transform=ax.transAxes, color="0.93")
        ax.add_artist(ground).set_zorder(2.05)
        ticks = np.asarray(MaxNLocator(7, steps=[1, 2, 5, 10]).tick_values(low, high))
        ax.set_yticks(ticks[(ticks >= low) & (ticks <= high)])
        low -= (high - low) * LANES_HEIGHT / (1 - LANES_HEIGHT)
    ax.set_ylim(low, high)
