"""Hyperband's brackets: how many candidates each rung holds."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from skhpo._analysis.trials import Trials
from skhpo._plot.parts.base import Display, check_search
from skhpo._plot.parts.marks import FAILED_COLOUR
from skhpo._plot.parts.text import add_legend, label_axes, label_ticks
from skhpo._search.hyperband import HyperbandSearchCV
from skhpo._strategy.hyperband.brackets import Bracket

# The bars' styles by status, in the order in which they are stacked.
STYLES: dict[str, dict[str, Any]] = {
    "planned": {"facecolor": "0.6", "edgecolor": "0.6"},
    "complete": {"facecolor": "C0", "edgecolor": "C0"},
    "partial": {"facecolor": "white", "edgecolor": "C0"},
    "failed": {"facecolor": "white", "edgecolor": FAILED_COLOUR, "hatch": "xxxx"},
}
# The fullest rung's bar spans this share of the distance to the next rung.
LONGEST_BAR = 0.75


class BracketDisplay(Display):
    """Hyperband's brackets: a bar for the candidates of each bracket at each resource.

    Create the display with :meth:`from_search`, or before any fit with :meth:`from_schedule`.

    Attributes
    ----------
    counts : dict of int
        The number of candidates, by `(bracket, n_resources, status)`.
    bars_ : dict
        The bar containers, by status.
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure

    Examples
    --------
    >>> from skhpo import BracketDisplay, hyperband_schedule
    >>> BracketDisplay.from_schedule(hyperband_schedule(1, 27)).counts[0, 3, "planned"]
    9
    """

    def __init__(self, counts: Mapping[tuple[int, int, str], int], *, resource: str) -> None:
        self.counts, self.resource = counts, resource

    @classmethod
    def from_search(cls, search: Any, *, metric: str | None = None, ax: Any = None) -> Self:
        """Draw what a search really ran.

        Parameters
        ----------
        search : HyperbandSearchCV
            A fitted search.
        metric : str, default=None
            One of several metrics, whose failures are shown. By default, the optimised one.
        ax : matplotlib Axes, default=None
            Where to draw.

        Returns
        -------
        display : BracketDisplay
        """
        check_search(search, HyperbandSearchCV, cls)
        trials = Trials(search, metric)
        columns = trials.results["bracket"], trials.resources, trials.statuses
        counts = Counter(zip(*(column.tolist() for column in columns), strict=True))
        return cls(dict(counts), resource=search.resource).plot(ax)

    @classmethod
    def from_schedule(cls, schedule: Sequence[Bracket], *, ax: Any = None) -> Self:
        """Draw what a search would run.

        Parameters
        ----------
        schedule : list
            From :func:`hyperband_schedule`.
        ax : matplotlib Axes, default=None
            Where to draw.

        Returns
        -------
        display : BracketDisplay
        """
        counts = {
            (number, resource, "planned"): count
            for number, bracket in enumerate(schedule)
            for count, resource in zip(bracket.n_candidates, bracket.n_resources, strict=True)
        }
        return cls(counts, resource="resource").plot(ax)

    def _least_height(self) -> float:
        return 1 + 0.25 * len({bracket for bracket, _, _ in self.counts})

    def _draw(self, ax: Any) -> None:
        cells = sorted({(bracket, resource) for bracket, resource, _ in self.counts})
        brackets, resources = np.array(cells).T
        rungs, lefts = np.unique(resources, return_inverse=True)
        counts = np.array([[self.counts.get((*cell, s), 0) for cell in cells] for s in STYLES])
        totals = counts.sum(axis=0)
        widths = counts * LONGEST_BAR / totals.max()
        ends = lefts + widths.cumsum(axis=0)
        self.bars_ = {
            status: ax.barh(brackets[w > 0], w[w > 0], 0.5, (end - w)[w > 0], **options)
            for (status, options), w, end in zip(STYLES.items(), widths, ends, strict=True)
            if w.any()
        }
        for bracket, end, total in zip(brackets, ends[-1], totals, strict=True):
            ax.text(end + 0.04, bracket, str(total), va="center", in_layout=False)
        label_ticks(ax.xaxis, range(len(rungs)), [str(rung) for rung in rungs])
        ax.set_xlim(-0.15, max(len(rungs) - 0.5, ends.max() + 0.25))
        ax.set(ylim=(brackets.max() + 0.5, -0.5), yticks=np.unique(brackets), axisbelow=True)
        ax.grid(axis="x", color="0.85")
        label_axes(ax, x=self.resource, y="bracket")
        add_legend(ax, {f"{status} candidates": bars for status, bars in self.bars_.items()})
