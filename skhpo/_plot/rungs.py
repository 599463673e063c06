"""Hyperband's learning curves: each candidate's score from rung to rung."""

from typing import Any, Self

import numpy as np

from skhpo._analysis.trials import Trials, outlier_floor
from skhpo._plot.base import Display, check_search
from skhpo._plot.marks import grey_legend, limit_scores, mark_scores, mark_winner
from skhpo._plot.scale import use_log_scale
from skhpo._plot.text import add_legend, label_axes, label_ticks
from skhpo._search.hyperband import HyperbandSearchCV

# Red is left to the failures.
COLOURS = np.array(["C0", "C1", "C2", "C4", "C5", "C9", "C6", "C8", "C7"])
DODGE = 0.3


class RungCurveDisplay(Display):
    """Hyperband's learning curves: each candidate's score against the resource.

    Curves that cross warn that the low rungs mislead. Brackets stand side by side at each
    resource, coloured by the resource that they start on. Create the display with
    :meth:`from_search`.

    Attributes
    ----------
    curves_ : matplotlib LineCollection
        A curve for each candidate that has a score on two rungs or more.
    points_ : dict
        The scatter artists, by their label in the legend.
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from skhpo import HyperbandSearchCV, Real, RungCurveDisplay
    >>> search = HyperbandSearchCV(
    ...     Ridge(), {"alpha": Real(1e-4, 10, log=True)}, min_resources=90, cv=3
    ... ).fit(*load_diabetes(return_X_y=True))
    >>> RungCurveDisplay.from_search(search).ax_.get_xlabel()
    'n_samples'
    """

    def __init__(self, trials: Trials, *, min_score: float | None) -> None:
        self._trials, self.min_score = trials, min_score

    @classmethod
    def from_search(
        cls,
        search: Any,
        *,
        metric: str | None = None,
        min_score: float | None = None,
        ax: Any = None,
    ) -> Self:
        """Draw the learning curves of a fitted search.

        Parameters
        ----------
        search : HyperbandSearchCV
            A fitted search.
        metric : str, default=None
            One of several metrics. By default, the one that was optimised.
        min_score : float, default=None
            The lowest score on the axis. By default it closes in on the promoted candidates.
        ax : matplotlib Axes, default=None
            Where to draw.

        Returns
        -------
        display : RungCurveDisplay
        """
        check_search(search, HyperbandSearchCV, cls)
        return cls(Trials(search, metric), min_score=min_score).plot(ax)

    def _draw(self, ax: Any) -> None:
        from matplotlib.collections import LineCollection
        from matplotlib.lines import Line2D

        trials = self._trials
        scores, rungs = trials.scores, np.unique(trials.resources)
        first = np.empty(len(scores), dtype=int)
        for rows in trials.candidates:
            first[rows] = trials.resources[rows[0]]
        starts, groups = np.unique(first, return_inverse=True)
        shifts = DODGE * (groups - groups.max() / 2) / len(starts)
        x = trials.resources * float(trials.search.factor) ** shifts
        colours = COLOURS.take(groups, mode="wrap")
        sound = [[row for row in rows if not np.isnan(scores[row])] for rows in trials.candidates]
        curves = [rows for rows in sound if len(rows) > 1]
        floor = self.min_score
        if floor is None:
            floor = outlier_floor(scores, quantile=0.4)
            floor = min([floor, *(scores[rows].min() for rows in curves)])

        use_log_scale(ax.xaxis, np.log10(rungs[-1] / rungs[0]))
        self.curves_ = LineCollection(
            [np.column_stack([x[rows], scores[rows]]) for rows in curves],
            colors=[colours[rows[0]] for rows in curves],
            linewidths=[2.5 if trials.winner in rows else 0.8 for rows in curves],
        )
        ax.add_collection(self.curves_, autolim=False)
        self.points_ = mark_scores(ax, x, scores, trials.statuses, floor, colours.tolist())
        if trials.winner is not None:
            self.points_ |= mark_winner(ax, x[trials.winner], scores[trials.winner])
        limit_scores(ax, floor)
        label_ticks(ax.xaxis, rungs, [str(rung) for rung in rungs])
        label_axes(ax, x=trials.search.resource, y=trials.score_name)
        brackets = {
            f"starts at {start}": Line2D([], [], color=COLOURS.take(group, mode="wrap"))
            for group, start in enumerate(starts)
        }
        add_legend(ax, brackets | self.points_)
        grey_legend(ax)
