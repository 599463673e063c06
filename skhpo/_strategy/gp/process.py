"""A Gaussian process on the scores of single groups of splits. It sees only arrays.

The score of point x on group g is modelled as

    trend(x) + shared(x) + own_g(x) + nugget(x) + noise

- `trend` is a level, and a slope and a curvature along each ordered column.
  Any columns of a point beyond the d coordinates are further terms of the trend.
- `shared` and each `own_g` are smooth: Matérn 5/2, with a length scale for each column.
- `nugget` is the same on all groups, but unrelated from point to point.
- `noise` is unrelated throughout.

What is predicted is a point's *target*: the weighted mean of its scores on all groups.

Shapes: n observations of m rows, in d columns; p points to predict at. The algebra is that of
Rasmussen and Williams (2006), algorithm 2.1 and equation 5.9; modelling single folds follows
Swersky, Snoek and Adams (2013).
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotri, dtrtri
from scipy.optimize import minimize

from skhpo._arrays import Floats, Indices, Mask

NEW = -1  # stands for the row of a point that has no score yet
JITTER = 1e-6  # added to variances, so that the Cholesky factor exists
MAX_STEPS = 12  # of L-BFGS-B; each refit starts from the last kernel, so few are needed

# The priors, for standardised scores. All were tuned on recorded searches.
TREND_VARIANCE = 0.4  # of all slopes together, and of all curvatures
LENGTH = 0.28  # the median length scale, over the root of the number of columns
UNORDERED_LENGTH = 0.6  # the same for a column of unordered choices
LENGTH_SPREAD = 0.5  # the standard deviation of a log length scale
VARIANCES = (0.6, 0.12, 0.03, 0.03)  # the medians of shared, own, nugget and noise
VARIANCE_SPREAD = 0.9  # the standard deviation of a log variance
# Where a booster's prior gives further terms, they take this share of the trend's variance. The
# rows are then all good, so splits disagree more about them. Tuned on surrogates of boosters.
EXPLAINED = 0.85
COVERED_VARIANCES = (0.1, 0.35, 0.03, 0.1)


class Observations(NamedTuple):
    """Scores, each of one row on one group."""

    points: Floats  # (m, d), without NaN
    rows: Indices  # (n,), into `points`
    groups: Indices  # (n,)
    values: Floats  # (n,)
    coverage: float = 0.0  # the share of the columns that the further terms of the trend describe


class Kernel:
    """The covariance of scores. `theta` holds the logs of d length scales and four variances."""

    def __init__(self, theta: Floats, ordered: Mask) -> None:
        self.theta, self.ordered = theta, ordered
        self.lengths = np.exp(theta[:-4])
        self.shared, self.own, self.nugget, self.noise = np.exp(theta[-4:])
        self._columns, self._unordered = np.flatnonzero(ordered), np.flatnonzero(~ordered)

    def correlation(self, a: Floats, b: Floats) -> Floats:
        """Matérn 5/2 between two sets of points. Unequal unordered values are 1 apart."""
        columns, lengths = self._columns, self.lengths[self._columns]
        left, right = a[:, columns] / lengths, b[:, columns] / lengths
        squared = (left**2).sum(axis=1)[:, None] + (right**2).sum(axis=1) - 2 * left @ right.T
        for column in self._unordered:
            squared += (a[:, column, None] != b[:, column]) / self.lengths[column] ** 2
        return _matern(np.sqrt(5 * np.maximum(squared, 0)))

    def covariance(
        self, correlation: Floats | float, same_row: Mask | bool, overlap: Floats | Mask | float
    ) -> Floats:
        """Between weighted sums of groups, trend aside. `overlap` is the weights' dot product."""
        smooth = correlation * (self.shared + self.own * overlap)
        return np.asarray(smooth + same_row * (self.nugget + self.noise * overlap))


