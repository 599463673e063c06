"""The uncertainty of a mean over blocks, where partitions and learner seeds are both random.

Notation, here and in the other files on blocked designs: P partitions, Z seeds crossed with them
(1 where each partition has its own), M settings.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from skhpo._arrays import Floats
from skhpo._checks import check_confidence

# Differences of this relative size are rounding error.
RESOLUTION = 1e-12


class Strata(NamedTuple):
    """Orthogonal parts of a (P, Z, K) array, which sum to it. Each has its shape."""

    mean: Floats
    partition: Floats
    seed: Floats
    partition_seed: Floats


def split_strata(values: Floats) -> Strata:
    mean = values.mean(axis=(0, 1), keepdims=True)
    partition = values.mean(axis=1, keepdims=True) - mean
    seed = values.mean(axis=0, keepdims=True) - mean
    return Strata(*np.broadcast_arrays(mean, partition, seed, values - mean - partition - seed))


def add_seed_error(
    partition: Floats, partition_df: float, seed: Floats, seed_df: float
) -> tuple[Floats, Floats]:
    """The sum of two mean squares, and Satterthwaite's degrees of freedom for it."""
    total = partition + seed
    share = np.divide(seed, total, out=np.zeros_like(total), where=total > 0)
    return total, 1 / ((1 - share) ** 2 / partition_df + share**2 / seed_df)


def variance_of_mean(values: Floats) -> tuple[Floats, Floats]:
    """Variance and degrees of freedom of the mean of each column of `values`, shape (P, Z, K).

    Seeds on the same partition are not independent repeats: they share that partition's luck. So
    the variance is that between partitions, plus whatever the seeds add beyond noise.
    """
    n_partitions, n_seeds, n_columns = values.shape
    if n_partitions == 1:
        raise ValueError(
            "The search has one partition, which cannot show how much the scores owe to the "
            "partition. Set n_partitions=4, for example, or pass a repeated splitter as cv. Rows "
            "in time order have only one partition: compare forecasts with diebold_mariano."
        )
    strata = split_strata(values)
    partition, seed, noise = (np.square(part).mean(axis=(0, 1)) for part in strata[1:])
    partition /= n_partitions - 1
    if n_seeds == 1:
        return partition, np.full(n_columns, n_partitions - 1.0)
    excess = np.maximum(seed - noise / (n_partitions - 1), 0) / (n_seeds - 1)
    return add_seed_error(partition, n_partitions - 1, excess, n_seeds - 1)


def rounding_error(scores: Floats) -> float:
    """The size below which a difference between these scores means nothing."""
    return RESOLUTION * float(np.abs(scores[np.isfinite(scores)]).max(initial=0))


def half_width(variance: Floats, df: Floats, confidence: float) -> Floats:
    """Half the width of a two-sided t interval."""
    check_confidence(confidence)
    return np.asarray(stdtrit(df, (1 + confidence) / 2) * np.sqrt(variance))


def effective_dimension(deviations: Floats) -> float:
    """How many independent, equally noisy columns would be worth those of `deviations`.

    `deviations` has one centred row per partition. This is the Huynh-Feldt estimate, before it is
    capped at the number of columns; it is infinite where the rows show no correlation at all.
    """
    df = len(deviations) - 1
    gram = deviations @ deviations.T
    if df < 2 or not gram.any():
        return np.inf
    gram /= np.trace(gram)
    observed = 1 / float(np.square(gram).sum())
    return ((df + 1) * observed - 2) / (df - observed) if observed < df else np.inf
