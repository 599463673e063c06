"""What a nested assessment found."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skhpo._analysis.edges import Edge
from skhpo._analysis.paired import PairedTest, describe_interval
from skhpo._arrays import Floats, Fold
from skhpo._assessment.results import report
from skhpo._assessment.results.comparison import ModelComparison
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
        The score of each refitted winner on its outer test rows; NaN where the metric is
        undefined on those rows alone.
    mean_score : float
        The estimate for the whole procedure of tuning and refitting. On time-ordered splits, and
        where each split tests one row, it is the metric of all forecasts together. Otherwise it
        is the mean of `outer_scores`.
    interval : tuple of two floats
        Its confidence interval, within the range of the metric. NaN for one ordinary split, and
        for test times that span less than two horizons.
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
        Out-of-fold predictions in long form: `"time"` (in UTC where there is a time zone; the
        row's position where there are no times), `"row"` (a position in `X`), `"split"`,
        `"actual"` and `"prediction"`. None if the estimator does not predict.
    baseline_scores : ndarray of shape (n_splits,), or None
        The baseline's score on the same splits.
    baseline_score : float or None
        Its counterpart of `mean_score`.
    comparison : PairedTest or None
        The test against the baseline. A positive `mean_difference` favours the search.
    losses : dict of ndarray, or None
        On time-ordered splits, each test `"time"`, and the mean loss of the `"search"` and of
        any `"baseline"` at that time. None for a metric that has no such loss, such as AUC.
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
    baseline_score: float | None
    comparison: PairedTest | None
    losses: dict[str, NDArray[Any]] | None
    searches: list[Any]
    splits: list[Fold]
    _comparison: ModelComparison
    _baseline_name: str
    _ignores_dates: bool

    @property
    def _timeline(self) -> Timeline | None:
        return self._comparison._timeline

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
            *map(report.paragraph, self._findings()),
        ]
        return "\n\n".join(filter(None, parts))

    def _shows_optimism(self) -> bool:
        return not self._timeline and bool(np.isfinite(self.optimism).all())

    def _table(self) -> str:
        columns = {"split": [str(split) for split in range(len(self.splits))]}
        if self._timeline:
            columns["test period"] = self._timeline.periods
        scores = {"outer score": self.outer_scores}
        if self._shows_optimism():
            scores["inner score"] = self.inner_scores
        if self.baseline_scores is not None:
            scores["baseline"] = self.baseline_scores
        if not np.isfinite(self.outer_scores).any():  # as for R2 on one row in each split
            return ""
        columns |= report.format_scores(scores)
        return text_table([tuple(columns), *zip(*columns.values(), strict=True)])

    def _too_few_periods(self, kind: str) -> str:
        if not self._timeline:
            return ""
        return (
            f"With {report.count(len(self._timeline.times), 'test time')} at horizon "
            f"{self._timeline.horizon}, there are too few independent periods for {kind} "
            "interval. Test on a longer span."
        )

    def _findings(self) -> Iterator[str]:
        subject = "Score of the pooled forecasts" if self._timeline else "Score"
        if not np.isfinite(self.mean_score):
            n_undefined = np.sum(~np.isfinite(self.outer_scores))
            yield f"Score: undefined on {report.count(n_undefined, 'split')}, so there is no mean."
        elif np.isnan(self.interval).any():
            reason = self._too_few_periods("an") or "One split gives no interval."
            yield f"{subject}: {self.mean_score:.4g}. {reason}"
        else:
            interval = describe_interval(self.interval, self.confidence)
            yield f"{subject}: {self.mean_score:.4g}, {interval}."
            if self._comparison._tested["search"].df == 1:
                yield self._too_few_periods("a narrower")
        if self._shows_optimism():
            yield (
                f"Optimism: {self.optimism.mean():+.3g} (inner minus outer). The inner scores "
                "picked the winners, so the outer score is the one to report."
            )
        if self.comparison:
            method = self.comparison.method
            if self._timeline:
                method += f" on {self.comparison.n} times, horizon {self._timeline.horizon}"
            verdict = report.describe_test(
                self.comparison, method, self._comparison._tested["search"].loss_name
            )
            yield f"Baseline: {self._baseline_name} scores {self.baseline_score:.4g}. {verdict}"
        if self.edges:
            yield f"Range: {report.describe_edges(self.edges, len(self.splits), 'split')}"
        if self._ignores_dates:
            yield (
                "Dates: X is indexed by dates, and these splitters treat its rows as independent. "
                "If the model is to forecast, use PurgedTimeSeriesSplit at both levels."
            )
