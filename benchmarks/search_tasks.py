"""The tuning problems of `search.py`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from datasets import encoded, load
from forecasting import industrial_production
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.base import BaseEstimator, ClassifierMixin, is_classifier
from sklearn.ensemble import ExtraTreesClassifier, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, StratifiedKFold, train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import scale
from sklearn.svm import SVC
from xgboost import XGBRegressor

from skhpo import Categorical, Integer, PurgedTimeSeriesSplit, Real

N_FOLDS = 5
RMSE = "neg_root_mean_squared_error"
LIGHT = {"n_jobs": 1, "verbose": -1, "random_state": 0, "subsample_freq": 1}


@dataclass
class Task:
    estimator: Any
    space: dict
    metric: str
    X: Any
    y: Any
    horizon: int | None = None

    def __post_init__(self):
        self.space = {f"model__{name}": values for name, values in self.space.items()}

    def draw(self, seed):
        """The rows to tune on, the untouched test rows, and the splitter."""
        rows = np.arange(len(self.y))
        if self.horizon is not None:
            first_test = len(rows) * 4 // 5
            cv = PurgedTimeSeriesSplit(N_FOLDS, horizon=self.horizon, time="rows")
            return rows[: first_test - self.horizon], rows[first_test:], cv
        kind = StratifiedKFold if is_classifier(self.estimator) else KFold
        cv = kind(N_FOLDS, shuffle=True, random_state=seed)
        return *train_test_split(rows, test_size=0.4, random_state=seed), cv


class AnyModel(ClassifierMixin, BaseEstimator):
    """A choice of model as one estimator, since `OptunaSearchCV` takes only a flat space."""

    def __init__(self, kind="svm", C=1.0, gamma=1.0, neighbours=5, power=2, leaf=1, features=1.0):
        self.kind, self.C, self.gamma = kind, C, gamma
        self.neighbours, self.power, self.leaf, self.features = neighbours, power, leaf, features

    def fit(self, X, y):
        self.model_ = {
            "linear": LogisticRegression(C=self.C, max_iter=200),
            "neighbours": KNeighborsClassifier(self.neighbours, p=self.power),
            "svm": SVC(C=self.C, gamma=self.gamma),
            "trees": ExtraTreesClassifier(
                50, min_samples_leaf=self.leaf, max_features=self.features, random_state=0
            ),
        }[self.kind].fit(X, y)
        self.classes_ = self.model_.classes_
        return self

    def predict(self, X):
        return self.model_.predict(X)


def adult(folder):
    space = {
        "learning_rate": Real(0.005, 0.5, log=True),
        "n_estimators": Integer(20, 200, log=True),
        "num_leaves": Integer(4, 64, log=True),
        "max_depth": Integer(2, 12),
        "min_child_samples": Integer(2, 200, log=True),
        "subsample": Real(0.3, 1.0),
        "colsample_bytree": Real(0.2, 1.0),
        "reg_alpha": Real(1e-3, 30, log=True),
        "reg_lambda": Real(1e-3, 100, log=True),
        "max_bin": Integer(15, 255, log=True),
    }
    model = encoded(LGBMClassifier(max_bin=255, **LIGHT))
    return Task(model, space, "neg_log_loss", *load(folder, "adult", 5000))


def vehicle(folder):
    space = {
        "kind": Categorical(["linear", "neighbours", "svm", "trees"]),
        "C": Real(1e-3, 1e4, log=True, when={"model__kind": ["linear", "svm"]}),
        "gamma": Real(1e-4, 10, log=True, when={"model__kind": ["svm"]}),
        "neighbours": Integer(1, 50, log=True, when={"model__kind": ["neighbours"]}),
        "power": Integer(1, 2, when={"model__kind": ["neighbours"]}),
        "leaf": Integer(1, 30, log=True, when={"model__kind": ["trees"]}),
        "features": Real(0.1, 1.0, when={"model__kind": ["trees"]}),
    }
    return Task(encoded(AnyModel()), space, "accuracy", *load(folder, "vehicle"))


def phoneme(folder):
    space = {
        "C": Real(1e-2, 1e3, log=True),
        "gamma": Real(1e-3, 1e2, log=True),
        "class_weight": Categorical([None, "balanced"]),
    }
    return Task(encoded(SVC()), space, "roc_auc", *load(folder, "phoneme", 3000))


def concrete(folder):
    space = {
        "hidden_layer_sizes": Integer(8, 128, log=True),
        "activation": Categorical(["relu", "tanh", "logistic"]),
        "learning_rate_init": Real(1e-4, 0.3, log=True),
        "alpha": Real(1e-6, 10, log=True),
        "batch_size": Integer(32, 256, log=True),
    }
    X, y = load(folder, "concrete")
    return Task(encoded(MLPRegressor(max_iter=50, random_state=0)), space, RMSE, X, scale(y))


def insurance(folder):
    space = {
        "learning_rate": Real(0.005, 0.5, log=True),
        "max_depth": Integer(1, 10),
        "min_child_weight": Real(0.5, 100, log=True),
        "subsample": Real(0.3, 1.0),
        "colsample_bytree": Real(0.3, 1.0),
        "reg_lambda": Real(1e-2, 100, log=True),
    }
    model = encoded(XGBRegressor(n_estimators=150, n_jobs=1, random_state=0))
    return Task(model, space, RMSE, *load(folder, "insurance"))


def bike_hour(folder):
    space = {
        "learning_rate": Real(0.01, 0.5, log=True),
        "num_leaves": Integer(4, 128, log=True),
        "min_child_samples": Integer(2, 200, log=True),
        "subsample": Real(0.3, 1.0),
        "colsample_bytree": Real(0.3, 1.0),
        "reg_lambda": Real(1e-3, 100, log=True),
    }
    X, y = load(folder, "bike_hour")
    model = Pipeline([("model", LGBMRegressor(n_estimators=60, **LIGHT))])
    return Task(model, space, RMSE, X.drop(columns="date"), y, horizon=24)


def fred_md(folder):
    space = {
        "max_features": Real(0.01, 0.5, log=True),
        "min_samples_leaf": Integer(1, 60, log=True),
        "max_samples": Real(0.1, 1.0),
        "max_depth": Integer(1, 12),
    }
    X, y, _ = industrial_production(folder)
    forest = RandomForestRegressor(30, random_state=0)
    model = Pipeline([("impute", SimpleImputer(keep_empty_features=True)), ("model", forest)])
    return Task(model, space, "neg_mean_squared_error", X.to_numpy(), y.to_numpy(), horizon=12)


TASKS = {
    task.__name__: task
    for task in (adult, vehicle, phoneme, concrete, insurance, bike_hour, fred_md)
}
