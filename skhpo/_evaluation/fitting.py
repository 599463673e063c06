"""The one fit-and-score. It runs in the parent process and in workers alike."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from time import perf_counter
from typing import Any
from weakref import WeakKeyDictionary

from skhpo._evaluation.arguments import take, take_features
from skhpo._evaluation.final_step import FinalStep
from skhpo._evaluation.interrupts import interruptible
from skhpo._evaluation.jobs import Problem, Split
from skhpo._evaluation.scoring import SplitScorer, note_error
from skhpo._evaluation.seeding import global_seed
from skhpo._evaluation.sharing.planning import Fit
from skhpo._evaluation.sharing.relatives import in_wrapper, on_path
from skhpo._evaluation.sharing.stages import (
    Memo,
    Stage,
    StageCache,
    is_worth_keeping,
    size_in_bytes,
)
from skhpo._evaluation.sharing.stand_ins import StandIns
from skhpo._evaluation.sharing.steps import Step
from skhpo._evaluation.training import Trainer
from skhpo._results.outcome import Job, Outcome


@dataclass(slots=True)
class Report:
    """What one fit gave."""

    outcomes: dict[Job, Outcome] = field(default_factory=dict)
    step_times: dict[int, tuple[float, float]] = field(default_factory=dict)  # fit, score; by node
    checkpoint: Any = None


@dataclass(frozen=True)
class FitContext:
    """What fits need. `X` may be None where every fit starts from a stage and scores on it."""

    problem: Problem
    X: Any
    splits: Mapping[int, Split]
    cache: StageCache
    n_threads: int | None  # for boosters; None leaves them alone
    seeded: dict[Hashable, Any] = field(default_factory=dict)  # templates, by their id and seed
    verdicts: dict[Hashable, int | None] = field(default_factory=dict)  # see `Shortcuts`
    binned: WeakKeyDictionary[Stage | Split, dict[str, Any]] = field(
        default_factory=WeakKeyDictionary
    )

    def run(self, fits: list[Fit]) -> Iterator[tuple[Fit, Report]]:
        """Run fits in order; with much in memory, first finish those that need a held stage."""
        self.cache.expect(fits)
        waiting = dict.fromkeys(fits)
        relatives = defaultdict(list)
        for fit in fits:
            relatives[fit.nodes[:1]].append(fit)
        for first in fits:
            for fit in self._with_relatives(first, relatives):
                if fit in waiting:
                    del waiting[fit]
                    yield fit, FitRun(self, fit).report()

    def _with_relatives(self, fit: Fit, relatives: dict[Any, list[Fit]]) -> Iterator[Fit]:
        yield fit
        if self.cache.holds_much:
            yield from relatives.pop(fit.nodes[:1], ())

    def prepare(self, fit: Fit, depth: int) -> tuple[Stage | None, Report]:
        """The stage after `depth` steps; None if it fails, which the fits will then report."""
        run = FitRun(self, fit)
        try:
            return run.prepared_stage(depth), run.result
        except Exception:
            return None, run.result


class _CannotTransform(Exception):
    """A fitted step refuses the rows to be scored."""


class FitRun:
    """One fit from raw rows to scores."""

    def __init__(self, context: FitContext, fit: Fit) -> None:
        self.context, self.problem, self.fit = context, context.problem, fit
        self.split = split = context.splits[fit.split]
        if split.may_grow and self.problem.raises:
            self.problem = replace(self.problem, raises=False)
        options = split.seed, split.overrides_seeds, split.varies_seeds, context.n_threads
        self.trainer = Trainer(
            self.problem,
            fit.members[0].params,
            split.train,
            *options,
            is_fold=True,
            templates=context.seeded,
        )
        self.result = Report()
        # Otherwise the scorer gets the whole pipeline and the user's own rows.
        self.scores_stage = self.problem.scores_final_step
        self.serves_parts = any(link.parts for link in fit.links)

    def report(self) -> Report:
        context, fit, outcomes = self.context, self.fit, self.result.outcomes
        try:
            stage = self._stage_for_final_step()
        except Exception as error:
            for member in fit.members:
                outcomes[member.job] = outcome = Outcome()
                note_error(outcome, self.problem, error)
            return self.result
        finally:
            context.cache.release(fit)
        final = FinalStep(fit, self.trainer, self._scorer, context.verdicts, outcomes)
        parts = fit.finals[fit.members[0].job].parts
        if fit.booster:
            with self._fitting(fit.steps[-1]):
                final.trace(stage, self._binned(stage))
        elif parts:
            with self._fitting(fit.steps[-1]), self._memo(stage, len(fit.nodes)) as shared:
                own, fresh = Memo(context.cache.limit), partial(self._fresh, stage)
                final.score_relatives(
                    in_wrapper(fit, self.trainer, shared, own, fresh)
                    if parts.wrapper
                    else on_path(fit, self.trainer, stage)
                )
        while left := [member for member in fit.members if member.job not in outcomes]:
            rows = self._fresh(stage) if parts and left[1:] else stage
            with self._fitting(fit.steps[-1]):
                final.answer(rows, left)
        self.result.checkpoint = final.checkpoint
        return self.result

    def stage(self, depth: int, *, shared: bool = True) -> Stage:
        """A private copy of the stage after `depth` links, built on what the cache holds."""
        cache, fit = self.context.cache, self.fit
        done = cache.depth(fit) if shared else 0
        stage = cache.take(fit, done) if done else self._raw_stage()
        start = perf_counter()
        for position in range(done, depth):
            node = fit.nodes[position]
            wanted = shared and (node in fit.lasting or cache.branches_at(fit, position + 1))
            if fit.links[position].opens:
                stage = replace(stage, memo=Memo(0, is_spoiled=not wanted and position + 1 < depth))
            else:
                stage = self._advance(stage, position)
            if wanted and (stage.memo or is_worth_keeping(stage, perf_counter() - start)):
                stage, start = cache.keep_original(node, stage), perf_counter()
        return stage

    def prepared_stage(self, depth: int) -> Stage:
        """A stage for other workers. If it has a memo, that holds this candidate's parts."""
        stage, fit = self.stage(depth), self.fit
        if stage.memo:
            with suppress(Exception):
                rows = stage.private()
                if depth < len(fit.links):
                    self._advance(rows, depth)
                else:
                    self._fit_common_parts(rows)
        return stage

    def _fit_common_parts(self, stage: Stage) -> None:
        link, start = self.fit.finals[self.fit.members[0].job], perf_counter()
        with self._fitting(link.step), self._memo(stage, len(self.fit.nodes)) as shared:
            stand_ins = StandIns(link, self.split.seed, shared, None, quick=True)
            self.trainer.final(link.step, stage.X_fit, stage.y_fit, None, stand_ins)
        self.result.step_times[self.fit.nodes[-1]] = perf_counter() - start, 0.0

    @contextmanager
    def _fitting(self, step: Step) -> Iterator[None]:
        with interruptible(), global_seed(self.split.seed, step.prefix):
            yield

    def _memo(self, stage: Stage, depth: int) -> AbstractContextManager[Memo]:
        """Where the step that follows `depth` links keeps its parts for other fits."""
        if stage.memo is None:
            return nullcontext(Memo(0))
        return self.context.cache.filling(self.fit.nodes[depth - 1], stage.memo)

    def _fresh(self, stage: Stage) -> Stage:
        """Rows that no other candidate has touched."""
        try:
            return stage.private()
        except Exception:  # such as a generator of documents
            return self.stage(len(self.fit.nodes), shared=False)

    def _scorer(self, stage: Stage) -> SplitScorer:
        if stage.y_unsampled is not None:
            stage = replace(stage, y_fit=stage.y_unsampled)
        return SplitScorer(self.problem, self.context.X, self.split, self.fit.steps, stage)

    def _stage_for_final_step(self) -> Stage:
        depth = len(self.fit.nodes)
        try:
            return self.stage(depth)
        except Exception as error:
            if not (self.serves_parts or isinstance(error, _CannotTransform)):
                raise
        if self.serves_parts:  # the failure may be that of a stand-in
            self.serves_parts = False
            with suppress(_CannotTransform):
                return self.stage(depth, shared=False)
        self.scores_stage = False  # a scoring error, which may spare the train score
        return self.stage(depth, shared=False)

    def _raw_stage(self) -> Stage:
        scored = (
            (self.split.test, self.split.train)[: 1 + self.problem.score_train]
            if self.scores_stage
            else ()
        )
        return Stage(
            self._raw(self.split.train),
            take(self.problem.y, self.split.train),
            tuple(map(self._raw, scored)),
            (),
        )

    def _raw(self, rows: Any) -> Any:
        return take_features(self.fit.steps[0], self.context.X, rows, self.split.train)

    def _advance(self, stage: Stage, position: int) -> Stage:
        link, start = self.fit.links[position], perf_counter()
        y_unsampled, X_scored = stage.y_unsampled, stage.X_scored
        with self._fitting(link.step), self._memo(stage, position) as memo:
            seed, quick = self.split.seed, self.scores_stage
            serves = self.serves_parts and link.parts
            stand_ins = StandIns(link, seed, memo, Memo(0), quick=quick) if serves else None
            step, X, y = self.trainer.transformer(link.step, stage.X_fit, stage.y_fit, stand_ins)
            fitted = perf_counter()
            try:
                if link.step.resamples:
                    y_unsampled = stage.y_fit if y_unsampled is None else y_unsampled
                elif stand_ins:
                    X_scored = tuple(
                        stand_ins.read(n, step.transform, rows) for n, rows in enumerate(X_scored)
                    )
                else:
                    X_scored = tuple(step.transform(rows) for rows in X_scored)
            except Exception as error:
                raise _CannotTransform from error
        self.result.step_times[self.fit.nodes[position]] = fitted - start, perf_counter() - fitted
        return Stage(X, y, X_scored, () if quick else (*stage.steps, step), y_unsampled)

    def _binned(self, stage: Stage) -> dict[str, Any]:
        """Where a booster keeps these rows in bins, for as long as the rows themselves are kept."""
        binned, cache, nodes = self.context.binned, self.context.cache, self.fit.nodes
        source = cache.stages.get(nodes[-1]) if nodes else self.split
        if source is None or self.scores_stage != self.problem.scores_final_step:
            return {}
        # Bins take a quarter of the rows' memory at most, and may add as much to the cache's.
        if source not in binned and (len(binned) + 1) * size_in_bytes(stage.X_fit) <= cache.limit:
            binned[source] = {}
        return binned.get(source, {})
