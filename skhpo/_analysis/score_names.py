"""What to call a score that `cv_results_` calls only "score"."""

from typing import Any

from sklearn.base import ClassifierMixin, RegressorMixin

from skhpo._sklearn import metric_of

DEFAULT_METRICS = {RegressorMixin.score: "r2", ClassifierMixin.score: "accuracy"}


def score_name(estimator: Any, scoring: Any) -> str:
    """The name of one metric, or with `scoring=None`, of what the estimator's `score` measures."""
    if scoring is None:
        return DEFAULT_METRICS.get(score_method(estimator), "score")
    function, _, sign, _ = metric_of(scoring) or (scoring, {}, 1, None)
    name = scoring if isinstance(scoring, str) else getattr(function, "__name__", "")
    if sign < 0:
        return f"neg_{name if name.isidentifier() else 'loss'}"
    return name if name.isidentifier() else "score"


def score_method(estimator: Any) -> Any:
    """The `score` method that does the work, behind any pipelines and searches."""
    if hasattr(estimator, "steps"):
        return score_method(estimator.steps[-1][1])
    if hasattr(estimator, "scoring") and hasattr(estimator, "estimator"):
        return score_method(estimator.estimator)
    return getattr(type(estimator), "score", None)
