"""
How much history should a forecast train on?
============================================

When a relation drifts, old rows mislead, and few rows are noisy. The length of the training window
is then a parameter to tune, and :class:`~skhpo.TrainingWindow` makes it one.
"""

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression

from skhpo import (
    BlockedGridSearchCV,
    ForecastDisplay,
    PurgedTimeSeriesSplit,
    SplitDisplay,
    TrainingWindow,
    TrialsDisplay,
    compare_models,
)

# %%
# Here are thirty years of months, with coefficients that wander. Each row's target is known three
# months after its features.
rng = np.random.default_rng(0)
months = pd.date_range("1995-01", periods=360, freq="MS")
X = pd.DataFrame(rng.normal(size=(360, 4)), index=months).add_prefix("x")
coefficients = 1 + rng.normal(scale=0.1, size=X.shape).cumsum(axis=0)
y = (X * coefficients).sum(axis=1) + rng.normal(size=360)

# %%
# Each fold tests on one year, and drops the rows whose targets were not yet known by then.
cv = PurgedTimeSeriesSplit(5, horizon=3, test_size=12)
SplitDisplay.from_splitter(cv, X)

# %%
# The refit is given all 360 months, and keeps the winning window of them.
search = BlockedGridSearchCV(
    TrainingWindow(LinearRegression(), size=120),
    {"size": [12, 18, 24, 36, 48, 72, 120]},
    scoring="neg_root_mean_squared_error",
    cv=cv,
).fit(X, y)
TrialsDisplay.from_search(search, "size")
print(search.best_params_, "from", search.best_estimator_.first_time_.astype("datetime64[M]"))

# %%
# Does tuning the window pay? :doc:`Compare </comparing>` it with a model that uses all the history.
# Both are refitted every quarter from 2010 on, and the window is tuned again every two years.
models = {"all history": LinearRegression(), "tuned window": search}
quarterly = PurgedTimeSeriesSplit(None, first_test="2010-01", test_size=3, horizon=3)
result = compare_models(models, X, y, cv=quarterly, baseline="all history", retune_every=8)
print(result)

# %%
# The middle panel rises wherever the tuned window forecasts better.
ForecastDisplay.from_result(result)
