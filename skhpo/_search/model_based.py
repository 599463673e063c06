"""The two searches that propose candidates from a model of the scores."""

import warnings
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from numbers import Real
from os import PathLike
from typing import Any

import numpy as np

from skhpo._evaluation.workers.pool import count_own_workers
from skhpo._search.base import COUNT, FoldSearchCV
from skhpo._search.continuing.warm_start import WarmStartMixin
from skhpo._search.docs import with_shared_docs
from skhpo._search.planning.initial_params import locate_initial_params
from skhpo._search.planning.plan import Plan
from skhpo._search.planning.priors import LearnerPrior, count_features, final_learners
from skhpo._search.planning.splits import Inputs
from skhpo._search.running.slow_run_pace import SlowRunPace
from skhpo._sklearn import Interval, StrOptions
from skhpo._space import Space
from skhpo._strategy.design import StartOptions
from skhpo._strategy.gp.acquisition import make_acquisition
from skhpo._strategy.gp.policy import GPPolicy
from skhpo._strategy.model_based import ModelBasedStrategy, Policy, SearchOptions
from skhpo._strategy.racing import Race, strided_groups
from skhpo._strategy.tpe.policy import TPEPolicy

SHARED = """
estimator : estimator
    The estimator or pipeline to tune.
param_distributions : dict, list of dicts or "auto", default="auto"
    Choices, distributions or dimensions, by parameter name. Several dicts share one budget.
    "auto" is the estimator's :func:`default_space`.
n_iter : int, default=60
    The number of distinct candidates; fewer only if the space runs out or a stop rule fires.
n_initial : int or "auto", default="auto"
    How many of them are quasi-random, `initial_params` included. "auto" starts a known learner
    from settings that are good on most data, and any other with 10 points, beginning in the middle
    of every range. Each of several alternatives gets two to five of its own.
initial_params : dict or list of dicts, default=None
    Candidates to evaluate first, on all splits. What a dict leaves out keeps the estimator's own
    value, so `{}` is the estimator as it is. A value outside its range is evaluated as given.
warm_start : bool, default=False
    Keep the splits and rows of the last `fit`, or of the latest search in the `journal`, and go on
    to `n_iter` rows. The space may have changed, but not the data. See :doc:`/watching`.
fits_per_round : int or "auto", default="auto"
    How many fits are planned at once; spare workers run likely further ones. "auto" starts small
    and grows with the fits made so far. A seeded result depends on this value, but never on
    `n_jobs`. See :doc:`/workers`.
patience : int, default=None
    Stop after this many candidates without a new leader, counted from the end of the start.
racing : bool or "auto", default="auto"
    Give further splits only to candidates that may still win. "auto" is on unless `refit` is a
    callable, or the splits are time-ordered and disagree about the first four candidates.
"""


def _warn_of_idle_workers(size: int, n_workers: int) -> None:
    if n_workers > 2 * size:
        warnings.warn(
            f"Most of the {n_workers} workers will idle or run guesses, as a round has about "
            f"{size} fits. Set fits_per_round={n_workers} to plan for them all, at the price of "
            "somewhat more fits.",
            stacklevel=5,
        )


class ModelBasedSearchCV(WarmStartMixin, FoldSearchCV):
    """What GP and TPE share. A subclass supplies the model."""

    _parameter_constraints: dict[str, Any] = {
        **FoldSearchCV._parameter_constraints,
        "param_distributions": [Mapping, list, tuple, StrOptions({"auto"})],
        "rank_by": [str, list, tuple, None],
        "n_iter": [COUNT],
        "n_initial": [COUNT, StrOptions({"auto"})],
        "initial_params": [Mapping, list, tuple, None],
        "warm_start": ["boolean"],
        "fits_per_round": [COUNT, StrOptions({"auto"})],
        "patience": [COUNT, None],
    }

    @abstractmethod
    def _policy(self, race: Race, seed: int) -> Policy: ...

    def _plan(self, inputs: Inputs) -> Plan:
        self._space, splits = Space(inputs.searched, self.constraint), inputs.splits()
        record = inputs.record(splits)
        groups = strided_groups(len(splits)) if self._races() else record.groups
        race = Race(record, groups, in_order=False)
        n_rows = int(np.mean([len(split.train) for split in splits]))
        self._prior = LearnerPrior(self.estimator, self._space, n_rows, count_features(inputs.X))
        n_workers = count_own_workers(self.n_jobs)
        # Without a seed or a journal there is no result to repeat, so rounds may suit the workers.
        adapts = self.fits_per_round == "auto" and self.random_state is None and not self.journal
        start = StartOptions(
            n_initial=None if self.n_initial == "auto" else self.n_initial,
            given=locate_initial_params(self, self._space),
            families=[
                choice
                for number in range(len(self._space.alternatives))
                for choice, _, _ in final_learners(self.estimator, self._space, number)
            ],
            prior=self._prior,
            seed=inputs.proposal_seed,
        )
        options = SearchOptions(
            n_iter=self.n_iter,
            start=start,
            fits_per_round=self.fits_per_round,
            patience=self.patience,
            probes_splits=self.racing == "auto" and self._races() and record.time_ordered,
            n_workers=n_workers if adapts else 1,
        )
        strategy = ModelBasedStrategy(race, self._space, options, self._policy(race, start.seed))
        if not adapts:
            _warn_of_idle_workers(strategy.usual_round_size(), n_workers)
        pace = partial(SlowRunPace, strategy.slow_runs, strategy.progress, len(splits))
        return Plan(strategy, record, splits, self.n_iter, needs_work=True, pace=pace)


