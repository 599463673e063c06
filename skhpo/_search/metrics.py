"""Which of a search's metrics it optimises, and whether the splits can measure it."""

import re
from collections.abc import Mapping
from statistics import median
from typing import Any

from sklearn.base import RegressorMixin, is_classifier
from sklearn.metrics import r2_score

from skhpo._analysis.score_names import score_method
from skhpo._results.outcome import ONLY_METRIC
from skhpo._search.plan import Plan
from skhpo._sklearn import Scorer, calls_score_method, check_refit_metric, metric_of, named_scorers

FEWEST_TEST_ROWS = 5  # below this, RMSE is nearer to MAE than to itself, and R² is mostly noise
# Of scikit-learn's metrics, those whose names match are a mean over rows, and so mean
# the same on test folds of any size.
MEAN_OVER_ROWS = re.compile(r"^mean_|^(top_k_)?accuracy_|^(?!d2_).*_loss$")


def known_scorers(search: Any, scorer: Scorer) -> dict[str, Any]:
    """The scorers by metric; none for a callable, which may give one metric or several."""
    is_callable = callable(search.scoring) and not hasattr(scorer, "set_score_request")
    return named_scorers(scorer) or ({} if is_callable else {ONLY_METRIC: scorer})


def settle_metrics(search: Any, plan: Plan, metrics: Mapping[str, Any]) -> None:
    """Note the metrics and the objective in the record, once `refit` and `rank_by` agree."""
    record, names = plan.record, list(metrics)
    if hasattr(search.refit, "check_search"):
        parameters = {name for each in record.alternatives for name in each}
        search.refit.check_search(sorted(parameters), list(map(record.column, names)))
    if names == [ONLY_METRIC]:
        if search.rank_by not in (None, "score", search.scoring):
            raise ValueError(
                f"rank_by={search.rank_by!r} chooses among several metrics, but scoring has "
                "one. Leave rank_by=None, or give scoring a list or dict."
            )
        record.metrics, record.objective = names, ONLY_METRIC
        return
    check_refit_metric(search, metrics)
    objective = search.refit if isinstance(search.refit, str) else search.rank_by
    if search.rank_by not in (None, *names):
        raise ValueError(f"rank_by={search.rank_by!r} must be one of the metrics {names}.")
    if search.rank_by not in (None, objective):
        raise ValueError(
            f"rank_by={search.rank_by!r} contradicts refit={search.refit!r}, which names the "
            "metric to optimise already. Leave rank_by=None."
        )
    if objective is None and len(names) == 1:
        objective = names[0]
    if objective is None and plan.many_rounds:
        raise ValueError(
            f"With several metrics and refit={search.refit!r}, the search must know which to "
            f"optimise. Set rank_by to one of {names}."
        )
    record.metrics, record.objective = names, objective


def check_test_sizes(estimator: Any, plan: Plan, scorers: Mapping[str, Any]) -> None:
    """Refuse a metric that turns into another on forecasts of a few rows, as RMSE does into MAE."""
    n_rows = int(median(len(split.test) for split in plan.splits))
    if not plan.record.time_ordered or n_rows >= FEWEST_TEST_ROWS:
        return
    for scorer in scorers.values():
        metric = _metric_behind(estimator, scorer)
        is_known = getattr(metric, "__module__", "").startswith("sklearn.")
        if is_known and not MEAN_OVER_ROWS.search(metric.__name__):
            advice = (
                "'neg_log_loss' or 'accuracy'"
                if is_classifier(estimator)
                else "'neg_mean_squared_error', which ranks candidates as the RMSE and the R² of "
                "all forecasts together do"
            )
            raise ValueError(
                f"cv tests {n_rows} row(s) at a time, on which {metric.__name__} does not measure "
                "what its name says: on one row RMSE is the absolute error, and R² and AUC are "
                f"undefined. Use scoring={advice}, or raise test_size."
            )


def _metric_behind(estimator: Any, scorer: Any) -> Any:
    """The function that a scorer comes down to; None if that is unknown."""
    if not calls_score_method(scorer):
        return (metric_of(scorer) or [None])[0]
    return r2_score if score_method(estimator) is RegressorMixin.score else None
