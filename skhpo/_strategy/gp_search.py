"""GP search: each fit goes to the new or paused point whose mean promises most."""

from collections.abc import Callable, Hashable

import numpy as np

from skhpo._space import Space
from skhpo._strategy.acquisition import Acquisition, make_acquisition
from skhpo._strategy.feasibility import Feasibility
from skhpo._strategy.gp import NEW, Forecast, Indices, Kernel, Observations, Posterior, fit_kernel
from skhpo._strategy.history import Floats, History, Look
from skhpo._strategy.maximize import explore
from skhpo._strategy.model_based import ModelBasedStrategy, SearchOptions
from skhpo._strategy.warping import warp

MAX_OBSERVATIONS = 200
REFIT_GROWTH = 1.15
N_STARTS = 5
GENERATION = 96
# A stationary process overrates what it does not know, once the warp has flattened the poor side.
DOUBT = 0.8
COST_POWER = 0.75


def gp_strategy(
    space: Space, options: SearchOptions, *, acquisition: str, xi: float, kappa: float
) -> ModelBasedStrategy:
    """The strategy of `GPBayesSearchCV`."""
    promise = make_acquisition(acquisition, xi=xi, kappa=kappa)
    return ModelBasedStrategy(space, options, GPPolicy(space, promise, options.seed))


class GPPolicy:
    """Rates paused rows and new points alike: by acquisition, less for each stage they lack."""

    def __init__(self, space: Space, acquisition: Acquisition, seed: int) -> None:
        self.space, self.acquisition = space, acquisition
        self._rng = np.random.default_rng([seed, 1])
        self._varying = space.cell_widths < 1
        self._kernel: Kernel | None = None
        self._n_at_last_fit = 0

    def plan(self, history: History, n_looks: int, min_new: int) -> list[Look]:
        if not self._varying.any():
            return []
        modelled, posterior = self._model(history)
        # With one stage nothing is raced, and the incumbent is the best smoothed score.
        rows = np.arange(len(modelled)) if history.n_stages > 1 else np.full(len(modelled), NEW)
        means = Forecast(posterior, posterior.data.points, rows).mean
        complete = np.isfinite(history.scores[modelled]).all(axis=1)
        incumbent = means[complete].max() if complete.any() else means.max()
        feasibility = Feasibility(self.space, history.points, history.failed)

        def promise(forecast: Forecast) -> Floats:
            return self.acquisition(forecast.mean - incumbent, DOUBT * forecast.std)

        def worth(points: Floats) -> Floats:
            forecast = Forecast(posterior, self._inputs(points), np.full(len(points), NEW))
            return promise(forecast) + feasibility.log_weight(points)

        starts = history.points[modelled[np.argsort(-means, kind="stable")[:N_STARTS]]]
        pool = explore(self.space, worth, starts, max(GENERATION, 4 * n_looks), self._rng)
        paused = np.flatnonzero(history.paused[modelled])
        forecast = Forecast(
            posterior,
            np.vstack([posterior.data.points[paused], self._inputs(pool)]),
            np.append(paused, np.full(len(pool), NEW)),
        )
        index_of = {row: index for index, row in enumerate(modelled.tolist())}
        for row, stage in np.argwhere(history.pending).tolist():
            forecast.expect(self._inputs(history.points[row]), index_of.get(row, NEW), stage)
        offers = _Offers(history, modelled[paused].tolist(), pool, feasibility.log_weight(pool))
        return _fill_round(offers, forecast, promise, n_looks, min_new)

    def _inputs(self, points: Floats) -> Floats:
        """An inactive column sits at mid-range; its parent already sets the point apart."""
        return np.nan_to_num(points[..., self._varying], nan=0.5)

    def _model(self, history: History) -> tuple[Indices, Posterior]:
        """The rows that are modelled, and the posterior."""
        values = warp(history)
        modelled = self._choose_rows(values, history.leader())
        rows, stages = np.nonzero(np.isfinite(values[modelled]))
        points = self._inputs(history.points[modelled])
        data = Observations(points, rows, stages, values[modelled[rows], stages])
        n_values = int(np.isfinite(values).sum())
        if self._kernel is None or n_values >= REFIT_GROWTH * self._n_at_last_fit:
            self._kernel = fit_kernel(data, self.space.ordered[self._varying], self._kernel)
            self._n_at_last_fit = n_values
        return modelled, Posterior(self._kernel, data, history.scales / history.n_stages)

    def _choose_rows(self, values: Floats, leader: int | None) -> Indices:
        """All rows, or as many of the best, the latest and random ones as keep the cost bounded."""
        counts = np.isfinite(values).sum(axis=1)
        rows = np.flatnonzero(counts)
        if counts.sum() <= MAX_OBSERVATIONS:
            return rows
        rank = np.argsort(np.argsort(-np.nanmean(values[rows], axis=1), kind="stable"))
        age = np.arange(len(rows))[::-1]
        # The best rows saw the most stages, so fewer of them make an equal share.
        turn = np.min([rank * np.sqrt(values.shape[1]), age, self._rng.permutation(age)], axis=0)
        turn[rows == leader] = -1
        rows = rows[np.argsort(turn, kind="stable")]
        return np.sort(rows[np.cumsum(counts[rows]) <= MAX_OBSERVATIONS])


class _Offers:
    """The paused rows and then the new points, each with a handicap on its log acquisition."""

    def __init__(self, history: History, rows: list[int], pool: Floats, safety: Floats) -> None:
        self.history, self.rows, self.pool = history, rows, pool
        self.stages = [history.stages_left(row) for row in rows]
        self.chosen: set[Hashable] = set()
        lacking = [len(stages) for stages in self.stages] + [history.n_stages] * len(pool)
        self.handicap = COST_POWER * np.log(lacking) - np.append(np.zeros(len(rows)), safety)

    def take(self, index: int) -> Look | None:
        """The look on offer at `index`; None for a point that is taken or not allowed."""
        self.handicap[index] = np.inf
        if index < len(self.rows):
            stage, *self.stages[index] = self.stages[index]
            if self.stages[index]:
                self.handicap[index] = COST_POWER * np.log(len(self.stages[index]))
            return Look(self.rows[index], stage)
        point, history = self.pool[index - len(self.rows)], self.history
        if (key := history.space.new_key(point, history.taken, self.chosen)) is None:
            return None
        self.chosen.add(key)
        return Look(None, history.first_stage(len(self.chosen) - 1), point)


def _fill_round(
    offers: _Offers,
    forecast: Forecast,
    promise: Callable[[Forecast], Floats],
    n_looks: int,
    min_new: int,
) -> list[Look]:
    """Take the best offer again and again. Each lowers the variance near it, for diversity."""
    looks: list[Look] = []
    promises = promise(forecast)
    while True:
        if len(looks) - len(offers.chosen) >= n_looks - min_new:
            offers.handicap[: len(offers.rows)] = np.inf
        best = int(np.argmax(promises - offers.handicap))
        if offers.handicap[best] == np.inf:
            return looks
        if (look := offers.take(best)) is not None:
            looks.append(look)
            if len(looks) == n_looks:
                return looks
            forecast.expect(forecast.points[best], forecast.rows[best], look.stage)
            promises = promise(forecast)
