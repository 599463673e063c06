"""Hyperband's learning curves: each candidate's score from rung to rung."""

from typing import Any

import numpy as np

from skhpo._plot.parts.curves import CurveDisplay
from skhpo._plot.parts.marks import grey_legend, limit_scores, mark_scores, mark_winner, score_floor
from skhpo._plot.parts.scale import use_log_scale
from skhpo._plot.parts.text import add_legend, label_axes, label_ticks
from skhpo._search.hyperband import HyperbandSearchCV

# One for each starting resource. Red is left out, since it marks the failures.
COLOURS = np.array(["C0", "C1", "C2", "C4", "C5", "C9", "C6", "C8", "C7"])
# The brackets stand side by side over this share of the distance between two rungs.
SPREAD = 0.3


class RungCurveDisplay(CurveDisplay):
    """Hyperband's learning curves: each candidate's score against the resource.

    Curves that cross warn that the low rungs mislead. Brackets stand side by side at each
    resource, coloured by the resource that they start on. By default the axis reaches down
    to every curve. Create the display with :meth:`from_search`, from a :class:`HyperbandSearchCV`.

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

    _search_type = HyperbandSearchCV

    def _draw(self, ax: Any) -> None:
        from matplotlib.lines import Line2D

        trials = self._trials
        scores, rungs = trials.scores, np.unique(trials.resources)
        first = np.empty(len(scores), dtype=int)
        for rows in trials.candidates:
            first[rows] = trials.resources[rows[0]]
        starts, groups = np.unique(first, return_inverse=True)
        shifts = SPREAD * (groups - groups.max() / 2) / len(starts)
        x = trials.resources * float(trials.search.factor) ** shifts
        colours = COLOURS.take(groups, mode="wrap")
        scored = [[row for row in rows if not np.isnan(scores[row])] for rows in trials.candidates]
        curves = [rows for rows in scored if len(rows) > 1]
        floor = score_floor(self.min_score, scores, quantile=0.4)
        if self.min_score is None:
            floor = min([floor, *(scores[rows].min() for rows in curves)])

        use_log_scale(ax.xaxis, np.log10(rungs[-1] / rungs[0]))
        self._draw_curves(
            ax,
            [np.column_stack([x[rows], scores[rows]]) for rows in curves],
            colors=[colours[rows[0]] for rows in curves],
            linewidths=[2.5 if trials.winner in rows else 0.8 for rows in curves],
        )
        self.points_ = mark_scores(ax, x, scores, trials.marks, floor, colours.tolist())
        if trials.winner is not None:
            self.points_ |= mark_winner(ax, x[trials.winner], scores[trials.winner])
        limit_scores(ax, floor)
        label_ticks(ax.xaxis, rungs, [str(rung) for rung in rungs])
        label_axes(ax, x=trials.search.resource, y=trials.score_name)
        lines = [Line2D([], [], color=colour) for colour in np.resize(COLOURS, len(starts))]
        brackets = {f"starts at {start}": line for start, line in zip(starts, lines, strict=True)}
        add_legend(ax, brackets | self.points_)
        grey_legend(ax)
