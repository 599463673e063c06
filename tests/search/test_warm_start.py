"""Continuing a search, the user's own starting points, and a fair start for each model."""

import pickle
import subprocess
import sys
from collections import Counter
from itertools import count

import numpy as np
import pytest
from fakes import CALLS, Bowl, numbered_rows
from lightgbm import LGBMRegressor
from searches import NAMES, assert_same_results, make
from sklearn.base import clone
from sklearn.datasets import load_diabetes
from sklearn.decomposition import PCA
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import Lasso, Ridge
from sklearn.model_selection import KFold, TimeSeriesSplit, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline
from xgboost import XGBRegressor

from skhpo import Categorical, Derived, Integer, Real

X, y = numbered_rows()
DIABETES = load_diabetes(return_X_y=True)
each_kind = pytest.mark.parametrize("kind", NAMES[:2])
TPE = NAMES[1]


def go_on(search, space, n_iter, data=(X, y)):
    """Continue, and check that the earlier rows and their scores are all there."""
    before = search.cv_results_
    search.set_params(param_distributions=space, n_iter=n_iter, warm_start=True).fit(*data)
    after, n_rows = search.cv_results_, len(before["params"])
    # Further splits may move a paused booster's peak, and its scores with it.
    pairs = list(zip(before["params"], after["params"], strict=False))
    same = np.array([old == new for old, new in pairs], dtype=bool)
    for row in np.flatnonzero(~same):
        assert after["n_splits_evaluated"][row] > before["n_splits_evaluated"][row]
        assert all(v == pairs[row][1][n] for n, v in pairs[row][0].items() if "n_estim" not in n)
    for key in (f"split{split}_test_score" for split in range(search.n_splits_)):
        ran = ~np.isnan(before[key]) & same
        assert list(after[key][:n_rows][ran]) == list(before[key][ran])
    n_new = sum(after["n_splits_evaluated"]) - sum(before["n_splits_evaluated"])
    # A booster's curve that stopped too early is fitted again.
    assert search.n_fits_ == n_new or ("n_estim" in repr(space) and search.n_fits_ > n_new)
    assert after["rank_test_score"][search.best_index_] == 1
    return after


@each_kind
def test_a_wider_space(kind):
    search = make(kind, Bowl(), {"a": Real(0, 1)}, cv=KFold(3, shuffle=True), random_state=None)
    CALLS.clear()
    first = search.set_params(refit=False).fit(X, y).cv_results_
    results = go_on(pickle.loads(pickle.dumps(search)), {"a": Real(0, 6)}, 30)
    assert len(results["params"]) == 30 and results["param_a"].max() > 2
    assert len({tuple(call["rows"]) for call in CALLS}) == 3
    assert results["elapsed_time"][8:].min() > first["elapsed_time"].max()


@each_kind
def test_only_rows_inside_a_narrower_space_win_or_go_on(kind):
    search = make(kind, Bowl(), {"a": Real(0, 6)}, n_iter=12).fit(X, y)
    CALLS.clear()
    results = go_on(search, {"a": Real(0, 1)}, 20)
    assert 0.8 < search.best_params_["a"] <= 1
    assert results["mean_test_score"].max() > search.best_score_
    assert all(call["params"]["a"] <= 1 for call in CALLS)
    with pytest.raises(ValueError, match="None of the 20 candidates so far can win"):
        go_on(search, {"a": Real(8, 9)}, 20)
    assert search.set_params(n_iter=25, max_time=0).fit(X, y).best_params_["a"] >= 8


@each_kind
@pytest.mark.parametrize(("b", "old_rows_win"), [([0.5, 5.0], True), ([4.0, 5.0], False)])
def test_one_more_parameter_and_one_less(kind, b, old_rows_win):
    search = make(kind, Bowl(), {"a": range(6)}).fit(X, y)
    results = go_on(search, {"a": range(6), "b": b}, 99)
    assert len(results["params"]) == (12 if old_rows_win else 18)
    assert search.best_params_ == ({"a": 3} if old_rows_win else {"a": 3, "b": 4.0})
    go_on(search, {"b": b}, 99)
    assert search.best_params_.get("a", 0) == 0


