"""Racing: what the splits that a row saw say about its mean over all of them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr

from skhpo._strategy.estimates import estimate_means, split_offsets

Floats = NDArray[np.float64]

N_POOLED_ROWS = 10


class Standings(NamedTuple):
    """Each row's estimated mean over all splits, and how sure that is.

    Attributes
    ----------
    means : ndarray of shape (n_rows,)
        NaN for a row without a score.
    errors : ndarray of shape (n_rows,)
        Standard errors: zero for a complete row, infinite while nothing shows how scores vary.
    degrees_of_freedom : int
        Those of the pooled variance.
    """

    means: Floats
    errors: Floats
    degrees_of_freedom: int

    def chances(self, bar: float) -> Floats:
        """The probability that each row's mean over all splits is above `bar`."""
        gaps = self.means - bar
        # A tie that rounding has broken is still a tie.
        gaps[np.abs(gaps) <= 1e-12 * abs(bar)] = 0.0
        sure = self.errors <= 1e-12 * abs(bar)
        t = gaps / np.where(sure, 1.0, self.errors)
        chances = np.where(sure, gaps > 0, stdtr(max(self.degrees_of_freedom, 1), t))
        return np.nan_to_num(chances)


def standings(scores: Floats) -> Standings:
    """Estimate each row's mean from `scores` of shape (n_rows, n_splits), NaN where not run.

    Rows are compared split by split. What then remains varies about as much for one good row as
    for another, so its variance is pooled over the best rows that saw several splits. The target
    is the mean of these very splits, so the error shrinks to zero as a row completes.
    """
    n_splits = scores.shape[1]
    means = estimate_means(scores)
    n_seen = np.isfinite(scores).sum(axis=1)
    repeated = np.flatnonzero(n_seen > 1)
    pooled = repeated[np.argsort(-means[repeated], kind="stable")[:N_POOLED_ROWS]]
    residuals = scores[pooled] - split_offsets(scores) - means[pooled, None]
    n_offsets = int(np.isfinite(residuals).any(axis=0).sum()) - 1
    freedom = int((n_seen[pooled] - 1).sum()) - n_offsets if len(pooled) else 0
    errors = np.where(n_seen == n_splits, 0.0, np.inf)
    if freedom > 0:
        partial = (n_seen > 0) & (n_seen < n_splits)
        variance = np.nansum(residuals**2) / freedom
        errors[partial] = np.sqrt(variance * (1 / n_seen[partial] - 1 / n_splits))
    return Standings(means, errors, freedom)
