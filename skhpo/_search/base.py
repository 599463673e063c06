"""What the four searches have in common: options, the course of `fit`, and the refit."""

from abc import abstractmethod
from collections.abc import Mapping
from copy import copy, deepcopy
from numbers import Integral, Real
from os import PathLike
from time import perf_counter, time
from typing import Any, Self

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GroupKFold
from sklearn.utils import Tags, check_random_state, get_tags, indexable
from sklearn.utils.metadata_routing import MethodMapping

from skhpo._evaluation.jobs import Problem
from skhpo._evaluation.journal.store import Journal, open_journal
from skhpo._evaluation.seeding import SEED_LIMIT
from skhpo._evaluation.sharing.planning import Planner
from skhpo._evaluation.training import refit
from skhpo._evaluation.workers.dispatch import Deadline
from skhpo._learners.priors import default_space
from skhpo._results.cv_results import EligibleResults, cv_results
from skhpo._results.outcome import ONLY_METRIC, Job
from skhpo._search.checks.failures import report_failures
from skhpo._search.checks.goals import read_goals, report_unmet_limits
from skhpo._search.checks.metrics import known_scorers, settle_metrics
from skhpo._search.checks.names import check_names
from skhpo._search.checks.small_folds import check_small_folds
from skhpo._search.notebook import LeadingRowsMixin
from skhpo._search.planning.plan import Plan
from skhpo._search.planning.splits import Inputs, is_number_of_folds
from skhpo._search.predicting.out_of_fold import OutOfFoldMixin
from skhpo._search.predicting.rerun import Setup
from skhpo._search.running.autologging import without_autologging
from skhpo._search.running.loop import run_search
from skhpo._search.running.progress import Progress
from skhpo._search.running.rounds import with_ladder
from skhpo._sklearn import (
    SEARCH_CONSTRAINTS,
    BaseSearchCV,
    Interval,
    StrOptions,
    call_refit,
    count_rows,
    fit_context,
    named_scorers,
    route_search_arguments,
    search_scorer,
)
from skhpo._space import Dimension
from skhpo._space.parsing import parse
from skhpo._split import as_groups, last_window

COUNT = Interval(Integral, 1, None, closed="left")


