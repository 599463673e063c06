"""Build `cv_results_` from the outcomes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skhpo._arrays import Floats, Indices, Mask
from skhpo._results.estimates import estimate_means
from skhpo._results.outcome import Job, Outcome
from skhpo._results.record import ScoreTable
from skhpo._search.metrics import Metrics


class Results:
    """The table's rows that started, in the order in which they were proposed."""

    def __init__(self, table: ScoreTable, outcomes: Mapping[Job, Outcome]) -> None:
        self.table = table
        self._jobs = tuple(np.array(list(outcomes), dtype=np.intp).reshape(-1, 2).T)
        self._outcomes = list(outcomes.values())
        done = np.zeros(table.done.shape, dtype=bool)
        done[self._jobs] = True
        self.rows = np.flatnonzero(done.any(axis=1))
        self._done = done[self.rows]
        self._resources = np.array([table.resources[row] or 0 for row in self.rows], dtype=int)
        self._failed = table.failed[self.rows]
        self._complete = self._done.all(axis=1) & ~self._failed

    def eligible(self) -> Indices:
        """The rows that may win: complete ones, at the highest resource that has any."""
        top = self._resources[self._complete].max(initial=0)
        return np.flatnonzero(self._complete & (self._resources == top))

    def columns(self, metrics: Metrics, error_score: float, *, train: bool) -> dict[str, Any]:
        results: dict[str, Any] = {}
        for name in ("fit_time", "score_time"):
            seconds = self._matrix([getattr(outcome, name) for outcome in self._outcomes])
            results[f"mean_{name}"] = seconds.mean(axis=1, where=self._done)
            results[f"std_{name}"] = seconds.std(axis=1, where=self._done)
        params = [self.table.params[row] for row in self.rows]
        for name in dict.fromkeys(name for each in params for name in each):
            results[f"param_{name}"] = _parameter_column(params, name)
        results["params"] = params
        for metric in metrics.names:
            for side in ("test", "train")[: 1 + train]:
                found = [getattr(outcome, side) for outcome in self._outcomes]
                scores = self._matrix([each.get(metric, error_score) for each in found])
                sound = np.isfinite(self._matrix([each.get(metric, np.nan) for each in found]))
                failed = np.asarray((self._done & ~sound).any(axis=1))
                results |= self._score_columns(f"{side}_{metrics.column(metric)}", scores, failed)
        results["status"] = np.select(
            [self._failed, self._complete], ["failed", "complete"], "partial"
        ).astype(object)
        results["n_splits_evaluated"] = self._done.sum(axis=1)
        turns = self._matrix(range(1, len(self._outcomes) + 1))
        results["n_evaluations_so_far"] = turns.max(axis=1, where=self._done, initial=0).astype(int)
        labels = [self.table.labels[row] for row in self.rows]
        for name in labels[0] if labels else ():
            results[name] = np.array([each[name] for each in labels])
        if self._resources.any():
            results["n_resources"] = self._resources
        return results

    def _matrix(self, values: Sequence[float]) -> Floats:
        matrix = np.full(self.table.done.shape, np.nan)
        matrix[self._jobs] = values
        return matrix[self.rows]

    def _score_columns(self, key: str, scores: Floats, failed: Mask) -> dict[str, Any]:
        columns: dict[str, Any] = {f"split{i}_{key}": column for i, column in enumerate(scores.T)}
        whole = self._done.all(axis=1)
        with np.errstate(invalid="ignore"):  # infinite scores
            means = np.where(self._done, scores, 0).sum(axis=1) / self._done.sum(axis=1)
            columns[f"mean_{key}"] = means
            columns[f"std_{key}"] = scores.std(axis=1, where=self._done)
        for resource in np.unique(self._resources[~whole]):
            peers = (self._resources == resource) & ~failed
            means[peers] = estimate_means(scores[peers])
        if key.startswith("test_"):
            keys = np.column_stack([-self._resources, ~whole, -means])
            keys[failed] = np.inf
            columns[f"rank_{key}"] = _lowest_ranks(keys)
        return columns


def _lowest_ranks(keys: Floats) -> NDArray[np.int32]:
    """Rank rows of keys in ascending order; ties share the lowest rank."""
    order = np.lexsort(keys.T[::-1])
    is_first = np.ones(len(keys), dtype=bool)
    is_first[1:] = (keys[order][1:] != keys[order][:-1]).any(axis=1)
    ranks = np.empty(len(keys), dtype=np.int32)
    ranks[order] = np.maximum.accumulate(np.where(is_first, np.arange(1, len(keys) + 1), 0))
    return ranks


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


def select_rows(results: Mapping[str, Any], rows: Indices) -> dict[str, Any]:
    return {
        key: [column[row] for row in rows] if isinstance(column, list) else column[rows]
        for key, column in results.items()
    }
