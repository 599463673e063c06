"""Grid search as a blocked experiment."""

from collections.abc import Callable, Mapping
from numbers import Integral
from os import PathLike
from typing import Any

import numpy as np

from skhpo._evaluation.jobs import Split
from skhpo._search.base import FoldSearchCV
from skhpo._search.design import draw_design
from skhpo._search.docs import with_shared_docs
from skhpo._search.plan import Plan, Setting
from skhpo._sklearn import Interval
from skhpo._space import expand_grid
from skhpo._space.parsing import parse
from skhpo._strategy.grid import GridStrategy


@with_shared_docs()
class BlockedGridSearchCV(FoldSearchCV):
    """Exhaustive search in which every setting sees the same folds and the same learner seeds.

    Parameters
    ----------
    estimator : estimator
        The estimator or pipeline to tune.
    param_grid : dict or list of dicts
        The values to try, by parameter name.
    <options>

    Attributes
    ----------
    <attributes>
    """

    _parameter_constraints: dict[str, Any] = {
        **FoldSearchCV._parameter_constraints,
        "param_grid": [Mapping, list, tuple],
        "n_partitions": [Interval(Integral, 1, None, closed="left"), None],
        "n_seeds": [Interval(Integral, 1, None, closed="left"), None],
    }

    def __init__(
        self,
        estimator: Any,
        param_grid: Any,
        *,
        n_partitions: int | None = None,
        n_seeds: int | None = None,
        racing: bool | str = False,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: bool | str | Callable[[dict[str, Any]], int] = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        error_score: float | str = np.nan,
        return_train_score: bool = False,
        random_state: int | np.random.RandomState | None = None,
        constraint: Callable[[dict[str, Any]], bool] | None = None,
        rank_by: str | None = None,
        max_time: float | None = None,
        journal: str | PathLike[str] | None = None,
    ) -> None:
        self._store_options(locals())

    def _plan(self, setting: Setting) -> Plan:
        grid = expand_grid(self.param_grid, self.constraint)
        design = draw_design(
            self.cv,
            setting.X,
            setting.y,
            setting.split_params,
            classifier=setting.classifier,
            n_partitions=self.n_partitions,
            n_seeds=self.n_seeds,
            seed=setting.partition_seed,
            learner_seed=setting.learner_seed,
        )
        splits = [
            Split(train, test, seed, design.overrides_seeds)
            for (train, test), seed in zip(design.folds, design.learner_seeds, strict=True)
        ]
        racing = self._races()
        strategy = GridStrategy(grid.params, racing=racing, order=design.racing_order.tolist())
        alternatives = parse(self.param_grid, grid=True)
        return Plan(strategy, splits, alternatives, len(grid.params), many_rounds=racing)
