"""GP search: each fit goes to the new or paused point whose mean promises most."""

from collections.abc import Callable, Hashable

import numpy as np

from skhpo._arrays import Floats
from skhpo._space import Space
from skhpo._strategy.gp.acquisition import Acquisition, make_acquisition
from skhpo._strategy.gp.belief import Belief
from skhpo._strategy.gp.maximize import explore
from skhpo._strategy.gp.process import NEW, Forecast
from skhpo._strategy.history import History, Look
from skhpo._strategy.model_based import ModelBasedStrategy, SearchOptions

N_STARTS = 5
GENERATION = 96
COST_POWER = 0.75  # an offer's acquisition is divided by this power of the stages that it lacks


def gp_strategy(
    space: Space, options: SearchOptions, *, acquisition: str, xi: float, kappa: float
) -> ModelBasedStrategy:
    """The strategy of `GPBayesSearchCV`."""
    promise = make_acquisition(acquisition, xi=xi, kappa=kappa)
    return ModelBasedStrategy(space, options, GPPolicy(space, promise, options.seed))


class GPPolicy:
    """Rates paused rows and new points alike: by acquisition, less for each stage they lack."""

    growth = 0.25  # more than TPE's, as the process foresees what the picks of a round will tell

    def __init__(self, space: Space, acquisition: Acquisition, seed: int) -> None:
        self.space, self.acquisition = space, acquisition
        self._rng = np.random.default_rng([seed, 1])
        self._belief: Belief | None = None

    def plan(self, history: History, n_looks: int, min_new: int) -> list[Look]:
        if (self.space.cell_widths == 1).all():
            return []
        belief = self._belief = Belief(history, self.acquisition, self._rng, self._belief)
        starts = history.points[belief.rows[np.argsort(-belief.means, kind="stable")[:N_STARTS]]]
        pool = explore(self.space, belief.worth, starts, max(GENERATION, 4 * n_looks), self._rng)
        paused = np.flatnonzero(history.paused[belief.rows])
        forecast = Forecast(
            belief.posterior,
            belief.inputs(np.vstack([history.points[belief.rows[paused]], pool])),
            np.append(paused, np.full(len(pool), NEW)),
        )
        index_of = {row: index for index, row in enumerate(belief.rows.tolist())}
        for row, stage in np.argwhere(history.pending).tolist():
            forecast.expect(belief.inputs(history.points[row]), index_of.get(row, NEW), stage)
        safety = belief.feasibility.log_weight(pool)
        offers = _Offers(history, belief.rows[paused].tolist(), pool, safety)
        return _fill_round(offers, forecast, belief.promise, n_looks, min_new)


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
