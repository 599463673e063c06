"""A search's rows for one metric, read from its public attributes alone."""

from collections.abc import Hashable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from skhpo._analysis.parameters import Parameter
from skhpo._arrays import Floats
from skhpo._assessment.metric import choose_metric as assessed_metric
from skhpo._checks import suggest_name
from skhpo._space import Dimension
from skhpo._space.identity import identity
from skhpo._space.parsing import parse


class Trials:
    """The rows of `cv_results_`. A search of scikit-learn's reads as one without racing.

    Attributes
    ----------
    metric : str
        The metric's name in `cv_results_`.
    scores : ndarray of shape (n_rows,)
        Mean test scores; NaN where the row failed, whatever `error_score` is.
    n_splits_evaluated : ndarray of shape (n_rows,)
    resources : ndarray of shape (n_rows,)
        All 1 where the search has no resource.
    statuses : ndarray of str, shape (n_rows,)
        "complete", "partial" or "failed".
    kinds : ndarray of str, shape (n_rows,)
        The status, but "reduced" for a sound row with less than the full resource.
    """

    def __init__(self, search: Any, metric: str | None = None) -> None:
        check_is_fitted(search, "cv_results_")
        self.search, self.results = search, search.cv_results_
        self.params: list[dict[str, Any]] = list(self.results["params"])
        if not self.params:
            raise ValueError("The search was stopped before its first fit, so it has no results.")
        self.metric = choose_metric(search, metric)
        self.scores: Floats = np.array(self.results[f"mean_test_{self.metric}"], dtype=float)
        failed = (self._column("status", "complete") == "failed") | ~np.isfinite(self.scores)
        if failed.all():
            raise ValueError(f"All {len(failed)} candidates failed on the metric {self.metric!r}.")
        self.scores[failed] = np.nan
        self.n_splits_evaluated = self._column("n_splits_evaluated", search.n_splits_)
        self.resources = self._column("n_resources", 1)
        partial = self.n_splits_evaluated < search.n_splits_
        self.statuses = np.select([failed, partial], ["failed", "partial"], "complete")
        reduced = ~failed & (self.resources < self.resources.max())
        self.kinds = np.where(reduced, "reduced", self.statuses)

    def _column(self, key: str, default: Any) -> NDArray[Any]:
        return np.broadcast_to(self.results.get(key, default), len(self.params))

    @property
    def score_name(self) -> str:
        """A single metric is "score" in the results, whatever it is."""
        return self.metric if self.search.multimetric_ else assessed_metric(self.search, None).name

    @property
    def winner(self) -> int | None:
        """The row that the search chose, if it chose one and this metric has a score for it."""
        row = getattr(self.search, "best_index_", None)
        return None if row is None or np.isnan(self.scores[row]) else int(row)

    @cached_property
    def candidates(self) -> list[list[int]]:
        """Each candidate's rows: one, or one for each rung that it reached."""
        resource = getattr(self.search, "resource", None)
        if resource is None:
            return [[row] for row in range(len(self.params))]
        rows: dict[Hashable, list[int]] = {}
        for row, bracket in enumerate(self._column("bracket", 0).tolist()):
            own = {name: value for name, value in self.params[row].items() if name != resource}
            rows.setdefault((bracket, identity(own)), []).append(row)
        return list(rows.values())

    @cached_property
    def dimensions(self) -> dict[str, list[Dimension]]:
        """Each searched parameter's dimension in every alternative that has it."""
        dimensions: dict[str, list[Dimension]] = {}
        for alternative in searched_alternatives(self.search):
            for name, dimension in alternative.items():
                dimensions.setdefault(name, []).append(dimension)
        return dimensions

    def parameter(self, name: str) -> Parameter:
        if name not in self.dimensions:
            advice = suggest_name(name, self.dimensions)
            raise ValueError(f"The search has no parameter {name!r}. {advice}")
        return Parameter(name, self.params, self.dimensions[name])


def searched_alternatives(search: Any) -> list[dict[str, Dimension]]:
    """The space of one of our searches, or of scikit-learn's."""
    grid = hasattr(search, "param_grid")
    space = search.param_grid if grid else search.param_distributions
    # To scikit-learn a pair of numbers is two choices.
    written = [
        {name: list(v) if isinstance(v, tuple) else v for name, v in alternative.items()}
        for alternative in ([space] if isinstance(space, Mapping) else space)
    ]
    return parse(written, grid=grid)


def choose_metric(search: Any, metric: str | None) -> str:
    """The name in `cv_results_` of `metric`; by default, of the one that was optimised."""
    prefix = "mean_test_"
    names: list[str] = [k.removeprefix(prefix) for k in search.cv_results_ if k.startswith(prefix)]
    if len(names) == 1 and metric in (None, search.scoring):
        return names[0]
    for wanted in [search.refit, getattr(search, "rank_by", None)] if metric is None else [metric]:
        if isinstance(wanted, str) and wanted in names:
            return wanted
    raise ValueError(f"metric={metric!r} must be one of the search's metrics: {names}.")


def split_scores(search: Any, metric: str) -> Floats:
    """Shape (n_rows, n_splits); NaN where a split was not run, and in all of a failed row."""
    results = search.cv_results_
    scores = np.column_stack([results[f"split{i}_test_{metric}"] for i in range(search.n_splits_)])
    failed = (results["status"] == "failed") | ~np.isfinite(results[f"mean_test_{metric}"])
    return np.where(failed[:, None], np.nan, scores)


def outlier_floor(scores: Floats, quantile: float, reach: float = 3) -> float:
    """Below this, a score is far out: `reach` times as far from the best as `quantile` is."""
    sound = np.unique(scores[np.isfinite(scores)])  # a plateau of ties counts once
    if len(sound) < 2:
        return -np.inf
    return float(sound[-1] - reach * (sound[-1] - np.quantile(sound, quantile)))
