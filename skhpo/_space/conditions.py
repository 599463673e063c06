"""Which values of its parents make a conditional parameter active."""

import math
from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any

from skhpo._space.dimensions import Dimension
from skhpo._space.identity import find

Conditions = dict[str, dict[str, list[Any]]]


def resolve_conditions(alternative: Mapping[str, Dimension]) -> Conditions:
    """For each parameter, parents first: `{parent: its own values that activate it}`."""
    conditions = {
        name: {
            parent: _activating_values(name, parent, values, alternative)
            for parent, values in (dimension.when or {}).items()
        }
        for name, dimension in alternative.items()
    }
    try:
        return {name: conditions[name] for name in TopologicalSorter(conditions).static_order()}
    except CycleError as error:
        raise ValueError(
            f"The conditions form a circle: {' -> '.join(error.args[1])}. Remove one when=."
        ) from None


def _activating_values(
    name: str, parent: str, values: list[Any], alternative: Mapping[str, Dimension]
) -> list[Any]:
    problem = f"Parameter {name!r} has when={{{parent!r}: {values!r}}}, but"
    if parent not in alternative:
        others = [other for other in alternative if other != name]
        raise ValueError(f"{problem} {parent!r} is not in the same dict. Name one of {others}.")
    dimension = alternative[parent]
    if dimension.size is None:
        raise ValueError(
            f"{problem} {parent!r} is continuous. Make it a list of choices or an Integer, "
            "or use constraint=."
        )
    if not values:
        raise ValueError(f"{problem} no value is listed, so it would never be active.")
    for value in values:
        if math.isnan(dimension.position(value)):
            raise ValueError(
                f"{problem} {parent!r} never takes the value {value!r}. "
                f"List values of {dimension!r}."
            )
    if (choices := dimension.choices) is None:
        return [dimension.own(value) for value in values]
    return [choices[index] for value in values for index in find(value, choices)]
