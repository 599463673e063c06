"""What the displays that join each candidate's scores by a curve have in common."""

from typing import Any, ClassVar, Self

from skhpo._analysis.trials import Trials
from skhpo._arrays import Floats
from skhpo._plot.parts.base import Display, check_search


class CurveDisplay(Display):
    """A curve for each candidate of one kind of search."""

    _search_type: ClassVar[type]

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
        """Draw the curves of a fitted search.

        Parameters
        ----------
        search : fitted search
            Of the kind that this display shows.
        metric : str, default=None
            One of several metrics. By default, the one that was optimised.
        min_score : float, default=None
            The lowest score on the axis. By default, far outliers are cut off.
        ax : matplotlib Axes, default=None
            Where to draw.

        Returns
        -------
        display : object
        """
        check_search(search, cls._search_type, cls)
        return cls(Trials(search, metric), min_score=min_score).plot(ax)

    def _draw_curves(self, ax: Any, curves: list[Floats], **style: Any) -> None:
        """Each curve has shape (n_points, 2). The marks on the curves decide the axes' limits."""
        from matplotlib.collections import LineCollection

        self.curves_ = ax.add_collection(LineCollection(curves, **style), autolim=False)
