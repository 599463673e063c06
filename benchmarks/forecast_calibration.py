"""Do the forecast tests, the intervals and the model confidence set keep their levels?

All data is simulated, so the truth is known.
"""

import argparse

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.stats import norm
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from timing import print_row

import skhpo
from skhpo import PurgedKFold, PurgedTimeSeriesSplit, nested_cross_validate

# Periods, horizon and persistence.
CASES = [
    (60, 1, 0),
    (340, 1, 0),
    (120, 12, 0),
    (500, 12, 0),
    (120, 22, 0),
    (500, 22, 0),
    (340, 1, 0.9),
    (340, 1, 0.95),
    (120, 1, 0.98),
    (340, 1, 0.98),
    (340, 12, 0.98),
    (1000, 1, 0.98),
    (340, 1, 0.99),
]
FEW_CASES = [
    (340, 1, 0),
    (120, 12, 0),
    (340, 12, 0),
    (340, 1, 0.9),
    (340, 1, 0.98),
    (340, 12, 0.98),
]


def overlapping(rng, shape, horizon):
    """Sums of `horizon` normal shocks along the last axis, with variance 1."""
    walk = rng.normal(size=(*shape[:-1], shape[-1] + horizon)).cumsum(axis=-1)
    return (walk[..., horizon:] - walk[..., :-horizon]) / np.sqrt(horizon)


def autoregression(rng, shape, persistence):
    """A stationary AR(1) with variance 1."""
    shocks = rng.normal(size=shape)
    shocks[..., 1:] *= np.sqrt(1 - persistence**2)
    return lfilter([1], [1, -persistence], shocks)


def equal_errors(rng, n_sets, n_models, n_times, horizon, persistence):
    """Each model's own overlapping error or, with persistence, a shared one plus its own AR(1)."""
    shape = n_sets, n_models, n_times
    if not persistence:
        return overlapping(rng, shape, horizon)
    shared = overlapping(rng, (n_sets, 1, n_times), horizon)
    return shared + 0.5 * autoregression(rng, shape, persistence)


def report(case, *rates):
    print_row(", ".join(map(str, case)), *(f"{rate:.1%}" for rate in rates), first=34)


def diebold_mariano(rng, n_sets):
    """Rejections at the 5% level; for power, one loss is raised by three true standard errors."""
    print_row("periods, horizon, persistence", "given", "estimated", "Bartlett", "power", first=34)

    def rate(losses, **options):
        return np.mean([skhpo.diebold_mariano(a, b, **options).pvalue < 0.05 for a, b in losses])

    for case in CASES:
        losses, horizon = equal_errors(rng, 5 * n_sets, 2, *case) ** 2, case[1]
        shift = 3 * (losses[:, 0] - losses[:, 1]).mean(axis=1).std()
        sizes = rate(losses, horizon=horizon), rate(losses), rate(losses, lags=horizon)
        report(case, *sizes, rate(losses + np.array([[shift], [0]]), horizon=horizon))


def clark_west(rng, n_sets, n_start=240):
    """Rejections at the 5% level, for the mean against a regression on a useless predictor."""
    print_row(
        "periods, horizon, persistence",
        "fixed",
        "rolling",
        "Bartlett",
        "expanding",
        "Bartlett",
        first=34,
    )
    for case in FEW_CASES:
        n_times, horizon, persistence = case
        shape = 5 * n_sets, n_start + horizon + n_times
        x, y = autoregression(rng, shape, persistence), overlapping(rng, shape, horizon)
        sums = np.cumsum([x, y, x * x, x * y], axis=2)
        last = n_start + np.arange(n_times)  # the last row whose target is known
        rates = []
        for before in (last - 60, 0 * last):
            # Least squares on the rows after `before`.
            mx, my, mxx, mxy = (sums[..., last] - sums[..., before]) / (last - before)
            larger = my + (mxy - mx * my) / (mxx - mx**2) * (x[:, -n_times:] - mx)
            for options in ({"horizon": horizon}, {"lags": horizon - 1}):
                series = zip(y[:, -n_times:], my, larger, strict=True)
                rates.append(
                    np.mean([skhpo.clark_west(*s, **options).pvalue < 0.05 for s in series])
                )
        series = zip(y[:, -n_times:], 0.3 * x[:, -n_times:], strict=True)
        tests = [skhpo.clark_west(actual, 0 * x, x, horizon=horizon) for actual, x in series]
        report(case, np.mean([test.pvalue < 0.05 for test in tests]), *rates)


