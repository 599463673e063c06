"""Find where given parameters lie in a space, even if they are partial or outside it."""

import math
from collections.abc import Callable, Container, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from skhpo._arrays import Floats
from skhpo._space.dimensions import Dimension, Integer
from skhpo._space.identity import find, is_number
from skhpo._space.layout import Link
from skhpo._space.parsing import allows
from skhpo._space.space import Space

ABSENT: Any = object()
# A number outside its range lies at most this share of the range beyond it. On the very edge it
# would spoil the model there, and further out TPE's kernels would have no mass inside.
FARTHEST = 0.3
N_PROBED = 129  # the positions among which the nearest to a number is sought


class Own(NamedTuple):
    """An estimator's own parameters, by name."""

    values: Mapping[str, Any]
    implied: Mapping[str, float]  # what a library takes where the value is None or absent


# From a choice of pipeline steps to what the estimator has with them.
OwnValues = Callable[[Mapping[str, Any]], Own]


class Location(NamedTuple):
    """In `point`, a number outside its range lies outside [0, 1], and another stray is NaN."""

    point: Floats
    params: dict[str, Any]  # filled in, and in the form in which a search hands them over
    inside: bool
    unused: list[str]  # the given names that are unknown or inactive there


def locate(
    space: Space, given: Mapping[str, Any], own: OwnValues, fitted: Container[str] = ()
) -> Location:
    """In the alternative that fits best. What is not given has the estimator's own value.

    `given` may hold the arguments of a derived parameter, its value, or both. `fitted` names those
    that an estimator has had: where the space lacks one, only its own value lies inside.
    """
    attempts = (_Attempt(space, n, given, own, fitted) for n in range(len(space.layouts)))
    return min(attempts, key=lambda attempt: attempt.distance).location


class _Attempt:
    """Places the values in one alternative."""

    def __init__(
        self,
        space: Space,
        number: int,
        given: Mapping[str, Any],
        own: OwnValues,
        fitted: Container[str],
    ) -> None:
        self._given = given
        self._layout = layout = space.layouts[number]
        self._values: dict[str, Any] = {}  # by key
        self._positions: dict[str, float] = {}
        self._strays: set[str] = set()  # the keys whose value is not in their dimension
        names = [*space.names, *given]
        steps = {name: value for name, value in given.items() if _holds_any(name, names)}
        defaults, self._implied = own(steps)
        # A parameter that the estimator's own step lacks can only mean the alternative's step.
        if lacking := given.keys() - defaults.keys():
            listed = space.alternatives[number].items()
            only = {n: d.value_at(0.5) for n, d in listed if d.size == 1 and _holds_any(n, lacking)}
            defaults, self._implied = own(only | steps)
            defaults = {**defaults, **only}
        for name in layout.names:
            self._place(name, given.get(name, defaults.get(name, ABSENT)), is_given=name in given)

        columns, cube = space.columns_of[number], np.full(len(space.columns), 0.5)
        cube[0] = space.dimensions[0].positions()[number]
        cube[[columns[key] for key in self._positions]] = list(self._positions.values())
        point = np.where(np.isnan(cube), np.nan, space.snap(cube[None])[0])
        point = np.where(((cube < 0) | (cube > 1)) & ~np.isnan(point), cube, point)
        active = [key for key, column in columns.items() if space.is_active(column, point)]
        values = {key: self._values.get(key, ABSENT) for key in active}
        params = layout.params({key: v for key, v in values.items() if v is not ABSENT})
        used = {*active, *map(layout.labels.get, active)}
        unused = [name for name in given if name not in used]
        strays = self._strays.intersection(active)
        # The same arguments may have built another value, if the function has changed.
        strays |= {n for n in params.keys() & given.keys() if not find(given[n], [params[n]])}
        fixed = own({name: step for name, step in steps.items() if name not in unused}).values
        dropped = [name for name in unused if name in fitted]
        changed = {n for n in dropped if n not in fixed or not find(given[n], [fixed[n]])}
        # Once a pipeline's step is another, so is the meaning of the parameters that it holds.
        if any(_holds_any(step, names) for step in strays | changed):
            point[:] = np.nan
        inside = not (strays or changed) and allows(space.constraint, params)
        self.location = Location(point, params, inside, unused)
        self.distance = (
            not inside if fitted else False,
            len(unused),
            len(strays & given.keys()),
            bool(np.isnan(point[0])),
            len(strays),
        )

    def _place(self, key: str, value: Any, *, is_given: bool) -> None:
        dimension, links = self._layout.dimensions[key], self._layout.links(key)
        derived = [link for link in links if link.label]
        named = [link for link in derived if self._given.keys() & self._labels(link).values()]
        if options := named or [link for link in links if link is value]:
            # Several derived choices may take arguments of the same names.
            for link in options:
                for part, label in self._labels(link).items():
                    middle = self._layout.dimensions[part].value_at(0.5)
                    self._place(part, self._given.get(label, middle), is_given=True)
                self._note(key, link)
                if link is options[-1] or not is_given:
                    return
                if find(value, [link.label, self._layout.value(key, self._values, {})]):
                    return
        is_unset = value is ABSENT or (value is None and math.isnan(dimension.position(None)))
        if is_unset and key in self._implied:
            self._place(key, self._implied[key], is_given=True)
            self._values[key] = value
            return
        # A default of 1.0 is often a share, which is not the count 1.
        is_share = not is_given and isinstance(dimension, Integer) and isinstance(value, float)
        if value is not ABSENT and not is_share and not math.isnan(dimension.position(value)):
            self._note(key, value)
            if is_number(value) and not is_given:
                self._values[key] = value
            return
        ranges = [link for link in links if link not in derived]
        if ranges and is_number(value):
            link = min(ranges, key=lambda link: _gap(link.source, value))
            self._place(link.keys[""], value, is_given=is_given)
            self._note(key, link)
            return
        self._values[key], self._positions[key] = value, _nearest(dimension, value)
        self._strays.add(key)

    def _labels(self, link: Link) -> dict[str, str]:
        return {key: self._layout.labels[key] for key in link.keys.values()}

    def _note(self, key: str, value: Any) -> None:
        dimension = self._layout.dimensions[key]
        self._values[key], self._positions[key] = dimension.own(value), dimension.position(value)


def _holds_any(step: str, names: Iterable[str]) -> bool:
    return any(name.startswith(f"{step}__") for name in names)


def _nearest(dimension: Dimension, value: Any) -> float:
    if not (dimension.ordered and is_number(value) and math.isfinite(value)):
        return math.nan
    low, high = dimension.value_at(0), dimension.value_at(1)
    if not low <= value <= high:
        if low == high or (dimension.log and value <= 0):
            return -FARTHEST if value < low else 1 + FARTHEST
        low, high, value = np.log([low, high, value]) if dimension.log else (low, high, value)
        return float(np.clip((value - low) / (high - low), -FARTHEST, 1 + FARTHEST))
    positions = np.linspace(0, 1, N_PROBED)
    return float(min(positions, key=lambda position: abs(dimension.value_at(position) - value)))


def _gap(dimension: Dimension, value: float) -> tuple[float, bool]:
    """How far a number is from a range. `1` and `1.0` often mean different things."""
    is_other_kind = isinstance(dimension.value_at(0.5), float) != isinstance(value, float)
    if not math.isnan(dimension.position(value)):
        return 0.0, is_other_kind
    return min(
        (abs(end - value) for end in dimension.bounds or ()), default=math.inf
    ), is_other_kind
