"""The path of a logistic regression with two classes and an L2 penalty, by Newton's method.

Neighbouring solutions have nearly the same Hessian, so one serves until progress slows. This is
the chord method, in Kelley, C. T. (1995), Iterative Methods for Linear and Nonlinear Equations.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import expit

# A step that leaves this share of the gradient asks for a new Hessian. Tuned on FRED-MD and on a
# synthetic table of 20,000 x 200.
SLOW_PROGRESS = 0.3
STEP_LENGTHS = 0.5 ** np.arange(20)
ROUNDING = 1e-14  # of the objective, relative to its value


def newton_path(
    X: Any,
    y: Any,
    weights: Any,
    start: Any,
    penalties: Iterable[Any],
    *,
    tol: float,
    max_iter: int,
) -> Iterator[tuple[Any, int]]:
    """The coefficients and the number of steps for each penalty, until one does not converge.

    Minimises `weights @ log_loss + penalty @ coef**2 / 2`, where `y` is 0 or 1. As in
    scikit-learn, `tol` bounds the gradient of that objective over the sum of the weights.
    """

    def objective(coef: Any, logits: Any, penalty: Any) -> Any:
        margins = np.where(y, logits, -logits)
        losses = np.log1p(np.exp(-np.abs(margins))) - np.minimum(margins, 0)
        return weights @ losses + penalty @ coef**2 / 2

    coef, logits, hessian = start, X @ start, None
    loss_gradient = (weights * (expit(logits) - y)) @ X
    for penalty in penalties:
        value, last_size, factor = objective(coef, logits, penalty), np.inf, None
        for n_steps in range(max_iter + 1):
            gradient = loss_gradient + penalty * coef
            size = np.abs(gradient).max()
            if size <= tol * weights.sum():
                yield coef, n_steps
                break
            if hessian is None or size > SLOW_PROGRESS * last_size:
                scaled = X * np.sqrt(weights * expit(logits) * expit(-logits))[:, None]
                hessian, factor = scaled.T @ scaled, None
            factor = factor or cho_factor(hessian + np.diag(penalty), check_finite=False)
            step, last_size = -cho_solve(factor, gradient, check_finite=False), size
            shift = X @ step
            for length in STEP_LENGTHS:
                trial = coef + length * step, logits + length * shift
                if (new_value := objective(*trial, penalty)) <= value * (1 + ROUNDING):
                    break
            else:
                return
            (coef, logits), value = trial, new_value
            loss_gradient = (weights * (expit(logits) - y)) @ X
        else:
            return
