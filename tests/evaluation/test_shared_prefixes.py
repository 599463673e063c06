import tracemalloc
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import sklearn
from fakes import Bowl, Shift, numbered_rows
from imblearn.pipeline import make_pipeline as make_resampling_pipeline
from imblearn.under_sampling import RandomUnderSampler
from joblib import cpu_count, parallel_config
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy import sparse
from searches import assert_same_results, each_search, make
from sklearn.datasets import make_classification
from sklearn.decomposition import TruncatedSVD
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import (
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import (
    Binarizer,
    FunctionTransformer,
    MaxAbsScaler,
    OneHotEncoder,
    StandardScaler,
    TargetEncoder,
)

from skhpo import BlockedGridSearchCV, Real, TPESearchCV
from skhpo._evaluation.sharing.stages import Stage, is_worth_keeping

pytestmark = pytest.mark.filterwarnings("ignore")

X, y = make_classification(120, 8, weights=[0.6], random_state=0)
X = X.round(1)
ROWS, TARGET = numbered_rows(180)

# Each comes with values of one parameter; some of the values fail.
TRANSFORMERS = [
    (StandardScaler(with_mean=False), "with_std", [True, False]),
    (MaxAbsScaler(), "copy", [True, False]),
    (Binarizer(copy=False), "threshold", [0.1, 0.5]),
    (SelectKBest(k=5), "k", [4, 6, -1]),
    (TruncatedSVD(3, random_state=0), "n_components", [3, 4]),
]
STOPS_EARLY = {"n_iter_no_change": 1, "tol": 0.02, "random_state": 0}
MODELS = [
    (LogisticRegression(), {"C": [0.1, 10.0, -1.0]}),
    (RandomForestClassifier(random_state=0), {"n_estimators": [1, 4], "max_depth": [2, None]}),
    (GradientBoostingClassifier(**STOPS_EARLY), {"n_estimators": [2, 12]}),
    (HistGradientBoostingClassifier(early_stopping=True, **STOPS_EARLY), {"max_iter": [1, 9]}),
    (LGBMClassifier(verbose=-1, n_jobs=1, random_state=0), {"n_estimators": [2, 9]}),
    (KNeighborsClassifier(), {"n_neighbors": [1, 4, 9, 99], "weights": ["uniform", "distance"]}),
]


def assert_like_grid_search(pipeline, grid, X, y, fit_params=None, **options):
    options = {"cv": 2, "refit": False} | options
    theirs = GridSearchCV(pipeline, grid, **options | {"n_jobs": None})
    ours = BlockedGridSearchCV(pipeline, grid, **options).fit(X, y, **fit_params or {})
    assert_same_results(ours.cv_results_, theirs.fit(X, y, **fit_params or {}).cv_results_)


def own_scorer(pipeline, X, y):
    return pipeline.predict_proba(X)[:, 0] @ np.arange(len(y))


@pytest.mark.parametrize("seed", range(36))
def test_random_pipelines_score_as_in_grid_search(seed):
    rng = np.random.default_rng(seed)
    model, model_grid = MODELS[seed % len(MODELS)]
    steps = [("first", StandardScaler(with_mean=False))]
    grid = {f"model__{name}": values for name, values in model_grid.items()}
    for position in sorted(rng.choice(len(TRANSFORMERS), 2, replace=False)):
        transformer, parameter, values = TRANSFORMERS[position]
        name = f"step{position}"
        way = rng.choice(["fixed", "tuned", "swapped", "nested"])
        if way == "tuned":
            grid[f"{name}__{parameter}"] = values
        elif way == "swapped":
            grid[name] = [transformer, "passthrough"]
        elif way == "nested":
            transformer = Pipeline(
                [("skip", None), ("inner", transformer), ("abs", MaxAbsScaler())]
            )
            grid[f"{name}__inner__{parameter}"] = values
        steps.append((name, transformer))
    containers = [np.asarray, pd.DataFrame, sparse.csr_matrix]
    container = containers[rng.integers(2 if "max_iter" in model_grid else 3)]
    weighted = [name for name in ("first", "model") if rng.random() < 0.4]
    if "n_neighbors" in model_grid:
        weighted = weighted[:1] if "first" in weighted else []
    backend, n_jobs = [("loky", 1), ("loky", 1), ("threading", 2), ("loky", 2)][rng.integers(4)]
    cache_limit = [1024, 1024, 0.02, 0][rng.integers(4)]
    with parallel_config(backend), sklearn.config_context(working_memory=cache_limit):
        assert_like_grid_search(
            Pipeline([*steps, ("model", model)]),
            grid,
            container(X),
            y,
            {f"{name}__sample_weight": rng.uniform(0.5, 2, len(y)) for name in weighted},
            scoring=[None, "neg_log_loss", own_scorer][rng.integers(3)],
            return_train_score=bool(rng.integers(2)),
            n_jobs=n_jobs,
        )


def shifts(*names, **options):
    return Pipeline([*((name, Shift(name, **options)) for name in names), ("model", Bowl())])


def count(calls, method):
    return Counter(call[0] for call in calls if isinstance(call, tuple) and call[1] == method)


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_each_step_runs_once_per_split_and_branch(n_jobs, calls):
    grid = {"b__by": [0, 1], "c__by": [0, 1, 2], "model__a": range(4)}
    with parallel_config("threading"):
        search = BlockedGridSearchCV(shifts(*"abcd"), grid, cv=3, refit=False, n_jobs=n_jobs)
        search.fit(ROWS, TARGET)
    assert count(calls, "fit") == {"a": 3, "b": 6, "c": 18, "d": 18}
    assert count(calls, "transform") == {"a": 6, "b": 12, "c": 36, "d": 36}


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_an_untuned_prefix_lasts_from_round_to_round(n_jobs, calls):
    space = {"b__by": Real(0, 1), "model__a": Real(0, 9)}
    with parallel_config("threading"):
        search = TPESearchCV(shifts("a", "b"), space, n_iter=25, refit=False, n_jobs=n_jobs)
        search.set_params(random_state=0).fit(ROWS, TARGET)
    assert count(calls, "fit")["a"] == 5 < count(calls, "fit")["b"] <= search.n_fits_


@each_search
def test_every_search_shares(kind, calls):
    search = make(kind, shifts("a"), {"model__a": range(20)}, refit=False).fit(ROWS, TARGET)
    n_subsets = len(set(search.cv_results_.get("n_resources", [0])))
    assert count(calls, "fit")["a"] <= 3 * n_subsets < search.n_fits_


def test_a_prefix_never_crosses_learner_seeds():
    def scoring(pipeline, X, y):
        return pipeline[0].random_state

    pipeline = make_pipeline(TruncatedSVD(2), Ridge())
    search = BlockedGridSearchCV(pipeline, {"ridge__alpha": [1, 2]}, scoring=scoring, cv=2)
    results = search.set_params(n_seeds=3).fit(X, y).cv_results_
    assert len({results[f"split{split}_test_score"][1] for split in range(6)}) == 3


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame])
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_later_step_cannot_corrupt_the_cache(container, n_jobs):
    pipeline = make_pipeline(Shift(), Shift(in_place=True), Ridge(copy_X=False))
    grid = {"shift-2__by": [1.0, 2.0], "ridge__fit_intercept": [True, False]}
    assert_like_grid_search(pipeline, grid, container(X), y, n_jobs=n_jobs)


