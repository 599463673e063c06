"""A comparison of forecasts over time."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np

from skhpo._assessment.results.comparison import ModelComparison
from skhpo._assessment.results.nested import NestedResult
from skhpo._checks import suggest_name
from skhpo._plot.parts.base import Display
from skhpo._plot.parts.text import LITERAL, add_legend, describe, label_axes, label_ticks, number
from skhpo._plot.parts.time_axis import label_times, plottable
from skhpo._space.identity import identity, is_number

# In inches: the height of each kind of panel, and the space between two.
HEIGHTS = {"forecasts": 2.4, "losses": 2.0, "parameters": 0.75}
GAP = 0.25
# A parameter whose values span more than this factor gets a logarithmic axis.
LOG_SPAN = 30
# What each kind of panel needs, for the error when it cannot be drawn.
NEEDS = {
    "forecasts": "one number as each prediction",
    "losses": "a baseline and another model",
    "parameters": "a search among the models",
}


class ForecastDisplay(Display):
    """Forecasts, their cumulative gain over the baseline, and the tuned parameters, over time.

    The panels share one time axis, on which a forecast stands at the time when it was made. For a
    panel data set, the forecasts and actual values are means over each time's rows. A curve of the
    cumulative gain rises while a model beats the baseline, so it shows when a lead was won.

    Parameters
    ----------
    result : ModelComparison or NestedResult
        From :func:`compare_models` or :func:`nested_cross_validate`, on time-ordered splits.
    kind : {"forecasts", "losses", "parameters"}, default=None
        The one kind of panel to draw. By default all that the result allows, without the
        parameters that never changed.
    models : list of str, default=None
        The models to show. By default all.

    Attributes
    ----------
    lines_ : dict
        By kind of panel, the lines: by model for `"forecasts"` and `"losses"`, and by
        `(model, parameter)` for `"parameters"`.
    actual_line_ : matplotlib Line2D
        The actual values, if the forecasts are drawn.
    axes_ : list of matplotlib Axes
        The panels, from the top.
    ax_ : matplotlib Axes
        The first of them.
    figure_ : matplotlib Figure

    Examples
    --------
    >>> from sklearn.datasets import make_regression
    >>> from sklearn.dummy import DummyRegressor
    >>> from sklearn.linear_model import Ridge
    >>> from skhpo import ForecastDisplay, PurgedTimeSeriesSplit, compare_models
    >>> models = {"mean": DummyRegressor(), "ridge": Ridge()}
    >>> X, y = make_regression(n_features=2, random_state=0)
    >>> result = compare_models(models, X, y, cv=PurgedTimeSeriesSplit(horizon=1), baseline="mean")
    >>> list(ForecastDisplay.from_result(result).lines_)
    ['forecasts', 'losses']
    """

    def __init__(
        self, result: Any, *, kind: str | None = None, models: Sequence[str] | None = None
    ) -> None:
        self.result = result._comparison if isinstance(result, NestedResult) else result
        if not isinstance(self.result, ModelComparison):
            raise TypeError(
                "result must come from compare_models or nested_cross_validate, got a "
                f"{type(result).__name__}."
            )
        if "time" not in self.result.losses:
            raise ValueError("ForecastDisplay needs a result from time-ordered splits.")
        if kind not in (None, *NEEDS):
            raise ValueError(f"kind must be None or one of {list(NEEDS)}; got {kind!r}.")
        names = list(self.result.scores)
        self.kind, self.models = (
            kind,
            [models] if isinstance(models, str) else list(models or names),
        )
        for name in self.models:
            if name not in names:
                raise ValueError(f"There is no model {name!r}. {suggest_name(name, names)}")
        # A model keeps its colour whichever others are shown.
        rivals = [name for name in names if name != self.result.baseline]
        self._colours = {
            name: f"C{rivals.index(name)}" if name in rivals else "0.55" for name in names
        }
        if not self._panels():
            raise ValueError(f"Nothing can be drawn: that needs {NEEDS[kind or 'forecasts']}.")

    @classmethod
    def from_result(
        cls,
        result: Any,
        *,
        kind: str | None = None,
        models: Sequence[str] | None = None,
        ax: Any = None,
    ) -> Self:
        """Draw a comparison of forecasts.

        Parameters
        ----------
        result : ModelComparison or NestedResult
            From :func:`compare_models` or :func:`nested_cross_validate`, on time-ordered splits.
        kind : {"forecasts", "losses", "parameters"}, default=None
            The one kind of panel to draw. By default all.
        models : list of str, default=None
            The models to show. By default all.
        ax : matplotlib Axes, default=None
            Where to draw. Its space is divided among the panels.

        Returns
        -------
        display : ForecastDisplay
        """
        return cls(result, kind=kind, models=models).plot(ax)

    def _panels(self) -> list[tuple[str, Callable[[Any, float], None]]]:
        """The kind of each panel, and what draws it, given its share of the height."""
        result, panels = self.result, list[tuple[str, Callable[[Any, float], None]]]()
        values = [(result.predictions or {}).get(key) for key in ("actual", "prediction")]
        if all(x is not None and x.ndim == 1 and x.dtype.kind in "biuf" for x in values):
            panels.append(("forecasts", self._draw_forecasts))
        if result.comparisons.keys() & self.models:
            panels.append(("losses", self._draw_losses))
        for model in self.models:
            winners = result.best_params.get(model, [])
            for name in dict.fromkeys(name for winner in winners for name in winner):
                values = [winner.get(name, "not set") for winner in winners]
                if self.kind or len(set(map(identity, values))) > 1:
                    panels.append(
                        ("parameters", partial(self._draw_parameter, model, name, values))
                    )
        return [panel for panel in panels if self.kind in (None, panel[0])]

    def _least_height(self) -> float:
        return 0.8 + sum(HEIGHTS[kind] + GAP for kind, _ in self._panels())

    def _draw(self, ax: Any) -> None:
        from mpl_toolkits.axes_grid1 import make_axes_locatable

        panels, times = self._panels(), self.result.losses["time"]
        self._times = plottable(times)
        heights = np.array([HEIGHTS[kind] for kind, _ in panels])
        divider = make_axes_locatable(ax)
        self.axes_ = [ax] + [
            divider.append_axes("bottom", f"{height / heights[0]:%}", GAP, sharex=ax)
            for height in heights[1:]
        ]
        self.lines_: dict[str, dict[Any, Any]] = {kind: {} for kind, _ in panels}
        shares = heights / (heights.sum() + GAP * (len(panels) - 1))
        for (_, draw), own, share in zip(panels, self.axes_, shares, strict=True):
            draw(own, share)
            own.tick_params(labelbottom=own is self.axes_[-1])
        label_times(self.axes_[-1], times, "time of the forecast")

    def _draw_forecasts(self, ax: Any, share: float) -> None:
        table = self.result.predictions or {}

        def by_time(column: str, model: str) -> Any:
            rows = table["model"] == model
            places = np.searchsorted(self.result.losses["time"], table["time"][rows])
            return np.bincount(places, table[column][rows]) / np.bincount(places)

        [self.actual_line_] = ax.plot(self._times, by_time("actual", self.models[0]), "k", lw=1.6)
        for model in self.models:
            self._line(ax, "forecasts", model, by_time("prediction", model), linewidth=1)
        is_panel = len(table["time"]) > len(self._times) * len(self.result.scores)
        label_axes(ax, y="mean forecast" if is_panel else "forecast")
        entries = {"actual values": self.actual_line_} | self.lines_["forecasts"]
        add_legend(ax, entries, kept_height=share)

    def _draw_losses(self, ax: Any, share: float) -> None:
        losses, baseline = self.result.losses, str(self.result.baseline)
        ax.axhline(0, color=self._colours[baseline], linewidth=0.8)
        for model in self.models:
            if model != baseline:
                self._line(ax, "losses", model, np.cumsum(losses[baseline] - losses[model]))
        label_axes(ax, y="cumulative gain")
        _title(ax, f"{self.result._tested[baseline].loss_name} of {baseline} minus each model's")
        if "forecasts" not in self.lines_:
            add_legend(ax, self.lines_["losses"], kept_height=share)

    def _draw_parameter(
        self, model: str, name: str, values: list[Any], ax: Any, share: float
    ) -> None:
        if all(map(is_number, values)):
            heights = np.array(values, dtype=float)
            if 0 < LOG_SPAN * heights.min() < heights.max():
                ax.set_yscale("log")
                ax.minorticks_off()
            ax.yaxis.set_major_formatter(number)
            if ax.get_yscale() == "linear":
                ax.locator_params(axis="y", nbins=3, integer=bool((heights % 1 == 0).all()))
        else:
            in_order = sorted(values, key=lambda x: (0, x) if is_number(x) else (1, 0))
            distinct = {identity(value): value for value in in_order}
            heights = np.array([list(distinct).index(identity(value)) for value in values])
            label_ticks(ax.yaxis, range(len(distinct)), describe(list(distinct.values())))
        columns = self.result._columns
        splits = columns["split"][np.unique(columns["time"], return_index=True)[1]]
        [self.lines_["parameters"][model, name]] = ax.plot(
            self._times, heights[splits], color=self._colours[model], drawstyle="steps-post"
        )
        ax.margins(y=0.15)
        _title(ax, f"{model}: {name}")

    def _line(self, ax: Any, kind: str, model: str, values: Any, **style: Any) -> None:
        style["zorder"] = 2 if model == self.result.baseline else 2.1
        [self.lines_[kind][model]] = ax.plot(
            self._times, values, color=self._colours[model], **style
        )


def _title(ax: Any, text: str) -> None:
    ax.set_title(text, loc="left", fontsize="small", pad=3, **LITERAL)
