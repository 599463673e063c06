"""Which seeds a learner gets, and that seeding leaves the rest of the program alone."""

import threading

import numpy as np
import pytest
from catboost import CatBoostRegressor
from joblib import cpu_count, parallel_config
from lightgbm import LGBMRegressor
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.datasets import make_regression
from sklearn.feature_selection import SelectKBest, mutual_info_regression
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from xgboost import XGBRegressor

from skhpo import BlockedGridSearchCV

pytestmark = pytest.mark.filterwarnings("ignore")

X, y = make_regression(90, 6, noise=30, random_state=0)
CATBOOST = {"iterations": 4, "depth": 2, "verbose": 0}
BOOSTERS = [
    LGBMRegressor(n_estimators=4, colsample_bytree=0.5, verbose=-1, n_jobs=1),
    XGBRegressor(n_estimators=4, colsample_bytree=0.5, n_jobs=1),
    CatBoostRegressor(**CATBOOST, thread_count=1, allow_writing_files=False),
]
each_booster = pytest.mark.parametrize("booster", BOOSTERS, ids=lambda b: type(b).__name__)


def split_scores(estimator, X=X, **options):
    search = BlockedGridSearchCV(estimator, {}, **{"cv": 2, "error_score": "raise"} | options)
    results = search.fit(X, y).cv_results_
    return [results[f"split{split}_test_score"][0] for split in range(search.n_splits_)]


@each_booster
def test_a_booster_without_a_seed_keeps_its_fixed_one(booster):
    pipeline = make_pipeline(StandardScaler(), booster)
    assert split_scores(pipeline, random_state=1) == list(cross_val_score(pipeline, X, y, cv=2))


@pytest.mark.parametrize(
    "booster", [*BOOSTERS, CatBoostRegressor(**CATBOOST, random_seed=1, allow_writing_files=False)]
)
def test_crossed_seeds_reach_a_booster(booster):
    assert len(set(split_scores(booster, n_seeds=2, random_state=0))) == 4


@each_booster
def test_each_partition_has_a_seed_of_its_own(booster):
    def seed(model, X, y):
        return model.get_params()["random_state"]

    assert len(set(split_scores(booster, n_partitions=2, scoring=seed))) == 2


def test_parallel_catboost_fits_share_the_cores_and_write_no_files(tmp_path, monkeypatch):
    def threads(model, X, y):
        return model.get_params()["thread_count"]

    monkeypatch.chdir(tmp_path)
    with parallel_config("threading"):
        counts = split_scores(CatBoostRegressor(**CATBOOST), scoring=threads, n_jobs=2, refit=False)
    assert 1 <= max(counts) <= max(1, cpu_count() // 2)
    assert not list(tmp_path.iterdir())


def test_a_frozen_booster_is_left_as_it_is():
    booster = CatBoostRegressor(**CATBOOST, allow_writing_files=False).fit(X, y)
    pipeline = make_pipeline(FunctionTransformer(), FrozenEstimator(booster))
    with parallel_config("threading"):
        assert split_scores(pipeline, n_jobs=2) == list(cross_val_score(pipeline, X, y, cv=2))


class Unshuffled(RegressorMixin, BaseEstimator):
    def __init__(self, random_state=None):
        self.random_state = random_state

    def fit(self, X, y):
        KFold(2, random_state=self.random_state)  # refuses any seed
        self.model_ = Ridge().fit(X, y)
        return self

    def predict(self, X):
        return self.model_.predict(X)


def test_steps_that_refuse_a_seed():
    pipeline = make_pipeline(StandardScaler(), Unshuffled())
    assert split_scores(pipeline, random_state=0) == list(cross_val_score(pipeline, X, y, cv=2))


def test_another_thread_keeps_its_stream_and_the_search_its_result():
    def select(X, y):
        asked.release()
        answered.acquire()
        return mutual_info_regression(X, y)

    def draw():
        while asked.acquire() and not done:
            drawn.append(np.random.rand())  # noqa: NPY002
            answered.release()

    rows = np.tile(np.arange(len(X))[:, None] % 3.0, 6)  # ties, so that random noise decides
    options = {"scoring": lambda pipeline, X, y: pipeline[0].scores_.sum(), "random_state": 0}
    plain = make_pipeline(SelectKBest(mutual_info_regression, k=2), Ridge())
    alone = split_scores(plain, rows, **options)
    assert alone != split_scores(plain, rows, **options | {"random_state": 1})

    asked, answered, drawn, done = threading.Semaphore(0), threading.Semaphore(0), [], False
    np.random.seed(7)  # noqa: NPY002
    other = threading.Thread(target=draw, daemon=True)
    other.start()
    try:
        beside = split_scores(make_pipeline(SelectKBest(select, k=2), Ridge()), rows, **options)
    finally:
        done = True
        asked.release()
        other.join()
    assert drawn == list(np.random.RandomState(7).rand(3))
    assert beside == alone
    assert np.random.mtrand.__class__ is type(np)
    with parallel_config("threading"):
        assert split_scores(plain, rows, n_jobs=2, **options) == alone
