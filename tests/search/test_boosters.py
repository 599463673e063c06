"""Searches over known learners: rounds from the curve, learned starts, cost and default spaces."""

import numpy as np
import pytest
from catboost import CatBoostRegressor
from fakes import Bowl, numbered_rows
from joblib import parallel_config
from lightgbm import LGBMClassifier, LGBMRegressor
from searches import assert_same_results, each_search, make
from sklearn.base import clone
from sklearn.datasets import make_classification, make_friedman1
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.metrics import mean_squared_error
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBRegressor

import skhpo
from skhpo import GPBayesSearchCV, Integer, PurgedTimeSeriesSplit, Real, default_space
from skhpo._results.outcome import Job, Outcome
from skhpo._results.record import Record, Row
from skhpo._space import Space
from skhpo._space.ladder import Ladder
from skhpo._strategy.prior import Cost, Prior

X, y = make_friedman1(240, 5, noise=2, random_state=0)
SAMPLERS = ["GPBayesSearchCV", "TPESearchCV", "HyperbandSearchCV"]
RATE = Real(0.1, 0.5, log=True)
MSE = "neg_mean_squared_error"


def light(**params):
    return LGBMRegressor(**{"verbose": -1, "n_jobs": 1, "num_leaves": 4} | params)


def plain_score(search, X=X, y=y, **options):
    model = clone(search.estimator).set_params(**search.best_params_)
    return cross_val_score(model, X, y, cv=search.cv, scoring=search.scoring, **options).mean()