def test_large_arrays_and_text_columns_reach_worker_processes():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(9000, 40))).add_prefix("x")
    frame["word"] = pd.Series(rng.choice(list("abc"), 9000), dtype=object)
    encoder = sklearn.compose.make_column_transformer(
        (OneHotEncoder(), ["word"]), remainder="passthrough"
    )
    pipeline = make_pipeline(encoder, StandardScaler(copy=False), Ridge(copy_X=False))
    with sklearn.utils.parallel._get_threadpool_controller().limit(limits=1):
        assert_like_grid_search(pipeline, {"ridge__alpha": [1, 99]}, frame, frame.x0**2, n_jobs=2)


def test_a_scorer_gets_the_whole_pipeline_and_the_users_rows():
    def scoring(pipeline, X, y):
        assert type(pipeline) is Pipeline and list(X.columns) == ["row"]
        assert list(X.row) == list(X.index)
        return pipeline[:-1].transform(X).row.iloc[0] - X.row.iloc[0] + pipeline[-1].a

    grid = {"a__by": [10, 20], "model__a": [1, 2]}
    search = BlockedGridSearchCV(shifts("a", "b"), grid, scoring=scoring, error_score="raise")
    search.fit(pd.DataFrame({"row": ROWS[:, 0]}), TARGET)
    assert list(search.cv_results_["mean_test_score"]) == [11, 12, 21, 22]


