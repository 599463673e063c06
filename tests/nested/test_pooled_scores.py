"""On time-ordered splits a score is that of the pooled forecasts, with a possible interval."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.signal import lfilter
from sklearn import metrics
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import PoissonRegressor, Ridge
from sklearn.model_selection import GridSearchCV, KFold, LeaveOneOut, TimeSeriesSplit
from sklearn.naive_bayes import GaussianNB

from skhpo import PurgedTimeSeriesSplit, compare_models, diebold_mariano, nested_cross_validate

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 2))
Y = np.exp(X[:, 0] + RNG.normal(size=60))
ONE_ROW = PurgedTimeSeriesSplit(12, horizon=2, test_size=1)
INNER = PurgedTimeSeriesSplit(1, horizon=2)
RMSE = "neg_root_mean_squared_error"


def assess(model, y=Y, cv=ONE_ROW, X=X, **options):
    search = GridSearchCV(model, {}, cv=INNER, scoring=lambda model, X, y: 0)
    return nested_cross_validate(search, X, y, cv=cv, **options)


def own_rmse(model, X, y):
    return -metrics.root_mean_squared_error(y, model.predict(X))


def rmse_from_coefficients(model, X, y):
    return -metrics.root_mean_squared_error(y, X @ model.coef_ + model.intercept_)


@pytest.mark.parametrize(
    ("scoring", "metric", "best"),
    [
        (RMSE, metrics.root_mean_squared_error, 0),
        (own_rmse, metrics.root_mean_squared_error, 0),
        (rmse_from_coefficients, metrics.root_mean_squared_error, 0),
        ("neg_median_absolute_error", metrics.median_absolute_error, 0),
        ("r2", metrics.r2_score, 1),
    ],
)
@pytest.mark.filterwarnings("error")
def test_one_row_per_split_scores_the_pooled_forecasts(scoring, metric, best):
    result = assess(Ridge(), scoring=scoring)
    predicted = [
        Ridge().fit(X[train], Y[train]).predict(X[test])[0] for train, test in result.splits
    ]
    assert result.mean_score == pytest.approx(metric(Y[-12:], predicted) * (best or -1))
    low, high = result.interval
    assert low < result.mean_score < high < best
    assert f"{result.mean_score:.4g}, 95% interval {low:.4g} to {high:.4g}." in str(result)


@pytest.mark.parametrize(
    ("scoring", "metric"),
    [
        ("roc_auc", metrics.roc_auc_score),
        ("f1_macro", lambda y, p: metrics.f1_score(y, p > 0.5, average="macro")),
        ("neg_log_loss", lambda y, p: -metrics.log_loss(y, p)),
        ("neg_brier_score", lambda y, p: -metrics.brier_score_loss(y, p)),
    ],
)
@pytest.mark.filterwarnings("error")
def test_a_classifier_is_scored_on_its_pooled_probabilities(scoring, metric):
    result = assess(GaussianNB(), (Y > 1) + 1, scoring=scoring, method="predict_proba")
    assert result.mean_score == pytest.approx(
        metric(Y[-12:] > 1, result.predictions["prediction"][:, 1])
    )
    if scoring.startswith("neg_"):
        assert result.outer_scores.mean() == pytest.approx(result.mean_score)
    else:
        assert 0 <= result.interval[0] < result.mean_score < result.interval[1] <= 1


@pytest.mark.parametrize("cv", [list(ONE_ROW.split(X)), LeaveOneOut()], ids=["list", "loo"])
def test_the_splits_decide_on_pooling_and_not_the_splitter(cv):
    search = GridSearchCV(DummyRegressor(), {}, cv=KFold(2))
    result = nested_cross_validate(search, X, Y, cv=cv, scoring=RMSE, baseline=Ridge())
    errors = result.predictions["actual"] - result.predictions["prediction"]
    assert result.mean_score == pytest.approx(-np.sqrt(np.mean(errors**2)))
    assert result.baseline_score < result.baseline_scores.mean()


def test_a_score_that_cannot_be_pooled_is_refused_on_single_rows():
    search = GridSearchCV(PoissonRegressor(), {}, cv=INNER)
    with pytest.raises(ValueError, match="cannot be pooled"):
        nested_cross_validate(search, X, Y, cv=ONE_ROW)
    result = nested_cross_validate(search, X, Y, cv=PurgedTimeSeriesSplit(2, horizon=2))
    assert result.mean_score == result.outer_scores.mean()


def test_the_interval_is_that_of_the_log_of_the_mean_loss():
    cv = PurgedTimeSeriesSplit(2, horizon=2)
    mse, rmse = (assess(Ridge(), cv=cv, scoring=name) for name in ("neg_mean_squared_error", RMSE))
    test = diebold_mariano(mse.losses["search"], np.zeros(40), horizon=1)
    assert test.df > 1
    mean, error = test.mean_difference, 1.5 * test.standard_error
    high, low = -np.exp(stats.t.interval(0.95, test.df, np.log(mean), error / mean))
    assert mse.interval == pytest.approx((low, high))
    assert rmse.interval == pytest.approx(-np.sqrt([-low, -high]))


@pytest.mark.parametrize(("n_times", "says"), [(1, "an"), (7, "an"), (8, "a narrower"), (40, None)])
def test_the_report_says_when_there_are_too_few_independent_periods(n_times, says):
    search = GridSearchCV(Ridge(), {}, cv=PurgedTimeSeriesSplit(1, horizon=4))
    cv = PurgedTimeSeriesSplit(n_times, horizon=4, test_size=1)
    result = nested_cross_validate(search, X, X[::-1, 0], cv=cv, scoring=RMSE)
    text = " ".join(str(result).split())
    assert np.isnan(result.interval).all() == (says == "an")
    assert (f"too few independent periods for {says or ''}" in text) == bool(says)


def test_the_dates_of_the_index_serve_a_splitter_that_goes_by_rows():
    months = pd.date_range("2000-01", periods=60, freq="MS")
    result = assess(Ridge(), cv=TimeSeriesSplit(2, gap=2), X=pd.DataFrame(X, months), scoring=RMSE)
    assert list(result.losses["time"]) == list(months[20:].to_numpy())


def test_on_ordinary_splits_the_interval_also_stays_within_the_range():
    def interval(model, y, scoring):
        search = GridSearchCV(model, {}, cv=KFold(2), scoring=scoring)
        return nested_cross_validate(search, X, y, cv=KFold(2)).interval

    unequal = X[:, 0] ** 3 * np.arange(60)
    assert interval(Ridge(), unequal, "neg_mean_squared_error")[1] == 0
    assert interval(Ridge(), unequal, own_rmse)[1] == 0
    assert interval(DummyClassifier(), np.arange(60) < 20, "accuracy") == (0, 1)
    low, high = interval(DummyClassifier(), np.ones(60), "accuracy")
    assert 0 < low < high == pytest.approx(1)


def test_the_interval_covers_a_persistent_loss():
    rng, cv = np.random.default_rng(1), PurgedTimeSeriesSplit(1, horizon=1, test_size=340)
    slow = lfilter([0.5 * np.sqrt(1 - 0.98**2)], [1, -0.98], rng.normal(size=(150, 550)))
    models = {"zero": DummyRegressor(strategy="constant", constant=0)}
    intervals = [
        compare_models(models, y[:, None], y, cv=cv, scoring=RMSE).intervals["zero"]
        for y in slow + rng.normal(size=slow.shape)
    ]
    assert np.mean([low < -np.sqrt(1.25) < high for low, high in intervals]) >= 0.93
