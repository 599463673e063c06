"""A mixture density over the points of a space, with one kernel on each observed point."""

import numpy as np
from scipy.special import ndtr, ndtri

from skhpo._arrays import Floats
from skhpo._space import Space

PRIOR_WEIGHT = 0.3  # keeps every point possible; tuned on recorded searches


class Parzen:
    """A weighted mixture of product kernels, and of the space's own prior.

    On an ordered column a kernel is a normal cut to [0, 1], and a discrete value gets the mass of
    its cell. On an unordered column it keeps its centre's choice or else draws from the prior.
    Where its centre has a column inactive, the kernel is the prior there. So each branch of a
    conditional space is modelled from the points that lie in it.

    Parameters
    ----------
    centres : ndarray of shape (n_kernels, n_columns)
    weights : ndarray of shape (n_kernels,)
        The prior joins them, with `PRIOR_WEIGHT` times their average.
    bandwidths : ndarray of shape (n_columns,)
        On an ordered column the standard deviation; on another, the chance of a fresh draw.
    """

    def __init__(self, space: Space, centres: Floats, weights: Floats, bandwidths: Floats) -> None:
        self.space, self.bandwidths = space, bandwidths
        # The prior is a kernel that has no column active.
        self.centres = np.vstack([centres, np.full(len(space.columns), np.nan)])
        weights = np.append(weights, PRIOR_WEIGHT * weights.mean() if len(weights) else 1.0)
        self.weights = weights / weights.sum()
        self._inside = ndtr((1 - self.centres) / bandwidths) - ndtr(-self.centres / bandwidths)
        self._log_scales = np.log(np.sqrt(2 * np.pi) * bandwidths * self._inside)

    def sample(self, n: int, rng: np.random.Generator) -> Floats:
        """Draw points, shape (n, n_columns).

        A draw beyond a bound lands on it, so that an optimum there can be hit exactly.
        """
        centres = self.centres[rng.choice(len(self.weights), size=n, p=self.weights)]
        uniform, coin = rng.random((2, *centres.shape))
        near = np.clip(centres + self.bandwidths * ndtri(uniform), 0, 1)
        cube = np.where(
            self.space.ordered, near, np.where(coin < self.bandwidths, uniform, centres)
        )
        return self.space.snap(np.where(np.isnan(centres), uniform, cube))

    def log_density(self, points: Floats) -> Floats:
        """The log of mass (discrete columns) times density (continuous ones), shape (n,)."""
        terms = self.log_kernels(points) + np.log(self.weights)
        largest = terms.max(axis=1)
        return np.asarray(largest + np.log(np.exp(terms - largest[:, None]).sum(axis=1)))

    def log_kernels(self, points: Floats, which: slice = slice(None)) -> Floats:
        """Each kernel's log density, shape (n_points, n_kernels + 1); the prior is last."""
        total = np.zeros((len(points), len(self.centres[which])))
        for column, dimension in enumerate(self.space.dimensions):
            positions = points[:, column]
            if dimension.size is None:
                total += self._log_normal(column, positions, which)
            elif dimension.size > 1:
                distinct, inverse = np.unique(positions, return_inverse=True)
                total += self._log_mass(column, distinct, which)[inverse]
        return total

    def _log_normal(self, column: int, positions: Floats, which: slice) -> Floats:
        z = (positions[:, None] - self.centres[which, column]) / self.bandwidths[column]
        logs = -0.5 * z**2 - self._log_scales[which, column]
        logs[np.isnan(logs)] = 0.0
        return np.asarray(logs)

    def _log_mass(self, column: int, positions: Floats, which: slice) -> Floats:
        centres, bandwidth = self.centres[which, column], self.bandwidths[column]
        inactive = np.isnan(positions)
        lower, upper = self.space.dimensions[column].cell(np.where(inactive, 0, positions)[:, None])
        width = upper - lower
        if self.space.ordered[column]:
            mass = ndtr((upper - centres) / bandwidth) - ndtr((lower - centres) / bandwidth)
            mass /= self._inside[which, column]
        else:
            mass = (1 - bandwidth) * (positions[:, None] == centres) + bandwidth * width
        logs = np.log(np.maximum(np.where(np.isnan(centres), width, mass), 1e-300))
        logs[inactive] = 0.0
        return np.asarray(logs)
