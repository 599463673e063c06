"""The front against brute force, and the choice among its rows."""

import numpy as np
import pytest
from joblib import parallel_config
from lightgbm import LGBMRegressor
from searches import NAMES, assert_same_results, make
from sized import SCORING, X, brute_force_front, search_of, y
from sklearn.datasets import make_friedman1

from skhpo import Integer, ParetoDisplay, nested_cross_validate, one_standard_error
from skhpo._results.goals import undominated

TWO, THREE = ["quality", "neg_size"], ["quality", "neg_size", "thrift"]
each_search = pytest.mark.parametrize("kind", NAMES[:2] + NAMES[3:])


@pytest.mark.parametrize("n_columns", [1, 2, 3, 4])
def test_dominance_with_ties(n_columns):
    rng = np.random.default_rng(n_columns)
    for n_rows in range(30):
        scores = rng.integers(4, size=(n_rows, n_columns)).astype(float)
        results = {f"mean_test_{column}": scores[:, column] for column in range(n_columns)}
        front = brute_force_front(results, range(n_columns), range(n_rows))
        assert np.flatnonzero(undominated(scores)).tolist() == front


@each_search
@pytest.mark.parametrize("objectives, most", [(TWO, None), (TWO[::-1], None), (THREE, 200)])
def test_the_front_is_that_of_the_complete_rows_within_the_limits(kind, objectives, most):
    search = search_of(kind, rank_by=objectives, score_limits={"size": (None, most)}).fit(X, y)
    results = search.cv_results_
    may_win = (results["status"] == "complete") & (results["mean_test_size"] <= (most or np.inf))
    front = brute_force_front(results, objectives, np.flatnonzero(may_win))
    assert search.pareto_front_.tolist() == front
    assert search.best_score_ == results["mean_test_quality"][front].max()
    assert search.best_index_ in front
    sizes = results["mean_test_size"][front]
    assert len(front) > 8 and sizes.min() < 5 and sizes.max() > 100


def test_a_raced_grid_finds_the_front_of_the_full_one_with_fewer_fits():
    full, raced = (
        search_of("BlockedGridSearchCV", rank_by=TWO, cv=10, racing=racing).fit(X, y)
        for racing in (False, True)
    )
    assert raced.pareto_front_.tolist() == full.pareto_front_.tolist()
    assert raced.n_fits_ < 0.7 * full.n_fits_


def test_refit_picks_among_the_front():
    search = search_of("TPESearchCV", rank_by=TWO, refit=False, racing="auto").fit(X, y)
    front, results = search.pareto_front_, search.cv_results_
    assert not hasattr(search, "best_index_")

    search.set_params(refit="thrift").fit(X, y)
    assert search.best_index_ == front[results["mean_test_thrift"][front].argmax()]

    search.set_params(refit=lambda rows: len(rows["params"]) - 1).fit(X, y)
    assert search.best_index_ == front[-1]
    assert search.score(X, y) == SCORING["quality"](search.best_estimator_, X, y)

    rule = one_standard_error({"neg_size": "higher"}, metric="quality")
    scoring = SCORING | {"quality": lambda model, X, y: 9 - 4 / model.a + X[0, 0] / 20}
    search = search_of("BlockedGridSearchCV", rank_by=TWO, refit=rule, scoring=scoring).fit(X, y)
    # The splits score 0, 1 and 2 more, so the standard error is 0.58, and 4/5 - 4/12 is below it.
    assert search.best_params_ == {"a": 5, "b": 0}


@pytest.mark.parametrize("kind", NAMES[:2])
def test_workers_change_nothing(kind):
    with parallel_config("threading"):
        one, three = (search_of(kind, rank_by=TWO, n_iter=14, n_jobs=n).fit(X, y) for n in (1, 3))
    assert_same_results(one.cv_results_, three.cv_results_)


def test_patience_waits_while_the_front_grows():
    def n_rows(rank_by):
        options = {"initial_params": {"a": 12, "b": 4}, "patience": 6, "refit": False}
        return len(
            search_of("GPBayesSearchCV", rank_by=rank_by, **options).fit(X, y).cv_results_["params"]
        )

    assert n_rows("quality") == 10
    assert n_rows(TWO) > 20


def test_the_rounds_of_a_booster_are_traded():
    scoring = {"r2": "r2", "neg_trees": lambda model, X, y: -model.booster_.num_trees()}
    booster, space = LGBMRegressor(verbose=-1, n_jobs=1), {"n_estimators": Integer(1, 40, log=True)}
    search = make("GPBayesSearchCV", booster, space, scoring=scoring, rank_by=list(scoring))
    search.set_params(refit=False).fit(*make_friedman1(150, 5, random_state=0))
    assert len(search.pareto_front_) == 8


def test_nested_assessment_scores_the_first_objective():
    search = search_of("TPESearchCV", rank_by=TWO, refit="neg_size", n_iter=5)
    assert nested_cross_validate(search, X, y, cv=2).metric == "quality"


def test_hyperband_takes_one_objective():
    with pytest.raises(ValueError, match="'rank_by' parameter"):
        search_of("HyperbandSearchCV", rank_by=TWO).fit(X, y)


def test_the_display():
    pytest.importorskip("matplotlib").use("agg")
    from matplotlib import pyplot

    search = search_of("TPESearchCV", rank_by=TWO).fit(X, y)
    display, results = ParetoDisplay.from_search(search), search.cv_results_
    front = [results[f"mean_test_{name}"][search.pareto_front_] for name in TWO[::-1]]
    assert display.front_.get_xydata().tolist() == sorted(np.transpose(front).tolist())
    assert display.ax_.get_ylim()[0] < front[1].min()
    assert (display.ax_.get_xlabel(), display.ax_.get_ylabel()) == ("neg_size", "quality")
    assert ParetoDisplay.from_search(search, ["thrift", "size"]).front_.get_linestyle() == "None"
    with pytest.raises(ValueError, match="must name two"):
        ParetoDisplay.from_search(search, "size")
    with pytest.raises(ValueError, match="the search has one"):
        ParetoDisplay.from_search(search_of("TPESearchCV", scoring=None, refit=True).fit(X, y))
    pyplot.close("all")
