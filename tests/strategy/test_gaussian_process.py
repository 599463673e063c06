"""The GP and its acquisitions, against scikit-learn, finite differences and quadrature."""

import numpy as np
import pytest
from scipy import integrate, optimize, stats
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern

from skhpo import Categorical, Integer, Real
from skhpo._space import Space
from skhpo._strategy.gp import process as gp
from skhpo._strategy.gp.acquisition import log_expected_improvement, make_acquisition
from skhpo._strategy.gp.maximize import explore

ORDERED = np.ones(3, dtype=bool)
KERNEL = gp.Kernel(np.log([0.3, 0.6, 1.5, 0.8, 0.2, 0.05, 0.03]), ORDERED)
MATERN = Matern(KERNEL.lengths, length_scale_bounds="fixed", nu=2.5)


def observations(n_groups, seed=0):
    rng = np.random.default_rng(seed)
    points = rng.random((12, 3))
    rows, groups = np.nonzero((rng.random((12, n_groups)) < 0.5) | (np.arange(n_groups) == 0))
    values = np.sin(5 * points[rows, 0]) + rng.normal(scale=0.2, size=len(rows))
    return gp.Observations(points, rows, groups, values)


def test_on_one_group_the_posterior_is_that_of_scikit_learn(monkeypatch):
    monkeypatch.setattr(gp, "TREND_VARIANCE", 0.0)  # which leaves a level of variance 1
    data, points = observations(1), np.random.default_rng(1).random((30, 3))
    ours = gp.Forecast(gp.Posterior(KERNEL, data, np.ones(1)), points, np.full(30, gp.NEW))
    theirs = GaussianProcessRegressor(
        (KERNEL.shared + KERNEL.own) * MATERN + 1.0,
        alpha=KERNEL.nugget + KERNEL.noise + gp.JITTER,
        optimizer=None,
    ).fit(data.points, data.values)
    np.testing.assert_allclose([ours.mean, ours.std], theirs.predict(points, return_std=True))


def test_a_rows_target_is_the_weighted_mean_of_its_groups_under_the_joint_normal():
    data, weights = observations(3), np.array([0.5, 0.3, 0.2])
    basis = gp.trend_basis(data.points, ORDERED)
    smooth, same, by_stage, across = MATERN(data.points), np.eye(12), np.eye(3), np.ones((3, 3))
    joint = np.kron(basis @ basis.T + KERNEL.shared * smooth + KERNEL.nugget * same, across)
    joint += np.kron(KERNEL.own * smooth + KERNEL.noise * same, by_stage)
    seen, average = 3 * data.rows + data.groups, np.kron(same, weights)
    gain = np.linalg.solve(joint[np.ix_(seen, seen)], joint[seen]).T
    ours = gp.Forecast(gp.Posterior(KERNEL, data, weights), data.points, np.arange(12))
    np.testing.assert_allclose(ours.mean, average @ gain @ data.values, atol=1e-4)
    covariance = average @ (joint - gain @ joint[seen]) @ average.T
    np.testing.assert_allclose(ours.variance, covariance.diagonal(), atol=1e-4)


def test_expecting_a_score_lowers_variances_as_seeing_it_would():
    data, weights = observations(3), np.full(3, 1 / 3)
    fewer = data._replace(rows=data.rows[:-2], groups=data.groups[:-2], values=data.values[:-2])
    before, after = (
        gp.Forecast(gp.Posterior(KERNEL, each, weights), data.points, np.arange(12))
        for each in (fewer, data)
    )
    for row, stage in zip(data.rows[-2:], data.groups[-2:], strict=True):
        before.expect(data.points[row], row, stage)
    np.testing.assert_allclose(before.variance, after.variance, atol=1e-9)


@pytest.mark.parametrize("seed", range(4))
def test_gradients_agree_with_finite_differences(seed):
    data, ordered = observations(1 + seed, seed), np.array([True, True, False])
    data.points[:, 2] = data.points[:, 2].round()
    evidence = gp.Evidence(data, ordered)
    theta = KERNEL.theta + np.random.default_rng(seed).normal(size=7)
    expected = optimize.approx_fprime(theta, lambda at: evidence(at)[0], 1e-7)
    np.testing.assert_allclose(evidence(theta)[1], expected, atol=1e-4)


def test_length_scales_and_noise_are_learned():
    rng = np.random.default_rng(0)
    points, noise = rng.random((80, 3)), rng.normal(size=80)
    quiet, loud = (
        gp.fit_kernel(
            gp.Observations(points, np.arange(80), np.zeros(80, int), values), ORDERED, None
        )
        for values in (np.sin(12 * points[:, 0]) + size * noise for size in (0.02, 0.5))
    )
    assert quiet.lengths[0] < quiet.lengths[1:].min() / 4
    assert quiet.nugget + quiet.noise < 0.02
    assert loud.nugget + loud.noise == pytest.approx(0.25, rel=0.4)


def test_expected_improvement_of_the_textbooks_two_configurations():
    found = log_expected_improvement(0.45 - np.array([0.42, 0.47]), np.array([0.01, 0.10]))
    assert np.exp(found).round(3).tolist() == [0.030, 0.031]


@pytest.mark.parametrize("lead", [-300, -30, -3, -0.1, 0, 0.5, 6])
def test_expected_improvement_agrees_with_quadrature_also_where_it_underflows(lead):
    law = stats.norm(lead - 0.1, 2.0)
    area, _ = integrate.quad(lambda y: y * np.exp(law.logpdf(y) - law.logpdf(0)), 0, np.inf)
    acquisition = make_acquisition("ei", xi=0.1, kappa=0)
    found = acquisition(np.array([lead], float), np.array([2.0]))
    assert found[0] == pytest.approx(np.log(area) + law.logpdf(0), abs=1e-6)


def test_the_other_acquisitions():
    lead, std = np.random.default_rng(0).normal(size=50), np.linspace(0.1, 2, 50)
    chance = make_acquisition("pi", xi=0.2, kappa=0)(lead, std)
    np.testing.assert_allclose(chance, stats.norm(lead, std).logsf(0.2))
    bound = make_acquisition("ucb", xi=0, kappa=3)(lead, std)
    np.testing.assert_array_equal(bound.argsort(), (lead + 3 * std).argsort())


def test_the_maximum_is_sought_among_valid_points_of_a_conditional_space():
    branch = {"kind": ["b"]}
    space = Space(
        {"kind": Categorical(list("abc")), "n": Integer(1, 9), "x": Real(0, 1, when=branch)}
    )

    def worth(points):
        params = map(space.params, points)
        return np.array([-abs(p.get("x", 9) - 0.37) - abs(p["n"] - 9) for p in params])

    rng = np.random.default_rng(0)
    found = explore(space, worth, space.sample_new(3, rng), 96, rng)
    assert space.params(found[0]) == {"kind": "b", "n": 9, "x": pytest.approx(0.37, abs=0.01)}
    assert all(("x" in p) == (p["kind"] == "b") for p in map(space.params, found))
