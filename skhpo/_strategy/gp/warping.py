"""From raw scores to values that a Gaussian process can model, and back."""

import numpy as np

from skhpo._arrays import Floats
from skhpo._results.estimates import ROUNDING
from skhpo._results.record import Record

# All tuned on recorded searches. Gaps count in proportion up to the *knee*, which is `KNEE` times
# the gap that this share of the rows exceeds.
KNEE_QUANTILE, KNEE = 0.7, 1.2
PESSIMISM = 0.5  # far from all data, expect this many standard deviations below the average row
FAILED_QUANTILE = 0.25  # a failed row counts as no better than this share of the rows
WORST_VALUE = -20.0  # e ** 20 knees behind: only a scorer's stand-in for "failed" lies beyond


class Warp:
    """Standardised gaps to the best row at the same resource.

    Gaps as large as those among the better rows stay in proportion, and larger ones count by
    their log, so that a few disasters do not flatten the good region.

    Attributes
    ----------
    values : ndarray of shape (n_rows, n_groups)
        NaN where not run.
    """

    def __init__(self, record: Record) -> None:
        rungs = [record.estimates(resource) for resource in np.unique(record.resources).tolist()]
        by_rung = [
            [rung.gaps[:, g].sum(axis=1) / rung.scales[g].sum() for g in record.groups]
            for rung in rungs
        ]
        gaps = np.fmax.reduce(by_rung).T
        scored = np.isfinite(gaps).any(axis=1)
        row_gaps = np.nanmean(gaps[scored], axis=1)
        behind = row_gaps[row_gaps < -ROUNDING * np.nanmin(np.abs([rung.means for rung in rungs]))]
        self._best = rungs[-1].level
        self._knee = -KNEE * np.quantile(behind, KNEE_QUANTILE) if len(behind) else 1.0
        warped = np.arcsinh(gaps / self._knee)
        row_means = np.nanmean(warped[scored], axis=1)
        sound = row_means[row_means > WORST_VALUE]
        poor = min(np.quantile(sound, FAILED_QUANTILE), -1.0)
        warped[warped <= WORST_VALUE] = min(poor, sound.min())
        warped[record.failed, 0] = poor
        self._centre, self._spread = sound.mean(), max(sound.std(), 0.5)
        self.values: Floats = (warped - self._centre) / self._spread + PESSIMISM

    def to_score(self, values: Floats) -> Floats:
        """The mean score of a row that has one of these values on every group."""
        warped = (values - PESSIMISM) * self._spread + self._centre
        return np.asarray(self._best + self._knee * np.sinh(warped))
