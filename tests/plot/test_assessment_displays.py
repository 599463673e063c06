"""The displays of nested assessments and of comparisons of forecasts."""

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.dates import date2num
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_diabetes
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, KFold, ShuffleSplit

from skhpo import (
    ForecastDisplay,
    NestedScoresDisplay,
    PurgedTimeSeriesSplit,
    compare_models,
    nested_cross_validate,
)

MONTHS = pd.date_range("2000-01", periods=40, freq="MS")
PANEL = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 2)), MONTHS.append(MONTHS))
Y = PANEL[0] * np.tile(np.arange(40), 2)
CV = PurgedTimeSeriesSplit(4, horizon=1, test_size=5)
GRID = {"alpha": [0.01, 1.0, 100.0], "positive": [True, False]}
SEARCH = GridSearchCV(
    Ridge(), GRID, cv=PurgedTimeSeriesSplit(1, horizon=1), scoring="neg_mean_squared_error"
)


def test_inner_outer_and_baseline_scores():
    search = GridSearchCV(Ridge(), {"alpha": [0.01, 1.0]}, cv=2)
    X, y = load_diabetes(return_X_y=True)
    result = nested_cross_validate(search, X, y, cv=KFold(3), baseline=DummyRegressor())
    display = NestedScoresDisplay.from_result(result)
    drawn = {label: list(points.get_offsets()[:, 1]) for label, points in display.points_.items()}
    assert drawn == {
        "inner score": [each.best_score_ for each in result.searches],
        "outer score": list(result.outer_scores),
        "baseline": list(result.baseline_scores),
    }
    assert display.ax_.get_ylabel() == "r2"

    # Under another metric the inner scores do not compare, and one split gives no interval.
    cv = ShuffleSplit(1, random_state=0)
    result = nested_cross_validate(search, X, y, cv=cv, scoring="neg_mean_absolute_error")
    legend = NestedScoresDisplay.from_result(result).ax_.get_legend()
    assert [text.get_text() for text in legend.get_texts()] == ["outer score", "outer mean"]
    with pytest.raises(TypeError, match="nested_cross_validate, got a GridSearchCV"):
        NestedScoresDisplay.from_result(search)


def test_time_ordered_scores_stand_at_their_dates_with_the_one_interval():
    result = nested_cross_validate(SEARCH, PANEL, Y, cv=CV, baseline=Ridge())
    display = NestedScoresDisplay.from_result(result)
    outer, baseline = display.points_["outer score"], display.points_["baseline"]
    assert_array_equal(outer.get_offsets()[:, 0], date2num(MONTHS[20::5]))
    assert baseline.zorder < outer.zorder and not len(baseline.get_facecolors())
    [band] = display.ax_.patches
    corners = band.get_patch_transform().transform(band.get_path().vertices)
    assert (corners[:, 1].min(), corners[:, 1].max()) == pytest.approx(result.interval)
    assert list(ForecastDisplay.from_result(result).lines_["losses"]) == ["search"]


def test_forecasts_gains_and_parameters_over_the_dates():
    models = {"_mean": DummyRegressor(), r"$\ridge$": SEARCH}
    result = compare_models(models, PANEL, Y, cv=CV, baseline="_mean", retune_every=2)
    display = ForecastDisplay.from_result(result)
    display.figure_.canvas.draw()
    table = pd.DataFrame(result.predictions).eval("loss = (actual - prediction) ** 2")
    mean, ridge = (
        table[table["model"] == name].groupby("time").mean(numeric_only=True) for name in models
    )
    assert_array_equal(display.actual_line_.get_xdata(), MONTHS[20:])
    assert_allclose(display.actual_line_.get_ydata(), mean["actual"])
    assert_allclose(display.lines_["forecasts"][r"$\ridge$"].get_ydata(), ridge["prediction"])
    gain = (mean["loss"] - ridge["loss"]).cumsum()
    assert_allclose(display.lines_["losses"][r"$\ridge$"].get_ydata(), gain)

    _, ax = pyplot.subplots()
    display = ForecastDisplay.from_result(result, kind="parameters", ax=ax)
    alphas = [search.best_params_["alpha"] for search in result.searches[r"$\ridge$"]]
    assert_array_equal(
        display.lines_["parameters"][r"$\ridge$", "alpha"].get_ydata(), np.repeat(alphas, 10)
    )
    assert display.ax_ is ax and len(display.axes_) == 2


@pytest.mark.parametrize(
    ("cv", "options", "message"),
    [
        (KFold(2), {}, "time-ordered splits"),
        (CV, {"kind": "losses"}, "needs a baseline"),
        (CV, {"kind": "errors"}, "kind must be"),
        (CV, {"models": ["rigde"]}, "Did you mean 'ridge'"),
    ],
)
def test_what_cannot_be_drawn_is_refused(cv, options, message):
    with pytest.raises(ValueError, match=message):
        ForecastDisplay.from_result(compare_models({"ridge": Ridge()}, PANEL, Y, cv=cv), **options)
