"""Each booster's parameters, as the quantities that `surface.py` defines."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from skhpo._arrays import Floats

# XGBoost bounds a leaf's sum of Hessians. A row adds 1 in a regression, and p (1 - p) in a
# classification, which is about this much in the leaves where the bound matters.
HESSIAN = 0.1


class Parameter(NamedTuple):
    quantity: str  # a quantity of `surface.py`, or "rounds" or "depth"
    default: float  # in effect when the model leaves it at None; zero for "no limit"


PARAMETERS = {
    "lightgbm": {
        "n_estimators": Parameter("rounds", 100),
        "learning_rate": Parameter("rate", 0.1),
        "num_leaves": Parameter("leaves", 31),
        "max_depth": Parameter("depth", 0),
        "min_child_samples": Parameter("leaf_rows", 20),
        "subsample": Parameter("subsample", 1),
        "subsample_freq": Parameter("subsample_freq", 0),
        "colsample_bytree": Parameter("colsample", 1),
        "reg_alpha": Parameter("l1", 0),
        "reg_lambda": Parameter("l2", 0),
    },
    "xgboost": {
        "n_estimators": Parameter("rounds", 100),
        "learning_rate": Parameter("rate", 0.3),
        "max_leaves": Parameter("leaves", 0),
        "max_depth": Parameter("depth", 6),
        "min_child_weight": Parameter("leaf_weight", 1),
        "subsample": Parameter("subsample", 1),
        "colsample_bytree": Parameter("colsample", 1),
        "reg_alpha": Parameter("l1", 0),
        "reg_lambda": Parameter("l2", 1),
    },
    "catboost": {
        "iterations": Parameter("rounds", 1000),
        "learning_rate": Parameter("rate", 0.05),  # about what it chooses for 1,000 rounds
        "depth": Parameter("depth", 6),
        "l2_leaf_reg": Parameter("l2", 3),
        "random_strength": Parameter("split_noise", 1),
        "rsm": Parameter("colsample", 1),
    },
    "histogram": {
        "max_iter": Parameter("rounds", 100),
        "learning_rate": Parameter("rate", 0.1),
        "max_leaf_nodes": Parameter("leaves", 0),
        "max_depth": Parameter("depth", 0),
        "min_samples_leaf": Parameter("leaf_rows", 20),
        "max_features": Parameter("colsample", 1),
        "l2_regularization": Parameter("l2", 0),
    },
    "gradient_boosting": {
        "n_estimators": Parameter("rounds", 100),
        "learning_rate": Parameter("rate", 0.1),
        "max_leaf_nodes": Parameter("leaves", 0),
        "max_depth": Parameter("depth", 0),
        "min_samples_leaf": Parameter("leaf_rows", 1),
        "subsample": Parameter("subsample", 1),
        "max_features": Parameter("colsample", 1),
    },
}
# In effect for a booster that has no such parameter.
ABSENT = {"leaves": 0, "depth": 0, "leaf_rows": 1, "subsample": 1, "l1": 0, "l2": 0}


class Usual(NamedTuple):
    low: float
    high: float
    unit: float  # of the distance beyond these bounds, in natural logs


# Where boosters' best settings mostly lie. Far outside, the quadratic surfaces promise gains that
# never come. Chosen by hand, and by trial on live searches.
USUAL = {
    "rate": Usual(0, 0.12, 0.7),
    "leaf_rows": Usual(0, 20, 1.5),
    "leaf_weight": Usual(0, 10, 2),
    "subsample": Usual(0.6, 0.9, 0.2),
    "colsample": Usual(0.35, 0.95, 0.2),
    "l1": Usual(0, 0.3, 2.5),
    "l2": Usual(0, 5, 2.5),
}


def quantities(
    kind: str, settings: Mapping[str, Floats], n_rows: int, n_features: int, classify: bool
) -> dict[str, Floats]:
    """`settings` maps canonical names to arrays; a missing name is at its default."""
    given = {
        parameter.quantity: settings.get(name, parameter.default)
        for name, parameter in PARAMETERS[kind].items()
    }
    table = {"rows": n_rows, "features": n_features, "classes": 1 + classify}
    found = {name: np.asarray(value, float) for name, value in (ABSENT | given | table).items()}
    if "leaf_weight" in found:
        found["leaf_rows"] = found["leaf_weight"] / (HESSIAN if classify else 1)
    if "subsample_freq" in found:
        found["subsample"] = np.where(found["subsample_freq"] > 0, found["subsample"], 1.0)
    if kind == "gradient_boosting":  # which also takes a share of the rows, and a count of features
        rows, features = found["leaf_rows"], found["colsample"]
        found["leaf_rows"] = np.where(rows < 1, rows * n_rows, rows)
        found["colsample"] = np.where(features > 1, features / n_features, features)
    leaves, depth = (np.where(found[name] > 0, found[name], np.inf) for name in ("leaves", "depth"))
    found["leaves"] = np.minimum(leaves, 2 ** np.minimum(depth, 30))
    # A smooth minimum of two limits: leaves end up at about twice their least size.
    room = n_rows * found["subsample"] / (2 * np.maximum(found["leaf_rows"], 1))
    found["size"] = 1 + 1 / (1 / found["leaves"] + 1 / room)
    return found
