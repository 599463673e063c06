"""Predictions for the test rows of a search's own splits."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from skhpo._arrays import Indices, as_array
from skhpo._search.checks.names import configured
from skhpo._search.predicting.rerun import Rerun

METHODS = ("predict", "predict_proba", "predict_log_proba", "decision_function", "score_samples")
# What a method says of a class that was not among the training rows.
UNSEEN_CLASS = {"predict_proba": 0.0, "predict_log_proba": -np.inf}


@dataclass(frozen=True, eq=False)
class OutOfFold:
    """What `out_of_fold` returns.

    Attributes
    ----------
    predictions : dict of ndarrays
        One entry for each candidate, split and test row, in that order. `index` is the row of
        `cv_results_`, `row` the position in `X`, and `split` the number of the split.
        `prediction` has one column for each class or output, if there are several.
    estimators : list
        The fitted model of each split. If `index` was a list, one such list for each entry.
    classes : ndarray or None
        For a classifier, the sorted labels of `y`, which name the columns of probabilities.
    """

    predictions: dict[str, NDArray[Any]]
    estimators: list[Any] = field(repr=False)
    classes: NDArray[Any] | None


class OutOfFoldMixin:
    def out_of_fold(
        self: Any, X: Any, y: Any = None, index: Any = None, method: str = "predict", **params: Any
    ) -> OutOfFold:
        """Fit candidates on the search's own splits and seeds, and predict the test rows.

        Scoring a split's predictions gives its score in `cv_results_`. The winner was picked on
        these rows, so they flatter it just as `best_score_` does. See :doc:`/ensembles`.

        Parameters
        ----------
        X, y : array-like
            The data that `fit` got. Other data is refused.
        index : int, list of int or boolean mask, default=None
            Rows of `cv_results_`; None is the winner. A candidate that racing dropped is fitted
            on all splits too. A row of Hyperband gets the resource that it had.
        method : str, default="predict"
            Or "predict_proba", "predict_log_proba", "decision_function" or "score_samples".
        **params : dict
            The further arguments that `fit` got, such as `groups` and `sample_weight`.

        Returns
        -------
        result : object
            `predictions` is a dict of the arrays `index`, `row` (the position in `X`), `split`
            and `prediction`. `estimators` lists the fitted model of each split, or holds one such
            list for each entry of `index`. `classes` names the columns of probabilities.
        """
        check_is_fitted(self)
        if method not in METHODS:
            raise ValueError(f"method must be one of {METHODS}; got {method!r}.")
        chosen = _choose(self, index)
        rerun = Rerun(self, X, y, params)
        indices = np.atleast_1d(chosen)
        rows = [self._record.rows[each] for each in indices]
        for each, row in zip(indices, rows, strict=True):
            if not hasattr(configured(rerun.problem.estimator, row.params), method):
                raise AttributeError(f"Row {each} of cv_results_, {row.params}, has no {method}.")
        y = rerun.problem.y
        classes = np.unique(as_array(y)) if is_classifier(self) else None
        answers = rerun.ask(rows, partial(_with_model, method, classes), raises=True)
        tests = [split.test for split in rerun.plan.splits]
        splits = np.repeat(np.arange(len(tests)), list(map(len, tests)))
        predictions = {
            "index": np.repeat(indices, len(splits)),
            "row": np.tile(np.concatenate(tests), len(rows)),
            "split": np.tile(splits, len(rows)),
            "prediction": _join([output for each in answers for _, output in each], method),
        }
        estimators = [[model for model, _ in each] for each in answers]
        return OutOfFold(predictions, estimators if chosen.ndim else estimators[0], classes)


def by_class(output: Any, own: Any, classes: NDArray[Any], unseen: float) -> NDArray[Any]:
    """Spread the columns of a model's `own` classes over all `classes`."""
    output = np.asarray(output)
    columns = np.full((len(output), len(classes)), unseen, dtype=np.result_type(output, np.float32))
    columns[:, np.searchsorted(classes, np.asarray(own).astype(classes.dtype))] = output
    return columns


def _choose(search: Any, index: Any) -> Indices:
    """The rows of `cv_results_` that `index` names; without a dimension if it is one number."""
    if index is None and (index := getattr(search, "best_index_", None)) is None:
        raise ValueError(
            "The search has several metrics and no winner. Name rows of cv_results_ with index=."
        )
    n_rows = len(search._record)
    try:
        chosen = np.asarray(np.arange(n_rows)[np.asarray(index)])
    except IndexError:
        chosen = np.empty(0, dtype=np.intp)
    if chosen.ndim > 1 or not chosen.size:
        raise ValueError(
            f"index must name some of the {n_rows} rows of cv_results_, as an integer, a list of "
            f"integers or a boolean mask; got {index!r}."
        )
    return chosen


def _with_model(method: str, classes: Any, model: Any, X: Any) -> tuple[Any, NDArray[Any]]:
    output = getattr(model, method)(X)
    if classes is None or method not in UNSEEN_CLASS:
        return model, as_array(output)
    spread = partial(by_class, classes=classes, unseen=UNSEEN_CLASS[method])
    if isinstance(output, list):  # one table for each output
        return model, np.stack(list(map(spread, output, model.classes_, strict=True)), axis=1)
    # With several labels for each row, the columns are those of `y` and not its values.
    is_multilabel = not np.isin(model.classes_, classes).all()
    return model, np.asarray(output) if is_multilabel else spread(output, model.classes_)


def _join(outputs: list[NDArray[Any]], method: str) -> NDArray[Any]:
    if len(shapes := {output.shape[1:] for output in outputs}) > 1:
        raise ValueError(
            f"{method} gave rows of different shapes, {sorted(shapes)}, as it does where a "
            "training set lacks a class, or candidates differ in their number of components. Ask "
            "for one candidate at a time, or use 'predict' or a classifier's 'predict_proba'."
        )
    return np.concatenate(outputs)
