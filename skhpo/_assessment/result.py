"""What a nested assessment found."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skhpo._analysis.edges import Edge
from skhpo._analysis.paired import PairedTest, describe_interval
from skhpo._arrays import Floats, Fold
from skhpo._assessment import report
from skhpo._assessment.timeline import Timeline
from skhpo._text_table import text_table


@dataclass(frozen=True, eq=False, repr=False)
class NestedResult:
    """The result of :func:`~skhpo.nested_cross_validate`. Print it for a report.

    All scores are higher for better models, as in scikit-learn.

    Attributes
    ----------
    metric : str
        The name of the metric.
    outer_scores : ndarray of shape (n_splits,)
        The score of each refitted winner on its outer test rows.
    mean_score : float
        Their mean: the estimate for the whole procedure of tuning and refitting.
    interval : tuple of two floats
        Its confidence interval, widened for overlapping training sets.
    confidence : float
        The level of all intervals.
    inner_scores : ndarray of shape (n_splits,)
        Each winner's mean score within its search; NaN if that used another metric.
    optimism : ndarray of shape (n_splits,)
        Inner minus outer score. On time-ordered splits the two come from different periods, so
        this says little about selection.
    best_params : list of dict
        Each outer split's winner.
    edges : dict
        `{name: (side, bound, n_splits)}` for parameters whose winner is at one end of its range
        in most splits.
    predictions : dict of ndarray, or None
        Out-of-fold predictions in long form: `"row"` (a position in `X`), `"split"` and
        `"prediction"`. None if the estimator does not predict.
    baseline_scores : ndarray of shape (n_splits,), or None
        The baseline's score on the same splits.
    comparison : PairedTest or None
        The test against the baseline. A positive `mean_difference` favours the search.
    losses : dict of ndarray, or None
        What the Diebold-Mariano test compared: `"time"` (in UTC where there is a time zone),
        and the loss of the `"search"` and of the `"baseline"` at that time.
    searches : list of estimators
        The fitted search of each outer split.
    splits : list of (train, test)
        The outer splits, as positions in `X`.
    """

    metric: str
    outer_scores: Floats
    mean_score: float
    interval: tuple[float, float]
    confidence: float
    inner_scores: Floats
    optimism: Floats
    best_params: list[dict[str, Any]]
    edges: dict[str, Edge]
    predictions: dict[str, NDArray[Any]] | None
    baseline_scores: Floats | None
    comparison: PairedTest | None
    losses: dict[str, NDArray[Any]] | None
    searches: list[Any]
    splits: list[Fold]
    _timeline: Timeline | None
    _baseline_name: str
    _loss_name: str | None
    _notes: list[str]

    def __repr__(self) -> str:
        kind = "time-ordered outer split" if self._timeline else "outer split"
        is_listed = len(self.splits) <= report.MAX_LISTED
        parts = [
            f"Nested cross-validation of {type(self.searches[0]).__name__} on "
            f"{report.count(len(self.splits), kind)}\nMetric: {self.metric} (higher is better)",
            self._table(),
            report.describe_winners(
                "Winners, by split:" if is_listed else "Winners:", self.best_params
            ),
            *map(report.paragraph, [*self._findings(), *self._notes]),
        ]
        return "\n\n".join(filter(None, parts))

    def _shows_optimism(self) -> bool:
        return not self._timeline and bool(np.isfinite(self.optimism).all())

    def _table(self) -> str:
        columns = {"split": [str(split) for split in range(len(self.splits))]}
        if self._timeline:
            columns["test period"] = self._timeline.periods()
        scores = {"outer score": self.outer_scores}
        if self._shows_optimism():
            scores["inner score"] = self.inner_scores
        if self.baseline_scores is not None:
            scores["baseline"] = self.baseline_scores
        columns |= report.format_scores(scores)
        return text_table([tuple(columns), *zip(*columns.values(), strict=True)])

    def _findings(self) -> Iterator[str]:
        if n_undefined := np.sum(~np.isfinite(self.outer_scores)):
            yield f"Score: undefined on {report.count(n_undefined, 'split')}, so there is no mean."
        elif len(self.splits) == 1:
            yield f"Score: {self.mean_score:.4g}. One split gives no interval."
        else:
            interval = describe_interval(self.interval, self.confidence)
            yield f"Score: {self.mean_score:.4g}, {interval}."
        if self._shows_optimism():
            yield (
                f"Optimism: {self.optimism.mean():+.3g} (inner minus outer). The inner scores "
                "picked the winners, so the outer score is the one to report."
            )
        if self.comparison and self.baseline_scores is not None:
            method = self.comparison.method
            if self._timeline:
                method += f" on {self.comparison.n} times, horizon {self._timeline.horizon}"
            verdict = report.describe_test(self.comparison, method, self._loss_name)
            score = self.baseline_scores.mean()
            yield f"Baseline: {self._baseline_name} scores {score:.4g}. {verdict}"
        if self.edges:
            yield f"Range: {report.describe_edges(self.edges, len(self.splits), 'split')}"
