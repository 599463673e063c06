"""A range of boosting rounds that is read off a score curve, and so is not searched."""

import math
from typing import Any

import numpy as np

from skhpo._arrays import Floats
from skhpo._space.dimensions import Dimension, Integer

# A curve is scored at numbers of rounds this far apart. It is flat at its peak, so finer steps
# would cost scoring time and gain next to nothing.
RUNG_RATIO = 1.12


class Ladder(Dimension):
    """Takes the place of such a range in a space. Its one value is the ladder itself.

    Attributes
    ----------
    rounds : tuple of int
        Values of the range, with both of its ends, in about equal ratios.
    """

    size = 1

    def __init__(self, span: Integer) -> None:
        super().__init__()
        self.span, low = span, max(span.low, 1)
        n_steps = math.ceil(math.log(span.high / low) / math.log(RUNG_RATIO))
        steps = np.rint((np.geomspace(low, span.high, n_steps + 1) - span.low) / span.step)
        values = {span.low + span.step * int(step) for step in steps}
        self.rounds = tuple(sorted(value for value in values if value > 0))

    def __repr__(self) -> str:
        return repr(self.span)

    def value_at(self, position: float) -> Ladder:
        return self

    def position(self, value: Any) -> float:
        return math.nan if math.isnan(self.span.position(value)) else 0.5

    def snap(self, positions: Floats) -> Floats:
        return np.full_like(positions, 0.5)

    def positions(self) -> Floats:
        return np.array([0.5])

    def own(self, value: Any) -> int:
        return int(value)
