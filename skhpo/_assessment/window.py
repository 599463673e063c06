"""An estimator that trains on recent rows only."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone
from sklearn.utils import Tags, get_tags, indexable
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from skhpo._assessment.arguments import is_routing
from skhpo._sklearn import index_arguments, take_rows
from skhpo._split import PurgedTimeSeriesSplit, is_dated, last_window
from skhpo._split.lengths import read_length

METHODS = ("predict", "predict_proba", "predict_log_proba", "decision_function", "score")


def _inner_has(method: str) -> Callable[[Any], bool]:
    return lambda window: hasattr(getattr(window, "estimator_", window.estimator), method)


class TrainingWindow(MetaEstimatorMixin, BaseEstimator):
    """Fit an estimator on the latest `size` times of the rows that it is given.

    When a relation drifts, old rows mislead, and few rows are noisy. This makes the length of the
    training window a parameter, which a search can tune like any other.

    Parameters
    ----------
    estimator : estimator
        A regressor, a classifier, or a pipeline that ends in one.
    size : int, duration or None
        An integer counts distinct times, so the window of a panel has all rows of each time. A
        duration is as for :class:`PurgedTimeSeriesSplit`. None keeps all rows.
    time : str, default=None
        Where the times are: `"index"`, the name of a column or index level (for a NumPy `X`, a
        column's position), or `"rows"` for row order. By default the dates in the index of `X` or
        of `y`; failing that row order, unless the data suggests otherwise.

    Attributes
    ----------
    estimator_ : estimator
        The clone that was fitted on the window.
    first_time_ : numpy.datetime64, number or None
        The earliest time in the window; None where row order stands for time.
    classes_, n_features_in_, feature_names_in_
        Those of `estimator_`, if it has them.

    Examples
    --------
    >>> from sklearn.dummy import DummyRegressor
    >>> from skhpo import TrainingWindow
    >>> TrainingWindow(DummyRegressor(), 2).fit([[0], [0], [0]], [9, 1, 2]).predict([[0]])
    array([1.5])
    """

    def __init__(self, estimator: Any, size: Any, *, time: Any = None) -> None:
        self.estimator = estimator
        self.size = size
        self.time = time

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Fit a clone of the estimator on the window.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The data, in any row order where it has times.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
            The target.
        **params : dict
            Passed to the estimator's `fit`. Those with a value for each row are cut to the window.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        if self.size is not None:
            read_length(self.size, "size", positive=True)
        if self.time == "groups" or get_tags(self).input_tags.pairwise:
            raise ValueError(
                "TrainingWindow takes neither time='groups' nor a precomputed kernel. X must hold "
                "features, with the times in its index or in a column."
            )
        X, y = indexable(X, y)
        # A transformer in front may have stripped the index of X, but not that of y.
        dated = y if self.time is None and is_dated(y) and not is_dated(X) else X
        splitter = PurgedTimeSeriesSplit(horizon=0, max_train_size=self.size, time=self.time)
        axis, rows = splitter.labels(dated, y).axis, last_window(splitter, dated, y)
        rows = np.arange(axis.n_rows) if rows is None else rows
        params = index_arguments(X, self._routed("fit", params), rows)
        self.estimator_ = clone(self.estimator)
        self.estimator_.fit(take_rows(X, rows), None if y is None else take_rows(y, rows), **params)
        first = axis.times_as_given(axis.ranks[rows].min(keepdims=True).astype(np.intp))[0]
        self.first_time_ = None if axis.row_times is None else first
        return self

    @available_if(_inner_has("predict"))
    def predict(self, X: Any, **params: Any) -> Any:
        """Call `predict` of the fitted estimator."""
        return self._call("predict", params, X)

    @available_if(_inner_has("predict_proba"))
    def predict_proba(self, X: Any, **params: Any) -> Any:
        """Call `predict_proba` of the fitted estimator."""
        return self._call("predict_proba", params, X)

    @available_if(_inner_has("predict_log_proba"))
    def predict_log_proba(self, X: Any, **params: Any) -> Any:
        """Call `predict_log_proba` of the fitted estimator."""
        return self._call("predict_log_proba", params, X)

    @available_if(_inner_has("decision_function"))
    def decision_function(self, X: Any, **params: Any) -> Any:
        """Call `decision_function` of the fitted estimator."""
        return self._call("decision_function", params, X)

    @available_if(_inner_has("score"))
    def score(self, X: Any, y: Any = None, sample_weight: Any = None, **params: Any) -> Any:
        """Call `score` of the fitted estimator, on all the rows of `X`."""
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        return self._call("score", params | weights, X, y)

    @property
    def classes_(self) -> Any:
        return self.estimator_.classes_

    @property
    def n_features_in_(self) -> Any:
        return self.estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> Any:
        return self.estimator_.feature_names_in_

    def get_metadata_routing(self) -> Any:
        """Route the arguments of each method to the same method of the estimator."""
        mapping = MethodMapping()
        for method in ("fit", *METHODS):
            mapping.add(caller=method, callee=method)
        return MetadataRouter(owner="TrainingWindow").add(
            estimator=self.estimator, method_mapping=mapping
        )

    def __sklearn_tags__(self) -> Tags:
        tags: Tags = deepcopy(get_tags(self.estimator))
        tags.transformer_tags, tags.array_api_support = None, False
        return tags

    def _call(self, method: str, params: dict[str, Any], *data: Any) -> Any:
        check_is_fitted(self)
        return getattr(self.estimator_, method)(*data, **self._routed(method, params))

    def _routed(self, method: str, params: dict[str, Any]) -> Any:
        return process_routing(self, method, **params).estimator[method] if is_routing() else params
