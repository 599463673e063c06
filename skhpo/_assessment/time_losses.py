"""A scoring metric's loss at each time, which a test of forecasts needs."""

from collections.abc import Callable
from functools import partial, wraps
from inspect import signature
from typing import Any

import numpy as np
from sklearn import metrics

from skhpo._arrays import Floats, Indices
from skhpo._sklearn import index_arguments, metric_of, take_rows


def _by_row(metric: Any, y: Any, predicted: Any, classes: Any, **options: Any) -> Any:
    """With rows and outputs swapped, a regression metric's "raw values" are one per row."""
    swapped = (np.reshape(np.asarray(values, float), (len(y), -1)).T for values in (y, predicted))
    return metric(*swapped, multioutput="raw_values", **options)


def _zero_one(y: Any, predicted: Any, classes: Any) -> Any:
    return (np.reshape(y, (len(y), -1)) != np.reshape(predicted, (len(y), -1))).any(axis=1)


def _truth_and_probabilities(y: Any, predicted: Any, classes: Any) -> tuple[Any, Any]:
    both = np.column_stack([1 - predicted, predicted]) if predicted.ndim == 1 else predicted
    return np.reshape(y, (-1, 1)) == classes, both


def _log_loss(y: Any, predicted: Any, classes: Any) -> Any:
    truth, probabilities = _truth_and_probabilities(y, predicted, classes)
    eps = np.finfo(probabilities.dtype).eps
    return -np.log(np.clip((truth * probabilities).sum(axis=1), eps, 1 - eps))


def _brier(y: Any, predicted: Any, classes: Any) -> Any:
    truth, probabilities = _truth_and_probabilities(y, predicted, classes)
    return np.square(truth - probabilities).sum(axis=1) / (2 if len(classes) == 2 else 1)


# The common metrics need no call per time. A root orders forecasts as its square does.
_ROW_LOSSES: dict[Any, tuple[str, Callable[..., Any]]] = {
    metric: (name, partial(_by_row, squared or metric))
    for metric, name, squared in [
        (metrics.mean_squared_error, "squared error", None),
        (metrics.root_mean_squared_error, "squared error", metrics.mean_squared_error),
        (metrics.mean_squared_log_error, "squared log error", None),
        (metrics.root_mean_squared_log_error, "squared log error", metrics.mean_squared_log_error),
        (metrics.mean_absolute_error, "absolute error", None),
        (metrics.mean_absolute_percentage_error, "absolute relative error", None),
        (metrics.mean_pinball_loss, "pinball loss", None),
    ]
} | {
    metrics.accuracy_score: ("error rate", _zero_one),
    metrics.zero_one_loss: ("error rate", _zero_one),
    metrics.log_loss: ("log loss", _log_loss),
    metrics.brier_score_loss: ("Brier score", _brier),
}
_OTHER_MEANS_OF_LOSSES = (
    metrics.hamming_loss,
    metrics.hinge_loss,
    metrics.mean_gamma_deviance,
    metrics.mean_poisson_deviance,
    metrics.mean_tweedie_deviance,
    metrics.top_k_accuracy_score,
)


class TimeLoss:
    """The loss behind a scorer. A user's own metric must prove on the data that it has one."""

    def __init__(self, scorer: Any, metric_name: str) -> None:
        self._scorer, self._metric_name = scorer, metric_name
        self._parts = metric_of(scorer)
        self.name, self._row_loss = f"the loss behind {metric_name}", None
        if self._parts is None:
            return
        metric, options, _, _ = self._parts
        if metric in _ROW_LOSSES and options.keys() <= {"alpha"}:
            self.name, self._row_loss = _ROW_LOSSES[metric]
        elif getattr(metric, "__module__", "").startswith("sklearn.metrics") and (
            metric not in _ROW_LOSSES and metric not in _OTHER_MEANS_OF_LOSSES
        ):
            raise self._no_loss()

    def per_time(
        self, estimator: Any, X: Any, y: Any, ranks: Indices, arguments: dict[str, Any]
    ) -> tuple[Floats, Floats]:
        """The mean loss, and the mean weight, of the rows at each distinct rank in order."""
        _, time_of_row, sizes = np.unique(ranks, return_inverse=True, return_counts=True)
        weights = np.asarray(arguments.get("sample_weight", np.ones(len(ranks))), dtype=float)
        totals = np.bincount(time_of_row, weights).astype(float)
        counts = totals > 0
        losses = np.zeros(len(sizes))
        if self._row_loss is not None:
            assert self._parts is not None
            predicted, classes = self._response(estimator, X, y), getattr(estimator, "classes_", 0)
            by_row = self._row_loss(np.asarray(y), predicted, classes, **self._parts[1])
            losses[counts] = np.bincount(time_of_row, weights * by_row)[counts] / totals[counts]
        else:
            rows = np.split(np.argsort(time_of_row, kind="stable"), np.cumsum(sizes)[:-1])
            weighed = [own for own, count in zip(rows, counts, strict=True) if count]
            score = self._score_of_rows(estimator, X, y, arguments)
            losses[counts] = self._from_scores(score, weighed, totals[counts])
        return losses, totals / sizes

    def _from_scores(
        self, score: Callable[[Any], float], rows: list[Indices], totals: Floats
    ) -> Floats:
        """Losses from each time's score, if they, or their squares, average to that of all."""
        whole = -score(np.sort(np.concatenate(rows)))
        try:
            losses = -np.array([score(own) for own in rows], dtype=float)
        except (ValueError, ZeroDivisionError) as error:
            raise self._no_loss() from error
        for power in (1, 2) if whole > 0 else (1,):
            if np.isclose(np.average(losses**power, weights=totals), whole**power, 1e-5, 0):
                return np.asarray(losses**power)
        raise self._no_loss()

    def _score_of_rows(
        self, estimator: Any, X: Any, y: Any, arguments: dict[str, Any]
    ) -> Callable[[Any], float]:
        if self._parts is None:
            return lambda rows: self._scorer(
                estimator,
                take_rows(X, rows),
                None if y is None else take_rows(y, rows),
                **index_arguments(X, arguments, rows),
            )
        metric, options, sign, _ = self._parts
        if metric in (*_ROW_LOSSES, *_OTHER_MEANS_OF_LOSSES) and (
            "labels" in signature(metric).parameters
        ):
            options = {"labels": estimator.classes_} | options  # one time may lack some classes
        predicted = self._response(estimator, X, y)
        return lambda rows: (
            sign
            * metric(
                take_rows(y, rows),
                take_rows(predicted, rows),
                **options | index_arguments(X, arguments, rows),
            )
        )

    def _response(self, estimator: Any, X: Any, y: Any) -> Any:
        """What the scorer hands to its metric: predictions, probabilities or decision values."""
        assert self._parts is not None
        metric, options, _, method = self._parts
        responses = []

        @wraps(metric)  # the scorer reads pos_label from the signature
        def record(y: Any, response: Any, **options: Any) -> float:
            responses.append(response)
            return 0.0

        metrics.make_scorer(record, response_method=method, **options)(estimator, X, y)
        return responses[0]

    def _no_loss(self) -> ValueError:
        return ValueError(
            "On time-ordered splits the baseline is compared by its loss at each time, and the "
            f"metric {self._metric_name!r} is not a mean of such losses. Set scoring= on the "
            "search, or here, to one that is, such as 'neg_mean_squared_error', "
            "'neg_mean_absolute_error', 'neg_log_loss' or 'accuracy'."
        )
