"""From raw scores to values that a Gaussian process can model."""

import numpy as np

from skhpo._strategy.history import Floats, History
from skhpo._strategy.racing import best_profile

KNEE_QUANTILE = 0.7
KNEE = 1.2
PESSIMISM = 0.5
FAILED_QUANTILE = 0.25


def warp(history: History) -> Floats:
    """Standardised gaps to the best row, shape (n_rows, n_stages); NaN where not run.

    Gaps as large as those among the better rows stay in proportion, and larger ones count by
    their log, so that a few disasters do not flatten the good region. A failed row gets one poor
    value. Zero, which the process expects far from all data, is somewhat below average.
    """
    gaps = (history.scores - best_profile(history.scores)) / history.scales
    scored = np.isfinite(gaps).any(axis=1)
    row_gaps = np.nanmean(gaps[scored], axis=1)
    behind = row_gaps[row_gaps < -1e-12 * np.nanmin(np.abs(history.scores))]
    knee = -KNEE * np.quantile(behind, KNEE_QUANTILE) if len(behind) else 1.0
    warped = np.arcsinh(gaps / knee)
    row_means = np.nanmean(warped[scored], axis=1)
    warped[history.failed, 0] = min(np.quantile(row_means, FAILED_QUANTILE), -1.0)
    spread = max(row_means.std(), 0.5)
    return np.asarray((warped - row_means.mean()) / spread + PESSIMISM)
