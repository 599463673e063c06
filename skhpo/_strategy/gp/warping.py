"""From raw scores to values that a Gaussian process can model, and back."""

import numpy as np

from skhpo._arrays import Floats
from skhpo._strategy.history import History
from skhpo._strategy.racing import ROUNDING, best_profile

KNEE_QUANTILE = 0.7
KNEE = 1.2
PESSIMISM = 0.5
FAILED_QUANTILE = 0.25


class Warp:
    """Standardised gaps to the best row.

    Gaps as large as those among the better rows stay in proportion, and larger ones count by
    their log, so that a few disasters do not flatten the good region. A failed row gets one poor
    value. Zero, which the process expects far from all data, is somewhat below average.

    Attributes
    ----------
    values : ndarray of shape (n_rows, n_stages)
        NaN where not run.
    """

    def __init__(self, history: History) -> None:
        profile = best_profile(history.scores)
        gaps = (history.scores - profile) / history.scales
        scored = np.isfinite(gaps).any(axis=1)
        row_gaps = np.nanmean(gaps[scored], axis=1)
        behind = row_gaps[row_gaps < -ROUNDING * np.nanmin(np.abs(history.scores))]
        self._best = profile.mean()
        self._knee = -KNEE * np.quantile(behind, KNEE_QUANTILE) if len(behind) else 1.0
        warped = np.arcsinh(gaps / self._knee)
        row_means = np.nanmean(warped[scored], axis=1)
        warped[history.failed, 0] = min(np.quantile(row_means, FAILED_QUANTILE), -1.0)
        self._centre, self._spread = row_means.mean(), max(row_means.std(), 0.5)
        self.values: Floats = (warped - self._centre) / self._spread + PESSIMISM

    def to_score(self, values: Floats) -> Floats:
        """The mean score of a row that has one of these values on every stage."""
        warped = (values - PESSIMISM) * self._spread + self._centre
        return np.asarray(self._best + self._knee * np.sinh(warped))
