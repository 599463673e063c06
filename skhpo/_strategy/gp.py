"""A Gaussian process on the scores of single stages. It sees only arrays.

The score of point x on stage s is modelled as

    level + shared(x) + own_s(x) + quirk(x) + noise

where `shared` and each `own_s` are smooth (Matérn 5/2, one length scale for each column),
`quirk` is the same on all stages but unrelated from point to point, and `noise` is unrelated
throughout. What is predicted is the *target*: a point's mean over all stages.

Shapes: n observations of m rows, in d columns; p points to predict at.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dpotrf, dpotri, dtrtri
from scipy.optimize import minimize

from skhpo._strategy.history import Floats

Indices = NDArray[np.intp]

LEVEL_VARIANCE = 1.0
JITTER = 1e-6
# Log-normal priors, as (median, standard deviation of the log), for standardised scores.
LENGTH = 0.4
LENGTH_SD = 0.8
UNORDERED = 2.0
SHARED, OWN, QUIRK, NOISE = 1.0, 0.05, 0.02, 0.02
VAR_SD = 1.2
TREND = 0.0
BOWL = 0.0
MAX_STEPS = 12


class Observations(NamedTuple):
    """Scores, each of one row on one stage."""

    points: Floats  # (m, d), without NaN
    rows: Indices  # (n,), into `points`
    stages: Indices  # (n,)
    values: Floats  # (n,)


class Kernel:
    """The covariance of scores. `theta` holds the logs of d length scales and four variances."""

    def __init__(self, theta: Floats, ordered: NDArray[np.bool_]) -> None:
        self.theta, self.ordered = theta, ordered
        self.lengths = np.exp(theta[:-4])
        self.shared, self.own, self.quirk, self.noise = np.exp(theta[-4:])

    def correlation(self, a: Floats, b: Floats) -> Floats:
        """Matérn 5/2 between two sets of points. Unequal unordered values are 1 apart."""
        lengths = self.lengths[self.ordered]
        left, right = a[:, self.ordered] / lengths, b[:, self.ordered] / lengths
        squared = (left**2).sum(axis=1)[:, None] + (right**2).sum(axis=1) - 2 * left @ right.T
        for column in np.flatnonzero(~self.ordered):
            squared += (a[:, column, None] != b[:, column]) / self.lengths[column] ** 2
        return _matern(np.sqrt(5 * np.maximum(squared, 0)))

    def trend(self, a, b):
        return LEVEL_VARIANCE + self.features(a) @ self.features(b).T

    def features(self, a):
        c = a[:, self.ordered] - 0.5
        return np.hstack([np.sqrt(TREND * 12) * c, np.sqrt(BOWL * 180) * (c * c - 1 / 12)])

    def covariance(self, correlation: Floats, same_row: Floats, overlap: Floats) -> Floats:
        """Between weighted sums of stages; `overlap` is the dot product of their weights."""
        smooth = correlation * (self.shared + self.own * overlap)
        return np.asarray(smooth + same_row * (self.quirk + self.noise * overlap))


def _matern(r: Floats) -> Floats:
    return np.asarray((1 + r + r * r / 3) * np.exp(-r))


def prior(ordered: NDArray[np.bool_]) -> tuple[Floats, Floats]:
    """The mean and standard deviation of the normal prior on `theta`."""
    # Distances grow with the root of the number of columns, and so should length scales.
    lengths = LENGTH * np.sqrt(len(ordered)) * np.where(ordered, 1.0, UNORDERED)
    mean = np.log([*lengths, SHARED, OWN, QUIRK, NOISE])
    return mean, np.array([LENGTH_SD] * len(ordered) + [1.0] + [VAR_SD] * 3)


class Evidence:
    """The negative log posterior of `theta`, up to a constant, with its gradient."""

    def __init__(self, data: Observations, ordered: NDArray[np.bool_]) -> None:
        self.data, self.ordered = data, ordered
        differences = data.points[:, None] - data.points
        self._squares = np.where(ordered, differences**2, differences != 0)  # (m, m, d)
        self._same_row = (data.rows[:, None] == data.rows).astype(float)
        self._same_stage = (data.stages[:, None] == data.stages).astype(float)
        self._membership = np.eye(len(data.points))[data.rows]  # (n, m)
        self._prior = prior(ordered)
        self._trend = Kernel(self._prior[0], ordered).trend(
            data.points[data.rows], data.points[data.rows]
        )

    def __call__(self, theta: Floats) -> tuple[float, Floats]:
        kernel, rows, values = Kernel(theta, self.ordered), self.data.rows, self.data.values
        r = np.sqrt(self._squares @ (5 / kernel.lengths**2))
        correlation = _matern(r)[rows][:, rows]
        factor = _cholesky(
            self._trend + kernel.covariance(correlation, self._same_row, self._same_stage)
        )
        lower = dpotri(factor, lower=True)[0]
        inverse = lower + lower.T - np.diag(lower.diagonal())
        alpha = inverse @ values
        slope = 0.5 * (inverse - np.outer(alpha, alpha))  # of the loss, by each covariance

        by_correlation = slope * (kernel.shared + kernel.own * self._same_stage)
        by_pair = self._membership.T @ by_correlation @ self._membership
        by_length = np.tensordot(by_pair * (5 / 3) * (1 + r) * np.exp(-r), self._squares)
        smooth = slope * correlation
        by_variance = [
            kernel.shared * smooth.sum(),
            kernel.own * np.vdot(smooth, self._same_stage),
            kernel.quirk * np.vdot(slope, self._same_row),
            kernel.noise * slope.trace(),
        ]
        mean, std = self._prior
        z = (theta - mean) / std
        loss = 0.5 * (values @ alpha + z @ z) + np.log(factor.diagonal()).sum()
        return float(loss), np.append(by_length / kernel.lengths**2, by_variance) + z / std


def fit_kernel(data: Observations, ordered: NDArray[np.bool_], start: Kernel | None) -> Kernel:
    """The most probable kernel, searched from `start`, or else from the prior's centre."""
    mean, std = prior(ordered)
    result = minimize(
        Evidence(data, ordered),
        mean if start is None else start.theta,
        jac=True,
        method="L-BFGS-B",
        bounds=np.column_stack([mean - 5 * std, mean + 5 * std]),
        options={"maxiter": MAX_STEPS, "ftol": 1e-3},
    )
    return Kernel(result.x, ordered)


