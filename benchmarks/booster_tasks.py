"""Boosters in the wide spaces that practitioners write, and their curves under early stopping."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import lightgbm
import numpy as np
from catboost import CatBoostClassifier, CatBoostRegressor
from datasets import load
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.metrics import get_scorer
from sklearn.model_selection import KFold, StratifiedKFold, train_test_split
from xgboost import XGBClassifier, XGBRegressor

from skhpo import Integer, Real

RMSE, LOG_LOSS, AUC = "neg_root_mean_squared_error", "neg_log_loss", "roc_auc"
PATIENCE = 50  # the customary `early_stopping_rounds`


def log(low, high):
    return (Integer if isinstance(low, int) else Real)(low, high, log=True)


SAMPLED = {
    "subsample": Real(0.4, 1),
    "colsample_bytree": Real(0.3, 1),
    "reg_alpha": log(1e-3, 10.0),
    "reg_lambda": log(1e-3, 100.0),
}


class Library:
    """`rounds` and `size` name parameters of `space`. `usual` is a skilled first trial."""

    rounds = "n_estimators"
    fixed = {}

    @property
    def space(self):
        return {self.rounds: log(10, 2000), "learning_rate": log(0.005, 0.5), **self.trees}


class LightGBM(Library):
    classes, size = (lightgbm.LGBMClassifier, lightgbm.LGBMRegressor), "num_leaves"
    fixed = {"n_jobs": 1, "verbose": -1, "subsample_freq": 1}
    trees = {"num_leaves": log(4, 256), "min_child_samples": log(2, 200), **SAMPLED}
    usual = (0.1, 31, 20, 1.0, 1.0, 1e-3, 1.0)

    def losses(self, model, metric, train, test):
        name = {RMSE: "rmse", LOG_LOSS: "binary_logloss", AUC: "auc"}[metric]
        stop = lightgbm.early_stopping(PATIENCE, verbose=False)
        model.set_params(metric=name).fit(*train, eval_set=[test], callbacks=[stop])
        return model.evals_result_["valid_0"][name]


class XGBoost(Library):
    classes, size, fixed = (XGBClassifier, XGBRegressor), "max_depth", {"n_jobs": 1}
    trees = {"max_depth": Integer(2, 12), "min_child_weight": log(0.1, 100.0), **SAMPLED}
    usual = (0.1, 6, 1.0, 1.0, 1.0, 1e-3, 1.0)

    def losses(self, model, metric, train, test):
        name = {RMSE: "rmse", LOG_LOSS: "logloss", AUC: "auc"}[metric]
        model.set_params(eval_metric=name, early_stopping_rounds=PATIENCE)
        return model.fit(*train, eval_set=[test], verbose=False).evals_result_["validation_0"][name]


class CatBoost(Library):
    classes, size, rounds = (CatBoostClassifier, CatBoostRegressor), "depth", "iterations"
    fixed = {"thread_count": 1, "verbose": False, "allow_writing_files": False}
    trees = {
        "depth": Integer(2, 10),
        "l2_leaf_reg": log(0.1, 100.0),
        "random_strength": log(0.05, 10.0),
    }
    usual = (0.1, 6, 3.0, 1.0)

    def losses(self, model, metric, train, test):
        name = {RMSE: "RMSE", LOG_LOSS: "Logloss", AUC: "AUC"}[metric]
        model.set_params(eval_metric=name).fit(
            *train, eval_set=test, early_stopping_rounds=PATIENCE
        )
        return model.evals_result_["validation"][name]


class Histogram(Library):
    classes = HistGradientBoostingClassifier, HistGradientBoostingRegressor
    size, rounds, fixed = "max_leaf_nodes", "max_iter", {"early_stopping": False}
    trees = {
        "max_leaf_nodes": log(4, 128),
        "min_samples_leaf": log(2, 200),
        "max_features": Real(0.3, 1),
        "l2_regularization": log(1e-3, 100.0),
    }
    usual = (0.1, 31, 20, 1.0, 1e-3)

    def losses(self, model, metric, train, test):
        model.set_params(early_stopping=True, n_iter_no_change=PATIENCE, tol=0)
        halves = -model.fit(*train, X_val=test[0], y_val=test[1]).validation_score_[1:]
        return np.sqrt(2 * halves) if metric == RMSE else halves


LIBRARIES = {each.__name__: each() for each in (LightGBM, XGBoost, CatBoost, Histogram)}


@dataclass(frozen=True)
class Task:
    folder: Path
    library_name: str
    data: str
    metric: str
    n_rows: int  # to tune on; the others are test rows

    @property
    def library(self):
        return LIBRARIES[self.library_name]

    def model(self, **params):
        kind = self.library.classes[self.metric == RMSE]
        return kind(random_state=0, **self.library.fixed, **params)

    @cache  # noqa: B019 (a few tasks, for the whole run)
    def draw(self, seed):
        """The rows to tune on, their five splits, and the test rows."""
        X, y = load(self.folder, self.data)
        X = X.apply(lambda c: c if c.dtype.kind in "if" else c.astype("category").cat.codes)
        y = y.to_numpy() if self.metric == RMSE else np.unique(y, return_inverse=True)[1]
        X, X_test, y, y_test = train_test_split(
            X.to_numpy(float), y, train_size=self.n_rows, random_state=seed
        )
        splitter = (KFold if self.metric == RMSE else StratifiedKFold)(
            5, shuffle=True, random_state=seed
        )
        return X, y, list(splitter.split(X, y)), (X_test, y_test)

    def test_score(self, seed, params):
        X, y, _, test = self.draw(seed)
        return get_scorer(self.metric)(self.model(**params).fit(X, y), *test)
