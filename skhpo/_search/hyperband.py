"""Hyperband: many candidates on a little of the resource, and few on all of it."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from numbers import Integral
from os import PathLike
from typing import Any

import numpy as np
from sklearn.base import clone

from skhpo._arrays import Indices
from skhpo._evaluation.jobs import Continuation, Split
from skhpo._search.base import COUNT, FoldSearchCV
from skhpo._search.checks.failures import AllCandidatesFailed
from skhpo._search.docs import with_shared_docs
from skhpo._search.planning.plan import Plan
from skhpo._search.planning.priors import LearnerPrior, count_features
from skhpo._search.planning.resources import parameter_limits, row_limits
from skhpo._search.planning.splits import Inputs
from skhpo._search.planning.subsets import RowSubsets, encode_classes
from skhpo._search.running.completion_pace import CompletionPace
from skhpo._sklearn import Interval, StrOptions
from skhpo._space import Dimension, Space
from skhpo._split.inspection import is_time_ordered, time_ranks
from skhpo._strategy.hyperband.adaptive import AdaptiveStrategy
from skhpo._strategy.hyperband.brackets import schedule_of
from skhpo._strategy.hyperband.candidates import Candidates
from skhpo._strategy.hyperband.fixed import FixedStrategy
from skhpo._strategy.hyperband.sampler import Sampler
from skhpo._strategy.prior import Prior
from skhpo._strategy.racing import Race, strided_groups

ROWS = "n_samples"


@with_shared_docs()
class HyperbandSearchCV(FoldSearchCV):
    """Try many candidates on a little of a resource, and give all of it to the best few.

    A *bracket* starts a field of candidates on its first *rung*, and promotes the best third to
    a rung with three times the resource, until the resource is full. Later brackets start fewer
    candidates on higher rungs, in case the low ones mislead. :func:`hyperband_schedule` shows them.
    By default the brackets run at once, and their rungs are sized by what they cost and tell.

    Parameters
    ----------
    estimator : estimator
        The estimator or pipeline to tune.
    param_distributions : dict, list of dicts or "auto", default="auto"
        Choices, distributions or dimensions, by parameter name. "auto" is the estimator's
        :func:`default_space`, less the resource.
    resource : str, default="n_samples"
        Training rows, or an integer parameter such as `"n_estimators"` or `"model__max_iter"`.
        Subsets of rows are nested, stratified for classifiers, and the most recent ones under a
        time-ordered splitter. Low rungs are scored on a part of a large test fold.
    min_resources : int or "auto", default="auto"
        No rung gets less. "auto" goes down to 1/27 of `max_resources`, but skips rungs that are
        too small to mean anything; their candidates start higher. A value that leaves room for
        one rung keeps the candidates of the widest schedule.
    max_resources : int or "auto", default="auto"
        The resource of the last rung. "auto" is each whole training fold, or the estimator's own
        value of the parameter. The refit uses this value of a parameter, and always all rows.
    factor : int, default=3
        From rung to rung, the resource grows and the field shrinks by this factor.
    n_brackets : int, default=None
        Run at most this many brackets, widest first. 1 is successive halving.
    n_sweeps : int, default=1
        How often the brackets are run, with new candidates each time.
    sampler : {"tpe", "random"}, default="tpe"
        "tpe" begins with a known learner's good starts, proposes and promotes by the score that it
        expects at the full resource, and gives up rungs that do not pay. "random" runs
        quasi-random candidates through the brackets of :func:`hyperband_schedule`.
    continuation : {"exact", "always", "never"}, default="exact"
        When a promoted candidate resumes from its checkpoint, if the resource is a parameter.
        "exact" does so wherever that equals a fresh fit. "always" also resumes sampled boosters
        and any estimator with `partial_fit`, one call for each unit; the refit then trains the
        same way.
    racing : bool or "auto", default="auto"
        Spend a rung's splits only where the promotion is in doubt. "auto" is on unless `refit` is
        a callable. `sampler="random", racing=False` is the textbook algorithm.
    <options>

    Attributes
    ----------
    <attributes>
    schedule_ : list of named tuples
        The brackets that really ran, in the form of :func:`hyperband_schedule`.
    min_resources_ : int
        The resource of the lowest rung.
    max_resources_ : int
        The resource of the last rung.
    n_resources_spent_ : int
        The resource that the fits really used, summed over splits, without the refit.

    Notes
    -----
    `cv_results_` has one row for each candidate and rung, with the further keys `bracket` (its
    position in `schedule_`), `rung` (from 0 within the bracket) and
    `n_resources`. The winner is always a row with the full resource.

    References
    ----------
    Li, Jamieson, DeSalvo, Rostamizadeh and Talwalkar (2018). Hyperband: a novel bandit-based
    approach to hyperparameter optimization. Journal of Machine Learning Research 18(185).

    Falkner, Klein and Hutter (2018). BOHB: robust and efficient hyperparameter optimization at
    scale. International Conference on Machine Learning.

    Klein, Falkner, Bartels, Hennig and Hutter (2017). Fast Bayesian optimization of machine
    learning hyperparameters on large datasets. Artificial Intelligence and Statistics.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> from skhpo import HyperbandSearchCV, Integer, Real
    >>> search = HyperbandSearchCV(
    ...     RandomForestClassifier(n_estimators=18),
    ...     {"max_features": Real(0.1, 1.0), "min_samples_leaf": Integer(1, 40, log=True)},
    ...     resource="n_estimators", min_resources=2, cv=3, random_state=0,
    ... ).fit(*load_wine(return_X_y=True))
    >>> search.min_resources_, search.max_resources_
    (2, 18)
    >>> search.best_params_["n_estimators"]
    18
    """

    _parameter_constraints: dict[str, Any] = {
        **FoldSearchCV._parameter_constraints,
        "param_distributions": [Mapping, list, tuple, StrOptions({"auto"})],
        "resource": [str],
        "min_resources": [COUNT, StrOptions({"auto"})],
        "max_resources": [COUNT, StrOptions({"auto"})],
        "factor": [Interval(Integral, 2, None, closed="left")],
        "n_brackets": [COUNT, None],
        "n_sweeps": [COUNT],
        "sampler": [StrOptions({"tpe", "random"})],
        "continuation": [StrOptions({"exact", "always", "never"})],
    }

    def __init__(
        self,
        estimator: Any,
        param_distributions: Any = "auto",
        *,
        resource: str = "n_samples",
        min_resources: int | str = "auto",
        max_resources: int | str = "auto",
        factor: int = 3,
        n_brackets: int | None = None,
        n_sweeps: int = 1,
        sampler: str = "tpe",
        continuation: str = "exact",
        racing: bool | str = "auto",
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
        rank_by: str | None = None,
        score_limits: Mapping[str, tuple[float | None, float | None]] | None = None,
        max_time: float | None = None,
        fit_timeout: float | None = None,
        callback: Callable[[dict[str, Any]], Any] | None = None,
        journal: str | PathLike[str] | None = None,
    ) -> None:
        self._store_options(locals())

    def _alternatives(self) -> list[dict[str, Dimension]]:
        alternatives = super()._alternatives()
        if isinstance(self.param_distributions, str):
            alternatives[0].pop(self.resource, None)
        return alternatives

    def _plan(self, inputs: Inputs) -> Plan:
        space, splits = Space(inputs.searched, self.constraint), inputs.splits()
        record = inputs.record(splits)
        parameter = subsets = continuation = None
        if self.resource == ROWS:
            classes = encode_classes(inputs.y) if inputs.classifier else None
            times = _times(inputs, splits) if record.time_ordered else None
            subsets = RowSubsets(splits, classes, times, inputs.partition_seed)
            limits = row_limits(self.estimator, inputs.X, subsets, self.max_resources)
        else:
            parameter = self.resource
            limits = parameter_limits(self.estimator, space, parameter, self.max_resources)
            if self.continuation != "never":
                continuation = Continuation(parameter, always=self.continuation == "always")
        schedule = limits.schedule(
            self.min_resources, int(self.factor), self.n_brackets, self.n_sweeps
        )
        rungs = self._rungs = schedule[0].n_resources
        self.min_resources_, self.max_resources_ = rungs[0], limits.most
        record.full_resource = limits.most
        groups = strided_groups(len(splits)) if self._races() else record.groups
        if record.time_ordered:  # the latest period says most about the future
            groups = [[len(splits) - 1 - split for split in group] for group in groups]
        race, seed = Race(record, groups, in_order=True), inputs.proposal_seed
        candidates = Candidates(race, space, parameter, rungs, self.error_score == "raise")
        sampler = None
        if self.sampler == "tpe":
            priors = [self._prior_at(resource, space, inputs.X, splits) for resource in rungs]
            sampler = Sampler(candidates, priors, seed)
        # A single bracket leaves nothing to order, size or skip.
        strategy = (
            AdaptiveStrategy(candidates, schedule, self.n_sweeps, sampler, seed)
            if sampler and self.n_brackets != 1
            else FixedStrategy(candidates, schedule, sampler, seed)
        )
        return Plan(
            strategy,
            record,
            splits,
            schedule.n_candidates,
            continuation=continuation,
            subsets=subsets,
            needs_work=sampler is not None,
            pace=partial(CompletionPace, candidates),
        )

    def _prior_at(self, resource: int, space: Space, X: Any, splits: list[Split]) -> Prior:
        """What is known of the learner when it gets this much of the resource."""
        estimator, n_rows = self.estimator, resource
        if self.resource != ROWS:
            n_rows = max(len(split.train) for split in splits)
            with suppress(ValueError):  # the parameter may belong to a step that is searched
                estimator = clone(estimator).set_params(**{self.resource: resource})
        return LearnerPrior(estimator, space, n_rows, count_features(X))

    def _conclude(self, plan: Plan) -> None:
        record = plan.record
        self.schedule_ = schedule_of(self._record, self._rungs)
        self.n_resources_spent_ = sum(
            len(plan.request(job).split.train)
            if plan.subsets
            else record.rows[job.row].resource - outcome.resumed_from
            for job, outcome in record.outcomes.items()
            if outcome.fitted
        )
        if record.resources[record.eligible()].max() < self.max_resources_:
            raise AllCandidatesFailed(
                f"All candidates failed by {self.resource}={self.max_resources_}, though some "
                "worked with less. Lower max_resources, or set error_score='raise' to see why."
            )


def _times(inputs: Inputs, splits: list[Split]) -> Indices | None:
    """Each row's place in time; None for a list of splits whose rows are not sorted by it."""
    is_sorted = all(split.train.max(initial=0) <= split.test.min() for split in splits)
    if is_sorted or is_time_ordered(inputs.cv):
        return time_ranks(inputs.cv, inputs.X, inputs.y, inputs.split_params.get("groups"))
    return None
