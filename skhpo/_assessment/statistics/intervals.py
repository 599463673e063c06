"""Confidence intervals that stay within the range of a metric.

References
----------
.. [1] E. B. Wilson, "Probable inference, the law of succession, and statistical inference",
   Journal of the American Statistical Association 22, 1927.
"""

import numpy as np
from scipy.special import stdtrit

Range = tuple[float, float]


def interval_within(
    bounds: Range, score: float, error: float, df: float, n_rows: int, confidence: float
) -> Range:
    """The interval of a `score` with a standard `error`; all of `bounds` if that is unknown.

    Near a bound a score is skewed, and its standard error shrinks with its distance from the
    bound. An interval of the score plus or minus a margin would then miss too often.
    """
    (low, high), t = bounds, stdtrit(df, (1 + confidence) / 2)
    if not np.isfinite(error):
        return bounds
    if np.isfinite(bounds).all():
        # Wilson's interval, for as many independent rows as would give this standard error.
        share, variance = (score - low) / (high - low), (error / (high - low)) ** 2
        spread = share * (1 - share)
        k = t**2 * max(1 / n_rows, variance / spread if spread else 0)
        shares = (share + k / 2 + np.array([-1, 1]) * np.sqrt(k * spread + k**2 / 4)) / (1 + k)
        ends = low + (high - low) * shares.clip(0, 1)
    elif np.isfinite(bounds).any() and error > 0:
        # A symmetric interval for the logarithm of the distance from the bound.
        bound = low if np.isfinite(low) else high
        with np.errstate(over="ignore"):
            ends = bound + (score - bound) * np.exp(np.array([-t, t]) * error / (score - bound))
    else:
        ends = score + np.array([-t, t]) * error
    return float(ends.min()), float(ends.max())
