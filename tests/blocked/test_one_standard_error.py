"""The one-standard-error rule."""

import pickle

import numpy as np
import pytest
from fakes import Bowl, numbered_rows
from scipy.stats import sem
from searches import each_search, make
from sklearn.datasets import load_diabetes
from sklearn.linear_model import Ridge

from skhpo import one_standard_error


def results_of(params, means):
    """The first row is the best, with a standard error of 1."""
    splits = {f"split{i}_test_score": np.add(means, shift) for i, shift in enumerate([-1, 1])}
    return {"params": params, "mean_test_score": np.array(means)} | splits


@each_search
def test_the_choice_is_that_of_the_rule_by_hand(kind):
    rule = one_standard_error({"alpha": "higher"})
    search = make(kind, Ridge(), {"alpha": np.geomspace(1e-3, 10, 12).tolist()}, refit=rule)
    search = pickle.loads(pickle.dumps(search.fit(*load_diabetes(return_X_y=True))))
    results = search.cv_results_
    resources = results.get("n_resources", np.ones(len(results["params"])))
    full = resources == resources.max()
    scores = np.column_stack([results[f"split{i}_test_score"] for i in range(3)])[full]
    best = scores[scores.mean(axis=1).argmax()]
    close = scores.mean(axis=1) >= best.mean() - sem(best)
    assert 1 < close.sum() < len(close)
    assert search.best_estimator_.alpha == results["param_alpha"][full][close].max()


@pytest.mark.parametrize(
    ("simpler", "row"),
    [
        ("depth", 1),
        (["depth", "leaf"], 2),
        ({"depth": "higher"}, 0),
        ({"leaf": "higher"}, 1),
        ({"kind": ["b", "a"]}, 2),
        (lambda params: params["leaf"], 0),
    ],
)
def test_what_counts_as_simpler(simpler, row):
    params = [
        {"depth": None, "leaf": 1, "kind": "a"},
        {"depth": 3, "leaf": 9, "kind": "a"},
        {"depth": 3, "leaf": 5, "kind": "b"},
        {"depth": 1, "leaf": 99, "kind": "b"},
    ]
    assert one_standard_error(simpler)(results_of(params, [10, 9.5, 9, 8.9])) == row


def test_values_without_an_order_are_explained():
    with pytest.raises(ValueError, match="simplest first"):
        one_standard_error("kind")(results_of([{"kind": "a"}], [1]))


@pytest.mark.parametrize(
    ("rule", "message"),
    [(one_standard_error("aa"), "Did you mean 'a'"), (one_standard_error("a", metric="f1"), "f1")],
)
def test_a_mistake_is_caught_before_any_fit(rule, message, calls):
    with pytest.raises(ValueError, match=message):
        make("TPESearchCV", Bowl(), {"a": [1, 2]}, refit=rule).fit(*numbered_rows())
    assert not calls
