import pickle
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import pytest
from searches import each_search, make
from sklearn import config_context
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.datasets import make_classification, make_friedman1
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.metrics import brier_score_loss, log_loss, make_scorer, mean_pinball_loss, r2_score
from sklearn.model_selection import KFold, cross_validate
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks

from skhpo import BlockedGridSearchCV, PurgedTimeSeriesSplit, SearchEnsemble
from skhpo._analysis.ensemble import selection
from skhpo._analysis.ensemble.shortlist import shortlist

X_all, y_all = make_friedman1(1200, n_features=5, noise=1, random_state=0)
X, y, X_new, y_new = X_all[:200], y_all[:200], X_all[200:], y_all[200:]
PIPELINE = Pipeline([("model", Ridge())])
FAMILIES = [
    {"model": [Ridge()], "model__alpha": [0.1, 1.0]},
    {"model": [KNeighborsRegressor()], "model__n_neighbors": [2, 5]},
    {"model": [DecisionTreeRegressor()], "model__max_depth": [4, 6]},
]


def ensemble_of(estimator=PIPELINE, space=FAMILIES, max_members=10, **options):
    return SearchEnsemble(make("BlockedGridSearchCV", estimator, space, **options), max_members)


def classifiers(*models, **options):
    return ensemble_of(Pipeline([("model", models[0])]), {"model": list(models)}, **options)


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(
    [
        ensemble_of(LogisticRegression(), {"C": [0.1, 1.0]}, cv=2),
        ensemble_of(Ridge(), {"alpha": [0.1, 1.0]}, cv=2),
    ]
)
def test_estimator_checks(estimator, check):
    check(estimator)


@each_search
def test_it_is_the_weighted_mean_of_plain_fits_and_beats_the_winner(kind):
    ensemble = SearchEnsemble(make(kind, PIPELINE, FAMILIES)).fit(X, y)
    assert len({type(member[-1]) for member in ensemble.estimators_}) > 1
    assert ensemble.weights_.min() > 0 and ensemble.weights_.sum() == pytest.approx(1)
    plain = [clone(member).fit(X, y).predict(X_new) for member in ensemble.estimators_]
    restored = pickle.loads(pickle.dumps(ensemble))
    np.testing.assert_allclose(restored.predict(X_new), ensemble.weights_ @ plain)
    assert ensemble.score(X_new, y_new) > ensemble.search_.score(X_new, y_new)
    assert not [name for name in dir(ensemble) if name.endswith("score_")]


def test_greedy_weights_come_near_the_best_of_all():
    rng = np.random.default_rng(0)
    outputs = rng.normal(size=(3, 200)) * [[1], [1.5], [2]]
    loss = lambda output: np.mean(output**2)  # noqa: E731
    every = [(a, b, 40 - a - b) for a, b in product(range(41), repeat=2) if a + b <= 40]
    best = min(loss(np.array(counts) / 40 @ outputs) for counts in every)
    assert loss(selection.select_weights(outputs, loss, 3) @ outputs) < 1.001 * best
    assert selection.select_weights(outputs, loss, 1).tolist() == [1, 0, 0]
    assert np.count_nonzero(selection.select_weights(outputs, loss, 2)) == 2


def test_losses_equal_scikit_learns():
    rng = np.random.default_rng(0)
    labels, weights, p = rng.integers(3, size=50), rng.random(50), rng.dirichlet([1, 1, 1], 50)
    for ours, theirs in [(selection.log_loss, log_loss), (selection.brier_loss, brier_score_loss)]:
        assert ours(labels, weights, p) == pytest.approx(theirs(labels, p, sample_weight=weights))


def test_the_shortlist_has_each_familys_best_however_weak():
    space = [
        {"model": [Ridge()], "model__alpha": np.geomspace(0.01, 10, 20)},
        {"model": [KNeighborsRegressor()], "model__n_neighbors": [90, 120]},
        {"model": [DecisionTreeRegressor(max_depth=1), DummyRegressor()]},
    ]
    search = make("BlockedGridSearchCV", PIPELINE, space, racing=False).fit(X, y)
    listed = shortlist(search._record, search.best_index_, 6)
    assert listed[0] == search.best_index_ and set(listed[1:4]) == {20, 22, 23}
    assert len(set(listed)) == len(listed) and 21 not in listed


