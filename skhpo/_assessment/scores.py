"""One model's score on the outer splits, with its interval and its losses over time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from inspect import signature
from typing import Any

import numpy as np
from sklearn.metrics import make_scorer

from skhpo._analysis.paired import PairedTest
from skhpo._arrays import Floats, Indices
from skhpo._assessment.design import Design
from skhpo._assessment.fitting import Fit, Replay, classes_of, pool_outputs, score_or_nan
from skhpo._assessment.losses import MEANS_OF_LOSSES, may_have_losses, row_loss, score_range
from skhpo._assessment.metric import Metric
from skhpo._assessment.statistics.forecast_tests import diebold_mariano
from skhpo._assessment.statistics.intervals import Range, interval_within
from skhpo._assessment.statistics.long_run import cosine_error
from skhpo._assessment.statistics.resampled_t import corrected_resampled_t
from skhpo._sklearn import index_arguments, metric_of, split_rows, take_rows

# A metric without a loss at each time gets its standard error from leaving out each of this many
# periods in turn. Single times would take too long, and fail for a median.
JACKKNIFE_PERIODS = 32
# A sample that happened to miss a long bad spell shows neither the spell nor its persistence, and
# unlike a difference of losses, a loss is skewed. So the standard error of a pooled score is
# widened by this factor. Tuned for 93% coverage on the cases of
# benchmarks/forecast_calibration.py.
WIDENING = 1.5
# On fewer rows than this, a metric that is no mean of losses is too far from its pooled value.
FEW_ROWS = 10


@dataclass(frozen=True)
class Scores:
    """`losses` has one value for each test time, or else for each split; None if there are none.

    `df` counts the degrees of freedom behind a pooled score's interval.
    """

    mean: float
    interval: Range
    bounds: Range
    by_split: Floats
    losses: Floats | None
    loss_name: str | None = None
    df: int | None = None


def score_fits(
    model: Any, fits: Sequence[Fit], design: Design, metrics: Sequence[Metric], confidence: float
) -> list[Scores]:
    """The scores of a model by each metric."""
    if design.is_pooled:
        return [_Pool(model, fits, design, metric).scores(confidence) for metric in metrics]
    by_metric = zip(metrics, np.transpose([fit.scores for fit in fits]), strict=True)
    return [_mean_over_splits(scores, design, metric, confidence) for metric, scores in by_metric]


def require_losses(design: Design, metric: Metric, scores: Scores | None = None) -> None:
    """Refuse to compare models by a metric without losses. `scores` settle it for a user's own."""
    if design.timeline and len(design.timeline.times) < 2:
        raise ValueError(
            "A comparison needs at least 2 test times, and the outer splits have 1. Raise "
            "n_splits or test_size."
        )
    has_losses = may_have_losses(metric.scorer) if scores is None else scores.losses is not None
    if design.is_pooled and not has_losses:
        raise ValueError(
            "On these splits models are compared by their loss at each time, and the metric "
            f"{metric.name!r} is not a mean of such losses. Set scoring= to one that is, such as "
            "'neg_mean_squared_error', 'neg_mean_absolute_error', 'neg_log_loss' or 'accuracy'."
        )


def gain_over(baseline: Scores, scores: Scores, design: Design, confidence: float) -> PairedTest:
    """Test a model against the baseline. A positive difference favours the model."""
    assert baseline.losses is not None and scores.losses is not None
    if design.timeline is None:
        return corrected_resampled_t(baseline.losses - scores.losses, design.splits, confidence)
    horizon = design.timeline.horizon
    return diebold_mariano(baseline.losses, scores.losses, horizon=horizon, confidence=confidence)


def _mean_over_splits(scores: Floats, design: Design, metric: Metric, confidence: float) -> Scores:
    bounds = score_range(metric.scorer, scores)
    test = corrected_resampled_t(scores, design.splits, confidence)
    low, high = np.clip(test.interval, *bounds).tolist()
    if test.standard_error == 0:  # five perfect splits do not prove a perfect model
        n_rows = len(np.unique(design.rows))
        low, high = interval_within(bounds, test.mean_difference, 0, test.df, n_rows, confidence)
    return Scores(test.mean_difference, (low, high), bounds, scores, -scores)


