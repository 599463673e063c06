"""Dimensions made from `scipy.stats` distributions and other objects with `rvs`."""

import math
from collections import Counter
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy.stats import rv_continuous, rv_discrete

from skhpo._space.dimensions import Dimension, Discrete, Integer, Real
from skhpo._space.identity import content, find, is_number

# None of these is tuned.
# The size of the sample that stands in for an object that can only draw.
N_DRAWS = 4096
# A discrete distribution is listed value by value if this many values hold nearly all of it.
MAX_TABULATED = 10_000
# The probability left out at a finite end. A draw never hits that end, and users rely on it:
# uniform(0, 1) is a common range for a rate that must be positive.
END_MARGIN = 1e-6
# The probability left out of an infinite tail, so that the ends of the search are sensible values.
UNBOUNDED_TAIL = 1e-3
# A discrete value with no more than this probability is left out.
DISCRETE_TAIL = 1e-9
# A distribution is taken for uniform, or log-uniform, if it agrees with one at these quantiles.
CHECKED_QUANTILES = np.linspace(0.05, 0.95, 7)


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


class Weighted(Discrete):
    """Values whose cells are as wide as their probabilities. Numbers must come sorted."""

    def __init__(self, values: Sequence[Any], weights: Sequence[float]) -> None:
        super().__init__()
        self.values, self.size = values, len(values)
        self._edges = np.append(0.0, np.cumsum(weights) / np.sum(weights))
        if all(map(is_number, values)):
            self.bounds = values[0], values[-1]

    def _edge(self, index: Any) -> Any:
        return np.interp(index, np.arange(self.size + 1), self._edges)

    def _index(self, positions: Any) -> Any:
        return np.searchsorted(self._edges[1:-1], positions, side="right")

    def value_at(self, position: float) -> Any:
        return self.values[self._index(position)]

    def position(self, value: Any) -> float:
        found = find(value, self.values)
        return float(self.positions()[found[0]]) if found else math.nan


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


def is_distribution(value: Any) -> bool:
    """Whether `value` can draw with `rvs`, or is a random variable such as SciPy's `Normal()`."""
    return (hasattr(value, "rvs") or hasattr(value, "icdf")) and not isinstance(value, Dimension)


def from_distribution(source: Any) -> Dimension:
    """The dimension that draws what `source` draws."""
    if not hasattr(source, "rvs"):
        return _from_random_variable(source)
    family = getattr(source, "dist", source)
    if not isinstance(family, rv_continuous | rv_discrete):
        return Drawn(source)
    if source is family and family.numargs:
        raise TypeError(
            f"The distribution {family.name} lacks its arguments: "
            f"write {family.name}({family.shapes})."
        )
    low, high = source.support()
    # The support is NaN for a scale of 0, which draws one value, and for wrong arguments, which
    # `rvs` refuses.
    if np.ndim(low) or np.isnan(low) or not _has_probabilities(family):
        return Drawn(source)
    if hasattr(family, "xk"):  # rv_discrete(values=...), perhaps shifted
        return _likely_values(family.xk + (low - family.xk[0]), family.pk)
    if family.name == "randint":
        return Integer(low, high)
    return _from_discrete(source) if isinstance(family, rv_discrete) else _from_continuous(source)


def _has_probabilities(family: Any) -> bool:
    """SciPy derives each of these methods from the others, without end if none is defined."""
    base = rv_discrete if isinstance(family, rv_discrete) else rv_continuous
    names = "_pdf", "_pmf", "_cdf"
    return any(getattr(type(family), n, None) is not getattr(base, n, None) for n in names)


def _from_random_variable(variable: Any) -> Dimension:
    """Give SciPy's newer random variables the method names of its frozen distributions."""
    median = variable.median()
    if np.ndim(median) or np.isnan(median):
        raise ValueError(f"{variable!r} must have valid arguments, and one number for each.")
    source = SimpleNamespace(
        support=variable.support, ppf=variable.icdf, cdf=variable.cdf, sf=variable.ccdf
    )
    if any(kind.__name__ == "DiscreteDistribution" for kind in type(variable).__mro__):
        source.pmf = variable.pmf
        return _from_discrete(source)
    return _from_continuous(source)


def _from_continuous(source: Any) -> Dimension:
    """A plain range where that is the same distribution, as it is quicker and plots better."""
    low, high = source.support()
    for log in (False, True):
        if math.isfinite(high - low) and (low > 0 or not log):
            plain = OpenReal(low, high, log=log)
            positions = [plain.position(value) for value in source.ppf(CHECKED_QUANTILES)]
            if np.allclose(positions, CHECKED_QUANTILES):
                return plain
    return Quantiles(source, float)


def _from_discrete(source: Any) -> Dimension:
    first = source.ppf(DISCRETE_TAIL)
    if source.sf(first + MAX_TABULATED) > UNBOUNDED_TAIL:
        return Quantiles(source, int)
    values = int(first) + np.arange(MAX_TABULATED + 1)
    return _likely_values(values, source.pmf(values))


def _likely_values(values: Any, probabilities: Any) -> Dimension:
    likely = probabilities > DISCRETE_TAIL
    return Weighted(values[likely].tolist(), probabilities[likely])
