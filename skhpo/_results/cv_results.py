"""From the record to `cv_results_`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.stats import rankdata

from skhpo._arrays import Floats, Mask
from skhpo._results.estimates import estimate
from skhpo._results.gauges import Gauge
from skhpo._results.outcome import ONLY_METRIC, Job
from skhpo._results.record import Record
from skhpo._space.layout import searched


def cv_results(record: Record, error_score: float | str, *, train: bool) -> dict[str, Any]:
    """One entry for each row of a record in which every row has started."""
    results: dict[str, Any] = {}
    error_score = np.nan if isinstance(error_score, str) else error_score
    outcomes, done = record.outcomes.values(), record.done
    jobs = tuple(np.array(list(record.outcomes), dtype=np.intp).reshape(-1, 2).T)

    def by_split(values: Sequence[float]) -> Floats:
        matrix = np.full(done.shape, np.nan)
        matrix[jobs] = values
        return matrix

    for name in ("fit_time", "score_time"):
        seconds = by_split([getattr(outcome, name) for outcome in outcomes])
        results[f"mean_{name}"] = seconds.mean(axis=1, where=done)
        results[f"std_{name}"] = seconds.std(axis=1, where=done)
    seconds = by_split([outcome.elapsed_time for outcome in outcomes])
    results["elapsed_time"] = seconds.max(axis=1, where=done, initial=0)
    shown = [searched(row.params) for row in record.rows]
    for name in dict.fromkeys(name for each in shown for name in each):
        results[f"param_{name}"] = _parameter_column(shown, name)
    results["params"] = [dict(row.params) for row in record.rows]
    for metric in record.metrics:
        for side in ("test", "train")[: 1 + train]:
            found = [getattr(outcome, side) for outcome in outcomes]
            scores = by_split([each.get(metric, error_score) for each in found])
            sound = np.isfinite(by_split([each.get(metric, np.nan) for each in found]))
            failed = np.asarray((done & ~sound).any(axis=1))
            results |= _score_columns(record, side, metric, scores, failed)
    results["status"] = record.statuses.astype(object)
    if record.goals.limits:
        results["within_limits"] = record.within_limits
    results["n_splits_evaluated"] = done.sum(axis=1)
    turns = by_split(range(1, len(outcomes) + 1))
    results["n_evaluations_so_far"] = turns.max(axis=1, where=done, initial=0).astype(int)
    for name in record.rows[0].labels if record.rows else ():
        results[name] = np.array([row.labels[name] for row in record.rows])
    if record.resources.any():
        results["n_resources"] = record.resources.copy()
    return results


def row_results(
    record: Record, row: int, error_score: float | str, *, train: bool
) -> dict[str, Any]:
    """One row of `cv_results_` as things stand, without the columns that depend on later rows."""
    alone = Record(record.n_splits, record.alternatives, time_ordered=record.time_ordered)
    alone.metrics, alone.objective = record.metrics or [ONLY_METRIC], record.objective
    alone.set_goals(record.goals)
    alone.add(record.rows[row])
    for split in np.flatnonzero(record.done[row]).tolist():
        alone.store(Job(0, split), record.outcomes[Job(row, split)])
    results = {
        key: column[0].item() if isinstance(column[0], np.generic) else column[0]
        for key, column in cv_results(alone, error_score, train=train).items()
        if not key.startswith(("rank_test_", "n_evaluations_so_far"))
    }
    if results["status"] == "partial" and record.objective is not None:
        means = record.estimates(record.rows[row].resource).means
        results[f"mean_test_{record.column(record.objective)}"] = float(means[row])
    return results


class EligibleResults(dict[str, Any]):
    """What a callable `refit` gets: the rows of `cv_results_` that may win."""

    def __init__(self, record: Record, results: Mapping[str, Any]) -> None:
        self.by_period, rows = record.by_period, record.eligible()
        for key, column in results.items():
            self[key] = [column[row] for row in rows] if isinstance(column, list) else column[rows]


def _score_columns(
    record: Record, side: str, metric: str, scores: Floats, failed: Mask
) -> dict[str, Any]:
    key = f"{side}_{record.column(metric)}"
    columns: dict[str, Any] = {f"split{i}_{key}": column for i, column in enumerate(scores.T)}
    done, partial = record.done, ~np.asarray(record.done.all(axis=1))
    with np.errstate(invalid="ignore", over="ignore"):  # infinite scores, and nearly so
        means = columns[f"mean_{key}"] = np.where(done, scores, 0).sum(axis=1) / done.sum(axis=1)
        columns[f"std_{key}"] = scores.std(axis=1, where=done)
    for resource in np.unique(record.resources[partial]):
        peers = (record.resources == resource) & ~failed
        means[peers & partial] = _estimated_means(record, metric, scores[peers])[partial[peers]]
    if side == "test":
        outside = np.where(partial, ~record.standings().within, ~record.within_limits)
        outside &= bool(record.goals.limits)
        keys = np.column_stack([record.barred, -record.resources, outside, partial, -means])
        keys[failed] = np.inf
        places = np.unique(keys, axis=0, return_inverse=True)[1]
        columns[f"rank_{key}"] = rankdata(places, "min").astype(np.int32)
    return columns


def _estimated_means(record: Record, metric: str, scores: Floats) -> Floats:
    if metric == record.objective or metric not in record.goals.metrics:
        return estimate(scores).means
    limits = (limit for limit in record.goals.limits if limit.metric == metric)
    gauge = Gauge(scores, [bound for limit in limits for bound in limit.bounds])
    return gauge.unscaled(gauge.means)


def _parameter_column(params: Sequence[Mapping[str, Any]], name: str) -> Any:
    """Numeric where the values are numbers of one kind, and otherwise the very objects given."""
    values = {row: each[name] for row, each in enumerate(params) if name in each}
    types = set(map(type, values.values()))
    dtype = np.dtype(object)
    numeric = all(issubclass(kind, int | float | np.number | np.bool_) for kind in types)
    if numeric and len({np.dtype(kind) for kind in types}) == 1:
        dtype = np.array(list(values.values())).dtype
    data, mask = np.zeros(len(params), dtype=dtype), np.ones(len(params), dtype=bool)
    for row, value in values.items():
        data[row], mask[row] = value, False
    return np.ma.MaskedArray(data, mask=mask)
