"""A row's score curves, one for each split: where their mean peaks, and which are too short."""

from collections.abc import Mapping, Sequence

import numpy as np

from skhpo._arrays import Floats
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


def peak(curves: Sequence[Curve], metric: str) -> int:
    """The position of the best mean score, among those that every curve has."""
    n_common = min(len(curve.rounds) for curve in curves)
    return int(mean_curve(curves, metric)[1][:n_common].argmax())


def scores_at(position: int, scores: Mapping[str, list[float]]) -> dict[str, float]:
    return {metric: values[position] for metric, values in scores.items()}
