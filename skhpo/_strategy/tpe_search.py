"""TPE with racing: resume the rows that may beat the leader, and propose the rest."""

import math

import numpy as np

from skhpo._space import Space
from skhpo._strategy import tpe
from skhpo._strategy.history import History, Look
from skhpo._strategy.model_based import ModelBasedStrategy, SearchOptions
from skhpo._strategy.racing import standings

RESUME_CHANCE = 0.2
BOLD = 1.0
CAUTION = 0.0


def tpe_strategy(space: Space, options: SearchOptions, *, gamma: float) -> ModelBasedStrategy:
    """The strategy of `TPESearchCV`."""
    return ModelBasedStrategy(space, options, TPEPolicy(gamma, options.seed))


class TPEPolicy:
    """Gives a round's fits first to paused contenders, and what is left to new points."""

    def __init__(self, gamma: float, seed: int) -> None:
        self.gamma = gamma
        self._rng = np.random.default_rng([seed, 1])

    def plan(self, history: History, n_looks: int, min_new: int) -> list[Look]:
        race = standings(history.scores)
        looks: list[Look] = []
        if (leader := history.leader()) is not None:
            chances = race.chances(race.means[leader])
            rows = np.flatnonzero(history.paused & (chances > RESUME_CHANCE))
            if race.degrees_of_freedom <= 0:
                rows = rows[np.argsort(-race.means[rows], kind="stable")[:1]]
            for row in rows[np.argsort(-chances[rows], kind="stable")[:n_looks]].tolist():
                # The likelier a row is to need all its stages, the more it gets at once.
                stages = history.stages_left(row)
                n_stages = math.ceil(chances[row] ** BOLD * len(stages))
                looks += [Look(row, stage) for stage in stages[:n_stages]]
        looks = looks[: n_looks - min_new]
        points = tpe.propose(
            history.space,
            history.points,
            race.means - CAUTION * np.nan_to_num(race.errors, posinf=0),
            n_looks - len(looks),
            self._rng,
            taken=history.taken,
            gamma=self.gamma,
        )
        return looks + [
            Look(None, (len(history) + i) % history.n_stages, point)
            for i, point in enumerate(points)
        ]
