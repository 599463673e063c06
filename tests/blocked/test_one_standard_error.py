"""The one-standard-error rule."""

import pickle

import numpy as np
import pytest
from fakes import Bowl, numbered_rows
from scipy.stats import sem
from searches import each_search, make
from sklearn.datasets import load_diabetes
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit

from skhpo import BlockedGridSearchCV, PurgedKFold, one_standard_error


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


class TimeOrdered(dict):
    by_period = True


def periods():
    """Five periods, whose noise differs eightfold."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 10))
    return X, 0.6 * X[:, :5].sum(axis=1) + rng.normal(size=600) * np.repeat(
        [1, 1, 2, 4, 0.5, 1], 100
    )


def losses_of(search):
    return -np.column_stack([search.cv_results_[f"split{i}_test_score"] for i in range(5)])


ALPHAS = {"alpha": [1, 30, 100, 300, 1e3, 1e9]}
IN_TIME_ORDER = {"cv": TimeSeriesSplit(5), "scoring": "neg_mean_squared_error"}


def test_periods_are_compared_by_the_error_of_the_paired_difference():
    rule = one_standard_error({"alpha": "higher"}, paired=True)
    search = GridSearchCV(Ridge(), ALPHAS, refit=rule, **IN_TIME_ORDER).fit(*periods())
    losses = losses_of(search)
    gaps = losses - losses[losses.mean(axis=1).argmin()]
    close = np.flatnonzero(gaps.mean(axis=1) <= sem(gaps, axis=1))
    assert 1 < len(close) < 5
    assert search.best_index_ == close.max()
    assert one_standard_error({"alpha": "higher"})(TimeOrdered(search.cv_results_)) == close.max()


@pytest.mark.parametrize("cv", [TimeSeriesSplit(5), list(TimeSeriesSplit(5).split(range(600)))])
def test_a_search_tells_the_rule_that_its_splits_are_in_time_order(cv):
    rule, options = one_standard_error({"alpha": "higher"}), IN_TIME_ORDER | {"cv": cv}
    search = BlockedGridSearchCV(Ridge(), ALPHAS, refit=rule, **options).fit(*periods())
    paired = one_standard_error({"alpha": "higher"}, paired=True)
    assert search.best_index_ == paired(search.cv_results_) < rule(dict(search.cv_results_))


def test_purged_folds_are_periods_too():
    rule, options = one_standard_error({"alpha": "higher"}), IN_TIME_ORDER.copy()
    options["cv"] = PurgedKFold(6, horizon=1)
    search = BlockedGridSearchCV(Ridge(), ALPHAS, refit=rule, **options).fit(*periods())
    paired = one_standard_error({"alpha": "higher"}, paired=True)
    assert search.best_index_ == paired(search.cv_results_) < rule(dict(search.cv_results_))


def test_a_clear_loser_of_every_split_is_never_picked_by_default():
    search = GridSearchCV(Ridge(), ALPHAS, **IN_TIME_ORDER).fit(*periods())
    losses = losses_of(search)
    assert (losses[-1] > losses[search.best_index_]).all()
    assert one_standard_error({"alpha": "higher"}, paired=False)(search.cv_results_) == 5
    row = one_standard_error({"alpha": "higher"})(search.cv_results_)
    assert row == 3
    assert (losses[row] < losses[search.best_index_]).any()


def test_rows_that_lack_a_split_never_qualify():
    results = results_of([{"a": 3}, {"a": 2}, {"a": 1}], [10, 9.5, 11])
    results["split1_test_score"][2] = np.nan
    assert one_standard_error("a")(results) == 1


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
