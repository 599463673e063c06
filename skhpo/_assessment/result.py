"""What a nested assessment found."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from skhpo._analysis.edges import Edge
from skhpo._analysis.paired import PairedTest
from skhpo._arrays import Floats, Fold
from skhpo._assessment.report import Context, write_report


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
    _context: Context

    def __repr__(self) -> str:
        return write_report(self, self._context)
