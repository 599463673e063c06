"""The dimensions that users write, each with its map to and from the unit interval."""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from skhpo._arrays import Floats
from skhpo._space.identity import content, find, is_number

When = Mapping[str, Any] | None


class Dimension(ABC):
    """The values of one parameter, laid out on [0, 1] so that a uniform draw follows its prior.

    A discrete value owns a cell of the interval, and its *position* lies inside that cell.

    Attributes
    ----------
    choices : sequence or None
        The choices as given, or None if the dimension is not a list of choices.
    bounds : tuple of two numbers, or None
        The lowest and highest value, which may be infinite; None if values have no order.
    log : bool
        Whether positions are on a log scale.
    size : int or None
        The number of cells; None if the dimension is continuous.
    """

    choices: Sequence[Any] | None = None
    bounds: tuple[float, float] | None = None
    log: bool = False
    size: int | None = None

    def __init__(self, when: When = None) -> None:
        if when is not None and not (
            isinstance(when, Mapping) and all(isinstance(name, str) for name in when)
        ):
            raise TypeError(
                f"when={when!r} must map parameter names to the values that make this one "
                "active, such as when={'kernel': ['rbf', 'poly']}."
            )
        self.when = {name: _as_list(values) for name, values in when.items()} if when else None

    @property
    def ordered(self) -> bool:
        """Whether near positions mean similar values."""
        return self.bounds is not None

    @abstractmethod
    def value_at(self, position: float) -> Any:
        """The value at a position in [0, 1]."""

    @abstractmethod
    def position(self, value: Any) -> float:
        """Where `value` lies in [0, 1]; NaN if it is not a value of this dimension."""

    def snap(self, positions: Floats) -> Floats:
        """Move each position to that of the value whose cell it is in."""
        return positions

    def cell(self, positions: Floats) -> tuple[Floats, Floats]:
        """The lower and upper edge of each position's cell; no width if continuous."""
        return positions, positions

    def positions(self) -> Floats:
        """The position of every value of a discrete dimension."""
        raise TypeError(f"{self!r} is continuous.")

    def own(self, value: Any) -> Any:
        """One of this dimension's values, in the form in which a search hands it over."""
        return self.value_at(self.position(value))

    def rvs(self, size: int | None = None, random_state: Any = None) -> Any:
        """Draw one value, or a list of `size` values."""
        if self.when:
            raise ValueError(
                f"{self!r} is conditional, so it cannot be drawn on its own. Use one of skhpo's "
                "searches, or write the space as a list of dicts without when=."
            )
        if not isinstance(random_state, np.random.Generator):
            random_state = check_random_state(random_state)
        if size is None:
            return self._draw(random_state)
        return [self._draw(random_state) for _ in range(size)]

    def _draw(self, random_state: Any) -> Any:
        value = self.value_at(random_state.random())
        return value.rvs(None, random_state) if isinstance(value, Dimension) else value


class Discrete(Dimension):
    """A dimension of `size` values. Value number i owns the cell from edge i to edge i + 1.

    The cells are equally wide, unless a subclass overrides `_edge` and its inverse, `_index`.
    """

    size: int

    def _edge(self, index: Any) -> Any:
        return index / float(self.size)

    def _index(self, positions: Any) -> Any:
        return np.minimum(np.floor(positions * float(self.size)), self.size - 1.0)

    def snap(self, positions: Floats) -> Floats:
        return np.asarray(self._edge(self._index(positions) + 0.5))

    def cell(self, positions: Floats) -> tuple[Floats, Floats]:
        index = self._index(positions)
        return self._edge(index), self._edge(index + 1)

    def positions(self) -> Floats:
        return np.asarray(self._edge(np.arange(self.size) + 0.5))


class Written(Dimension):
    """A dimension that prints as, and is equal by, the arguments that it was written with."""

    @abstractmethod
    def _arguments(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """The positional arguments, and the keywords that are not at their default."""

    def __repr__(self) -> str:
        positional, keywords = self._arguments()
        named = [f"{k}={v!r}" for k, v in {**keywords, "when": self.when}.items() if v]
        return f"{type(self).__name__}({', '.join([*map(repr, positional), *named])})"

    def _content(self) -> Hashable:
        return type(self), content((self._arguments(), self.when))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Written) and self._content() == other._content()

    def __hash__(self) -> int:
        return hash(self._content())


