"""The model confidence set against the arch package, and it and Clark-West in simulation."""

import numpy as np
import pytest
import statsmodels.api as sm
from arch.bootstrap import MCS
from scipy import stats
from scipy.signal import lfilter
from sklearn.model_selection import KFold

from skhpo import clark_west
from skhpo._assessment.statistics.confidence_set import pvalues_over_splits, pvalues_over_time


def test_on_long_independent_losses_the_pvalues_are_close_to_those_of_arch():
    distances = []
    for seed in range(6):
        losses = np.random.default_rng(seed).normal(size=(5, 1500)) + np.c_[[0, 0, 0.02, 0.25, 0.4]]
        peer = MCS(losses.T, 0.1, reps=500, block_size=1, seed=0)
        peer.compute()
        ours, theirs = pvalues_over_time(losses, 1, 500), peer.pvalues["Pvalue"].sort_index()
        is_clear = abs(theirs - 0.1) > 0.09
        assert list((ours >= 0.1)[is_clear]) == list((theirs >= 0.1)[is_clear])
        distances.append(abs(ours - theirs)[:3])
    assert np.mean(distances) < 0.04


@pytest.mark.parametrize("kind", ["overlapping", "persistent"])
def test_the_set_holds_all_of_three_equal_models_nine_times_in_ten(kind):
    rng = np.random.default_rng(0)
    shocks = rng.normal(size=(500, 3, 500))
    if kind == "overlapping":
        horizon, errors = 12, lfilter(np.ones(12), [1], shocks)
    else:
        horizon, errors = 1, rng.normal(size=(500, 1, 500)) + lfilter([0.1], [1, -0.98], shocks)
    holds = [pvalues_over_time(each[:, 160:] ** 2, horizon, 100).min() >= 0.1 for each in errors]
    assert np.mean(holds) == pytest.approx(0.9, abs=0.035)  # 2.5 standard errors of this test


def test_copies_of_the_best_model_stay_and_a_constant_excess_goes():
    losses = np.random.default_rng(0).random(50) + np.c_[[0, 0, 1]]
    assert pvalues_over_time(losses, 1) == pytest.approx([1, 1, 0], abs=0.02)
    splits = list(KFold(5).split(losses[0]))
    assert pvalues_over_splits(losses[:, :5], splits) == pytest.approx([1, 1, 0], abs=0.02)


def test_clark_west_is_the_regression_of_their_paper():
    y, small, large = np.random.default_rng(0).normal(size=(3, 80))
    fit = sm.OLS(2 * (y - small) * (large - small), np.ones(80))
    statistic = fit.fit(cov_type="HAC", cov_kwds={"maxlags": 3}).tvalues[0]
    test = clark_west(y, small, large, lags=3)
    assert (test.statistic, test.pvalue) == pytest.approx((statistic, stats.norm.sf(statistic)))
    with pytest.raises(ValueError, match="80 and 80 and 79 values"):
        clark_west(y, small, large[1:])


def test_clark_west_keeps_its_size_when_the_larger_model_only_adds_noise():
    shocks = np.random.default_rng(0).normal(size=(2, 2000, 400))
    y, noise = lfilter(np.ones(12), [1], shocks[0]), lfilter([0.1], [1, -0.98], shocks[1])
    tests = (
        clark_west(a[60:], 0 * a[60:], b[60:], horizon=12) for a, b in zip(y, noise, strict=True)
    )
    assert np.mean([test.pvalue < 0.05 for test in tests]) == pytest.approx(0.05, abs=0.02)
