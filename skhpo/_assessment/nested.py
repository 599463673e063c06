"""Assess a whole tuning procedure on rows that it never saw."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier
from sklearn.model_selection import check_cv, cross_validate
from sklearn.pipeline import Pipeline
from sklearn.utils import indexable

from skhpo._analysis.edges import find_edges, ordered_ranges
from skhpo._arrays import Fold
from skhpo._assessment import arguments
from skhpo._assessment.forecast_tests import diebold_mariano
from skhpo._assessment.leaks import refuse_fixed_validation_set, refuse_leaking_splits
from skhpo._assessment.metric import choose_metric, portable_scorer
from skhpo._assessment.resampled_t import corrected_resampled_t
from skhpo._assessment.result import NestedResult
from skhpo._assessment.time_losses import TimeLoss
from skhpo._assessment.timeline import find_timeline
from skhpo._checks import check_confidence
from skhpo._sklearn import count_rows, split_rows
from skhpo._split import as_purged, is_dated

DATES_NOTE = (
    "Dates: X is indexed by dates, which neither splitter reads. If the model is to "
    "forecast, these scores may be far too good: use PurgedTimeSeriesSplit at both levels."
)
WEIGHTS_NOTE = (
    "Weights: as in cross_validate, sample_weight reached the searches but not the outer "
    "scores. To weigh those, enable metadata routing and request it for the scorer."
)


def nested_cross_validate(
    search: Any,
    X: Any,
    y: Any = None,
    *,
    cv: Any,
    baseline: Any = None,
    scoring: Any = None,
    groups: Any = None,
    params: dict[str, Any] | None = None,
    method: str = "predict",
    confidence: float = 0.95,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> NestedResult:
    """Run a search on each outer training set, and score its winner on the outer test set.

    A search's own `best_score_` is too good, since the winner was picked for it. This estimates
    how well tuning and refitting do on new data. A design that leaks is refused before any fit:
    see :doc:`/nested`.

    Parameters
    ----------
    search : search estimator
        One of skhpo's searches or scikit-learn's, with `refit` on. It is cloned for each split.
    X : array-like of shape (n_samples, n_features)
        The data.
    y : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
        The target, if any.
    cv : int, splitter or iterable of splits
        The outer splits. They are drawn once.
    baseline : estimator, default=None
        Fitted and scored on the same splits, and compared: by :func:`diebold_mariano` on the
        metric's loss per time if they are time-ordered, otherwise by the corrected resampled
        t-test. It may be a search itself.
    scoring : str or callable, default=None
        The metric to assess by. By default the one that chooses the search's winner.
    groups : array-like of shape (n_samples,) or (n_samples, 2), default=None
        Given to each splitter that uses it, with metadata routing on or off.
    params : dict, default=None
        As for :func:`~sklearn.model_selection.cross_validate`. The baseline gets those that it
        can take.
    method : {"predict", "predict_proba"}, default="predict"
        How the out-of-fold predictions are made. Probabilities have a column for each class of
        `y`, in sorted order.
    confidence : float, default=0.95
        Level of the intervals.
    n_jobs : int, default=None
        How many outer splits run at once. The search's own `n_jobs` usually balances better.
    verbose : int, default=0
        As for :func:`~sklearn.model_selection.cross_validate`.

    Returns
    -------
    result : NestedResult
        With `outer_scores`, `inner_scores`, `optimism`, `best_params`, `predictions`,
        `interval` and `comparison`. It prints as a report.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from sklearn.model_selection import GridSearchCV
    >>> from skhpo import nested_cross_validate
    >>> search = GridSearchCV(Ridge(), {"alpha": [0.001, 0.1, 10.0]}, cv=3)
    >>> result = nested_cross_validate(search, *load_diabetes(return_X_y=True), cv=4)
    >>> round(result.mean_score, 2)
    0.48
    """
    _check_options(search, method, confidence)
    X, y = indexable(X, y)
    params = arguments.gather(groups, params)
    metric, ranges = choose_metric(search, scoring), ordered_ranges(search)
    outer = check_cv(cv, y, classifier=is_classifier(search))
    splits = _draw_safe_splits(outer, [search, baseline], X, y, params)
    timeline = find_timeline(outer, search.cv, splits, X, y, params)

    def assess(estimator: Any, scorer: Any, params: dict[str, Any]) -> tuple[Any, Any]:
        # A mean over only the splits that worked would flatter the procedure, so failures raise.
        found = cross_validate(
            estimator,
            X,
            y,
            scoring=scorer,
            cv=splits,
            params=params,
            n_jobs=n_jobs,
            verbose=verbose,
            return_estimator=True,
            error_score="raise",
        )
        return found["test_score"], found["estimator"]

    # The baseline goes first: it is cheap, and shows a metric without a loss before the long wait.
    baseline_scores = comparison = losses = loss = None
    if baseline is not None:
        scorer = portable_scorer(metric, search, baseline, params)
        score_params = arguments.for_scorer(scorer, params)
        loss = TimeLoss(scorer, metric.name) if timeline else None
        baseline_params = arguments.for_baseline(baseline, scorer, params)
        baseline_scores, baselines = assess(baseline, scorer, baseline_params)
        if timeline and loss:
            baseline_losses = timeline.losses(loss, baselines, X, y, score_params)

    search_params = arguments.for_search(search, metric.scorer, outer, params)
    outer_scores, searches = assess(search, metric.scorer, search_params)

    if timeline and loss:
        search_losses = timeline.losses(loss, searches, X, y, score_params)
        losses = {
            "time": timeline.test_times(),
            "search": search_losses,
            "baseline": baseline_losses,
        }
        comparison = diebold_mariano(
            baseline_losses, search_losses, horizon=timeline.horizon, confidence=confidence
        )
    elif baseline_scores is not None:
        comparison = corrected_resampled_t(outer_scores - baseline_scores, splits, confidence)

    estimate = corrected_resampled_t(outer_scores, splits, confidence)
    low, high = estimate.interval
    inner_scores = np.array([_inner_score(fitted, metric.column) for fitted in searches])
    best_params = [fitted.best_params_ for fitted in searches]
    notes = {
        DATES_NOTE: is_dated(X) and not any(map(as_purged, (outer, search.cv))),
        WEIGHTS_NOTE: "sample_weight" in params and not arguments.is_routing(),
    }
    return NestedResult(
        metric=metric.name,
        outer_scores=outer_scores,
        mean_score=estimate.mean_difference,
        interval=(low, min(high, 0) if metric.name.startswith("neg_") else high),
        confidence=confidence,
        inner_scores=inner_scores,
        optimism=inner_scores - outer_scores,
        best_params=best_params,
        edges=find_edges(ranges, best_params),
        predictions=_predict(searches, splits, X, y, method),
        baseline_scores=baseline_scores,
        comparison=comparison,
        losses=losses,
        searches=searches,
        splits=splits,
        _timeline=timeline,
        _baseline_name=type(baseline[-1] if isinstance(baseline, Pipeline) else baseline).__name__,
        _loss_name=loss.name if loss else None,
        _notes=[note for note, applies in notes.items() if applies],
    )


def _check_options(search: Any, method: str, confidence: float) -> None:
    check_confidence(confidence)
    if not arguments.is_search(search):
        raise TypeError(
            f"search must be a search estimator such as GPBayesSearchCV; got {search!r}. Put a "
            "pipeline inside the search, and assess an untuned estimator with cross_validate."
        )
    if not search.refit:
        raise ValueError(
            f"The search has refit={search.refit!r}, so it leaves no model to score on the outer "
            "test rows. Set refit=True, or to the name of a metric."
        )
    if method not in ("predict", "predict_proba"):
        raise ValueError(f"method must be 'predict' or 'predict_proba'; got {method!r}.")
    if method == "predict_proba" and not hasattr(search, method):
        raise ValueError(f"method='predict_proba', but {search.estimator!r} has no such method.")


def _draw_safe_splits(
    outer: Any, estimators: list[Any], X: Any, y: Any, params: dict[str, Any]
) -> list[Fold]:
    searches = [estimator for estimator in estimators if arguments.is_search(estimator)]
    refuse_fixed_validation_set(params)
    arguments.refuse_unused_groups(params, [outer, *(each.cv for each in searches)], estimators)
    rows = np.arange(count_rows(X))
    splits = [
        (rows[train], rows[test])
        for train, test in outer.split(X, y, **arguments.for_splitter(outer, params))
    ]
    if not splits:
        raise ValueError("cv gave no splits. A generator can be used only once: pass a splitter.")
    for search in searches:
        refuse_leaking_splits(search, outer, splits, X, y, params)
    return splits


def _inner_score(search: Any, column: str | None) -> float:
    # A callable refit sets no best_score_.
    return np.nan if column is None else float(search.cv_results_[column][search.best_index_])


def _predict(
    searches: Sequence[Any], splits: Sequence[Fold], X: Any, y: Any, method: str
) -> dict[str, NDArray[Any]] | None:
    if not all(hasattr(search, method) for search in searches):
        return None
    parts = []
    for search, (train, test) in zip(searches, splits, strict=True):
        part = np.asarray(getattr(search, method)(split_rows(search, X, y, test, train)[0]))
        if method == "predict_proba" and is_classifier(search):
            # An early training set may lack a class.
            part = part @ (np.asarray(search.classes_)[:, None] == np.unique(y))
        parts.append(part)
    return {
        "row": np.concatenate([test for _, test in splits]),
        "split": np.repeat(np.arange(len(splits)), [len(test) for _, test in splits]),
        "prediction": np.concatenate(parts),
    }