@each_kind
def test_other_choices_and_other_models(kind):
    pipeline = Pipeline([("reduce", "passthrough"), ("model", Ridge())])
    steps = [Derived(lambda n: PCA(n), n=[2, 9]), Derived(lambda n: SelectKBest(k=n), n=[2, 9])]
    ridge = {"reduce": steps, "model__solver": ["svd", "lsqr"]}
    neighbors = {"model": [KNeighborsRegressor()], "model__n_neighbors": Integer(5, 30)}
    search = make(kind, pipeline, [ridge, neighbors], n_iter=14, verbose=1).fit(*DIABETES)
    ridge["model__solver"] = ["svd", "cholesky"]
    results = go_on(search, ridge, 99, DIABETES)
    inside = [row for row in results["params"] if row.get("model__solver") in ("svd", "cholesky")]
    assert len(inside) == len(set(map(repr, inside))) == 8 and search.best_params_ in inside


def test_other_data_or_another_problem_is_an_error_that_loses_nothing():
    search = make(TPE, Bowl(), {"a": Real(0, 6)}, warm_start=True).fit(X, y)
    results = search.cv_results_
    for data in (X[:50], y[:50]), (X, y + 1):
        with pytest.raises(ValueError, match="warm_start=True needs the same data"):
            search.fit(*data)
    for name, value in {"estimator__b": 1.0, "scoring": "r2", "cv": 4}.items():
        earlier = search.get_params()[name]
        with pytest.raises(ValueError, match="warm_start=True keeps"):
            search.set_params(**{name: value}).fit(X, y)
        search.set_params(**{name: earlier})
    assert_same_results(search.fit(X, y).cv_results_, results)
    assert search.n_fits_ == 0
    assert search.set_params(warm_start=False).fit(X, y + 1).n_fits_ > 0


@each_kind
@pytest.mark.parametrize("cv", [3, TimeSeriesSplit(3)])
@pytest.mark.parametrize("n_fits", [0, 2, 13])
def test_an_interrupted_search_goes_on(kind, cv, n_fits):
    fits = count()
    bowl = Bowl(fails=lambda a, rows: KeyboardInterrupt() if next(fits) == n_fits else None)
    search = make(kind, bowl, {"a": Real(0, 6)}, n_iter=12, cv=cv)
    with pytest.raises(KeyboardInterrupt):
        search.fit(X, y)
    assert len(go_on(search, {"a": Real(0, 6)}, 12)["params"]) == 12


def light(**params):
    return LGBMRegressor(verbose=-1, n_jobs=1, random_state=0, **params)


def assert_plain(search):
    model = clone(search.estimator).set_params(**clone(search.best_params_, safe=False))
    if getattr(model, "early_stopping_rounds", None):
        model.set_params(early_stopping_rounds=None)
    assert search.best_score_ == pytest.approx(cross_val_score(model, *DIABETES, cv=3).mean())


@each_kind
@pytest.mark.parametrize("rounds", [{"n_estimators": Integer(1, 5)}, {}])
def test_a_booster_gets_more_rounds(kind, rounds):
    space = {"num_leaves": [2, 3, 4]}
    search = make(kind, light(n_estimators=5), space | rounds).fit(*DIABETES)
    best = search.best_params_["num_leaves"]
    results = go_on(search, space | {"n_estimators": Integer(1, 40)}, 9, DIABETES)
    assert len(results["params"]) == 6 and results["params"][3]["num_leaves"] == best
    assert search.best_params_["n_estimators"] > 5
    assert_plain(search)


def test_a_booster_gets_fewer_rounds_or_its_own():
    space = {"learning_rate": Real(0.02, 0.3, log=True), "num_leaves": Integer(2, 8)}
    search = make(TPE, light(n_estimators=3), space | {"n_estimators": Integer(1, 90)})
    go_on(search.fit(*DIABETES), space | {"n_estimators": Integer(1, 9)}, 12, DIABETES)
    assert search.best_params_["n_estimators"] <= 9
    assert_plain(search)
    go_on(search, space, 16, DIABETES)
    assert search.best_params_.get("n_estimators", 3) == 3


@pytest.mark.parametrize("journal", [None, "journal"])
@pytest.mark.parametrize("stops_by_itself", [False, True])
def test_a_boosters_paused_rows_go_on_along_their_curves(stops_by_itself, journal, tmp_path):
    space = {"learning_rate": Real(0.05, 0.5, log=True), "num_leaves": Integer(2, 8)}
    space |= {} if stops_by_itself else {"n_estimators": Integer(1, 60)}
    model = light(n_estimators=60, early_stopping_rounds=9) if stops_by_itself else light()
    options = {"initial_params": {}, "journal": journal and tmp_path / journal}
    search = make(TPE, model, space, **options).fit(*DIABETES)
    assert "partial" in search.cv_results_["status"]
    search = clone(search) if journal else search
    results = search.set_params(warm_start=True, racing=False).fit(*DIABETES).cv_results_
    assert list(results["status"]) == ["complete"] * 8
    for params, score in zip(results["params"], results["mean_test_score"], strict=True):
        assert cross_val_score(light(**params), *DIABETES, cv=3).mean() == pytest.approx(score)


