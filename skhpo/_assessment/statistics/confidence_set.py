"""The model confidence set: the models that cannot be told from the best.

Hansen, Lunde and Nason drop the worst model for as long as the largest pairwise t statistic is too
large for equal models. Here each pair has the cosine standard error of `long_run`, which every
bootstrap sample estimates afresh. Treating it as known, as is customary, drops the best model far
too often when losses overlap or persist.

References
----------
.. [1] P. R. Hansen, A. Lunde and J. M. Nason, "The model confidence set", Econometrica 79(2), 2011.
.. [2] S. Goncalves and T. J. Vogelsang, "Block bootstrap HAC robust tests: the sophistication of
   the naive bootstrap", Econometric Theory 27(4), 2011.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy.fft import dct
from scipy.special import stdtr

from skhpo._arrays import Floats, Fold
from skhpo._assessment.statistics.long_run import cosine_error
from skhpo._assessment.statistics.resampled_t import overlap_factor

# A p-value near 0.1 is then exact to about 0.005.
N_DRAWS = 4000
# Tuned for coverage on the cases of benchmarks/forecast_calibration.py.
BLOCKS_PER_TERM = 12
# Beyond this many degrees of freedom a t distribution hardly changes, and draws only cost memory.
MAX_DRAWN_TERMS = 200


def pvalues_over_time(losses: Floats, horizon: int, n_draws: int = N_DRAWS) -> Floats:
    """Each model's p-value, from `losses` of shape (n_models, n_times), by a block bootstrap.

    Each draw flips the signs of random blocks of the centred losses. Unlike resampled blocks, these
    keep a crisis once in every draw, which held the level better in simulation.
    """
    n_times = losses.shape[1]
    own_terms = [cosine_error(one - other, horizon)[1] for one, other in combinations(losses, 2)]
    # Fewer terms mean more persistence. Where most pairs show it, the others have it too.
    typical = int(np.median(own_terms))
    n_terms = [min(own, typical) for own in own_terms]
    block = max(horizon, round(n_times / (BLOCKS_PER_TERM * typical)))
    block = max(1, min(block, n_times // 3))
    rng = np.random.default_rng(0)
    blocks = (np.arange(n_times) + rng.integers(block, size=(n_draws, 1))) // block
    signs = rng.choice([-1.0, 1.0], size=(n_draws, n_times // block + 2))
    signs = np.take_along_axis(signs, blocks, axis=1)
    terms = np.arange(max(n_terms) + 1)
    cosines = np.cos(np.pi * np.outer(np.arange(n_times) + 0.5, terms) / n_times)
    cosines /= np.linalg.norm(cosines, axis=0)
    draws = np.array([signs @ ((own - own.mean())[:, None] * cosines) for own in losses])
    return _eliminate(losses @ cosines, draws, n_terms)


def pvalues_over_splits(losses: Floats, splits: Sequence[Fold]) -> Floats:
    """The same from one loss for each split, with the corrected resampled t-test for each pair.

    A few splits are too few to resample, so the draws are normal, with the losses' covariance.
    """
    n_terms = min(len(splits) - 1, MAX_DRAWN_TERMS)
    observed = dct(losses, norm="ortho")
    observed[:, 0] /= np.sqrt(overlap_factor(splits))
    directions, sizes, _ = np.linalg.svd(observed[:, 1:], full_matrices=False)
    normal = np.random.default_rng(0).normal(size=(len(sizes), N_DRAWS, n_terms + 1))
    draws = np.tensordot(directions * sizes, normal, axes=1)
    return _eliminate(observed, draws, [n_terms for _ in combinations(losses, 2)])


def _eliminate(observed: Floats, draws: Floats, n_terms: Sequence[int]) -> Floats:
    """P-values from each model's cosine coefficients, as observed and as drawn for equal models.

    The first coefficient stands for the mean. Pairs differ in their degrees of freedom, so they
    are compared by their own p-values, and not by their t statistics.
    """
    pairs = np.array(list(combinations(range(len(observed)), 2)))
    found, drawn = (
        np.array([_pvalue(each[i] - each[j], n) for (i, j), n in zip(pairs, n_terms, strict=True)])
        for each in (observed, draws)
    )
    pvalues, so_far = np.ones(len(observed)), 0.0
    is_left = np.ones(len(pairs), dtype=bool)
    while is_left.any():
        clearest = np.flatnonzero(is_left)[found[is_left].argmin()]
        # No set of pairs is clearer than its clearest pair alone, whatever the draws happen to be.
        pvalue = max(np.mean(drawn[is_left].min(axis=0) < found[clearest]), found[clearest])
        worst = pairs[clearest, observed[pairs[clearest], 0].argmax()]
        pvalues[worst] = so_far = max(so_far, pvalue)
        is_left &= (pairs != worst).all(axis=1)
    return pvalues


def _pvalue(coefficients: Floats, n_terms: int) -> Floats:
    mean = np.abs(coefficients[..., 0])
    error = np.sqrt(np.square(coefficients[..., 1 : n_terms + 1]).mean(axis=-1))
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(np.where(mean == 0, 1.0, 2 * stdtr(n_terms, -mean / error)))
