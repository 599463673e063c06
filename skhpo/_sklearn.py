"""Every use of scikit-learn's private names, so that an upgrade has one file to check."""

import warnings
from collections.abc import Callable, Mapping
from copy import copy
from functools import cache, partial
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import _fit_context as fit_context
from sklearn.metrics._regression import _check_reg_targets_with_floating_dtype
from sklearn.metrics._scorer import _MultimetricScorer, _PassthroughScorer, _Scorer
from sklearn.model_selection._search import BaseSearchCV
from sklearn.utils import _safe_indexing as take_rows
from sklearn.utils import check_array
from sklearn.utils._openmp_helpers import _openmp_effective_n_threads as openmp_threads
from sklearn.utils._param_validation import HasMethods, Interval, StrOptions
from sklearn.utils.metaestimators import _safe_split as split_rows
from sklearn.utils.parallel import _FuncWrapper
from sklearn.utils.parallel import _get_threadpool_controller as threadpool_controller
from sklearn.utils.validation import _check_method_params as index_arguments
from sklearn.utils.validation import _check_sample_weight as check_weights
from sklearn.utils.validation import _num_samples as count_rows

__all__ = [
    "BaseSearchCV",
    "HasMethods",
    "Interval",
    "StrOptions",
    "check_weights",
    "count_rows",
    "fit_context",
    "index_arguments",
    "openmp_threads",
    "split_rows",
    "take_rows",
    "threadpool_controller",
]

Scorer = Callable[..., Any]
SEARCH_CONSTRAINTS: dict[str, Any] = BaseSearchCV._parameter_constraints


def search_scorer(search: Any) -> Any:
    """One callable for all of a search's metrics; also checks `refit` against their names."""
    return search._get_scorers()[0]


def check_refit_metric(search: Any, metrics: Mapping[str, Any]) -> None:
    search._check_refit_for_multimetric(metrics)


def route_search_arguments(search: Any, X: Any, params: dict[str, Any]) -> tuple[Any, Any, Any]:
    """Keyword arguments for the estimator's `fit`, the scorer and the splitter."""
    routed = search._get_routed_params_for_fit(index_arguments(X, params=params))
    return dict(routed.estimator.fit), dict(routed.scorer.score), dict(routed.splitter.split)


def route_pipeline_arguments(pipeline: Any, method: str, params: dict[str, Any]) -> Any:
    """Keyword arguments by step name and by that step's method."""
    return pipeline._check_method_params(method=method, props=params)


def call_refit(search: Any, results: dict[str, Any]) -> int:
    """The checked answer of a callable `refit`."""
    return int(search._select_best_index(search.refit, None, results))


def named_scorers(scorer: Any) -> dict[str, Any] | None:
    """The scorers of several metrics by name, or None for a plain callable."""
    return scorer._scorers if isinstance(scorer, _MultimetricScorer) else None


def scores_predictions(scorer: Any) -> bool:
    """Whether the scorer sees the estimator only through `predict` and its kin."""
    return type(scorer) is _Scorer


def metric_of(scorer: Any) -> tuple[Callable[..., float], dict[str, Any], int, Any] | None:
    """A scorer's metric, its arguments, sign and response method; None for any other callable."""
    if not isinstance(scorer, _Scorer):
        return None
    return scorer._score_func, scorer._kwargs, scorer._sign, scorer._response_method


@cache
def regression_dtype(y: Any, predicted: Any, weights: Any = None) -> Any:
    """The precision in which regression metrics work on these dtypes, which differs by version."""
    arrays = [None if dtype is None else np.ones(1, dtype) for dtype in (y, predicted, weights)]
    return _check_reg_targets_with_floating_dtype(*arrays, "uniform_average", xp=np)[2].dtype


def calls_score_method(scorer: Any) -> bool:
    return type(scorer) is _PassthroughScorer


def has_callbacks(estimator: Any) -> bool:
    return bool(getattr(estimator, "_skl_callbacks", None))


def start_callbacks(search: Any, n_subtasks: int) -> Any:
    """The root callback context, or None without callbacks."""
    if not has_callbacks(search):
        return None
    return search._init_callback_context(max_subtasks=n_subtasks)


def callback_arguments(search: Any, X: Any, y: Any, params: dict[str, Any]) -> list[dict[str, Any]]:
    """For the hooks at the beginning and at the end of a task. scikit-learn 1.9 routes nothing."""
    routed = search._get_routed_params_for_fit(params) if has_callbacks(search) else {}
    by_hook = routed.get("callback") or {}
    return [
        {"estimator": search, "X": X, "y": y, "metadata": by_hook.get(hook)}
        for hook in ("on_fit_task_begin", "on_fit_task_end")
    ]


