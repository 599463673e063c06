"""A parameter that is built from other, searched values."""

import math
from collections.abc import Callable
from contextlib import suppress
from inspect import signature
from typing import Any

from skhpo._space.dimensions import When, Written
from skhpo._space.parsing import parse_values


class Derived(Written):
    """A parameter whose value a function builds from searched arguments.

    `params` and `best_params_` hold the built value. The `param_` columns of `cv_results_`,
    importances and displays show the arguments instead, and `initial_params` and `when=` may name
    them. An argument whose name has another meaning in the space is called
    ``<parameter>__<argument>``.

    Parameters
    ----------
    function : callable
        Gets the active arguments as keywords, and must give equal values for equal ones.
    when : dict, default=None
        Makes the parameter conditional; see :class:`Real`.
    **dimensions : ranges, lists of choices or distributions
        The values of each argument, written like those of any parameter.

    Examples
    --------
    >>> from skhpo import Integer
    >>> layers = Derived(lambda depth, width: (width,) * depth, depth=Integer(1, 3), width=[16, 64])
    >>> layers.rvs(random_state=0)
    (64, 64)
    """

    def __init__(
        self, function: Callable[..., Any], /, *, when: When = None, **dimensions: Any
    ) -> None:
        super().__init__(when)
        if not callable(function) or not dimensions:
            raise TypeError(
                "Derived takes a function and the values of its arguments, as in "
                f"Derived(lambda w: {{0: 1, 1: w}}, w=Real(1, 10)); got {function!r} and "
                f"{dimensions!r}."
            )
        try:
            with suppress(ValueError):  # a built-in function may have no signature
                signature(function).bind(**dimensions)
        except TypeError as error:
            raise TypeError(
                f"The function of Derived must take the arguments {list(dimensions)}: {error}."
            ) from None
        self.function = function
        self.dimensions = {
            name: parse_values(values, f"Argument {name!r} of Derived", grid=False)
            for name, values in dimensions.items()
        }

    def _arguments(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        return (self.function,), self.dimensions

    def value_at(self, position: float) -> Any:
        """An example: a search gives each argument a position of its own."""
        return self.function(**{n: d.value_at(position) for n, d in self.dimensions.items()})

    def position(self, value: Any) -> float:
        return math.nan

    def _draw(self, random_state: Any) -> Any:
        drawn = {name: each.rvs(None, random_state) for name, each in self.dimensions.items()}
        return self.function(**drawn)
