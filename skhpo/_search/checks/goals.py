"""Read and check `score_limits` and a list as `rank_by`, and say if no row meets the limits."""

from collections.abc import Collection
from math import inf, isnan
from typing import Any

import numpy as np

from skhpo._checks import suggest_name
from skhpo._results.goals import Goals, Limit
from skhpo._results.record import Record
from skhpo._space.identity import is_number


def read_goals(search: Any) -> Goals:
    """The search's goals. Their metrics are checked once the scorer has named its own."""
    objectives = tuple(search.rank_by) if isinstance(search.rank_by, list | tuple) else None
    if objectives is not None and not (
        all(isinstance(name, str) for name in objectives)
        and len(set(objectives)) == len(objectives) > 1
    ):
        raise ValueError(
            f"rank_by={search.rank_by!r} must list two or more different metrics by name. For one "
            "metric, give its name without a list."
        )
    limits = [_read_limit(*item) for item in (search.score_limits or {}).items()]
    return Goals(tuple(limit for limit in limits if limit.bounds), objectives or ())


def _read_limit(metric: str, bounds: Any) -> Limit:
    if not (
        isinstance(bounds, list | tuple)
        and len(bounds) == 2
        and all(bound is None or (is_number(bound) and not isnan(bound)) for bound in bounds)
    ):
        raise ValueError(
            f"score_limits[{metric!r}] must be a pair (low, high) of numbers, with None for an "
            f"open end, such as (None, 20); got {bounds!r}."
        )
    low, high = bounds
    limit = Limit(metric, -inf if low is None else float(low), inf if high is None else float(high))
    if limit.low > limit.high or limit.low == inf or limit.high == -inf:
        raise ValueError(f"No score lies within score_limits[{metric!r}]={bounds!r}.")
    return limit


def check_goals(search: Any, goals: Goals, metrics: Collection[str]) -> None:
    """Raise unless all that the goals name are among the search's named `metrics`."""
    for option, names in ("score_limits", search.score_limits), ("rank_by", goals.objectives):
        for name in names or ():
            if name not in metrics:
                advice = (
                    suggest_name(name, metrics)
                    if metrics
                    else "Give scoring a dict with a scorer for each metric."
                )
                raise ValueError(f"{option} names {name!r}, which scoring does not. {advice}")


def report_unmet_limits(record: Record) -> None:
    """Raise if no complete row is within the limits, and name the one that is nearest."""
    if record.leader() is not None:
        return
    goals, rows = record.goals, record.finalists()
    means = dict(zip(goals.metrics, record.goal_means()[rows].T, strict=True))
    nearest = int(np.argmin(goals.excess(means)))
    broken = ", and ".join(
        f"its mean {metric} is {mean:.6g}, "
        + (f"below the limit of {low:g}" if mean < low else f"above the limit of {high:g}")
        for metric, low, high in goals.limits
        if not low <= (mean := means[metric][nearest]) <= high
    )
    raise ValueError(
        f"No complete candidate is within score_limits. The nearest is row {rows[nearest]} of "
        f"cv_results_, {dict(record.rows[rows[nearest]].params)}: {broken}. Loosen the limits, "
        "widen the space, or try more candidates."
    )
