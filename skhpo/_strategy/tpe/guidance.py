"""What TPE adds to a draw's density ratio for a known learner: its prior, and its cost."""

from skhpo._arrays import Floats
from skhpo._results.record import Record
from skhpo._space import Space
from skhpo._strategy.prior import Cost, Prior


class Guidance:
    def __init__(self, record: Record, space: Space, prior: Prior) -> None:
        self._cost, self._prior = Cost(record, space, prior), prior

    def log_weight(self, points: Floats) -> Floats:
        return self._cost.log_weight(points)
