"""Inner against outer scores of a nested assessment."""

from typing import Any, Self

import numpy as np

from skhpo._assessment.result import NestedResult
from skhpo._plot.base import Display
from skhpo._plot.text import add_legend, label_axes


class NestedScoresDisplay(Display):
    """On each outer split, the search's own best score beside its winner's score on new rows.

    Inner scores above the outer ones show the optimism of selection. On time-ordered splits the
    two also come from different periods.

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
        splits = np.arange(len(result.outer_scores))
        series = {
            "inner score": (result.inner_scores, "D", "C1"),
            "outer score": (result.outer_scores, "o", "C0"),
            "baseline": (result.baseline_scores, "s", "0.45"),
        }
        self.points_ = {
            label: ax.scatter(splits, scores, marker=marker, color=colour, zorder=3)
            for label, (scores, marker, colour) in series.items()
            if scores is not None and np.isfinite(scores).any()
        }
        entries = dict(self.points_)
        if "inner score" in entries:
            ax.vlines(splits, result.inner_scores, result.outer_scores, color="0.7")
            mean = np.nanmean(result.inner_scores)
            entries["inner mean"] = ax.axhline(mean, color="C1", linestyle="--")
        if np.isfinite(result.mean_score):
            entries["outer mean"] = ax.axhline(result.mean_score, color="C0")
        if np.isfinite(result.interval).all():
            band = ax.axhspan(*result.interval, color="C0", alpha=0.12, linewidth=0)
            entries[f"{100 * result.confidence:g}% interval of the outer mean"] = band
        ax.set_xlim(-0.5, len(splits) - 0.5)
        ax.locator_params(axis="x", integer=True, min_n_ticks=1)
        label_axes(ax, x="outer split", y=result.metric)
        add_legend(ax, entries)
