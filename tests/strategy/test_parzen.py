"""TPE's densities and its split into good and bad."""

from itertools import product

import numpy as np
import pytest
from scipy import stats

from skhpo import Integer, Real
from skhpo._space import Space
from skhpo._strategy.tpe.parzen import Parzen
from skhpo._strategy.tpe.proposals import propose, split_good_from_bad

CONDITIONAL = {
    "kind": list("abc"),
    "n": Integer(1, 12, log=True, when={"kind": ["a", "b"]}),
    "x": Real(0, 1, when={"kind": ["a"]}),
}


def density_of(space):
    rng = np.random.default_rng(0)
    bandwidths = np.where(space.ordered, 0.15, 0.3)
    return Parzen(space, space.sample_new(5, rng), rng.random(5), bandwidths)


def test_a_mixed_conditional_density_sums_to_one():
    space = Space([CONDITIONAL, {"k": stats.poisson(2)}])
    middles = (np.arange(200) + 0.5) / 200
    axes = [middles if each.size is None else each.positions() for each in space.dimensions]
    # Every point arises equally often from the values of its inactive columns.
    points = space.snap(np.array(list(product(*axes))))
    copies = np.where(np.isnan(points), [len(axis) for axis in axes], 1).prod(axis=1)
    widths = np.where(np.isnan(points[:, space.cell_widths == 0]), 1, 1 / 200).prod(axis=1)
    total = np.exp(density_of(space).log_density(points)) @ (widths / copies)
    assert total == pytest.approx(1, abs=1e-4)


def test_an_integer_has_the_mass_of_its_cell_under_a_truncated_normal():
    space = Space({"n": Integer(1, 5)})
    density = Parzen(space, np.array([[0.5, 0.3]]), np.ones(1), np.array([0.3, 0.2]))
    points = np.column_stack([np.full(5, 0.5), space.dimensions[1].positions()])
    law = stats.truncnorm(-0.3 / 0.2, 0.7 / 0.2, loc=0.3, scale=0.2)
    expected = np.diff(law.cdf(np.linspace(0, 1, 6)))
    np.testing.assert_allclose(np.exp(density.log_kernels(points)[:, 0]), expected)


def test_the_density_is_multivariate():
    space = Space({"x": Real(0, 1), "y": Real(0, 1)})
    diagonal = np.array([[0.5, 0.2, 0.2], [0.5, 0.8, 0.8]])
    density = Parzen(space, diagonal, np.ones(2), np.full(3, 0.1))
    on, off = density.log_density(np.array([[0.5, 0.2, 0.2], [0.5, 0.2, 0.8]]))
    assert on > off + 3


@pytest.mark.parametrize(
    ("scores", "good"),
    [
        ([1, 3, 3, 3, 2, 0], [1, 2]),
        ([0, 0, 0, 0, 1, 0], [4]),
        ([5, 5, 5, 5, 5, 5], []),
        ([np.nan, np.nan, -7, np.nan, np.nan, np.nan], [2]),
    ],
)
def test_the_rule_for_ties(scores, good):
    found, bad = split_good_from_bad(np.array(scores, dtype=float), 0.3)
    assert found.tolist() == good
    assert sorted([*found, *bad]) == list(range(6))


def test_proposals_are_new_distinct_and_in_the_good_branch():
    space, rng = Space(CONDITIONAL), np.random.default_rng(0)
    points = space.sample_new(40, rng)
    scores = np.array([-abs(space.params(point).get("x", 2) - 0.8) for point in points])
    taken = set(map(space.key, points))
    found = propose(space, points, scores, 12, rng, taken=taken, gamma=0.15)
    assert len(set(map(space.key, found)) - taken) == 12
    assert np.median([abs(space.params(point).get("x", 2) - 0.8) for point in found]) < 0.2