def trend_basis(points: Floats, ordered: Mask, coverage: float = 0.0) -> Floats:
    """The trend's terms, scaled so that their dot product is its covariance."""
    centred = points[:, np.flatnonzero(ordered)] - 0.5
    # The first two Legendre polynomials, with unit variance on [0, 1].
    terms = np.hstack([np.sqrt(12) * centred, np.sqrt(180) * (centred**2 - 1 / 12)])
    terms *= np.sqrt((1 - EXPLAINED * coverage) * TREND_VARIANCE / max(centred.shape[1], 5))
    return np.hstack([np.ones((len(points), 1)), terms, points[:, len(ordered) :]])


def prior(ordered: Mask, coverage: float = 0.0) -> tuple[Floats, Floats]:
    """The mean and standard deviation of the normal prior on `theta`."""
    # Distances grow with the root of the number of columns, and so should length scales.
    lengths = np.sqrt(len(ordered)) * np.where(ordered, LENGTH, UNORDERED_LENGTH)
    spreads = np.repeat([LENGTH_SPREAD, VARIANCE_SPREAD], [len(ordered), len(VARIANCES)])
    variances = np.average([VARIANCES, COVERED_VARIANCES], 0, [1 - coverage, coverage])
    return np.log([*lengths, *variances]), spreads


class Evidence:
    """The negative log posterior of `theta`, up to a constant, with its gradient."""

    def __init__(self, data: Observations, ordered: Mask) -> None:
        self.data, self.ordered = data, ordered
        coordinates = data.points[:, : len(ordered)]
        differences = coordinates[:, None] - coordinates
        self._squares = np.where(ordered, differences**2, differences != 0)  # (m, m, d)
        self._same_row = data.rows[:, None] == data.rows
        self._same_group = (data.groups[:, None] == data.groups).astype(float)
        self._membership = np.eye(len(data.points))[data.rows]  # (n, m)
        basis = trend_basis(data.points, ordered, data.coverage)[data.rows]
        self._trend = basis @ basis.T
        self._prior = prior(ordered, data.coverage)

    def __call__(self, theta: Floats) -> tuple[float, Floats]:
        kernel, rows, values = Kernel(theta, self.ordered), self.data.rows, self.data.values
        r = np.sqrt(self._squares @ (5 / kernel.lengths**2))
        correlation = _matern(r)[rows][:, rows]
        covariance = kernel.covariance(correlation, self._same_row, self._same_group)
        factor = _cholesky(self._trend + covariance)
        lower = dpotri(factor, lower=True)[0]
        inverse = lower + lower.T - np.diag(lower.diagonal())
        alpha = inverse @ values
        slope = 0.5 * (inverse - np.outer(alpha, alpha))  # of the loss, by each covariance

        by_correlation = slope * (kernel.shared + kernel.own * self._same_group)
        by_pair = self._membership.T @ by_correlation @ self._membership
        by_length = np.tensordot(by_pair * (5 / 3) * (1 + r) * np.exp(-r), self._squares)
        smooth = slope * correlation
        by_variance = [
            kernel.shared * smooth.sum(),
            kernel.own * np.vdot(smooth, self._same_group),
            kernel.nugget * slope.sum(where=self._same_row),
            kernel.noise * slope.trace(),
        ]
        mean, std = self._prior
        z = (theta - mean) / std
        loss = 0.5 * (values @ alpha + z @ z) + np.log(factor.diagonal()).sum()
        return float(loss), np.append(by_length / kernel.lengths**2, by_variance) + z / std


def fit_kernel(data: Observations, ordered: Mask, start: Kernel | None) -> Kernel:
    """The most probable kernel, searched from `start`, or else from the prior's centre."""
    mean, std = prior(ordered, data.coverage)
    result = minimize(
        Evidence(data, ordered),
        mean if start is None else start.theta,
        jac=True,
        method="L-BFGS-B",
        bounds=np.column_stack([mean - 8 * std, mean + 8 * std]),
        options={"maxiter": MAX_STEPS, "ftol": 1e-3},
    )
    return Kernel(result.x, ordered)


