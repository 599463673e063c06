"""Every cell of a parameter grid, with the level of each parameter in each cell."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from skhpo._arrays import Indices
from skhpo._space.conditions import resolve_conditions
from skhpo._space.dimensions import Dimension, Integer
from skhpo._space.identity import identity
from skhpo._space.layout import by_label, lay_out, searched, without_links
from skhpo._space.parsing import Constraint, allows, parse

# A larger grid is surely a mistake, and listing it could fill the memory.
MAX_CELLS = 1_000_000


@dataclass(frozen=True)
class Grid:
    """The candidates of a grid search.

    Attributes
    ----------
    params : list of dict
        The cells that the constraint allows, in `ParameterGrid`'s order.
    levels : dict of ndarray of shape (n_candidates,)
        For each name, each cell's index into `choices[name]`; -1 where it is absent.
    choices : dict of list
        For each name, its distinct values.
    """

    params: list[dict[str, Any]]
    levels: dict[str, Indices]
    choices: dict[str, list[Any]]


def expand_grid(param_grid: Any, constraint: Constraint | None = None) -> Grid:
    """List the cells of a `param_grid`."""
    layouts = lay_out(parse(param_grid, grid=True))
    cells: list[dict[str, Any]] = []
    for layout in layouts:
        cells.extend(map(layout.params, _cells(layout.dimensions, MAX_CELLS - len(cells))))
    params = [cell for cell in cells if allows(constraint, cell)]
    if not params:
        raise ValueError(
            f"The constraint rejected all {len(cells)} cells of the grid, such as {cells[0]!r}. "
            "It must return True for those to keep."
        )
    shown, levels, choices = list(map(searched, params)), {}, {}
    for name, dimensions in by_label(layouts).items():
        listed = (value for dimension in dimensions for value in _values(dimension))
        distinct = {identity(value): value for value in without_links(listed)}
        level_of = {token: level for level, token in enumerate(distinct)}
        found = [level_of[identity(cell[name])] if name in cell else -1 for cell in shown]
        levels[name], choices[name] = np.array(found, dtype=np.intp), list(distinct.values())
    return Grid(params, levels, choices)


def _values(dimension: Dimension) -> Sequence[Any]:
    if isinstance(dimension, Integer):
        return range(dimension.low, dimension.high + 1, dimension.step)
    if dimension.choices is None:
        raise TypeError(
            f"A grid needs a finite list of values for each argument of Derived, got {dimension!r}."
            " List them, or search the range with GPBayesSearchCV."
        )
    return dimension.choices


def _cells(alternative: dict[str, Dimension], room: int) -> Iterator[dict[str, Any]]:
    values = {name: _values(alternative[name]) for name in sorted(alternative)}
    _check_size(math.prod([float(d.size or 1) for d in alternative.values() if not d.when]), room)
    # A cell maps each name to the index of its value, or to -1 where it is inactive.
    cells = [dict.fromkeys(values, -1)]
    for name, condition in resolve_conditions(alternative).items():
        active, inactive = cells, []
        for parent, activating in condition.items():
            wanted = set(map(identity, activating))
            matches = {i for i, value in enumerate(values[parent]) if identity(value) in wanted}
            inactive += [cell for cell in active if cell[parent] not in matches]
            active = [cell for cell in active if cell[parent] in matches]
        _check_size(len(inactive) + len(active) * len(values[name]), room)
        cells = inactive + [cell | {name: i} for cell in active for i in range(len(values[name]))]
    for cell in sorted(cells, key=lambda cell: list(cell.values())):
        yield {name: values[name][i] for name, i in cell.items() if i >= 0}


def _check_size(n_cells: float, room: int) -> None:
    if n_cells > room:
        raise ValueError(
            f"param_grid has at least {n_cells + MAX_CELLS - room:,.0f} cells; the limit is "
            f"{MAX_CELLS:,}. List fewer values, or search it with TPESearchCV or GPBayesSearchCV."
        )
