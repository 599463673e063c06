"""Dimensions and distributions, against SciPy."""

import pickle

import numpy as np
import pytest
from fakes import Bowl, numbered_rows
from scipy import stats
from sklearn.base import clone
from sklearn.model_selection import RandomizedSearchCV

from skhpo import Categorical, GPBayesSearchCV, Integer, Real
from skhpo._space import Space


def draws(values, n=2048):
    space = Space({"x": values})
    cube = np.column_stack([np.full(n, 0.5), (np.arange(n) + 0.5) / n])
    return [space.params(point)["x"] for point in space.snap(cube)]


class OnlyDraws:
    def rvs(self, random_state=None):
        return random_state.exponential()


class OnlyDefinesDraws(stats.rv_continuous):
    def _rvs(self, size=None, random_state=None):
        return random_state.exponential(size=size)


class OnlyDefinesQuantiles(stats.rv_continuous):
    def _ppf(self, q):
        return q**2


class OnlyDefinesCounts(stats.rv_discrete):
    def _rvs(self, size=None, random_state=None):
        return random_state.poisson(3, size=size)


@pytest.mark.parametrize(
    ("values", "law"),
    [
        (OnlyDefinesDraws(), stats.expon()),
        (OnlyDefinesDraws(a=0)(scale=3), stats.expon(scale=3)),
        (OnlyDefinesQuantiles(a=0, b=1), stats.beta(0.5, 1)),
        (stats.loguniform(1, 100, loc=5), stats.loguniform(1, 100, loc=5)),
        (Real(-2, 5), stats.uniform(-2, 7)),
        (Real(1e-4, 10, log=True), stats.loguniform(1e-4, 10)),
        (stats.loguniform(1e-4, 10), stats.loguniform(1e-4, 10)),
        (stats.norm(3, 2), stats.norm(3, 2)),
        (stats.beta(2, 5), stats.beta(2, 5)),
        (OnlyDraws(), stats.expon()),
    ],
)
def test_even_positions_follow_the_distribution(values, law):
    found = draws(values)
    assert stats.kstest(found, law.cdf).statistic < 0.02
    assert set(map(type, found)) == {float}


@pytest.mark.parametrize(
    ("values", "law"),
    [
        (Integer(-2, 4), stats.randint(-2, 5)),
        (range(4, -3, -1), stats.randint(-2, 5)),
        (stats.randint(2, 9), stats.randint(2, 9)),
        (stats.poisson(3), stats.poisson(3)),
    ],
)
def test_each_whole_number_gets_its_probability(values, law):
    found = draws(values)
    distinct, counts = np.unique(found, return_counts=True)
    np.testing.assert_allclose(counts / len(found), law.pmf(distinct), atol=1e-3)
    assert set(map(type, found)) == {int}


@pytest.mark.parametrize(
    "dimension", [Integer(1, 300, log=True), Integer(10, 400, log=True, step=30), Integer(5, 5)]
)
def test_every_integer_has_a_position_that_leads_back_to_it(dimension):
    values = list(range(dimension.low, dimension.high + 1, dimension.step))
    assert [dimension.value_at(dimension.position(value)) for value in values] == values
    assert (dimension.value_at(0), dimension.value_at(1)) == (values[0], values[-1])


def test_a_distribution_never_gives_the_ends_that_its_draws_never_hit():
    dimension = Space({"x": stats.uniform(0, 1)}).dimensions[1]
    assert 0 < dimension.value_at(0) < dimension.value_at(1) < 1


def test_a_discrete_distribution_that_only_draws():
    assert np.mean(draws(OnlyDefinesCounts())) == pytest.approx(3, abs=0.1)


def test_a_distribution_of_no_width_is_its_one_value():
    assert set(draws(stats.uniform(1, 0))) == {stats.uniform(1, 0).rvs()}
    space = {"a": stats.norm(2, 0), "b": stats.uniform(0, 1)}
    search = GPBayesSearchCV(Bowl(), space, n_iter=12, cv=2, random_state=0).fit(*numbered_rows())
    assert list(search.cv_results_["param_a"]) == [2] * 12


def test_random_variables_equal_their_frozen_distributions():
    for variable, frozen in [
        (stats.Uniform(a=1, b=3), stats.uniform(1, 2)),
        (10 ** stats.Uniform(a=-3, b=1), stats.loguniform(1e-3, 10)),
        (stats.Normal(mu=3, sigma=2), stats.norm(3, 2)),
        (stats.Mixture([stats.Normal()]), stats.norm()),
        (stats.truncate(stats.Normal(), 0, 1), stats.truncnorm(0, 1)),
        (stats.Binomial(n=9, p=0.3), stats.binom(9, 0.3)),
    ]:
        found, expected = draws(variable, n=8), draws(frozen, n=8)
        np.testing.assert_allclose(found, expected)
        assert type(found[0]) is type(expected[0])
    space = {"a": stats.Normal(mu=3, sigma=1), "b": stats.Uniform(a=0, b=1)}
    search = clone(GPBayesSearchCV(Bowl(), space, n_iter=4, cv=2)).fit(*numbered_rows())
    assert pickle.loads(pickle.dumps(search)).best_params_ == search.best_params_
    with pytest.raises(ValueError, match="must have valid arguments"):
        Space({"x": stats.Uniform(a=3, b=1)})


def test_only_choices_that_are_all_numbers_are_ordered():
    assert draws([10, 0.5, 3], n=3) == [0.5, 3, 10]
    assert [Categorical(c).ordered for c in ([1, 2.5], [1, None], [True, False])] == [1, 0, 0]


def test_unconditional_dimensions_work_in_scikit_learn():
    space = {"a": Integer(1, 5), "b": Real(0.1, 1, log=True), "anything": Categorical([None, "x"])}
    search = RandomizedSearchCV(Bowl(), space, n_iter=20, random_state=0).fit(*numbered_rows())
    assert search.best_params_["a"] == 3
    assert pickle.loads(pickle.dumps(clone(search))).param_distributions == space
    search.set_params(param_distributions={"a": Integer(1, 5, when={"b": [1]})})
    with pytest.raises(ValueError, match="is conditional"):
        search.fit(*numbered_rows())


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Real(2, 1), r"write Real\(1, 2\)"),
        (lambda: Real(1, 1), r"write \[1\]"),
        (lambda: Real(0, 1, log=True), "not positive"),
        (lambda: Real(0, np.inf), "finite"),
        (lambda: Integer(1, 2.5), "whole numbers"),
        (lambda: Integer(0, 10, step=3), "high=9 or high=12"),
        (lambda: Categorical([]), "at least one"),
        (lambda: Categorical({1, 2}), "has no order"),
        (lambda: Categorical("rbf"), r"write \['rbf'\]"),
        (lambda: Space({"x": (1, 9)}), r"Integer\(1, 9\) for the range, or \[1, 9\]"),
        (lambda: Space({"x": stats.gamma}), "lacks its arguments"),
        (lambda: Space({"x": stats.uniform(3, -1)}), "'x' in param_distributions: Domain error"),
        (lambda: Space([]), "is empty"),
    ],
)
def test_mistakes_come_with_their_fix(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make()
