"""A whole search space, and its candidates as points of the unit cube."""

import math
from collections.abc import Container, Hashable, Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import qmc

from skhpo._arrays import Floats, Mask
from skhpo._space.conditions import resolve_conditions
from skhpo._space.dimensions import Categorical, Dimension, Integer, Real
from skhpo._space.identity import identity
from skhpo._space.layout import Layout, lay_out
from skhpo._space.parsing import Constraint, allows, parse

# None of these is tuned.
# Sobol points are drawn this many at a time. A power of two keeps the sequence balanced.
SOBOL_BATCH = 64
# A finite space of at most this many points can be listed whole.
MAX_LISTED = 200_000
# After this many draws in a row that are taken or rejected, such a space is listed instead.
MISSES_BEFORE_LISTING = 512
# After this many, a larger space is taken to have no new point left.
MISSES_BEFORE_GIVING_UP = 50_000


class Column(NamedTuple):
    """One coordinate. It is active where each parent column has one of the listed positions."""

    name: str  # the label under which results show its values
    dimension: Dimension
    parents: dict[int, list[float]]


class Space:
    """The candidates that `param_distributions` describes and `constraint` allows.

    A candidate is a *point*: one position in [0, 1] for each column, NaN where the column is
    inactive. Column 0 chooses among the alternatives, and each alternative has its own columns.

    Attributes
    ----------
    alternatives : list of dict
        For each dict of the space, `{name: Dimension}`.
    names : list of str
        All parameter names.
    columns : list of Column
        The coordinates of a point, parents first.
    columns_of : list of dict
        For each alternative, the column of each of its parameters, and of its layout's other keys.
    layouts : list of Layout
        For each alternative, how its columns make its parameters.
    dimensions : list of Dimension
        Each column's dimension.
    ordered : ndarray of shape (n_columns,)
        Whether near positions mean similar values.
    cell_widths : ndarray of shape (n_columns,)
        The average width of a value's cell; zero for a continuous column.
    """

    def __init__(self, param_distributions: Any, constraint: Constraint | None = None) -> None:
        self.constraint = constraint
        self.alternatives = parse(param_distributions, grid=False)
        self.names = list(dict.fromkeys(name for each in self.alternatives for name in each))
        selector = Categorical([str(i) for i in range(len(self.alternatives))])
        self.columns = [Column("", selector, {})]
        self.columns_of: list[dict[str, int]] = []
        self.layouts = lay_out(self.alternatives)
        for layout, chosen in zip(self.layouts, selector.positions(), strict=True):
            self._add_columns(layout, chosen)
        self.dimensions = [column.dimension for column in self.columns]
        self.ordered: Mask = np.array([dimension.ordered for dimension in self.dimensions])
        self.cell_widths: Floats = 1 / np.array([each.size or math.inf for each in self.dimensions])
        if constraint is not None and not len(self.sample_new(1, np.random.default_rng(0))):
            example = self.params(self.snap(np.full((1, len(self.columns)), 0.5))[0])
            raise ValueError(
                f"The constraint rejected every candidate that was tried, such as {example!r}. "
                "It must return True for those to keep; if few are valid, narrow the ranges."
            )

    def _add_columns(self, layout: Layout, chosen: float) -> None:
        alternative = layout.dimensions
        column_of: dict[str, int] = {}
        for name, condition in resolve_conditions(alternative).items():
            parents = {0: [chosen]} if len(self.alternatives) > 1 else {}
            for parent, values in condition.items():
                parents[column_of[parent]] = _positions_of(values, alternative[parent])
            column_of[name] = len(self.columns)
            self.columns.append(Column(layout.labels[name], alternative[name], parents))
        self.columns_of.append({name: column_of[name] for name in alternative})

    def describe(self, name: str) -> Dimension | None:
        """One dimension that covers the values of `name` in all alternatives.

        None if there is none, as for a range in one alternative and words in another.
        """
        found = [each[name] for each in self.alternatives if name in each]
        if len(found) == 1 or all(dimension == found[0] for dimension in found):
            return found[0]
        if all(dimension.choices is not None for dimension in found):
            choices = {identity(c): c for dimension in found for c in dimension.choices or ()}
            return Categorical(list(choices.values()))
        ends = [end for dimension in found for end in dimension.bounds or (math.nan,)]
        if not all(map(math.isfinite, ends)) or min(ends) == max(ends):
            return None
        log = min(ends) > 0 and any(dimension.log for dimension in found)
        if all(isinstance(dimension, Integer) for dimension in found):
            return Integer(int(min(ends)), int(max(ends)), log=log)
        return Real(min(ends), max(ends), log=log)

    def params(self, point: Floats) -> dict[str, Any]:
        """The parameters of a point, without the inactive ones."""
        positions = point.tolist()
        number = int(positions[0] * len(self.alternatives))
        values = {
            name: self.dimensions[column].value_at(positions[column])
            for name, column in self.columns_of[number].items()
            if not math.isnan(positions[column])
        }
        return self.layouts[number].params(values)

    def key(self, point: Floats) -> Hashable:
        """Equal for points with the same parameters, also across alternatives."""
        return identity(self.params(point))

    def is_active(self, column: int, point: Floats) -> bool:
        return bool(_is_active(self.columns[column], point[None])[0])

    def snap(self, cube: Floats, fixed: Floats | None = None) -> Floats:
        """The points at any positions in [0, 1]; both have shape (n_points, n_columns).

        Where `fixed` is not NaN, its position holds for all points.
        """
        cube = np.clip(cube if fixed is None else np.where(np.isnan(fixed), cube, fixed), 0, 1)
        points = np.empty_like(cube)
        for index, column in enumerate(self.columns):
            points[:, index] = column.dimension.snap(cube[:, index])
            if column.parents:
                points[~_is_active(column, points), index] = np.nan
        return points

    def new_key(self, point: Floats, *taken: Container[Hashable]) -> Hashable | None:
        """The point's key, or None if it is taken or the constraint rejects it."""
        params = self.params(point)
        key = identity(params)
        is_new = not any(key in keys for keys in taken)
        return key if is_new and allows(self.constraint, params) else None

    def centre(
        self, rng: np.random.Generator, taken: Container[Hashable], fixed: Floats | None = None
    ) -> Floats:
        """The middle of every range, where users tend to put their best guess, as one row.

        Unordered choices are random. There is no row if the point is taken or not allowed.
        """
        point = self.snap(np.where(self.ordered, 0.5, rng.random((1, len(self.columns)))), fixed)
        return point[: int(self.new_key(point[0], taken) is not None)]

    def sample_new(
        self, n: int, rng: np.random.Generator, *, taken: Container[Hashable] = ()
    ) -> Floats:
        """`n` valid quasi-random points that are not taken; fewer if the space runs out."""
        return np.reshape(list(islice(self.stream(rng, taken), n)), (-1, len(self.columns)))

    def stream(
        self, rng: np.random.Generator, taken: Container[Hashable], fixed: Floats | None = None
    ) -> Iterator[Floats]:
        """Distinct valid points along a Sobol sequence. `taken` may grow meanwhile."""
        sobol = qmc.Sobol(len(self.columns), seed=rng)
        yielded: set[Hashable] = set()
        listable = self._size_bound(fixed) <= MAX_LISTED
        misses = 0
        while misses < (MISSES_BEFORE_LISTING if listable else MISSES_BEFORE_GIVING_UP):
            for point in self.snap(sobol.random(SOBOL_BATCH), fixed):
                misses += 1
                if (key := self.new_key(point, taken, yielded)) is not None:
                    misses = 0
                    yielded.add(key)
                    yield point
        if listable:
            for point in rng.permutation(self._all_points(fixed)):
                if (key := self.new_key(point, taken, yielded)) is not None:
                    yielded.add(key)
                    yield point

    def _size_bound(self, fixed: Floats | None) -> float:
        """At least the number of points: conditions and the constraint are ignored."""
        return sum(
            math.prod(float(dimension.size or math.inf) for dimension in layout.dimensions.values())
            for layout, chosen in zip(self.layouts, self.dimensions[0].positions(), strict=True)
            if fixed is None or fixed[0] == chosen
        )

    def _all_points(self, fixed: Floats | None) -> Floats:
        points = np.full((1, len(self.columns)), np.nan)
        for index, column in enumerate(self.columns):
            if not (active := _is_active(column, points)).any():
                continue
            if fixed is None or np.isnan(fixed[index]):
                positions = column.dimension.positions()
            else:
                positions = fixed[[index]]
            grown = np.repeat(points[active], len(positions), axis=0)
            grown[:, index] = np.tile(positions, active.sum())
            points = np.vstack([points[~active], grown])
        return points


def _is_active(column: Column, points: Floats) -> Mask:
    active = np.ones(len(points), dtype=bool)
    for parent, positions in column.parents.items():
        active &= (points[:, parent, None] == positions).any(axis=1)
    return active


def _positions_of(values: list[Any], dimension: Dimension) -> list[float]:
    """The snapped positions of `values`; a choice that is listed twice has two."""
    if dimension.choices is None:
        return list(dimension.snap(np.array([dimension.position(value) for value in values])))
    wanted = set(map(identity, values))
    return [at for at in dimension.positions() if identity(dimension.value_at(at)) in wanted]