def _cholesky(covariance: Floats) -> Floats:
    covariance.flat[:: len(covariance) + 1] += JITTER
    return np.asarray(dpotrf(covariance, lower=True, clean=True)[0])


class Posterior:
    """The belief about targets, given observations.

    `weights`, of shape (n_stages,), are the stages' shares in the target. A point is told apart
    from others by its row: the index in `data.points`, or any other number for a new one.
    """

    def __init__(self, kernel: Kernel, data: Observations, weights: Floats) -> None:
        self.kernel, self.weights = kernel, weights
        self.points, self.rows, self.stages = data.points[data.rows], data.rows, data.stages
        self._data = data
        correlation = kernel.correlation(data.points, data.points)[self.rows][:, self.rows]
        covariance = kernel.trend(self.points, self.points) + kernel.covariance(
            correlation, self.rows[:, None] == self.rows, self.stages[:, None] == self.stages
        )
        self.whitener = dtrtri(_cholesky(covariance), lower=True)[0]
        self._whitened_values = self.whitener @ data.values

    def predict(self, points: Floats, rows: Indices) -> "Forecast":
        """The belief about the targets of `points`, shape (p, d)."""
        kernel = self.kernel
        correlation = kernel.correlation(self._data.points, points)[self.rows]
        covariance = kernel.trend(self.points, points) + kernel.covariance(
            correlation, self.rows[:, None] == rows, self.weights[self.stages, None]
        )
        whitened = self.whitener @ covariance  # (n, p)
        before = (
            kernel.covariance(1.0, ROUGH, self.weights @ self.weights)
            + LEVEL_VARIANCE
            + (kernel.features(points) ** 2).sum(1)
        )
        variance = before - np.einsum("np,np->p", whitened, whitened)
        return Forecast(self, points, rows, self._whitened_values @ whitened, variance, whitened)


ROUGH = 1.0


class Forecast:
    """The targets' means and variances at fixed points, as looks are added to a round."""

    def __init__(self, posterior, points, rows, mean, variance, whitened) -> None:
        self.points, self.rows, self.mean, self.variance = points, rows, mean, variance
        self._kernel, self._weights = posterior.kernel, posterior.weights
        self._seen = posterior.points, posterior.rows, posterior.stages
        self._whitener, self._whitened = posterior.whitener, whitened

    @property
    def std(self) -> Floats:
        return np.sqrt(np.maximum(self.variance, 1e-12))

    def expect(self, point: Floats, row: int, stage: int) -> None:
        """Lower the variances by what one more score will tell, whatever it turns out to be."""
        kernel, (points, rows, stages) = self._kernel, self._seen
        one = point[None]
        shared = self._whitener @ (
            kernel.trend(one, points)[0]
            + kernel.covariance(kernel.correlation(one, points)[0], rows == row, stages == stage)
        )
        spread = np.sqrt(
            max(
                kernel.trend(one, one)[0, 0]
                + kernel.covariance(1.0, 1.0, 1.0)
                + JITTER
                - shared @ shared,
                JITTER,
            )
        )
        with_targets = kernel.trend(one, self.points)[0] + kernel.covariance(
            kernel.correlation(one, self.points)[0], self.rows == row, self._weights[stage]
        )
        told = (with_targets - shared @ self._whitened) / spread
        self.variance = self.variance - told**2
        self._whitened = np.vstack([self._whitened, told])
        n = len(rows)
        whitener = np.zeros((n + 1, n + 1))
        whitener[:n, :n] = self._whitener
        whitener[n] = np.append(-shared @ self._whitener, 1) / spread
        self._whitener = whitener
        self._seen = np.vstack([points, point]), np.append(rows, row), np.append(stages, stage)
