"""A weighted average of a search's best and most different candidates."""

import warnings
from copy import copy, deepcopy
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn import get_config
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    MetaEstimatorMixin,
    RegressorMixin,
    clone,
    is_classifier,
    is_regressor,
)
from sklearn.exceptions import FitFailedWarning
from sklearn.utils import Tags, get_tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from skhpo._analysis.ensemble.selection import fit_scale, select_weights
from skhpo._analysis.ensemble.shortlist import shortlist
from skhpo._arrays import Floats, as_array
from skhpo._evaluation.training import refit
from skhpo._results.record import Row
from skhpo._search.base import COUNT, FoldSearchCV
from skhpo._search.predicting.ensemble_metric import Judge, Objective
from skhpo._search.predicting.out_of_fold import by_class
from skhpo._search.predicting.rerun import Rerun
from skhpo._sklearn import fit_context, search_scorer
from skhpo._split import last_window

# Candidates beyond `max_members` still give the selection a choice.
LEAST_SHORTLIST = 10


class SearchEnsemble(MetaEstimatorMixin, BaseEstimator):
    """Run a search, and average the candidates that predict best together.

    It shortlists strong and different candidates, among them the best of each family of models,
    and weights them by greedy forward selection on their out-of-fold predictions. It is a
    classifier or a regressor, as the search's estimator is. See :doc:`/ensembles`.

    Parameters
    ----------
    search : estimator
        Any of the four searches. It is cloned and fitted, and supplies the splits, the metric,
        the seeds and the workers.
    max_members : int, default=10
        The most models that the ensemble may hold.

    Attributes
    ----------
    search_ : estimator
        The fitted search.
    estimators_ : list of estimators
        The members, heaviest first, each fitted as the search refits its winner.
    weights_ : ndarray of shape (n_members,)
        The members' weights, which are positive and sum to 1.
    indices_ : ndarray of shape (n_members,)
        The members' rows in `search_.cv_results_`.
    classes_ : ndarray of shape (n_classes,)
        A classifier's labels.
    n_features_in_ : int
        The number of features, if the members report it.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if the members report them.

    Notes
    -----
    There is no `best_score_`. The members and their weights were chosen on the search's test rows,
    so any score on those rows would be too good. Use :func:`nested_cross_validate`, or new rows.

    References
    ----------
    Caruana, Niculescu-Mizil, Crew and Ksikes (2004). Ensemble selection from libraries of models.
    International Conference on Machine Learning.

    Guo, Pleiss, Sun and Weinberger (2017). On calibration of modern neural networks. International
    Conference on Machine Learning.
    """

    _parameter_constraints: dict[str, Any] = {"search": [FoldSearchCV], "max_members": [COUNT]}

    def __init__(self, search: Any, max_members: int = 10) -> None:
        self.search = search
        self.max_members = max_members

    @fit_context(prefer_skip_nested_validation=False)
    def fit(self, X: Any, y: Any, **params: Any) -> Self:
        """Run the search, choose the members and their weights, and fit the members.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Whatever the search takes.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The target. Only a regressor may have several outputs.
        **params : dict
            Passed to the search's `fit`.

        Returns
        -------
        self : object
            The fitted ensemble.
        """
        if hasattr(self, "estimators_"):
            delattr(self, "estimators_")
        self._check_task(y)
        # Each fit on all rows gets a copy, which a step with `copy=False` may overwrite.
        search = self.search_ = clone(self.search).fit(deepcopy(X), y, **params)
        record = search._record
        if record.objective is None or not hasattr(search, "best_index_"):
            raise ValueError(
                "The search has several metrics, and the ensemble must know which to improve. "
                "Name it with the search's refit or rank_by. The search's results are in search_."
            )
        if is_classifier(self):
            self.classes_ = np.unique(as_array(y))
        rerun = Rerun(search, X, y, params)
        listed = shortlist(record, search.best_index_, max(self.max_members, LEAST_SHORTLIST))
        rows = {index: _at_full_resource(search, index) for index in listed}
        judge = Judge(rerun, self._classes)
        outputs, scales = self._predict_out_of_fold(rerun, rows, judge)
        weights = select_weights(list(outputs.values()), judge.loss, self.max_members)
        if judge.prefers_winner(np.tensordot(weights, list(outputs.values()), 1)):
            weights = np.eye(len(weights))[0]
        order = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
        self.indices_, self.weights_ = np.array(list(outputs))[order], weights[order]
        self._scales = [scales.get(index) for index in self.indices_]
        self.estimators_ = [_fit_member(rerun, index, rows[index]) for index in self.indices_]
        return self

    def predict(self, X: Any) -> Any:
        """The weighted mean of the members' predictions, or the most probable class.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Whatever the members take.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_outputs)
            The predictions.
        """
        check_is_fitted(self)
        if not is_classifier(self):
            return self._average(X)
        if len(self.estimators_) == 1:  # it may have a threshold of its own
            return as_array(self.estimators_[0].predict(X))
        return self.classes_[self._average(X).argmax(axis=1)]

    @available_if(is_classifier)
    def predict_proba(self, X: Any) -> Floats:
        """The weighted mean of the members' probabilities.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Whatever the members take.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The probabilities, in the order of `classes_`.
        """
        check_is_fitted(self)
        return self._average(X)

    def score(self, X: Any, y: Any, **params: Any) -> float:
        """Score by the metric that the search optimises, as the search's own `score` does.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows that the ensemble was not fitted on.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            Their target.
        **params : dict
            Passed to the scorer, such as `sample_weight`.

        Returns
        -------
        float
            The score. If the search has no `scoring`, it is the accuracy or R².
        """
        check_is_fitted(self)
        search = self.search_
        if get_config()["enable_metadata_routing"]:
            params = dict(process_routing(search, "score", **params).scorer["score"])
        objective = Objective.of(search_scorer(search), search._record.objective, params)
        plain: Any = copy(self)  # for a scorer that calls `score` in its turn
        mixin = ClassifierMixin if is_classifier(self) else RegressorMixin
        plain.score = partial(mixin.score, self)
        return objective(plain, X, y, objective.arguments)

    @property
    def n_features_in_(self) -> Any:
        return self.estimators_[0].n_features_in_

    @property
    def feature_names_in_(self) -> Any:
        return self.estimators_[0].feature_names_in_

    def get_metadata_routing(self) -> Any:
        """Say that the arguments of `fit` and `score` go where the search sends them."""
        mapping = MethodMapping().add(caller="fit", callee="fit")
        mapping.add(caller="score", callee="score")
        router = MetadataRouter(owner=type(self).__name__)
        return router.add(search=self.search, method_mapping=mapping)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "estimators_")

    def __sklearn_tags__(self) -> Tags:
        tags = deepcopy(get_tags(self.search))
        tags.transformer_tags, tags.target_tags.required = None, True
        if tags.classifier_tags:
            tags.classifier_tags.multi_label = tags.target_tags.multi_output = False
        return tags

    @property
    def _classes(self) -> Any:
        return self.classes_ if is_classifier(self) else None

    def _check_task(self, y: Any) -> None:
        if not (is_classifier(self) or is_regressor(self)):
            raise ValueError(
                "SearchEnsemble averages classifiers or regressors, but the search's estimator, "
                f"{self.search.estimator!r}, is neither. If the space chooses the last step of a "
                "pipeline, put any one of the models there."
            )
        if y is None:
            raise ValueError("SearchEnsemble requires y to be passed, but the target y is None.")
        if is_classifier(self) and (shape := as_array(y).shape)[1:]:
            raise ValueError(
                f"SearchEnsemble takes one class for each row, but y has the shape {shape}. For "
                "several outputs, wrap the ensemble in MultiOutputClassifier."
            )

    def _predict_out_of_fold(
        self, rerun: Rerun, rows: dict[int, Row], judge: Judge
    ) -> tuple[dict[int, Floats], dict[int, float]]:
        """By row of `cv_results_`, what is to be averaged, and the scale of any margins."""
        respond = partial(_respond, self._classes)
        answers = rerun.ask(list(rows.values()), respond, raises=rerun.problem.raises)
        outputs: dict[int, Floats] = {}
        scales = {}
        for (index, row), by_split in zip(rows.items(), answers, strict=True):
            if None in by_split:  # racing had spared it that split, or the scorer that method
                if not outputs:  # the winner: let its error show
                    rerun.ask([row], respond, raises=True)
                message = f"The ensemble leaves out {row.params}, which failed on some split."
                warnings.warn(message, FitFailedWarning, stacklevel=4)
                continue
            outputs[index] = np.concatenate([output for output, _ in by_split])
            if by_split[0][1]:
                scales[index] = fit_scale(outputs[index], judge.loss)
                outputs[index] = softmax(scales[index] * outputs[index], axis=1)
        return outputs, scales

    def _average(self, X: Any) -> Floats:
        total: Any = 0.0
        for model, weight, scale in zip(self.estimators_, self.weights_, self._scales, strict=True):
            output, _ = _respond(self._classes, model, deepcopy(X))
            total += weight * (output if scale is None else softmax(scale * output, axis=1))
        return np.asarray(total)


