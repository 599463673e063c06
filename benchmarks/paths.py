"""Regularisation paths behind a scaler, beside GridSearchCV and scikit-learn's own path searches.

Those cannot refit the scaler in each fold, so it is fitted once, before them. FRED-MD is by
McCracken and Ng, Federal Reserve Bank of St. Louis.
"""

import warnings
from functools import partial
from time import process_time

import numpy as np
from datasets import argument_parser
from forecasting import industrial_production
from scipy.stats import gmean
from sklearn import linear_model
from sklearn.base import is_classifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits
from timing import best_times, print_row

from skhpo import BlockedGridSearchCV

N_FOLDS = 5


def tables(folder, n_rows):
    X, y, _ = industrial_production(folder)
    yield "FRED-MD", X.fillna(X.median()).to_numpy(), y.to_numpy()
    rng = np.random.default_rng(0)
    X = (
        rng.normal(size=(n_rows, 200))
        + rng.normal(size=(n_rows, 10)) @ rng.normal(size=(10, 200)) / 3
    )
    yield f"{n_rows:,} x 200", X, X[:, :20] @ rng.normal(size=20) + 5 * rng.normal(size=n_rows)


def tasks(X, y, n_values):
    """The model, its values of alpha, the path search and the target."""
    # As LassoCV does: from the least penalty that keeps no feature to a thousandth of that.
    largest = np.abs(StandardScaler().fit_transform(X).T @ (y - y.mean())).max() / len(y)
    alphas = largest * np.logspace(0, -3, n_values)
    yield linear_model.Lasso(), alphas, partial(linear_model.LassoCV, alphas=alphas), y
    peer = partial(linear_model.ElasticNetCV, alphas=2 * alphas)
    yield linear_model.ElasticNet(), 2 * alphas, peer, y
    alphas = np.logspace(-1, 5, n_values)
    peer = partial(linear_model.RidgeCV, alphas=alphas, scoring="neg_mean_squared_error")
    yield linear_model.Ridge(), alphas, peer, y
    alphas = np.logspace(4, -2, n_values // 5)
    options = {"alphas": alphas, "scoring": "neg_log_loss", "max_iter": 1000}
    peer = partial(linear_model.LogisticRegressionCV, **options)
    yield linear_model.LogisticRegression(max_iter=1000), alphas, peer, y > np.median(y)


def scaled(model):
    return Pipeline([("scale", StandardScaler()), ("model", model)])


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--rows", type=int, default=20_000, help="of the synthetic table")
    parser.add_argument("--values", type=int, default=100, help="a classifier gets a fifth as many")
    parser.add_argument("--every", type=int, default=5, help="GridSearchCV tries each n-th alpha")
    parser.add_argument("--repeats", type=int, default=3, help="Ridge's slow peer gets one")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    threadpool_limits(1)
    print_row(
        "CPU seconds", "skhpo", "GridSearchCV", "own CV", "over Grid", "of own CV", "score gap"
    )
    ratios = []
    for table, X, numbers in tables(options.data, options.rows):
        for model, values, peer, y in tasks(X, numbers, options.values):
            scoring = "neg_log_loss" if is_classifier(model) else "neg_mean_squared_error"
            shared = {"cv": N_FOLDS, "scoring": scoring}
            ours = BlockedGridSearchCV(
                scaled(model), {"model__alpha": values}, sharing="always", **shared
            )
            calls = {"ours": ours.fit, "peer": scaled(peer(cv=N_FOLDS)).fit}
            calls = {who: partial(fit, X, y) for who, fit in calls.items()}
            repeats = 1 if isinstance(model, linear_model.Ridge) else options.repeats
            seconds, _ = best_times(calls, repeats, process_time)
            every = 1 if is_classifier(model) else options.every
            tried = slice(every // 2, None, every)
            grid = GridSearchCV(scaled(model), {"model__alpha": values[tried]}, **shared)
            start = process_time()
            grid.fit(X, y)
            refit = min(grid.refit_time_, total := process_time() - start)
            plain = (total - refit) * len(values) / len(values[tried]) + refit
            means = ours.cv_results_["mean_test_score"][tried], grid.cv_results_["mean_test_score"]
            ratios.append((plain / seconds["ours"], seconds["ours"] / seconds["peer"]))
            print_row(
                f"{table}, {type(model).__name__}",
                *(f"{s:.2f}" for s in (seconds["ours"], plain, seconds["peer"])),
                *map("{:.2f}x".format, ratios[-1]),
                f"{np.abs(means[0] / means[1] - 1).max():.0e}",
            )
    print_row("geometric mean", *[""] * 3, *map("{:.2f}x".format, gmean(ratios)))


if __name__ == "__main__":
    main()
