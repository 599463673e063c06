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
    costs = (7.6e-4, 3.1e-9, 8.6e-12)

    def operations(self, model: Any, n_rows: int, width: float) -> tuple[float, ...]:
        return 1, n_rows * width, n_rows * width * min(n_rows, width)


class KernelMachine(Learner):
    costs = (1.3e-3, 1.2e-8, 4.3e-10, 1.8e-9)

    def operations(self, model: Any, n_rows: int, width: float) -> tuple[float, ...]:
        # Calibrating probabilities takes five more fits, on four fifths of the rows.
        n_fits = 1 + 5 * 0.8**2 if getattr(model, "probability", False) is True else 1
        kernels = n_fits * n_rows * len(model.support_)
        features = 1 if model.kernel == "precomputed" else width
        return 1, kernels, kernels * features, n_fits * np.sum(model.n_iter_) * n_rows


class Perceptron(Learner):
    costs = (1.9e-3, 4.8e-5, 1e-8, 4.1e-11)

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
    "LogisticRegression": IterativeLinear(1.2e-3, 1e-9, 3.7e-5, 2.6e-8, 1.4e-10),
    "GammaRegressor PoissonRegressor TweedieRegressor": IterativeLinear(
        7.1e-4, 0, 4.1e-5, 4.2e-9, 2.9e-10
    ),
    "ElasticNet": IterativeLinear(6.4e-4, 1.7e-9, 0, 0, 2.1e-10),
    "LinearSVC LinearSVR": IterativeLinear(8.2e-4, 5.3e-9, 0, 3e-8, 5.1e-9),
    "SGDClassifier SGDRegressor": IterativeLinear(6.3e-4, 4e-9, 6.7e-6, 2.8e-8, 5.7e-10),
    "Ridge RidgeClassifier": Ridge(),
    "NuSVC NuSVR SVC SVR": KernelMachine(),
    "MLPClassifier MLPRegressor": Perceptron(),
}
