"""The main effects of a blocked grid search."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from skhpo._analysis.blocked.blocks import effects_so_far
from skhpo._analysis.blocked.effects import Effect
from skhpo._analysis.trials import Trials
from skhpo._plot.parts.base import Display, check_search
from skhpo._plot.parts.text import describe, label_axes, label_ticks
from skhpo._search.blocked import BlockedGridSearchCV


@dataclass(eq=False, repr=False)
class EffectsDisplay(Display):
    """What each level of each hyperparameter adds to the score, with its interval.

    With one partition there are no intervals. Create the display with :meth:`from_search`.

    Attributes
    ----------
    effects : dict
        As :meth:`BlockedGridSearchCV.effects` gives them.
    points_ : dict
        The error bar containers, by hyperparameter.
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from skhpo import BlockedGridSearchCV, EffectsDisplay
    >>> search = BlockedGridSearchCV(Ridge(), {"alpha": [0.1, 10]}, cv=3, n_partitions=3)
    >>> display = EffectsDisplay.from_search(search.fit(*load_diabetes(return_X_y=True)))
    >>> [label.get_text() for label in display.ax_.get_yticklabels()]
    ['alpha = 0.1', 'alpha = 10']
    """

    effects: Mapping[str, Effect]
    score_name: str
    confidence: float

    @classmethod
    def from_search(
        cls, search: Any, *, confidence: float = 0.95, metric: str | None = None, ax: Any = None
    ) -> Self:
        """Draw the effects of a fitted search.

        Parameters
        ----------
        search : BlockedGridSearchCV
            A search that was fitted without racing.
        confidence : float, default=0.95
            The level of each interval.
        metric : str, default=None
            One of several metrics. By default, the one that was optimised.
        ax : matplotlib Axes, default=None
            Where to draw.

        Returns
        -------
        display : EffectsDisplay
        """
        check_search(search, BlockedGridSearchCV, cls)
        if search.__sklearn_is_fitted__():
            effects = search.effects(confidence=confidence, metric=metric)
        else:
            effects = effects_so_far(search, metric)
        if not effects:
            raise ValueError("No hyperparameter varies in the results, so there are no effects.")
        return cls(effects, Trials(search, metric).score_name, confidence).plot(ax)

    def _least_height(self) -> float:
        return 0.8 + 0.2 * sum(len(effect.levels) + 1 for effect in self.effects.values())

    def _draw(self, ax: Any) -> None:
        self.points_: dict[str, Any] = {}
        ticks: list[float] = []
        labels: list[str] = []
        for name, (levels, estimate, low, high) in self.effects.items():
            rows = len(ticks) + len(self.points_) + np.arange(len(levels))
            if ticks:
                ax.axhline(rows[0] - 1, color="0.85", linewidth=0.8)
            margins = estimate - low, high - estimate
            self.points_[name] = ax.errorbar(estimate, rows, xerr=margins, fmt="o", color="C0")
            if np.isnan(estimate).all():
                place = {"ha": "center", "va": "center", "transform": ax.get_yaxis_transform()}
                ax.text(0.5, rows.mean(), "confounded with another parameter", **place)
            ticks.extend(rows)
            labels.extend(f"{name} = {level}" for level in describe(levels))
        ax.axvline(0, color="0.5", linewidth=0.8, zorder=1)
        label_ticks(ax.yaxis, ticks, labels)
        ax.set_ylim(ticks[-1] + 0.8, -0.8)
        ax.locator_params(axis="x", nbins=6)
        has_intervals = any(np.isfinite(effect.low).any() for effect in self.effects.values())
        note = f"{100 * self.confidence:g}% intervals" if has_intervals else "no intervals"
        label_axes(ax, x=f"effect on {self.score_name} ({note})")
