"""Each score on a curve is, bit for bit, that of a plain fit with so many rounds."""

import pickle

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier, CatBoostRegressor
from evaluations import Evaluation
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline as make_resampling_pipeline
from joblib import parallel_config
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.datasets import make_classification
from sklearn.ensemble import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier, XGBRegressor

from skhpo._evaluation.curves.stopping import StoppingRule
from skhpo._evaluation.jobs import Rounds
from skhpo._evaluation.workers.pool import open_workers

pytestmark = pytest.mark.filterwarnings("ignore")

X, CLASSES = make_classification(
    300, 5, n_informative=4, n_redundant=0, n_classes=3, flip_y=0.2, random_state=0
)
BINARY, NUMBERS = CLASSES % 2, np.exp(X[:, 0] / 3) + CLASSES
WEIGHTS = {"sample_weight": np.random.default_rng(0).uniform(0.5, 2, len(X))}
LADDER = (2, 3, 7, 12)

LIGHTGBM = {"verbose": -1, "n_jobs": 1, "subsample": 0.7, "subsample_freq": 1, "reg_alpha": 0.1}
XGBOOST = {"n_jobs": 1, "subsample": 0.7, "colsample_bytree": 0.7, "max_depth": 3}
CATBOOST = {
    "learning_rate": 0.2,
    "depth": 2,
    "verbose": 0,
    "thread_count": 1,
    "allow_writing_files": False,
}
HISTOGRAM = {"max_features": 0.7, "max_leaf_nodes": 5, "random_state": 0}
EXACT_SPLITS = {"subsample": 0.7, "max_depth": 2, "random_state": 0}
CLASSIFIERS = [
    LGBMClassifier(**LIGHTGBM, class_weight="balanced"),
    XGBClassifier(**XGBOOST),
    CatBoostClassifier(**CATBOOST),
    HistGradientBoostingClassifier(**HISTOGRAM, class_weight="balanced"),
    GradientBoostingClassifier(**EXACT_SPLITS),
]
REGRESSORS = [
    LGBMRegressor(**LIGHTGBM),
    XGBRegressor(**XGBOOST),
    CatBoostRegressor(**CATBOOST),
    HistGradientBoostingRegressor(**HISTOGRAM),
    GradientBoostingRegressor(**EXACT_SPLITS),
]
ERRORS = ["neg_root_mean_squared_error", "neg_mean_squared_error", "neg_mean_absolute_error", "r2"]


def each(estimators):
    return pytest.mark.parametrize("estimator", estimators, ids=lambda e: type(e).__name__)


def digest(y_true, predicted):
    """A score that any change in any prediction would move."""
    return float(np.sin(1e9 * np.asarray(predicted, dtype=float)).sum())


def digests(estimator):
    methods = ["predict_proba", "decision_function"] if is_classifier(estimator) else ["predict"]
    return {m: make_scorer(digest, response_method=m) for m in methods if hasattr(estimator, m)}


def assert_exact(estimator, X, y, scoring, ladder=LADDER, **options):
    """Returns which shortcut was trusted: 0 for lean metrics, 1 for quick predictions alone."""
    evaluation = Evaluation(estimator, X, y, scoring, **options)
    name = evaluation.planner.rounds_parameter({})
    outcome = evaluation.run({}, Rounds(name, ladder, least=ladder[-1]))
    assert outcome.curve.rounds == list(ladder)
    for position, n_rounds in enumerate(ladder):
        test, train = evaluation.plain_scores({name: n_rounds})
        assert {m: scores[position] for m, scores in outcome.curve.test.items()} == test
        assert {m: scores[position] for m, scores in outcome.curve.train.items()} == train
    assert (outcome.test, outcome.train) == (test, train)
    return next(iter(evaluation.context.verdicts.values()), None)


@each(REGRESSORS)
@pytest.mark.parametrize(("y", "weights"), [(NUMBERS, {}), (NUMBERS, WEIGHTS), (CLASSES, {})])
def test_regression_metrics(estimator, y, weights):
    assert assert_exact(estimator, X, y, ERRORS, fit=weights, score=weights) == 0


