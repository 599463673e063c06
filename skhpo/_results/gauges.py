"""Estimates of a limited metric or a further objective, such as a size or a time.

`estimates.py` takes its bearings from the best rows. That does not suit such a metric: its rows
may be a thousandfold apart, and those near a limit matter most.
"""

from collections.abc import Sequence

import numpy as np

from skhpo._arrays import Floats, Indices
from skhpo._results.estimates import N_POOLED_ROWS, chances_above_zero

# From split to split, until some row has two. A generous guess for the log of a size or a time.
FIRST_SPREAD = 0.2
TIE = 1e-9  # on a gauge's scale, means that are closer than this differ only by rounding


class Gauge:
    """One metric, on a scale that is logarithmic if all its values have one sign.

    Parameters
    ----------
    scores : ndarray of shape (n_rows, n_splits)
        NaN where a split was not run.
    bounds : list of float
        The rows nearest to these show how the metric varies from split to split. Without any,
        all rows do.

    Attributes
    ----------
    means, errors : ndarray of shape (n_rows,)
        Each row's mean over all splits on that scale, and its standard error.
    """

    def __init__(self, scores: Floats, bounds: Sequence[float] = ()) -> None:
        seen = np.isfinite(scores)
        n_seen, n_splits = seen.sum(axis=1), scores.shape[1]
        sizes = np.abs(scores[seen & (scores != 0)])
        has_one_sign = (scores[seen] >= 0).all() or (scores[seen] <= 0).all()
        self._unit = float(np.quantile(sizes, 0 if has_one_sign else 0.5)) if len(sizes) else 1.0
        values = self.scaled(scores)
        with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
            self.means: Floats = self.scaled(scores.sum(axis=1, where=seen) / n_seen)
            pooled = np.flatnonzero(n_seen > 1)
            if bounds:
                distances = np.abs(self.means[pooled, None] - self.scaled(np.array(bounds)))
                pooled = pooled[np.argsort(distances.min(axis=1), kind="stable")[:N_POOLED_ROWS]]
            offsets = _split_offsets(values[pooled[n_seen[pooled] == n_splits]])
            self.means -= np.where(n_seen < n_splits, seen @ offsets / n_seen, 0)
            self.freedom = int((n_seen[pooled] - 1).sum())
            residuals = values[pooled] - offsets - self.means[pooled, None]
            variance = np.nansum(residuals**2) / self.freedom if self.freedom else FIRST_SPREAD**2
            errors = np.sqrt(variance * (1 / n_seen - 1 / n_splits))
        self.errors: Floats = np.where(n_seen == n_splits, 0.0, errors)

    def scaled(self, scores: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.asarray(np.arcsinh(scores / self._unit))

    def unscaled(self, values: Floats) -> Floats:
        return np.asarray(np.sinh(values) * self._unit)

    def chances_above(self, levels: Floats, errors: Floats | float = 0.0) -> Floats:
        """Shape (n_levels, n_rows). `levels` are on the scale, and may have errors of their own."""
        spreads = np.hypot(self.errors, np.reshape(errors, (-1, 1)))
        return chances_above_zero(self.means - levels[:, None], spreads, self.freedom, TIE)

    def project(self, resources: Indices, candidates: Indices, full: int) -> None:
        """Move the rows of lower rungs to where they would be with the `full` resource.

        Each step up is the median step of the candidates that took it. Beyond the highest rung so
        far, the last step goes on in proportion to the log of the resource.
        """
        rungs = np.unique([*resources[np.isfinite(self.means)], full]).tolist()
        by_candidate = np.full((len(rungs), len(resources)), np.nan)
        for means, resource in zip(by_candidate, rungs, strict=True):
            means[candidates[resources == resource]] = self.means[resources == resource]
        slope = spread = 0.0
        for rung, width in enumerate(np.diff(np.log(rungs))):
            slopes = (by_candidate[rung + 1] - by_candidate[rung]) / width
            if len(slopes := slopes[np.isfinite(slopes)]):
                slope, spread = float(np.median(slopes)), float(slopes.std())
            below = resources <= rungs[rung]
            self.means[below] += slope * width
            self.errors[below] = np.hypot(self.errors[below], spread * width)


def _split_offsets(complete: Floats) -> Floats:
    """How far each split lies from a row's mean, shrunk by as much as noise would explain."""
    n_rows, n_splits = complete.shape
    if n_rows < 2:
        return np.zeros(n_splits)
    deviations = complete - complete.mean(axis=1, keepdims=True)
    offsets = deviations.mean(axis=0)
    signal, noise = np.mean(offsets**2), deviations.var(axis=0, ddof=1).mean() / n_rows
    return np.asarray(offsets * (1 - noise / signal) if signal > noise else 0 * offsets)
