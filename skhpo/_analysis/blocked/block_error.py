"""The uncertainty of a mean over blocks, where partitions and learner seeds are both random.

Notation, here and in the other files on blocked designs: P partitions, Z seeds crossed with them
(1 where each partition has its own), M settings, and K contrasts. A contrast is a weighted sum of
the settings' scores whose weights sum to zero, such as the difference between two settings.

Each source of error is weighted by its own critical value, and the results are added up. For
normal scores that is conservative whatever the sources' true sizes (Banerjee, 1961). Pooling their
degrees of freedom is not: a source with one degree of freedom often looks negligible by chance.

References
----------
Banerjee, S. K. (1961). On confidence interval for two-means problem based on separate estimates of
variances and tabulated values of t-table. Sankhya A, 23.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import betaincinv, fdtrc

from skhpo._arrays import Floats

# Differences of this relative size are rounding error.
RESOLUTION = 1e-12

# SciPy's quantiles can fail at smaller levels, so the search for a p-value stops here.
MIN_PVALUE = 1e-16

# A contrast counts as the same in all partitions if its standard deviation is below both of these
# shares, of its mean and of the usual one. Chosen by hand, so that equal counts of errors qualify
# even where the folds differ in size by a row.
TIE_SHARE_OF_MEAN = 0.05
TIE_SHARE_OF_USUAL = 0.1


class Error(NamedTuple):
    """A variance that one source of chance adds, and the degrees of freedom of its F test."""

    variance: Floats | float
    df: float
    numerator_df: float = 1


def block_errors(values: Floats) -> list[Error]:
    """The errors of the column means of `values`, shape (P, Z, K): by partition, and by any seeds.

    Seeds on the same partition are not independent repeats, since they share its luck. So each
    partition counts once, with its mean over the seeds, and each seed once likewise.
    """
    if len(values) == 1:
        raise ValueError(
            "The search has one partition, which cannot show how much the scores owe to the "
            "partition. Set n_partitions=4, for example, or pass a repeated splitter as cv. Rows "
            "in time order have only one partition: compare forecasts with diebold_mariano."
        )
    return [
        Error(means.var(axis=0, ddof=1) / len(means), len(means) - 1)
        for means in (values.mean(axis=1), values.mean(axis=0))
        if len(means) > 1
    ]


def usual_error(scores: Floats) -> Error:
    """The error that partitions give a typical setting, from the differences between neighbours."""
    complete = scores[..., np.isfinite(scores).all(axis=(0, 1))]
    # A lone difference in two partitions has no other to be compared with, so the scores stand in.
    is_lone = len(scores) == complete.shape[2] == 2
    variances, df, _ = block_errors(complete * np.sqrt(2) if is_lone else np.diff(complete))[0]
    varying = np.extract(variances > rounding_error(scores) ** 2, variances)
    if not len(varying):
        return Error(0.0, df)
    return Error(float(np.quantile(varying, 0.5, method="lower")) / 2, df * len(varying))


def tie_error(contrasts: Floats, usual: Error, squared_weights: Floats | float) -> Error:
    """The usual error for each contrast that is the same in all partitions, and 0 for the others.

    A score that counts errors, such as accuracy, often differs by the same count in two or three
    partitions by chance. That must not pass for certainty.
    """
    own, expected = block_errors(contrasts)[0].variance, usual.variance * squared_weights
    is_tied = np.sqrt(own * len(contrasts)) < TIE_SHARE_OF_MEAN * abs(contrasts.mean(axis=(0, 1)))
    is_tied &= own < TIE_SHARE_OF_USUAL**2 * expected
    return Error(expected * is_tied, usual.df)


def standard_errors(values: Floats) -> Floats:
    """The standard error of each column's mean, shape (K,); NaN where it lacks a block."""
    partition, *seeds = block_errors(values)
    variance = partition.variance
    for seed in seeds:
        # Both errors include the noise of the single blocks, which should count once.
        noise = np.square(split_strata(values)[-1]).mean(axis=(0, 1)) / (partition.df * seed.df)
        variance = variance + np.maximum(seed.variance - noise, 0)
    return np.asarray(np.sqrt(variance))


def split_strata(values: Floats) -> Sequence[Floats]:
    """Orthogonal parts that sum to `values`: the mean, and what partition, seed and both add."""
    mean = values.mean(axis=(0, 1), keepdims=True)
    partition = values.mean(axis=1, keepdims=True) - mean
    seed = values.mean(axis=0, keepdims=True) - mean
    return np.broadcast_arrays(mean, partition, seed, values - mean - partition - seed)


def half_width(errors: Sequence[Error], level: float) -> Floats:
    """The size that chance exceeds with probability `level` at most, in either direction."""
    squares = []
    for variance, df, numerator_df in errors:
        # The upper quantile of the F distribution, in a form that stays exact at tiny levels.
        critical = df / numerator_df * (1 / betaincinv(df / 2, numerator_df / 2, level) - 1)
        squares.append(critical * variance)
    return np.asarray(np.sqrt(sum(squares)))


def pvalue_of(size: float, errors: Sequence[Error]) -> float:
    """The level at which `size` is just significant against the errors of one column."""

    def excess(log_level: float) -> float:
        return float(half_width(errors, np.exp(log_level)).item() - size)

    if size == 0:
        return 1.0
    if len(present := [error for error in errors if error.variance]) == 1:
        variance, df, numerator_df = present[0]
        return float(fdtrc(numerator_df, df, size**2 / variance).item())
    if excess(np.log(MIN_PVALUE)) < 0:
        return 0.0
    return float(np.exp(brentq(excess, np.log(MIN_PVALUE), 0)))


def rounding_error(scores: Floats) -> float:
    """The size below which a difference between these scores means nothing."""
    return RESOLUTION * float(np.abs(scores[np.isfinite(scores)]).max(initial=0))
