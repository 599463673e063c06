"""What an estimator is trained and scored on when the resource is rows."""

import itertools

import numpy as np
import pandas as pd
import pytest
from learners import TEXTBOOK, Witness, assert_sound_winner
from scipy.sparse import csr_array
from sklearn.cluster import KMeans
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, StratifiedKFold, TimeSeriesSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import SVC

from skhpo import HyperbandSearchCV, PurgedTimeSeriesSplit, Real


def positions(n_rows):
    return np.arange(n_rows, dtype=float)[:, None]


def run(X, y, cv, fit_params=None, **options):
    options = {"n_brackets": 2, "refit": False, "random_state": 0, **TEXTBOOK} | options
    search = HyperbandSearchCV(Witness(), {"a": Real(0, 1)}, cv=cv, **options)
    return search.fit(X, y, **fit_params or {})


def subsets(calls, test):
    """The distinct training sets that were scored on exactly `test`, smallest first."""
    found = {tuple(call["rows"]) for call in calls if np.array_equal(call["test"], test)}
    return [np.array(rows) for rows in sorted(found, key=len)]


def test_nested_shared_stratified_and_within_the_training_fold(calls):
    X, y = positions(1050), np.repeat([0, 1, 2], [700, 340, 10])
    search = run(X, y, 5, min_resources=30)
    for train, test in StratifiedKFold(5).split(X, y):
        found = subsets(calls, test)
        assert list(map(len, found)) == [31, 93, 280, 840]
        np.testing.assert_array_equal(found[-1], train)
        for smaller, larger in itertools.pairwise(found):
            assert set(smaller) < set(larger)
            counts = np.bincount(y[smaller], minlength=3)
            assert counts[2] >= 2
            np.testing.assert_allclose(counts, np.bincount(y) / 1050 * len(smaller), atol=2)
    assert search.n_resources_spent_ == sum(len(call["rows"]) for call in calls)


def test_uneven_groups_and_weights(calls):
    groups = np.repeat(np.arange(4), [200, 90, 60, 50])
    X, y, weights = positions(400), np.arange(400) % 2, np.arange(400) + 0.5
    run(X, y, GroupKFold(3), {"groups": groups, "sample_weight": weights})
    for train, test in GroupKFold(3).split(X, y, groups):
        np.testing.assert_array_equal(subsets(calls, test)[-1], train)
    for call in calls:
        assert not set(groups[call["rows"]]) & set(groups[call["test"]])
        np.testing.assert_array_equal(call["weights"], weights[call["rows"]])
        np.testing.assert_array_equal(call["y"], y[call["rows"]])


@pytest.mark.parametrize("listed", [False, True])
def test_most_recent_rows_in_order(calls, listed):
    X, y = positions(400), np.arange(400) % 2
    folds = list(TimeSeriesSplit(3, gap=5).split(X))
    run(X, y, folds if listed else TimeSeriesSplit(3, gap=5), min_resources=20)
    for train, test in folds:
        expected = {tuple(train[-size:]) for size in (32, 98, 295)}
        assert set(map(tuple, subsets(calls, test))) == expected


def test_most_recent_rows_of_a_panel_sorted_by_shop(calls):
    months = np.tile(pd.date_range("2020-01-01", periods=40, freq="MS"), 10)
    X, y = pd.DataFrame(positions(400), index=months), np.arange(400) // 40 % 2
    cv = PurgedTimeSeriesSplit(3, horizon=1)
    run(X, y, cv, min_resources=20)
    for train, test in cv.split(X):
        smallest, *_, whole = subsets(calls, test)
        np.testing.assert_array_equal(whole, train)
        assert len(smallest) == 32
        assert months[smallest].min() >= months[np.setdiff1d(train, smallest)].max()


def test_automatic_window_reaches_back_to_a_rare_class(calls):
    y = np.arange(4000) % 2
    y[[700, 1700, 2700]] = 2
    search = run(positions(4000), y, TimeSeriesSplit(3))
    assert search.min_resources_ == 333
    assert all(2 in call["y"] for call in calls)


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame, csr_array])
def test_each_label_of_several_outputs_is_kept(calls, container):
    y = (np.random.default_rng(0).random((600, 6)) < [0.5] * 5 + [0.02]).astype(int)
    run(positions(600), container(y), 3, min_resources=14)
    assert min(len(call["rows"]) for call in calls) == 14
    assert all(y[call["rows"]].sum(axis=0).min() >= 2 for call in calls)


