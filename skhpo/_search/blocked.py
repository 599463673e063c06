"""Grid search as a blocked experiment."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skhpo._analysis.blocked.anova_table import AnovaTable
from skhpo._analysis.blocked.anova_terms import Interactions
from skhpo._analysis.blocked.block_error import standard_errors
from skhpo._analysis.blocked.blocks import Blocks, block_scores
from skhpo._analysis.blocked.effects import Effect
from skhpo._analysis.paired import PairedTest
from skhpo._arrays import Floats, Indices
from skhpo._search.base import COUNT, FoldSearchCV
from skhpo._search.checks.crossed_seeds import check_crossed_seeds
from skhpo._search.docs import with_shared_docs
from skhpo._search.planning.design import draw_design
from skhpo._search.planning.plan import Plan
from skhpo._search.planning.sharing import GridPlan, SharingGrid
from skhpo._search.planning.splits import Inputs
from skhpo._sklearn import StrOptions
from skhpo._space import Dimension, expand_grid
from skhpo._space.parsing import parse
from skhpo._strategy.racing import Race


@with_shared_docs()
class BlockedGridSearchCV(FoldSearchCV):
    """Exhaustive search in which every setting sees the same folds and the same learner seeds.

    By default it gives the results of `GridSearchCV`. With several partitions it also says how
    sure they are: see :meth:`compare`, :meth:`best_set`, :meth:`anova` and :meth:`effects`. Their
    figures are conditional on the data at hand: they allow for other partitions and seeds, not for
    another sample.

    Parameters
    ----------
    estimator : estimator
        The estimator or pipeline to tune.
    param_grid : dict or list of dicts
        The values to try, by parameter name.
    n_partitions : int, default=None
        Draw this many shuffled partitions from an integer `cv` (stratified for classifiers) or
        from a splitter that shuffles. None takes `cv` as it is; a repeated splitter's repeats are
        then the partitions.
    n_seeds : int, default=None
        Cross this many learner seeds with the partitions; they override every nested
        `random_state`. None gives each partition a seed of its own, where you have set none.
    racing : bool or "auto", default=False
        Drop settings that are clearly behind. The analyses then lack their complete design.
        "auto" is on unless `refit` is a callable.
    sharing : {"exact", "always", "never"}, default="exact"
        "exact" does work once for several settings wherever that changes no score. "always" also
        follows the regularisation paths of `Ridge`, `Lasso`, `ElasticNet` and `LogisticRegression`.
        Their scores agree with plain fits to the solver's tolerance, and the winner is scored again
        by plain fits. "never" fits everything afresh.
    <options>

    Attributes
    ----------
    <attributes>
    n_partitions_ : int
        The number of partitions.
    n_seeds_ : int
        The number of learner seeds on each partition.

    Notes
    -----
    Splits are ordered by partition, then by seed, then by fold. With several partitions,
    `cv_results_["std_error_test_score"]` holds the standard error of each complete setting's mean.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from skhpo import BlockedGridSearchCV
    >>> search = BlockedGridSearchCV(
    ...     DecisionTreeClassifier(), {"max_depth": [1, 3, 5]}, n_partitions=4, random_state=0
    ... ).fit(*load_wine(return_X_y=True))
    >>> search.compare({"max_depth": 3}, {"max_depth": 1}).low > 0
    True
    >>> search.anova()["max_depth"].p_value < 0.01
    True
    """

    _parameter_constraints: dict[str, Any] = {
        **FoldSearchCV._parameter_constraints,
        "param_grid": [Mapping, list, tuple],
        "rank_by": [str, list, tuple, None],
        "n_partitions": [COUNT, None],
        "n_seeds": [COUNT, None],
        "sharing": [StrOptions({"always", "exact", "never"})],
    }

    def __init__(
        self,
        estimator: Any,
        param_grid: Any,
        *,
        n_partitions: int | None = None,
        n_seeds: int | None = None,
        racing: bool | str = False,
        sharing: str = "exact",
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

    def block_scores(self, metric: str | None = None) -> Floats:
        """Each setting's mean score over the folds of each block.

        Parameters
        ----------
        metric : str, default=None
            One of several metrics. By default, the one that was optimised.

        Returns
        -------
        scores : ndarray of shape (n_partitions, n_seeds, n_settings)
            NaN where a setting failed, or did not finish the block.
        """
        return self._blocks(metric).scores

    def compare(
        self,
        first: int | Mapping[str, Any],
        second: int | Mapping[str, Any],
        *,
        confidence: float = 0.95,
        metric: str | None = None,
    ) -> PairedTest:
        """The first setting's score less the second's, paired block by block.

        The interval holds for a pair that was fixed in advance. It is too narrow for a comparison
        with the winner, which was picked for its score: use :meth:`best_set` for that.

        Parameters
        ----------
        first, second : int or dict
            Rows of `cv_results_`, or their parameters.
        confidence : float, default=0.95
            The level of the interval.
        metric : str, default=None
            One of several metrics. By default, the one that was optimised.

        Returns
        -------
        difference : PairedTest
            With `estimate`, `standard_error`, `low`, `high`, `df` and a two-sided `pvalue`.
        """
        return self._blocks(metric).compare(first, second, confidence)

    def best_set(self, *, confidence: float = 0.95, metric: str | None = None) -> Indices:
        """The settings that cannot be told from the best, of those within any `score_limits`.

        Parameters
        ----------
        confidence : float, default=0.95
            The set holds the truly best setting with at least this probability, however many
            settings there are.
        metric : str, default=None
            One of several metrics. By default, the one that was optimised.

        Returns
        -------
        rows : ndarray of int
            Rows of `cv_results_`, best first.
        """
        return self._blocks(metric).best_set(confidence)

    def anova(
        self,
        interactions: Interactions = (),
        *,
        test: str = "partition",
        n_permutations: int = 9999,
        random_state: int | np.random.RandomState | None = 0,
        metric: str | None = None,
    ) -> AnovaTable:
        """Divide the variation in score among blocks, hyperparameters and their interactions.

        Parameters
        ----------
        interactions : list of str or of tuples, default=()
            Such as `["C:gamma", ("C", "partition")]`; the blocks are "partition" and "seed".
        test : {"partition", "permutation"}, default="partition"
            "partition" tests each term against its own interaction with the partition.
            "permutation" permutes residuals, and rejects too often where those of neighbouring
            settings are correlated.
        n_permutations : int, default=9999
            For the permutation test.
        random_state : int, RandomState or None, default=0
            Seeds the permutations.
        metric : str, default=None
            One of several metrics. By default, the one that was optimised.

        Returns
        -------
        table : AnovaTable
            It prints as a table, and has `to_frame()`. `table[term]` has `df`, `sum_sq` (of type
            II), `mean_sq`, `f_value` and `p_value`. One partition gives no tests.
        """
        return self._blocks(metric).anova(
            interactions=interactions,
            test=test,
            n_permutations=n_permutations,
            random_state=random_state,
        )

    def effects(self, *, confidence: float = 0.95, metric: str | None = None) -> dict[str, Effect]:
        """What each level of each hyperparameter adds to the score, adjusted for the others.

        Parameters
        ----------
        confidence : float, default=0.95
            The level of each interval.
        metric : str, default=None
            One of several metrics. By default, the one that was optimised.

        Returns
        -------
        effects : dict of named tuples
            By hyperparameter: its `levels`, and their `estimate`, `low` and `high`. The estimates
            sum to zero. With one partition, `low` and `high` are NaN.
        """
        return self._blocks(metric).effects(confidence)

    def _blocks(self, metric: str | None) -> Blocks:
        check_is_fitted(self)
        return Blocks(self, self._grid, metric)

    def _alternatives(self) -> list[dict[str, Dimension]]:
        return parse(self.param_grid, grid=True)

    def _plan(self, inputs: Inputs) -> Plan:
        self._grid = grid = expand_grid(self.param_grid, self.constraint)
        if self.n_seeds is not None:
            check_crossed_seeds(self.estimator, grid.params, self.n_seeds)
        design = draw_design(inputs, self.n_partitions, self.n_seeds)
        self.n_partitions_, self.n_seeds_, _ = design.shape
        record, racing = inputs.record(design.splits), self._races()
        race = Race(record, design.racing_groups if racing else record.groups, in_order=True)
        strategy = SharingGrid(race, grid.params, self.estimator, self.sharing)
        many_rounds = racing or bool(strategy.on_paths)
        return GridPlan(strategy, record, design.splits, len(grid.params), many_rounds=many_rounds)

    def _conclude(self, plan: Plan) -> None:
        record = self._record
        if self.n_partitions_ > 1:
            for metric in map(record.column, record.metrics):
                errors = standard_errors(block_scores(self, metric))
                self.cv_results_[f"std_error_test_{metric}"] = errors
        if self.n_seeds_ == 1:
            return
        n_folds = record.n_splits // (self.n_partitions_ * self.n_seeds_)
        by_seed = record.scores[record.complete].reshape(-1, self.n_seeds_, n_folds)
        if not np.ptp(by_seed, axis=1).any():
            warnings.warn(
                f"The n_seeds={self.n_seeds_} seeds all gave the same scores: as it is configured, "
                "the estimator ignores its random_state. The results hold, but n_seeds=None would "
                "give them sooner.",
                stacklevel=4,
            )
