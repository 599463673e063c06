"""What the splits that a row saw say about its mean over all of them.

`scores` always has shape (n_rows, n_splits), with NaN where a split was not run.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from skhpo._arrays import Floats, Mask

# These three were tuned on recorded searches of boosters, forests, SVMs, MLPs and neighbours.
N_REFERENCE_ROWS = 5  # the best rows, which show how easy each split is
N_POOLED_ROWS = 8  # the best rows, which show how much a row's lead varies from split to split
MIN_SCALE = 0.1  # so that one quiet split cannot magnify a gap without bound

SPREAD_VARIANCE = np.pi / 2 - 1  # of a normal value's absolute size, relative to its mean
ROUNDING = 1e-12  # scores closer than this share of their size are equal
# Some scorers give -1.8e308 for "worst", whose square would overflow.
# A power of two stands in for it, since copies of that average without rounding.
LARGEST_SCORE = 2.0**300


class Estimates(NamedTuple):
    """Each row's estimated mean over all splits, and how sure that is.

    Attributes
    ----------
    means : ndarray of shape (n_rows,)
        NaN for a row without a score.
    errors : ndarray of shape (n_rows,)
        Standard errors: zero for a complete row, infinite while nothing shows how scores vary.
    degrees_of_freedom : int
        Those of the pooled variance.
    gaps : ndarray of shape (n_rows, n_splits)
        Each score less what a row as good as the best one scores on that split.
    scales : ndarray of shape (n_splits,)
        How large differences between rows are on each split; their mean is one.
    level : float
        The mean score of a row without gaps.
    """

    means: Floats
    errors: Floats
    degrees_of_freedom: int
    gaps: Floats
    scales: Floats
    level: float

    def chances_against(self, row: int) -> Floats:
        """The probability that each row's mean over all splits is above that of `row`."""
        leads, tie = self.means - self.means[row], ROUNDING * abs(self.means[row])
        errors = np.hypot(self.errors, self.errors[row])
        return chances_above_zero(leads, errors, self.degrees_of_freedom, tie)

    def ahead_of(self, row: int) -> Mask:
        return np.asarray(self.means > self.means[row] + ROUNDING * abs(self.means[row]))


def chances_above_zero(leads: Floats, errors: Floats, freedom: int, tie: float) -> Floats:
    """By Student's t. A lead or an error of `tie` or less counts as none."""
    sure = errors <= tie
    with np.errstate(invalid="ignore"):  # an infinite lead with an infinite error
        chances = stdtr(max(freedom, 1), leads / np.where(sure, 1.0, errors))
    return np.asarray(np.nan_to_num(np.where(sure, leads > tie, chances)))


def estimate(scores: Floats) -> Estimates:
    """Fill in each row's missing splits from its gap to the best row on those that it saw.

    What a row's gap varies by from split to split is about the same for one good row as for
    another, so that variance is pooled, as in Kuhn's (2014) futility analysis. The target is the
    mean of these very splits, so the error shrinks to zero as a row completes.
    """
    seen = np.isfinite(scores)
    n_seen, n_splits = seen.sum(axis=1), scores.shape[1]
    means, errors = np.full(len(scores), np.nan), np.where(n_seen == n_splits, 0.0, np.inf)
    if not seen.any():
        return Estimates(means, errors, 0, scores, np.ones(n_splits), np.nan)
    scores, scored = np.clip(scores, -LARGEST_SCORE, LARGEST_SCORE), n_seen > 0
    profile, scales = _best_profile(scores, seen), _split_scales(scores[n_seen == n_splits])
    gaps = scores - profile
    seen_scale = np.where(scored, seen @ scales, 1.0)
    row_gaps = gaps.sum(axis=1, where=seen) / seen_scale
    # No guess goes beyond the scores that were seen, so none is impossible for the metric. Only
    # a loss can be below -1, and that has no floor.
    low, high = np.nanmin(scores), np.nanmax(scores)
    guesses = np.clip(profile + np.outer(row_gaps, scales), low if low >= -1 else -np.inf, high)
    means[scored] = np.where(seen, scores, guesses)[scored].mean(axis=1)

    # Copies of a row, which a parameter without effect makes, count once.
    repeated = np.flatnonzero(n_seen > 1)
    pooled = repeated[np.unique(-means[repeated], return_index=True)[1][:N_POOLED_ROWS]]
    n_offsets = max(int(seen[pooled].any(axis=0).sum()) - 1, 0)
    freedom = max(int((n_seen[pooled] - 1).sum()) - n_offsets, 0)
    if freedom:
        residuals = gaps[pooled] / scales - row_gaps[pooled, None]
        variance = np.sum(residuals**2, where=seen[pooled]) / freedom
        # Each unseen split brings its own noise, and all of them the error of the row's gap.
        own_noise = ~seen @ scales**2
        gap_noise = (~seen @ scales / seen_scale) ** 2 * (seen @ scales**2)
        errors[scored] = np.sqrt(variance * (own_noise + gap_noise))[scored] / n_splits
    elif len(repeated) > 1 and np.ptp(means[repeated]) == 0:
        errors[repeated] = 0.0  # the copies will stay copies
    return Estimates(means, errors, freedom, gaps, scales, profile.mean())


def _best_rows(scores: Floats, n: int) -> Floats:
    best = scores[np.argsort(-scores.mean(axis=1), kind="stable")[:n]]
    return np.asarray(best[: max(np.sum(best.min(axis=1) > -LARGEST_SCORE), 1)])


def _best_profile(scores: Floats, seen: Mask) -> Floats:
    """What a row as good as the best one would score on each split, shape (n_splits,).

    Only good rows show how easy a split is: poor candidates find other splits hard.
    """
    splits = seen[seen.sum(axis=1).argmax()]
    fullest = scores[seen[:, splits].all(axis=1)][:, splits]
    best = _best_rows(fullest, N_REFERENCE_ROWS)
    profile = np.full(len(splits), best[0].mean())
    profile[splits] += best.mean(axis=0) - best.mean()
    return profile


def _split_scales(complete: Floats) -> Floats:
    """How large differences between rows are on each split, relative to the average split.

    A turbulent period of a time series spreads the candidates far apart, and so decides their
    means. Until enough rows are complete to show that, a loss is taken to vary with its level.
    """
    best = _best_rows(complete, 2 * N_POOLED_ROWS)
    if not len(best):
        return np.ones(complete.shape[1])
    levels = best.mean(axis=0)
    scales = levels / levels.mean() if (levels < 0).all() else np.ones(len(levels))
    spreads = np.abs(best - levels).mean(axis=0)
    if spreads.mean() > ROUNDING * np.abs(levels).mean():
        # Follow the spreads as far as they differ from the guess by more than sampling explains.
        surprise = spreads / spreads.mean() - scales
        sampling = SPREAD_VARIANCE * np.mean(scales**2) / (len(best) - 1)
        scales = scales + surprise * (1 - sampling / max(np.mean(surprise**2), sampling))
    scales = np.maximum(scales / scales.mean(), MIN_SCALE)
    return np.asarray(scales / scales.mean())
