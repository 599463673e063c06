"""TPE with racing: resume the rows that may beat the leader, and propose the rest."""

import math

import numpy as np

from skhpo._arrays import Floats, Indices
from skhpo._space import Space
from skhpo._strategy.history import History, Look
from skhpo._strategy.model_based import ModelBasedStrategy, SearchOptions
from skhpo._strategy.racing import Standings, standings
from skhpo._strategy.tpe.proposals import propose

RESUME_CHANCE = 0.27
CAUTION = 0.5


def tpe_strategy(space: Space, options: SearchOptions, *, gamma: float) -> ModelBasedStrategy:
    """The strategy of `TPESearchCV`."""
    return ModelBasedStrategy(space, options, TPEPolicy(space, gamma, options.seed))


class TPEPolicy:
    """Gives a round's fits first to paused contenders, and what is left to new points."""

    growth = 0.17

    def __init__(self, space: Space, gamma: float, seed: int) -> None:
        self.space, self.gamma = space, gamma
        self._rng = np.random.default_rng([seed, 1])

    def plan(self, history: History, n_looks: int, min_new: int) -> list[Look]:
        race = standings(history.scores, history.scales)
        resumed = _resume(history, race, n_looks - min_new)
        known, scores = judge(history, race)
        points = propose(
            self.space,
            history.points[known],
            scores,
            n_looks - len(resumed),
            self._rng,
            taken=history.taken,
            gamma=self.gamma,
        )
        return resumed + [Look(None, history.first_stage(i), p) for i, p in enumerate(points)]


def judge(history: History, race: Standings) -> tuple[Indices, Floats]:
    """The rows that have a result, and the scores by which they are good or bad."""
    # Of two equal estimates, the better founded one should attract more.
    scores = race.means - CAUTION * np.nan_to_num(race.errors, posinf=0)
    known = np.flatnonzero(np.isfinite(scores) | history.failed)
    return known, scores[known]


def _resume(history: History, race: Standings, n_looks: int) -> list[Look]:
    """Further stages for the paused rows that are likeliest to beat the leader."""
    if (leader := history.leader()) is None:
        return []
    chances = race.chances(race.means[leader])
    rows = np.flatnonzero(history.paused & (chances > RESUME_CHANCE))
    # Until a second row has seen several stages, every chance is one half: try the best row.
    n_rows = n_looks if race.degrees_of_freedom else 1
    looks = []
    for row in rows[np.lexsort((-race.means[rows], -chances[rows]))[:n_rows]].tolist():
        # The likelier a row is to need all its stages, the more of them it gets at once.
        stages = history.stages_left(row)
        looks += [Look(row, stage) for stage in stages[: math.ceil(chances[row] * len(stages))]]
    return looks[:n_looks]
