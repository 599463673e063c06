"""Only a row within the limits wins, and the searches stay near them."""

import numpy as np
import pytest
from joblib import parallel_config
from lightgbm import LGBMRegressor
from searches import NAMES, assert_same_results, each_search, make
from sized import GRID, SCORING, X, quality, search_of, size, true_means, y
from sklearn.base import clone
from sklearn.datasets import make_friedman1
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import ParameterGrid, cross_validate

import skhpo
from skhpo import Integer, Real, SearchEnsemble, one_standard_error

LIMITS = {"size": (None, 30)}
CELLS = list(ParameterGrid(GRID))


def best_quality(low, high):
    sizes = true_means(size, CELLS)
    return true_means(quality, CELLS)[(low <= sizes) & (sizes <= high)].max()


@each_search
@pytest.mark.parametrize("low, high", [(0, 30), (70, 90)])
def test_the_best_row_within_the_limits_wins(kind, low, high):
    search = search_of(kind, score_limits={"size": (low or None, high)}).fit(X, y)
    results = search.cv_results_
    sizes, is_complete = true_means(size, results["params"]), results["status"] == "complete"
    within = is_complete & (low <= sizes) & (sizes <= high)
    assert results["within_limits"].tolist() == within.tolist()
    within &= np.array([params.get("steps", 9) == 9 for params in results["params"]])
    assert within[search.best_index_]
    assert search.best_score_ == results["mean_test_quality"][within].max()
    assert results["rank_test_quality"][search.best_index_] == 1
    if kind != "HyperbandSearchCV":
        assert search.best_score_ == pytest.approx(best_quality(low, high))


@pytest.mark.parametrize("kind", NAMES[:2])
def test_proposals_keep_near_the_limit(kind):
    def share_far_outside(**options):
        params = search_of(kind, n_iter=20, **options).fit(X, y).cv_results_["params"]
        return np.mean(true_means(size, params[8:]) > 100)

    assert share_far_outside(score_limits=LIMITS) < 0.2
    assert share_far_outside() > 0.8


def test_the_race_drops_what_surely_breaks_a_limit():
    search = search_of("BlockedGridSearchCV", score_limits=LIMITS, cv=6).fit(X, y)
    results = search.cv_results_
    assert set(results["n_splits_evaluated"][results["mean_test_size"] > 35]) == {3}
    # The estimates of small models owe nothing to how much the large ones vary.
    assert results["mean_test_size"] == pytest.approx(true_means(size, CELLS), rel=0.05)


def test_hyperband_foresees_that_a_size_grows_with_the_resource():
    space = {"a": Real(1, 12), "b": Real(0, 6)}  # with no end of points within the limit
    search = search_of("HyperbandSearchCV", score_limits=LIMITS)
    results = search.set_params(param_distributions=space).fit(X, y).cv_results_
    promoted = (results["n_resources"] == 9) & (results["rung"] > 0)
    assert results["mean_test_size"][promoted].max() < 60


@each_search
def test_the_error_names_the_nearest_row(kind):
    search = search_of(kind, score_limits={"size": (None, 1), "thrift": (-9, 9)})
    with pytest.raises(ValueError, match=r"mean size is [\d.]+, above the limit of 1\.") as caught:
        search.fit(X, y)
    results = search.cv_results_
    is_final = (results["status"] == "complete") & (results.get("n_resources", 9) == 9)
    nearest = np.where(is_final, results["mean_test_size"], np.inf).argmin()
    assert f"row {nearest} of cv_results_, {results['params'][nearest]}" in str(caught.value)


def test_bounds_are_inclusive():
    search = search_of("BlockedGridSearchCV", score_limits={"thrift": (-2, -2)}, cv=5).fit(X, y)
    assert search.best_params_ == {"a": 12, "b": 2}


@pytest.mark.parametrize("kind", NAMES[:2] + NAMES[3:])
def test_an_early_stop_goes_on_to_a_row_within_the_limits(kind):
    def stop(row):
        return bool(row["mean_test_size"] < 25)

    search = search_of(kind, score_limits=LIMITS, callback=stop).fit(X, y)
    assert true_means(size, [search.best_params_]) <= 30


def test_a_callable_and_the_analyses_see_only_rows_within_the_limits():
    seen = []
    options = {"score_limits": LIMITS, "racing": False, "rank_by": "quality", "n_partitions": 3}
    search = search_of("BlockedGridSearchCV", **options)
    search.set_params(refit=lambda rows: seen.extend(rows["mean_test_size"]) or 0).fit(X, y)
    sizes = search.cv_results_["mean_test_size"]
    assert seen == sizes[sizes <= 30].tolist()
    assert sizes[one_standard_error("b", metric="quality")(search.cv_results_)] <= 30
    assert 20 < sizes[search.best_set()].min() <= sizes[search.best_set()].max() <= 30


