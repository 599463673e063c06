"""Ranges among choices, and parameters that are built from searched values."""

import pickle
from itertools import product

import pytest
from fakes import CALLS, Bowl, numbered_rows
from scipy.stats import norm, randint
from searches import NAMES, assert_same_results, each_search, make
from sklearn.base import clone
from sklearn.datasets import load_diabetes
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV, cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeRegressor

from skhpo import Categorical, Derived, Integer, Real, param_importances

X, y = numbered_rows()
DIABETES = load_diabetes(return_X_y=True)


def layers(depth, width):
    return (width,) * depth


def tried(search, name):
    return [params.get(name) for params in search.cv_results_["params"]]


@each_search
def test_a_range_among_choices_is_searched(kind):
    tree = DecisionTreeRegressor(random_state=0)
    search = make(kind, tree, {"max_depth": [None, Integer(2, 5)]}).fit(*DIABETES)
    assert set(tried(search, "max_depth")) == {None, 2, 3, 4, 5}
    assert list(search.cv_results_["param_max_depth"]) == tried(search, "max_depth")
    best = tree.set_params(**search.best_params_)
    assert best.max_depth and search.best_score_ == cross_val_score(best, *DIABETES, cv=3).mean()


@pytest.mark.parametrize("span", [Integer(2, 9), randint(2, 10), Categorical(range(2, 10))])
def test_ranges_of_each_kind_beside_words(span):
    space = {"anything": ["sqrt", span, Real(0.1, 1)]}
    values = tried(make("TPESearchCV", Bowl(), space, n_iter=20).fit(X, y), "anything")
    assert set(map(type, values)) == {str, int, float}


def test_a_list_of_only_distributions_is_a_choice_among_them():
    choices = [norm(), norm(1)]
    search = make("BlockedGridSearchCV", Bowl(), {"anything": choices}).fit(X, y)
    assert tried(search, "anything") == choices


@pytest.mark.parametrize("kind", ["TPESearchCV", "BlockedGridSearchCV"])
@pytest.mark.parametrize(
    ("values", "active"), [([None], {None}), ([Integer(2, 4)], {2, 3, 4}), ([3], {3})]
)
def test_a_condition_on_a_range_among_choices(kind, values, active):
    space = {"anything": [None, Integer(2, 4)], "a": Categorical([3], when={"anything": values})}
    rows = make(kind, Bowl(), space).fit(X, y).cv_results_["params"]
    assert len(rows) == 4 and {row["anything"] for row in rows if "a" in row} == active


@each_search
def test_params_hold_the_built_value_and_columns_the_searched_ones(kind, tmp_path):
    space = {
        "anything": Derived(layers, depth=Integer(1, 3), width=[8, 16]),
        "a": Derived(lambda half: 2 * half, half=[0.5, 1.5, 2.5]),
        "b": Categorical([0.5], when={"depth": [2]}),
    }
    options = {"constraint": lambda p: p["anything"] != (8,), "journal": tmp_path / "journal"}
    CALLS.clear()
    search = make(kind, Bowl(), space, n_iter=15, **options).fit(X, y)
    results = search.cv_results_
    columns = [results[f"param_{name}"] for name in ("depth", "width", "half")]
    for params, depth, width, half in zip(results["params"], *columns, strict=True):
        fixed = {"b": 0.5} if depth == 2 else {}
        assert type(params) is dict
        assert params == {"anything": (width,) * depth, "a": 2 * half} | fixed
    assert "param_a" not in results and search.best_estimator_.a == 3
    assert {call["params"]["anything"] for call in CALLS} == set(tried(search, "anything")) - {(8,)}
    importances = param_importances(search)
    assert set(importances) == {"depth", "width", "half", "b"} and importances["half"] > 0.8
    again = clone(search).fit(X, y)
    assert again.n_fits_ < search.n_fits_ / 2  # the journal checks a few scores of user code
    assert_same_results(again.cv_results_, results)


