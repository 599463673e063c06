"""Split the variance of scores among parameters, by a Bayesian polynomial chaos expansion.

A *term* is one basis function of a parameter, or the product of two parameters' functions. An
*effect* is all the terms of one parameter, or of one pair. The functions are centred, so effects
are orthogonal and their variances add up. Each effect's prior variance is learned (automatic
relevance determination), which shrinks to nothing those that the scores do not support.

Shapes: n rows, t terms.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dpotrf, dtrtri

from skhpo._arrays import Floats, Indices

# All the limits and starting values below were chosen by hand.
# Of more rows than this, a fixed sample is used, to bound the time.
MAX_ROWS = 2000
# All pairs together get at most this many terms, the simplest first.
MAX_PAIR_TERMS = 600
# No term of a pair has a higher complexity (such as a total degree) than this.
MAX_PAIR_COMPLEXITY = 6
# The prior variances and the noise are re-estimated this many times.
N_UPDATES = 8
# Within an effect, a term's prior variance falls with this power of its complexity.
DECAY = 3.0
# The starting variance of all pairs together and of the noise, where that of the scores is 1.
PAIR_VARIANCE = 0.2
INITIAL_NOISE = 0.2
# The least noise variance, which keeps the Cholesky factor stable where scores have no noise.
MIN_NOISE = 1e-4
# An effect is dropped once its variance falls below this share of the largest.
NEGLIGIBLE = 1e-5


class Basis(NamedTuple):
    """One parameter's functions, tabulated. Each has mean 0 and variance 1 under `mass`."""

    table: Floats  # (n_points, n_functions)
    mass: Floats  # (n_points,), sums to 1
    points: Indices  # (n,), each row's point; -1 where the parameter is inactive
    complexity: Indices  # (n_functions,), such as a polynomial's degree


def variance_shares(
    bases: Sequence[Basis], scores: Floats, *, weights: Floats, groups: NDArray[Any]
) -> Floats:
    """Each parameter's Shapley share, shape (n_parameters,). Each group has its own mean."""
    if not any(len(basis.complexity) for basis in bases):
        return np.zeros(len(bases))
    rows = np.random.default_rng(0).permutation(len(scores))[:MAX_ROWS]
    # With the constant as parameter 0, a main effect is a pair too.
    constant = Basis(np.ones((1, 1)), np.ones(1), np.zeros(len(scores), int), np.zeros(1, int))
    bases = [constant, *bases]
    owners = np.repeat(np.arange(len(bases)), [len(basis.complexity) for basis in bases])
    first, second, complexity = _terms(owners, np.hstack([basis.complexity for basis in bases]))
    pairs, effects = np.unique(owners[first] * len(bases) + owners[second], return_inverse=True)

    functions = np.vstack([b.table.T[:, b.points[rows]] * (b.points[rows] >= 0) for b in bases])
    root = np.sqrt(weights[rows] / weights[rows].mean())
    intercepts = (groups[rows] == np.unique(groups[rows])[:, None]) * root
    intercepts /= np.linalg.norm(intercepts, axis=1, keepdims=True)
    design = (functions * root)[first]
    design *= functions[second]
    design -= design @ intercepts.T @ intercepts
    target = scores[rows] / (np.abs(scores).max() or 1) * root
    target -= intercepts @ target @ intercepts
    if np.abs(target).max() < 1e-12:
        return np.zeros(len(bases) - 1)

    coefficients = np.zeros((len(owners), len(owners)))
    coefficients[first, second] = _regress(
        design, target / np.sqrt(np.mean(target**2)), effects, complexity, pairs >= len(bases)
    )
    covariances = [basis.table.T * basis.mass @ basis.table for basis in bases]
    shares = np.zeros(len(bases))
    for a, b in zip(*np.divmod(pairs, len(bases)), strict=True):
        block = coefficients[owners == a][:, owners == b]
        variance = np.vdot(covariances[a] @ block, block @ covariances[b])
        active = np.mean((bases[a].points >= 0) & (bases[b].points >= 0))
        shares[[a, b]] += active * max(variance, 0) / (2 if a else 1)
    return np.asarray(shares[1:] / (shares[1:].sum() or 1))


def _terms(owners: Indices, complexity: Indices) -> tuple[Indices, Indices, Indices]:
    """Each term's two functions and its complexity: all main effects, and the simplest pairs."""
    first, second = np.nonzero(owners[:, None] < owners)
    total = complexity[first] + complexity[second]
    fits = np.bincount(total[first > 0], minlength=1).cumsum() <= MAX_PAIR_TERMS
    kept = (first == 0) | (total <= min(int(fits.sum()) - 1, MAX_PAIR_COMPLEXITY))
    return first[kept], second[kept], total[kept]


def _regress(
    design: Floats, target: Floats, effects: Indices, complexity: Indices, is_pair: NDArray[Any]
) -> Floats:
    """The coefficients of `design`, shape (t, n), after MacKay's updates of the variances."""
    shape = complexity**-DECAY
    shape /= np.bincount(effects, shape)[effects]
    variances = np.where(is_pair, PAIR_VARIANCE / max(is_pair.sum(), 1), 1 / (~is_pair).sum())
    noise = INITIAL_NOISE
    gram = design @ design.T if len(design) < len(target) else None
    for _ in range(N_UPDATES):
        coefficients, determined = np.zeros((2, len(design)))
        kept = np.flatnonzero(variances[effects] >= NEGLIGIBLE * variances.max())
        scale = np.sqrt(variances[effects] * shape)[kept]
        # Of the two equal forms of ridge regression, solve the smaller.
        if gram is None:
            scaled = design[kept] * scale[:, None]
            whitener = _whitener(scaled.T @ scaled, noise)
            whitened = scaled @ whitener.T
            coefficients[kept] = scale * (whitened @ (whitener @ target))
            determined[kept] = np.square(whitened).sum(axis=1)
        else:
            whitener = _whitener(gram[kept][:, kept] * np.outer(scale, scale), noise)
            coefficients[kept] = scale * (whitener @ (scale * (design @ target)[kept]) @ whitener)
            determined[kept] = 1 - noise * np.square(whitener).sum(axis=0)
        variances = np.bincount(effects, coefficients**2 / shape)
        variances = variances / np.maximum(np.bincount(effects, determined), 1e-12)
        residuals = target - coefficients @ design
        noise = max(residuals @ residuals / (len(target) - determined.sum()), MIN_NOISE)
    return np.asarray(coefficients)


def _whitener(products: Floats, noise: float) -> Floats:
    """The inverse of the Cholesky factor of `products + noise * I`."""
    products.flat[:: len(products) + 1] += noise
    return np.asarray(dtrtri(dpotrf(products, lower=True, clean=True)[0], lower=True)[0])
