"""Dimensions made from `scipy.stats` distributions and other objects with `rvs`."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.stats import rv_continuous, rv_discrete

from skhpo._arrays import Floats
from skhpo._space.dimensions import Dimension, Integer, Real
from skhpo._space.identity import content, find, is_number

N_DRAWS = 4096
MAX_TABULATED = 10_000
# A draw never hits the end of a distribution, and users rely on that: uniform(0, 1) is a common
# range for a rate that must be positive.
END_MARGIN = 1e-6
UNBOUNDED_TAIL = 1e-3
DISCRETE_TAIL = 1e-9


class OpenReal(Real):
    """A uniform or log-uniform distribution: a range without its very ends."""

    def value_at(self, position: float) -> float:
        return super().value_at(min(max(position, END_MARGIN), 1 - END_MARGIN))


class Quantiles(Dimension):
    """A distribution with too many values to list. A value's position is its quantile."""

    def __init__(self, distribution: Any, kind: type) -> None:
        super().__init__()
        self.distribution, self.kind = distribution, kind
        low, high = map(float, distribution.support())
        self.bounds = low, high
        self._first = END_MARGIN if math.isfinite(low) else UNBOUNDED_TAIL
        self._span = 1 - self._first - (END_MARGIN if math.isfinite(high) else UNBOUNDED_TAIL)

    def value_at(self, position: float) -> Any:
        return self.kind(self.distribution.ppf(self._first + position * self._span))

    def position(self, value: Any) -> float:
        low, high = self.distribution.support()
        if not (is_number(value) and low <= value <= high and self.kind(value) == value):
            return math.nan
        return float(np.clip((self.distribution.cdf(value) - self._first) / self._span, 0, 1))

    def own(self, value: Any) -> Any:
        return self.kind(value)


class Weighted(Dimension):
    """Values whose cells are as wide as their probabilities. Numbers must come sorted."""

    size: int

    def __init__(self, values: Sequence[Any], weights: Sequence[float]) -> None:
        super().__init__()
        self.values, self.size = values, len(values)
        self._edges = np.append(0.0, np.cumsum(weights) / np.sum(weights))
        if all(map(is_number, values)):
            self.bounds = values[0], values[-1]

    def _index(self, positions: Any) -> Any:
        return np.searchsorted(self._edges[1:-1], positions, side="right")

    def value_at(self, position: float) -> Any:
        return self.values[self._index(position)]

    def position(self, value: Any) -> float:
        found = find(value, self.values)
        return float(self.positions()[found[0]]) if found else math.nan

    def snap(self, positions: Floats) -> Floats:
        lower, upper = self.cell(positions)
        return (lower + upper) / 2

    def cell(self, positions: Floats) -> tuple[Floats, Floats]:
        index = self._index(positions)
        return self._edges[index], self._edges[index + 1]

    def positions(self) -> Floats:
        return np.asarray((self._edges[:-1] + self._edges[1:]) / 2)


class Drawn(Weighted):
    """An object that offers only `rvs`, stood in for by a fixed sample of its draws."""

    def __init__(self, source: Any) -> None:
        random_state = np.random.RandomState(0)
        draws = [source.rvs(random_state=random_state) for _ in range(N_DRAWS)]
        draws = [draw.item() if isinstance(draw, np.generic) else draw for draw in draws]
        if all(map(is_number, draws)):
            draws.sort()
        tokens = [content(draw) for draw in draws]
        distinct = dict(zip(tokens, draws, strict=True))
        super().__init__(list(distinct.values()), list(Counter(tokens).values()))

    def position(self, value: Any) -> float:
        """As any number may be a draw that the sample missed, it is placed by its neighbours."""
        if self.ordered and is_number(value):
            return float(np.interp(value, self.values, self.positions()))
        return super().position(value)

    def own(self, value: Any) -> Any:
        return value


def from_distribution(source: Any) -> Dimension:
    """The dimension that draws what `source.rvs` draws."""
    family = getattr(source, "dist", source)
    if not isinstance(family, rv_continuous | rv_discrete):
        return Drawn(source)
    if source is family and family.numargs:
        raise TypeError(
            f"The distribution {family.name} lacks its arguments: "
            f"write {family.name}({family.shapes})."
        )
    low, high = source.support()
    if np.ndim(low):
        return Drawn(source)
    if not low <= high:
        raise ValueError(
            f"scipy.stats.{family.name} does not accept the arguments "
            f"{(*source.args, *source.kwds.values())}: see its documentation."
        )
    if isinstance(family, rv_discrete):
        return _from_discrete(source, family)
    if family.name == "uniform":
        return OpenReal(low, high)
    is_log_uniform = family.name in ("loguniform", "reciprocal") and low > 0
    if is_log_uniform and math.isclose(source.median(), math.sqrt(low) * math.sqrt(high)):
        return OpenReal(low, high, log=True)
    return Quantiles(source, float)


def _from_discrete(source: Any, family: Any) -> Dimension:
    low, high = source.support()
    if family.name == "randint":
        return Integer(low, high)
    if hasattr(family, "xk"):  # rv_discrete(values=...), perhaps shifted
        values, weights = family.xk + (low - family.xk[0]), family.pk
    elif source.sf((first := source.ppf(DISCRETE_TAIL)) + MAX_TABULATED) > UNBOUNDED_TAIL:
        return Quantiles(source, int)
    else:
        values = int(first) + np.arange(MAX_TABULATED + 1)
        weights = source.pmf(values)
    likely = weights > DISCRETE_TAIL
    return Weighted(values[likely].tolist(), weights[likely])
