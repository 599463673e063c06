"""What a proposal aims at, where a search has limits or several objectives.

An *aim* is a set of bounds, within which the first objective is to be as high as possible. Limits
alone make one aim, and a point's promise is weighted by its chance to meet it (Gardner et al.,
2014). Further objectives make many aims, each with other lower bounds on them, as in the
epsilon-constraint method. The mean of a point's expected improvements over evenly spread aims is
its expected gain in hypervolume (Emmerich, Giannakoglou and Naujoks, 2006).
"""

import numpy as np
from scipy.special import log_ndtr
from scipy.stats import qmc

from skhpo._arrays import Floats, Indices, Mask
from skhpo._results.record import Record
from skhpo._space import Space
from skhpo._strategy.gp.process import NEW, Forecast, Observations, Posterior, fit_kernel

MAX_ROWS = 100  # the latest rows are modelled, which bounds the cost of a round
# All set by hand, and checked on recorded searches with the time of a fit as the second metric.
RIDGE = 0.03  # on the slopes of the trend
LEAST_SPREAD = 0.1  # around it, as a share of the rows' spread
N_AIMS = 32  # for each further objective
REACH = 0.1  # aims go this share of an objective's range beyond the best value so far
FLOOR_QUANTILE = 0.25  # this share of the rows are too poor to be a gain under any aim
# Below the first, a chance counts with this power. Once little is left to gain within the limits,
# the far better scores outside would otherwise make up for the remotest chance.
SLIM_CHANCE, SLIM_POWER = 0.05, 4
LEAST_CHANCE = 1e-12  # keeps the logs of the rows' chances finite


class GaugeModel:
    """The rows' means of one gauge: a linear trend, and a Gaussian process on what it leaves.

    The log of a size or a time is often nearly linear. The process alone, whose priors suit
    scores, would take many rows to learn that.
    """

    def __init__(self, means: Floats, points: Floats, ordered: Mask) -> None:
        rows = np.flatnonzero(np.isfinite(means))[-MAX_ROWS:]
        means, self._ordered = means[rows], ordered
        self._level, terms = means.mean(), self._terms(points[rows])
        solver = np.linalg.solve(terms.T @ terms + RIDGE * np.eye(terms.shape[1]), terms.T)
        self._slopes = solver @ (means - self._level)
        residuals = means - self._level - terms @ self._slopes
        left_out = residuals / (1 - np.einsum("nd,dn->n", terms, solver))
        self._spread = max(np.sqrt(np.mean(left_out**2)), LEAST_SPREAD * means.std(), 1e-6)
        order = np.arange(len(rows))
        data = Observations(points[rows], order, 0 * order, residuals / self._spread)
        self._posterior = Posterior(fit_kernel(data, ordered, None), data, np.ones(1))

    def _terms(self, points: Floats) -> Floats:
        return np.column_stack([np.ones(len(points)), points[:, self._ordered] - 0.5])

    def log_chances(self, points: Floats, low: Floats, high: float = np.inf) -> Floats:
        """Of lying between each of the `low` bounds and `high`, shape (n_bounds, n_points)."""
        forecast = Forecast(self._posterior, points, np.full(len(points), NEW))
        trend = self._level + self._terms(points) @ self._slopes
        mean, std = trend + self._spread * forecast.mean, self._spread * forecast.std
        return np.asarray(log_ndtr((mean - low[:, None]) / std) + log_ndtr((high - mean) / std))


class Aims:
    """The aims of one round. Without limits or further objectives there is one, which all meet.

    Attributes
    ----------
    met : ndarray of shape (n_aims, n_rows)
        Whether each row's estimates meet each aim.
    log_chances_of_rows : ndarray of shape (n_aims, n_rows)
        The log probability that its means over all splits do.
    """

    def __init__(self, record: Record, space: Space, rng: np.random.Generator) -> None:
        self._standings = standings = record.standings()
        self._varying, self._complete = space.cell_widths < 1, record.complete & ~record.barred
        self._models: list[tuple[GaugeModel, Floats, float]] = []
        self.met, chances = standings.within[None], standings.chances[None]
        bounded = [(gauge, np.array([low]), high) for gauge, low, high in standings.limited]
        if traded := standings.traded:
            shares = qmc.Halton(len(traded), rng=rng).random(N_AIMS * len(traded))
            for gauge, share in zip(traded, shares.T, strict=True):
                worst, best = np.nanmin(gauge.means), np.nanmax(gauge.means)
                lows = worst + (1 + REACH) * (best - worst) * share - 1e-6
                self.met = self.met & (gauge.means >= lows[:, None])
                chances = chances * gauge.chances_above(lows)
                bounded.append((gauge, lows, np.inf))
        self.log_chances_of_rows = np.log(np.maximum(chances, LEAST_CHANCE))
        ordered = space.ordered[self._varying]
        for gauge, lows, high in bounded if self._varying.any() else ():
            if not np.isfinite(gauge.means[record.placed]).any():
                continue
            model = GaugeModel(
                np.where(record.placed, gauge.means, np.nan), self._inputs(record.points), ordered
            )
            self._models.append((model, lows, high))

    def _inputs(self, points: Floats) -> Floats:
        return np.nan_to_num(points[:, self._varying], nan=0.5)

    def log_chances(self, points: Floats) -> Floats:
        """That points which have not been tried meet each aim, shape (n_aims, n_points)."""
        return self.log_chances_at(self._inputs(points))

    def log_chances_at(self, inputs: Floats) -> Floats:
        """The same for the coordinates of a Gaussian process."""
        logs = np.zeros((len(self.met), len(inputs)))
        for model, lows, high in self._models:
            logs += model.log_chances(inputs, lows, high)
        return np.asarray(logs + (SLIM_POWER - 1) * np.minimum(logs - np.log(SLIM_CHANCE), 0))

    def bars(self, scores: Floats, rows: Indices, counted: Mask) -> Floats:
        """For each aim, the best of the `scores` of `rows` that meet it and are `counted`."""
        return np.asarray(np.where(self.met[:, rows] & counted, scores, -np.inf).max(axis=1))

    def incumbents(self, scores: Floats, rows: Indices) -> Floats:
        """For each aim, the score to beat: that of the best complete row that meets it."""
        complete = self._complete[rows]
        bars = self.bars(scores, rows, complete if complete.any() else ~complete)
        if np.isfinite(bars).all():
            return bars
        # Where none does, any row that is not among the poorest is a gain.
        least = min(
            np.quantile(scores, FLOOR_QUANTILE), bars.min(where=bars > -np.inf, initial=np.inf)
        )
        return np.maximum(bars, least)

    def merits(self, scores: Floats, rows: Indices) -> Floats:
        """The `scores` of `rows`, changed so that they rank the rows as the aims do.

        With several aims, a row counts by its gap to the best in the aim that suits it most.
        """
        if len(self.met) > 1:
            bars = self.bars(scores, rows, np.isfinite(scores))
            bars = np.where(self.met[:, rows], bars[:, None], np.nanmax(scores))
            scores = scores - bars.min(axis=0)
        return self._standings.demote(scores, rows)
