"""Fit one model on each outer training set, and keep what it says about the test rows."""

import warnings
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from itertools import batched
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone, is_classifier
from sklearn.utils import get_tags
from sklearn.utils.parallel import Parallel, delayed

from skhpo._analysis.score_names import is_search
from skhpo._arrays import Fold, Indices, as_array
from skhpo._assessment.arguments import (
    Arguments,
    for_fit,
    for_splitter,
    is_tuned,
    search_in,
)
from skhpo._assessment.design import Design
from skhpo._assessment.metric import Metric
from skhpo._assessment.window import TrainingWindow
from skhpo._learners import parts_of
from skhpo._search.base import FoldSearchCV
from skhpo._search.predicting.ensemble import SearchEnsemble
from skhpo._sklearn import index_arguments, metric_of, split_rows
from skhpo._split import last_window

RESPONSE_METHODS = ("predict", "predict_proba", "decision_function")
Outputs = dict[str, NDArray[Any]]  # by response method, with one entry for each test row


class Fit(NamedTuple):
    """One model on one outer split."""

    outputs: Outputs
    scores: list[float]  # by metric; empty where the forecasts are pooled first
    search: Any  # the fitted search, if one ran on this split
    estimator: Any  # kept only for a scorer that needs more than the outputs


class Replay:
    """Stands in for fitted estimators, and answers a scorer with the outputs stored for `X`."""

    def __init__(self, model: Any, classes: Any, X: Any, outputs: Outputs) -> None:
        self._model, self.classes_, self._X, self._outputs = model, classes, X, outputs

    def __sklearn_tags__(self) -> Any:
        return get_tags(self._model)

    def __getattr__(self, method: str) -> Any:
        if method not in self._outputs:
            raise AttributeError(method)

        def respond(X: Any) -> Any:
            if X is not self._X:
                raise TypeError("There are no outputs for other data.")
            return self._outputs[method].copy()

        respond.__name__ = method  # scikit-learn's scorers read it
        return respond


def classes_of(model: Any, y: Any) -> Any:
    """The classes of all rows, since an early training set may lack some."""
    return np.unique(y) if is_classifier(model) and as_array(y).ndim == 1 else None


def score_or_nan(scorer: Any, *data: Any, **arguments: Any) -> float:
    """A score, or NaN where the metric is undefined, as AUC is on one class."""
    with warnings.catch_warnings(action="ignore"):
        try:
            return float(scorer(*data, **arguments))
        except ValueError, ZeroDivisionError:
            return np.nan


