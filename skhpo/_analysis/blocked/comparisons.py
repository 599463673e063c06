"""Comparisons between the settings of a blocked design, from scores of shape (P, Z, M)."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import digamma, polygamma, stdtr

from skhpo._analysis.blocked.block_error import (
    effective_dimension,
    half_width,
    rounding_error,
    variance_of_mean,
)
from skhpo._arrays import Floats, Indices
from skhpo._checks import check_confidence

# All pairs among this many settings show well enough how much the pairs' variances differ.
N_PRIOR_SETTINGS = 200


class Difference(NamedTuple):
    """The first setting's mean score less the second's, with a t interval and a two-sided test."""

    estimate: float
    standard_error: float
    low: float
    high: float
    df: float
    p_value: float


def standard_errors(scores: Floats) -> Floats:
    """The standard error of each setting's mean score, shape (M,); NaN where it lacks a block."""
    return np.sqrt(variance_of_mean(scores)[0])


def paired_difference(scores: Floats, first: int, second: int, confidence: float) -> Difference:
    """Compare two settings block by block."""
    differences = scores[..., [first]] - scores[..., [second]]
    estimate = float(differences.mean())
    variance, df = variance_of_mean(differences)
    tolerance = rounding_error(scores[..., [first, second]])
    if np.abs(differences).max() <= tolerance:
        check_confidence(confidence)
        return Difference(0.0, 0.0, 0.0, 0.0, len(scores) - 1.0, 1.0)
    if variance[0] <= tolerance**2:
        # A score that counts errors can differ by the same amount in a few blocks by chance.
        others = scores[..., np.isfinite(scores).all(axis=(0, 1))]
        variance[0] = np.median(variance_of_mean(others - scores[..., [first]])[0])
    margin = float(half_width(variance, df, confidence)[0])
    error = float(np.sqrt(variance[0]))
    p_value = float(2 * stdtr(df[0], -abs(estimate) / error)) if error > 0 else 0.0
    return Difference(estimate, error, estimate - margin, estimate + margin, float(df[0]), p_value)


def best_set(scores: Floats, confidence: float) -> Indices:
    """The settings that no other is shown to beat, best first. Those with NaN are left out.

    The true best is lost only if one of its M - 1 rivals beats it by chance, so each one-sided
    comparison runs at level (1 - confidence) / (M - 1), whatever the correlation between them.
    """
    check_confidence(confidence)
    usable = np.flatnonzero(np.isfinite(scores).all(axis=(0, 1)))
    distinct, copy_of = np.unique(scores[..., usable], axis=2, return_inverse=True)
    means = distinct.mean(axis=(0, 1))
    prior_variance, prior_df = _variance_prior(distinct)
    level = (1 - confidence) / max(len(means) - 1, 1)
    tolerance = rounding_error(distinct)

    kept = np.ones(len(means), dtype=bool)
    for setting, mean in enumerate(means):
        ahead = means > mean + tolerance
        own, df = variance_of_mean(distinct[..., ahead] - distinct[..., [setting]])
        # Other pairs lend degrees of freedom, but never make a pair look less noisy than it was.
        variance = np.maximum(own, (df * own + prior_df * prior_variance) / (df + prior_df))
        ratio = (means[ahead] - mean) / np.maximum(np.sqrt(variance), tolerance)
        kept[setting] = not (stdtr(df + prior_df, -ratio) < level).any()
    members = np.flatnonzero(kept[copy_of.ravel()])
    return usable[members[np.argsort(-means[copy_of.ravel()[members]], kind="stable")]]


def _variance_prior(scores: Floats) -> tuple[float, float]:
    """What the other pairs say about one pair's variance: a value, and its degrees of freedom.

    This is Smyth's empirical Bayes moderation. The more the pairs' variances differ beyond
    chance, the less they lend each other.
    """
    sample = scores[..., :: -(-scores.shape[2] // N_PRIOR_SETTINGS)]
    first, second = np.triu_indices(sample.shape[2], k=1)
    variances, _ = variance_of_mean(sample[..., first] - sample[..., second])
    varying = variances[variances > rounding_error(scores) ** 2]
    if len(varying) < 2:
        return 0.0, 0.0

    df = len(scores) - 1
    residuals = sample.mean(axis=1) - sample.mean(axis=(0, 1))
    residuals -= residuals.mean(axis=1, keepdims=True)
    # Correlated settings repeat each other's noise, and so have less to lend.
    available = df * (min(effective_dimension(residuals), sample.shape[2] - 1) - 1)
    if available < 1:
        return 0.0, 0.0
    logs = np.log(varying) - digamma(df / 2) + np.log(df / 2)
    spread = logs.var(ddof=1) - polygamma(1, df / 2)
    prior_df = available
    if spread > polygamma(1, available / 2):
        prior_df = brentq(lambda d: polygamma(1, d / 2) - spread, 1e-6, available)
    return float(np.exp(logs.mean() + digamma(prior_df / 2) - np.log(prior_df / 2))), prior_df
