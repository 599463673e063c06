"""The values that one parameter took in a search, as numbers on a scale or as categories."""

import math
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from skhpo._arrays import Floats, Mask
from skhpo._space import Dimension, Integer, Real
from skhpo._space.identity import content, identity, is_number

# A list of up to MAX_LISTED numbers becomes categories if two of them lie closer than MIN_GAP of
# its range, where their tick labels would overlap. Both were chosen by hand.
MAX_LISTED = 12
MIN_GAP = 0.02


class Parameter:
    """Each row has a number, or a category, or neither where the parameter is inactive.

    One parameter may have both kinds, as with a range in one alternative and "scale" in another.

    Attributes
    ----------
    numbers : ndarray of shape (n_rows,)
        NaN where the row has no number.
    log : bool
        Whether the numbers belong on a log scale.
    codes : ndarray of shape (n_rows,)
        Indices into `categories`; -1 where the row has no category.
    categories : list
        Those that were tried, in the order in which the space lists them.
    conditional : bool
        Whether it was declared with `when=`.
    """

    def __init__(
        self, name: str, params: Sequence[Mapping[str, Any]], dimensions: Sequence[Dimension]
    ) -> None:
        self.name = name
        self.conditional = any(dimension.when for dimension in dimensions)
        values = {row: each[name] for row, each in enumerate(params) if name in each}
        self.numbers = np.full(len(params), np.nan)
        self.codes = np.full(len(params), -1)
        numbers = {row: value for row, value in values.items() if _is_finite(value)}
        self.numbers[list(numbers)] = list(numbers.values())
        distinct = np.unique(self.numbers[list(numbers)])
        self.log = _suits_log(distinct, dimensions)

        listed = all(dimension.choices is not None for dimension in dimensions)
        is_mixed = len(numbers) < len(values)
        if listed and len(distinct) <= MAX_LISTED and (is_mixed or _crowded(distinct, self.log)):
            self.numbers[:], self.log, numbers = np.nan, False, {}
        others = {row: value for row, value in values.items() if row not in numbers}
        self.categories, self.codes[list(others)] = _categorise(list(others.values()), dimensions)

    @property
    def active(self) -> Mask:
        return np.asarray(~np.isnan(self.numbers) | (self.codes >= 0))

    @property
    def scaled(self) -> Floats:
        """The numbers, or their logarithms to base 10."""
        return np.log10(self.numbers) if self.log else self.numbers

    @property
    def n_values(self) -> int:
        return len(np.unique(self.numbers[~np.isnan(self.numbers)])) + len(self.categories)


def _is_finite(value: Any) -> bool:
    return (type(value) is float or is_number(value)) and math.isfinite(value)


def _suits_log(distinct: Floats, dimensions: Sequence[Dimension]) -> bool:
    """A range says so itself; other numbers do if they are more evenly spaced in logs."""
    if not len(distinct) or distinct[0] <= 0:
        return False
    if ranges := [each for each in dimensions if isinstance(each, Real | Integer)]:
        return any(each.log for each in ranges)
    if len(distinct) == 2:
        return bool(distinct[1] >= 100 * distinct[0])
    return bool(_widest_gap(np.log(distinct)) < _widest_gap(distinct) - 1e-9)


def _widest_gap(distinct: Floats) -> float:
    return float(np.diff(distinct).max() / np.ptp(distinct)) if len(distinct) > 1 else 0.0


def _crowded(distinct: Floats, log: bool) -> bool:
    """As with [0, 1e-3, 1e-2, 1], which neither scale can spread out."""
    scaled = np.log(distinct) if log else distinct
    return len(distinct) < 2 or bool(np.diff(scaled).min() < MIN_GAP * np.ptp(scaled))


def _categorise(values: list[Any], dimensions: Sequence[Dimension]) -> tuple[list[Any], list[int]]:
    """The distinct values in their listed order, and each value's index among them."""
    objects = {id(value): value for value in values}
    tokens = {key: identity(value, _token) for key, value in objects.items()}
    tried = {tokens[key]: value for key, value in objects.items()}
    listed = [identity(c, _token) for each in dimensions for c in each.choices or () if tried]
    order = [token for token in dict.fromkeys([*listed, *tried]) if token in tried]
    if all(map(_is_finite, tried.values())):
        order.sort(key=tried.__getitem__)
    code_of = {token: code for code, token in enumerate(order)}
    return [tried[token] for token in order], [code_of[tokens[id(value)]] for value in values]


def _token(value: Any) -> Hashable:
    """Alternatives often repeat an estimator, such as `SVC()`, which is then one category."""
    return content(value) if hasattr(value, "get_params") else id(value)
