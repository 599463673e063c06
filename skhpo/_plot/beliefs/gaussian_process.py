"""What the Gaussian process of a search believes."""

from typing import Any, Self

import numpy as np

from skhpo._analysis.trials import Trials, outlier_floor
from skhpo._plot.beliefs.models import predict
from skhpo._plot.beliefs.slices import UPPER_PANEL, Slice, SliceDisplay
from skhpo._plot.parts.base import check_search
from skhpo._plot.parts.marks import grey_legend, limit_scores, mark_scores, mark_winner
from skhpo._plot.parts.text import add_legend, label_axes
from skhpo._search.model_based import GPBayesSearchCV

# A candidate fades over this distance from the slice, in the unit cube, but never vanishes.
FADING_DISTANCE = 0.25
FAINTEST = 0.2


class GaussianProcessDisplay(SliceDisplay):
    """The Gaussian process's predicted score, its band and the acquisition, along one parameter.

    The other parameters keep the winner's values, so a candidate that differs in them need not lie
    on the curve: the further off it is, the fainter. The process models a transform of the scores,
    which makes the 95% band uneven. Create the display with :meth:`from_search`.

    Attributes
    ----------
    values : list of length n_values
        The parameter's values.
    mean, low, high : ndarray of shape (n_values,)
        The posterior mean and the band's edges, each mapped back to a score.
    acquisition : ndarray of shape (n_values,)
        As a share of its maximum along the slice; NaN where the constraint forbids a value.
    points_ : dict
        The scatter artists, by their label in the legend.
    ax_, acquisition_ax_ : matplotlib Axes
        The second takes its room from the first.
    figure_ : matplotlib Figure

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from skhpo import GaussianProcessDisplay, GPBayesSearchCV, Real
    >>> search = GPBayesSearchCV(Ridge(), {"alpha": Real(1e-4, 10, log=True)}, n_iter=8, cv=3)
    >>> display = GaussianProcessDisplay.from_search(search.fit(*load_diabetes(return_X_y=True)))
    >>> bool((display.low < display.high).all())
    True
    """

    def __init__(self, trials: Trials, param: str | None, *, min_score: float | None) -> None:
        self._trials, self._slice = trials, Slice(trials, param)
        self.values, self.min_score = self._slice.values, min_score
        self.mean, self.low, self.high, self.acquisition = predict(
            trials.search, self._slice.points
        )
        # Columns that vary along the slice, or that come and go with it, put no row off it.
        fixed = (self._slice.points == self._slice.points[0]).all(axis=0)
        gaps = np.nan_to_num(trials.record.points - self._slice.points[0], nan=1.0)
        gaps = np.where(trials.search._space.ordered, gaps, gaps != 0)[:, fixed]
        self._nearness = np.exp(-0.5 * np.square(gaps / FADING_DISTANCE).sum(axis=1))

    @classmethod
    def from_search(
        cls,
        search: Any,
        param: str | None = None,
        *,
        min_score: float | None = None,
        ax: Any = None,
    ) -> Self:
        """Fit the search's model to all its results, and draw it.

        Parameters
        ----------
        search : GPBayesSearchCV
            A fitted search. With several metrics, the optimised one is shown.
        param : str, default=None
            By default, the most important parameter.
        min_score : float, default=None
            The lowest score on the axis. By default it closes in on the good ones.
        ax : matplotlib Axes, default=None
            Where to draw.

        Returns
        -------
        display : GaussianProcessDisplay
        """
        check_search(search, GPBayesSearchCV, cls)
        return cls(Trials(search), param, min_score=min_score).plot(ax)

    def _draw(self, ax: Any) -> None:
        from matplotlib.colors import to_rgba_array

        trials, cut = self._trials, self._slice
        label = f"acquisition\n({trials.search.acquisition.upper()})"
        self.acquisition_ax_ = self._draw_preference(ax, self.acquisition, label)
        self.acquisition_ax_.set_yticks([])
        scores = trials.scores[cut.rows]
        floor = self.min_score
        if floor is None:
            floor = outlier_floor(np.append(scores, self.mean.max()), quantile=0.4)
        entries = self._draw_prediction(ax)
        alpha = FAINTEST + (1 - FAINTEST) * self._nearness[cut.rows]
        colours = to_rgba_array(["C0"] * len(alpha), alpha)
        x = cut.scale.jittered(cut.scale.in_slot)
        self.points_ = mark_scores(ax, x[cut.rows], scores, trials.kinds[cut.rows], floor, colours)
        if cut.anchor == trials.winner:
            self.points_ |= mark_winner(ax, x[cut.anchor], trials.scores[cut.anchor])
        # Far from all data the band can be so wide that it would flatten everything else.
        best = np.nanmax(np.append(scores, self.mean))
        worst = max(np.nanmin(np.append(scores, self.mean)), floor)
        if worst < best:
            spread = best - worst
            ax.dataLim.intervaly = np.clip(
                ax.dataLim.intervaly, worst - spread / 4, best + spread / 2
            )
        limit_scores(ax, floor)
        label_axes(ax, y=trials.score_name)
        add_legend(ax, entries | self.points_, kept_height=UPPER_PANEL)
        grey_legend(ax)

    def _draw_prediction(self, ax: Any) -> dict[str, Any]:
        x, some = self._slice.x, self._slice.is_category
        if some.any():
            band = ax.vlines(x[some], self.low[some], self.high[some], "C1", alpha=0.25, lw=12)
            (line,) = ax.plot(x[some], self.mean[some], "_", color="C1", markersize=24, mew=2)
        if (some := ~some).any():
            band = ax.fill_between(
                x[some], self.low[some], self.high[some], color="C1", alpha=0.2, lw=0
            )
            (line,) = ax.plot(x[some], self.mean[some], color="C1")
        return {"prediction": line, "95% band": band}