@each_kind
def test_families_of_boosters(kind):
    models = [light(), XGBRegressor(n_jobs=1, random_state=0)]
    shared = {"model__n_estimators": Integer(2, 30), "model__learning_rate": Real(0.05, 0.5)}
    space = [{"model": [m], "model__max_depth": Integer(1, 4), **shared} for m in models]
    pipeline = Pipeline([("model", clone(models[1]))])
    search = make(kind, pipeline, space[0], n_iter=6, n_initial="auto").fit(*DIABETES)
    results = go_on(search.set_params(initial_params={}), space, 14, DIABETES)
    assert results["params"][6] == dict.fromkeys(space[1]) | {"model": models[1]}
    assert list(results["param_model"][7:]).count(models[1]) >= 5
    assert_plain(search)


@pytest.mark.parametrize(("high", "old_rows_win"), [(1.0, True), (0.9, False)])
def test_none_counts_as_the_default_of_the_library(high, old_rows_win):
    space = {"learning_rate": Real(0.1, 0.5), "max_depth": [1, Integer(2, 6)]}
    search = make(TPE, XGBRegressor(n_estimators=5, n_jobs=1), space, initial_params={}, n_iter=5)
    before = search.fit(*DIABETES).best_params_
    assert search.cv_results_["params"][0] == {"learning_rate": None, "max_depth": None}
    go_on(search, space | {"subsample": Real(0.5, high)}, 5, DIABETES)
    assert search.best_params_ == (before if old_rows_win else search.cv_results_["params"][0])


@each_kind
def test_rows_of_another_model_neither_win_nor_mislead(kind):
    space = {"model": [Bowl(a=3)], "model__b": Real(0, 1)}
    search = make(kind, Pipeline([("model", Bowl())]), space).fit(X, y)
    go_on(search, {"model__a": Real(2, 12)}, 28)
    assert search.best_params_ == {"model__a": pytest.approx(3, abs=0.4)}


@each_kind
def test_an_unchanged_space_repeats_no_candidate(kind):
    space = {"a": Real(0.1, 6, log=True), "b": Real(0.01, 3, log=True)}
    search = make(kind, Bowl(), space, n_iter=7, n_initial=20).fit(X, y)
    whole = clone(search).set_params(n_iter=20).fit(X, y)
    assert go_on(search, space, 20)["params"] == whole.cv_results_["params"]


def test_a_generator_of_splits_is_kept():
    search = make(TPE, Bowl(), {"a": Real(0, 1)}, cv=KFold(3).split(X)).fit(X, y)
    go_on(search, {"a": Real(0, 6)}, 12)
    assert len(search.out_of_fold(X, y).estimators) == 3


@each_kind
@pytest.mark.parametrize("n_fits", [0, 9])
def test_a_stopped_warm_start_ends_as_if_it_had_run_through(kind, n_fits, tmp_path):
    def run(name, high, n_iter, callback=None):
        options = {"journal": tmp_path / name, "warm_start": True, "callback": callback}
        return make(kind, Bowl(), {"a": Real(0, high)}, n_iter=n_iter, **options).fit(X, y)

    def interrupt(row):
        if next(calls) == n_fits:
            raise KeyboardInterrupt

    for stage in (1, 16), (6, 32):
        calls = count()
        with pytest.raises(KeyboardInterrupt):
            run("stopped", *stage, interrupt)
        assert_same_results(run("stopped", *stage).cv_results_, run("whole", *stage).cv_results_)
    calls = count()
    with pytest.raises(KeyboardInterrupt):
        run("stopped", 9, 60, interrupt)
    assert len(run("stopped", 7, 1).cv_results_["params"]) > 32


def pipeline_search(high, **options):
    steps = ["passthrough", Derived(lambda n: PCA(n), n=Integer(2, high))]
    space = [
        {"reduce": steps, "model": [Ridge()], "model__alpha": Real(0.01, high)},
        {"model": [KNeighborsRegressor()], "model__n_neighbors": Integer(1, high)},
    ]
    pipeline = Pipeline([("reduce", "passthrough"), ("model", Ridge())])
    return make(TPE, pipeline, space, n_iter=3 * high, **options)