@each(CLASSIFIERS)
@pytest.mark.parametrize(
    ("y", "scoring", "weights"),
    [
        (BINARY, ["neg_log_loss", "accuracy", "roc_auc"], {}),
        (CLASSES, ["neg_log_loss", "accuracy"], WEIGHTS),
    ],
)
def test_classification_metrics(estimator, y, scoring, weights):
    if not isinstance(estimator, XGBClassifier):
        y = np.array(["c", "b", "a"])[y]
    assert assert_exact(estimator, X, y, scoring, fit=weights, score=weights) == 0


@each(CLASSIFIERS + REGRESSORS)
def test_other_scorers_at_the_end_of_a_pipeline(estimator):
    def inspecting(pipeline, X, y):
        copy = pickle.loads(pickle.dumps(pipeline))
        params = copy[-1].get_params()
        n_rounds = sum(params.get(name) or 0 for name in ("n_estimators", "iterations", "max_iter"))
        importances = getattr(pipeline[-1], "feature_importances_", np.zeros(5)) @ np.arange(5)
        return digest(y, copy.predict(X)) + n_rounds + importances

    pipeline = make_pipeline(StandardScaler(), estimator)
    y = BINARY if is_classifier(estimator) else NUMBERS
    assert assert_exact(pipeline, X, y, digests(estimator), (2, 7)) == 1
    assert assert_exact(pipeline, X, y, None, (2, 7)) is not None
    assert assert_exact(pipeline, X, y, inspecting, (2, 7)) is None


@each(CLASSIFIERS)
def test_a_pipeline_that_must_be_fitted_whole(estimator):
    pipeline = make_resampling_pipeline(StandardScaler(), SMOTE(random_state=0), estimator)
    assert assert_exact(pipeline, X, BINARY, "neg_log_loss", (2, 7)) == 0
    assert_exact(pipeline, X, BINARY, lambda p, X, y: digest(y, p.predict_proba(X)), (2, 7))


@pytest.mark.parametrize(
    ("estimator", "name", "bins"),
    [
        (REGRESSORS[1], "n_estimators", "max_bin"),
        (REGRESSORS[2], "iterations", "border_count"),
        (REGRESSORS[3], "max_iter", "max_bins"),
    ],
)
def test_candidates_share_bins_only_where_they_are_the_same(estimator, name, bins):
    pipeline = Pipeline([("scale", StandardScaler()), ("model", estimator)])
    weights = {"model__sample_weight": WEIGHTS["sample_weight"]}
    evaluation = Evaluation(pipeline, X, NUMBERS, "r2", fit=weights)
    stored = []
    for n_bins, rate, centres in [(9, 0.1, True), (9, 0.3, True), (5, 0.3, True), (5, 0.3, False)]:
        params = {f"model__{bins}": n_bins, "model__learning_rate": rate}
        params |= {} if centres else {"scale__with_mean": False}
        outcome = evaluation.run(params, Rounds(f"model__{name}", (2, 7)))
        assert outcome.test == evaluation.plain_scores(params | {f"model__{name}": 7})[0]
        stored += [
            b["rows"] for store in evaluation.context.binned.values() for b in store.values()
        ]
    assert stored[0] is stored[1] is not stored[2]


@each([*REGRESSORS[:3], REGRESSORS[4]])
def test_sparse_rows(estimator):
    rows = sparse.csr_matrix(X * (X > 0))
    assert assert_exact(estimator, rows, NUMBERS, digests(estimator)) == 1


@each(
    [
        LGBMClassifier(**LIGHTGBM, min_data_per_group=5, cat_smooth=1, min_child_samples=5),
        XGBClassifier(**XGBOOST, enable_categorical=True),
        *CLASSIFIERS[2:4],
    ]
)
def test_frames_with_categories_and_values_that_only_the_test_rows_have(estimator):
    frame = pd.DataFrame(X).add_prefix("x")
    words = (3 * X[:, 0] + CLASSES).round().astype(int).astype(str)
    words[-9:] = "new"
    frame["word"] = pd.Categorical(words)
    frame.loc[::7, "x1"] = frame.loc[280:, "x2"] = np.nan
    fit = {"cat_features": ["word"]} if isinstance(estimator, CatBoostClassifier) else {}
    assert assert_exact(estimator, frame, pd.Series(CLASSES), digests(estimator), fit=fit) == 1