def test_hyperbands_members_get_the_full_resource():
    forest, space = RandomForestRegressor(9), {"max_features": [1, 2, 3], "max_depth": [5, 7, 9]}
    options = {"resource": "n_estimators", "min_resources": 1, "n_brackets": 1, "cv": 2}
    ensemble = SearchEnsemble(make("HyperbandSearchCV", forest, space, **options)).fit(X, y)
    assert ensemble.search_.cv_results_["n_resources"][ensemble.indices_].min() < 9
    assert {len(member.estimators_) for member in ensemble.estimators_} == {9}


def test_members_are_fitted_on_the_last_window():
    cv = PurgedTimeSeriesSplit(3, horizon=1, max_train_size=60)
    space = {"n_neighbors": [1, 3, 9]}
    ensemble = ensemble_of(KNeighborsRegressor(), space, cv=cv, refit=False).fit(X, y)
    plain = [clone(m).fit(X[-60:], y[-60:]).predict(X_new) for m in ensemble.estimators_]
    np.testing.assert_allclose(ensemble.predict(X_new), ensemble.weights_ @ plain)


def test_a_regressor_is_selected_on_the_searchs_metric():
    space = {"constant": [0.0, 15.0, 30.0]}
    scoring = make_scorer(mean_pinball_loss, alpha=0.9, greater_is_better=False)
    ensemble = ensemble_of(DummyRegressor(strategy="constant"), space, scoring=scoring).fit(X, y)
    assert ensemble.predict(X[:1]) == pytest.approx(np.quantile(y, 0.9), abs=0.4)

    def opaque(model, X, y):
        return scoring(model, X, y)

    ensemble.set_params(search__scoring=opaque, search__param_grid={"constant": [0.0, 21.0]})
    assert ensemble.fit(X, y).predict(X[:1]) == [21.0]  # the squared error would choose the mean


def test_accuracy_is_selected_on_the_brier_score():
    X, y = make_classification(200, n_informative=6, n_classes=3, random_state=0)
    y = np.array(["x", "y", "z"])[y]
    models = LogisticRegression(), KNeighborsClassifier(), DecisionTreeClassifier(max_depth=4)
    fits = [classifiers(*models, scoring=s).fit(X, y) for s in ("accuracy", "neg_brier_score")]
    assert len(fits[0].weights_) > 1
    np.testing.assert_array_equal(fits[0].predict_proba(X), fits[1].predict_proba(X))
    assert fits[1].score(X, y) == pytest.approx(-brier_score_loss(y, fits[1].predict_proba(X)))


@pytest.mark.parametrize("scoring", ["balanced_accuracy", "recall"])
def test_a_metric_that_favours_the_rare_class_is_not_lost(scoring):
    X, y = make_classification(3000, n_features=5, weights=[0.92], class_sep=0.5, random_state=0)
    space = {"class_weight": [None, "balanced"]}
    ensemble = ensemble_of(LogisticRegression(), space, scoring=scoring).fit(X[:600], y[:600])
    assert ensemble.score(X[600:], y[600:]) > ensemble.search_.score(X[600:], y[600:]) - 0.02


@pytest.mark.parametrize("n_classes", [2, 3])
def test_classifiers_without_probabilities(n_classes):
    X, y = make_classification(600, n_informative=6, n_classes=n_classes, random_state=0)
    models = RidgeClassifier(), SVC(), SVC(decision_function_shape="ovo")
    for model in models:
        alone = classifiers(model).fit(X[:200], y[:200])
        probabilities = alone.predict_proba(X[200:])
        assert log_loss(y[200:], probabilities) < np.log(n_classes)
        assert np.mean(probabilities.argmax(axis=1) == alone.search_.predict(X[200:])) > 0.95
    np.testing.assert_allclose(classifiers(*models).fit(X, y).predict_proba(X).sum(axis=1), 1)


def test_margins_by_pairs_still_rank_two_classes():
    X, y = make_classification(200, random_state=0)
    search = BlockedGridSearchCV(SVC(decision_function_shape="ovo"), {"C": [1]}, scoring="roc_auc")
    ensemble = SearchEnsemble(search).fit(X[:100], y[:100])
    assert ensemble.score(X[100:], y[100:]) == ensemble.search_.score(X[100:], y[100:])


