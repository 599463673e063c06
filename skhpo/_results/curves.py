"""A row's score curves, one for each split: where their mean peaks, and which are too short."""

from collections.abc import Mapping, Sequence

import numpy as np

from skhpo._arrays import Floats
from skhpo._results.outcome import Curve


def mean_curve(curves: Sequence[Curve], metric: str) -> tuple[list[int], Floats]:
    """The rounds of the longest curve, and the mean score at each; -inf where it is not finite.

    A curve that stopped sooner counts with its last score from there on.
    """
    rounds = max((curve.rounds for curve in curves), key=len)
    scores = [curve.test[metric] for curve in curves]
    with np.errstate(invalid="ignore", over="ignore"):
        mean = np.mean([each + each[-1:] * (len(rounds) - len(each)) for each in scores], axis=0)
    return rounds, np.where(np.isfinite(mean), mean, -np.inf)


def peak(curves: Sequence[Curve], metric: str) -> int:
    """The position of the best mean score, among those that every curve has."""
    n_common = min(len(curve.rounds) for curve in curves)
    return int(mean_curve(curves, metric)[1][:n_common].argmax())


def scores_at(position: int, scores: Mapping[str, list[float]]) -> dict[str, float]:
    return {metric: values[position] for metric, values in scores.items()}
