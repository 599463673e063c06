"""The commonest metrics without scikit-learn's input checks, which cost more than a cheap fit.

Each repeats scikit-learn's arithmetic in its order and precision, and so gives the same bits.
They are used only once they have agreed with the real scorer.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn import get_config, metrics
from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier

from skhpo._learners import learner_of
from skhpo._results.outcome import ONLY_METRIC
from skhpo._sklearn import calls_score_method, metric_of, named_scorers, regression_dtype

LeanScorer = Callable[[Any], dict[str, float]]


def lean_scorer(
    scorer: Any, model: Any, X: Any, y: Any, arguments: dict[str, Any], *, growing: bool
) -> LeanScorer:
    """Scores of models like `model` on these rows. Raises if some metric has no lean form."""
    is_routed = arguments and named_scorers(scorer) and get_config()["enable_metadata_routing"]
    if is_routed or arguments.keys() - {"sample_weight"}:
        raise NotImplementedError
    y, weights = np.asarray(y).reshape(len(y)), arguments.get("sample_weight")
    weights = None if weights is None else np.asarray(weights)
    parts = {}
    for name, each in (named_scorers(scorer) or {ONLY_METRIC: scorer}).items():
        if calls_score_method(each):
            metric, options, sign, method = SCORE_METHODS[type(model).score], {}, 1, "predict"
        else:
            metric, options, sign, method = metric_of(each) or (None, {}, 1, "")
        prepare, methods = LEAN_FORMS[metric]
        if options not in ({}, {"average": "binary"}) or method not in methods:
            raise NotImplementedError
        parts[name] = sign, prepare(model, y, weights), method
    responders = {method: _response(model, method, growing) for *_, method in parts.values()}

    def scores(model: Any) -> dict[str, float]:
        said = {method: respond(model, X) for method, respond in responders.items()}
        return {name: sign * float(lean(said[how])) for name, (sign, lean, how) in parts.items()}

    return scores


def _response(model: Any, method: Any, growing: bool) -> Callable[[Any, Any], Any]:
    if isinstance(method, tuple):  # the first that the model has; only AUC gets here
        method = next(name for name in method if hasattr(model, name))
        if growing and method == "decision_function":
            return learner_of(model).ranking
    return lambda model, X: getattr(model, method)(X)


def _regression(formula: Callable[..., Any], model: Any, y: Any, weights: Any) -> Any:
    def lean(predicted: Any) -> Any:
        arrays = [array for array in (y, predicted.reshape(y.shape), weights) if array is not None]
        dtype = regression_dtype(*(array.dtype for array in arrays))
        return formula(*(array.astype(dtype, copy=False) for array in arrays))

    return lean


def _mse(y: Any, predicted: Any, weights: Any = None) -> Any:
    return np.average((y - predicted) ** 2, weights=weights)


def _rmse(y: Any, predicted: Any, weights: Any = None) -> Any:
    return np.sqrt(_mse(y, predicted, weights))


def _mae(y: Any, predicted: Any, weights: Any = None) -> Any:
    return np.average(np.abs(predicted - y), weights=weights)


def _r2(y: Any, predicted: Any, weights: Any = None) -> Any:
    factor = 1.0 if weights is None else weights
    total = np.sum(factor * (y - np.average(y, weights=weights)) ** 2)
    return y.dtype.type(1) - np.sum(factor * (y - predicted) ** 2) / total if total else np.nan


def _accuracy(model: Any, y: Any, weights: Any) -> Any:
    if not is_classifier(model):  # the real metric may refuse its predictions
        raise NotImplementedError
    return lambda predicted: np.average(y == np.ravel(predicted), weights=weights)


def _binary(formula: Callable[..., Any], model: Any, y: Any, weights: Any) -> Any:
    """A metric of the confusion matrix, for labels 0 and 1 without weights."""
    if weights is not None or y.dtype.kind not in "biu" or set(np.unique(y)) != {0, 1}:
        raise NotImplementedError

    def lean(predicted: Any) -> Any:
        (tn, fp), (fn, tp) = (
            np.bincount(2 * y + predicted.reshape(y.shape), minlength=4).reshape(2, 2).tolist()
        )
        return formula(tp, fp, fn, tn) if predicted.max() == 1 and predicted.min() >= 0 else np.nan

    return lean


def _log_loss(model: Any, y: Any, weights: Any) -> Any:
    classes, codes = np.unique(y, return_inverse=True)
    rows = np.arange(len(y))

    def lean(probabilities: Any) -> Any:
        if len(classes) == 2:
            of_truth = np.where(codes, probabilities[:, 1], 1 - probabilities[:, 1])
        else:
            of_truth = probabilities[rows, codes]
        eps = np.finfo(of_truth.dtype).eps
        losses = -np.log(np.clip(of_truth, eps, 1 - eps))
        return np.average(losses, weights=weights)

    return lean


def _auc(model: Any, y: Any, weights: Any) -> Any:
    if weights is not None:  # their sums depend on the order of ties, which differs by version
        raise NotImplementedError
    is_positive = y == model.classes_[1]

    def lean(scores: Any) -> Any:
        scores = scores[:, 1] if scores.ndim == 2 else scores
        order = np.argsort(scores)[::-1]
        ends = np.append(np.flatnonzero(np.diff(scores[order])), len(scores) - 1)
        true = np.cumsum(is_positive[order])[ends]
        false = 1 + ends - true
        is_corner = np.ones(len(ends), dtype=bool)
        is_corner[1:-1] = np.logical_or(np.diff(true, 2), np.diff(false, 2))
        tpr, fpr = (np.append(0, count[is_corner]) / count[-1] for count in (true, false))
        return (
            np.sum(np.diff(fpr) * (tpr[1:] + tpr[:-1]) / 2) if np.isfinite(scores).all() else np.nan
        )

    return lean


SCORE_METHODS = {
    ClassifierMixin.score: metrics.accuracy_score,
    RegressorMixin.score: metrics.r2_score,
}
# For each metric, what prepares its lean form, and the responses that this form takes.
LEAN_FORMS: dict[Any, tuple[Callable[..., Any], list[Any]]] = {
    metrics.mean_squared_error: (partial(_regression, _mse), ["predict"]),
    metrics.root_mean_squared_error: (partial(_regression, _rmse), ["predict"]),
    metrics.mean_absolute_error: (partial(_regression, _mae), ["predict"]),
    metrics.r2_score: (partial(_regression, _r2), ["predict"]),
    metrics.accuracy_score: (_accuracy, ["predict"]),
    metrics.balanced_accuracy_score: (
        partial(_binary, lambda tp, fp, fn, tn: (tn / (tn + fp) + tp / (tp + fn)) / 2),
        ["predict"],
    ),
    metrics.f1_score: (
        partial(_binary, lambda tp, fp, fn, _: 2 * tp / (2 * tp + fp + fn)),
        ["predict"],
    ),
    metrics.precision_score: (partial(_binary, lambda tp, fp, *_: tp / (tp + fp)), ["predict"]),
    metrics.recall_score: (partial(_binary, lambda tp, fp, fn, _: tp / (tp + fn)), ["predict"]),
    metrics.log_loss: (_log_loss, ["predict_proba"]),
    metrics.roc_auc_score: (_auc, ["predict_proba", ("decision_function", "predict_proba")]),
}
