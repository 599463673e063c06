"""Assess a whole tuning procedure on rows that it never saw."""

from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from skhpo._analysis.score_names import is_search
from skhpo._arrays import as_array
from skhpo._assessment.arguments import gather, is_tuned, search_in
from skhpo._assessment.compare import assess, check_model
from skhpo._assessment.metric import choose_metric
from skhpo._assessment.results.nested import NestedResult
from skhpo._split import as_purged, is_dated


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

    A search's own `best_score_` is too good, since the winner was picked for it [1]_. This
    estimates how well tuning and refitting do on new data. A design that leaks is refused before
    any fit: see :doc:`/nested`.

    Parameters
    ----------
    search : search estimator
        One of skhpo's searches or scikit-learn's, with `refit` on. It is cloned for each split.
    X : array-like of shape (n_samples, n_features)
        The data.
    y : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
        The target, if any.
    cv : int, splitter or iterable of splits
        The outer splits. They are drawn once. An integer keeps `groups` together, and is refused
        for data that is indexed by dates.
    baseline : estimator, default=None
        Fitted and scored on the same splits, and compared: by :func:`diebold_mariano` on the
        metric's loss per time if they are time-ordered, otherwise by the corrected resampled
        t-test [2]_. It may be a search itself.
    scoring : str or callable, default=None
        The metric to assess by. By default the one that chooses the search's winner.
    groups : array-like of shape (n_samples,) or (n_samples, 2), default=None
        Given to each splitter that uses it, with metadata routing on or off. A search whose `cv`
        is an integer or None keeps them together.
    params : dict, default=None
        Arguments of `fit`, for the search and the baseline where they can take them.
        `sample_weight` also weighs the outer scores.
    method : {"predict", "predict_proba"}, default="predict"
        How the out-of-fold predictions are made. Probabilities have a column for each class of
        `y`, in sorted order.
    confidence : float, default=0.95
        Level of the intervals.
    n_jobs : int, default=None
        How many outer splits run at once. The search's own `n_jobs` usually balances better.
    verbose : int, default=0
        Above 0, the number of finished outer splits is printed.

    Returns
    -------
    result : NestedResult
        With `outer_scores`, `inner_scores`, `optimism`, `best_params`, `predictions`,
        `interval` and `comparison`. It prints as a report.

    See Also
    --------
    compare_models : Several models, tuned or not, with retuning on some splits only.

    References
    ----------
    .. [1] S. Varma and R. Simon, "Bias in error estimation when using cross-validation for model
       selection", BMC Bioinformatics 7, 2006.
    .. [2] C. Nadeau and Y. Bengio, "Inference for the generalization error", Machine Learning 52,
       2003.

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
    if not is_tuned(search):
        raise TypeError(
            f"search must be a search estimator such as GPBayesSearchCV; got {search!r}. Put a "
            "pipeline inside the search, and assess an untuned estimator with compare_models."
        )
    check_model(search, "search", method)
    models, name = {"search": search}, None
    if baseline is not None:
        check_model(baseline, name := "baseline", "predict")
        models[name] = baseline
    metric = choose_metric(search, scoring)
    options: dict[str, Any] = {"method": method, "n_jobs": n_jobs, "verbose": verbose}
    params = gather(groups, params)
    found = assess(models, X, y, cv, name, [metric], params, confidence=confidence, **options)
    run, outer_scores = found._runs["search"], found.outer_scores["search"]
    inner_scores = np.array([_inner_score(fitted, metric.column) for fitted in run.searches])
    predictions = None
    if run.predictions is not None:
        predictions = found._columns | {"prediction": as_array(run.predictions)}
    reads_time = found._timeline or as_purged(cv) or as_purged(search_in(search).cv)
    return NestedResult(
        metric=metric.name,
        outer_scores=outer_scores,
        mean_score=found.scores["search"],
        interval=found.intervals["search"],
        confidence=confidence,
        inner_scores=inner_scores,
        optimism=inner_scores - outer_scores,
        best_params=found.best_params["search"],
        edges=run.edges,
        predictions=predictions,
        baseline_scores=found.outer_scores.get("baseline"),
        baseline_score=found.scores.get("baseline"),
        comparison=found.comparisons.get("search"),
        losses=found.losses if {"time", "search"} <= found.losses.keys() else None,
        searches=run.searches,
        splits=found.splits,
        _comparison=found,
        _baseline_name=type(baseline[-1] if isinstance(baseline, Pipeline) else baseline).__name__,
        _ignores_dates=is_dated(X) and not reads_time,
    )


def _inner_score(search: Any, column: str | None) -> float:
    if not is_search(search):  # an ensemble has no score of its own
        return np.nan
    # A callable refit sets no best_score_.
    return np.nan if column is None else float(search.cv_results_[column][search.best_index_])
