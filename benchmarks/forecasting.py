"""Forecast studies on real data.

comparison: four tuned models against an autoregression, refitted monthly and retuned yearly, timed
beside the same loop written with GridSearchCV.
purging: boosting against a linear benchmark, on purged splits and on shuffled ones.

FRED-MD is by McCracken and Ng, Federal Reserve Bank of St. Louis; the S&P 500 index is by S&P
Dow Jones Indices.
"""

from time import perf_counter

import numpy as np
import pandas as pd
from datasets import argument_parser, read
from lightgbm import LGBMRegressor
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Lasso, LinearRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold, TimeSeriesSplit
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.parallel import Parallel, delayed
from timing import print_row

from skhpo import BlockedGridSearchCV, PurgedTimeSeriesSplit, compare_models, nested_cross_validate

MSE = "neg_mean_squared_error"
GRID = {"boosting__max_depth": [1, 2, 4], "boosting__max_iter": [10, 30, 100, 300]}
# FRED-MD's codes for what makes each series stationary.
TRANSFORMS = {
    1: lambda x: x,
    2: lambda x: x.diff(),
    3: lambda x: x.diff().diff(),
    4: np.log,
    5: lambda x: np.log(x).diff(),
    6: lambda x: np.log(x).diff().diff(),
    7: lambda x: (x / x.shift() - 1).diff(),
}


def industrial_production(folder):
    """Growth in per cent over the next 12 months; all series, and 12 lags of monthly growth."""
    raw = read(folder, "fred_md").set_index("sasdate")
    codes, levels = raw.iloc[0], raw.iloc[1:]
    levels.index = pd.to_datetime(levels.index, format="%m/%d/%Y")
    output = 100 * np.log(levels["INDPRO"])
    lags = {f"lag{lag}": output.diff().shift(lag) for lag in range(12)}
    series = {name: TRANSFORMS[int(code)](levels[name]) for name, code in codes.items()}
    X, y = pd.DataFrame(lags | series), output.shift(-12) - output
    return X[12:-12], y[12:-12], list(lags)


def realised_volatility(folder):
    """Log volatility over the next 22 days; past volatilities and returns."""
    prices = read(folder, "sp500_daily")
    returns = np.log(prices["close"]).diff().set_axis(pd.to_datetime(prices["date"]))

    def volatility(days):
        # The floor, 1% a year, is for days on which the index did not move.
        return np.log(np.sqrt(252 * returns.pow(2).rolling(days).mean()).clip(lower=0.01))

    X = pd.DataFrame(
        {f"volatility{days}": volatility(days) for days in (1, 5, 22, 66, 252)}
        | {f"return{days}": returns.rolling(days).sum() for days in (1, 5, 22, 66)}
    )
    y = volatility(22).shift(-22)
    return X[252:-22], y[252:-22], ["volatility1", "volatility5", "volatility22"]


def study(title, data, outer, inner):
    X, y, own_past = data
    boosting = HistGradientBoostingRegressor(
        learning_rate=0.05, max_bins=32, early_stopping=False, random_state=0
    )
    model = Pipeline([("impute", SimpleImputer(keep_empty_features=True)), ("boosting", boosting)])
    search = BlockedGridSearchCV(model, GRID, cv=inner, scoring=MSE)
    linear = make_pipeline(make_column_transformer(("passthrough", own_past)), LinearRegression())
    result = nested_cross_validate(search, X, y, cv=outer, baseline=linear)
    ratio = result.mean_score / result.baseline_score
    print(f"== {title}: MSE is {ratio:.2f} of the benchmark's\n\n{result}\n", flush=True)


def purging(folder):
    shuffled = KFold(3, shuffle=True, random_state=0)
    for name, data, horizon, year in (
        ("Industrial production", industrial_production(folder), 12, 12),
        ("Realised volatility", realised_volatility(folder), 22, 252),
    ):
        test_size = (5 if year == 12 else 3) * year
        inner = PurgedTimeSeriesSplit(3, horizon=horizon)
        for window, size in (("expanding", None), ("rolling 15 years", 15 * year)):
            outer = PurgedTimeSeriesSplit(
                7, horizon=horizon, test_size=test_size, max_train_size=size
            )
            study(f"{name}, {window}", data, outer, inner)
        study(f"{name}, shuffled (leaks)", data, shuffled, shuffled)


