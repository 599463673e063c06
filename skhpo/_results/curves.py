"""A row's score curves, one for each split: where their mean peaks, and which are too short."""

from collections.abc import Mapping, Sequence

import numpy as np

from skhpo._arrays import Floats
from skhpo._results.goals import Goals
from skhpo._results.outcome import Curve

# A guess at a later peak is not worth new fits unless it gains this share of the curve's rise.
LEAST_GAIN = 0.002


def mean_curve(curves: Sequence[Curve], metric: str) -> tuple[list[int], Floats]:
    """The rounds of the longest curve, and the mean score at each; -inf where it is not finite.

    A curve that stopped sooner is taken to go on falling as it has since its peak. The part of
    the mean that rests on such guesses is marked down a little.
    """
    rounds = max((curve.rounds for curve in curves), key=len)
    with np.errstate(invalid="ignore", over="ignore"):
        mean = np.mean([_extended(curve.test[metric], len(rounds)) for curve in curves], axis=0)
        n_common = min(len(curve.rounds) for curve in curves)
        mean[n_common:] -= LEAST_GAIN * np.ptp(mean[:n_common])
    return rounds, np.where(np.isfinite(mean), mean, -np.inf)


def _extended(scores: list[float], length: int) -> Floats:
    n_since_peak = len(scores) - 1 - int(np.argmax(scores))
    slope = (scores[-1] - max(scores)) / max(n_since_peak, 1)
    return np.append(scores, scores[-1] + slope * np.arange(1, length - len(scores) + 1))


def peak(curves: Sequence[Curve], metric: str, goals: Goals) -> int:
    """The position of the best mean score, among those that every curve has.

    It is within the limits or, if no position is, the nearest to them.
    """
    n_common = min(len(curve.rounds) for curve in curves)
    excess = np.maximum(excess_curve(curves, goals), 0)[:n_common]
    return int(np.lexsort((-mean_curve(curves, metric)[1][:n_common], excess))[0])


def safest(curves: Sequence[Curve], goals: Goals) -> int:
    """Of the same positions, the one that is furthest within the limits."""
    return int(excess_curve(curves, goals)[: min(len(c.rounds) for c in curves)].argmin())


def excess_curve(curves: Sequence[Curve], goals: Goals) -> Floats:
    """At each position, how far the mean of the curves that reach it is outside the limits."""
    lengths = np.array([len(curve.rounds) for curve in curves])
    if not goals.limits:
        return np.zeros(lengths.max())
    n_reaching, means = np.sum(np.arange(lengths.max())[:, None] < lengths, axis=1), {}
    for limit in goals.limits:
        # Laid out as a row's scores are, so that a mean at the very limit rounds the same way.
        table = np.zeros((lengths.max(), len(curves)))
        for column, curve in zip(table.T, curves, strict=True):
            column[: len(curve.rounds)] = curve.test.get(limit.metric, np.nan)
        with np.errstate(invalid="ignore", over="ignore"):
            means[limit.metric] = table.sum(axis=1) / n_reaching
    return goals.excess(means)


def scores_at(position: int, scores: Mapping[str, list[float]]) -> dict[str, float]:
    return {metric: values[position] for metric, values in scores.items()}
