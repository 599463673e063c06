"""Racing: what the splits that a row saw say about its mean over all of them."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr
from scipy.stats import rankdata

from skhpo._arrays import Floats
from skhpo._results.estimates import estimate_means, split_offsets

N_POOLED_ROWS = 8
ROUNDING = 1e-12
SCALE_PRIOR_ROWS = 4
MIN_SCALE = 0.1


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
        gaps, tie = self.means - bar, ROUNDING * abs(bar)
        sure = self.errors <= tie
        t = gaps / np.where(sure, 1.0, self.errors)
        return np.nan_to_num(np.where(sure, gaps > tie, stdtr(max(self.degrees_of_freedom, 1), t)))

    def chances_against(self, row: int) -> Floats:
        """The probability that each row beats `row`, whose own mean may be in doubt too."""
        errors = np.hypot(self.errors, self.errors[row])
        return self._replace(errors=errors).chances(self.means[row])


def standings(scores: Floats, scales: Floats | None = None) -> Standings:
    """Estimate each row's mean from `scores` of shape (n_rows, n_splits), NaN where not run.

    Rows are compared split by split. What then remains varies about as much for one good row as
    for another, so its variance is pooled over the best rows that saw several splits. The target
    is the mean of these very splits, so the error shrinks to zero as a row completes.
    `scales` are those of `split_scales`; by default all splits count alike.
    """
    seen = np.isfinite(scores)
    n_seen, n_splits = seen.sum(axis=1), scores.shape[1]
    scales = np.ones(n_splits) if scales is None else scales
    means, errors = np.full(len(scores), np.nan), np.where(n_seen == n_splits, 0.0, np.inf)
    if not seen.any():
        return Standings(means, errors, 0)
    profile = best_profile(scores)
    leads = np.where(seen, scores - profile, 0.0) / scales
    lead = leads.sum(axis=1) / np.maximum(n_seen, 1)
    filled = np.where(seen, scores, profile + lead[:, None] * scales)
    means[n_seen > 0] = filled[n_seen > 0].mean(axis=1)

    repeated = np.flatnonzero(n_seen > 1)
    pooled = repeated[np.argsort(-means[repeated], kind="stable")[:N_POOLED_ROWS]]
    n_offsets = max(int(seen[pooled].any(axis=0).sum()) - 1, 0)
    freedom = max(int((n_seen[pooled] - 1).sum()) - n_offsets, 0)
    if freedom:
        variance = np.sum((leads[pooled] - lead[pooled, None]) ** 2, where=seen[pooled]) / freedom
        scored = n_seen > 0
        unseen = ~seen[scored] * scales / n_splits
        # Each unseen split brings its own noise, and all of them the error of the row's lead.
        share = (unseen**2).sum(axis=1) + unseen.sum(axis=1) ** 2 / n_seen[scored]
        errors[scored] = np.sqrt(variance * share)
    return Standings(means, errors, freedom)


def best_profile(scores: Floats) -> Floats:
    """What a row as good as the best one would score on each split, shape (n_splits,)."""
    n_seen = np.isfinite(scores).sum(axis=1)
    return np.asarray(estimate_means(scores)[n_seen == n_seen.max()].max() + split_offsets(scores))


def split_scales(scores: Floats) -> Floats:
    """How large differences between rows are on each split, relative to the average split.

    A turbulent period of a time series spreads the candidates far apart, and so decides their
    means. Until enough rows are complete to show that, a loss is taken to vary with its level.
    """
    complete = scores[np.isfinite(scores).all(axis=1)]
    best = complete[np.argsort(-complete.mean(axis=1), kind="stable")[: 2 * N_POOLED_ROWS]]
    if not len(best):
        return np.ones(scores.shape[1])
    levels = best.mean(axis=0)
    scales = levels / levels.mean() if (levels < 0).all() else np.ones(len(levels))
    spreads = np.abs(best - levels).mean(axis=0)
    if spreads.mean() > ROUNDING * np.abs(levels).mean():
        scales = SCALE_PRIOR_ROWS * scales + (len(best) - 1) * spreads / spreads.mean()
    scales = np.maximum(scales / scales.mean(), MIN_SCALE)
    return np.asarray(scales / scales.mean())


def agreement(scores: Floats) -> float:
    """The mean rank correlation between two splits, over complete rows; 0 if nothing shows it."""
    if min(scores.shape) < 2:
        return 0.0
    ranks = rankdata(scores, axis=0) - (len(scores) + 1) / 2
    products = ranks.T @ ranks
    own = products.trace() * (scores.shape[1] - 1)
    return float((products.sum() - products.trace()) / own) if own else 0.0
