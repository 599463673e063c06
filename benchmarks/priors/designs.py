"""The settings that are tried on every table, for each learner."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.stats import beta, qmc


@dataclass(frozen=True)
class Range:
    """Integer bounds make an integer. ``shape`` is that of a beta density over the range."""

    low: float
    high: float
    log: bool = True
    shape: tuple[float, float] = (1, 1)

    def quantile(self, chance):
        share = beta.ppf(chance, *self.shape)
        low, high = np.log([self.low, self.high]) if self.log else (self.low, self.high)
        value = low + share * (high - low)
        value = np.exp(value) if self.log else value
        return round(value) if isinstance(self.low, int) else float(f"{value:.3g}")


LOWER, MIDDLE, HIGHER = (1, 1.4), (1.5, 1.5), (1.4, 1)
RATE = Range(0.015, 0.5, shape=MIDDLE)
LEAF_ROWS, L2 = Range(2, 200, shape=LOWER), Range(1e-3, 100.0, shape=HIGHER)
ROWS, COLUMNS = Range(0.4, 1.0, False, HIGHER), Range(0.3, 1.0, False, HIGHER)
SAMPLING = {"subsample": ROWS, "colsample_bytree": COLUMNS, "reg_alpha": Range(1e-3, 10.0),
            "reg_lambda": L2}  # fmt: skip

BOOSTER_RANGES = {
    "lightgbm": {"learning_rate": RATE, "num_leaves": Range(4, 256),
                 "min_child_samples": LEAF_ROWS, **SAMPLING},
    "xgboost": {"learning_rate": RATE, "max_depth": Range(2, 12, False, (1, 1.2)),
                "min_child_weight": Range(0.1, 100.0, shape=LOWER), **SAMPLING},
    "histogram": {"learning_rate": RATE, "max_leaf_nodes": Range(4, 256, shape=(1, 1.2)),
                  "min_samples_leaf": LEAF_ROWS, "max_features": Range(0.15, 1.0, False),
                  "l2_regularization": L2},
    "catboost": {"learning_rate": Range(0.03, 0.5), "depth": Range(2, 10, False, (1, 1.3)),
                 "l2_leaf_reg": Range(0.1, 100.0), "random_strength": Range(0.05, 10.0),
                 "rsm": COLUMNS},
}  # fmt: skip
N_SETTINGS = {"lightgbm": 38, "xgboost": 28, "histogram": 19, "catboost": 14}
N_PROPOSED = {"lightgbm": 14, "xgboost": 8}

# The round values from which settings are proposed.
RATES = [0.02, 0.03, 0.04, 0.05, 0.07, 0.1, 0.15, 0.2]
LEAVES, LEAST_ROWS = [4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128], [2, 3, 5, 10, 20, 40]
SHARES, L2S = [0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0], [0.01, 0.3, 1.0, 3.0, 10.0, 30.0]
SHARED = {"subsample": SHARES[1:], "colsample_bytree": SHARES, "reg_alpha": [0.01, 0.3],
          "reg_lambda": L2S}  # fmt: skip
LATTICES = {
    "lightgbm": {"learning_rate": RATES, "num_leaves": LEAVES, "min_child_samples": LEAST_ROWS,
                 **SHARED},
    "xgboost": {"learning_rate": RATES, "max_depth": list(range(2, 11)),
                "min_child_weight": [0.2, 0.5, 1.0, 3.0, 10.0], **SHARED},
}  # fmt: skip
# The libraries' defaults, for comparison. CatBoost sets its rate from the data, to about this.
DEFAULTS = {
    "lightgbm": {"learning_rate": 0.1, "num_leaves": 31, "min_child_samples": 20, "subsample": 1.0,
                 "colsample_bytree": 1.0, "reg_alpha": 0.0, "reg_lambda": 0.0},
    "xgboost": {"learning_rate": 0.3, "max_depth": 6, "min_child_weight": 1.0, "subsample": 1.0,
                "colsample_bytree": 1.0, "reg_alpha": 0.0, "reg_lambda": 1.0},
    "histogram": {"learning_rate": 0.1, "max_leaf_nodes": 31, "min_samples_leaf": 20,
                  "max_features": 1.0, "l2_regularization": 0.0},
    "catboost": {"learning_rate": 0.05, "depth": 6, "l2_leaf_reg": 3.0, "random_strength": 1.0,
                 "rsm": 1.0},
}  # fmt: skip


def quasi_random(learner, n_settings, seed=0):
    ranges = BOOSTER_RANGES[learner]
    points = qmc.Sobol(len(ranges), rng=seed).random_base2(int(np.ceil(np.log2(n_settings))))
    return [
        {name: span.quantile(u) for (name, span), u in zip(ranges.items(), point, strict=True)}
        for point in points[:n_settings]
    ]


def grid(**values):
    return [dict(zip(values, row, strict=True)) for row in product(*values.values())]


def powers(low, high, step=1.0):
    return [float(f"{10**power:.1g}") for power in np.arange(low, high + step / 2, step)]


# Tree sizes at two rates, with the small leaves and mild sampling that the first design favoured.
MILD = {"subsample": [0.8], "colsample_bytree": [0.8], "reg_alpha": [0.01], "reg_lambda": [1.0]}
LADDERS = {
    "lightgbm": grid(learning_rate=[0.04, 0.12], num_leaves=[6, 16, 32, 64, 128],
                     min_child_samples=[4], **MILD),
    "xgboost": grid(learning_rate=[0.04, 0.12], max_depth=[3, 5, 7, 10], min_child_weight=[0.5],
                    **MILD),
    "histogram": grid(learning_rate=[0.04, 0.12], max_leaf_nodes=[6, 20, 64], min_samples_leaf=[4],
                      max_features=[0.5], l2_regularization=[1.0]),
    "catboost": grid(learning_rate=[0.07, 0.18], depth=[4, 6, 8], l2_leaf_reg=[1.0],
                     random_strength=[1.0], rsm=[0.8]),
}  # fmt: skip


def sizes_in_styles(name, sizes, usual, *changes):
    """Each size of tree with the usual values, and with each set of changes to them."""
    styles = [{"learning_rate": PROBE_RATE, name: 0} | usual | change for change in ({}, *changes)]
    return [style | {name: size} for style in styles for size in sizes]


# The settings from which a booster's starts are chosen: mild, on few features, and restrained.
# Their rate is high, since that shows which trees suit a table at a third of the cost.
PROBE_RATE = 0.09
USUAL = {name: value for name, [value] in MILD.items()}
PROBES = {
    "lightgbm": sizes_in_styles(
        "num_leaves", [6, 12, 24, 48, 96], {"min_child_samples": 4, **USUAL},
        {"colsample_bytree": 0.45}, {"min_child_samples": 20, "reg_lambda": 10.0}),
    "xgboost": sizes_in_styles(
        "max_depth", [3, 5, 7, 9], {"min_child_weight": 0.5, **USUAL},
        {"colsample_bytree": 0.45}, {"min_child_weight": 10.0, "reg_lambda": 20.0}),
    "histogram": sizes_in_styles(
        "max_leaf_nodes", [6, 12, 24, 64],
        {"min_samples_leaf": 4, "max_features": 0.6, "l2_regularization": 1.0},
        {"max_features": 0.3}, {"min_samples_leaf": 20, "l2_regularization": 10.0}),
    "catboost": sizes_in_styles(
        "depth", [4, 6, 8], {"l2_leaf_reg": 1.0, "random_strength": 1.0, "rsm": 0.8},
        {"l2_leaf_reg": 10.0, "rsm": 0.45}),
}  # fmt: skip

FOREST = grid(max_features=[0.15, 0.33, 0.6, 1.0], min_samples_leaf=[1, 3, 10])
# Learners that get starts only. A support vector machine's gamma is in units of 1 / n_features.
GRIDS = {
    "random_forest": FOREST,
    "extra_trees": FOREST,
    "svc": grid(C=powers(-1, 3), gamma=powers(-2, 0.5, 0.5)),
    # A larger C suits a target in large units, but takes too long on others to be a start.
    "svr": grid(C=powers(-1, 3), gamma=powers(-1.5, 0.5, 0.5)),
    "linear_kernel_svc": grid(C=powers(-3, 1)),
    "linear_kernel_svr": grid(C=powers(-2, 2)),
    "linear_svc": grid(C=powers(-3, 2)),
    "linear_svr": grid(C=powers(-2, 5)),
    "ridge": grid(alpha=powers(-2, 4, 0.5)),
    "lasso": grid(alpha=powers(-4, 4, 0.5)),
    "elastic_net": grid(alpha=powers(-4, 3), l1_ratio=[0.1, 0.5, 0.9, 0.99]),
    "logistic": grid(C=powers(-3, 3, 0.5)),
    "neighbors": grid(n_neighbors=[3, 5, 10, 20, 40], weights=["uniform", "distance"], p=[1, 2]),
    "mlp": grid(hidden_layer_sizes=[[32], [64, 64]], alpha=[1e-3, 0.3, 3.0],
                learning_rate_init=[1e-3, 1e-2]),
}  # fmt: skip
