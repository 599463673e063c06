"""The candidates that a search tried, over one or two parameters."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from skhpo._analysis.importances import importances_of
from skhpo._analysis.trials import Trials
from skhpo._plot.parts.base import Display
from skhpo._plot.parts.marks import (
    LABELS,
    by_kind,
    grey_legend,
    limit_scores,
    mark_scores,
    mark_winner,
    score_floor,
    style,
)
from skhpo._plot.parts.scale import Scale
from skhpo._plot.parts.text import LITERAL, add_legend, label_axes

# Marks on one spot are spread by these steps in x and y. They are the inverse powers of the plastic
# number, whose multiples fill a square evenly.
JITTER_STEPS = 0.754878, 0.569840


class TrialsDisplay(Display):
    """Each candidate's score over one parameter, or as a colour over two.

    Complete candidates are filled, partial ones hollow, and failed ones red crosses. Of
    Hyperband's, each is shown once, on its last rung. Create the display with :meth:`from_search`.

    Attributes
    ----------
    points_ : dict
        The scatter artists, by their label in the legend.
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from skhpo import Real, TPESearchCV, TrialsDisplay
    >>> search = TPESearchCV(Ridge(), {"alpha": Real(1e-4, 10, log=True)}, n_iter=8, cv=3)
    >>> search = search.fit(*load_diabetes(return_X_y=True))
    >>> TrialsDisplay.from_search(search, "alpha").ax_.get_xscale()
    'log'
    """

    points_: dict[str, Any]

    def __init__(self, trials: Trials, params: Sequence[str], *, min_score: float | None) -> None:
        self.params, self.min_score = list(params), min_score
        self._trials = trials
        self._scales = [Scale(trials.parameter(name)) for name in params]

    @classmethod
    def from_search(
        cls,
        search: Any,
        params: str | Sequence[str] | None = None,
        *,
        metric: str | None = None,
        min_score: float | None = None,
        ax: Any = None,
    ) -> Self:
        """Draw the candidates of a fitted search.

        Parameters
        ----------
        search : fitted search
            Any of the four, or one of scikit-learn's.
        params : str or pair of str, default=None
            By default, the two most important parameters.
        metric : str, default=None
            One of several metrics. By default, the one that was optimised.
        min_score : float, default=None
            The lowest score on the axis or the colour bar. By default, far outliers are cut off.
        ax : matplotlib Axes, default=None
            Where to draw.

        Returns
        -------
        display : TrialsDisplay
        """
        trials = Trials(search, metric)
        names = leading_parameters(trials, 2) if params is None else params
        names = [names] if isinstance(names, str) else list(names)
        if len(names) not in (1, 2):
            known = list(trials.dimensions)
            raise ValueError(f"params must name one or two of {known}, got {params!r}.")
        return cls(trials, names, min_score=min_score).plot(ax)

    def _draw(self, ax: Any) -> None:
        trials = self._trials
        rows = np.array([each[-1] for each in trials.candidates])
        # The best are drawn last, on top.
        rows = rows[np.argsort(np.nan_to_num(trials.scores[rows], nan=-np.inf), kind="stable")]
        for scale, axis in zip(self._scales, (ax.xaxis, ax.yaxis), strict=False):
            scale.apply(axis)
        draw = self._draw_scores if len(self._scales) == 1 else self._draw_plane
        x, y = draw(ax, rows)
        if trials.winner is not None:
            self.points_ |= mark_winner(ax, x[trials.winner], y[trials.winner])
        add_legend(ax, self.points_)
        if len(self._scales) == 2:
            grey_legend(ax)

    def _draw_scores(self, ax: Any, rows: Any) -> tuple[Any, Any]:
        trials, (scale,) = self._trials, self._scales
        floor = score_floor(self.min_score, trials.scores, quantile=0.2)
        x = scale.jittered(scale.in_slot)
        self.points_ = mark_scores(ax, x[rows], trials.scores[rows], trials.kinds[rows], floor)
        limit_scores(ax, floor)
        label_axes(ax, y=trials.score_name)
        return x, trials.scores

    def _draw_plane(self, ax: Any, rows: Any) -> tuple[Any, Any]:
        from matplotlib import cm, colormaps, colors, ticker

        trials, scales = self._trials, self._scales
        spots = scales[0].positions[rows] + 1j * scales[1].positions[rows]
        _, spot_of, counts = np.unique(spots, return_inverse=True, return_counts=True)
        stacked = np.zeros(len(trials.scores), dtype=bool)
        stacked[rows] = counts[spot_of] > 1
        x, y = (s.jittered(stacked, step) for s, step in zip(scales, JITTER_STEPS, strict=True))

        worst, best = np.nanmin(trials.scores[rows]), np.nanmax(trials.scores[rows])
        floor = min(max(worst, score_floor(self.min_score, trials.scores, quantile=0.4)), best)
        # Without its palest yellows, in which a hollow marker would vanish.
        colours = cm.ScalarMappable(cmap=colors.ListedColormap(colormaps["viridis"](range(220))))
        colours.set_clim(floor, best)
        extend = "min" if worst < floor else "neither"
        ticks = ticker.MaxNLocator(4, steps=[1, 2, 5, 10])
        bar = ax.figure.colorbar(colours, ax=ax, extend=extend, ticks=ticks)
        bar.set_label(trials.score_name, **LITERAL)
        bar.formatter.set_useOffset(False)
        self.points_ = {}
        for kind, mask in by_kind(trials.kinds[rows]).items():
            some = rows[mask]
            options = style(kind, colours.to_rgba(trials.scores[some]))
            options |= {"s": 1.6 * options["s"], "linewidths": 1.6}
            self.points_[LABELS.get(kind, kind)] = ax.scatter(x[some], y[some], **options)
        return x, y


def leading_parameters(trials: Trials, n: int) -> list[str]:
    """Up to `n` parameters, the most important first; a fixed one only if none varied."""
    names = [name for name in trials.causes if trials.parameter(name).n_values > 1]
    if len(names) > n:
        names = [name for name in importances_of(trials) if name in names]
    if not trials.dimensions:
        raise ValueError("The search has no parameters to show.")
    return names[:n] or [*trials.causes, *trials.dimensions][:1]
