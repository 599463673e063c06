"""Comparisons between the settings of a blocked design, from scores of shape (P, Z, M)."""

import numpy as np
from sklearn.utils import gen_batches

from skhpo._analysis.blocked.block_error import (
    block_errors,
    half_width,
    pvalue_of,
    rounding_error,
    standard_errors,
    tie_error,
    usual_error,
)
from skhpo._analysis.paired import PairedTest, signal_ratio
from skhpo._arrays import Floats, Indices
from skhpo._checks import check_confidence

# The best set compares about this many pairs at a time, which bounds its memory on a large grid.
PAIRS_PER_BATCH = 2**14


def paired_difference(scores: Floats, first: int, second: int, confidence: float) -> PairedTest:
    """Compare two settings block by block."""
    check_confidence(confidence)
    tolerance = rounding_error(scores[..., [first, second]])
    differences = scores[..., [first]] - scores[..., [second]]
    differences[np.abs(differences) <= tolerance] = 0
    partition, *seeds = block_errors(differences)
    tie = tie_error(differences, usual_error(scores), squared_weights=2)
    errors = [partition, *seeds, tie]
    mean, margin = float(differences.mean()), half_width(errors, 1 - confidence).item()
    standard_error = np.sqrt(standard_errors(differences) ** 2 + tie.variance).item()
    return PairedTest(
        method="Paired t-test",
        mean_difference=mean,
        standard_error=standard_error,
        statistic=signal_ratio(mean, standard_error),
        df=float(min([partition.df, *(seed.df for seed in seeds if seed.variance > tolerance**2)])),
        pvalue=pvalue_of(abs(mean), errors),
        interval=(mean - margin, mean + margin),
        confidence=confidence,
        n=len(scores),
    )


def best_set(scores: Floats, confidence: float) -> Indices:
    """The settings that no other is shown to beat, best first. Those with NaN are left out.

    The true best is lost only if one of its M - 1 rivals beats it by chance, so each one-sided
    comparison runs at level (1 - confidence) / (M - 1), whatever the correlation between them.
    Each pair is judged by its own variance: the best may be far noisier than the rest.

    References
    ----------
    Nelson, B. L., Swann, J., Goldsman, D. and Song, W. (2001). Simple procedures for selecting the
    best simulated system when the number of alternatives is large. Operations Research, 49.
    """
    check_confidence(confidence)
    usual, tolerance = usual_error(scores), rounding_error(scores)
    usable = np.flatnonzero(np.isfinite(scores).all(axis=(0, 1)))
    # Settings with the very same scores are one rival.
    rivals = np.unique(scores[..., usable], axis=2)
    two_sided_level = min(2 * (1 - confidence) / max(rivals.shape[2] - 1, 1), 1)

    ranked = usable[np.argsort(-scores[..., usable].mean(axis=(0, 1)), kind="stable")]
    is_beaten = np.zeros(len(ranked), dtype=bool)
    for batch in gen_batches(len(ranked), 1 + PAIRS_PER_BATCH // (1 + len(ranked))):
        leads = rivals[..., None, :] - scores[..., ranked[batch], None]
        errors = [*block_errors(leads), tie_error(leads, usual, squared_weights=2)]
        margins = half_width(errors, two_sided_level) + tolerance
        is_beaten[batch] = (leads.mean(axis=(0, 1)) > margins).any(axis=1)
    return np.asarray(ranked[~is_beaten])