class _Pool:
    """A metric on any part of a model's forecasts, whichever splits they come from."""

    def __init__(self, model: Any, fits: Sequence[Fit], design: Design, metric: Metric) -> None:
        self._model, self._fits, self._design, self._metric = model, fits, design, metric
        self._outputs, self._classes = pool_outputs(fits), classes_of(model, design.y)
        self._scorer = _knowing_classes(metric.scorer, self._classes)
        self._is_replayed = any(fit.estimator is None for fit in fits)
        self._all = np.arange(len(design.rows))
        self._weights = np.asarray(
            self._arguments(self._all).get("sample_weight", np.ones(len(self._all))), dtype=float
        )
        self._by_time = _positions_by(design.time_numbers)
        self._totals = np.bincount(design.time_numbers, self._weights)

    def scores(self, confidence: float) -> Scores:
        design = self._design
        by_split = np.array([self._score(own) for own in _positions_by(design.split_numbers)])
        losses, power, name = self._losses()
        if self._is_replayed:
            mean = self._score(self._all, raises=True)
        elif losses is not None and power:
            mean = -float(np.average(losses, weights=self._totals) ** (1 / power))
        elif min(len(test) for _, test in design.splits) >= FEW_ROWS:
            found = _mean_over_splits(by_split, design, self._metric, confidence)
            return Scores(found.mean, found.interval, found.bounds, by_split, None)
        else:
            raise ValueError(
                f"The metric {self._metric.name!r} needs the fitted model and is not a mean of "
                "losses, so it cannot be pooled over these small test sets. Set scoring= to a "
                "metric's name, or to one from make_scorer."
            )
        seen = np.append(by_split, mean)
        if losses is not None and row_loss(self._scorer) is None:
            seen = np.append(seen, -losses)
        bounds = score_range(self._scorer, seen)
        interval: Range = np.nan, np.nan
        df, horizon = None, design.timeline.horizon if design.timeline else 1
        # Forecasts within one horizon share their errors, so two horizons are the least to compare.
        if len(self._by_time) >= 2 * horizon and np.isfinite(mean):
            error, df = self._standard_error(mean, losses, power)
            error *= WIDENING if df > 1 else 1  # one term allows for any persistence already
            interval = interval_within(bounds, mean, error, df, len(self._all), confidence)
        if losses is not None:  # a time counts by the mean weight of its rows
            weights = self._totals / np.bincount(design.time_numbers)
            losses = losses * weights / weights.mean()
        return Scores(mean, interval, bounds, by_split, losses, name, df)

    def _losses(self) -> tuple[Floats | None, int | None, str | None]:
        """The mean loss at each time, the power of the metric that they average to, and a name."""
        if (loss := row_loss(self._scorer)) and loss.method in self._outputs:
            y = np.asarray(self._design.y)[self._design.rows]
            by_row = loss.function(y, self._outputs[loss.method], self._classes)
            sums = np.bincount(self._design.time_numbers, self._weights * by_row)
            return sums / np.where(self._totals > 0, self._totals, 1), loss.power, loss.name
        if not may_have_losses(self._scorer):
            return None, None, None
        # A user's metric must show on the data that it is a mean of losses, or the root of one.
        # Where the forecasts cannot be pooled, the first split's estimator shows it on all rows.
        losses = self._loss_by_time(self._score)
        trial = self._score if self._is_replayed else lambda own: self._score_by_estimator(0, own)
        parts = losses if self._is_replayed else self._loss_by_time(trial)
        whole, name = -trial(self._all), self._metric.name
        name = name.removeprefix("neg_") if name.startswith("neg_") else "loss"
        for power in (1, 2) if whole > 0 else (1,):
            if np.isclose(np.average(parts**power, weights=self._totals), whole**power, 1e-5, 0):
                return losses**power, power, name if power == 1 else f"squared {name}"
        return None, None, None

    def _loss_by_time(self, score: Callable[[Indices], float]) -> Floats:
        pairs = zip(self._by_time, self._totals, strict=True)
        return np.array([-score(own) if total > 0 else 0.0 for own, total in pairs])

    def _standard_error(
        self, mean: float, losses: Floats | None, power: int | None
    ) -> tuple[float, int]:
        # The widening leaves room for a term every two horizons, where the tests need three. Five
        # years of 12-month forecasts then have two terms, and a far shorter interval than with one.
        horizon = 2 / 3 * self._design.timeline.horizon if self._design.timeline else 1
        if losses is not None and power:
            # The delta method, for a weighted mean and then for its root.
            deviations = losses - np.average(losses, weights=self._totals)
            error, df = cosine_error(deviations * self._totals / self._totals.mean(), horizon)
            return error / (power * abs(mean) ** (power - 1) or 1), df
        n_times = len(self._by_time)
        n_periods = min(JACKKNIFE_PERIODS, n_times)
        periods = self._design.time_numbers * n_periods // n_times
        without = np.array([self._score(self._all[periods != each]) for each in range(n_periods)])
        if not np.isfinite(without).all():
            return np.nan, 1
        return cosine_error((n_periods - 1) * (mean - without), horizon * n_periods / n_times)

    def _score(self, own: Indices, *, raises: bool = False) -> float:
        """The metric of the forecasts at the positions `own`."""
        if not self._is_replayed:
            return self._score_by_estimator(int(self._design.split_numbers[own[0]]), own)
        design, rows = self._design, self._design.rows[own]
        X = None if metric_of(self._scorer) else take_rows(design.X, rows)
        outputs = {method: values[own] for method, values in self._outputs.items()}
        y = None if design.y is None else take_rows(design.y, rows)
        data = Replay(self._model, self._classes, X, outputs), X, y
        if raises:
            return float(self._scorer(*data, **self._arguments(own)))
        return score_or_nan(self._scorer, *data, **self._arguments(own))

    def _score_by_estimator(self, split: int, own: Indices) -> float:
        design, estimator = self._design, self._fits[split].estimator
        data = split_rows(estimator, design.X, design.y, design.rows[own], design.splits[split][0])
        return score_or_nan(self._scorer, estimator, *data, **self._arguments(own))

    def _arguments(self, own: Indices) -> Any:
        return index_arguments(self._design.X, self._metric.arguments or {}, self._design.rows[own])


def _positions_by(numbers: Indices) -> list[Indices]:
    return np.split(np.argsort(numbers, kind="stable"), np.bincount(numbers).cumsum()[:-1])


def _knowing_classes(scorer: Any, classes: Any) -> Any:
    """A few rows may lack some classes, so a loss must be told all of them."""
    metric, options, sign, method = metric_of(scorer) or (None, {}, 1, None)
    if classes is None or metric is None or metric not in MEANS_OF_LOSSES:
        return scorer
    known = {"labels": classes} | ({"pos_label": classes[1]} if len(classes) == 2 else {})
    known = {name: value for name, value in known.items() if name in signature(metric).parameters}
    return make_scorer(
        metric, response_method=method, greater_is_better=sign > 0, **known | options
    )