@pytest.mark.parametrize(
    ("model", "rounds"),
    [
        (light(subsample=0.7, subsample_freq=1), "n_estimators"),
        (XGBRegressor(max_depth=2, n_jobs=1), "n_estimators"),
        (CatBoostRegressor(depth=2, verbose=0, allow_writing_files=False), "iterations"),
        (GradientBoostingRegressor(max_depth=2, random_state=0), "n_estimators"),
        (HistGradientBoostingRegressor(max_depth=2, random_state=0), "max_iter"),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_the_reported_score_is_a_plain_cross_validation(model, rounds):
    space = {f"m__{rounds}": Integer(3, 60), "m__learning_rate": RATE}
    pipeline = Pipeline([("scale", StandardScaler()), ("m", model)])
    search = make("GPBayesSearchCV", pipeline, space, n_iter=3, scoring=MSE).fit(X, y)
    assert search.best_score_ == plain_score(search)
    assert (
        search.best_estimator_.get_params()[f"m__{rounds}"] == search.best_params_[f"m__{rounds}"]
    )
    assert all(type(params[f"m__{rounds}"]) is int for params in search.cv_results_["params"])


@pytest.mark.parametrize("kind", SAMPLERS)
@pytest.mark.parametrize("cv", [KFold(3), PurgedTimeSeriesSplit(3, horizon=5, time="rows")])
def test_a_scorer_of_ones_own_and_purged_splits(kind, cv):
    def worst(model, X, y):
        return -np.abs(model.predict(X) - y).max()

    space = {"n_estimators": Integer(2, 30, step=2), "learning_rate": [0.2, 0.4]}
    search = make(kind, light(), space, cv=cv, scoring=worst).fit(X, y)
    assert search.best_score_ == plain_score(search)
    assert search.best_params_["n_estimators"] % 2 == 0


@pytest.mark.parametrize("seed", range(4))
def test_the_rounds_are_those_at_which_the_mean_peaks(seed):
    # The first fold's targets are noise, so it stops long before the others peak.
    noisy = np.where(np.arange(240) < 20, np.random.default_rng(seed).permutation(y), y)
    cv = [(np.setdiff1d(range(240), t), t) for t in np.split(np.arange(240), [20, 130])]
    span = Integer(1, 400)
    search = GPBayesSearchCV(light(), {"n_estimators": span}, cv=cv, scoring=MSE).fit(X, noisy)
    models = [light(n_estimators=400).fit(X[train], noisy[train]) for train, _ in cv]
    losses = {
        n: sum(
            mean_squared_error(noisy[test], model.predict(X[test], num_iteration=n))
            for model, (_, test) in zip(models, cv, strict=True)
        )
        for n in Ladder(span).rounds
    }
    assert -3 * search.best_score_ == pytest.approx(losses[search.best_params_["n_estimators"]])
    assert -3 * search.best_score_ < 1.005 * min(losses.values())


def test_weights_several_metrics_and_train_scores_are_those_of_the_chosen_rounds():
    options = {"scoring": ["r2", MSE], "refit": "r2", "return_train_score": True}
    weights = np.random.default_rng(0).uniform(size=240)
    search = make("TPESearchCV", light(), {"n_estimators": Integer(5, 300)}, **options)
    search.fit(X, y, sample_weight=weights)
    grid = {"n_estimators": [search.best_params_["n_estimators"]]}
    plain = make("BlockedGridSearchCV", light(), grid, **options).fit(X, y, sample_weight=weights)
    for key in (key for key in plain.cv_results_ if key.startswith("split")):
        assert search.cv_results_[key] == plain.cv_results_[key]


def test_early_stopping_off_and_a_list_search_the_rounds():
    for rounds, options in [(Integer(5, 8), {"early_stopping": False}), ([5, 6, 7, 8], {})]:
        search = make("GPBayesSearchCV", light(), {"n_estimators": rounds}, **options).fit(X, y)
        assert sorted(search.cv_results_["param_n_estimators"]) == [5, 6, 7, 8]


def test_given_rounds_and_the_constraint_hold():
    def is_short(params):
        return params["n_estimators"] * params["learning_rate"] <= 2

    given = {"n_estimators": 7, "learning_rate": 0.2}
    space = {"n_estimators": Integer(5, 300), "learning_rate": RATE}
    search = make("GPBayesSearchCV", light(), space, constraint=is_short, initial_params=given)
    found = search.fit(X, y).cv_results_["params"]
    assert found[0] == given
    assert all(map(is_short, found))
    assert max(params["n_estimators"] for params in found) > 7


@each_search
@pytest.mark.parametrize("kind_of_model", [light, XGBRegressor])
def test_a_learners_own_early_stopping_needs_no_eval_set(kind, kind_of_model):
    model = kind_of_model(n_estimators=300, early_stopping_rounds=10, max_depth=2, n_jobs=1)
    search = make(kind, model, {"learning_rate": [0.3, 0.5]}).fit(X, y)
    assert search.best_params_["n_estimators"] < 300
    plain = kind_of_model(max_depth=2, n_jobs=1, **search.best_params_)
    assert search.best_score_ == cross_val_score(plain, X, y, cv=3).mean()
    np.testing.assert_array_equal(search.predict(X), plain.fit(X, y).predict(X))


@pytest.mark.parametrize("kind", SAMPLERS[:2])
def test_workers_a_journal_and_a_longer_search_change_nothing(kind, tmp_path):
    def fit(n_iter=10, **options):
        space = {"n_estimators": Integer(5, 80), "learning_rate": RATE, "num_leaves": Integer(2, 9)}
        search = getattr(skhpo, kind)(
            light(), space, n_iter=n_iter, cv=3, random_state=0, **options
        )
        return search.fit(X, y)

    alone, path = fit(), tmp_path / "journal.db"
    with parallel_config("threading"):
        assert_same_results(fit(n_jobs=3).cv_results_, alone.cv_results_)
    short = fit(8, journal=path).cv_results_["param_learning_rate"]
    assert list(short) == list(alone.cv_results_["param_learning_rate"][:8])
    assert_same_results(fit(journal=path).cv_results_, alone.cv_results_)
    assert fit(journal=path).n_fits_ == 0


@pytest.mark.parametrize("kind", SAMPLERS)
def test_no_space_is_needed(kind):
    model = make_pipeline(StandardScaler(), Ridge())
    search = getattr(skhpo, kind)(model, cv=3, random_state=0).fit(X, y)
    assert search.best_params_.keys() == default_space(model).keys()
    assert search.best_score_ > cross_val_score(model, X, y, cv=3).mean() - 0.005
    with pytest.raises(ValueError, match="no default space for Bowl"):
        getattr(skhpo, kind)(Bowl()).fit(*numbered_rows())


def test_starts_lie_in_the_users_space_and_beat_random_ones():
    data = make_classification(400, 8, n_informative=5, random_state=0)
    model = LGBMClassifier(verbose=-1, n_jobs=1, reg_alpha=0.5)
    space = default_space(model) | {"num_leaves": Integer(11, 13), "n_estimators": Integer(5, 60)}
    learned, random = (
        GPBayesSearchCV(
            model, space, n_iter=3, n_initial=n, cv=2, scoring="neg_log_loss", random_state=1
        ).fit(*data)
        for n in ("auto", 3)
    )
    assert all(11 <= params["num_leaves"] <= 13 for params in learned.cv_results_["params"])
    assert learned.best_estimator_.reg_alpha == 0.5
    assert (
        learned.cv_results_["mean_test_score"].mean() > random.cv_results_["mean_test_score"].mean()
    )


def test_each_alternative_gets_its_own_starts():
    space = [
        {"m": [light()], "m__n_estimators": Integer(5, 30), "m__num_leaves": Integer(4, 64)},
        {"m": [Ridge()], "m__alpha": Real(1e-3, 1e3, log=True)},
    ]
    search = GPBayesSearchCV(Pipeline([("m", Ridge())]), space, n_iter=4, cv=2).fit(X, y)
    kinds = [type(params["m"]) for params in search.cv_results_["params"]]
    assert kinds == [LGBMRegressor, Ridge] * 2


def test_the_cost_model_finds_what_makes_a_fit_dear():
    space = Space({"dear": Real(0, 1), "free": Real(0, 1)})
    record = Record(1, space.alternatives, time_ordered=False)
    for point in space.sample_new(64, np.random.default_rng(0)):
        row = record.add(Row(space.params(point), point))
        record.store(Job(row, 0), Outcome({"": 0.0}, work=np.exp(3 * point[1])))
    base, dear, free = Cost(record, space, Prior()).log_weight(
        np.array([[0.5, 0, 0], [0.5, 1, 0], [0.5, 0, 1]])
    )
    assert dear < base - 1
    assert free == pytest.approx(base, abs=0.02)
