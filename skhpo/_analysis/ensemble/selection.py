"""Weights by greedy forward selection, on losses that move with every change of weight."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import softmax

from skhpo._arrays import Floats, Indices

Loss = Callable[[Floats], float]

N_STEPS = 40  # so weights come in steps of 2.5% or more
LEAST_PROBABILITY = 1e-15


def select_weights(outputs: Sequence[Floats], loss: Loss, max_members: int) -> Floats:
    """Add whichever candidate helps the average most, again and again, and keep the best average.

    This is ensemble selection with replacement (Caruana et al., 2004, section 2.1).
    """
    counts, total = np.zeros(len(outputs)), np.zeros(outputs[0].shape)
    best: Floats = np.eye(len(outputs))[0]
    best_loss = np.inf
    for step in range(1, N_STEPS + 1):
        is_full = np.count_nonzero(counts) == max_members
        allowed = np.flatnonzero(counts) if is_full else np.arange(len(outputs))
        losses = np.array([loss((total + outputs[each]) / step) for each in allowed.tolist()])
        losses[np.isnan(losses)] = np.inf
        pick = int(allowed[losses.argmin()])
        counts[pick] += 1
        total += outputs[pick]
        if losses.min() < best_loss and not np.isclose(losses.min(), best_loss, 1e-12, 0):
            best, best_loss = counts / step, losses.min()
    return best


def log_loss(labels: Indices, weights: Any, probabilities: Floats) -> float:
    of_truth = probabilities[np.arange(len(labels)), labels]
    return float(-np.average(np.log(np.maximum(of_truth, LEAST_PROBABILITY)), weights=weights))


def brier_loss(labels: Indices, weights: Any, probabilities: Floats) -> float:
    of_truth = probabilities[np.arange(len(labels)), labels]
    return float(np.average((probabilities**2).sum(axis=1) - 2 * of_truth + 1, weights=weights))


def balanced(labels: Indices, weights: Any) -> Floats:
    """Row weights under which all classes count alike."""
    totals = np.bincount(labels, weights)
    shares: Floats = (1 if weights is None else weights) / np.where(totals, totals, 1)[labels]
    return shares


def fit_scale(margins: Floats, loss: Loss) -> float:
    """The factor under which the softmax of `margins` has the least loss.

    This is temperature scaling (Guo et al., 2017). It keeps each row's most likely class.
    """
    unit = float(np.abs(margins[np.isfinite(margins)]).mean()) or 1.0
    found = minimize_scalar(
        lambda power: loss(softmax(margins * np.exp(power) / unit, axis=1)), bounds=(-3, 3)
    )
    return float(np.exp(found.x) / unit)


def is_clearly_worse(scores: Floats, others: Floats) -> bool:
    """Whether the mean of `scores` is over a standard error below that of the paired `others`."""
    gaps = others - scores
    error = gaps.std(ddof=1) / np.sqrt(len(gaps)) if len(gaps) > 1 else 0.0
    return bool(gaps.mean() > error)
