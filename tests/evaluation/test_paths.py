"""With sharing="always", paths agree with plain fits to the solver's tolerance."""

import warnings

import numpy as np
import pandas as pd
import pytest
from fakes import Shift
from joblib import parallel_config
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone, is_classifier
from sklearn.callback import ProgressBar
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import make_regression
from sklearn.ensemble import VotingRegressor
from sklearn.linear_model import ElasticNet, Lasso, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler

from skhpo import BlockedGridSearchCV
from skhpo._learners import Rows
from skhpo._learners.scikit_learn import logistic_path, paths

X, y = make_regression(90, 8, n_informative=4, noise=40, bias=30, random_state=0)
X, y = X + 1, y / 50
WIDE = np.hstack([X, np.random.default_rng(0).normal(size=(90, 60))])
WEIGHTS = np.random.default_rng(0).uniform(0.5, 3, len(y))
VALUES = [0.03, 1.0, 0.01, 0.3]
TIGHT = {"tol": 1e-10, "max_iter": 20_000}
MODELS = [
    Ridge(tol=1e-10),
    Ridge(fit_intercept=False, copy_X=False, tol=1e-10),
    Lasso(copy_X=False, **TIGHT),
    ElasticNet(l1_ratio=0.3, positive=True, fit_intercept=False, **TIGHT),
    LogisticRegression(class_weight="balanced", **TIGHT),
]


def scaled(model):
    return Pipeline([("scale", MaxAbsScaler()), ("model", model)])


def compare(estimator, grid, X, y, fit_params=None, **options):
    """Returns our search, once its scores have proved close to GridSearchCV's."""
    options = {"cv": 2, "return_train_score": True, "refit": False} | options
    ours = BlockedGridSearchCV(estimator, grid, sharing="always", **options)
    theirs = GridSearchCV(estimator, grid, **options | {"n_jobs": None})
    for search in (ours, theirs):
        search.fit(X, y, **fit_params or {})
    for key in ("split0_test_score", "split1_test_score", "mean_train_score"):
        np.testing.assert_allclose(ours.cv_results_[key], theirs.cv_results_[key], atol=1e-5)
    assert ours.best_score_ == theirs.best_score_
    return ours


@pytest.mark.filterwarnings("ignore:The scoring")
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("position", range(len(MODELS)))
def test_a_path_agrees_with_plain_fits(position, seed):
    model, turn = MODELS[position], position + seed
    rows = [X, pd.DataFrame(X), sparse.csr_matrix(X), WIDE][seed]
    name, target, scoring = "alpha", y, "neg_mean_squared_error"
    if is_classifier(model):
        name = "alpha" if seed < 2 and hasattr(model, "alpha") else "C"
        target, scoring = np.digitize(y, [0, 1][seed % 2 :]), "neg_log_loss"
    with parallel_config("threading" if seed else "loky"):
        search = compare(
            scaled(model),
            {f"model__{name}": VALUES},
            rows,
            target,
            {"model__sample_weight": WEIGHTS} if turn % 2 else None,
            scoring=scoring,
            n_jobs=2 if turn % 4 < 2 else 1,
        )
    assert search.n_fits_ == 2 + 2  # the paths, and the winner


def test_a_scorer_gets_whole_models():
    def scoring(pipeline, X, y):
        return pipeline.score(X, y) + pipeline[-1].alpha * np.abs(pipeline[-1].coef_).sum()

    for model in MODELS[:3]:
        compare(scaled(model), {"model__alpha": VALUES}, X, y, scoring=scoring)


@pytest.mark.parametrize("targets", [y[:, None], np.column_stack([y, y**2])])
@pytest.mark.parametrize("model", [Ridge(), Lasso(**TIGHT)])
def test_several_targets(model, targets):
    assert compare(model, {"alpha": VALUES}, X, targets).n_fits_ == 4


def test_a_path_for_each_other_setting_and_inside_a_wrapper():
    model = TransformedTargetRegressor(scaled(ElasticNet(**TIGHT)), transformer=MaxAbsScaler())
    grid = {"regressor__model__alpha": [0.001, 0.1, 0.01], "regressor__model__l1_ratio": [0.2, 1]}
    assert compare(model, grid, X, y).n_fits_ == 2 * 2 + 2


@pytest.mark.filterwarnings("ignore")
def test_what_no_path_can_answer_is_fitted_plainly():
    assert compare(Ridge(), {"alpha": [-1, 0, 1e4, 1e5]}, X, y).n_fits_ == 2 + 2 + 2
    assert compare(Ridge(positive=True), {"alpha": VALUES}, X, y).n_fits_ == 8
    compare(Ridge(), {"alpha": [1e-6, 1, 1e12]}, X * np.logspace(-4, 8, 8), y)
    compare(Lasso(**TIGHT), {"alpha": VALUES, "selection": ["cyclic", "wrong"]}, X, y)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("options", [{}, {"racing": True}, {"max_time": 0}])
def test_the_winner_has_plain_scores_even_where_the_path_is_far_off(options):
    model, grid = Lasso(max_iter=1), {"alpha": np.geomspace(0.3, 0.001, 8)}
    search = BlockedGridSearchCV(model, grid, sharing="always", **options).fit(X, y)
    plain = cross_val_score(clone(model).set_params(**search.best_params_), X, y)
    assert search.best_score_ == plain.mean() == np.nanmax(search.cv_results_["mean_test_score"])


