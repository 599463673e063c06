"""What the Gaussian process believes after the results so far."""

from weakref import WeakKeyDictionary

import numpy as np
from scipy.spatial.distance import cdist

from skhpo._arrays import Floats, Indices
from skhpo._space import Space
from skhpo._strategy.aims import Aims
from skhpo._strategy.feasibility import Feasibility
from skhpo._strategy.gp.acquisition import Acquisition
from skhpo._strategy.gp.process import NEW, Forecast, Observations, Posterior, fit_kernel
from skhpo._strategy.gp.warping import Warp
from skhpo._strategy.prior import WEIGHT_SPREAD, Preference, Prior, RegretTerms
from skhpo._strategy.racing import Race

MAX_OBSERVATIONS = 200  # bounds the cost of a round, which grows with the cube of this
REFIT_GROWTH = 1.15  # the kernel is fitted again once the scores have grown by this factor
# The acquisition uses this share of the posterior standard deviation. With all of it the search
# keeps trying far corners, which are nearly always poor. Tuned on recorded searches. A booster's
# prior rules those corners out, and a larger share then does better on surrogates.
STD_SHARE, COVERED_STD_SHARE = 0.8, 1.2
# A new point nearer than this to an old one, in the unit cube, would only repeat it on another
# split. Giving the old one that split also brings it nearer to being complete. This holds
# where a prior covers the space, and was tuned on surrogates of boosters.
MIN_DISTANCE, CROWDING_POWER = 0.4, 3


class Belief:
    """The posterior of one round. It keeps an `earlier` one's kernel until the data have grown.

    Attributes
    ----------
    rows : ndarray of shape (n_modelled,)
        The rows of the record that are modelled.
    means : ndarray of shape (n_modelled,)
        Their posterior means.
    merits : ndarray of shape (n_modelled,)
        The same, in the order that limits and further objectives give them.
    """

    def __init__(
        self,
        race: Race,
        space: Space,
        prior: Prior,
        acquisition: Acquisition,
        rng: np.random.Generator,
        earlier: Belief | None = None,
    ) -> None:
        record, all_points = race.record, race.record.points
        self._acquisition, self._varying = acquisition, space.cell_widths < 1
        self.warp = Warp(record)
        self.feasibility = Feasibility(space, all_points, record.failed)
        values = np.where(record.placed[:, None], self.warp.values, np.nan)
        self._aims, leaders = Aims(record, space, rng), record.leaders()
        self.rows = choose_rows(values, record.leader(), rng, self._aims)
        rows, groups = np.nonzero(np.isfinite(values[self.rows]))
        self.preference = Preference(record, space, prior)
        self._terms = RegretTerms(prior, all_points[self.rows])
        self._std_share = np.interp(prior.coverage, [0, 1], [STD_SHARE, COVERED_STD_SHARE])
        self._min_distance = MIN_DISTANCE * prior.coverage
        points = self.inputs(all_points[self.rows])
        residuals = values[self.rows[rows], groups] - self._expected(points)[rows]
        data = Observations(points, rows, groups, residuals, prior.coverage)

        self._n_values_at_fit: int = int(np.isfinite(values).sum())
        if earlier and self._n_values_at_fit < REFIT_GROWTH * earlier._n_values_at_fit:
            kernel, self._n_values_at_fit = earlier.posterior.kernel, earlier._n_values_at_fit
        else:
            start = earlier.posterior.kernel if earlier else None
            kernel = fit_kernel(data, space.ordered[self._varying], start)
        self.posterior: Posterior = Posterior(kernel, data, race.group_scales())

        # With one group nothing is raced, and the incumbent is the best smoothed score.
        own = np.arange(len(points)) if len(record.groups) > 1 else np.full(len(points), NEW)
        self.means = self.predict(points, own).mean
        self.merits = self._aims.merits(self.means, self.rows)
        left_out = np.setdiff1d(np.array(leaders, np.intp), self.rows)
        rows, means = (
            np.append(self.rows, left_out),
            [*self.means, *self.warp.values[left_out].mean(axis=1)],
        )
        # A proposal has to beat its like. If it does, it gets a slow run in turn.
        is_rival = [not record.rows[row].is_slow_run for row in rows]
        self._incumbents = self._aims.incumbents(np.array(means)[is_rival], rows[is_rival])[:, None]
        self._log_chances = WeakKeyDictionary[Forecast, Floats]()

    def inputs(self, points: Floats) -> Floats:
        """The process's coordinates, and then the terms that the prior adds to its trend.

        An inactive column sits at mid-range; its parent already sets the point apart.
        """
        return np.hstack([np.nan_to_num(points[:, self._varying], nan=0.5), self._terms(points)])

    def _expected(self, inputs: Floats) -> Floats:
        """The prior mean of the process."""
        return np.asarray(-inputs[:, self._varying.sum()] / WEIGHT_SPREAD)

    def predict(self, inputs: Floats, rows: Indices) -> Forecast:
        forecast = Forecast(self.posterior, inputs, rows)
        forecast.mean += self._expected(inputs)
        return forecast

    def forecast(self, points: Floats) -> Forecast:
        """For points that have not been tried."""
        return self.predict(self.inputs(points), np.full(len(points), NEW))

    def log_acquisition(self, forecast: Forecast) -> Floats:
        logs = self._acquisition(forecast.mean - self._incumbents, self._std_share * forecast.std)
        logs = np.asarray(np.logaddexp.reduce(logs + self._log_chances_of(forecast)))
        if self._min_distance:
            d = self._varying.sum()
            nearest = cdist(forecast.points[:, :d], forecast.seen_points[:, :d]).min(axis=1)
            crowding = np.log(np.clip(nearest / self._min_distance, 1e-6, 1))
            logs += np.where(forecast.rows == NEW, CROWDING_POWER * crowding, 0)
        return logs

    def _log_chances_of(self, forecast: Forecast) -> Floats:
        """That its points meet each aim. A row's own scores say more of that than a model."""
        if forecast not in self._log_chances:
            modelled = self._aims.log_chances_at(forecast.points[:, : self._varying.sum()])
            measured = self._aims.log_chances_of_rows[:, self.rows[forecast.rows]]
            self._log_chances[forecast] = np.where(forecast.rows == NEW, modelled, measured)
        return self._log_chances[forecast]

    def rate(self, points: Floats) -> Floats:
        """The log acquisition of new points, less where fits cost much or tend to fail."""
        weights = self.preference.log_weight(points) + self.feasibility.log_weight(points)
        return self.log_acquisition(self.forecast(points)) + weights


def choose_rows(
    values: Floats, leader: int | None, rng: np.random.Generator, aims: Aims
) -> Indices:
    """All rows, or as many of the best, the latest and random ones as keep the cost bounded."""
    counts = np.isfinite(values).sum(axis=1)
    rows = np.flatnonzero(counts)
    if counts.sum() <= MAX_OBSERVATIONS:
        return rows
    merits = aims.merits(np.nanmean(values[rows], axis=1), rows)
    rank = np.argsort(np.argsort(-merits, kind="stable"))
    age = np.arange(len(rows))[::-1]
    # The best rows saw the most groups, so fewer of them make an equal share.
    turn = np.min([rank * np.sqrt(values.shape[1]), age, rng.permutation(age)], axis=0)
    turn[rows == leader] = -1
    rows = rows[np.argsort(turn, kind="stable")]
    return np.asarray(np.sort(rows[np.cumsum(counts[rows]) <= MAX_OBSERVATIONS]))
