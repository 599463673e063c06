import pickle

import numpy as np
import pytest
from fakes import numbered_rows
from formulas import Formula, fitted
from searches import each_search
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import RandomizedSearchCV

from skhpo import Categorical, Integer, Real, TPESearchCV, param_importances

UNIT = {name: Real(0, 1) for name in "abc"}
GRID = {name: np.linspace(0, 1, 4) for name in "abc"}


def sampled(formula, space, n=150, **options):
    return fitted("TPESearchCV", formula, space, n_iter=n, n_initial=n, racing=False, **options)


@each_search
def test_shares_of_a_linear_score_are_those_of_its_squared_slopes(kind):
    space = GRID if kind == "BlockedGridSearchCV" else UNIT
    options = {"n_iter": 30, "n_initial": 16} if kind in ("GPBayesSearchCV", "TPESearchCV") else {}
    search = fitted(kind, lambda p: p.b + 2 * p.c, space, noise=0.02, racing=True, **options)
    assert "partial" in search.cv_results_["status"] or kind == "BlockedGridSearchCV"
    found = param_importances(search)
    assert list(found) == ["c", "b", "a"]
    assert found == pytest.approx({"c": 0.8, "b": 0.2, "a": 0}, abs=0.06)
    assert sum(found.values()) == pytest.approx(1)
    assert all(type(share) is float for share in found.values())
    assert param_importances(search) == found


def test_ishigami_has_its_analytic_shapley_effects():
    def ishigami(p):
        return np.sin(p.a) + 7 * np.sin(p.b) ** 2 + 0.1 * p.c**4 * np.sin(p.a)

    of_a, of_b = (1 + 0.1 * np.pi**4 / 5) ** 2 / 2, 49 / 8
    of_both = 0.01 * np.pi**8 * (1 / 18 - 1 / 50)
    shares = np.array([of_a + of_both / 2, of_b, of_both / 2, 0]) / (of_a + of_b + of_both)
    search = sampled(ishigami, {name: Real(-np.pi, np.pi) for name in "abcd"}, n=250, cv=2)
    assert param_importances(search) == pytest.approx(
        dict(zip("abcd", shares, strict=True)), abs=0.04
    )


def test_a_pure_interaction_is_shared_equally():
    search = sampled(lambda p: (p.a - 0.5) * (p.c - 0.5), UNIT, n=40)
    assert param_importances(search) == pytest.approx({"a": 0.5, "c": 0.5, "b": 0}, abs=0.02)


def test_a_grid_agrees_with_sums_of_squares():
    effects = {"x": 0.0, None: 3.0, (1, 2): 1.0}
    space = {"kind": list(effects), "a": [0, 1e-3, 1e-2, 1], "b": [1, 2]}
    steps = dict(zip(space["a"], [0.0, 1.0, 0.5, 2.0], strict=True))
    search = fitted("BlockedGridSearchCV", lambda p: effects[p.kind] + steps[p.a], space)
    variances = np.array([np.var(list(effects.values())), np.var(list(steps.values())), 0])
    expected = dict(zip(space, variances / variances.sum(), strict=True))
    assert param_importances(search) == pytest.approx(expected, abs=0.01)


def test_a_log_range_is_weighed_on_its_log_scale():
    space = {"a": Real(1e-6, 1, log=True), "b": Real(0, 1), "size": Integer(1, 500, log=True)}
    search = sampled(lambda p: np.log10(p.a) / 6 + p.b, space, n=40)
    assert param_importances(search) == pytest.approx({"a": 0.5, "b": 0.5, "size": 0}, abs=0.04)


@pytest.mark.parametrize(
    "space",
    [
        {
            "kind": ["x", "y"],
            "a": Real(0, 1, when={"kind": ["x"]}),
            "b": Real(0, 1, when={"kind": ["y"]}),
        },
        [{"kind": ["x"], "a": Real(0, 1)}, {"kind": ["y"], "b": Real(0, 1)}],
    ],
)
def test_a_conditional_parameter_gets_no_credit_for_its_branch(space):
    # Half of the rows have the variance 12 / 12 from a; the branches are 2 apart.
    search = sampled(lambda p: 2 + 12**0.5 * (p.a - 0.5) if p.kind == "x" else 0, space, n=64)
    assert param_importances(search) == pytest.approx({"kind": 2 / 3, "a": 1 / 3, "b": 0}, abs=0.04)


def test_setting_a_parameter_at_all_is_its_effect_where_nothing_else_differs():
    space = [{"b": Real(0, 1)}, {"b": Real(0, 1), "kind": ["x"]}]
    search = sampled(lambda p: float(p.kind == "x"), space, n=20)
    assert param_importances(search)["kind"] > 0.99


@pytest.mark.parametrize("error_score", [np.nan, 1e6])
def test_a_parameter_that_only_causes_failures_matters(error_score):
    space = UNIT | {"kind": Categorical([1, "0"])}
    search = sampled(lambda p: 1 / int(p.kind), space, n=30, error_score=error_score)
    assert param_importances(search)["kind"] > 0.99


def test_one_disaster_does_not_hide_the_rest():
    search = sampled(lambda p: p.a, UNIT, n=100)
    search.cv_results_["mean_test_score"][7] = -1e15
    assert param_importances(search)["a"] > 0.7


@pytest.mark.parametrize("scale", [1e-12, 1e200])
def test_the_unit_of_the_score_does_not_matter(scale):
    search = sampled(lambda p: p.a + 2 * p.b, UNIT, n=20)
    before = param_importances(search)
    search.cv_results_["mean_test_score"] *= scale
    assert param_importances(search) == pytest.approx(before, abs=1e-6)


def test_the_resource_is_no_parameter_and_its_gain_goes_to_none():
    options = {"resource": "size", "min_resources": 1, "max_resources": 27}
    search = fitted("HyperbandSearchCV", lambda p: p.b + 50 * np.log(p.size), UNIT, **options)
    assert param_importances(search) == pytest.approx({"b": 1, "a": 0, "c": 0}, abs=0.02)


@pytest.mark.parametrize("space", [UNIT, {"a": [1]}, {}])
def test_a_constant_score_gives_zeros(space):
    assert param_importances(sampled(lambda p: 0.1, space, n=9)) == dict.fromkeys(space, 0)


def test_two_rows_are_enough_for_an_answer():
    found = param_importances(sampled(lambda p: p.a, UNIT | {"d": [1]}, n=2))
    assert sum(found.values()) == pytest.approx(1)
    assert found["d"] == 0


def test_each_metric_has_its_own():
    scoring = {"of_a": lambda model, X, y: model.a, "of_b": lambda model, X, y: model.b}
    search = sampled(lambda p: 0, UNIT, n=20, scoring=scoring, refit=False, rank_by="of_b")
    assert param_importances(search)["b"] > 0.99
    assert param_importances(search, metric="of_a")["a"] > 0.99
    with pytest.raises(ValueError, match=r"metric='of_c' must be one of .*'of_a', 'of_b'"):
        param_importances(search, metric="of_c")


def slope_in_b(p):
    return p.b


def test_a_pickled_search_of_scikit_learn():
    search = RandomizedSearchCV(
        Formula(slope_in_b), UNIT | {"d": (1, 2)}, n_iter=15, random_state=0
    )
    search = pickle.loads(pickle.dumps(search.fit(*numbered_rows())))
    assert param_importances(search)["b"] > 0.99


def test_an_unfitted_search_is_refused():
    with pytest.raises(NotFittedError):
        param_importances(TPESearchCV(Formula(), UNIT))