# Fitted attributes that hold one entry per member of an ensemble.
BAGGING_MEMBERS = ("estimators_", "estimators_features_", "_seeds")
HISTOGRAM_BOOSTING_MEMBERS = ("_predictors",)

_ONLY_IN_FIT = (
    "_bin_data",
    "_check_early_stopping_loss",
    "_check_early_stopping_scorer",
    "_in_fit",
    "_raw_predict",
)


def histogram_trees(booster: Any) -> Any:
    """The trees of each round."""
    return booster._predictors


def fit_histogram_booster(
    fresh: Any,
    X: Any,
    y: Any,
    arguments: dict[str, Any],
    stops_early: bool,
    after_round: Callable[[int, Callable[[], Any]], None],
    binned: dict[str, Any],
) -> Any:
    """Fit a copy, and after each round pass on their number and a way to get the model so far.

    The only hook in its loop is the check for early stopping. Where that is off, it is switched
    on with no rows held out and a rule that never stops. The training rows' bins are taken from
    `binned`, or left there.
    """
    model = copy(fresh)

    def current() -> Any:
        other = copy(fresh)
        state = {name: value for name, value in vars(model).items() if name not in _ONLY_IN_FIT}
        vars(other).update(state | vars(fresh), do_early_stopping_=stops_early)
        for name in ("train_score_", "validation_score_"):
            setattr(other, name, np.asarray(state[name]))
        return other

    def check(own_check: Callable[..., bool], *args: Any, **kwargs: Any) -> bool:
        stops = stops_early and own_check(*args, **kwargs)
        after_round(len(model._predictors), current)
        return stops

    def bin_rows(*args: Any, is_training_data: bool) -> Any:
        own = partial(type(model)._bin_data, model, *args, is_training_data=is_training_data)
        if not is_training_data:
            return own()
        if not binned:
            binned.update(rows=own(), mapper=model._bin_mapper)
        model._bin_mapper = binned["mapper"]
        return binned["rows"]

    model._bin_data = bin_rows
    if not stops_early:
        vars(model).update(early_stopping=True, validation_fraction=None, scoring="loss")
    model._check_early_stopping_loss = partial(check, model._check_early_stopping_loss)
    model._check_early_stopping_scorer = partial(check, model._check_early_stopping_scorer)
    model.fit(X, y, **arguments)
    return current()


class HistogramPredictions:
    """Raw predictions of a growing histogram booster, to which only new trees are added."""

    def __init__(self) -> None:
        self._sums: dict[int, tuple[Any, Any, int]] = {}  # prepared rows, sums, rounds; by input

    def attach(self, model: Any) -> Any:
        """A copy of `model` that predicts from here."""
        other = copy(model)
        other._raw_predict = partial(self._raw_predict, model)
        return other

    def _raw_predict(self, model: Any, X: Any) -> Any:
        if id(X) in self._sums:
            rows, sums, done = self._sums[id(X)]
            model._predict_iterations(rows, model._predictors[done:], sums, False, openmp_threads())
        else:
            rows, sums = model._preprocess_X(X, reset=False), model._raw_predict(X)
        self._sums[id(X)] = rows, sums, len(model._predictors)
        return sums.copy(order="F")


def check_parameters(estimator: Any) -> None:
    estimator._validate_params()


def decompose_fully(pca: Any, X: Any) -> tuple[Any, Any]:
    """The fitted PCA and, where its solver finds them, the left singular vectors."""
    return pca, pca._fit(X)[0]


def finish_pca(pca: Any, left_vectors: Any, X: Any) -> Any:
    """The rest of `fit_transform`, for a PCA that has its fitted attributes already."""
    U = None if left_vectors is None else left_vectors[:, : pca.n_components_].copy("K")
    dtype = pca.components_.dtype
    pca._fit = lambda X: (U, pca.singular_values_, None, check_array(X, dtype=dtype), False, np)
    try:
        return pca.fit_transform(X)
    finally:
        del pca._fit


def searches_by_tree(neighbors: Any) -> bool:
    return bool(neighbors._fit_method != "brute")


def neighbor_targets(neighbors: Any) -> Any:
    return neighbors._y


def with_current_settings(function: Callable[..., Any]) -> Any:
    """`function`, run under this thread's configuration and warning filters wherever it runs."""
    return _FuncWrapper(function).with_config_and_warning_filters(get_config(), warnings.filters)