def test_rare_class_fails_no_fit():
    X, y = make_classification(600, weights=[0.985], flip_y=0, random_state=0)
    labels = np.array(["paid", "default"], dtype=object)[y].tolist()
    options = {"min_resources": 14, "scoring": "neg_log_loss", "error_score": "raise", "cv": 3}
    search = HyperbandSearchCV(LogisticRegression(), {"C": [0.1, 1]}, **options)
    assert_sound_winner(search.fit(X, labels))


def test_precomputed_kernel_scores_as_the_rows_do():
    X, y = make_classification(150, 5, random_state=0)
    options = {"sampler": "random", "random_state": 0}  # the two kernels have other starts
    scores = [
        HyperbandSearchCV(SVC(kernel=kernel), {"C": [0.01, 0.1, 1]}, cv=3, **options)
        .fit(data, y)
        .cv_results_["mean_test_score"]
        for kernel, data in (("linear", X), ("precomputed", X @ X.T))
    ]
    np.testing.assert_allclose(*scores)


def test_without_a_target_and_refitted_on_all_rows():
    X = np.random.default_rng(0).random((150, 2))
    search = HyperbandSearchCV(KMeans(), {"n_clusters": [1, 4]}, max_resources=90, cv=3).fit(X)
    assert set(search.cv_results_["n_resources"]) == {30, 90}
    assert search.best_params_ == {"n_clusters": 4}
    assert len(search.best_estimator_.labels_) == 150


def test_all_rows_as_the_maximum_means_whole_folds():
    assert run(positions(150), np.arange(150) % 2, 3, max_resources=150).max_resources_ == 100


def parts_scored(calls, test):
    """By the number of training rows, the distinct parts of `test` that were scored."""
    found = {}
    for call in calls:
        if call["test"][0] in test:
            found.setdefault(len(call["rows"]), set()).add(tuple(call["test"]))
    return dict(sorted(found.items()))


@pytest.mark.parametrize(("every", "sizes"), [(2, [1000, 1500, 4500]), (200, [9000] * 3)])
def test_low_rungs_are_scored_on_nested_parts_of_a_large_test_fold(calls, every, sizes):
    X, y = positions(36_000), np.arange(36_000) % every == 0
    train, test = next(StratifiedKFold(4).split(X, y))
    run(X, y, [(train, test)], min_resources=1000)
    parts = [np.array(part) for [part] in parts_scored(calls, test).values()]
    np.testing.assert_allclose(list(map(len, parts[:-1])), sizes, rtol=0.03)
    np.testing.assert_array_equal(parts[-1], test)
    for smaller, larger in itertools.pairwise(parts):
        assert set(smaller) <= set(larger)
        assert y[smaller].mean() == pytest.approx(y.mean(), rel=0.03)


def test_a_part_of_a_period_is_its_start_and_the_last_rung_has_all_of_it(calls):
    test = np.arange(4000, 6000)
    run(
        positions(6000),
        np.arange(6000) % 2,
        TimeSeriesSplit(2),
        min_resources=300,
        max_resources=900,
    )
    assert parts_scored(calls, test) == {300: {tuple(test[:1000])}, 900: {tuple(test)}}


def test_out_of_fold_predictions_of_a_low_rung_cover_all_rows():
    X, y = make_classification(2400, 5, random_state=0)
    search = HyperbandSearchCV(GaussianNB(), {"var_smoothing": [1e-9]}, cv=2).fit(X, y)
    assert search.cv_results_["n_resources"][0] < 1200
    assert sorted(search.out_of_fold(X, y, index=0).predictions["row"]) == list(range(2400))


@pytest.mark.parametrize("options", [{}, {"n_brackets": 1}, TEXTBOOK])
def test_raising_errors_spares_a_fit_that_only_lacked_rows(options):
    X, y = np.random.default_rng(0).normal(size=(900, 2)), np.random.default_rng(1).normal(size=900)
    options = {"cv": 3, "error_score": "raise", "random_state": 0} | options
    search = HyperbandSearchCV(KNeighborsRegressor(), {"n_neighbors": [1, 2, 400]}, **options)
    assert search.fit(X, y).best_params_ == {"n_neighbors": 400}
    assert "failed" in search.cv_results_["status"]
    for fault, message in (601, "n_neighbors = 601, n_samples_fit = 600"), (-1, "must be an int"):
        with pytest.raises(ValueError, match=message):
            search.set_params(param_distributions={"n_neighbors": [1, fault]}).fit(X, y)
