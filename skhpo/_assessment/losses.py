"""What is known of a metric: its range, and the loss on each row that it averages."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn import metrics

from skhpo._arrays import Floats
from skhpo._assessment.statistics.intervals import Range
from skhpo._sklearn import metric_of


class RowLoss(NamedTuple):
    """`function(y, output, classes)` gives each row's loss from the output of `method`.

    The metric moves with the `power`-th root of their mean; with None it also depends on `y`.
    """

    name: str
    function: Callable[..., Any]
    method: str = "predict"
    power: int | None = 1


def _by_row(metric: Any, y: Any, predicted: Any, classes: Any, **options: Any) -> Any:
    """With rows and outputs swapped, a regression metric's "raw values" are one per row."""
    swapped = (np.reshape(np.asarray(values, float), (len(y), -1)).T for values in (y, predicted))
    return metric(*swapped, multioutput="raw_values", **options)


def _scaled_by_row(y: Any, predicted: Any, classes: Any) -> Any:
    """R2 weighs several outputs by the inverse of their variances."""
    scale = y.std(axis=0) if y.size > len(y) else 1
    return _SQUARED(y / scale, predicted / scale, classes)


def _zero_one(y: Any, predicted: Any, classes: Any) -> Any:
    return (np.reshape(y, (len(y), -1)) != np.reshape(predicted, (len(y), -1))).any(axis=1)


def _log_loss(y: Any, probabilities: Any, classes: Any) -> Any:
    eps = np.finfo(probabilities.dtype).eps
    return -np.log(np.clip(probabilities[np.reshape(y, (-1, 1)) == classes], eps, 1 - eps))


def _brier(y: Any, probabilities: Any, classes: Any) -> Any:
    squares = np.square((np.reshape(y, (-1, 1)) == classes) - probabilities)
    return squares.sum(axis=1) / (2 if len(classes) == 2 else 1)


_SQUARED = partial(_by_row, metrics.mean_squared_error)
_SQUARED_LOG = partial(_by_row, metrics.mean_squared_log_error)
_ROW_LOSSES = {
    metrics.mean_squared_error: RowLoss("squared error", _SQUARED),
    metrics.root_mean_squared_error: RowLoss("squared error", _SQUARED, power=2),
    metrics.r2_score: RowLoss("squared error", _scaled_by_row, power=None),
    metrics.mean_squared_log_error: RowLoss("squared log error", _SQUARED_LOG),
    metrics.root_mean_squared_log_error: RowLoss("squared log error", _SQUARED_LOG, power=2),
    metrics.accuracy_score: RowLoss("error rate", _zero_one),
    metrics.zero_one_loss: RowLoss("error rate", _zero_one),
    metrics.log_loss: RowLoss("log loss", _log_loss, "predict_proba"),
    metrics.brier_score_loss: RowLoss("Brier score", _brier, "predict_proba"),
} | {
    metric: RowLoss(name, partial(_by_row, metric))
    for metric, name in [
        (metrics.mean_absolute_error, "absolute error"),
        (metrics.mean_absolute_percentage_error, "absolute relative error"),
        (metrics.mean_pinball_loss, "pinball loss"),
    ]
}
MEANS_OF_LOSSES = (
    *_ROW_LOSSES,
    metrics.hamming_loss,
    metrics.hinge_loss,
    metrics.mean_gamma_deviance,
    metrics.mean_poisson_deviance,
    metrics.mean_tweedie_deviance,
    metrics.top_k_accuracy_score,
)
# By how the metric's name starts. Other metrics of scikit-learn's are losses or shares.
_RANGES: dict[tuple[str, ...], Range] = {
    ("r2_", "d2_", "explained_variance"): (-np.inf, 1),
    ("matthews", "cohen_kappa", "adjusted_"): (-1, 1),
    ("brier", "zero_one", "hamming"): (0, 1),
    ("mutual_info", "positive_likelihood"): (0, np.inf),
}


def row_loss(scorer: Any) -> RowLoss | None:
    """The loss behind one of the common metrics, which then needs no call for each time."""
    metric, options, _, _ = metric_of(scorer) or (None, {}, 1, None)
    loss = _ROW_LOSSES.get(metric)
    if loss is None or options.keys() - {"alpha"}:
        return None
    return loss._replace(function=partial(loss.function, **options))


def may_have_losses(scorer: Any) -> bool:
    """False for AUC, a median and their kin. A user's own metric must be tried on the data."""
    parts = metric_of(scorer)
    return not parts or parts[0] in MEANS_OF_LOSSES or not _is_scikit_learns(parts[0])


def score_range(scorer: Any, scores: Floats) -> Range:
    """What a score can be. A user's own metric is judged by the `scores` that it gave."""
    metric, _, sign, _ = metric_of(scorer) or (None, {}, 1, None)
    ranges: list[Range] = [(-np.inf, 0)] + ([(0, 1), (0, np.inf)] if sign > 0 else [])
    if _is_scikit_learns(metric):
        name = getattr(metric, "__name__", "")
        known = (ends for starts, ends in _RANGES.items() if name.startswith(starts))
        low, high = next(known, (0, 1 if sign > 0 else np.inf))
        ranges.insert(0, (low, high) if sign > 0 else (-high, -low))
    fitting = (ends for ends in ranges if not ((scores < ends[0]) | (scores > ends[1])).any())
    return next(fitting, (-np.inf, np.inf))


def _is_scikit_learns(metric: Any) -> bool:
    return str(getattr(metric, "__module__", "")).startswith("sklearn.metrics")