class FoldSearchCV(LeadingRowsMixin, OutOfFoldMixin, BaseSearchCV):
    """A search whose unit of work is one fold. A subclass stores its options and makes a plan."""

    _parameter_constraints: dict[str, Any] = {
        **SEARCH_CONSTRAINTS,
        "random_state": ["random_state"],
        "racing": ["boolean", StrOptions({"auto"})],
        "early_stopping": ["boolean"],
        "constraint": [callable, None],
        "rank_by": [str, None],
        "score_limits": [Mapping, None],
        "max_time": [Interval(Real, 0, None, closed="both"), None],
        "fit_timeout": [Interval(Real, 0, None, closed="right"), None],
        "callback": [callable, None],
        "journal": [str, PathLike, None],
    }

    def _store_options(self, options: dict[str, Any]) -> None:
        """Keep a constructor's `locals()` untouched, as scikit-learn requires."""
        for name, value in options.items():
            if name not in ("self", "__class__"):
                setattr(self, name, value)

    def _alternatives(self) -> list[dict[str, Dimension]]:
        """The space, as one dict of dimensions for each alternative."""
        space = self.param_distributions
        return parse(default_space(self.estimator) if isinstance(space, str) else space, grid=False)

    @abstractmethod
    def _plan(self, inputs: Inputs) -> Plan:
        """Check the search's own options, draw its splits and make its strategy."""

    def _revise(self, problem: Problem, inputs: Inputs) -> Inputs:
        """The inputs to plan from. A search that continues takes some from its last `fit`."""
        return inputs

    def _carry_on(
        self, problem: Problem, inputs: Inputs, plan: Plan, journal: Journal | None
    ) -> None:
        """Keep what it takes to fit on the same splits again. A warm start fills its record."""
        self._setup = Setup(problem, inputs, plan)

    def _conclude(self, plan: Plan) -> None:
        """Set further attributes. `cv_results_` and `best_*` are there; the refit is not."""

    def _races(self) -> bool:
        if self.racing != "auto":
            return bool(self.racing)
        # A callable may prefer any candidate, so it must see all in full, unless it gets a front.
        return not callable(self.refit) or bool(read_goals(self).objectives)

    @fit_context(prefer_skip_nested_validation=False)
    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Run the search and, unless `refit=False`, fit its winner on all rows.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features) or (n_samples, n_samples)
            Whatever the estimator takes, including a precomputed kernel.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
            The target, if any.
        **params : dict
            Passed to the estimator's `fit`, the scorer and the splitter, as by
            :class:`~sklearn.model_selection.GridSearchCV`.

        Returns
        -------
        self : object
            The fitted search.
        """
        start = perf_counter()
        deadline = Deadline(np.inf if self.max_time is None else time() + self.max_time)
        for name in [name for name in vars(self) if name.endswith("_") and name[0] != "_"]:
            delattr(self, name)
        scorer = search_scorer(self)
        if y is None and get_tags(self).target_tags.required:
            raise ValueError(
                f"This {type(self).__name__} estimator requires y to be passed, but the target y "
                "is None."
            )
        X, y = indexable(X, y)
        if "groups" in params:
            params["groups"] = as_groups(params["groups"])
        fit_params, score_params, split_params = route_search_arguments(self, X, params)
        problem = Problem(
            estimator=clone(self.estimator),
            y=y,
            n_rows=count_rows(X),
            fit_params=fit_params,
            scorer=scorer,
            score_params=score_params,
            score_train=bool(self.return_train_score),
            raises=self.error_score == "raise",
        )
        written = searched = self._alternatives()
        check_names(self.estimator, written, constrained=bool(self.constraint))
        goals = read_goals(self)
        # With several objectives no number of rounds is the best, so they are searched.
        if self.early_stopping and not goals.objectives:
            planner = Planner(problem, None, many_rounds=False)
            searched = [with_ladder(alternative, planner) for alternative in written]
        with open_journal(self.journal) as journal:
            seeds = self._draw_seeds(journal)
            inputs = Inputs(
                X, y, self.cv, split_params, is_classifier(self), *seeds, written, searched
            )
            inputs = self._revise(problem, inputs)
            plan = self._plan(inputs)
            plan.record.set_goals(goals)
            if scorers := known_scorers(self, scorer):
                settle_metrics(self, plan, scorers)
            check_small_folds(self, problem, X, plan)
            self._carry_on(problem, inputs, plan, journal)
            planner = Planner(problem, plan.continuation, many_rounds=plan.many_rounds)
            progress = Progress(self, plan, X, y, start, params)
            with progress.whole_fit():
                try:
                    with without_autologging(), progress.searching():
                        run_search(self, plan, planner, X, journal, progress, deadline)
                finally:  # whatever stops the search, its finished rows are not lost
                    self._keep_results(plan)
                report_failures(self._record, self.error_score)
                report_unmet_limits(self._record)
                self._choose_best()
                self._conclude(plan)
                if self.refit:
                    with progress.refitting():
                        self._refit(plan, planner, X, split_params.get("groups"))
        self.scorer_ = named_scorers(scorer) or scorer
        return self

    def score(self, X: Any, y: Any = None, **params: Any) -> Any:
        """Score the winner by the metric that `refit` names or, if it is a callable, by `rank_by`.

        Parameters
        ----------
        X, y : array-like
            Rows that the search was not fitted on, and their target, if any.
        **params : dict
            Passed to the scorer, as by :class:`~sklearn.model_selection.GridSearchCV`.

        Returns
        -------
        score : float
        """
        search = self
        if callable(self.refit) and hasattr(self, "scorer_") and self._record.objective:
            search = copy(self)  # scikit-learn would look the callable up among the metrics
            search.refit = self._record.objective
        return BaseSearchCV.score(search, X, y, **params)

    def get_metadata_routing(self) -> Any:
        """Say where the arguments of `fit` go. A number of folds takes `groups`."""
        router = super().get_metadata_routing()
        if is_number_of_folds(self.cv):
            mapping = MethodMapping().add(caller="fit", callee="split")
            router.add(splitter=GroupKFold(), method_mapping=mapping)
        return router

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "scorer_")  # set last: an interrupted search has only results

    def __sklearn_tags__(self) -> Tags:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.target_tags = deepcopy(inner.target_tags)
        tags.transformer_tags = deepcopy(inner.transformer_tags)
        tags.input_tags.allow_nan = inner.input_tags.allow_nan
        tags.input_tags.positive_only = inner.input_tags.positive_only
        tags.non_deterministic = inner.non_deterministic
        tags.array_api_support = False
        return tags

    def _draw_seeds(self, journal: Journal | None) -> tuple[int, int, int]:
        """Seeds for proposals, partitions and learners."""
        seed = int(check_random_state(self.random_state).randint(SEED_LIMIT))
        if journal and self.random_state is None:
            seed = journal.seed(seed)
        first, second, third = np.random.SeedSequence(seed).generate_state(3) % SEED_LIMIT
        return int(first), int(second), int(third)

    def _keep_results(self, plan: Plan) -> None:
        record = self._record = plan.record.started(plan.record.objective)
        self.cv_results_ = cv_results(record, self.error_score, train=bool(self.return_train_score))
        self.n_splits_, self.n_fits_ = record.n_splits, plan.record.n_fits + plan.n_checks
        self.multimetric_ = record.metrics != [ONLY_METRIC]

    def _choose_best(self) -> None:
        record = self._record
        eligible, metric = record.eligible(), record.objective
        if record.goals.objectives:
            self.pareto_front_, metric = eligible, self.refit
        if callable(self.refit):
            chosen = call_refit(self, EligibleResults(record, self.cv_results_))
            self.best_index_ = int(eligible[chosen])
        elif isinstance(metric, str):
            ranks = self.cv_results_[f"rank_test_{record.column(metric)}"]
            self.best_index_ = int(eligible[ranks[eligible].argmin()])
            means = self.cv_results_[f"mean_test_{record.column(metric)}"]
            self.best_score_ = means[self.best_index_]
        else:
            return
        self.best_params_ = self.cv_results_["params"][self.best_index_]

    def _refit(self, plan: Plan, planner: Planner, X: Any, groups: Any) -> None:
        row = np.flatnonzero(plan.record.done.any(axis=1))[self.best_index_]
        request = plan.request(Job(int(row), 0))
        repeatable = self.random_state is not None or self.journal is not None
        seed = request.split.seed if repeatable else None
        # A rolling window was tuned, so the final model gets one too.
        rows = last_window(self.cv, X, planner.problem.y, groups)
        start = perf_counter()
        self.best_estimator_ = refit(planner, X, request, seed, rows)
        self.refit_time_ = perf_counter() - start
        if hasattr(self.best_estimator_, "feature_names_in_"):
            self.feature_names_in_ = self.best_estimator_.feature_names_in_
