"""What a search wants beyond one high score: limits on metrics, and several objectives."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from skhpo._arrays import Floats, Mask


class Limit(NamedTuple):
    """Inclusive bounds on the mean of a metric. An open end is infinite."""

    metric: str
    low: float
    high: float

    @property
    def bounds(self) -> list[float]:
        return [bound for bound in (self.low, self.high) if np.isfinite(bound)]

    def excess(self, means: Floats) -> Floats:
        """How far outside the means are, as a share of the bound; zero or less for those within."""
        low, high = (abs(b) if b and np.isfinite(b) else 1.0 for b in (self.low, self.high))
        with np.errstate(invalid="ignore", over="ignore"):
            excess = np.maximum((self.low - means) / low, (means - self.high) / high)
        return np.where(np.isfinite(means), excess, np.inf)


@dataclass(frozen=True)
class Goals:
    """`objectives` is empty for a search that has only one. Goals are false if there are none."""

    limits: tuple[Limit, ...] = ()
    objectives: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.limits or self.objectives)

    @property
    def metrics(self) -> list[str]:
        """The limited metrics, and then the objectives."""
        return [*(limit.metric for limit in self.limits), *self.objectives]

    def excess(self, means: Mapping[str, Floats]) -> Floats:
        """That over the limit which is broken most."""
        return np.asarray(np.max([each.excess(means[each.metric]) for each in self.limits], axis=0))


def undominated(scores: Floats) -> Mask:
    """The rows of `scores` for which no other is as high in all columns, and higher in one."""
    # In this order a row can be dominated only by an earlier one, and then by an undominated one.
    order = np.lexsort(-scores.T)
    kept = np.zeros(len(scores), dtype=bool)
    while len(order):
        best, rest = scores[order[0]], scores[order]
        kept[order[(rest == best).all(axis=1)]] = True
        order = order[(rest > best).any(axis=1)]
    return kept
