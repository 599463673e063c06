"""The two searches that propose candidates from a model of the scores."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from os import PathLike
from typing import Any

import numpy as np

from skhpo._search.base import FoldSearchCV
from skhpo._search.docs import with_shared_docs
from skhpo._search.plan import Plan, Setting
from skhpo._sklearn import Interval, StrOptions
from skhpo._space import Space
from skhpo._split import is_time_ordered
from skhpo._strategy.gp_search import gp_strategy
from skhpo._strategy.model_based import SearchOptions
from skhpo._strategy.table import Strategy
from skhpo._strategy.tpe_search import tpe_strategy

COUNT = Interval(Integral, 1, None, closed="left")


class ModelBasedSearchCV(FoldSearchCV):
    _parameter_constraints: dict[str, Any] = {
        **FoldSearchCV._parameter_constraints,
        "param_distributions": [Mapping, list, tuple],
        "n_iter": [COUNT],
        "n_initial": [COUNT, StrOptions({"auto"})],
        "initial_params": [Mapping, list, tuple, None],
        "fits_per_round": [COUNT, StrOptions({"auto"})],
        "patience": [COUNT, None],
    }

    @abstractmethod
    def _strategy(self, space: Space, options: SearchOptions) -> Strategy: ...

    def _plan(self, setting: Setting) -> Plan:
        space = Space(self.param_distributions, self.constraint)
        splits = setting.draw_splits(self.cv)
        options = SearchOptions(
            n_iter=self.n_iter,
            n_initial=self.n_initial,
            initial_params=self.initial_params,
            fits_per_round=self.fits_per_round,
            patience=self.patience,
            racing=self._races(),
            time_ordered=is_time_ordered(self.cv),
            train_sizes=tuple(len(split.train) for split in splits),
            seed=setting.proposal_seed,
        )
        return Plan(self._strategy(space, options), splits, space.alternatives, self.n_iter)


@with_shared_docs()
class GPBayesSearchCV(ModelBasedSearchCV):
    """Bayesian optimisation with a Gaussian process.

    Parameters
    ----------
    <options>

    Attributes
    ----------
    <attributes>
    """

    _parameter_constraints: dict[str, Any] = {
        **ModelBasedSearchCV._parameter_constraints,
        "acquisition": [StrOptions({"ei", "pi", "ucb"})],
        "xi": [Interval(Real, 0, None, closed="left")],
        "kappa": [Interval(Real, 0, None, closed="left")],
    }

    def __init__(
        self,
        estimator: Any,
        param_distributions: Any,
        *,
        n_iter: int = 60,
        n_initial: int | str = "auto",
        initial_params: Any = None,
        fits_per_round: int | str = "auto",
        patience: int | None = None,
        racing: bool | str = "auto",
        acquisition: str = "ei",
        xi: float = 0.0,
        kappa: float = 2.0,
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

    def _strategy(self, space: Space, options: SearchOptions) -> Strategy:
        return gp_strategy(
            space, options, acquisition=self.acquisition, xi=self.xi, kappa=self.kappa
        )


@with_shared_docs()
class TPESearchCV(ModelBasedSearchCV):
    """Search with the tree-structured Parzen estimator.

    Parameters
    ----------
    <options>

    Attributes
    ----------
    <attributes>
    """

    _parameter_constraints: dict[str, Any] = {
        **ModelBasedSearchCV._parameter_constraints,
        "gamma": [Interval(Real, 0, 1, closed="neither")],
    }

    def __init__(
        self,
        estimator: Any,
        param_distributions: Any,
        *,
        n_iter: int = 60,
        n_initial: int | str = "auto",
        initial_params: Any = None,
        fits_per_round: int | str = "auto",
        patience: int | None = None,
        racing: bool | str = "auto",
        gamma: float = 0.15,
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

    def _strategy(self, space: Space, options: SearchOptions) -> Strategy:
        return tpe_strategy(space, options, gamma=self.gamma)
