"""A line through the space of a model-based search, along one parameter."""

from typing import Any

import numpy as np

from skhpo._analysis.parameters import Parameter
from skhpo._analysis.trials import Trials
from skhpo._arrays import Floats
from skhpo._plot.parts.base import Display
from skhpo._plot.parts.scale import Scale
from skhpo._plot.parts.text import label_axes
from skhpo._plot.trials import leading_parameters
from skhpo._space import Space
from skhpo._space.identity import content
from skhpo._space.layout import without_links

N_POINTS = 200
UPPER_PANEL = 0.77  # its share of the height


class Slice:
    """One parameter takes all its values, and the others keep those of the best row that has it.

    A value that only another alternative offers is seen from the best row of that alternative.

    Attributes
    ----------
    values : list
        The parameter's values, in the order of the axis.
    points : ndarray of shape (n_values, n_columns)
    columns : ndarray of shape (n_values,)
        The parameter's column in each point.
    anchor : int
        That best row.
    rows : ndarray
        All rows that have the parameter.
    x : ndarray of shape (n_values,)
        Where the values lie on the axis.
    is_category : ndarray of shape (n_values,)
    """

    def __init__(self, trials: Trials, name: str | None) -> None:
        self.name = leading_parameters(trials, 1)[0] if name is None else name
        self.rows = np.flatnonzero(trials.parameter(self.name).active)
        if self.name not in trials.causes:
            raise ValueError(
                f"{self.name!r} was read off each candidate's score curves, so the search has no "
                f"model of it. Name one of {trials.causes}, or draw it with TrialsDisplay."
            )
        if not len(self.rows):
            raise ValueError(f"No candidate had {self.name!r} active, so there is nothing to show.")
        ranks = trials.results[f"rank_test_{trials.metric}"]
        ranked = self.rows[np.lexsort((ranks[self.rows], self.rows != trials.winner))]
        self.anchor = int(ranked[0])

        found: dict[Any, tuple[Any, Floats, int]] = {}
        space, has_range = trials.search._space, False
        for column, points in _lines(space, self.name, trials.record.points[ranked]):
            dimension = space.dimensions[column]
            # A second range would interleave with the first, and make one curve out of two.
            if not (has_range and dimension.ordered):
                for point in points:
                    for value in without_links([dimension.value_at(point[column])]):
                        found.setdefault(content(value), (value, point, column))
            has_range |= dimension.ordered and len(points) > 1
        values, points, columns = zip(*found.values(), strict=True)

        params = trials.params + [{self.name: value} for value in values]
        parameter = Parameter(self.name, params, trials.dimensions[self.name])
        self.scale = Scale(parameter, show_inactive=False)
        x = self.scale.positions[len(trials.params) :]
        order = np.argsort(x, kind="stable")
        self.values, self.x = [values[i] for i in order], x[order]
        self.points, self.columns = np.array(points)[order], np.array(columns)[order]
        self.is_category = self.scale.in_slot[len(trials.params) :][order]


def _lines(space: Space, name: str, points: Floats) -> list[tuple[int, Floats]]:
    """For each column of this name that some row has, best first: the points along it."""
    lines = []
    # A column that comes alive along the line takes the value of the best row that has it.
    has = ~np.isnan(points)
    filler = np.nan_to_num(points[has.argmax(axis=0), range(has.shape[1])], nan=0.5)
    columns = [
        i for i, column in enumerate(space.columns) if column.name == name and has[:, i].any()
    ]
    for column in sorted(columns, key=lambda i: has[:, i].argmax()):
        dimension, anchor = space.dimensions[column], points[has[:, column].argmax()]
        if dimension.size is not None and (dimension.size <= N_POINTS or not dimension.ordered):
            positions = dimension.positions()
        else:
            positions = np.linspace(0, 1, N_POINTS)
        cube = np.tile(np.where(np.isnan(anchor), filler, anchor), (len(positions), 1))
        cube[:, column] = positions
        lines.append((column, space.snap(cube)))
    return lines


class SliceDisplay(Display):
    """A model along one parameter, above a panel that shows where it would look next."""

    _slice: Slice

    def _draw_preference(self, ax: Any, heights: Floats, label: str) -> Any:
        """Add the lower panel, and return its axes."""
        from mpl_toolkits.axes_grid1 import make_axes_locatable

        below = make_axes_locatable(ax).append_axes("bottom", "25%", pad=0.1, sharex=ax)
        self._slice.scale.apply(below.xaxis)
        self._draw_heights(below, heights, "C2")
        below.set_ylim(0, 1.1 * np.nanmax(heights, initial=0) or 1)
        label_axes(below, y=label)
        ax.tick_params(labelbottom=False)
        return below

    def _draw_heights(self, ax: Any, heights: Floats, colour: str, side: int = 0) -> Any:
        """A filled curve over numbers, and a stem on each category, to one `side` of it."""
        x, is_category = self._slice.x, self._slice.is_category
        if is_category.any():
            at = self._slice.scale.beside(x[is_category], 0.12 * side)
            artist = ax.vlines(at, 0, heights[is_category], color=colour, linewidth=8)
        if not is_category.all():
            x, heights = x[~is_category], heights[~is_category]
            ax.fill_between(x, heights, color=colour, alpha=0.15, linewidth=0)
            (artist,) = ax.plot(x, heights, color=colour, marker="." if len(x) < 30 else "")
        return artist
