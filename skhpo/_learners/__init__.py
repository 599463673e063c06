"""All that we know of particular learners, with one file or folder for each library.

A library is imported only where the user's estimator comes from it.
"""

from collections.abc import Container
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from skhpo._learners.base import Learner, class_name
from skhpo._learners.catboost import CatBoost
from skhpo._learners.lightgbm import LightGBM
from skhpo._learners.scikit_learn import boosters, ensembles, neighbors, paths, reducers, solvers
from skhpo._learners.scikit_learn.paths import Rows, WarmPath
from skhpo._learners.scikit_learn.reducers import Reducer
from skhpo._learners.xgboost import XGBoost

__all__ = ["Learner", "Reducer", "Rows", "WarmPath"]

UNKNOWN = Learner()

# By package and class name.
LEARNERS: dict[tuple[str, str], Learner] = {
    (package, stem + task): learner
    for package, stem, learner in [
        ("sklearn", "RandomForest", ensembles.Forest()),
        ("sklearn", "ExtraTrees", ensembles.ExtraTrees()),
        ("sklearn", "Bagging", ensembles.Bagging()),
        ("sklearn", "AdaBoost", ensembles.AdaBoost()),
        ("sklearn", "GradientBoosting", boosters.GradientBoosting()),
        ("sklearn", "HistGradientBoosting", boosters.HistogramBoosting()),
        ("sklearn", "KNeighbors", neighbors.Neighbors()),
        ("lightgbm", "LGBM", LightGBM()),
        ("xgboost", "XGB", XGBoost()),
        ("catboost", "CatBoost", CatBoost()),
    ]
    for task in ("Classifier", "Regressor")
}
# These and their subclasses are known too, but their fits are never reused.
FITTED_AFRESH: dict[tuple[str, str], Learner] = {
    ("lightgbm", "LGBMModel"): LightGBM(),
    ("xgboost", "XGBModel"): XGBoost(),
    ("catboost", "CatBoost"): CatBoost(),
} | {
    ("sklearn", name): learner
    for group, learner in solvers.BY_NAMES.items()
    for name in group.split()
}
# Endings of the parameters that decide which seeds and `fold_settings` an estimator gets.
SET_FOR_FOLDS = ("random_state", "seed", "n_jobs", "thread_count", "save_snapshot", "train_dir")
# Arguments of `fit` in the boosters' libraries, scikit-learn and Keras.
VALIDATION_SETS = ("eval_set", "eval_X", "eval_y", "X_val", "y_val", "validation_data")


def learner_of(estimator: Any) -> Learner:
    """What is known of the estimator's class, or of the nearest class that it derives from."""
    kind: Any = type(estimator)
    return _nearest(kind)


def exact_learner_of(estimator: Any) -> Learner | None:
    """What is known of this very class. A subclass may fit differently from its parent."""
    return LEARNERS.get(class_name(type(estimator)))


def path_of(estimator: Any, tuned: Container[str]) -> WarmPath | None:
    """The regularisation path along one of the `tuned` parameters."""
    package, name = class_name(type(estimator))
    known = paths.BY_NAME.get(name, []) if package == "sklearn" else []
    return next((path for path in known if path.parameter in tuned), None)


def reducer_of(estimator: Any) -> Reducer | None:
    package, name = class_name(type(estimator))
    return reducers.BY_NAME.get(name) if package == "sklearn" else None


def is_validation_set(argument: str) -> bool:
    """Whether this argument of `fit`, with or without a step's prefix, holds rows to stop on."""
    return argument.rpartition("__")[2] in VALIDATION_SETS


def parts_of(estimator: Any, params: dict[str, Any]) -> dict[str, Any]:
    """The estimator and those that it fits, by the prefix that they have in its deep `params`."""
    return {"": estimator} | {
        f"{name}__": value
        for name, value in params.items()
        if hasattr(value, "get_params")
        and not isinstance(params.get(name.rpartition("__")[0], estimator), FrozenEstimator)
    }


def work_of(model: Any, X: Any, n_rows: int) -> float:
    """What a fit on `X` cost, in nominal seconds; 0 for an unknown learner.

    It is counted from the model, and so is the same on any machine and however the fit came about.
    """
    while isinstance(model, Pipeline):
        model, X = model.steps[-1][1], None
    learner = learner_of(model)
    if not learner.costs:
        return 0.0
    try:
        width = X.nnz / n_rows if issparse(X) else model.n_features_in_
        return float(np.dot(learner.costs, learner.operations(model, n_rows, width)))
    except Exception:  # a variant that reports less, such as bagged linear models
        return 0.0


@lru_cache(maxsize=1024)
def _nearest(kind: type) -> Learner:
    known = LEARNERS | FITTED_AFRESH
    return next((known[name] for name in map(class_name, kind.__mro__) if name in known), UNKNOWN)