def test_a_derived_grid_is_the_grid_written_out():
    space = {
        "alpha": Derived(lambda digit, power: digit * 10.0**power, digit=[1, 3], power=[-1, 0])
    }
    ours = make("BlockedGridSearchCV", Ridge(), space).fit(*DIABETES)
    written = {"alpha": [digit * 10.0**power for digit, power in product([1, 3], [-1, 0])]}
    theirs = GridSearchCV(Ridge(), written, cv=3).fit(*DIABETES).cv_results_
    assert ours.cv_results_["params"] == theirs["params"]
    assert list(ours.cv_results_["mean_test_score"]) == list(theirs["mean_test_score"])
    by_digit = theirs["mean_test_score"].reshape(2, 2).mean(axis=1)
    assert ours.effects()["digit"].estimate == pytest.approx(by_digit - by_digit.mean())


@pytest.mark.parametrize("kind", [NAMES[1], NAMES[3]])
def test_a_derived_step_among_choices(kind, tmp_path):
    pipeline = Pipeline([("reduce", "passthrough"), ("ridge", Ridge())])
    space = {"reduce": ["passthrough", Derived(PCA, n_components=Integer(1, 3))]}
    search = make(kind, pipeline, space, journal=tmp_path / "journal").fit(*DIABETES)
    sizes = [getattr(step, "n_components", None) for step in tried(search, "reduce")]
    assert sizes == search.cv_results_["param_n_components"].tolist()
    assert len(sizes) == 4 and set(sizes) == {None, 1, 2, 3}
    assert clone(search).fit(*DIABETES).n_fits_ == 0
    assert param_importances(pickle.loads(pickle.dumps(search))) == param_importances(search)


def test_arguments_of_the_same_name_are_told_apart():
    space = {
        "a": Derived(lambda x: -x, x=[1, 2]),
        "b": Derived(lambda x, y=0: x + y, x=[5, 6], y=Categorical([10], when={"x": [6]})),
    }
    search = make("BlockedGridSearchCV", Bowl(), space).fit(X, y)
    assert list(search.cv_results_["param_a__x"]) == [1, 1, 2, 2]
    assert list(search.cv_results_["param_b__x"]) == [5, 6, 5, 6]
    assert tried(search, "b") == [5, 16, 5, 16]


def test_scikit_learn_draws_them_too():
    space = {"a": Derived(lambda x: x * x, x=Real(1, 2))}
    space["anything"] = Categorical([None, Integer(2, 3)])
    search = RandomizedSearchCV(Bowl(), space, n_iter=12, cv=2, random_state=0).fit(X, y)
    assert set(tried(search, "anything")) == {None, 2, 3}
    assert all(1 <= a <= 4 for a in tried(search, "a"))
    assert next(iter(param_importances(search))) == "a"


@pytest.mark.parametrize(
    ("space", "message"),
    [
        (lambda: {"a": Derived(lambda w: w, x=[1])}, r"must take the arguments \['x'\]"),
        (lambda: {"a": Derived(lambda w: w, w=(1, 9))}, "Argument 'w' of Derived: the tuple"),
        (lambda: {"a": Derived(lambda w: w, w=Real(1, 9))}, "finite list"),
        (lambda: {"a": [None, Real(1, 9)]}, "finite list"),
        (lambda: {"a": [{0: 1, 1: Real(1, 9)}]}, "with Derived"),
        (lambda: {"a": {0: 1, 1: Real(1, 9)}}, "with Derived"),
        (lambda: {"a": [None, Integer(1, 2, when={"b": [1]})], "b": [1]}, "cannot have when="),
        (lambda: {"a": Derived(dict, w=[1]), "b": Integer(1, 2, when={"a": 1})}, "is derived"),
    ],
)
def test_errors_say_what_to_write(space, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make("BlockedGridSearchCV", Bowl(), space()).fit(X, y)
