"""A booster's score curves: each candidate's score as its rounds grow."""

from typing import Any

import numpy as np

from skhpo._plot.parts.curves import CurveDisplay
from skhpo._plot.parts.marks import limit_scores, mark_scores, mark_winner, score_floor
from skhpo._plot.parts.scale import use_log_scale
from skhpo._plot.parts.text import add_legend, label_axes
from skhpo._results.curves import mean_curve
from skhpo._search.base import FoldSearchCV


class BoostingCurveDisplay(CurveDisplay):
    """Each candidate's mean score against its number of boosting rounds.

    A mark shows the rounds that the candidate got. A partial candidate's curve is shifted by how
    easy its splits were, as its `mean_test_score` is. Curves that still rise at the right edge
    call for a wider range of rounds. Create the display with :meth:`from_search`, from a search
    that read its rounds off curves.

    Attributes
    ----------
    curves_ : matplotlib LineCollection
        A curve for each candidate that did not fail.
    points_ : dict
        The scatter artists, by their label in the legend.
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.ensemble import GradientBoostingRegressor
    >>> from skhpo import BoostingCurveDisplay, GPBayesSearchCV, Integer
    >>> space = {"n_estimators": Integer(5, 80), "max_depth": [1, 2, 4]}
    >>> search = GPBayesSearchCV(GradientBoostingRegressor(), space, cv=3, random_state=0)
    >>> display = BoostingCurveDisplay.from_search(search.fit(*load_diabetes(return_X_y=True)))
    >>> display.ax_.get_xlabel()
    'n_estimators'
    """

    _search_type = FoldSearchCV

    def _draw(self, ax: Any) -> None:
        trials, record = self._trials, self._trials.record
        rows = [row for row in np.flatnonzero(~record.failed).tolist() if record.curves(row)]
        if not rows:
            raise ValueError(
                "The search has no score curves. It records them for a booster whose rounds are a "
                "range of the space, unless early_stopping=False."
            )
        names = [str(record.rows[row].rounds_parameter) for row in rows]
        chosen = np.array([trials.params[row][name] for row, name in zip(rows, names, strict=True)])
        curves = []
        for row, n_rounds in zip(rows, chosen, strict=True):
            by_split = list(record.curves(row).values())
            rounds, means = mean_curve(by_split, record.curve_metric)
            means += trials.scores[row] - means[rounds.index(n_rounds)]
            curves.append(np.column_stack([rounds, means])[: min(len(c.rounds) for c in by_split)])
        ends = np.vstack([curve[[0, -1]] for curve in curves])[:, 0]
        use_log_scale(ax.xaxis, np.log10(ends.max() / ends.min()))
        is_winner = np.array(rows) == trials.winner
        self._draw_curves(
            ax,
            curves,
            colors=np.where(is_winner, "C1", "C0"),
            linewidths=np.where(is_winner, 2.5, 0.7),
            alpha=np.where(is_winner, 1.0, 0.45),
        )
        scores = trials.scores[rows]
        floor = score_floor(self.min_score, scores, quantile=0.3)
        self.points_ = mark_scores(ax, chosen, scores, trials.kinds[rows], floor)
        if is_winner.any():
            self.points_ |= mark_winner(ax, chosen[is_winner][0], scores[is_winner][0])
        ax.update_datalim([(end, scores.max()) for end in (ends.min(), ends.max())])
        limit_scores(ax, floor)
        label_axes(ax, x=names[0], y=trials.score_name)
        add_legend(ax, self.points_)
