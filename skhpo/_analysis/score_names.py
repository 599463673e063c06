"""What to call a score that `cv_results_` calls only "score"."""

from typing import Any

from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline

from skhpo._learners.base import class_name
from skhpo._sklearn import metric_of

DEFAULT_METRICS = {kind.score: "r2" for kind in (RegressorMixin, DummyRegressor)} | {
    kind.score: "accuracy" for kind in (ClassifierMixin, DummyClassifier, KNeighborsClassifier)
}
# Our wrappers, each with the parameter that holds the estimator whose metric it takes.
WRAPPED = {("skhpo", "SearchEnsemble"): "search", ("skhpo", "TrainingWindow"): "estimator"}


def is_search(estimator: Any) -> bool:
    return all(hasattr(estimator, name) for name in ("estimator", "cv", "scoring", "refit"))


def score_name(estimator: Any, scoring: Any) -> str:
    """The name of one metric, or with `scoring=None`, of what the estimator's `score` measures."""
    if scoring is None:
        return default_metric(estimator) or "score"
    function, _, sign, _ = metric_of(scoring) or (scoring, {}, 1, None)
    name = scoring if isinstance(scoring, str) else getattr(function, "__name__", "")
    if sign < 0:
        return f"neg_{name if name.isidentifier() else 'loss'}"
    return name if name.isidentifier() else "score"


def default_metric(estimator: Any) -> str | None:
    """The name of the scorer that equals the estimator's `score` method, if one is known to."""
    return DEFAULT_METRICS.get(score_method(estimator))


def score_method(estimator: Any) -> Any:
    return getattr(type(scoring_estimator(estimator)), "score", None)


def scoring_estimator(model: Any) -> Any:
    """The estimator whose `score` method does the work, behind any pipelines and searches."""
    if isinstance(model, Pipeline):
        return scoring_estimator(model.steps[-1][1])
    if is_search(model):
        return scoring_estimator(model.estimator)
    inner = WRAPPED.get(class_name(type(model)))
    return scoring_estimator(getattr(model, inner)) if inner else model