def compare(X, y, lags, first_test="1990-01", n_jobs=2):
    """The whole study, as a user writes it."""

    def tuned(model, **grid):
        steps = make_pipeline(SimpleImputer(keep_empty_features=True), StandardScaler(), model)
        grid = {f"{steps.steps[-1][0]}__{name}": values for name, values in grid.items()}
        inner = PurgedTimeSeriesSplit(5, horizon=12, test_size=36)
        return BlockedGridSearchCV(steps, grid, cv=inner, scoring=MSE, racing=True)

    forest = RandomForestRegressor(40, random_state=0)
    booster = LGBMRegressor(max_bin=31, colsample_bytree=0.3, random_state=0, n_jobs=1, verbose=-1)
    rounds = {"n_estimators": [12, 25, 50, 100, 200], "learning_rate": [0.03, 0.1]}
    models = {
        "AR": make_pipeline(make_column_transformer(("passthrough", lags)), LinearRegression()),
        "ridge": tuned(Ridge(), alpha=np.geomspace(1, 1e5, 11)),
        "lasso": tuned(Lasso(max_iter=5000), alpha=np.geomspace(0.05, 3.2, 7)),
        "forest": tuned(forest, max_features=[0.03, 0.1, 0.2], min_samples_leaf=[3, 10, 30]),
        "booster": tuned(booster, max_depth=[1, 2, 4], min_child_samples=[10, 40], **rounds),
    }
    cv = PurgedTimeSeriesSplit(None, first_test=first_test, test_size=1, horizon=12)
    options = {"scoring": "neg_root_mean_squared_error", "retune_every": 12, "n_jobs": n_jobs}
    return models, compare_models(models, X, y, cv=cv, baseline="AR", **options)


def one_year_by_hand(model, X, y, months):
    """The inner score, and the year's forecasts, with scikit-learn alone."""
    inner_score = np.nan
    if hasattr(model, "param_grid"):
        cv = TimeSeriesSplit(5, gap=12, test_size=36)
        search = GridSearchCV(model.estimator, model.param_grid, cv=cv, scoring=MSE, refit=False)
        search.fit(X[: months[0] - 12], y[: months[0] - 12])
        model, inner_score = (
            clone(model.estimator).set_params(**search.best_params_),
            search.best_score_,
        )
    fits = ((clone(model).fit(X[: now - 12], y[: now - 12]), now) for now in months)
    return inner_score, [fitted.predict(X[now : now + 1])[0] for fitted, now in fits]


def comparison(folder, first_test, n_jobs, with_peer):
    X, y, lags = industrial_production(folder)
    start = perf_counter()
    models, result = compare(X, y, lags, first_test, n_jobs)
    print(result, flush=True)
    seconds = perf_counter() - start
    if not with_peer:
        return
    months = np.flatnonzero(X.index >= first_test)
    years = np.split(months, range(12, len(months), 12))
    start = perf_counter()
    by_hand = {
        name: Parallel(n_jobs)(delayed(one_year_by_hand)(model, X, y, year) for year in years)
        for name, model in models.items()
    }
    peer_seconds = perf_counter() - start
    speed_up = peer_seconds / seconds
    print(f"\ncompare_models {seconds:.0f} s, by hand {peer_seconds:.0f} s: {speed_up:.2f}x")
    print_row("model", "inner MSE", "by hand", "RMSE", "by hand", "same forecast", first=10)
    for name, found in by_hand.items():
        inner = np.mean(
            [search.best_score_ for search in result.searches.get(name, [])] or [np.nan]
        )
        forecasts = np.concatenate([each for _, each in found])
        rmse = np.sqrt(np.mean((y.iloc[months] - forecasts) ** 2))
        ours = result.predictions["prediction"][result.predictions["model"] == name]
        figures = -inner, -np.mean([score for score, _ in found]), -result.scores[name], rmse
        same = f"{np.isclose(ours, forecasts).mean():.0%}"
        print_row(name, *(f"{figure:.4f}" for figure in figures), same, first=10)


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--study", choices=["comparison", "purging"], default="comparison")
    parser.add_argument("--first-test", default="1990-01", help="a later month is quicker")
    parser.add_argument("--n-jobs", type=int, default=2)
    parser.add_argument("--no-peer", action="store_true", help="skip the loop written by hand")
    options = parser.parse_args()
    if options.study == "purging":
        purging(options.data)
    else:
        comparison(options.data, options.first_test, options.n_jobs, not options.no_peer)


if __name__ == "__main__":
    main()