def _respond(classes: Any, model: Any, X: Any) -> tuple[Floats, bool]:
    """A model's predictions, probabilities or margins by class, and whether they are margins."""
    if classes is None:
        return as_array(model.predict(X)).astype(float), False
    if hasattr(model, "predict_proba"):
        return by_class(model.predict_proba(X), model.classes_, classes, 0).astype(float), False
    by_pairs = len(model.classes_) > 2 and any(
        isinstance(value, str) and value == "ovo" for value in model.get_params().values()
    )
    if by_pairs or not hasattr(model, "decision_function"):  # a vote for one class
        return (as_array(model.predict(X))[:, None] == classes).astype(float), True
    margins = as_array(model.decision_function(X)).astype(float)
    margins = np.column_stack([-margins, margins]) if margins.ndim == 1 else margins
    return by_class(margins, model.classes_, classes, -np.inf), True


def _at_full_resource(search: Any, index: int) -> Row:
    """The row, with as much of the resource as the winner had: Hyperband may have given it less."""
    rows: list[Row] = search._record.rows
    row, full = rows[index], rows[search.best_index_].resource
    if row.resource == full:
        return row
    grown = {search.resource: full} if search.resource in row.params else {}
    return replace(row, params=row.params | grown, resource=full)


def _fit_member(rerun: Rerun, index: int, row: Row) -> Any:
    search = rerun.search
    if search.refit and index == search.best_index_:
        return search.best_estimator_
    request = rerun.requests([row])[0][0]
    window = last_window(search.cv, rerun.X, rerun.problem.y, rerun.split_params.get("groups"))
    return refit(rerun.planner(), deepcopy(rerun.X), request, request.split.seed, window)
