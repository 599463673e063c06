"""A search's record for one metric, as analyses and displays read it."""

from collections.abc import Hashable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skhpo._analysis.parameters import Parameter
from skhpo._analysis.score_names import score_name
from skhpo._arrays import Floats
from skhpo._checks import suggest_name
from skhpo._learners.priors import default_space
from skhpo._results.outcome import ONLY_METRIC, Job, Outcome
from skhpo._results.record import Record, Row
from skhpo._space import Dimension
from skhpo._space.identity import identity
from skhpo._space.layout import by_label, lay_out, searched
from skhpo._space.parsing import parse

OUTSIDE = "outside limits"


class Trials:
    """The rows of `cv_results_`, for one metric.

    Attributes
    ----------
    record : Record
        With that metric as its objective.
    metric : str
        The metric's name in `cv_results_`.
    scores : ndarray of shape (n_rows,)
        Mean test scores; NaN where the row failed, whatever `error_score` is.
    n_splits_evaluated : ndarray of shape (n_rows,)
    resources : ndarray of shape (n_rows,)
        All 1 where the search has no resource.
    statuses : ndarray of str, shape (n_rows,)
        "complete", "partial" or "failed".
    marks : ndarray of str, shape (n_rows,)
        The status, but "outside limits" for a sound row whose means, or their estimates, are.
    kinds : ndarray of str, shape (n_rows,)
        The mark, but "reduced" for a sound row with less than the full resource.
    """

    def __init__(self, search: Any, metric: str | None = None) -> None:
        check_is_fitted(search, "cv_results_")
        self.search, self.results = search, search.cv_results_
        if not len(self.results["params"]):
            raise ValueError("The search was stopped before its first fit, so it has no results.")
        record = self.record = record_of(search, metric)
        self.metric = record.column(record.objective or ONLY_METRIC)
        self.params, failed = [searched(row.params) for row in record.rows], record.failed
        if failed.all():
            raise ValueError(f"All {len(failed)} candidates failed on the metric {self.metric!r}.")
        self.scores, self.statuses = record.means(), record.statuses
        self.n_splits_evaluated = record.done.sum(axis=1)
        self.resources = np.maximum(record.resources, 1)
        reduced = ~failed & (self.resources < self.resources.max())
        self.marks = np.where(failed | record.standings().within, self.statuses, OUTSIDE)
        self.kinds = np.where(reduced, "reduced", self.marks)

    @property
    def score_name(self) -> str:
        """A single metric is "score" in the results, whatever it is."""
        search = self.search
        return self.metric if search.multimetric_ else score_name(search.estimator, search.scoring)

    @property
    def winner(self) -> int | None:
        """The row that the search chose, if it chose one and this metric has a score for it."""
        row = getattr(self.search, "best_index_", None)
        return None if row is None or np.isnan(self.scores[row]) else int(row)

    @cached_property
    def candidates(self) -> list[list[int]]:
        """Each candidate's rows: one, or one for each rung that it reached."""
        rows: dict[int, list[int]] = {}
        for row, candidate in enumerate(self.record.candidates.tolist()):
            rows.setdefault(candidate if candidate >= 0 else row, []).append(row)
        return list(rows.values())

    @cached_property
    def dimensions(self) -> dict[str, list[Dimension]]:
        """Each searched parameter's dimension in every alternative that has it."""
        found = by_label(lay_out(self.record.alternatives))
        if hasattr(self.search, "_record"):
            return found
        # scikit-learn's searches keep a derived value, and not its arguments.
        return {name: found.get(name, []) for each in self.record.alternatives for name in each}

    @cached_property
    def causes(self) -> list[str]:
        """The parameters that the search chose, and did not read off a booster's score curves."""
        read = {row.rounds_parameter for row in self.record.rows}
        return [name for name in self.dimensions if name not in read]

    def parameter(self, name: str) -> Parameter:
        if name not in self.dimensions:
            advice = suggest_name(name, self.dimensions)
            raise ValueError(f"The search has no parameter {name!r}. {advice}")
        return Parameter(name, self.params, self.dimensions[name])


def searched_alternatives(search: Any) -> list[dict[str, Dimension]]:
    """The space of one of our searches, or of scikit-learn's."""
    grid = hasattr(search, "param_grid")
    space = search.param_grid if grid else search.param_distributions
    if isinstance(space, str):
        space = default_space(search.estimator)
    # To scikit-learn a pair of numbers is two choices.
    written = [
        {name: list(v) if isinstance(v, tuple) else v for name, v in alternative.items()}
        for alternative in ([space] if isinstance(space, Mapping) else space)
    ]
    return parse(written, grid=grid)


def whole_record(search: Any) -> Record:
    check_is_fitted(search, "cv_results_")
    return search._record if hasattr(search, "_record") else _read_cv_results(search)


def record_of(search: Any, metric: str | None) -> Record:
    """The search's record, with `metric` as the objective; by default, what it optimised."""
    record = whole_record(search)
    names = list(map(record.column, record.metrics))
    if len(names) == 1 and metric in (None, search.scoring):
        return record.started(record.metrics[0])
    if (wanted := record.objective if metric is None else metric) not in names:
        raise ValueError(f"metric={metric!r} must be one of the search's metrics: {names}.")
    return record.started(record.metrics[names.index(wanted)])


def _read_cv_results(search: Any) -> Record:
    """The record of one of scikit-learn's searches."""
    results, n_splits, prefix = search.cv_results_, search.n_splits_, "mean_test_"
    record = Record(n_splits, searched_alternatives(search), time_ordered=False)
    names = record.metrics = [key.removeprefix(prefix) for key in results if key.startswith(prefix)]
    record.objective = search.refit if search.refit in names else None
    resource, first_rows = getattr(search, "resource", None), dict[Hashable, int]()
    for row, params in enumerate(results["params"]):
        own = identity({name: value for name, value in params.items() if name != resource})
        halving = (results["n_resources"][row], first_rows.setdefault(own, row)) if resource else ()
        record.add(Row(params, None, *halving))
        for split in range(n_splits):
            scores = {name: results[f"split{split}_test_{name}"][row] for name in names}
            record.store(Job(row, split), Outcome(scores))
    return record


def split_scores(search: Any, metric: str) -> Floats:
    """Shape (n_rows, n_splits); NaN where a split was not run, and in all of a failed row."""
    return record_of(search, metric).scores


def outlier_floor(scores: Floats, quantile: float, reach: float = 3) -> float:
    """Below this, a score is far out: `reach` times as far from the best as `quantile` is."""
    sound = np.unique(scores[np.isfinite(scores)])  # a plateau of ties counts once
    if len(sound) < 2:
        return -np.inf
    return float(sound[-1] - reach * (sound[-1] - np.quantile(sound, quantile)))