def test_a_step_whose_fit_transform_is_not_fit_and_transform():
    pipeline = make_pipeline(TargetEncoder(random_state=0), LogisticRegression())
    grid = {"logisticregression__C": [0.1, 10.0]}
    options = {"scoring": "neg_log_loss", "return_train_score": True}
    assert_like_grid_search(pipeline, grid, X.round(), y, **options)


def test_a_step_that_refuses_the_test_rows_still_has_a_train_score():
    pipeline = make_pipeline(OneHotEncoder(), LogisticRegression())
    grid = {"onehotencoder__handle_unknown": ["error", "ignore"], "logisticregression__C": [1, 2]}
    assert_like_grid_search(pipeline, grid, X, y, return_train_score=True)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_step_that_gives_a_generator(n_jobs):
    words = FunctionTransformer(lambda rows: (f"w{row[0]:.0f} v{row[1]:.0f}" for row in rows))
    pipeline = make_pipeline(words, CountVectorizer(), LogisticRegression())
    grid = {"countvectorizer__binary": [True, False], "logisticregression__C": [0.1, 9.0]}
    assert_like_grid_search(pipeline, grid, abs(X), y, n_jobs=n_jobs, scoring="neg_log_loss")


def test_a_pipeline_with_a_resampler():
    sampler = RandomUnderSampler(random_state=0)
    pipeline = make_resampling_pipeline(sampler, RandomForestClassifier(random_state=0))
    assert_like_grid_search(pipeline, {"randomforestclassifier__n_estimators": [2, 5]}, X, y)


@pytest.mark.parametrize("routing", [False, True])
def test_validation_rows_are_transformed_as_the_pipeline_would(routing):
    model = HistGradientBoostingClassifier(early_stopping=True, n_iter_no_change=2, random_state=0)
    pipeline = Pipeline([("shift", Shift(9)), ("model", model)])
    names = ("rows", "y_val") if routing else ("model__X_val", "model__y_val")
    arguments, grid = dict(zip(names, (X[:30], y[:30]), strict=True)), {"model__max_depth": [1, 2]}
    with sklearn.config_context(enable_metadata_routing=routing):
        if routing:
            model.set_fit_request(X_val="rows", y_val=True)
        ours, theirs = (
            kind(pipeline, grid, cv=2, scoring="neg_log_loss").fit(X, y, **arguments).best_score_
            for kind in (BlockedGridSearchCV, GridSearchCV)
        )
    assert ours == theirs


def test_a_frozen_step():
    pipeline = make_pipeline(FrozenEstimator(TruncatedSVD(3).fit(X)), Ridge())
    assert_like_grid_search(pipeline, {"ridge__alpha": [1, 99]}, X, y, refit=True)


class ClipTarget(Shift):
    def fit(self, X, y):
        np.clip(y, -self.by, self.by, out=y)
        return super().fit(X, y)


@pytest.mark.parametrize("scoring", [None, lambda model, X, y: model.score(X, y)])
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_step_that_changes_y_in_place(scoring, n_jobs):
    pipeline = make_pipeline(ClipTarget(), Ridge())
    grid = {"cliptarget__by": [0.5, 1.0], "ridge__alpha": [1, 99]}
    options = {"scoring": scoring, "n_jobs": n_jobs, "return_train_score": True}
    with parallel_config("threading"):
        assert_like_grid_search(pipeline, grid, X, X[:, 0].copy(), **options)


