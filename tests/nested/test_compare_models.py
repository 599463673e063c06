"""A comparison of models against loops written out by hand."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from lightgbm import LGBMRegressor
from numpy.testing import assert_allclose, assert_array_equal
from searches import make
from sklearn import config_context, metrics
from sklearn.base import clone
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import ExtraTreeRegressor

from skhpo import (
    BlockedGridSearchCV,
    Integer,
    PurgedTimeSeriesSplit,
    TrainingWindow,
    compare_models,
    diebold_mariano,
    nested_cross_validate,
)

RNG = np.random.default_rng(0)
MONTHS = pd.date_range("2000-01", periods=60, freq="MS")
X = pd.DataFrame(RNG.normal(size=(60, 3)), MONTHS)
Y = 2 * X[0] + RNG.normal(size=60)
MSE, RMSE = "neg_mean_squared_error", "neg_root_mean_squared_error"
INNER = PurgedTimeSeriesSplit(2, horizon=2)
MONTHLY = PurgedTimeSeriesSplit(None, first_test="2004-03", test_size=1, horizon=2)
BLOCKS = PurgedTimeSeriesSplit(4, horizon=2, test_size=10)
PLAIN = {"mean": DummyRegressor(), "linear": LinearRegression(), "<shrunk>": Ridge(30.0)}


def tuned(model=None, grid=None, **options):
    options = {"cv": INNER, "scoring": MSE, "random_state": 0} | options
    return BlockedGridSearchCV(model or Ridge(), grid or {"alpha": [0.1, 1.0, 3.0]}, **options)


@pytest.mark.parametrize("window", [None, 15])
def test_forecasts_and_parameters_equal_a_loop_by_hand(window):
    inner = PurgedTimeSeriesSplit(2, horizon=2, max_train_size=window)
    grid = {"max_depth": [1, 3, 9]}
    models = {
        "ours": tuned(ExtraTreeRegressor(), grid, cv=inner),
        "theirs": GridSearchCV(ExtraTreeRegressor(random_state=0), grid, cv=inner, scoring=MSE),
        "plain": LinearRegression(),
    }
    result = compare_models(models, X, Y, cv=MONTHLY, retune_every=4)
    expected, depths = [], []
    for name, model in models.items():
        for number, now in enumerate(range(50, 60)):
            X_known, y_known = X[: now - 2], Y[: now - 2]
            if name != "plain" and number % 4 == 0:
                winner = clone(model).fit(X_known, y_known).best_estimator_
            recent = slice(-window if window and name == "ours" else 0, None)
            fitted = clone(model if name == "plain" else winner)
            fitted.fit(X_known[recent], y_known[recent])
            expected.append(
                (name, MONTHS[now], now, number, Y.iloc[now], *fitted.predict(X[now : now + 1]))
            )
            if name != "plain":
                depths.append((name, MONTHS[now], number, "max_depth", fitted.max_depth))
    table = pd.DataFrame(result.predictions)
    assert list(table) == ["model", "time", "row", "split", "actual", "prediction"]
    assert list(table.itertuples(index=False, name=None)) == expected
    assert list(pd.DataFrame(result.parameters).itertuples(index=False, name=None)) == depths
    assert [len(searches) for searches in result.searches.values()] == [3, 3]
    errors = table.assign(loss=(table["actual"] - table["prediction"]) ** 2)
    losses = errors.pivot(index="time", columns="model", values="loss")[list(models)]
    assert_allclose(pd.DataFrame(result.losses).set_index("time"), losses)


@pytest.mark.parametrize("seed", range(8))
def test_nothing_after_its_origin_changes_a_forecast(seed):
    rng = np.random.default_rng(seed)
    horizon, n_units = int(rng.integers(4)), 1 + 2 * (seed % 2)
    steps = rng.permutation(np.repeat(np.arange(40), n_units))
    X = pd.DataFrame(rng.normal(size=(len(steps), 2)), MONTHS[steps])
    y = X[0].to_numpy() + rng.normal(size=len(steps))
    size, window = int(rng.integers(1, 3)), [None, 25][seed // 2 % 2]
    cv = PurgedTimeSeriesSplit(4, horizon=horizon, test_size=size, max_train_size=window)
    model = TrainingWindow(make_pipeline(StandardScaler(), Ridge()), 9)
    search = tuned(model, {"size": [4, 12]}, cv=PurgedTimeSeriesSplit(1, horizon=horizon))

    def forecasts(X, y):
        models = {"tuned": search, "plain": model}
        return compare_models(models, X, y, cv=cv, retune_every=1 + seed % 3).predictions

    before, origin = forecasts(X, y), rng.integers(40 - 4 * size, 39)
    # At the origin, the features are known up to it, and the targets that ended before it.
    X[steps > origin] *= -9
    after = forecasts(X, np.where(steps + horizon >= origin, 9 - y, y))
    is_made = steps[before["row"]] <= origin
    assert_array_equal(after["prediction"][is_made], before["prediction"][is_made])
    assert (after["prediction"] != before["prediction"])[~is_made].all()


def test_the_table_against_its_definitions():
    scoring = {"rmse": RMSE, "r2": "r2"}
    result = compare_models(PLAIN, X, Y, cv=BLOCKS, baseline="mean", scoring=scoring)
    table = result.to_frame()
    assert list(table) == ["rmse", "r2", "ratio", "statistic", "pvalue", "mcs_pvalue"]
    wide = pd.DataFrame(result.predictions).pivot(
        index="time", columns="model", values="prediction"
    )
    squares = wide.sub(Y[20:], axis=0) ** 2
    for name in ("linear", "<shrunk>"):
        test = diebold_mariano(squares["mean"], squares[name], horizon=2)
        rmse = np.sqrt(squares.mean())
        r2 = metrics.r2_score(Y[20:], wide[name])
        expected = -rmse[name], r2, rmse[name] / rmse["mean"], test.statistic, test.pvalue
        assert_allclose(table.loc[name].iloc[:5], expected)
    assert table["mcs_pvalue"].rank().tolist() == [1, 3, 2]
    assert result.confidence_set(0.5) == ["linear"]
    assert result.confidence_set(0.999999) == list(PLAIN)
    assert all(name in str(result) for name in PLAIN)
    assert "&lt;shrunk&gt;" in result._repr_html_()
    assert str(pickle.loads(pickle.dumps(result))) == str(result)


def test_nested_cross_validate_is_the_same_comparison():
    nested = nested_cross_validate(tuned(), X, Y, cv=BLOCKS, baseline=DummyRegressor())
    both = compare_models({"a": DummyRegressor(), "b": tuned()}, X, Y, cv=BLOCKS, baseline="a")
    assert (both.scores["b"], both.comparisons["b"]) == (nested.mean_score, nested.comparison)


@pytest.mark.parametrize("cv", [KFold(4), GroupKFold(4), 4])
def test_ordinary_and_grouped_splits_give_the_scores_of_cross_val_score(cv):
    data, groups = (
        (X.to_numpy(), Y.to_numpy()),
        None if isinstance(cv, KFold) else np.arange(60) % 8,
    )
    models = {"mean": DummyRegressor(), "linear": LinearRegression()}
    result = compare_models(models, *data, cv=cv, groups=groups, baseline="mean")
    for name, model in models.items():
        scores = cross_val_score(model, *data, groups=groups, cv=GroupKFold(4) if cv == 4 else cv)
        assert_array_equal(result.outer_scores[name], scores)
        assert result.scores[name] == scores.mean()
    assert result.mcs_pvalues["mean"] == pytest.approx(
        result.comparisons["linear"].pvalue, abs=0.005
    )


def test_classifiers_are_compared_by_their_error_rates():
    models = {"mode": DummyClassifier(), "bayes": GaussianNB()}
    result = compare_models(models, X, np.where(Y > 0, "up", "down"), cv=BLOCKS, baseline="mode")
    table = pd.DataFrame(result.predictions)
    wrong = (table["actual"] != table["prediction"]).groupby(table["model"]).mean()
    assert result.to_frame().loc["bayes", "ratio"] == pytest.approx(wrong["bayes"] / wrong["mode"])


@pytest.mark.parametrize("kind", ["TPESearchCV", "HyperbandSearchCV"])
def test_a_refit_between_tunings_is_the_searchs_own_with_its_rounds_and_seeds(kind):
    booster = LGBMRegressor(colsample_bytree=0.5, min_child_samples=3, n_jobs=1, verbose=-1)
    space, options = {"learning_rate": [0.1, 0.9]}, {"resource": "n_estimators", "max_resources": 9}
    if kind == "TPESearchCV":
        space, options = space | {"n_estimators": Integer(1, 40)}, {"n_iter": 2}
    search = make(kind, booster, space, cv=INNER, scoring=MSE, **options)
    splits = [(np.arange(50), [53]), (np.arange(50), [54])]
    result = compare_models({"booster": search}, X, Y, cv=splits, retune_every=2)
    [fitted] = result.searches["booster"]
    assert_allclose(result.predictions["prediction"], fitted.predict(X[53:55]))


def test_a_journal_answers_every_search_of_a_second_run(tmp_path):
    models = {"ridge": tuned(journal=tmp_path / "journal", random_state=None)}
    first, second = (compare_models(models, X, Y, cv=MONTHLY, retune_every=5) for _ in range(2))
    assert [search.n_fits_ > 0 for search in first.searches["ridge"]] == [True, True]
    assert [search.n_fits_ for search in second.searches["ridge"]] == [0, 0]
    assert_array_equal(second.predictions["prediction"], first.predictions["prediction"])


@pytest.mark.parametrize("routing", [False, True])
def test_times_in_groups_and_weights_reach_the_refits_between_tunings(routing):
    cv = PurgedTimeSeriesSplit(3, horizon=2, test_size=4, max_train_size=30, time="groups")
    inner = PurgedTimeSeriesSplit(1, horizon=2, max_train_size=10, time="groups")
    weights = np.linspace(1, 9, 60)
    with config_context(enable_metadata_routing=routing):
        model, scorer = Ridge(), metrics.get_scorer(MSE)
        if routing:
            model.set_fit_request(sample_weight=True)
            scorer.set_score_request(sample_weight=True)
        models = {"ridge": tuned(model, {"alpha": [1.0]}, cv=inner, scoring=scorer)}
        options = {"groups": MONTHS, "params": {"sample_weight": weights}, "retune_every": 3}
        result = compare_models(models, pl.DataFrame(X.to_numpy()), Y.to_numpy(), cv=cv, **options)
    expected = Ridge().fit(X[44:54], Y[44:54], weights[44:54]).predict(X[56:])
    assert_allclose(result.predictions["prediction"][-4:], expected)
    pooled = metrics.mean_squared_error(
        Y[48:], result.predictions["prediction"], sample_weight=weights[48:]
    )
    assert result.scores["ridge"] == pytest.approx(-pooled)


@pytest.mark.parametrize(
    ("models", "options", "message"),
    [
        ([Ridge()], {}, "dict of estimators by name"),
        ({"ridge": Ridge}, {}, "must be an estimator"),
        ({"time": Ridge()}, {}, "other than 'time'"),
        (PLAIN, {"baseline": "maen"}, "Did you mean 'mean'"),
        (PLAIN, {"baseline": Ridge()}, "name of one of the models"),
        (PLAIN, {"retune_every": 0}, "retune_every must be"),
        (PLAIN, {"retune_every": 2, "cv": KFold(2)}, "needs time-ordered splits"),
        (PLAIN, {"cv": 5}, "indexed by dates"),
        (PLAIN, {"scoring": ["neg_median_absolute_error", MSE]}, "not a mean of such losses"),
        (PLAIN, {"scoring": {MSE, RMSE}}, "the one to test first"),
        ({"a": tuned(), "b": tuned(scoring="r2")}, {}, "tune different metrics"),
        ({"a": Ridge("would fail"), "b": tuned(cv=KFold(2))}, {}, "would leak"),
        ({"a": Ridge("would fail")}, {}, "in the model 'a'"),
    ],
)
def test_bad_input_is_refused(models, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        compare_models(models, X, Y, **{"cv": BLOCKS} | options)
