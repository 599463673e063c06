"""Two metrics against each other, with the Pareto front and the limits."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from skhpo._analysis.trials import Trials, whole_record
from skhpo._arrays import Floats
from skhpo._plot.parts.base import Display
from skhpo._plot.parts.marks import limit_scores, mark_scores, mark_winner, score_floor
from skhpo._plot.parts.scale import use_log_scale
from skhpo._plot.parts.text import add_legend, label_axes, number

LOG_RATIO = 20  # values of one sign that are this many times apart get a log scale


class ParetoDisplay(Display):
    """Each candidate's mean of one metric against that of another.

    It marks the rows of `pareto_front_`, and draws any `score_limits` on the two metrics. A line
    joins the front if they are the search's only objectives. Create the display with
    :meth:`from_search`.

    Attributes
    ----------
    front_ : matplotlib Line2D or None
        The rows of `pareto_front_`, from left to right. None if the search has one objective.
    limits_ : list of matplotlib Line2D
    points_ : dict
        The scatter artists, by their label in the legend.
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from skhpo import BlockedGridSearchCV, ParetoDisplay
    >>> scoring = {"accuracy": "accuracy", "neg_leaves": lambda tree, X, y: -tree.get_n_leaves()}
    >>> search = BlockedGridSearchCV(
    ...     DecisionTreeClassifier(random_state=0), {"max_leaf_nodes": [2, 3, 4]},
    ...     scoring=scoring, rank_by=["accuracy", "neg_leaves"], refit=False,
    ... ).fit(*load_wine(return_X_y=True))
    >>> ParetoDisplay.from_search(search).front_.get_xdata()
    array([-4., -3., -2.])
    """

    def __init__(self, vertical: Trials, horizontal: Trials, *, min_score: float | None) -> None:
        self._vertical, self._horizontal, self.min_score = vertical, horizontal, min_score

    @classmethod
    def from_search(
        cls,
        search: Any,
        metrics: Sequence[str] | None = None,
        *,
        min_score: float | None = None,
        ax: Any = None,
    ) -> Self:
        """Draw the candidates of a fitted search.

        Parameters
        ----------
        search : fitted search
            Any of the four, or one of scikit-learn's, with several metrics.
        metrics : pair of str, default=None
            Those of the vertical and the horizontal axis. By default, the first two of the
            objectives, the limited metrics and the others.
        min_score : float, default=None
            The lowest score on the vertical axis. By default, far outliers are cut off, unless
            they are on the front.
        ax : matplotlib Axes, default=None
            Where to draw.

        Returns
        -------
        display : ParetoDisplay
        """
        record = whole_record(search)
        ordered = [record.objective, *record.goals.objectives, *record.goals.metrics]
        known = [name for name in dict.fromkeys(ordered + record.metrics) if name is not None]
        if len(known) < 2:
            raise ValueError(
                "ParetoDisplay draws two metrics, but the search has one. Give scoring a dict."
            )
        names = known[:2] if metrics is None else metrics
        if isinstance(names, str) or len(names) != 2 or names[0] == names[1]:
            raise ValueError(f"metrics must name two of {known}, got {metrics!r}.")
        return cls(Trials(search, names[0]), Trials(search, names[1]), min_score=min_score).plot(ax)

    def _draw(self, ax: Any) -> None:
        trials, names = self._vertical, (self._horizontal.metric, self._vertical.metric)
        goals = trials.record.goals
        x, y = (np.asarray(trials.results[f"mean_test_{name}"], dtype=float) for name in names)
        shown = ~trials.record.failed & ~self._horizontal.record.failed
        front = trials.record.eligible() if goals.objectives else np.empty(0, dtype=np.intp)
        front = front[np.argsort(x[front], kind="stable")]
        chosen = front if trials.winner is None else np.append(front, trials.winner)
        floor = score_floor(self.min_score, y[shown], quantile=0.2)
        if self.min_score is None:
            floor = y[chosen].min(initial=floor)

        limits = [
            (names.index(limit.metric), bound)
            for limit in goals.limits
            for bound in limit.bounds
            if limit.metric in names
        ]
        _choose_scale(ax, np.append(x[shown], [bound for axis, bound in limits if not axis]))
        self.points_ = mark_scores(ax, x[shown], y[shown], trials.kinds[shown], floor)
        entries, self.front_ = dict(self.points_), None
        if len(front):
            # All below and to the left of the steps is dominated.
            line = "-" if set(names) == set(goals.objectives) else ""
            options = {"color": "C1", "drawstyle": "steps-pre", "zorder": 2.5}
            (self.front_,) = ax.plot(x[front], y[front], f"o{line}", **options)
            entries["Pareto front"] = self.front_
        self.limits_ = [
            (ax.axvline, ax.axhline)[axis](bound, color="0.3", linestyle="--", linewidth=1)
            for axis, bound in limits
        ]
        if self.limits_:
            entries["limit"] = self.limits_[0]
        if trials.winner is not None:
            self.points_ |= mark_winner(ax, x[trials.winner], y[trials.winner])
        limit_scores(ax, floor)
        label_axes(ax, x=names[0], y=names[1])
        add_legend(ax, entries | self.points_)


def _choose_scale(ax: Any, x: Floats) -> None:
    """Sizes and times span decades, and are negative where they are objectives."""
    sizes = np.abs(x)
    if not (np.all(x > 0) or np.all(x < 0)) or sizes.max() < LOG_RATIO * sizes.min():
        return
    n_decades = np.log10(sizes.max() / sizes.min())
    if x[0] > 0:
        use_log_scale(ax.xaxis, n_decades)
        return
    from matplotlib.ticker import NullLocator, SymmetricalLogLocator

    options: dict[str, Any] = {"base": 10, "linthresh": sizes.min() / 100}
    ax.set_xscale("symlog", **options)
    steps = (1,) if n_decades > 3 else (1, 3)
    ax.xaxis.set(major_formatter=number, minor_locator=NullLocator())
    ax.xaxis.set_major_locator(SymmetricalLogLocator(subs=steps, **options))
