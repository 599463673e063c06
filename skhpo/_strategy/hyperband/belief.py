"""What the scores on all rungs say about a point's score on the last one.

The resource is one more column of the Gaussian process, as in Klein et al. (2017). Its trend also
has a level for each rung, and a slope along each column that grows with the distance from the
last rung. Beside the trend's curvature, that slope is a best setting that moves with the resource.
"""

from collections.abc import Sequence
from copy import copy

import numpy as np

from skhpo._arrays import Floats, Indices
from skhpo._strategy.aims import Aims
from skhpo._strategy.feasibility import Feasibility
from skhpo._strategy.gp.belief import REFIT_GROWTH, choose_rows
from skhpo._strategy.gp.process import LENGTH, NEW, Forecast, Observations, Posterior, fit_kernel
from skhpo._strategy.gp.warping import Warp
from skhpo._strategy.hyperband.candidates import Candidates
from skhpo._strategy.hyperband.rung_costs import work_shares
from skhpo._strategy.prior import WEIGHT_SPREAD, Cost, Prior, RegretTerms

# All for standardised scores and a third of the resource. They are rules of thumb, not tuned.
RUNG_DISTANCE = 0.33  # in usual length scales
DRIFT = 0.2  # the standard deviation of what all slopes together add
LEVEL_SPREAD = 0.7  # that of a rung's level
PRIOR_TRUST = 0.5  # the share of its coverage that counts, as a prior knows only small tables


class RungBelief:
    """The posterior of one round. It keeps an `earlier` one's kernel until the data have grown.

    `priors` has one prior for each rung. A rung is given by its position.

    Attributes
    ----------
    points : ndarray of shape (n_candidates, n_columns)
        Those that have a score, or failed.
    means : ndarray of shape (n_candidates,)
        What they may expect on the last rung; NaN for those that failed.
    within, merits : ndarray of shape (n_candidates,)
        Whether they are expected within the limits there, and the means with the others put last.
    """

    def __init__(
        self,
        candidates: Candidates,
        priors: Sequence[Prior],
        rng: np.random.Generator,
        earlier: RungBelief | None,
    ) -> None:
        record, space = candidates.record, candidates.space
        self._varying = space.cell_widths < 1
        self._ordered = space.ordered[self._varying]
        # How often the resource can triple from each rung.
        self._depths = np.log(candidates.full_resource / np.array(candidates.rungs)) / np.log(3)
        self.last = len(candidates.rungs) - 1
        rungs = np.searchsorted(candidates.rungs, record.resources)
        latest = np.fromiter(candidates.latest.values(), np.intp)

        values = Warp(record).values
        values[np.setdiff1d(np.flatnonzero(record.failed), latest)] = np.nan  # retried since
        self.aims = Aims(record, space, rng)
        modelled = choose_rows(values, record.leader(), rng, self.aims)
        points = record.points[modelled]
        self._terms = [RegretTerms(prior, points) for prior in priors]
        inputs = np.array([self.inputs(points, rung) for rung in range(len(priors))])
        inputs = inputs[rungs[modelled], np.arange(len(points))]
        rows, groups = np.nonzero(np.isfinite(values[modelled]))
        residuals = values[modelled[rows], groups] - self._expected(inputs)[rows]
        data = Observations(inputs, rows, groups, residuals, PRIOR_TRUST * priors[-1].coverage)

        self._n_values_at_fit: int = int(np.isfinite(values).sum())
        if earlier and self._n_values_at_fit < REFIT_GROWTH * earlier._n_values_at_fit:
            kernel, self._n_values_at_fit = earlier.posterior.kernel, earlier._n_values_at_fit
        else:
            start = earlier.posterior.kernel if earlier else None
            kernel = fit_kernel(data, np.append(self._ordered, True), start)
        weights = np.array([len(group) for group in record.groups]) / record.n_splits
        self.posterior: Posterior = Posterior(kernel, data, weights)

        latest = latest[np.isin(record.candidates[latest], record.candidates[modelled])]
        self.points = record.points[latest]
        self.means = np.where(
            record.failed[latest], np.nan, self.forecast(self.points, self.last).mean
        )
        self.within = record.standings().within[latest]
        self.merits = self.aims.merits(self.means, latest)
        self.feasibility = Feasibility(space, self.points, record.failed[latest])
        at_full = copy(record)
        at_full.work = record.work / work_shares(record, candidates.rungs)[rungs, None]
        self.cost = Cost(at_full, space, priors[-1])

    def inputs(self, points: Floats, rung: int) -> Floats:
        """The process's coordinates, and then its trend's terms: the prior's, slopes and levels."""
        coordinates, depth = np.nan_to_num(points[:, self._varying], nan=0.5), self._depths[rung]
        n_points, n_columns = coordinates.shape
        height = 1 - depth * RUNG_DISTANCE * LENGTH * np.sqrt(n_columns + 1)
        slopes = (coordinates[:, self._ordered] - 0.5) * np.sqrt(12 / max(n_columns, 1))
        levels = np.tile(np.eye(len(self._depths))[rung], (n_points, 1))
        terms = self._terms[rung](points), DRIFT * depth * slopes, LEVEL_SPREAD * levels
        return np.column_stack([coordinates, np.full(n_points, height), *terms])

    def forecast(self, points: Floats, rung: int) -> Forecast:
        inputs = self.inputs(points, rung)
        rows: Indices = np.full(len(points), NEW)
        forecast = Forecast(self.posterior, inputs, rows)
        forecast.mean += self._expected(inputs)
        return forecast

    def _expected(self, inputs: Floats) -> Floats:
        """The prior mean of the process."""
        return np.asarray(-inputs[:, len(self._ordered) + 1] / WEIGHT_SPREAD)
