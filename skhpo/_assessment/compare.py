"""Assess several models, tuned or not, on the same outer splits."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from sklearn.utils import indexable

from skhpo._analysis.edges import find_edges, ordered_ranges
from skhpo._analysis.score_names import is_search
from skhpo._assessment.arguments import Arguments, gather, is_tuned, search_in
from skhpo._assessment.design import draw_design
from skhpo._assessment.fitting import fit_splits, pool_outputs
from skhpo._assessment.metric import SEVERAL, Metric, by_name, choose_metric, for_all_models
from skhpo._assessment.results.comparison import ModelComparison, Run
from skhpo._assessment.scores import require_losses, score_fits
from skhpo._checks import check_confidence, check_count, suggest_name
from skhpo._sklearn import metric_of


def compare_models(
    models: Mapping[str, Any],
    X: Any,
    y: Any = None,
    *,
    cv: Any,
    baseline: str | None = None,
    scoring: Any = None,
    retune_every: int = 1,
    groups: Any = None,
    params: dict[str, Any] | None = None,
    n_jobs: int | None = None,
    method: str = "predict",
    verbose: int = 0,
) -> ModelComparison:
    """Fit rival models on the same splits, and test which of them are best.

    Each search is tuned afresh on training rows only, as by :func:`nested_cross_validate`, and a
    design that leaks is refused before any fit. See :doc:`/comparing`.

    Parameters
    ----------
    models : dict
        Searches or plain estimators, by name. They are cloned for each fit.
    X : array-like of shape (n_samples, n_features)
        The data.
    y : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
        The target, if any.
    cv : int, splitter or iterable of splits
        The outer splits. They are drawn once. An integer keeps `groups` together, and is refused
        for data that is indexed by dates.
    baseline : str, default=None
        The name of the model that the others are tested against.
    scoring : str, callable, list or dict, default=None
        The metric, or several, of which the first is the one that is tested. By default the one
        that the searches tune, or else the estimators' own.
    retune_every : int, default=1
        On time-ordered splits, a search runs on the first of every this many splits, and its
        winner is refitted on the others.
    groups : array-like of shape (n_samples,) or (n_samples, 2), default=None
        Given to each splitter that uses it, with metadata routing on or off.
    params : dict, default=None
        Arguments of `fit`, for each model that can take them. `sample_weight` also weighs the
        scores.
    n_jobs : int, default=None
        How many outer splits run at once, each with the refits that follow it.
    method : {"predict", "predict_proba"}, default="predict"
        What `predictions` holds. Probabilities have a column for each class, in sorted order.
    verbose : int, default=0
        Above 0, each model's progress is printed.

    Returns
    -------
    result : ModelComparison
        It prints as a table, and has `predictions`, `losses`, `parameters` and `confidence_set`.

    See Also
    --------
    ForecastDisplay : Draws the result over time.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.dummy import DummyRegressor
    >>> from sklearn.linear_model import LinearRegression
    >>> from skhpo import compare_models
    >>> models = {"mean": DummyRegressor(), "linear": LinearRegression()}
    >>> result = compare_models(models, *load_diabetes(return_X_y=True), cv=5, baseline="mean")
    >>> result.confidence_set()
    ['linear']
    """
    if not isinstance(models, Mapping) or not models:
        raise TypeError(f"models must be a dict of estimators by name; got {models!r}.")
    for name, model in models.items():
        if not isinstance(name, str) or name in ("time", "split"):
            raise ValueError(
                f"The name of a model heads its column of losses, so it must be a string other "
                f"than 'time' and 'split'; got {name!r}."
            )
        check_model(model, name, method)
    if baseline is not None and not (isinstance(baseline, str) and baseline in models):
        hint = suggest_name(baseline, list(models))
        raise ValueError(
            f"baseline must be the name of one of the models; got {baseline!r}. {hint}"
        )
    check_count(retune_every, "retune_every", 1)
    options: Arguments = {"method": method, "n_jobs": n_jobs, "verbose": verbose}
    options["retune_every"] = retune_every
    metrics = _choose_metrics(list(models.values()), scoring)
    return assess(models, X, y, cv, baseline, metrics, gather(groups, params), **options)


def check_model(model: Any, name: str, method: str) -> None:
    if isinstance(model, type) or not hasattr(model, "fit"):
        raise TypeError(f"The model {name!r} must be an estimator or a search; got {model!r}.")
    if is_search(model) and not model.refit:
        raise ValueError(
            f"The model {name!r} has refit={model.refit!r}, so it leaves nothing to score on the "
            "outer test rows. Set refit=True, or to the name of a metric."
        )
    if method not in ("predict", "predict_proba"):
        raise ValueError(f"method must be 'predict' or 'predict_proba'; got {method!r}.")
    if method == "predict_proba" and not hasattr(model, method):
        raise ValueError(f"method='predict_proba', but the model {name!r} has no such method.")


def assess(
    models: Mapping[str, Any],
    X: Any,
    y: Any,
    cv: Any,
    baseline: str | None,
    metrics: Sequence[Metric],
    params: Arguments,
    *,
    confidence: float = 0.95,
    **options: Any,
) -> ModelComparison:
    """Run a comparison. `metrics` are in the terms of the first search, or else the first model."""
    check_confidence(confidence)
    X, y = indexable(X, y)
    design = draw_design(models, X, y, cv, params, metrics[0].scorer)
    retune_every = options.get("retune_every", 1)
    if retune_every > 1 and design.timeline is None:
        raise ValueError(
            f"retune_every={retune_every} needs time-ordered splits. On others, a winner would "
            "have been tuned on the rows that later test it."
        )
    metrics = [for_all_models(each, _searches_first(models.values()), params) for each in metrics]
    if len(models) > 1:
        require_losses(design, metrics[0])
    runs = {}
    # Plain estimators go first: they are cheap, and show a faulty metric before the long wait.
    for name in sorted(models, key=lambda name: is_tuned(models[name])):
        model = design.models[name]
        ranges = ordered_ranges(search_in(model)) if is_tuned(model) else {}
        try:
            fits = fit_splits(model, design, metrics, **options)
        except Exception as error:
            error.add_note(f"This happened in the model {name!r}.")
            raise
        scores = score_fits(model, fits, design, metrics, confidence)
        if len(models) > 1:
            require_losses(design, metrics[0], scores[0])
        searches = [fit.search for fit in fits if fit.search is not None]
        runs[name] = Run(
            scores=dict(zip((metric.name for metric in metrics), scores, strict=True)),
            predictions=pool_outputs(fits).get(options["method"]),
            searches=searches,
            edges=find_edges(ranges, [search_in(each).best_params_ for each in searches]),
        )
    runs = {name: runs[name] for name in models}
    return ModelComparison(design, runs, baseline, retune_every, confidence)


def _searches_first(models: Any) -> list[Any]:
    return sorted(models, key=lambda model: not is_tuned(model))


def _choose_metrics(models: Sequence[Any], scoring: Any) -> list[Metric]:
    first = _searches_first(models)[0]
    if isinstance(scoring, SEVERAL):
        if isinstance(scoring, set) or not scoring or not all(isinstance(x, str) for x in scoring):
            raise ValueError(
                "Several metrics must be a list of names or a dict of scorers by name, with the "
                f"one to test first; got {scoring!r}."
            )
        named = by_name(scoring).items()
        return [replace(choose_metric(first, each), name=name) for name, each in named]
    metrics = [choose_metric(model, scoring) for model in filter(is_tuned, models)]
    kinds = {(each.name, repr((metric_of(each.scorer) or [None, {}])[1])) for each in metrics}
    if scoring is None and len(kinds) > 1:
        raise ValueError(
            f"The searches tune different metrics: {[metric.name for metric in metrics]}. Name "
            "the one to compare them by with scoring=."
        )
    return [choose_metric(first, scoring)]