def fit_splits(
    model: Any,
    design: Design,
    metrics: Sequence[Metric],
    *,
    method: str = "predict",
    retune_every: int = 1,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> list[Fit]:
    """A failed fit raises: a mean over only the splits that worked would flatter the model."""
    methods = RESPONSE_METHODS if design.is_pooled else (method,)
    is_in_order = np.array_equal(design.axis.ranks, np.arange(design.axis.n_rows))
    data = design.X, design.y, design.params
    fitter = _Fitter(model, *data, metrics, methods, design.is_pooled, is_in_order)
    runs = Parallel(n_jobs=n_jobs, verbose=verbose)(
        map(delayed(fitter.run), batched(design.splits, retune_every, strict=False))
    )
    return [fit for run in runs for fit in run]


def pool_outputs(fits: Sequence[Fit]) -> Outputs:
    """The outputs of all splits in turn, for the methods that answered alike on each."""
    pooled = {}
    for method, first in fits[0].outputs.items():
        parts = [fit.outputs[method] for fit in fits if method in fit.outputs]
        if len(parts) == len(fits) and all(part.shape[1:] == first.shape[1:] for part in parts):
            pooled[method] = np.concatenate(parts)
    return pooled


@dataclass(frozen=True)
class _Fitter:
    model: Any
    X: Any
    y: Any
    params: Arguments
    metrics: Sequence[Metric]
    methods: Sequence[str]
    is_pooled: bool
    is_in_order: bool  # whether each row is one time, in time order

    def run(self, splits: Sequence[Fold]) -> list[Fit]:
        """A search runs on the first split, and its winner is refitted on the others."""
        fits, search = [], None
        for train, test in splits:
            if search is None:
                estimator = self._fit(self.model, train)
            else:
                # The winner's own parameters include the seeds and rounds of the search's refit.
                train = self._refit_rows(train)
                estimator = self._refit(search, train)
            if has_searched := search is None and is_tuned(self.model):
                search, estimator = estimator, getattr(estimator, "best_estimator_", estimator)
            if not self.is_in_order:
                _refuse_window_by_rows(estimator)
            fits.append(self._test(estimator, train, test, search if has_searched else None))
        return fits

    def _fit(self, model: Any, rows: Indices) -> Any:
        X, y = split_rows(model, self.X, self.y, rows)
        fitted = clone(model)
        arguments = self._on(rows, for_fit(model, self.params))
        fitted.fit(*((X,) if y is None else (X, y)), **arguments)
        return fitted

    def _refit(self, tuned: Any, rows: Indices) -> Any:
        """A search's winner, or an ensemble's members with their weights, fitted on other rows."""
        if is_search(tuned):
            return self._fit(tuned.best_estimator_, rows)
        ensemble = copy(tuned)
        ensemble.estimators_ = [self._fit(member, rows) for member in tuned.estimators_]
        return ensemble

    def _refit_rows(self, train: Indices) -> Indices:
        """Our searches refit on the last window of a rolling splitter."""
        if not isinstance(search := search_in(self.model), FoldSearchCV):
            return train
        cv, data = search.cv, split_rows(self.model, self.X, self.y, train)
        window = last_window(cv, *data, **self._on(train, for_splitter(cv, self.params)))
        return train if window is None else train[window]

    def _test(self, estimator: Any, train: Indices, test: Indices, search: Any) -> Fit:
        X, y = split_rows(estimator, self.X, self.y, test, train)
        classes = classes_of(estimator, self.y)
        outputs = {}
        for method in self.methods:
            is_wanted = method == "predict" or classes is not None or not self.is_pooled
            if is_wanted and hasattr(estimator, method):
                outputs[method] = np.asarray(getattr(estimator, method)(X))
        if "predict_proba" in outputs and classes is not None:
            own_columns = np.asarray(estimator.classes_)[:, None] == classes
            outputs["predict_proba"] = outputs["predict_proba"] @ own_columns
        calls = [(metric.scorer, self._on(test, metric.arguments)) for metric in self.metrics]
        if not self.is_pooled:
            data = (X,) if y is None else (X, y)
            scores = [float(scorer(estimator, *data, **own)) for scorer, own in calls]
            return Fit(outputs, scores, search, None)
        # Hundreds of fitted forests would fill the memory, so keep one only if it is needed.
        replay = Replay(estimator, classes, X, outputs)
        is_needed = not all(_replays(scorer, estimator, replay, X, y, own) for scorer, own in calls)
        return Fit(outputs, [], search, estimator if is_needed else None)

    def _on(self, rows: Indices, arguments: Mapping[str, Any] | None) -> Arguments:
        return dict(index_arguments(self.X, arguments or {}, rows))


def _refuse_window_by_rows(fitted: Any) -> None:
    if isinstance(fitted, SearchEnsemble):
        for member in fitted.estimators_:
            _refuse_window_by_rows(member)
    for part in parts_of(fitted, fitted.get_params()).values():
        if isinstance(part, TrainingWindow) and getattr(part, "first_time_", 0) is None:
            raise ValueError(
                "A TrainingWindow found no times and took the last rows, but the rows are not one "
                "for each time, in order. Put the times in the index or a column of X, name them "
                "with its time=, and wrap the whole pipeline in it."
            )


def _replays(scorer: Any, estimator: Any, replay: Replay, X: Any, y: Any, own: Arguments) -> bool:
    """Whether the scorer gives the same score from the stored outputs as from the estimator."""
    if parts := metric_of(scorer):
        return any(hasattr(replay, method) for method in np.atleast_1d(parts[3]))
    try:
        replayed = score_or_nan(scorer, replay, X, y, **own)
    except AttributeError, TypeError:
        return False
    real = score_or_nan(scorer, estimator, X, y, **own)
    return bool(np.isclose(replayed, real, atol=0, equal_nan=True))
