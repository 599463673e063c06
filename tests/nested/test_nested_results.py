"""The figures of a nested assessment against loops written out by hand, and its report."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from searches import each_search, make
from sklearn import config_context, metrics
from sklearn.base import clone
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import PoissonRegressor, Ridge
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    RandomizedSearchCV,
    RepeatedKFold,
    TimeSeriesSplit,
    cross_val_predict,
    cross_val_score,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KernelDensity
from sklearn.pipeline import make_pipeline

from skhpo import (
    PurgedKFold,
    PurgedTimeSeriesSplit,
    Real,
    diebold_mariano,
    nested_cross_validate,
    one_standard_error,
)

RNG = np.random.default_rng(0)
X = RNG.normal(size=(120, 3))
Y = np.exp(0.5 * X[:, 0] + 0.2 * RNG.normal(size=120))
WEIGHTS = RNG.random(120)
STEPS = RNG.permutation(np.append(np.arange(40), RNG.integers(40, size=80)))
PANEL = pd.DataFrame(X, index=pd.date_range("2020-01-01", periods=40, freq="MS")[STEPS])
FORWARD = PurgedTimeSeriesSplit(2, horizon=2)
MSE = "neg_mean_squared_error"


def ridge(cv=2, alphas=(0.1, 1000.0), **options):
    return GridSearchCV(Ridge(), {"alpha": list(alphas)}, cv=cv, **options)


def report(result):
    return " ".join(str(result).split())


@each_search
def test_every_figure_equals_a_loop_by_hand(kind):
    search = make(kind, Ridge(), {"alpha": [0.1, 3.0, 100.0]}, cv=FORWARD, scoring=MSE)
    result = nested_cross_validate(search, PANEL, Y, cv=FORWARD)
    long = pd.DataFrame(result.predictions)
    assert list(long) == ["time", "row", "split", "actual", "prediction"]
    assert_array_equal(long["time"], PANEL.index[long["row"]])
    assert_array_equal(long["actual"], Y[long["row"]])
    assert list(result.losses) == ["time", "search"]
    for split, (train, test) in enumerate(FORWARD.split(PANEL)):
        fitted = clone(search).fit(PANEL.iloc[train], Y[train])
        score = fitted.score(PANEL.iloc[test], Y[test])
        assert result.best_params[split] == fitted.best_params_
        assert result.outer_scores[split] == score
        assert result.inner_scores[split] == fitted.best_score_
        assert result.optimism[split] == fitted.best_score_ - score
        own = long[long["split"] == split]
        assert_array_equal(own["row"], test)
        assert_array_equal(own["prediction"], fitted.predict(PANEL.iloc[test]))
    assert not hasattr(search, "best_params_")


def test_interval_and_comparison_follow_nadeau_and_bengio():
    cv = RepeatedKFold(n_splits=4, n_repeats=2, random_state=0)
    result = nested_cross_validate(ridge(), X, Y, cv=cv, baseline=DummyRegressor(), confidence=0.9)
    scores = cross_val_score(ridge(), X, Y, cv=cv)
    gains = scores - cross_val_score(DummyRegressor(), X, Y, cv=cv)
    inflation = np.sqrt(1 + 8 / 3)
    assert result.interval == pytest.approx(
        stats.t.interval(0.9, 7, scores.mean(), stats.sem(scores) * inflation)
    )
    statistic = stats.ttest_1samp(gains, 0).statistic / inflation
    assert result.comparison.statistic == pytest.approx(statistic)
    assert result.comparison.pvalue == pytest.approx(2 * stats.t.sf(statistic, 7))
    assert_array_equal(np.bincount(result.predictions["row"]), 2)
    assert "Optimism" in report(result)
    assert "The tuned model is significantly better" in report(result)
    assert str(pickle.loads(pickle.dumps(result))) == str(result)


def test_the_baseline_gets_the_same_unseeded_splits():
    same = ridge(alphas=[1.0]), Ridge()
    result = nested_cross_validate(same[0], X, Y, cv=KFold(3, shuffle=True), baseline=same[1])
    assert_array_equal(result.outer_scores, result.baseline_scores)
    assert "not significant (p = 1;" in report(result)


def cubed(y, predicted):
    return np.mean(np.abs(y - predicted) ** 3)


def own_rmse(estimator, X, y):
    return -np.sqrt(np.mean((y - estimator.predict(X)) ** 2))


def as_scorer(loss, **options):
    return metrics.make_scorer(loss, greater_is_better=False, **options)


@pytest.mark.parametrize(
    ("scoring", "loss"),
    [
        (MSE, lambda y, p: (y - p) ** 2),
        ("r2", lambda y, p: (y - p) ** 2),
        ("neg_root_mean_squared_error", lambda y, p: (y - p) ** 2),
        ("neg_mean_absolute_percentage_error", lambda y, p: abs(y - p) / y),
        ("neg_root_mean_squared_log_error", lambda y, p: np.log((1 + y) / (1 + p)) ** 2),
        ("neg_mean_poisson_deviance", lambda y, p: 2 * (y * np.log(y / p) - y + p)),
        (
            as_scorer(metrics.mean_pinball_loss, alpha=0.9),
            lambda y, p: np.maximum(0.9 * (y - p), 0.1 * (p - y)),
        ),
        (as_scorer(cubed), lambda y, p: abs(y - p) ** 3),
        (own_rmse, lambda y, p: (y - p) ** 2),
        (as_scorer(lambda y, p: np.mean(abs(y - p))), lambda y, p: abs(y - p)),
    ],
)
def test_time_ordered_splits_compare_the_loss_per_time(scoring, loss):
    search = GridSearchCV(PoissonRegressor(), {"alpha": [0.1]}, cv=FORWARD, scoring=scoring)
    result = nested_cross_validate(search, PANEL, Y, cv=FORWARD, baseline=DummyRegressor())
    rows = result.predictions["row"]
    means = np.concatenate([np.full(len(test), Y[train].mean()) for train, test in result.splits])
    tuned, baseline = (
        pd.Series(loss(Y[rows], predicted), PANEL.index[rows]).groupby(level=0).mean()
        for predicted in (result.predictions["prediction"], means)
    )
    assert_array_equal(result.losses["time"], tuned.index)
    assert_allclose(result.losses["search"], tuned)
    expected = diebold_mariano(baseline, tuned, horizon=2)
    assert result.comparison.statistic == pytest.approx(expected.statistic)
    assert result.comparison.pvalue == pytest.approx(expected.pvalue)
    assert "optimism" not in report(result).lower()
    assert "<lambda>" not in report(result)
    assert "2021-03-01 to 2022-03-01" in report(result)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "scoring",
    [
        None,
        "neg_log_loss",
        "neg_brier_score",
        as_scorer(metrics.log_loss, response_method="predict_proba", normalize=True),
    ],
)
def test_the_losses_of_a_classifier_average_to_its_scores(scoring, n_classes):
    y = np.argsort(np.argsort(Y)) * n_classes // len(Y)
    cv = TimeSeriesSplit(2, test_size=15)
    search = GridSearchCV(GaussianNB(), {"var_smoothing": [0.1]}, cv=cv, scoring=scoring)
    result = nested_cross_validate(search, X, y, cv=cv, baseline=DummyClassifier())
    for name, scores in (("search", result.outer_scores), ("baseline", result.baseline_scores)):
        assert_allclose(result.losses[name].reshape(2, 15).mean(axis=1), (not scoring) - scores)


@pytest.mark.parametrize(
    "scoring", ["neg_median_absolute_error", as_scorer(lambda y, p: max(abs(y - p)))]
)
def test_a_metric_without_a_loss_per_time_is_refused_before_the_search(scoring):
    search = ridge(FORWARD, alphas=["would fail"], scoring=scoring)
    with pytest.raises(ValueError, match=r"not a mean of such losses. Set scoring="):
        nested_cross_validate(search, PANEL, Y, cv=FORWARD, baseline=DummyRegressor())


def test_auc_has_no_loss_per_time():
    search = GridSearchCV(GaussianNB(), {}, cv=FORWARD, scoring="roc_auc")
    with pytest.raises(ValueError, match="'roc_auc' is not a mean"):
        nested_cross_validate(search, PANEL, Y > 1, cv=FORWARD, baseline=DummyClassifier())


def test_the_horizon_of_the_test_counts_times_and_includes_the_embargo():
    cv = PurgedTimeSeriesSplit(2, horizon=pd.DateOffset(months=2), embargo=1)
    for outer in (cv, list(cv.split(PANEL))):
        result = nested_cross_validate(ridge(cv), PANEL, Y, cv=outer, baseline=Ridge(), scoring=MSE)
        assert "Diebold-Mariano test on 26 times, horizon 3" in report(result)
        assert np.isnan(result.optimism).all()


def test_purged_kfold_is_compared_by_split():
    cv = PurgedKFold(4, n_test_blocks=2, horizon=1)
    result = nested_cross_validate(ridge(PurgedKFold(2, horizon=1)), X, Y, cv=cv, baseline=Ridge())
    assert (result.comparison.method, result.comparison.n) == ("Corrected resampled t-test", 6)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("in_params", [False, True])
@pytest.mark.parametrize(
    ("outer", "inner"),
    [
        (GroupKFold(2), GroupKFold(2)),
        (KFold(2), GroupKFold(2)),
        (GroupKFold(2), PurgedTimeSeriesSplit(2, horizon=1)),
        (PurgedKFold(2, horizon=1, time="groups"),) * 2,
    ],
)
@pytest.mark.filterwarnings("error")
def test_groups_reach_each_level_that_uses_them(outer, inner, in_params, routing):
    def split(cv, rows):
        uses = isinstance(cv, GroupKFold | PurgedKFold)
        return list(cv.split(rows, groups=STEPS[rows] if uses else None))

    given = {"params": {"groups": STEPS}} if in_params else {"groups": STEPS}
    with config_context(enable_metadata_routing=routing):
        result = nested_cross_validate(ridge(inner), X, Y, cv=outer, baseline=ridge(inner), **given)
    assert_array_equal(result.baseline_scores, result.outer_scores)
    for number, (train, test) in enumerate(split(outer, np.arange(120))):
        assert_array_equal(result.splits[number][1], test)
        expected = ridge(split(inner, train)).fit(X[train], Y[train]).best_score_
        assert result.inner_scores[number] == expected


@each_search
@pytest.mark.parametrize("routing", [False, True])
def test_label_ends_travel_in_groups_through_our_searches(kind, routing):
    spans = pl.DataFrame({"start": STEPS, "end": STEPS + 2})
    cv = PurgedTimeSeriesSplit(2, end_time="groups")
    by_groups, by_index = (make(kind, Ridge(), {"alpha": [1, 99]}, cv=c) for c in (cv, FORWARD))
    with config_context(enable_metadata_routing=routing):
        result = nested_cross_validate(by_groups, pl.DataFrame(X), Y, cv=cv, groups=spans)
    expected = nested_cross_validate(by_index, PANEL, Y, cv=FORWARD)
    assert_allclose(result.inner_scores, expected.inner_scores)


def test_each_level_can_request_its_own_groups():
    with config_context(enable_metadata_routing=True):
        outer = GroupKFold(2).set_split_request(groups="shop")
        inner = PurgedTimeSeriesSplit(2, horizon=2, time="groups")
        shops = np.arange(120) % 4
        result = nested_cross_validate(
            ridge(inner), X, Y, cv=outer, params={"shop": shops, "groups": STEPS}
        )
    expected = nested_cross_validate(ridge(FORWARD), PANEL, Y, cv=GroupKFold(2), groups=shops)
    assert_allclose(result.inner_scores, expected.inner_scores)


def test_routed_weights_reach_fits_scores_and_losses():
    cv = TimeSeriesSplit(2)
    with config_context(enable_metadata_routing=True):
        scoring = metrics.get_scorer(MSE).set_score_request(sample_weight=True)
        model = Ridge().set_fit_request(sample_weight=True)
        search = GridSearchCV(model, {"alpha": [1.0]}, cv=cv, scoring=scoring)
        params = {"sample_weight": WEIGHTS}
        result = nested_cross_validate(search, X, Y, cv=cv, baseline=model, params=params)
        expected = cross_val_score(model, X, Y, cv=cv, scoring=scoring, params=params)
    assert_allclose(result.outer_scores, expected)
    assert_allclose(result.baseline_scores, expected)
    pooled = np.average(expected, weights=[WEIGHTS[test].sum() for _, test in result.splits])
    assert result.losses["search"].mean() == pytest.approx(-pooled)


def test_without_routing_weights_reach_the_scores_and_the_fits_that_take_them():
    params = {"sample_weight": WEIGHTS}
    for baseline, own in ((Ridge(), WEIGHTS), (make_pipeline(Ridge()), np.ones(120))):
        result = nested_cross_validate(ridge(), X, Y, cv=2, baseline=baseline, params=params)
        for score, (train, test) in zip(result.baseline_scores, result.splits, strict=True):
            fitted = Ridge().fit(X[train], Y[train], own[train])
            assert score == pytest.approx(fitted.score(X[test], Y[test], WEIGHTS[test]))


def two_metrics(estimator, X, y):
    return {"r2": estimator.score(X, y), "mse": -np.mean((y - estimator.predict(X)) ** 2)}


@pytest.mark.parametrize(
    "options",
    [
        {"scoring": {"r2": "r2", "mse": MSE}, "refit": "mse"},
        {"scoring": ["r2", MSE], "refit": MSE},
        {"scoring": two_metrics, "refit": "mse"},
        {"scoring": MSE, "refit": one_standard_error("alpha")},
    ],
)
def test_the_metric_is_the_one_that_chooses_the_winner(options):
    result, expected = (
        nested_cross_validate(ridge(**each), X, Y, cv=2, baseline=ridge(scoring="r2"))
        for each in (options, {"scoring": MSE})
    )
    for name in ("outer_scores", "inner_scores", "baseline_scores"):
        assert_allclose(getattr(result, name), getattr(expected, name))


def test_a_baseline_with_another_score_method_needs_a_named_metric():
    search = GridSearchCV(PoissonRegressor(), {}, cv=2)
    with pytest.raises(ValueError, match="Name a metric for both"):
        nested_cross_validate(search, X, Y, cv=2, baseline=Ridge())


def test_precomputed_kernels_and_estimators_without_predictions():
    search = GridSearchCV(KernelRidge(kernel="precomputed"), {"alpha": [1.0]}, cv=2)
    result = nested_cross_validate(search, X @ X.T, Y, cv=2)
    assert_allclose(result.predictions["prediction"], cross_val_predict(KernelRidge(), X, Y, cv=2))
    result = nested_cross_validate(GridSearchCV(KernelDensity(), {}, cv=2), X, cv=2)
    assert result.predictions is None


def test_probabilities_have_a_column_for_a_class_that_training_lacks():
    y = np.where(np.arange(120) >= 100, "a", np.where(Y > 1, "b", "c"))
    cv = TimeSeriesSplit(2)
    search = GridSearchCV(GaussianNB(), {}, cv=cv)
    found = nested_cross_validate(search, X, y, cv=cv, method="predict_proba").predictions
    assert_array_equal(found["prediction"][:, 0], 0)
    expected = GaussianNB().fit(X[:40], y[:40]).predict_proba(X[40:80])
    assert_allclose(found["prediction"][:40, 1:], expected)


@pytest.mark.parametrize(
    ("search", "edge"),
    [
        (ridge(alphas=[1e3, 1e2, 1e4]), ("lower", 100, 3)),
        (
            ridge(alphas=[1e-9, 1e-8, 1e-7], scoring=lambda model, X, y: model.alpha),
            ("upper", 1e-7, 3),
        ),
        (ridge(alphas=[1, 2, 3], scoring=lambda model, X, y: -abs(model.alpha - 2)), None),
        (ridge(alphas=[1e2, 1e4]), None),
        (RandomizedSearchCV(Ridge(), {"alpha": (1e2, 1e4)}, n_iter=2, cv=2), None),
        (make("GPBayesSearchCV", Ridge(), {"alpha": Real(1e2, 1e4, log=True)}), ("lower", 100, 3)),
    ],
)
def test_the_report_says_when_the_winner_sits_on_an_edge(search, edge):
    result = nested_cross_validate(search, X, Y, cv=3)
    assert result.edges.get("alpha") == edge
    assert ("edge of its range" in report(result)) == bool(edge)


def test_the_report_points_out_dates_that_no_splitter_reads():
    assert "as independent" in report(nested_cross_validate(ridge(KFold(2)), PANEL, Y, cv=KFold(2)))
    assert "Dates" not in report(nested_cross_validate(ridge(FORWARD), PANEL, Y, cv=FORWARD))


def test_the_report_shows_every_split_of_many_and_no_interval_for_one():
    search = ridge(alphas=[1.0])
    table = str(nested_cross_validate(search, X, Y, cv=20)).split("\n\n")[1]
    assert [line.split()[0] for line in table.splitlines()[1:]] == list(map(str, range(20)))
    one = nested_cross_validate(search, X, Y, cv=[(X[:, 1] > 0, X[:, 1] <= 0)], baseline=Ridge())
    assert "One split gives no interval" in report(one)


@pytest.mark.parametrize(
    ("search", "options", "message"),
    [
        (Ridge(), {}, "must be a search estimator"),
        (ridge(refit=False), {}, "Set refit=True"),
        (ridge(KFold(2)), {"groups": STEPS}, "none of the splitters"),
        (ridge(), {"params": {"weight": WEIGHTS}}, "'weight', which no model takes"),
        (ridge(), {"method": "predict_proba"}, "no such method"),
        (ridge(), {"scoring": ["r2", MSE]}, "one metric"),
        (ridge(scoring=["r2", MSE], refit=len), {}, "Name the one to assess"),
    ],
)
def test_bad_input_is_refused(search, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        nested_cross_validate(search, X, Y, cv=KFold(2), **options)