class Drift(Shift):
    def transform(self, X):
        self.by += 1
        return super().transform(X)


def test_a_step_whose_transform_changes_its_state():
    pipeline = make_pipeline(Drift(), RandomForestClassifier(random_state=0))
    grid = {
        "randomforestclassifier__n_estimators": [2, 3],
        "randomforestclassifier__max_depth": [2, 3],
    }
    assert_like_grid_search(pipeline, grid, X, y, scoring=own_scorer, return_train_score=True)


@pytest.mark.parametrize(
    "values", [[{"a": 1, "b": 2}, {"b": 2, "a": 1}], [{"a": 0.1}, {"a": np.float64(0.1)}]]
)
def test_values_that_are_equal_but_act_differently(values):
    scale = FunctionTransformer(lambda X, **factors: X * next(iter(factors.values())))
    grid = {"functiontransformer__kw_args": values}
    assert_like_grid_search(make_pipeline(scale, Ridge()), grid, np.float32(X), y)


def test_shared_time_is_divided_equally():
    search = BlockedGridSearchCV(shifts("a", seconds=0.04), {"model__a": range(4)}, cv=2)
    assert search.fit(ROWS, TARGET).cv_results_["mean_fit_time"].min() >= 0.04 / 4


def peak_bytes(search, X, y):
    tracemalloc.start()
    search.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def test_memory_is_bounded_by_working_memory():
    rows = np.zeros((4096, 64))  # 2 MiB
    pipeline = make_pipeline(Shift(), DummyRegressor())
    theirs = peak_bytes(GridSearchCV(pipeline, {}), rows, rows[:, 0])
    with sklearn.config_context(working_memory=5):
        for kind in ("BlockedGridSearchCV", "TPESearchCV"):
            space = {"shift__by": range(8), "dummyregressor__constant": range(3)}
            search = make(kind, pipeline, space, n_iter=24)
            assert peak_bytes(search.set_params(cv=5), rows, rows[:, 0]) < theirs + 5 * 2**20


def test_a_full_cache_still_shares(calls):
    rows = np.zeros((4096, 64))
    with sklearn.config_context(working_memory=2.5):  # room for one split's stage
        BlockedGridSearchCV(shifts("a"), {"model__a": range(4)}, refit=False).fit(rows, rows[:, 0])
    assert count(calls, "fit") == {"a": 5}


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_a_booster_without_n_jobs_gets_its_share_of_the_cores(backend):
    pipeline = make_pipeline(StandardScaler(), LGBMRegressor(n_estimators=1, verbose=-1))
    grid = {"lgbmregressor__n_jobs": [None, 7]}
    search = BlockedGridSearchCV(pipeline, grid, scoring=lambda p, X, y: p[-1].n_jobs, n_jobs=2)
    with parallel_config(backend):
        unset, given = search.set_params(refit=lambda _: 0).fit(X, y).cv_results_["mean_test_score"]
    assert 1 <= unset <= max(1, cpu_count() // 2) and given == 7
    assert search.best_estimator_[-1].n_jobs is None


def test_large_stages_are_held_one_at_a_time():
    rows = np.zeros((4096, 64))  # 2 MiB, which is large beside the limit
    pipeline = make_pipeline(StandardScaler(), Ridge())
    options = {"param_grid": {"ridge__alpha": [1, 2, 3]}, "refit": False}
    theirs = peak_bytes(GridSearchCV(pipeline, **options), rows, rows[:, 0])
    with sklearn.config_context(working_memory=24):
        ours = peak_bytes(BlockedGridSearchCV(pipeline, **options), rows, rows[:, 0])
    assert ours < theirs + rows.nbytes


def test_a_stage_that_is_quicker_to_compute_than_to_copy_is_not_kept():
    stage = Stage(np.empty(10**7), None, (), ())
    assert is_worth_keeping(stage, seconds=1) and not is_worth_keeping(stage, seconds=1e-3)