class Real(Written):
    """A range of real numbers, both ends included.

    Parameters
    ----------
    low, high : float
        The ends of the range.
    log : bool, default=False
        Search on a log scale, where each factor of ten gets the same attention.
    when : dict, default=None
        Makes the parameter conditional: it is set only where each named parameter has one of
        the listed values, as in ``when={"kernel": ["rbf", "poly"]}``.

    Examples
    --------
    >>> from skhpo import Real
    >>> round(Real(1e-3, 1e3, log=True).rvs(random_state=0), 2)
    1.96
    """

    def __init__(self, low: float, high: float, *, log: bool = False, when: When = None) -> None:
        super().__init__(when)
        _check_range("Real", low, high, log)
        if low == high:
            raise ValueError(f"Real({low!r}, {high!r}) is a single value: write [{low!r}].")
        self.low, self.high, self.log = float(low), float(high), bool(log)
        self.bounds = self.low, self.high

    def _arguments(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        return (self.low, self.high), {"log": self.log}

    def value_at(self, position: float) -> float:
        if not 0 < position < 1:
            return self.low if position <= 0 else self.high
        if self.log:
            value = self.low ** (1 - position) * self.high**position
        else:
            value = self.low * (1 - position) + self.high * position
        return float(min(max(value, self.low), self.high))

    def position(self, value: Any) -> float:
        if not (is_number(value) and self.low <= value <= self.high):
            return math.nan
        scale = math.log if self.log else float
        return (scale(value) - scale(self.low)) / (scale(self.high) - scale(self.low))

    def own(self, value: Any) -> float:
        return float(value)


class Integer(Written, Discrete):
    """A range of integers, both ends included.

    Parameters
    ----------
    low, high : int
        The ends of the range.
    log : bool, default=False
        Search on a log scale, where each factor of ten gets the same attention.
    step : int, default=1
        The distance between values. It must divide ``high - low``.
    when : dict, default=None
        Makes the parameter conditional; see :class:`Real`.

    Examples
    --------
    >>> from skhpo import Integer
    >>> Integer(50, 500, step=50).rvs(3, random_state=0)
    [300, 400, 350]
    """

    def __init__(
        self, low: int, high: int, *, log: bool = False, step: int = 1, when: When = None
    ) -> None:
        super().__init__(when)
        _check_range("Integer", low, high, log)
        if low != int(low) or high != int(high):
            raise ValueError(
                f"The ends of Integer({low!r}, {high!r}) must be whole numbers. For a range of "
                f"real numbers write Real({low!r}, {high!r})."
            )
        if not (is_number(step) and step >= 1 and step % 1 == 0):
            raise ValueError(f"The step of an Integer must be a positive integer, got {step!r}.")
        self.low, self.high, self.step, self.log = int(low), int(high), int(step), bool(log)
        n_steps, left_over = divmod(self.high - self.low, self.step)
        if left_over:
            below = self.high - left_over
            raise ValueError(
                f"Steps of {step} from {low} do not reach high={high}. "
                f"Set high={below} or high={below + self.step}."
            )
        self.bounds, self.size = (self.low, self.high), n_steps + 1

    def _arguments(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        return (self.low, self.high), {"log": self.log, "step": self.step if self.step > 1 else 0}

    # On a log scale, the edges are the logarithms of low - 0.5 + i * step, scaled to [0, 1].
    def _edge(self, index: Any) -> Any:
        if not self.log:
            return super()._edge(index)
        rate = self.step / (self.low - 0.5)
        return np.log1p(index * rate) / math.log1p(self.size * rate)

    def _index(self, positions: Any) -> Any:
        if not self.log:
            return super()._index(positions)
        rate = self.step / (self.low - 0.5)
        index = np.expm1(positions * math.log1p(self.size * rate)) / rate
        return np.minimum(np.floor(index), self.size - 1.0)

    def value_at(self, position: float) -> int:
        return min(self.low + self.step * int(self._index(position)), self.high)

    def position(self, value: Any) -> float:
        if not (is_number(value) and self.low <= value <= self.high):
            return math.nan
        index, left_over = divmod(value - self.low, self.step)
        return math.nan if left_over else float(self._edge(index + 0.5))

    def own(self, value: Any) -> int:
        return int(value)


class Categorical(Written, Discrete):
    """A list of choices, which may be any objects.

    Choices that are all numbers are modelled as ordered. A plain list means the same; this class
    adds `when`.

    Parameters
    ----------
    choices : list, tuple, range or array
        The values to choose from. They reach the estimator as they are given, except that a
        range among them, as in ``[None, Integer(2, 10)]``, is searched.
    when : dict, default=None
        Makes the parameter conditional; see :class:`Real`.

    Examples
    --------
    >>> from skhpo import Categorical
    >>> Categorical([2, 3], when={"kernel": ["poly"]})
    Categorical([2, 3], when={'kernel': ['poly']})
    """

    choices: Sequence[Any]

    def __init__(self, choices: Collection[Any], *, when: When = None) -> None:
        super().__init__(when)
        if isinstance(choices, set | frozenset):
            raise TypeError(
                f"The set {choices!r} has no order, so a seed would not repeat the search. "
                f"Write the list {sorted(choices, key=repr)!r}."
            )
        if not is_collection(choices):
            raise TypeError(
                f"Choices must be a list, tuple, range or array, got {choices!r}. "
                f"For one fixed value write [{choices!r}]."
            )
        self.choices = choices if isinstance(choices, range) else list(choices)
        self.size = len(self.choices)
        if not self.size:
            raise ValueError(f"There are no choices in {choices!r}: give at least one.")
        # `_order` holds the choices' indices from position 0 to position 1.
        self._order: Sequence[int] = range(self.size)
        if isinstance(choices, range):
            self._order = self._order[:: 1 if choices.step > 0 else -1]
        elif all(is_number(choice) and choice == choice for choice in self.choices):
            self._order = sorted(self._order, key=self.choices.__getitem__)
        else:
            return
        self.bounds = self.choices[self._order[0]], self.choices[self._order[-1]]

    def _arguments(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        return (self.choices,), {}

    def value_at(self, position: float) -> Any:
        return self.choices[self._order[min(int(position * self.size), self.size - 1)]]

    def position(self, value: Any) -> float:
        found = find(value, self.choices)
        return float(self._edge(self._order.index(found[0]) + 0.5)) if found else math.nan


class Mixed(Categorical):
    """Choices, its `options`, of which some are dimensions. In `choices` these have an example."""

    def __init__(self, options: Sequence[Any], *, when: When = None) -> None:
        examples = [o.value_at(0.5) if isinstance(o, Dimension) else o for o in options]
        super().__init__(examples, when=when)
        self.options, self.bounds = options, None

    def _arguments(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        return (self.options,), {}

    def _draw(self, random_state: Any) -> Any:
        return Categorical(self.options).rvs(None, random_state)


def is_collection(value: Any) -> bool:
    """Whether `value` holds several values, as opposed to being one."""
    if isinstance(value, str | bytes | Mapping) or hasattr(value, "get_params"):
        return False
    return (
        hasattr(value, "__len__") and hasattr(value, "__iter__") and getattr(value, "ndim", 1) > 0
    )


def _as_list(values: Any) -> list[Any]:
    return list(values) if is_collection(values) else [values]


def _check_range(kind: str, low: Any, high: Any, log: Any) -> None:
    written = f"{kind}({low!r}, {high!r})"
    if not all(is_number(end) and math.isfinite(end) for end in (low, high)):
        raise ValueError(f"The ends of {written} must be finite numbers.")
    if low > high:
        raise ValueError(f"{written} has low above high: write {kind}({high!r}, {low!r}).")
    if not isinstance(log, bool | np.bool_):
        raise TypeError(f"log must be True or False, got {log!r}.")
    if log and low <= 0:
        raise ValueError(
            f"{written} cannot have a log scale, as low={low!r} is not positive. "
            "Raise low above zero, or drop log=True."
        )