def test_a_journal_continues_in_a_new_process_as_in_this_one(tmp_path):
    program = (
        f"import sys; sys.path[:0] = {sys.path!r}; from test_warm_start import *; "
        "pipeline_search(4, journal='journal').fit(*DIABETES)"
    )
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    wider = pipeline_search(8, journal=tmp_path / "journal", warm_start=True).fit(*DIABETES)
    here = pipeline_search(4).fit(*DIABETES)
    go_on(here, wider.param_distributions, 24, DIABETES)
    assert_same_results(wider.cv_results_, here.cv_results_)
    assert wider.n_fits_ == here.n_fits_
    with pytest.raises(ValueError, match="other data"):
        clone(wider).fit(X, y)


SHIFT = [0]


def shifted_score(estimator, X, y):
    return estimator.score(X, y) + SHIFT[0]


def test_scores_of_own_code_in_a_journal_are_checked(tmp_path, monkeypatch):
    options = {"journal": tmp_path / "journal", "warm_start": True, "scoring": shifted_score}
    first = make(TPE, Bowl(), {"a": Real(0, 1)}, **options).fit(X, y)
    second = make(TPE, Bowl(), {"a": Real(0, 6)}, n_iter=12, **options).fit(X, y)
    assert second.cv_results_["params"][:8] == first.cv_results_["params"]
    monkeypatch.setitem(globals(), "SHIFT", [1])
    with pytest.raises(ValueError, match="repeating some of them gave others"):
        clone(second).fit(X, y)


@each_kind
def test_initial_params_may_be_partial_or_out_of_range(kind):
    space = {"a": Real(1, 2, log=True), "b": Real(0, 1), "anything": ["x", Integer(1, 3)]}
    given = [{}, {"a": 3}, {"a": 0, "b": 1, "anything": 9}]
    search = make(kind, Bowl(a=1.5), space, initial_params=given, n_iter=12).fit(X, y)
    own = {"a": 1.5, "b": 0.5, "anything": None}
    assert search.cv_results_["params"][:3] == [own | each for each in given]
    assert search.best_index_ == 1
    assert all(1 <= a <= 2 for a in search.cv_results_["param_a"][3:])
    results = go_on(search, space, 14)
    assert search.best_index_ == 1 and all(1 <= a <= 2 for a in results["param_a"][3:])


def test_initial_params_with_steps_conditions_and_derived_values():
    given = [{}, {"model__n_neighbors": 30}, {"n": 3}, {"reduce": PCA(9), "model__alpha": 0}]
    rows = pipeline_search(4, initial_params=given).fit(*DIABETES).cv_results_["params"]
    assert [", ".join(map(str, row.values())) for row in rows[:4]] == [
        "passthrough, Ridge(), 1.0",
        "KNeighborsRegressor(), 30",
        "PCA(n_components=3), Ridge(), 1.0",
        "PCA(n_components=9), Ridge(), 0",
    ]
    space = {"a": [0, 1], "b": Real(0, 1, when={"a": [1]})}
    search = make(TPE, Bowl(), space, initial_params=[{}, {"a": 1}]).fit(X, y)
    assert search.cv_results_["params"][:2] == [{"a": 0}, {"a": 1, "b": 0.5}]


def test_an_own_share_does_not_become_a_count():
    search = make(TPE, ExtraTreesRegressor(2), {"max_features": Integer(1, 3)}, initial_params={})
    assert repr(search.fit(*DIABETES).cv_results_["params"][0]) == "{'max_features': 1.0}"


@each_kind
@pytest.mark.parametrize("as_dicts", [True, False])
def test_each_family_gets_its_own_start_and_a_complete_row(kind, as_dicts):
    models = [Ridge(), Lasso(), Ridge(fit_intercept=False), Lasso(fit_intercept=False)]
    space = {"model": Categorical(models), "model__alpha": Real(0.01, 10, log=True)}
    space = [space | {"model": [model]} for model in models] if as_dicts else space
    search = make(kind, Pipeline([("model", Ridge())]), space, n_iter=24, n_initial="auto")
    results = search.fit(*DIABETES).cv_results_
    assert Counter(results["param_model"][:20]) == dict.fromkeys(models, 5)
    assert set(results["param_model"][results["status"] == "complete"]) == set(models)
