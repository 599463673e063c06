"""Inner against outer scores of a nested assessment."""

from typing import Any, Self

import numpy as np

from skhpo._assessment.results.nested import NestedResult
from skhpo._plot.parts.base import Display
from skhpo._plot.parts.text import add_legend, label_axes
from skhpo._plot.parts.time_axis import label_times, plottable

# Beyond this many splits the marks shrink, so that they do not run together.
MANY_SPLITS = 30
# For the interval, the axes grow on either side by at most this many times the marks' range.
MAX_REACH = 2


class NestedScoresDisplay(Display):
    """On each outer split, the search's own best score beside its winner's score on new rows.

    Inner scores above the outer ones show the optimism of selection. Time-ordered splits stand
    at their first test time; their inner scores come from earlier periods.

    Parameters
    ----------
    result : NestedResult
        From :func:`nested_cross_validate`.

    Attributes
    ----------
    points_ : dict
        The scatter artists of the inner, outer and baseline scores, by their label.
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from skhpo import BlockedGridSearchCV, NestedScoresDisplay, nested_cross_validate
    >>> search = BlockedGridSearchCV(Ridge(), {"alpha": [0.01, 1.0]}, cv=2)
    >>> result = nested_cross_validate(search, *load_diabetes(return_X_y=True), cv=3)
    >>> list(NestedScoresDisplay.from_result(result).points_)
    ['inner score', 'outer score']
    """

    def __init__(self, result: NestedResult) -> None:
        if not isinstance(result, NestedResult):
            raise TypeError(
                f"result must come from nested_cross_validate, got a {type(result).__name__}."
            )
        self.result = result

    @classmethod
    def from_result(cls, result: NestedResult, *, ax: Any = None) -> Self:
        """Draw a nested assessment.

        Parameters
        ----------
        result : NestedResult
            From :func:`nested_cross_validate`.
        ax : matplotlib Axes, default=None
            Where to draw.

        Returns
        -------
        display : NestedScoresDisplay
        """
        return cls(result).plot(ax)

    def _draw(self, ax: Any) -> None:
        result = self.result
        positions = np.arange(len(result.splits))
        if result._timeline:
            columns = result._comparison._columns
            times, firsts = np.unique(columns["time"], return_index=True)
            positions = times[np.searchsorted(columns["split"][firsts], positions)]
        x = plottable(positions)
        size = 36 * min(1, max(0.2, MANY_SPLITS / len(x)))
        # The baseline's marks are hollow, larger and behind, so an equal score shows within them.
        hollow = {"marker": "s", "facecolors": "none", "edgecolors": "0.45", "linewidths": 0.8}
        series: dict[str, tuple[Any, dict[str, Any]]] = {
            "inner score": (
                result.inner_scores,
                {"s": size, "marker": "D", "color": "C1", "zorder": 3},
            ),
            "outer score": (result.outer_scores, {"s": size, "color": "C0", "zorder": 4}),
            "baseline": (result.baseline_scores, {"s": 2.5 * size, "zorder": 2.5, **hollow}),
        }
        self.points_ = {
            label: ax.scatter(x, scores, **style)
            for label, (scores, style) in series.items()
            if scores is not None and np.isfinite(scores).any()
        }
        entries = dict(self.points_)
        if "inner score" in entries and not result._timeline:
            ax.vlines(x, result.inner_scores, result.outer_scores, color="0.7")
            mean = np.nanmean(result.inner_scores)
            entries["inner mean"] = ax.axhline(mean, color="C1", linestyle="--")
        name = "pooled score" if result._comparison._is_pooled else "outer mean"
        if np.isfinite(result.mean_score):
            entries[name] = ax.axhline(result.mean_score, color="C0")
        if np.isfinite(result.interval).all():
            bottom, top = ax.get_ylim()
            band = ax.axhspan(*result.interval, color="C0", alpha=0.12, linewidth=0)
            entries[f"{100 * result.confidence:g}% interval of the {name}"] = band
            if (
                self.points_
            ):  # a very long interval runs off the axes, or it would flatten the marks
                reach = MAX_REACH * (top - bottom)
                ax.set_ylim(np.clip(ax.get_ylim(), bottom - reach, top + reach))
        if result._timeline is None:
            ax.set_xlim(-0.5, len(x) - 0.5)
        elif not self.points_ and len(x) > 1:
            ax.set_xlim(x[0], x[-1])
        label_times(ax, positions, "first test time" if result._timeline else "outer split")
        label_axes(ax, y=result.metric)
        add_legend(ax, entries)
