"""The one metric by which a search, and its baseline, are assessed."""

from dataclasses import dataclass
from typing import Any

from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import check_scoring, get_scorer
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object

from skhpo._assessment.arguments import Arguments, for_scorer, is_routing, is_search
from skhpo._sklearn import calls_score_method, metric_of

_DEFAULT_METRICS = {RegressorMixin.score: "r2", ClassifierMixin.score: "accuracy"}


@dataclass(frozen=True)
class Metric:
    """`scorer` scores the outer splits; `column` is its mean in `cv_results_`, if it is there."""

    name: str
    scorer: Any
    column: str | None


def choose_metric(search: Any, scoring: Any) -> Metric:
    """The metric asked for, or else the one that chooses the search's winner."""
    if isinstance(scoring, list | tuple | set | dict):
        raise ValueError(f"scoring must be one metric, a name or a callable; got {scoring!r}.")
    own = search.scoring
    if isinstance(own, list | tuple | set | dict):
        named = own if isinstance(own, dict) else {name: name for name in own}
        key = _deciding_metric(search) if scoring is None else scoring
        if key is None:
            raise ValueError(
                f"The search has the metrics {sorted(named)} and a callable refit. Name the one "
                "to assess with scoring=."
            )
        if isinstance(key, str) and key in named:
            return Metric(key, _scorer(search, named[key]), f"mean_test_{key}")
    elif scoring is None and callable(own) and not metric_of(own) and _deciding_metric(search):
        key = _deciding_metric(search)
        return Metric(key, _WinnerScorer(own, key), f"mean_test_{key}")
    elif scoring is None or scoring == own:
        return Metric(_name(search, own), _scorer(search, own), "mean_test_score")
    column = "mean_test_score" if own is None and scoring == _name(search, None) else None
    return Metric(_name(search, scoring), _scorer(search, scoring), column)


def portable_scorer(metric: Metric, search: Any, baseline: Any, params: Arguments) -> Any:
    """The metric as a scorer that does not depend on which estimator's `score` it calls."""
    if not calls_score_method(metric.scorer):
        return metric.scorer
    if metric.name in _DEFAULT_METRICS.values():
        scorer = get_scorer(metric.name)
        if is_routing():
            scorer.set_score_request(sample_weight=bool(for_scorer(metric.scorer, params)))
        return scorer
    if _score_method(baseline) is not _score_method(search):
        raise ValueError(
            "The search is scored by its estimator's own score method, and the baseline has "
            "another. Name a metric for both with scoring=."
        )
    return check_scoring(baseline)


@dataclass(frozen=True)
class _WinnerScorer:
    """A user's function, which may read the model's attributes, applied to a search's winner."""

    function: Any
    key: str | None = None  # where it returns several metrics

    def __call__(self, estimator: Any, *data: Any, **arguments: Any) -> Any:
        model = estimator.best_estimator_ if is_search(estimator) else estimator
        score = self.function(model, *data, **arguments)
        return score if self.key is None else score[self.key]

    def get_metadata_routing(self) -> Any:
        return get_routing_for_object(self.function)


def _scorer(search: Any, scoring: Any) -> Any:
    scorer = check_scoring(search, scoring)
    return scorer if scoring is None or metric_of(scorer) else _WinnerScorer(scorer)


def _deciding_metric(search: Any) -> Any:
    return search.refit if isinstance(search.refit, str) else getattr(search, "rank_by", None)


def _name(search: Any, scoring: Any) -> str:
    if scoring is None:
        return _DEFAULT_METRICS.get(_score_method(search), "score")
    if parts := metric_of(scoring):
        return ("neg_" if parts[2] < 0 else "") + getattr(parts[0], "__name__", "score")
    return scoring if isinstance(scoring, str) else getattr(scoring, "__name__", "score")


def _score_method(estimator: Any) -> Any:
    """The function that `estimator.score` comes down to."""
    if is_search(estimator):
        return None if estimator.scoring else _score_method(estimator.estimator)
    if isinstance(estimator, Pipeline):
        return _score_method(estimator.steps[-1][1])
    return getattr(type(estimator), "score", None)
