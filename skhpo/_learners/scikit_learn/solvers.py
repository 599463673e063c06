"""Learners that run an optimiser: linear models, support vector machines and perceptrons."""

from typing import Any

import numpy as np

from skhpo._learners.base import Learner


class IterativeLinear(Learner):
    """Each iteration passes over the data once for each row of coefficients."""

    def __init__(self, *costs: float) -> None:
        self.costs = costs

    def operations(self, model: Any, n_rows: int, width: float) -> tuple[float, ...]:
        n_iterations = np.max(model.n_iter_)
        if hasattr(model, "t_"):  # after `partial_fit`, `n_iter_` counts only the last call
            n_iterations = model.t_ / n_rows
        passes = n_iterations * len(np.atleast_2d(model.coef_))
        return 1, n_rows * width, n_iterations, passes * n_rows, passes * n_rows * width


class Ridge(Learner):
    costs = (0, 0, 0)

    def operations(self, model: Any, n_rows: int, width: float) -> tuple[float, ...]:
        return 1, n_rows * width, n_rows * width * min(n_rows, width)


class KernelMachine(Learner):
    costs = (0, 0, 0, 0)

    def operations(self, model: Any, n_rows: int, width: float) -> tuple[float, ...]:
        # Calibrating probabilities takes five more fits, on four fifths of the rows.
        n_fits = 1 + 5 * 0.8**2 if getattr(model, "probability", False) is True else 1
        kernels = n_fits * n_rows * len(model.support_)
        features = 1 if model.kernel == "precomputed" else width
        return 1, kernels, kernels * features, n_fits * np.sum(model.n_iter_) * n_rows


class Perceptron(Learner):
    costs = (0, 0, 0, 0)

    def operations(self, model: Any, n_rows: int, width: float) -> tuple[float, ...]:
        if model.solver == "lbfgs":
            rows_seen, n_updates = model.n_iter_ * n_rows, model.n_iter_
        else:
            batch = 200 if model.batch_size == "auto" else model.batch_size
            rows_seen, n_updates = model.t_, model.t_ / min(batch, n_rows)
        n_weights = sum(layer.size for layer in model.coefs_)
        n_units = sum(layer.size for layer in model.intercepts_)
        return 1, n_updates * len(model.coefs_), rows_seen * n_units, rows_seen * n_weights


BY_NAMES = {
    "LogisticRegression": IterativeLinear(0, 0, 0, 0, 0),
    "GammaRegressor PoissonRegressor TweedieRegressor": IterativeLinear(0, 0, 0, 0, 0),
    "ElasticNet": IterativeLinear(0, 0, 0, 0, 0),
    "LinearSVC LinearSVR": IterativeLinear(0, 0, 0, 0, 0),
    "SGDClassifier SGDRegressor": IterativeLinear(0, 0, 0, 0, 0),
    "Ridge RidgeClassifier": Ridge(),
    "NuSVC NuSVR SVC SVR": KernelMachine(),
    "MLPClassifier MLPRegressor": Perceptron(),
}