@pytest.mark.parametrize("scoring", [None, lambda model, X, y: model.score(X, y)])
def test_a_paths_score_never_answers_for_an_exact_one(scoring, tmp_path):
    options = {"param_grid": {"alpha": VALUES}, "cv": 2, "scoring": scoring}
    search = BlockedGridSearchCV(Lasso(), **options, journal=tmp_path / "j", sharing="always")
    with warnings.catch_warnings():
        warnings.simplefilter("error")  # nothing is set aside
        first = search.fit(X, y).cv_results_["mean_test_score"]
        np.testing.assert_array_equal(search.fit(X, y).cv_results_["mean_test_score"], first)
        assert scoring or search.n_fits_ == 0
        exact = search.set_params(sharing="exact").fit(X, y).cv_results_["mean_test_score"]
    theirs = GridSearchCV(Lasso(), **options).fit(X, y).cv_results_["mean_test_score"]
    assert list(exact) == list(theirs) != list(first)


def traced(kind, monkeypatch):
    """A list that gets the number of models that each path of this kind gives."""
    found, by_value = [], kind.by_value
    monkeypatch.setattr(
        kind, "by_value", lambda *given: found.append(len(models := by_value(*given))) or models
    )
    return found


@pytest.mark.filterwarnings("ignore:'C' was deprecated")
@pytest.mark.parametrize("seed", range(8))
def test_newtons_path_finds_the_coefficients_of_plain_fits(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    model = LogisticRegression(
        fit_intercept=bool(seed % 2), class_weight=[None, "balanced", {"up": 3}][seed % 3], **TIGHT
    )
    rows = X * rng.uniform(0.1, 10, X.shape[1])
    labels = np.where(y > 0.5, "up", "down")
    arguments = {"sample_weight": WEIGHTS * (rng.random(len(y)) > 0.1)} if seed % 4 < 2 else {}
    path = paths.BY_NAME["LogisticRegression"][seed < 4 or not hasattr(model, "alpha")]
    values = np.logspace(-3, 3, 5)
    with monkeypatch.context() as patch:
        fits, fit = [], LogisticRegression.fit
        patch.setattr(LogisticRegression, "fit", lambda *a, **k: fits.append(1) or fit(*a, **k))
        found = path.by_value(clone(model), values, Rows(pd.DataFrame(rows), labels, arguments))
    assert len(fits) == 1
    for value in values:
        plain = clone(model).set_params(solver="newton-cholesky", **{path.parameter: value})
        expected = plain.fit(rows, labels, **arguments).predict_proba(rows)
        np.testing.assert_allclose(found[value].predict_proba(rows), expected, atol=1e-5)


@pytest.mark.filterwarnings("ignore")
def test_where_newtons_method_stalls_the_solver_goes_on(monkeypatch):
    monkeypatch.setattr(logistic_path, "STEP_LENGTHS", [])
    search = compare(LogisticRegression(**TIGHT), {"C": VALUES}, X, y > 0, scoring="neg_log_loss")
    assert search.n_fits_ == 2 + 2


@pytest.mark.filterwarnings("ignore")
@pytest.mark.skipif(not hasattr(LogisticRegression(), "alpha"), reason="needs scikit-learn 1.10")
def test_no_path_answers_for_a_penalty_that_is_given_twice():
    search = compare(LogisticRegression(C=0.1), {"alpha": [1.0, 0.5]}, X, y > 0)
    assert np.isnan(search.cv_results_["mean_test_score"][1])


@pytest.mark.parametrize(("shape", "n_models"), [((600, 20), 4), ((1200, 600), 0)])
def test_a_table_is_decomposed_only_where_that_is_cheaper(shape, n_models, monkeypatch):
    found = traced(paths.RidgePath, monkeypatch)
    rows = sparse.random_array(shape, density=0.02, format="csr", rng=0)
    compare(Ridge(tol=1e-10), {"alpha": VALUES}, rows, rows.sum(axis=1))
    assert found == [n_models] * 2


@pytest.mark.parametrize(("in_place", "memory"), [(True, 1024), (False, 0)])
def test_a_path_in_a_wrapper_is_traced_once_where_no_part_is_kept(in_place, memory, monkeypatch):
    found = traced(paths.RidgePath, monkeypatch)
    steps = [("shift", Shift(by=1.0, in_place=in_place)), ("model", Ridge(fit_intercept=False))]
    model = TransformedTargetRegressor(Pipeline(steps))
    options = {"param_grid": {"regressor__model__alpha": VALUES}, "cv": 2, "refit": False}
    with config_context(working_memory=memory):
        ours = BlockedGridSearchCV(model, **options, sharing="always").fit(X, y).cv_results_
    theirs = GridSearchCV(model, **options).fit(X, y).cv_results_
    np.testing.assert_allclose(ours["mean_test_score"], theirs["mean_test_score"])
    assert found == [len(VALUES)] * 2


@pytest.mark.filterwarnings("ignore")
def test_a_model_with_callbacks_gets_plain_fits():
    model = LogisticRegression().set_callbacks(ProgressBar())
    search = BlockedGridSearchCV(model, {"C": VALUES}, cv=2, sharing="always", refit=False)
    assert search.fit(X, y > 0).n_fits_ == 2 * len(VALUES)


def test_a_paths_scores_do_not_depend_on_what_other_paths_left_behind():
    model = VotingRegressor([("lasso", Lasso(tol=0.1)), ("ridge", Ridge())])
    grid = [
        {"lasso__alpha": values, "ridge__fit_intercept": [intercept]}
        for values, intercept in [([0.3, 0.01], True), ([0.01, 0.003], False)]
    ]
    search = BlockedGridSearchCV(model, grid, cv=2, sharing="always", refit=False)
    shared = search.fit(WIDE, y).cv_results_["mean_test_score"]
    with config_context(working_memory=0):
        assert list(search.fit(WIDE, y).cv_results_["mean_test_score"]) == list(shared)
