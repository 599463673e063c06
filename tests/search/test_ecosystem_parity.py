"""The grid search runs other libraries' estimators and tables as GridSearchCV does."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from catboost import CatBoostClassifier, CatBoostRegressor
from imblearn.ensemble import BalancedBaggingClassifier
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline as make_sampling_pipeline
from imblearn.under_sampling import RandomUnderSampler
from joblib import parallel_config
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.decomposition import PCA
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from test_grid_parity import assert_like_grid_search

from skhpo import BlockedGridSearchCV, HyperbandSearchCV, Real

X, y = make_classification(90, 6, n_redundant=0, weights=[0.7], random_state=0)
QUIET = {"verbose": 0, "allow_writing_files": False, "thread_count": 1, "random_seed": 0}


class Network(RegressorMixin, BaseEstimator):
    """Names its parameters as skorch does: the module is a class, and `module__x` goes to it."""

    prefixes = "module__", "optimizer__"

    def __init__(self, module=Ridge, **routed):
        self.module = module
        vars(self).update(routed)

    def get_params(self, deep=True):
        routed = {name: value for name, value in vars(self).items() if "__" in name}
        return {"module": self.module} | routed

    def set_params(self, **params):
        for name in params:
            if name != "module" and not name.startswith(self.prefixes):
                raise ValueError(f"{name} goes nowhere")
        vars(self).update(params)
        return self

    def fit(self, X, y):
        width, decay = (vars(self).get(name) for name in self.used)
        self.width_, self.module_ = width, self.module(alpha=decay or 0).fit(X[:, :width], y)
        return self

    def predict(self, X):
        return self.module_.predict(X[:, : self.width_])

    used = "module__width", "optimizer__weight_decay"


class KerasNetwork(Network):
    """Names them as SciKeras does, also with several levels."""

    prefixes = "model__", "optimizer__"
    used = "model__hidden_units", "optimizer__schedule__decay"


class Paired(Network):
    """Accepts its names only together."""

    def set_params(self, *, module__width, optimizer__weight_decay):
        vars(self).update(zip(self.used, (module__width, optimizer__weight_decay), strict=True))
        return self


NETWORK_GRID = {"module__width": [1, 4], "optimizer__weight_decay": [0.1, 50.0]}
ECOSYSTEM = {
    "catboost": (CatBoostRegressor(iterations=3, **QUIET), {"depth": [2, 3]}),
    "catboost's rounds": (CatBoostClassifier(depth=2, **QUIET), {"n_estimators": [2, 4]}),
    "catboost in a pipeline": (
        make_pipeline(StandardScaler(), CatBoostRegressor(iterations=3, depth=2, **QUIET)),
        {"catboostregressor__l2_leaf_reg": [1, 30]},
    ),
    "catboost as a choice": (
        make_pipeline(Ridge()),
        {"ridge": [CatBoostRegressor(iterations=3, **QUIET)], "ridge__depth": [1, 2]},
    ),
    "oversampling": (
        make_sampling_pipeline(StandardScaler(), SMOTE(random_state=0), LogisticRegression()),
        {"smote__k_neighbors": [1, 3], "logisticregression__C": [0.01, 1.0]},
    ),
    "samplers as choices": (
        make_sampling_pipeline(SMOTE(), LogisticRegression()),
        {"smote": [SMOTE(random_state=0), RandomUnderSampler(random_state=0), "passthrough"]},
    ),
    "balanced bagging": (BalancedBaggingClassifier(random_state=0), {"n_estimators": [1, 3]}),
    "frozen step": (
        make_pipeline(FrozenEstimator(PCA(3).fit(X)), Ridge()),
        {"ridge__alpha": [0.1, 50.0]},
    ),
    "frozen classifier": (
        CalibratedClassifierCV(FrozenEstimator(LogisticRegression().fit(X, y))),
        {"method": ["sigmoid", "isotonic"]},
    ),
    "skorch's names": (Network(), NETWORK_GRID),
    "skorch's names in a pipeline": (
        make_pipeline(StandardScaler(), Network()),
        {"network__module__width": [1, 4]},
    ),
    "scikeras's names": (
        KerasNetwork(),
        {"model__hidden_units": [1, 4], "optimizer__schedule__decay": [0.1, 50.0]},
    ),
    "names that go together": (Paired(), NETWORK_GRID),
}


@pytest.mark.filterwarnings("error:.*looks like a slip")
@pytest.mark.parametrize("case", ECOSYSTEM)
def test_estimators_of_other_libraries(case):
    assert_like_grid_search(*ECOSYSTEM[case], X, y, cv=2, error_score="raise")


@pytest.mark.parametrize("rounds", ["iterations", "n_estimators"])
def test_catboost_rounds_are_a_resource(rounds):
    options = {"resource": rounds, "min_resources": 2, "max_resources": 6, "n_brackets": 1}
    booster = CatBoostRegressor(depth=2, **QUIET)
    search = HyperbandSearchCV(booster, {"l2_leaf_reg": Real(1, 9)}, cv=2, **options)
    assert search.fit(X, y).best_estimator_.tree_count_ == 6


def test_a_refused_name_gets_our_hint_and_the_estimators_reason():
    search = BlockedGridSearchCV(Network(module__width=2), {"modul__width": [1]})
    with pytest.raises(ValueError, match=r"mean 'module__width'\?.* modul__width goes nowhere"):
        search.fit(X, y)


def test_a_slip_that_catboost_accepts_gets_a_warning():
    search = BlockedGridSearchCV(CatBoostRegressor(**QUIET), {"lerning_rate": [0.1]})
    with warnings.catch_warnings(), pytest.raises(UserWarning, match="slip for 'learning_rate'"):
        warnings.simplefilter("error", UserWarning)
        search.fit(X, y)


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame, pa.table])
def test_groups_in_a_table_of_one_column(table):
    groups = np.arange(90) % 5
    found, expected = (
        BlockedGridSearchCV(Ridge(), {"alpha": [1]}, cv=GroupKFold(3)).fit(X, y, groups=each)
        for each in (table({"group": groups}), groups)
    )
    assert found.best_score_ == expected.best_score_


@pytest.mark.parametrize(
    ("n_jobs", "pre_dispatch"), [(None, 0), (2, 1), (2, "all"), (2, "1.5*n_jobs"), (2, "3")]
)
def test_pre_dispatch_that_runs(n_jobs, pre_dispatch):
    with parallel_config(backend="threading"):
        options = {"n_jobs": n_jobs, "pre_dispatch": pre_dispatch}
        assert_like_grid_search(Ridge(), {"alpha": [0.1, 1.0, 9.0]}, X, y, **options)


@pytest.mark.parametrize("pre_dispatch", [0, -1, "0", "n_jobs/4", "n_jobs-2", "plenty"])
def test_pre_dispatch_that_would_start_no_fit_is_refused(pre_dispatch):
    search = BlockedGridSearchCV(Ridge(), {"alpha": [1]}, n_jobs=2, pre_dispatch=pre_dispatch)
    with parallel_config(backend="threading"), pytest.raises(ValueError, match=str(pre_dispatch)):
        search.fit(X, y)