@with_shared_docs(shared=SHARED)
class GPBayesSearchCV(ModelBasedSearchCV):
    """Bayesian optimisation with a Gaussian process, one fold at a time.

    The process models the score of single folds. Each fit goes to the new or paused candidate
    whose mean over all folds promises most. See :doc:`/racing`.

    Parameters
    ----------
    <shared>
    acquisition : {"ei", "pi", "ucb"}, default="ei"
        Expected improvement, probability of improvement, or upper confidence bound.
    xi : float, default=0.0
        For "ei" and "pi", the least gain that counts as an improvement, in standard deviations of
        the transformed scores. Larger values explore more.
    kappa : float, default=2.0
        For "ucb", how many posterior standard deviations are added to the mean.
    <options>

    Attributes
    ----------
    <attributes>

    References
    ----------
    Snoek, Larochelle and Adams (2012). Practical Bayesian optimization of machine learning
    algorithms. Advances in Neural Information Processing Systems 25.

    Swersky, Snoek and Adams (2013). Multi-task Bayesian optimization. Advances in Neural
    Information Processing Systems 26.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from skhpo import GPBayesSearchCV, Real
    >>> search = GPBayesSearchCV(
    ...     Ridge(), {"alpha": Real(1e-4, 100, log=True)}, n_iter=20, random_state=0
    ... )
    >>> round(float(search.fit(*load_diabetes(return_X_y=True)).best_score_), 2)
    0.48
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
        param_distributions: Any = "auto",
        *,
        n_iter: int = 60,
        n_initial: int | str = "auto",
        initial_params: Any = None,
        warm_start: bool = False,
        fits_per_round: int | str = "auto",
        patience: int | None = None,
        racing: bool | str = "auto",
        acquisition: str = "ei",
        xi: float = 0.0,
        kappa: float = 2.0,
        early_stopping: bool = True,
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
        rank_by: str | Sequence[str] | None = None,
        score_limits: Mapping[str, tuple[float | None, float | None]] | None = None,
        max_time: float | None = None,
        fit_timeout: float | None = None,
        callback: Callable[[dict[str, Any]], Any] | None = None,
        journal: str | PathLike[str] | None = None,
    ) -> None:
        self._store_options(locals())

    def _policy(self, race: Race, seed: int) -> Policy:
        acquisition = make_acquisition(self.acquisition, xi=self.xi, kappa=self.kappa)
        return GPPolicy(race, self._space, self._prior, acquisition, seed)


@with_shared_docs(shared=SHARED)
class TPESearchCV(ModelBasedSearchCV):
    """Search with the tree-structured Parzen estimator, one fold at a time.

    New candidates are drawn where good ones outnumber bad ones. A paused candidate gets further
    folds while it may beat the leader. See :doc:`/racing`.

    Parameters
    ----------
    <shared>
    gamma : float, default=0.15
        The share of candidates that count as good; at most 25 do. Among equal scores the earlier
        ranks higher, and one that ties with the worst is never good.
    <options>

    Attributes
    ----------
    <attributes>

    References
    ----------
    Bergstra, Bardenet, Bengio and Kégl (2011). Algorithms for hyper-parameter optimization.
    Advances in Neural Information Processing Systems 24.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from skhpo import Real, TPESearchCV
    >>> search = TPESearchCV(
    ...     Ridge(), {"alpha": Real(1e-4, 100, log=True)}, n_iter=20, random_state=0
    ... )
    >>> round(float(search.fit(*load_diabetes(return_X_y=True)).best_score_), 2)
    0.48
    """

    _parameter_constraints: dict[str, Any] = {
        **ModelBasedSearchCV._parameter_constraints,
        "gamma": [Interval(Real, 0, 1, closed="neither")],
    }

    def __init__(
        self,
        estimator: Any,
        param_distributions: Any = "auto",
        *,
        n_iter: int = 60,
        n_initial: int | str = "auto",
        initial_params: Any = None,
        warm_start: bool = False,
        fits_per_round: int | str = "auto",
        patience: int | None = None,
        racing: bool | str = "auto",
        gamma: float = 0.15,
        early_stopping: bool = True,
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
        rank_by: str | Sequence[str] | None = None,
        score_limits: Mapping[str, tuple[float | None, float | None]] | None = None,
        max_time: float | None = None,
        fit_timeout: float | None = None,
        callback: Callable[[dict[str, Any]], Any] | None = None,
        journal: str | PathLike[str] | None = None,
    ) -> None:
        self._store_options(locals())

    def _policy(self, race: Race, seed: int) -> Policy:
        return TPEPolicy(race, self._space, self._prior, self.gamma, seed)
