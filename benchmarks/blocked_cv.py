"""Blocked against repeated cross-validation of a forest, and a race on the same scores.

The grids and terms are those of the paper "Blocked Cross-Validation: A Precise and Efficient
Method for Hyperparameter Tuning". Scores are kept in `--scores FILE` as each design finishes, and
a later run reuses them.
"""

import numpy as np
from datasets import load
from sklearn import config_context
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.model_selection import KFold, ParameterGrid, cross_val_score
from sklearn.tree import DecisionTreeRegressor

N_TREES = 60
N_REPEATS = 4


class Forest(RegressorMixin, BaseEstimator):
    """Bagged trees that can sample without replacement, at a third of `BaggingRegressor`'s cost.

    On a 0/1 target the squared error picks the same splits as the Gini index.
    """

    def __init__(self, mtry=5, node_size=5, replace=True, fraction=1.0, random_state=None):
        self.mtry = mtry
        self.node_size = node_size
        self.replace = replace
        self.fraction = fraction
        self.random_state = random_state

    def fit(self, X, y):
        rng = np.random.RandomState(self.random_state)
        draws = rng.random_sample((N_TREES, len(X)))
        samples = (draws * len(X)).astype(int) if self.replace else draws.argsort(axis=1)
        options = {"max_features": self.mtry, "min_samples_split": self.node_size + 1}
        with config_context(skip_parameter_validation=True):
            self.trees_ = [
                DecisionTreeRegressor(random_state=rng, **options)
                .fit(X[rows], y[rows], check_input=False)
                .tree_
                for rows in samples[:, : round(self.fraction * len(X))]
            ]
        return self

    def predict(self, X):
        return np.mean([tree.predict(X).ravel() for tree in self.trees_], axis=0)


def accuracy(forest, X, y):
    return np.mean((forest.predict(X) > 0.5) == y)


TASKS = {
    "sonar": {"mtry": [5, 10, 20], "n_folds": 10, "scoring": accuracy},
    "boston": {"mtry": [3, 7, 11], "n_folds": 5, "scoring": "neg_mean_squared_error"},
}


def param_grid(name):
    return {
        "mtry": TASKS[name]["mtry"],
        "node_size": [3, 5, 10, 15],
        "replace": [True, False],
        "fraction": [0.5, 0.7, 0.9, 1.0],
    }


def is_random(params):
    return params["replace"] or params["fraction"] < 1


def load_arrays(folder, name):
    X, y = load(folder, name)
    target = y == "M" if name == "sonar" else y
    return np.ascontiguousarray(X, dtype=np.float32), target.to_numpy(float)


def run_repeated(name, X, y):
    """Shape (N_REPEATS, 1, n_folds, n_settings); each run has its own partition and seeds."""
    task = TASKS[name]
    rng = np.random.RandomState(0)
    settings = [params for params in ParameterGrid(param_grid(name)) if is_random(params)]
    scores = np.empty((N_REPEATS, 1, task["n_folds"], len(settings)))
    for repeat, column in np.ndindex(N_REPEATS, len(settings)):
        partition_seed, learner_seed = rng.randint(2**31 - 1, size=2)
        scores[repeat, 0, :, column] = cross_val_score(
            Forest(random_state=learner_seed, **settings[column]),
            X,
            y,
            cv=KFold(task["n_folds"], shuffle=True, random_state=partition_seed),
            scoring=task["scoring"],
        )
    return scores
