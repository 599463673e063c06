"""Which of a search's metrics it optimises."""

from collections.abc import Mapping
from typing import Any

from skhpo._results.outcome import ONLY_METRIC
from skhpo._search.checks.goals import check_goals
from skhpo._search.planning.plan import Plan
from skhpo._sklearn import Scorer, check_refit_metric, named_scorers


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
    check_goals(search, record.goals, [name for name in names if name != ONLY_METRIC])
    if names == [ONLY_METRIC]:
        if search.rank_by not in (None, "score", search.scoring):
            raise ValueError(
                f"rank_by={search.rank_by!r} chooses among several metrics, but scoring has "
                "one. Leave rank_by=None, or give scoring a list or dict."
            )
        record.metrics, record.objective = names, ONLY_METRIC
        return
    check_refit_metric(search, metrics)
    if record.goals.objectives:
        record.metrics, record.objective = names, record.goals.objectives[0]
        return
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
