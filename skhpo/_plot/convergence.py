"""The best score so far, against the number of fits or the time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from skhpo._analysis.trials import Trials, outlier_floor
from skhpo._arrays import Floats
from skhpo._plot.parts.base import Display
from skhpo._plot.parts.marks import limit_scores, mark_scores
from skhpo._plot.parts.text import add_legend, label_axes, numbered

# Searches often end on the same score, where colour alone would hide all but one curve.
DASHES = "-", "--", "-.", ":"
X_LABELS = {"fits": "fits", "elapsed_time": "elapsed time (seconds)"}


class Curve(NamedTuple):
    """One search's rows, in the order of their last fits."""

    x: NDArray[Any]
    scores: Floats
    kinds: NDArray[Any]

    @property
    def best_scores(self) -> Floats:
        """NaN until the first row is complete."""
        return np.fmax.accumulate(np.where(self.kinds == "complete", self.scores, np.nan))


@dataclass(eq=False, repr=False)
class ConvergenceDisplay(Display):
    """The best score against the number of fits or the time, for one search or several.

    A candidate counts from the fit that completed it, and only with all splits and the full
    resource. A fit here is one candidate on one split, even if it was a cheap one on a low rung,
    or a larger model or the journal answered it. Create the display with :meth:`from_search`.

    Attributes
    ----------
    lines_ : dict
        Each search's curve, by its name.
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from skhpo import ConvergenceDisplay, Real, TPESearchCV
    >>> search = TPESearchCV(Ridge(), {"alpha": Real(1e-4, 10, log=True)}, n_iter=8, cv=3)
    >>> display = ConvergenceDisplay.from_search(search.fit(*load_diabetes(return_X_y=True)))
    >>> bool(display.lines_["TPESearchCV"].get_ydata()[-1] == search.best_score_)
    True
    """

    _curves: Mapping[str, Curve]
    score_name: str
    show_candidates: bool
    min_score: float | None
    x: str = "fits"

    @classmethod
    def from_search(
        cls,
        search: Any,
        *,
        name: str | None = None,
        x: str = "fits",
        metric: str | None = None,
        show_candidates: bool | None = None,
        min_score: float | None = None,
        ax: Any = None,
    ) -> Self:
        """Draw the progress of fitted searches.

        Parameters
        ----------
        search : fitted search, or a list of them, or a dict of them by name
            Those of scikit-learn work too.
        name : str, default=None
            What to call a single search. By default, the name of its class.
        x : {"fits", "elapsed_time"}, default="fits"
            What to draw against. scikit-learn's searches do not record the time, so for them it is
            the sum of the fit and score times, as on one worker.
        metric : str, default=None
            One of several metrics. By default, the one that was optimised.
        show_candidates : bool, default=None
            Mark each row at its last fit. By default, only for a single search.
        min_score : float, default=None
            The lowest score on the axis. By default it closes in on the good ones.
        ax : matplotlib Axes, default=None
            Where to draw. It may hold another search's curve already.

        Returns
        -------
        display : ConvergenceDisplay
        """
        if x not in X_LABELS:
            raise ValueError(f"x={x!r} must be one of {list(X_LABELS)}.")
        trials = {key: Trials(each, metric) for key, each in _by_name(search, name).items()}
        return cls(
            {key: _curve(each, x) for key, each in trials.items()},
            score_name=" / ".join(dict.fromkeys(each.score_name for each in trials.values())),
            show_candidates=len(trials) == 1 if show_candidates is None else show_candidates,
            min_score=min_score,
            x=x,
        ).plot(ax)

    def _draw(self, ax: Any) -> None:
        floor = self._floor(ax) if self.min_score is None else self.min_score
        self.lines_: dict[str, Any] = {}
        marks: dict[str, Any] = {}
        for name, curve in self._curves.items():
            dashes = DASHES[len(ax.lines) % len(DASHES)]
            (line,) = ax.step(curve.x, curve.best_scores, f"{dashes}|", where="post")
            line.set(linewidth=2, markevery=[-1], markersize=10, markeredgewidth=2)
            self.lines_[name] = line
            if self.show_candidates:
                marks |= mark_scores(ax, *curve, floor, line.get_color())
        limit_scores(ax, floor)
        ax.set_xlim(0, 1.03 * ax.dataLim.x1)
        ax.locator_params(axis="x", integer=self.x == "fits")
        label = "{} (line: best so far)" if marks else "best {} so far"
        label_axes(ax, x=X_LABELS[self.x], y=label.format(self.score_name))
        add_legend(ax, self.lines_ | marks)

    def _floor(self, ax: Any) -> float:
        """Close in on the good scores, but keep the last four fifths of every curve in view."""
        curves = self._curves.values()
        lines = [curve.best_scores for curve in curves]
        lines += [np.asarray(line.get_ydata(), dtype=float) for line in ax.lines]
        shown = [line[len(line) // 5 :] for line in lines]
        floor = outlier_floor(np.concatenate(shown), quantile=0, reach=1.5)
        if not self.show_candidates:
            return floor
        full = [c.scores[np.isin(c.kinds, ["complete", "partial"])] for c in curves]
        wanted = outlier_floor(np.concatenate(full), quantile=0.4)
        return min(floor, wanted) if np.isfinite(floor) else wanted


def _by_name(search: Any, name: str | None) -> dict[str, Any]:
    if not isinstance(search, Mapping | Sequence):
        return {type(search).__name__ if name is None else str(name): search}
    if name is not None or not search:
        raise ValueError(
            "Give one search with its name=, or several as {'name': search}; got "
            f"{len(search)} searches and name={name!r}."
        )
    if isinstance(search, Mapping):
        return {str(key): each for key, each in search.items()}
    return dict(zip(numbered([type(each).__name__ for each in search]), search, strict=True))


def _curve(trials: Trials, x: str) -> Curve:
    results, spent = trials.results, trials.n_splits_evaluated
    if x == "elapsed_time":
        spent = spent * (results["mean_fit_time"] + results["mean_score_time"])
    # scikit-learn's searches finish one row before they start the next.
    ends = results.get("n_evaluations_so_far" if x == "fits" else x, spent.cumsum())
    order = np.argsort(ends)
    return Curve(ends[order], trials.scores[order], trials.kinds[order])
