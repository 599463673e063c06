"""The two densities of a TPE search."""

from typing import Any, Self

import numpy as np

from skhpo._analysis.trials import Trials
from skhpo._arrays import Floats
from skhpo._plot.beliefs.models import densities
from skhpo._plot.beliefs.slices import UPPER_PANEL, Slice, SliceDisplay
from skhpo._plot.parts.base import check_search
from skhpo._plot.parts.marks import by_kind, grey_legend, style
from skhpo._plot.parts.text import add_legend, label_axes
from skhpo._search.model_based import TPESearchCV
from skhpo._strategy.tpe.parzen import Parzen

GOOD_COLOUR, BAD_COLOUR = "C0", "C1"
# The rows of marks under the densities, as shares of the highest density.
GOOD_LANE, BAD_LANE = -0.05, -0.11


class ParzenDisplay(SliceDisplay):
    """TPE's densities of good and of bad candidates along one parameter, and their ratio.

    TPE proposes where the ratio is high. Each density is divided by the parameter's prior, so 1
    is what random search gives. That of a conditional parameter holds within the winner's branch.
    Create the display with :meth:`from_search`.

    Attributes
    ----------
    values : list of length n_values
        The parameter's values.
    good, bad : ndarray of shape (n_values,)
        The marginal densities.
    is_good : ndarray of shape (n_rows,)
        Which rows of `cv_results_` count as good.
    ax_, ratio_ax_ : matplotlib Axes
        The second takes its room from the first.
    figure_ : matplotlib Figure

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from skhpo import ParzenDisplay, Real, TPESearchCV
    >>> search = TPESearchCV(Ridge(), {"alpha": Real(1e-4, 10, log=True)}, n_iter=12, cv=3)
    >>> display = ParzenDisplay.from_search(search.fit(*load_diabetes(return_X_y=True)))
    >>> bool(display.good[-1] < display.bad[-1])
    True
    """

    def __init__(self, trials: Trials, param: str | None) -> None:
        self._trials, self._slice = trials, Slice(trials, param)
        self.values = self._slice.values
        self.is_good, good, bad = densities(trials.search)
        self.good, self.bad = _marginal(good, self._slice), _marginal(bad, self._slice)

    @classmethod
    def from_search(cls, search: Any, param: str | None = None, *, ax: Any = None) -> Self:
        """Fit the search's densities to all its results, and draw them.

        Parameters
        ----------
        search : TPESearchCV
            A fitted search. With several metrics, the optimised one says which rows are good.
        param : str, default=None
            By default, the most important parameter.
        ax : matplotlib Axes, default=None
            Where to draw.

        Returns
        -------
        display : ParzenDisplay
        """
        check_search(search, TPESearchCV, cls)
        return cls(Trials(search), param).plot(ax)

    def _draw(self, ax: Any) -> None:
        cut, top = self._slice, max(self.good.max(), self.bad.max())
        self.ratio_ax_ = self._draw_preference(ax, self.good / self.bad, "good / bad")
        entries = {
            "good": self._draw_heights(ax, self.good, GOOD_COLOUR, side=-1),
            "bad": self._draw_heights(ax, self.bad, BAD_COLOUR, side=1),
        }
        ax.axhline(0, color="black", linewidth=0.6)
        x = cut.scale.jittered(cut.scale.in_slot)
        for kind, mask in by_kind(self._trials.kinds[cut.rows]).items():
            rows = cut.rows[mask]
            lanes = top * np.where(self.is_good[rows], GOOD_LANE, BAD_LANE)
            colours = np.where(self.is_good[rows], GOOD_COLOUR, BAD_COLOUR).tolist()
            entries[kind] = ax.scatter(x[rows], lanes, **style(kind, colours))
        ax.set_ylim(top * (GOOD_LANE + BAD_LANE), 1.05 * top)
        ax.set_yticks([tick for tick in ax.get_yticks() if 0 <= tick <= top])
        label_axes(ax, y="density, relative to the prior")
        add_legend(ax, entries, kept_height=UPPER_PANEL)
        grey_legend(ax)


def _marginal(density: Parzen, cut: Slice) -> Floats:
    """The density along the slice over the prior's, scaled so that the prior's average is 1."""
    space = density.space
    # A density integrates out the columns that are inactive: leave only those that pick the branch.
    points = np.full_like(cut.points, np.nan)
    for point, whole, column in zip(points, cut.points, cut.columns, strict=True):
        kept = [column, *space.columns[column].parents]
        point[kept] = whole[kept]
    prior = density.log_kernels(points)[:, -1]
    ratio = np.exp(density.log_density(points) - prior)
    # Each value of a range stands for an equal part of it, however many whole numbers it skips.
    mass = np.exp(prior)
    for column in np.unique(cut.columns):
        own = cut.columns == column
        if space.dimensions[column].ordered and own.sum() > 1:
            mass[own] = np.gradient(cut.points[own, column])
    return np.asarray(ratio / np.average(ratio, weights=mass))