@each_search
def test_an_ensemble_takes_only_members_within_the_limits(kind):
    # The target favours the largest models.
    search = SearchEnsemble(search_of(kind, score_limits=LIMITS)).fit(X, y + 9)
    assert max(true_means(size, [each.get_params() for each in search.estimators_])) <= 30


def test_a_limited_metric_that_is_nan_fails_its_row():
    scoring = SCORING | {"size": lambda model, X, y: np.nan if model.a > 2 else 1}
    with pytest.warns(FitFailedWarning):
        search = search_of("BlockedGridSearchCV", scoring=scoring, score_limits=LIMITS).fit(X, y)
    assert search.best_params_["a"] == 2


@each_search
def test_workers_and_a_journal_change_nothing(kind, tmp_path):
    options = {"score_limits": LIMITS, "n_iter": 14}
    plain = search_of(kind, **options).fit(X, y).cv_results_
    for n_jobs in 3, 1:
        with parallel_config("threading"):
            other = search_of(kind, n_jobs=n_jobs, journal=tmp_path / "j", **options).fit(X, y)
        assert_same_results(other.cv_results_, plain)


@pytest.mark.parametrize(
    "booster, count_leaves",
    [
        (
            LGBMRegressor(verbose=-1, n_jobs=1, min_child_samples=5),
            lambda model, X, y: (
                model.booster_.model_to_string().count("Tree=") * 2**model.max_depth
            ),
        ),
        (
            GradientBoostingRegressor(random_state=0),
            lambda model, X, y: sum(tree.get_n_leaves() for (tree,) in model.estimators_),
        ),
    ],
)
def test_a_booster_gets_the_best_rounds_within_the_limits(booster, count_leaves):
    X, y = make_friedman1(90, 5, random_state=0)
    scoring = {"r2": "r2", "leaves": count_leaves}
    space = {"n_estimators": Integer(2, 60), "max_depth": [1, 2, 3]}
    options = {"scoring": scoring, "refit": "r2", "score_limits": {"leaves": (None, 40)}}
    search = make("GPBayesSearchCV", booster, space, racing=False, **options).fit(X, y)
    results = search.cv_results_
    for row, params in enumerate(results["params"]):
        plain = cross_validate(clone(booster).set_params(**params), X, y, cv=3, scoring=scoring)
        assert plain["test_r2"].mean() == results["mean_test_r2"][row]
        # The curves still rise, so the next step of the ladder would break the limit.
        assert 32 < plain["test_leaves"].mean() == results["mean_test_leaves"][row] <= 40
    search.set_params(warm_start=True, score_limits={"leaves": (None, 20)}).fit(X, y)
    assert 14 < search.cv_results_["mean_test_leaves"][search.best_index_] <= 20


@each_search
def test_displays_set_the_rows_outside_the_limits_apart(kind):
    pytest.importorskip("matplotlib").use("agg")
    from matplotlib import pyplot

    search = search_of(kind, score_limits=LIMITS).fit(X, y)
    (line,) = skhpo.ConvergenceDisplay.from_search(search).lines_.values()
    assert line.get_ydata()[-1] == search.best_score_
    display = skhpo.ParetoDisplay.from_search(search, min_score=-99)
    assert display.front_ is None and display.limits_[0].get_xdata()[0] == 30
    assert display.points_["complete"].get_offsets()[:, 0].max() <= 30
    assert display.points_["outside limits"].get_offsets()[:, 0].min() > 30
    own = [
        skhpo.GaussianProcessDisplay,
        skhpo.ParzenDisplay,
        skhpo.RungCurveDisplay,
        skhpo.BlockScoresDisplay,
    ]
    for each in skhpo.TrialsDisplay, own[NAMES.index(kind)]:
        legend = each.from_search(search).ax_.get_legend()
        assert "outside limits" in [text.get_text() for text in legend.get_texts()]
    pyplot.close("all")


@pytest.mark.parametrize(
    "options, message",
    [
        ({"score_limits": {"sise": (None, 3)}}, "names 'sise'.*Did you mean 'size'"),
        ({"score_limits": {"size": 3}}, "must be a pair"),
        ({"score_limits": {"size": (np.nan, 3)}}, "must be a pair"),
        ({"score_limits": {"size": (4, 3)}}, "No score lies within"),
        ({"score_limits": LIMITS, "scoring": "r2", "refit": True}, "Give scoring a dict"),
        ({"rank_by": ["quality"]}, "two or more different"),
        ({"rank_by": ["quality", "quality"]}, "two or more different"),
        ({"rank_by": ["quality", "neg_sise"]}, "rank_by names 'neg_sise'"),
    ],
)
def test_bad_goals_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        search_of("TPESearchCV", **options).fit(X, y)
