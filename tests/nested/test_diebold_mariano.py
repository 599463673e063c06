import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.signal import lfilter

from skhpo import diebold_mariano


def overlapping_errors(rng, shape, horizon):
    """Errors of forecasts of a sum over `horizon` periods."""
    walk = rng.normal(size=(*shape[:-1], shape[-1] + horizon)).cumsum(axis=-1)
    return walk[..., horizon:] - walk[..., :-horizon]


A, B = overlapping_errors(np.random.default_rng(0), (2, 150), 6) ** 2


@pytest.mark.parametrize("horizon", [12, 22])
@pytest.mark.parametrize("n_times", [120, 500])
def test_a_true_null_is_rejected_at_most_8_percent_of_the_time(horizon, n_times):
    losses = overlapping_errors(np.random.default_rng(1), (1000, 2, n_times), horizon) ** 2
    for stated in (horizon, None):
        rate = np.mean([diebold_mariano(a, b, horizon=stated).pvalue < 0.05 for a, b in losses])
        assert 0.02 <= rate <= 0.08


def test_a_clearly_better_forecast_is_found():
    losses = overlapping_errors(np.random.default_rng(2), (200, 2, 500), 12) ** 2
    assert np.mean([diebold_mariano(a, 3 * b, horizon=12).pvalue < 0.05 for a, b in losses]) > 0.9


@pytest.mark.parametrize("lags", [0, 1, 11, 40])
def test_explicit_lags_agree_with_statsmodels(lags):
    fit = sm.OLS(A - B, np.ones(len(A))).fit(cov_type="HAC", cov_kwds={"maxlags": lags})
    test = diebold_mariano(A, B, lags=lags)
    assert (test.statistic, test.pvalue) == pytest.approx((fit.tvalues[0], fit.pvalues[0]))
    assert test.interval == pytest.approx(tuple(fit.conf_int()[0]))


def test_the_default_variance_is_that_of_a_regression_on_cosines():
    d, n, test = A - B, len(A), diebold_mariano(A, B, horizon=6)
    assert 2 <= test.df <= 8
    cosines = np.cos(np.pi * np.outer(np.arange(n) + 0.5, np.arange(1, test.df + 1)) / n)
    explained = sm.OLS(d, sm.add_constant(cosines)).fit().ess
    statistic = d.mean() / np.sqrt(explained / test.df / n)
    assert test.statistic == pytest.approx(statistic)
    assert test.pvalue == pytest.approx(2 * stats.t.sf(abs(statistic), test.df))
    less = diebold_mariano(A, B, horizon=6, alternative="less")
    assert less.pvalue == pytest.approx(stats.t.cdf(statistic, test.df))
    assert diebold_mariano(B, A, horizon=6, alternative="greater").pvalue == less.pvalue


@pytest.mark.parametrize(("n_times", "horizon", "df"), [(1000, 1, 40), (500, 22, 7), (20, 22, 1)])
def test_without_persistence_the_horizon_decides_the_number_of_cosines(n_times, horizon, df):
    losses = np.random.default_rng(0).random((51, 2, n_times))
    found = [diebold_mariano(a, b, horizon=horizon).df for a, b in losses]
    assert np.median(found) == max(found) == df


@pytest.mark.parametrize("horizon", [1, None])
@pytest.mark.parametrize(("persistence", "bound"), [(0.9, 0.07), (0.98, 0.09)])
def test_the_size_holds_when_the_differences_persist_under_noise(persistence, bound, horizon):
    rng = np.random.default_rng(3)
    slow = lfilter(
        [np.sqrt(1 - persistence**2)], [1, -persistence], rng.normal(size=(1000, 2, 640))
    )
    losses = (rng.normal(size=(1000, 1, 340)) + 0.5 * slow[..., 300:]) ** 2
    rate = np.mean([diebold_mariano(a, b, horizon=horizon).pvalue < 0.05 for a, b in losses])
    assert 0.02 <= rate <= bound


def test_equal_forecasts_do_not_differ():
    assert diebold_mariano(A, A).pvalue == 1
    assert diebold_mariano(np.ones(9), np.zeros(9)).pvalue == 0


DAYS = pd.date_range("2020-01-01", periods=len(A))


def test_losses_in_any_container_give_the_same_test():
    expected = diebold_mariano(A, B)
    assert diebold_mariano(list(A), B[:, None]) == expected
    assert diebold_mariano(pd.Series(A, DAYS), pd.DataFrame(B, DAYS)) == expected


@pytest.mark.parametrize(
    ("a", "b", "options", "message"),
    [
        (A, B[1:], {}, "150 and 149 values"),
        (A[:1], B[:1], {}, "at least 2"),
        (A, np.append(B[1:], np.nan), {}, "loss_b is missing.* position 149"),
        (np.column_stack([A, A]), B, {}, r"shape \(150, 2\)"),
        (pd.Series(A, DAYS), pd.Series(B, DAYS.shift(1)), {}, "different indexes"),
        (pd.Series(A, DAYS[:75].repeat(2)), B, {}, "repeat or are not sorted"),
        (A, B, {"horizon": 1.5}, "horizon must be an integer"),
        (A, B, {"lags": -1}, "lags must be an integer"),
        (A, B, {"alternative": "better"}, "'better'"),
        (A, B, {"confidence": 95}, "between 0 and 1"),
    ],
)
def test_bad_input_is_refused(a, b, options, message):
    with pytest.raises(ValueError, match=message):
        diebold_mariano(a, b, **options)