@each([CLASSIFIERS[2], REGRESSORS[2]])
def test_catboost_bins_weighted_rows_with_gaps_as_a_plain_fit_does(estimator):
    frame = (
        pd.DataFrame(np.where(X > 2, np.nan, X)).add_prefix("x").assign(same=1, rare=X[:, 0] > 2)
    )
    estimator = clone(estimator).set_params(border_count=7)
    assert_exact(estimator, frame, pd.Series(BINARY), digests(estimator), fit=WEIGHTS)


STOPS = {"n_iter_no_change": 1, "tol": 0.05, "learning_rate": 0.5, "random_state": 0}


@each(
    [
        LGBMRegressor(**LIGHTGBM, min_split_gain=12),  # runs out of splits
        LGBMRegressor(**LIGHTGBM, min_child_samples=200),  # never has one
        LGBMRegressor(**LIGHTGBM, objective="l1", num_boost_round=5, extra_trees=True),
        LGBMRegressor(**LIGHTGBM, objective="poisson", metric="gamma"),
        LGBMRegressor(**LIGHTGBM, objective=lambda y, raw: (raw - y, np.ones(len(y)))),
        XGBRegressor(**XGBOOST, objective="reg:absoluteerror", num_parallel_tree=2),
        XGBRegressor(**XGBOOST, objective="count:poisson", tree_method="exact"),
        XGBClassifier(**XGBOOST, objective="multi:softmax"),
        CatBoostRegressor(**CATBOOST, grow_policy="Lossguide", n_estimators=5, objective="Poisson"),
        CatBoostRegressor(**CATBOOST, boosting_type="Ordered", bootstrap_type="Bayesian"),
        CatBoostClassifier(**CATBOOST, auto_class_weights="Balanced", max_bin=9, rsm=0.5),
        CatBoostRegressor(**CATBOOST, feature_border_type="Uniform", objective="MAE"),
        HistGradientBoostingRegressor("poisson", early_stopping=True, **STOPS),
        HistGradientBoostingClassifier(early_stopping=True, scoring="accuracy", **STOPS),
        GradientBoostingRegressor(**STOPS),
    ]
)
def test_unusual_settings(estimator):
    y = CLASSES if is_classifier(estimator) else NUMBERS
    assert assert_exact(estimator, X, y, digests(estimator)) == 1


def test_histogram_boosting_stops_by_itself_on_many_rows():
    rows = np.random.default_rng(0).normal(size=(13500, 2))
    estimator = HistGradientBoostingRegressor(max_leaf_nodes=3, **STOPS)
    assert_exact(estimator, rows, rows.sum(axis=1), "r2", (2, 20))


@each([CLASSIFIERS[2], REGRESSORS[2]])
def test_catboost_beyond_200_rounds(estimator):
    assert_exact(estimator, X, BINARY, digests(estimator), (150, 199, 200, 230))


@each(
    [
        LGBMRegressor(**LIGHTGBM, boosting_type="dart"),
        XGBRegressor(booster="gblinear", n_jobs=1),
        CatBoostRegressor(depth=2, verbose=0, allow_writing_files=False),
        type("Own", (LGBMRegressor,), {})(**LIGHTGBM),
    ]
)
def test_a_learner_without_a_curve_answers_for_the_top(estimator):
    evaluation = Evaluation(estimator, X, NUMBERS, "r2")
    assert evaluation.planner.rounds_parameter({}) is None
    outcome = evaluation.run({}, Rounds("n_estimators", LADDER))
    test, _ = evaluation.plain_scores({"n_estimators": 12})
    assert (outcome.curve.rounds, outcome.curve.test, outcome.test) == (
        [12],
        {"": [test[""]]},
        test,
    )


@pytest.mark.parametrize(
    ("estimator", "backend"), [*((c, "threading") for c in CLASSIFIERS), (CLASSIFIERS[3], "loky")]
)
def test_workers_give_the_same_curves_and_work(estimator, backend):
    pipeline = Pipeline([("scale", StandardScaler()), ("model", estimator)])
    evaluation = Evaluation(pipeline, X, BINARY, "neg_log_loss")
    rounds = Rounds(evaluation.planner.rounds_parameter({}), (2, 7, 20, 40))
    candidates = [{"model__learning_rate": rate} for rate in (0.1, 0.4, 0.9)]
    alone = evaluation.run_together(candidates, rounds)
    with parallel_config(backend), open_workers(2, "2*n_jobs") as workers:
        shared = evaluation.run_together(candidates, rounds, workers)
    assert [(o.curve, o.work) for o in shared] == [(o.curve, o.work) for o in alone]


