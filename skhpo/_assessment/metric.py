"""The metrics by which models are assessed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from sklearn.metrics import check_scoring, get_scorer
from sklearn.utils.metadata_routing import get_routing_for_object

from skhpo._analysis.score_names import (
    default_metric,
    is_search,
    score_method,
    score_name,
    scoring_estimator,
)
from skhpo._assessment.arguments import Arguments, for_scorer, search_in
from skhpo._sklearn import calls_score_method, metric_of

SEVERAL = list, tuple, set, dict


@dataclass(frozen=True)
class Metric:
    """`scorer` scores the outer splits; `column` is its mean in `cv_results_`, if it is there."""

    name: str
    scorer: Any
    column: str | None
    arguments: Arguments | None = None  # the scorer's own, for all rows


def choose_metric(model: Any, scoring: Any) -> Metric:
    """The metric asked for, or else the one that chooses the winner of a search."""
    if isinstance(scoring, SEVERAL):
        raise ValueError(f"scoring must be one metric, a name or a callable; got {scoring!r}.")
    model = search_in(model)
    estimator, own = (model.estimator, model.scoring) if is_search(model) else (model, None)
    if isinstance(own, SEVERAL):
        named = by_name(own)
        key = _deciding_metric(model) if scoring is None else scoring
        if key is None:
            raise ValueError(
                f"The search has the metrics {sorted(named)} and a callable refit. Name the one "
                "to assess with scoring=."
            )
        if isinstance(key, str) and key in named:
            return Metric(key, check_scoring(estimator, named[key]), f"mean_test_{key}")
    elif scoring is None and callable(own) and not metric_of(own) and _deciding_metric(model):
        key = _deciding_metric(model)
        return Metric(key, _OneOfSeveral(own, key), f"mean_test_{key}")
    elif scoring is None or scoring == own:
        return Metric(score_name(model, own), check_scoring(estimator, own), "mean_test_score")
    column = "mean_test_score" if own is None and scoring == score_name(model, None) else None
    return Metric(score_name(model, scoring), check_scoring(estimator, scoring), column)


def by_name(scoring: Any) -> dict[str, Any]:
    return scoring if isinstance(scoring, dict) else {name: name for name in scoring}


def for_all_models(metric: Metric, models: Sequence[Any], params: Arguments) -> Metric:
    """The first model's metric with its arguments, in a form that means the same for all."""
    metric = replace(
        metric, arguments=for_scorer(metric.scorer, scoring_estimator(models[0]), params)
    )
    if not calls_score_method(metric.scorer):
        return metric
    if default := default_metric(models[0]):
        return replace(metric, scorer=get_scorer(default))
    if len(set(map(score_method, models))) > 1:
        raise ValueError(
            "One model is scored by its own score method, and another has a different one. Name "
            "a metric for both with scoring=."
        )
    return metric


@dataclass(frozen=True)
class _OneOfSeveral:
    """One of the metrics in the dict that a user's function returns."""

    function: Any
    key: str

    @property
    def __wrapped__(self) -> Any:
        return self.function  # its signature says whether it takes weights

    def __call__(self, *data: Any, **arguments: Any) -> Any:
        return self.function(*data, **arguments)[self.key]

    def get_metadata_routing(self) -> Any:
        return get_routing_for_object(self.function)


def _deciding_metric(search: Any) -> Any:
    rank_by = getattr(search, "rank_by", None)
    if isinstance(rank_by, list | tuple):  # `refit` may name a size, which assesses nothing
        return next(iter(rank_by), None)
    return search.refit if isinstance(search.refit, str) else rank_by
