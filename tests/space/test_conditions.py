"""Conditions, alternatives and constraints, against lists written out in full."""

import numpy as np
import pytest
from sklearn.model_selection import ParameterGrid

from skhpo import Categorical, Integer, Real
from skhpo._space import Space, expand_grid
from skhpo._space.locating import Own, locate

CHAINED = {
    "coef": Categorical([0, 1], when={"degree": [3]}),
    "degree": Integer(2, 3, when={"kernel": ["poly"]}),
    "gamma": Categorical([0.1, 1], when={"kernel": ["rbf", "poly"]}),
    "kernel": ["linear", "rbf", "poly"],
}
WRITTEN_OUT = [
    {"kernel": ["linear"]},
    {"kernel": ["rbf"], "gamma": [0.1, 1]},
    {"kernel": ["poly"], "gamma": [0.1, 1], "degree": [2]},
    {"kernel": ["poly"], "gamma": [0.1, 1], "degree": [3], "coef": [0, 1]},
]


def as_sorted(candidates):
    return sorted(str(sorted(params.items())) for params in candidates)


@pytest.mark.parametrize("written", [CHAINED, WRITTEN_OUT, [CHAINED, *WRITTEN_OUT]])
@pytest.mark.parametrize("constraint", [None, lambda params: params.get("gamma") != 1])
def test_a_space_runs_through_each_of_its_candidates_once(written, constraint):
    space = Space(written, constraint)
    points = space.sample_new(100, np.random.default_rng(0))
    expected = filter(constraint, ParameterGrid(WRITTEN_OUT))
    assert as_sorted(map(space.params, points)) == as_sorted(expected)
    for params in map(space.params, points):
        assert space.params(locate(space, params, lambda steps: Own({}, {})).point) == params


def test_a_grid_has_the_cells_of_scikit_learn():
    assert expand_grid(WRITTEN_OUT).params == list(ParameterGrid(WRITTEN_OUT))
    assert as_sorted(expand_grid(CHAINED).params) == as_sorted(ParameterGrid(WRITTEN_OUT))


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ({"a": Real(0, 1, when={"b": [1]})}, "not in the same dict"),
        ({"a": Real(0, 1, when={"b": ["rfb"]}), "b": ["rbf"]}, "never takes the value 'rfb'"),
        ({"a": Real(0, 1, when={"b": [1]}), "b": Real(0, 1)}, "is continuous"),
        ({"a": Integer(0, 1, when={"b": 1}), "b": Integer(0, 1, when={"a": 1})}, "circle"),
    ],
)
def test_bad_conditions(written, message):
    with pytest.raises(ValueError, match=message):
        Space(written)


def test_a_constraint_that_reads_an_inactive_parameter_is_told_why_it_is_absent():
    with pytest.raises(KeyError, match=r"params\.get"):
        expand_grid(CHAINED, lambda params: params["degree"] == 2)
