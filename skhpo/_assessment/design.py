"""The outer splits of an assessment, drawn once and checked before any fit."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone, is_classifier

from skhpo._analysis.score_names import is_search
from skhpo._arrays import Fold, Indices, as_array
from skhpo._assessment import arguments
from skhpo._assessment.arguments import Arguments, for_splitter, search_in
from skhpo._assessment.leaks import (
    refuse_fixed_positions,
    refuse_fixed_validation_set,
    refuse_leaks,
)
from skhpo._assessment.timeline import Timeline, find_times
from skhpo._learners import parts_of
from skhpo._search.base import FoldSearchCV
from skhpo._search.planning.splits import as_splitter, is_number_of_folds
from skhpo._sklearn import count_rows
from skhpo._split import as_purged
from skhpo._split.axis import TimeAxis


@dataclass(frozen=True)
class Design:
    """Models, data and outer splits. A *forecast* is one test row of one split."""

    models: dict[str, Any]
    X: Any
    y: Any
    params: Arguments
    splits: list[Fold]
    axis: TimeAxis
    timeline: Timeline | None

    @cached_property
    def is_pooled(self) -> bool:
        """Whether a metric is taken over all forecasts at once, rather than split by split.

        A metric of few rows is another metric: the RMSE of one row is its absolute error.
        """
        return bool(self.timeline) or all(len(test) == 1 for _, test in self.splits)

    @cached_property
    def rows(self) -> Indices:
        """The row of each forecast."""
        return np.concatenate([test for _, test in self.splits])

    @cached_property
    def split_numbers(self) -> Indices:
        """The split of each forecast."""
        return np.repeat(np.arange(len(self.splits)), [len(test) for _, test in self.splits])

    @cached_property
    def time_numbers(self) -> Indices:
        """Each forecast's place among the test times; where there are none, its split."""
        if self.timeline is None:
            return self.split_numbers
        return np.unique(self.axis.ranks[self.rows], return_inverse=True)[1]

    def columns(self) -> dict[str, NDArray[Any]]:
        """What a table of predictions says about each forecast."""
        times = self.axis.times_as_given(self.axis.ranks[self.rows].astype(np.intp))
        columns = {"time": times, "row": self.rows, "split": self.split_numbers}
        if self.y is not None:
            columns["actual"] = as_array(self.y)[self.rows]
        return columns


def draw_design(
    models: Mapping[str, Any], X: Any, y: Any, cv: Any, params: Arguments, scorer: Any
) -> Design:
    """Draw the outer splits, and refuse a design that would leak."""
    refuse_fixed_validation_set(params)
    outer = _splitter(cv, next(iter(models.values())), X, y, params)
    # Groups that a purged splitter reads are times, and no units to keep together.
    units = {} if as_purged(outer) and for_splitter(outer, params) else params
    models = {name: _keeping_groups(model, X, y, units) for name, model in models.items()}
    arguments.refuse_unused(params, outer, models.values(), scorer)
    rows = np.arange(count_rows(X))
    splits = [
        (rows[train], rows[test])
        for train, test in outer.split(X, y, **for_splitter(outer, params))
    ]
    if not splits:
        raise ValueError("cv gave no splits. A generator can be used only once: pass a splitter.")
    inner = {}
    for model in models.values():
        for search in filter(is_search, parts_of(model, model.get_params()).values()):
            refuse_fixed_positions(search)
            # Groups do not reach a search that another estimator wraps.
            own = units if search is search_in(model) else {}
            splitter = _splitter(search.cv, search, X, y, own)
            inner[id(search.cv), repr(splitter)] = splitter  # searches often share one
    for splitter in inner.values():
        refuse_leaks(splitter, outer, splits, X, y, params)
    axis, timeline = find_times([outer, *inner.values()], splits, X, y, params)
    return Design(models, X, y, params, splits, axis, timeline)


def _splitter(cv: Any, model: Any, X: Any, y: Any, params: Arguments) -> Any:
    return as_splitter(cv, X, y, params.get("groups"), classifier=is_classifier(model))


def _keeping_groups(model: Any, X: Any, y: Any, params: Arguments) -> Any:
    """Make another library's search keep groups together by default, as ours do."""
    is_foreign = is_search(model) and not isinstance(model, FoldSearchCV)
    if not (is_foreign and is_number_of_folds(model.cv) and "groups" in params):
        return model
    return clone(model).set_params(cv=_splitter(model.cv, model, X, y, params))
