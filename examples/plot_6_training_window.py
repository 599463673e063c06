"""
How much history should a forecast train on?
============================================

When a relation drifts, old rows mislead, and few rows are noisy. The length of the training window
is then a parameter to tune.

**A search refits its winner on all the rows it is given.** A splitter's `max_train_size` shortens
the training sets of the folds, but not that of the refit. So the window belongs in the estimator,
where it holds for both.
"""

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.linear_model import LinearRegression

from skhpo import BlockedGridSearchCV, PurgedTimeSeriesSplit, SplitDisplay, TrialsDisplay

# %%
# Here are thirty years of months, with coefficients that wander. Each row's target is known three
# months after its features.
rng = np.random.default_rng(0)
months = pd.date_range("1995-01", periods=360, freq="MS")
X = pd.DataFrame(rng.normal(size=(360, 4)), index=months).add_prefix("x")
coefficients = 1 + rng.normal(scale=0.1, size=X.shape).cumsum(axis=0)
y = (X * coefficients).sum(axis=1) + rng.normal(size=360)


class RecentRows(RegressorMixin, BaseEstimator):
    """Fits an estimator on the last `window` of some rows that are in time order."""

    def __init__(self, estimator, window=120):
        self.estimator = estimator
        self.window = window

    def fit(self, X, y):
        X, y = X.tail(self.window), y.tail(self.window)
        self.estimator_ = clone(self.estimator).fit(X, y)
        self.first_time_ = X.index[0]
        return self

    def predict(self, X):
        return self.estimator_.predict(X)


# %%
# Each fold tests on one year, and drops the rows whose targets were not yet known by then. Even the
# first has more history than the longest window, so all windows really differ.
cv = PurgedTimeSeriesSplit(12, horizon=3, test_size=12)
SplitDisplay.from_splitter(cv, X)

# %%
search = BlockedGridSearchCV(
    RecentRows(LinearRegression()),
    {"window": [12, 18, 24, 36, 48, 72, 120, 204]},
    scoring="neg_root_mean_squared_error",
    cv=cv,
).fit(X, y)
TrialsDisplay.from_search(search, "window")

# %%
# The refit was given all 360 months, and the estimator kept the winning window of them. To assess
# the forecast, including this choice, use :doc:`nested assessment </nested>`.
print(search.best_params_, f"from {search.best_estimator_.first_time_:%B %Y}")