def confidence_set(rng, n_sets):
    """How often the 90% set holds all of four equal models, and drops a fifth that is worse."""
    from arch.bootstrap import MCS

    from skhpo._assessment.statistics.confidence_set import pvalues_over_time

    def ours(losses, horizon):
        return pvalues_over_time(losses, horizon, n_draws=300) >= 0.1

    def theirs(losses, horizon):
        peer = MCS(losses.T, 0.1, reps=100, seed=0)
        peer.compute()
        return np.isin(range(len(losses)), peer.included)

    print_row("periods, horizon, persistence", "holds", "drops", "arch holds", "drops", first=34)
    for case in FEW_CASES:
        losses = equal_errors(rng, 2 * n_sets, 5, *case) ** 2
        losses[:, 4] += 4 * (losses[:, 0] - losses[:, 1]).mean(axis=1).std()
        rates = []
        for method, sets in ((ours, losses), (theirs, losses[: n_sets // 4])):
            kept = np.array([method(each, case[1]) for each in sets])
            rates += [kept[:, :4].all(axis=1).mean(), 1 - kept[:, 4].mean()]
        report(case, *rates)


class Given(RegressorMixin, BaseEstimator):
    """Forecasts the first column of X, so that the simulation decides the errors."""

    def fit(self, X, y):
        return self

    def predict(self, X):
        return X[:, 0]


class Untuned(BaseEstimator):
    """The least that counts as a search. Real ones would take most of the time."""

    def __init__(self, estimator, cv, scoring, refit=True):
        self.estimator, self.cv, self.scoring, self.refit = estimator, cv, scoring, refit

    def fit(self, X, y):
        self.best_estimator_, self.best_params_ = clone(self.estimator).fit(X, y), {}
        self.best_index_, self.cv_results_ = 0, {"mean_test_score": [0.0]}
        return self

    def predict(self, X):
        return self.best_estimator_.predict(X)


def coverage(case, search, sets, cv, truth):
    found = np.array([nested_cross_validate(search, X, y, cv=cv).interval for X, y in sets])
    covers = (found[:, 0] <= truth) & (truth <= found[:, 1])
    report(case, covers.mean(), np.median(np.diff(found)) / abs(truth))


def intervals(rng, n_sets):
    """Coverage of the nested 95% interval, and its median width as a share of the true score."""
    print_row("metric, periods, horizon, pers.", "covers", "width", first=34)
    cases = [("MSE", case) for case in ((60, 12, 0), *FEW_CASES, (340, 1, 0.99))]
    cases += [(name, case) for name in ("R2", "accuracy") for case in FEW_CASES[2::2]]
    cases += [("accuracy", (340, 1, 0.99))]
    for name, (n_times, horizon, persistence) in cases:
        cv = PurgedTimeSeriesSplit(4, horizon=horizon, test_size=n_times // 4)
        errors = equal_errors(rng, n_sets, 1, n_times + 60, horizon, persistence)[:, 0]
        errors /= np.sqrt(1.25 if persistence else 1)
        forecasts = overlapping(rng, errors.shape, horizon)
        scoring, truth, y = "neg_mean_squared_error", -1, forecasts + errors
        if name == "R2":
            scoring, truth = "r2", 0.5
        elif name == "accuracy":
            scoring, truth = "accuracy", 0.9
            forecasts, y = np.zeros(y.shape, dtype=int), (errors > norm.ppf(0.9)).astype(int)
        search = Untuned(Given(), PurgedTimeSeriesSplit(1, horizon=horizon), scoring)
        sets = zip(forecasts[..., None], y, strict=True)
        coverage((name, n_times, horizon, persistence), search, sets, cv, truth)
    # Least squares with an intercept and 3 normal features on 80 rows has this expected error.
    truth = -(1 + 1 / 80) * (80 - 2) / (80 - 5)
    sets = zip(rng.normal(size=(n_sets, 100, 3)), rng.normal(size=(n_sets, 100)), strict=True)
    search = Untuned(Ridge(1e-9), KFold(2), "neg_mean_squared_error")
    coverage(("MSE", "100 rows", "KFold(5)"), search, sets, KFold(5), truth)


def mean_and_error(values):
    return f"{np.mean(values):.3f} +- {np.std(values, ddof=1) / np.sqrt(len(values)):.3f}"


def keep_column(X, column):
    return X[:, [column]]


def selection_on_noise(rng, n_sets):
    """Accuracy on noise, where the truth is 0.5, after a search over 50 candidates."""
    model = make_pipeline(FunctionTransformer(keep_column), KNeighborsClassifier())
    grid = {"functiontransformer__kw_args": [{"column": column} for column in range(50)]}
    search = skhpo.BlockedGridSearchCV(model, grid, cv=KFold(2))
    best, nested = [], []
    for _ in range(max(2, n_sets // 50)):
        X, y = rng.normal(size=(100, 50)), rng.random(100) < 0.5
        best.append(search.fit(X, y).best_score_)
        nested.append(nested_cross_validate(search, X, y, cv=KFold(3)).mean_score)
    print(f"best_score_ {mean_and_error(best)}, nested {mean_and_error(nested)}")


def overlap_on_a_random_walk(rng, n_sets):
    """R2 for the next 22 steps of a random walk, where the truth is 0 or less."""
    walks = pd.DataFrame(rng.normal(size=(1500, max(2, n_sets // 100))).cumsum(axis=0))
    for cv in (
        KFold(3, shuffle=True, random_state=0),
        PurgedKFold(3, horizon=22),
        PurgedTimeSeriesSplit(3, horizon=22),
    ):
        search, scores = GridSearchCV(KNeighborsRegressor(), {"n_neighbors": [3, 50]}, cv=cv), []
        for _, walk in walks.items():
            X = pd.concat({lag: walk.diff(lag) for lag in (22, 66, 125, 250)}, axis=1)
            y = walk.shift(-22) - walk
            scores.append(nested_cross_validate(search, X[250:-22], y[250:-22], cv=cv).mean_score)
        print(f"{mean_and_error(scores)}  {cv}")


def main():
    parts = diebold_mariano, clark_west, confidence_set, intervals
    parts = {part.__name__: part for part in (*parts, selection_on_noise, overlap_on_a_random_walk)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--sets", type=int, default=1000, help="scales the numbers of data sets")
    arguments = parser.parse_args()
    for name in arguments.only:
        print(f"\n== {parts[name].__doc__}")
        parts[name](np.random.default_rng(0), arguments.sets)


if __name__ == "__main__":
    main()
