"""Refuse a metric that turns into another on forecasts of a few rows, as RMSE does into MAE."""

import re
import warnings
from collections.abc import Mapping
from statistics import median
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from skhpo._analysis.score_names import default_metric
from skhpo._evaluation.jobs import Problem, Request
from skhpo._evaluation.sharing.planning import Planner
from skhpo._evaluation.training import refit
from skhpo._results.outcome import ONLY_METRIC, Job
from skhpo._search.planning.plan import Plan
from skhpo._search.running.autologging import without_autologging
from skhpo._sklearn import calls_score_method, metric_of, named_scorers, split_rows

FEWEST_TEST_ROWS = 5  # below this, RMSE is nearer to MAE than to itself, and R² is mostly noise
# Of scikit-learn's metrics, those whose names match are a mean over rows, and so mean
# the same on test folds of any size.
MEAN_OVER_ROWS = re.compile(r"^mean_|^(top_k_)?accuracy|^(?!d2_).*_loss$")
N_FOLDS_TRIED = 20  # a user's own metric is tried on about this many; not tuned
TOLERANCE = 1e-4  # relative; it leaves room for single precision


def check_small_folds(search: Any, problem: Problem, X: Any, plan: Plan) -> None:
    """scikit-learn's metrics are known by name. The user's own is tried, if it is optimised."""
    n_rows = int(median(len(split.test) for split in plan.splits))
    if not plan.record.by_period or n_rows >= FEWEST_TEST_ROWS:
        return
    objective = search.refit if isinstance(search.refit, str) else search.rank_by
    scorers = named_scorers(problem.scorer) or {objective or ONLY_METRIC: problem.scorer}
    for key, scorer in scorers.items():
        if name := _known_name(search.estimator, scorer):
            is_sound = bool(MEAN_OVER_ROWS.search(name))
        else:
            is_optimised = key == objective or len(scorers) == 1
            is_sound = not is_optimised or _adds_up(scorer, key, problem, X, plan)
        if not is_sound:
            advice = (
                "'neg_log_loss' or 'accuracy'"
                if is_classifier(search)
                else "'neg_mean_squared_error', which ranks candidates as the RMSE and the R² of "
                "all forecasts together do"
            )
            raise ValueError(
                f"cv tests {n_rows} row(s) at a time, and {name or 'your metric'} is not a mean "
                "over rows, so it would measure something else: on one row RMSE is the absolute "
                f"error, and R² and AUC are undefined. Use scoring={advice}, or raise test_size."
            )


def _known_name(estimator: Any, scorer: Any) -> str | None:
    """The name of the metric of scikit-learn's that a scorer comes down to."""
    if calls_score_method(scorer):
        return default_metric(estimator)
    metric: Any = (metric_of(scorer) or [None])[0]
    return metric.__name__ if getattr(metric, "__module__", "").startswith("sklearn.") else None


def _adds_up(scorer: Any, key: str, problem: Problem, X: Any, plan: Plan) -> bool:
    """Whether one model's score on several test folds is the mean, or the sum, of those on each."""
    first, step = plan.splits[0], max(len(plan.splits) // N_FOLDS_TRIED, 1)
    tests = [split.test for split in plan.splits[::step]]
    # The estimator may hold a placeholder for a step that the space chooses.
    dimensions = plan.record.alternatives[0].items()
    params = {name: each.choices[0] for name, each in dimensions if each.choices and not each.when}

    def score(rows: Any) -> float:
        X_test, y_test = split_rows(model, X, problem.y, rows, first.train)
        found = scorer(model, X_test) if y_test is None else scorer(model, X_test, y_test)
        return float(found[key] if isinstance(found, Mapping) else found)

    try:
        with warnings.catch_warnings(action="ignore"), without_autologging():
            planner = Planner(problem, None, many_rounds=False)
            model = refit(planner, X, Request(Job(0, 0), params, first), first.seed, first.train)
            whole, again, *parts = map(score, [np.concatenate(tests)] * 2 + tests)
        if not np.isclose(whole, again, TOLERANCE, 0):
            raise ValueError(f"It gave {whole} and then {again} for the same rows.")
    except Exception as error:
        warnings.warn(
            "On test folds this small, a metric must be a mean over rows: RMSE, for one, becomes "
            f"the absolute error. Yours could not be checked for that: {error!r}",
            stacklevel=5,
        )
        return True
    totals = np.average(parts, weights=list(map(len, tests))), np.sum(parts)
    return bool(np.isclose(totals, whole, TOLERANCE, 0).any())
