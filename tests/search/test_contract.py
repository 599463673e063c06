"""What all four searches promise."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
import sklearn
from fakes import Bowl, numbered_rows
from joblib import parallel_config
from searches import assert_same_results, each_search, make
from sklearn.base import clone, is_classifier
from sklearn.callback import FitCallback, ProgressBar
from sklearn.datasets import make_classification
from sklearn.ensemble import ExtraTreesRegressor, VotingRegressor
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectKBest, mutual_info_classif
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict, cross_val_score, cross_validate
from sklearn.model_selection._search import BaseSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, ExtraTreeRegressor
from sklearn.utils import check_random_state, estimator_html_repr
from sklearn.utils.validation import check_is_fitted

from skhpo import BlockedGridSearchCV, GPBayesSearchCV

X, y = make_classification(150, 6, random_state=0)
ROWS, TARGET = numbered_rows(180)
BOWL_SPACE = {"a": range(8), "b": [0.0, 0.5, 1.0]}
TREES = make_pipeline(StandardScaler(), DecisionTreeClassifier(max_features=2))
TREE_SPACE = {
    "standardscaler__with_mean": [True, False],
    "decisiontreeclassifier__max_depth": [1, 2, 3, 5],
    "decisiontreeclassifier__min_samples_leaf": [1, 9],
}


@each_search
def test_the_seed_decides_the_result(kind):
    alone = make(kind, TREES, TREE_SPACE, cv=KFold(3, shuffle=True)).fit(X, y)
    for backend, n_jobs in [("threading", 2), ("threading", 3), ("loky", 2), ("loky", 3)]:
        with parallel_config(backend=backend):
            search = clone(alone).set_params(n_jobs=n_jobs).fit(X, y)
        assert_same_results(search.cv_results_, alone.cv_results_)
        assert search.n_fits_ >= alone.n_fits_  # idle workers also run guesses
        np.testing.assert_array_equal(search.predict_proba(X), alone.predict_proba(X))


def test_a_step_without_a_seed_parameter_is_repeatable_too():
    pipeline = make_pipeline(SelectKBest(mutual_info_classif, k=2), LogisticRegression())
    search = BlockedGridSearchCV(pipeline, {"selectkbest__k": [2, 3]}, cv=2, random_state=0)
    state = pickle.dumps(check_random_state(None))
    first, second = (clone(search).set_params(n_jobs=n).fit(X.round(), y) for n in (1, 2))
    assert_same_results(first.cv_results_, second.cv_results_)
    assert list(first.best_estimator_[0].scores_) == list(second.best_estimator_[0].scores_)
    assert pickle.dumps(check_random_state(None)) == state


def test_a_backend_that_returns_only_lists():
    alone = BlockedGridSearchCV(TREES, TREE_SPACE, random_state=0).fit(X, y)
    with parallel_config(backend="multiprocessing", n_jobs=2):
        assert_same_results(clone(alone).fit(X, y).cv_results_, alone.cv_results_)


@each_search
def test_inside_other_tools(kind):
    search = make(kind, LogisticRegression(), {"C": [0.001, 0.1, 10.0]})
    assert isinstance(search, BaseSearchCV) and is_classifier(search)
    pipeline = make_pipeline(StandardScaler(), search)
    by_hand = [
        clone(pipeline).fit(X[train], y[train]).predict_proba(X[test])
        for train, test in KFold(2).split(X)
    ]
    predicted = cross_val_predict(pipeline, X, y, cv=KFold(2), method="predict_proba")
    np.testing.assert_array_equal(predicted, np.vstack(by_hand))
    around = make(kind, TREES, TREE_SPACE, n_jobs=2)
    np.testing.assert_array_equal(
        cross_validate(around, X, y, cv=2, n_jobs=2)["test_score"],
        cross_val_score(around.set_params(n_jobs=1), X, y, cv=2),
    )


@each_search
def test_the_winner_is_complete_and_its_score_is_a_plain_mean(kind):
    search = make(kind, Bowl(), BOWL_SPACE, n_iter=20, cv=5, racing=True).fit(ROWS, TARGET)
    results, best = pd.DataFrame(search.cv_results_), search.best_index_
    splits = results.filter(regex=r"split\d_test")
    assert results.status[best] == "complete" and results.rank_test_score[best] == 1
    expected = cross_val_score(Bowl(**search.best_params_), ROWS, TARGET, cv=5)
    np.testing.assert_array_equal(splits.iloc[best], expected)
    assert search.best_score_ == expected.mean()
    assert list(results.n_splits_evaluated) == list(splits.notna().sum(axis=1))
    assert list(results.status == "partial") == list(results.n_splits_evaluated < 5)
    assert (results.status == "partial").any() and results.mean_test_score.notna().all()
    resources = results.get("n_resources", pd.Series(0, results.index))
    keys = list(
        zip(-resources, results.status != "complete", -results.mean_test_score, strict=True)
    )
    assert list(results.rank_test_score) == [1 + sum(k < key for k in keys) for key in keys]


def test_a_partial_mean_is_corrected_for_the_splits_it_saw():
    search = GPBayesSearchCV(Bowl(), BOWL_SPACE, n_iter=20, random_state=0).fit(ROWS, TARGET)
    results = search.cv_results_
    for row in np.flatnonzero(results["status"] == "partial"):
        whole = cross_val_score(Bowl(**results["params"][row]), ROWS, TARGET).mean()
        # Folds differ by up to 1.44, and a candidate's own wobble is 0.05.
        assert results["mean_test_score"][row] == pytest.approx(whole, abs=0.15)


@each_search
def test_n_fits_counts_real_fits(kind, calls):
    search = make(kind, Bowl(), BOWL_SPACE).fit(ROWS, TARGET)
    assert search.n_fits_ == len(calls) - 1 == search.cv_results_["n_splits_evaluated"].sum()


@each_search
def test_learner_seeds(kind, calls):
    make(kind, Bowl(), BOWL_SPACE).fit(ROWS, TARGET)
    [seed] = {call["params"]["random_state"] for call in calls}
    assert isinstance(seed, int)
    calls.clear()
    make(kind, Bowl(random_state=7), BOWL_SPACE).fit(ROWS, TARGET)
    assert {call["params"]["random_state"] for call in calls} == {7}
    calls.clear()
    make(kind, Bowl(), BOWL_SPACE, random_state=None).fit(ROWS, TARGET)
    assert len({call["params"]["random_state"] for call in calls[:-1]} - {None}) == 1
    assert calls[-1]["params"]["random_state"] is None


def test_the_learner_seed_does_not_depend_on_what_a_candidate_sets(calls):
    grid = [{"a": [1.0]}, {"a": [np.array(2.0)]}, {"random_state": [None, 7]}]
    BlockedGridSearchCV(Bowl(), grid, cv=2, refit=False, random_state=0).fit(ROWS, TARGET)
    seeds = [call["params"]["random_state"] for call in calls]
    assert isinstance(seeds[0], int)
    assert seeds == [seeds[0]] * 6 + [7] * 2


def test_like_members_of_an_ensemble_get_different_seeds():
    voters = VotingRegressor([("a", ExtraTreeRegressor()), ("b", ExtraTreeRegressor())])
    search = BlockedGridSearchCV(voters, {"weights": [None]}, random_state=0).fit(X, y)
    assert len({tree.random_state for tree in search.best_estimator_.estimators_}) == 2


def test_the_refit_model_has_the_seed_that_was_evaluated():
    pipeline = make_pipeline(StandardScaler(), ExtraTreesRegressor(2))
    search = BlockedGridSearchCV(pipeline, {}, random_state=0).fit(X, y)
    assert cross_val_score(search.best_estimator_, X, y).mean() == search.best_score_


@each_search
def test_several_metrics(kind):
    scoring = {"near": Bowl.score, "far": lambda model, X, y: abs(model.a - 3)}
    space = {"a": [2, 3, 7]}
    search = make(kind, Bowl(), space, scoring=scoring, refit="far").fit(ROWS, TARGET)
    assert search.best_params_ == {"a": 7} and search.score(ROWS, TARGET) == 4
    search.set_params(refit=False, rank_by="near", return_train_score=True).fit(ROWS, TARGET)
    assert search.best_params_ == {"a": 3} and "mean_train_far" in search.cv_results_
    assert not hasattr(search, "best_estimator_")


@each_search
def test_a_callable_refit_sees_only_rows_that_may_win(kind):
    def worst(results):
        assert set(results["status"]) == {"complete"}
        assert len(set(results.get("n_resources", [0]))) == 1
        seen.append(results["params"][np.argmin(results["mean_test_score"])])
        return np.argmin(results["mean_test_score"])

    seen = []
    search = make(kind, Bowl(), BOWL_SPACE, refit=worst, racing=True).fit(ROWS, TARGET)
    assert [search.best_params_] == seen == [search.cv_results_["params"][search.best_index_]]


@each_search
def test_a_rejected_candidate_is_never_fitted(kind, calls):
    search = make(kind, Bowl(), BOWL_SPACE, constraint=lambda p: p["a"] % 2 == 0)
    search.fit(ROWS, TARGET)
    assert {call["params"]["a"] % 2 for call in calls} == {0}


@each_search
def test_out_of_time_the_leader_is_completed_and_refitted(kind):
    search = make(kind, Bowl(), BOWL_SPACE, max_time=0).fit(ROWS, TARGET)
    expected = cross_val_score(search.best_estimator_, ROWS, TARGET, cv=3).mean()
    assert search.n_fits_ == 3 and search.best_score_ == expected


@each_search
def test_pickle_and_repr(kind):
    search = pickle.loads(pickle.dumps(make(kind, TREES, TREE_SPACE)))
    assert kind in estimator_html_repr(search)
    copy = pickle.loads(pickle.dumps(search.fit(pd.DataFrame(X).add_prefix("x"), y)))
    assert_same_results(copy.cv_results_, search.cv_results_)
    assert list(copy.feature_names_in_) == [f"x{i}" for i in range(6)]
    assert "best_estimator_" in estimator_html_repr(copy)


@each_search
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_an_interrupted_search_keeps_its_rows_and_is_not_fitted(kind, n_jobs, calls):
    search = make(kind, Bowl(), BOWL_SPACE, n_jobs=n_jobs)
    with parallel_config(backend="threading"):
        search.fit(ROWS, TARGET)
        last = search.n_fits_ + search.n_fits_ - 2
        search.set_params(
            estimator__fails=lambda a, rows: KeyboardInterrupt() if len(calls) > last else None
        )
        with pytest.raises(KeyboardInterrupt):
            search.fit(ROWS, TARGET)
    assert search.n_fits_ == search.cv_results_["n_splits_evaluated"].sum()
    assert n_jobs > 1 or search.n_fits_ == last // 2 - 2
    assert not hasattr(search, "best_params_")
    for use in (check_is_fitted, lambda search: search.predict(ROWS)):
        with pytest.raises(NotFittedError):
            use(search)


@each_search
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"racing": "yes"}, "'racing' parameter .* Got 'yes'"),
        ({"max_time": -1}, "'max_time' parameter .* Got -1"),
        ({"constraint": lambda params: False}, "constraint rejected"),
        ({"rank_by": "r2"}, "rank_by='r2' .* scoring has one"),
        ({"scoring": ["r2", "neg_max_error"]}, "refit must be set"),
        ({"scoring": ["r2", "neg_max_error"], "refit": False, "racing": True}, "Set rank_by"),
        ({"scoring": ["r2"], "refit": False, "rank_by": "f1"}, "rank_by='f1' must be one of"),
        ({"scoring": ["r2", "neg_max_error"], "refit": "r2", "rank_by": "neg_max_error"}, "contra"),
        ({"cv": []}, "no splits"),
    ],
)
def test_a_bad_option_is_refused_before_any_fit(kind, options, message, calls):
    with pytest.raises(ValueError, match=message):
        make(kind, Bowl(), BOWL_SPACE, **options).fit(ROWS, TARGET)
    assert not calls


@each_search
def test_verbose(kind, capsys):
    search = make(kind, Bowl(), BOWL_SPACE).fit(ROWS, TARGET)
    assert not capsys.readouterr().out
    search.set_params(verbose=2).fit(ROWS, TARGET)
    printed = capsys.readouterr().out
    assert len(re.findall(r"\[CV ./3\] a=.*score=", printed)) == search.n_fits_
    assert sum(map(int, re.findall(r"Round \d+: (\d+)", printed))) == search.n_fits_


@each_search
def test_the_progress_bar_ends_at_100_percent(kind, capsys):
    make(kind, Bowl(), BOWL_SPACE).set_callbacks(ProgressBar()).fit(ROWS, TARGET)
    bars = capsys.readouterr().out.strip().splitlines()
    assert len(bars) == 2 and all("100%" in bar for bar in bars)


@pytest.mark.skipif(sklearn.__version__.startswith("1.9."), reason="1.9 routes none to callbacks")
def test_a_callback_gets_the_metadata_that_it_requests():
    seen = []

    class Tagged(FitCallback):
        def on_fit_task_end(self, estimator, context, *, tag=None):
            seen.append(tag)

    with sklearn.config_context(enable_metadata_routing=True):
        callback = Tagged().set_on_fit_task_end_request(tag=True)
        BlockedGridSearchCV(Bowl(), {}).set_callbacks(callback).fit(ROWS, TARGET, tag="a")
    assert set(seen) == {"a"}


class StopAtOnce(FitCallback):
    def setup(self, estimator, context):
        self.open_tasks = 0

    def teardown(self, estimator, context):
        assert self.open_tasks == 0

    def on_fit_task_begin(self, estimator, context):
        self.open_tasks += 1

    def on_fit_task_end(self, estimator, context):
        self.open_tasks -= 1
        return True


@each_search
def test_a_callback_can_stop_the_search(kind):
    search = make(kind, Bowl(), BOWL_SPACE, n_iter=20)
    n_fits = search.fit(ROWS, TARGET).n_fits_
    search.set_callbacks(StopAtOnce()).fit(ROWS, TARGET)
    assert search.n_fits_ < n_fits / 2
    assert search.cv_results_["status"][search.best_index_] == "complete"
    assert len(search.predict(ROWS)) == len(ROWS)
