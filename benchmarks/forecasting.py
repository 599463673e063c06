"""Does tuned boosting beat a linear benchmark? Two nested forecast studies, and simulated nulls.

FRED-MD is by McCracken and Ng, Federal Reserve Bank of St. Louis; the S&P 500 index is by S&P
Dow Jones Indices.
"""

import numpy as np
import pandas as pd
from datasets import argument_parser, read
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from skhpo import (
    BlockedGridSearchCV,
    PurgedKFold,
    PurgedTimeSeriesSplit,
    diebold_mariano,
    nested_cross_validate,
)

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
    search = BlockedGridSearchCV(model, GRID, cv=inner, scoring="neg_mean_squared_error")
    linear = make_pipeline(make_column_transformer(("passthrough", own_past)), LinearRegression())
    result = nested_cross_validate(search, X, y, cv=outer, baseline=linear)
    ratio = result.mean_score / result.baseline_scores.mean()
    print(f"== {title}: MSE is {ratio:.2f} of the benchmark's\n\n{result}\n", flush=True)


def studies(folder):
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


def mean_and_error(values):
    return f"{np.mean(values):.3f} +- {np.std(values, ddof=1) / np.sqrt(len(values)):.3f}"


def keep_column(X, column):
    return X[:, [column]]


def selection_on_noise(n_sets=20):
    rng = np.random.default_rng(0)
    model = make_pipeline(FunctionTransformer(keep_column), KNeighborsClassifier())
    grid = {"functiontransformer__kw_args": [{"column": column} for column in range(50)]}
    search = BlockedGridSearchCV(model, grid, cv=KFold(2))
    best, nested = [], []
    for _ in range(n_sets):
        X, y = rng.normal(size=(100, 50)), rng.random(100) < 0.5
        best.append(search.fit(X, y).best_score_)
        nested.append(nested_cross_validate(search, X, y, cv=KFold(3)).mean_score)
    print(f"== Accuracy on noise (truth 0.5), best of 50 candidates, {n_sets} data sets")
    print(f"best_score_ {mean_and_error(best)}, nested {mean_and_error(nested)}\n")


def overlap_on_a_random_walk(n_sets=10):
    walks = pd.DataFrame(np.random.default_rng(0).normal(size=(1500, n_sets)).cumsum(axis=0))
    print(f"== R2 for the next 22 steps of a random walk (truth 0 or less), {n_sets} data sets")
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


def size_of_the_test(n_sets=5000):
    rng = np.random.default_rng(0)
    print(f"\n== Rejections of a true null at the 5% level, {n_sets} data sets")
    for horizon in (12, 22):
        for n_times in (120, 500):
            walks = rng.normal(size=(n_sets, 2, n_times + horizon)).cumsum(axis=2)
            losses = (walks[..., horizon:] - walks[..., :-horizon]) ** 2
            print(f"horizon {horizon}, {n_times} periods:", end="")
            for options in ({"horizon": horizon}, {}, {"lags": horizon}):
                rate = np.mean([diebold_mariano(a, b, **options).pvalue < 0.05 for a, b in losses])
                print(f"  {options} {rate:.1%}", end="")
            print()


def main():
    studies(argument_parser(__doc__).parse_args().data)
    selection_on_noise()
    overlap_on_a_random_walk()
    size_of_the_test()


if __name__ == "__main__":
    main()
