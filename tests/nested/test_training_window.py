import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from skhpo import BlockedGridSearchCV, PurgedTimeSeriesSplit, TrainingWindow, compare_models

RNG = np.random.default_rng(0)
STEPS = RNG.permutation(np.append(np.arange(30), RNG.integers(30, size=60)))
DATES = pd.date_range("2000-01", periods=30, freq="MS")[STEPS]
X, Y = RNG.normal(size=(90, 2)), RNG.normal(size=90)
RECENT = STEPS >= 24


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", [Ridge(), GaussianNB()])
def test_it_passes_the_estimator_checks(estimator):
    results = check_estimator(TrainingWindow(estimator, 1000), on_fail=None)
    assert len(results) > 40
    assert [
        (each["check_name"], each["exception"]) for each in results if each["status"] == "failed"
    ] == []


@pytest.mark.parametrize(
    ("data", "y", "size", "time"),
    [
        (pd.DataFrame(X, DATES), Y, 6, None),
        (pd.DataFrame(X, DATES), Y, pd.DateOffset(months=6), None),
        (pd.DataFrame(X, [np.arange(90), DATES.to_period("M")]), Y, 6, None),
        (X, pd.Series(Y, DATES), 6, None),
        (pl.DataFrame({"x": X[:, 0], "year": STEPS}), Y, 6, "year"),
        (np.column_stack([X, STEPS]), Y, 6, 2),
    ],
)
def test_the_window_of_a_shuffled_panel_has_all_rows_of_its_times(data, y, size, time):
    window = TrainingWindow(DummyRegressor(), size, time=time).fit(data, y)
    assert_allclose(window.predict(data), Y[RECENT].mean())
    assert window.first_time_ == (24 if time else np.datetime64("2002-01"))


@pytest.mark.parametrize("routing", [False, True])
def test_weights_are_cut_to_the_window(routing):
    weights = np.linspace(1, 9, 90)
    with config_context(enable_metadata_routing=routing):
        model = Ridge().set_fit_request(sample_weight=True) if routing else Ridge()
        window = TrainingWindow(model, 20).fit(X, Y, sample_weight=weights)
    assert_allclose(window.predict(X), Ridge().fit(X[-20:], Y[-20:], weights[-20:]).predict(X))


def test_a_search_finds_the_window_after_a_break():
    y = np.where(np.arange(90) < 50, X[:, 0], -X[:, 0])
    cv = PurgedTimeSeriesSplit(2, horizon=1, test_size=10)
    search = BlockedGridSearchCV(TrainingWindow(Ridge(), 1), {"size": [2, 15, 60, None]}, cv=cv)
    assert search.fit(X, y).best_params_ == {"size": 15}
    assert_allclose(search.predict(X), Ridge().fit(X[-15:], y[-15:]).predict(X))


def test_a_comparison_refuses_a_window_that_lost_the_times_of_a_panel():
    models = {"late": make_pipeline(StandardScaler(), TrainingWindow(Ridge(), 6))}
    with pytest.raises(ValueError, match="found no times"):
        compare_models(models, pd.DataFrame(X, DATES), Y, cv=PurgedTimeSeriesSplit(2, horizon=1))


@pytest.mark.parametrize("size", [0, 2.5, "12"])
def test_a_bad_size_is_named(size):
    with pytest.raises(ValueError, match=r"^size"):
        TrainingWindow(Ridge(), size).fit(X, Y)