def test_the_name_of_the_rounds():
    def name(estimator, params, **fit):
        return Evaluation(estimator, X, NUMBERS, None, fit=fit).planner.rounds_parameter(params)

    pipeline = make_pipeline(StandardScaler(), Ridge())
    assert name(pipeline, {}) is None
    assert name(pipeline, {"ridge": XGBRegressor()}) == "ridge__n_estimators"
    assert name(LGBMRegressor(), {"num_iterations": 9}) == "num_iterations"
    assert name(LGBMRegressor(), {}, eval_set=[(X, NUMBERS)]) is None
    assert name(CatBoostRegressor(), {"learning_rate": 0.1}) == "iterations"
    assert name(CatBoostRegressor(), {"l2_leaf_reg": 1, "n_estimators": 9}) == "n_estimators"


@pytest.mark.parametrize(
    ("estimator", "name", "own"),
    [
        (REGRESSORS[0], "n_estimators", {"early_stopping_rounds": 3}),
        (REGRESSORS[0], "n_estimators", {"n_iter_no_change": 3}),
        (REGRESSORS[1], "n_estimators", {"early_stopping_rounds": 3}),
        (REGRESSORS[2], "iterations", {"early_stopping_rounds": 3, "use_best_model": True}),
    ],
)
def test_a_learners_own_early_stopping_is_taken_over(estimator, name, own):
    stopping = clone(estimator).set_params(**own, **{name: 90})
    noise = WEIGHTS["sample_weight"]
    evaluation = Evaluation(stopping, X, noise, "r2")
    assert evaluation.planner.own_early_stopping({}) == (name, 90)
    curve = evaluation.run({}, Rounds(name, tuple(range(1, 91)))).curve
    assert curve.rounds[-1] == curve.rounds[np.argmax(curve.test[""])] + 3

    plain = clone(estimator).set_params(**{name: 4}).fit(X, noise)
    refitted = evaluation.refit({name: 4})
    np.testing.assert_array_equal(refitted.predict(X), plain.predict(X))
    np.testing.assert_array_equal(clone(refitted).fit(X, noise).predict(X), plain.predict(X))
    with_rows = Evaluation(stopping, X, noise, "r2", fit={"eval_set": [(X, noise)]})
    assert with_rows.planner.own_early_stopping({}) is None


def test_a_scorer_that_fails_early_leaves_a_gap():
    def scoring(model, X, y):
        return 1 / (model.n_estimators - 2)

    evaluation = Evaluation(REGRESSORS[0], X, NUMBERS, scoring, raises=False)
    outcome = evaluation.run({}, Rounds("n_estimators", LADDER))
    np.testing.assert_array_equal(outcome.curve.test[""], [np.nan, 1, 0.2, 0.1])
    assert outcome.error is None


@each(REGRESSORS)
def test_a_fit_that_fails_has_no_curve(estimator):
    evaluation = Evaluation(estimator, X, np.array(["a", "b"])[BINARY], "r2", raises=False)
    outcome = evaluation.run({}, Rounds(evaluation.planner.rounds_parameter({}), LADDER))
    assert outcome.error and outcome.curve is None and not outcome.test


@pytest.mark.parametrize(
    ("score", "rate", "least", "last"),
    [
        (lambda n: -abs(n - 30), 0.1, 0, 50),
        (lambda n: -abs(n - 30), 0.5, 0, 40),
        (lambda n: -abs(n - 30), 0.001, 0, 130),
        (lambda n: -abs(n - 30), 0.1, 195, 200),
        (lambda n: -abs(n - 500), 0.1, 0, 600),
        (lambda n: min(max(n, 200), 250), 0.01, 0, 350),  # slow to start
        (lambda n: n, 0.1, 0, 1000),
        (lambda n: np.nan, 0.1, 0, 30),
    ],
)
def test_when_a_fit_stops(score, rate, least, last):
    rule = StoppingRule(Rounds("", tuple(range(10, 1001, 10)), least), rate, None)
    while ahead := rule.ahead():
        rule.note(score(ahead[0]))
    assert rule.ladder[rule.n_scored - 1] == last