class NeedsOneRow(DummyRegressor):
    def fit(self, X_train, y):
        if not (X_train == X[-30]).all(axis=1).any():
            raise ValueError("the row is missing")
        return super().fit(X_train, y + 5)


def test_a_candidate_that_fails_on_a_split_that_racing_spared_it_is_left_out():
    space = [*FAMILIES, {"model": [NeedsOneRow()]}]
    with pytest.warns(FitFailedWarning, match="ensemble leaves out"):
        ensemble = ensemble_of(space=space, cv=KFold(10), racing=True).fit(X, y)
    assert 6 not in ensemble.indices_


def test_a_step_that_overwrites_its_input_does_no_harm():
    fits = [
        ensemble_of(Pipeline([("scale", StandardScaler(copy=copy)), *PIPELINE.steps]))
        for copy in (True, False)
    ]
    np.testing.assert_allclose(*(each.fit(X.copy(), y).predict(X_new.copy()) for each in fits))


@pytest.mark.parametrize("routing", [False, True])
def test_weights_and_groups_reach_the_search_the_selection_and_the_score(routing):
    weights = np.where(y > 15, 1.0, 0.01)
    params = {"sample_weight": weights, "groups": np.arange(200) % 9}
    with config_context(enable_metadata_routing=routing):
        model, scorer = DummyRegressor(strategy="constant"), make_scorer(r2_score)
        if routing:
            model.set_fit_request(sample_weight=True)
            scorer.set_score_request(sample_weight=True)
        options = {"scoring": {"a": scorer, "b": scorer}, "refit": "a"}
        ensemble = ensemble_of(model, {"constant": [10.0, 25.0]}, **options).fit(X, y, **params)
        predictions = ensemble.predict(X)
        assert predictions[0] == pytest.approx(np.average(y, weights=weights), abs=0.2)
        expected = r2_score(y, predictions, sample_weight=weights)
        assert ensemble.score(X, y, sample_weight=weights) == expected
        scores = cross_validate(ensemble, X, y, cv=2, params={"sample_weight": weights})
        assert np.isfinite(scores["test_score"]).all()


def test_tables_labels_and_several_outputs():
    frame, target = pd.DataFrame(X, index=np.arange(200)[::-1]).add_prefix("x"), pd.Series(y)
    scoring = make_scorer(lambda truth, predicted: -(truth - predicted).abs().mean())
    ours = ensemble_of(scoring=scoring).fit(frame, target)
    expected = ensemble_of(scoring="neg_mean_absolute_error").fit(X, y).predict(X)
    np.testing.assert_allclose(ours.predict(frame), expected)
    assert list(ours.feature_names_in_) == list(frame)
    twice = ensemble_of().fit(X, np.column_stack([y, -y])).predict(X)
    np.testing.assert_allclose(twice[:, 0], -twice[:, 1])
    models, labels = (LogisticRegression(), KNeighborsClassifier()), np.where(y > 15, "hi", "lo")
    ours = classifiers(*models).fit(frame, pd.Series(labels, dtype="category"))
    assert list(ours.predict(frame)) == list(classifiers(*models).fit(X, labels).predict(X))


def test_a_scorer_may_call_score():
    ensemble = ensemble_of(scoring=lambda model, X, y: model.score(X, y) - 1).fit(X, y)
    assert ensemble.score(X_new, y_new) == r2_score(y_new, ensemble.predict(X_new)) - 1


def test_refusals():
    refused = partial(pytest.raises, ValueError)
    with refused(match="'search' parameter"):
        SearchEnsemble(Ridge()).fit(X, y)
    with refused(match="max_members"):
        ensemble_of(max_members=0).fit(X, y)
    with refused(match="is neither"):
        SearchEnsemble(BlockedGridSearchCV(KMeans(), {})).fit(X, y)
    with refused(match="MultiOutputClassifier"):
        classifiers(KNeighborsClassifier()).fit(X, X > 0.5)
    with refused(match="which to improve"):
        ensemble_of(scoring=["r2", "neg_max_error"], refit=False).fit(X, y)