class Posterior:
    """The belief about targets. `weights`, of shape (n_groups,), are the groups' shares in one."""

    def __init__(self, kernel: Kernel, data: Observations, weights: Floats) -> None:
        self.kernel, self.data, self.weights = kernel, data, weights
        rows, groups = data.rows, data.groups
        self.basis = trend_basis(data.points, kernel.ordered, data.coverage)[rows]
        correlation = kernel.correlation(data.points, data.points)[rows][:, rows]
        covariance = kernel.covariance(
            correlation, rows[:, None] == rows, groups[:, None] == groups
        )
        self.whitener = dtrtri(_cholesky(self.basis @ self.basis.T + covariance), lower=True)[0]


class Forecast:
    """The means and variances of the targets at `points`, shape (p, d).

    `rows` gives each point's index in the observations' points, or else `NEW`. A new point's
    target leaves out nugget and noise, as no choice of point can aim at them.
    """

    def __init__(self, posterior: Posterior, points: Floats, rows: Indices) -> None:
        kernel, data, weights = posterior.kernel, posterior.data, posterior.weights
        self.points, self.rows, self._kernel, self._weights = points, rows, kernel, weights
        self._coverage = data.coverage
        self._basis = trend_basis(points, kernel.ordered, data.coverage)
        correlation = kernel.correlation(data.points, points)[data.rows]
        covariance = posterior.basis @ self._basis.T + kernel.covariance(
            correlation, data.rows[:, None] == rows, weights[data.groups, None]
        )
        self._whitener = posterior.whitener  # (n, n), the inverse of the Cholesky factor
        self._whitened = self._whitener @ covariance  # (n, p)
        self._seen = data.points[data.rows], posterior.basis, data.rows, data.groups
        self.mean = (self._whitener @ data.values) @ self._whitened
        self.variance = (
            (self._basis**2).sum(axis=1)
            + kernel.covariance(1.0, rows != NEW, weights @ weights)
            - np.einsum("np,np->p", self._whitened, self._whitened)
        )

    @property
    def std(self) -> Floats:
        return np.asarray(np.sqrt(np.maximum(self.variance, 1e-12)))

    @property
    def seen_points(self) -> Floats:
        """Of all scores so far, and of those that are expected."""
        return np.asarray(self._seen[0])

    def expect(self, point: Floats, row: int, group: int) -> None:
        """Lower the variances by what one more score will tell, whatever it turns out to be."""
        kernel, (points, basis, rows, groups) = self._kernel, self._seen
        terms = trend_basis(point[None], kernel.ordered, self._coverage)[0]

        def covariance(
            others: Floats, their_rows: Indices, overlap: Floats | Mask | float
        ) -> Floats:
            correlation = kernel.correlation(point[None], others)[0]
            return kernel.covariance(correlation, (their_rows == row) & (row != NEW), overlap)

        # One more row of the Cholesky factor: `known`, then `spread` on the diagonal.
        known = self._whitener @ (basis @ terms + covariance(points, rows, groups == group))
        before = terms @ terms + kernel.covariance(1.0, True, 1.0) + JITTER
        spread = np.sqrt(max(before - known @ known, JITTER))
        linked = self._basis @ terms + covariance(self.points, self.rows, self._weights[group])
        told = (linked - known @ self._whitened) / spread
        self.variance = self.variance - told**2
        self._whitened = np.vstack([self._whitened, told])
        whitener = np.zeros((len(rows) + 1, len(rows) + 1))
        whitener[:-1, :-1] = self._whitener
        whitener[-1] = np.append(-known @ self._whitener, 1) / spread
        self._whitener = whitener
        self._seen = (
            np.vstack([points, point]),
            np.vstack([basis, terms]),
            np.append(rows, row),
            np.append(groups, group),
        )


def _matern(r: Floats) -> Floats:
    """`r` is the scaled distance times the root of 5."""
    return np.asarray((1 + r + r * r / 3) * np.exp(-r))


def _cholesky(covariance: Floats) -> Floats:
    covariance.flat[:: len(covariance) + 1] += JITTER
    return np.asarray(dpotrf(covariance, lower=True, clean=True)[0])
