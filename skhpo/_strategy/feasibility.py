"""Where fits fail: a penalty that keeps proposals on the side where they worked."""

import numpy as np

from skhpo._arrays import Floats, Mask
from skhpo._space import Space

MAX_POINTS = 100  # of each kind; bounds the cost of a round
AVERSION = 8.0  # the power of the chance that a fit works; tuned on simulated failing regions


class Feasibility:
    """A vote among the latest points on whether a fit works, in which the nearest count most.

    A model of the scores alone keeps probing a failing region when scores rise toward it, as they
    do toward a learning rate that diverges.
    """

    def __init__(self, space: Space, points: Floats, failed: Mask) -> None:
        self._ordered = space.ordered
        self._failing, self._working = points[failed][-MAX_POINTS:], points[~failed][-MAX_POINTS:]
        self._relevance: Floats | None = None
        if len(self._failing) and len(self._working):
            # Each column counts by the energy distance between the two groups along it.
            a, b = self._failing, self._working
            energy = 2 * self._gaps(a, b).mean(axis=(0, 1))
            energy -= self._gaps(a, a).mean(axis=(0, 1)) + self._gaps(b, b).mean(axis=(0, 1))
            self._relevance = energy**2 + 1e-12

    def _gaps(self, a: Floats, b: Floats) -> Floats:
        differences = np.nan_to_num(a, nan=0.5)[:, None] - np.nan_to_num(b, nan=0.5)
        return np.where(self._ordered, np.abs(differences), 0.5 * (differences != 0))

    def log_weight(self, points: Floats) -> Floats:
        """To be added to a log acquisition: near zero where fits work, and negative elsewhere."""
        if self._relevance is None:
            return np.zeros(len(points))
        relevance = self._relevance / self._relevance.sum()
        against, in_favour = (
            ((self._gaps(points, group) ** 2 @ relevance + 1e-8) ** -2).sum(axis=1)
            for group in (self._failing, self._working)
        )
        return np.asarray(AVERSION * np.log(in_favour / (in_favour + against)))
