"""Parameter importances as bars."""

from collections.abc import Mapping
from typing import Any, Self

from skhpo._analysis.importances import importances_of
from skhpo._analysis.trials import Trials
from skhpo._plot.parts.base import Display
from skhpo._plot.parts.text import label_axes, label_ticks


class ImportanceDisplay(Display):
    """The share of the variation in score that each parameter accounts for.

    Parameters
    ----------
    importances : dict of float
        As :func:`param_importances` gives them.
    score_name : str, default="score"
        The metric's name.

    Attributes
    ----------
    bars_ : matplotlib BarContainer
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure

    Examples
    --------
    >>> from skhpo import ImportanceDisplay
    >>> display = ImportanceDisplay({"gamma": 0.75, "C": 0.25}).plot()
    >>> [label.get_text() for label in display.ax_.get_yticklabels()]
    ['gamma', 'C']
    """

    def __init__(self, importances: Mapping[str, float], *, score_name: str = "score") -> None:
        self.importances, self.score_name = importances, score_name

    @classmethod
    def from_search(cls, search: Any, *, metric: str | None = None, ax: Any = None) -> Self:
        """Draw the :func:`param_importances` of a fitted search.

        Parameters
        ----------
        search : fitted search
            Any of the four, or one of scikit-learn's.
        metric : str, default=None
            One of several metrics. By default, the one that was optimised.
        ax : matplotlib Axes, default=None
            Where to draw.

        Returns
        -------
        display : ImportanceDisplay
        """
        trials = Trials(search, metric)
        return cls(importances_of(trials), score_name=trials.score_name).plot(ax)

    def _least_height(self) -> float:
        return 0.8 + 0.22 * len(self.importances)

    def _draw(self, ax: Any) -> None:
        rows, shares = range(len(self.importances)), list(self.importances.values())
        self.bars_ = ax.barh(rows, shares, height=0.6)
        ax.bar_label(self.bars_, fmt="%.2f", padding=3)
        label_ticks(ax.yaxis, rows, list(self.importances))
        label_axes(ax, x=f"share of the variation in {self.score_name}")
        ax.set(xlim=(0, 1.15 * max(shares, default=0) or 1), ylim=(len(rows) - 0.4, -0.6))
