"""The one fit-and-score. It runs in the parent process and in workers alike."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from time import perf_counter
from typing import Any
from weakref import WeakKeyDictionary

from skhpo._evaluation.arguments import take, take_features
from skhpo._evaluation.curves.fitting import CurveFit
from skhpo._evaluation.curves.recorder import curve_of
from skhpo._evaluation.interrupts import interruptible
from skhpo._evaluation.jobs import Problem, Split
from skhpo._evaluation.scoring import SplitScorer, note_error
from skhpo._evaluation.seeding import global_seed
from skhpo._evaluation.sharing.planning import Fit, Member
from skhpo._evaluation.sharing.stages import Stage, StageCache, size_in_bytes
from skhpo._evaluation.training import Trainer
from skhpo._learners import work_of
from skhpo._results.outcome import Job, Outcome


@dataclass(slots=True)
class Report:
    """What one fit gave."""

    outcomes: dict[Job, Outcome] = field(default_factory=dict)
    step_times: dict[int, tuple[float, float]] = field(default_factory=dict)  # fit, score; by node
    checkpoint: Any = None


@dataclass(frozen=True)
class Bench:
    """What fits need. `X` may be None where every fit starts from a stage and scores on it."""

    problem: Problem
    X: Any
    splits: Mapping[int, Split]
    cache: StageCache
    n_threads: int | None  # for boosters; None leaves them alone
    seeded: dict[Hashable, Any] = field(default_factory=dict)  # templates, by their id and seed
    verdicts: dict[Hashable, int | None] = field(default_factory=dict)  # see `CurveRecorder`
    binned: WeakKeyDictionary[Stage | Split, dict[str, Any]] = field(
        default_factory=WeakKeyDictionary
    )

    def run(self, fits: list[Fit]) -> Iterator[tuple[Fit, Report]]:
        """Run fits in order; short of memory, first finish those that need a held stage."""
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
        if self.cache.crowded:
            yield from relatives.pop(fit.nodes[:1], ())

    def prepare(self, fit: Fit, depth: int) -> tuple[Stage | None, Report]:
        """The stage after `depth` steps; None if it fails, which the fits will then report."""
        run = FitRun(self, fit)
        try:
            return run.stage(depth), run.result
        except Exception:
            return None, run.result


class _CannotTransform(Exception):
    """A fitted step refuses the rows to be scored."""


class FitRun:
    """One fit from raw rows to scores."""

    def __init__(self, bench: Bench, fit: Fit) -> None:
        self.bench, self.problem, self.fit = bench, bench.problem, fit
        self.split = split = bench.splits[fit.split]
        options = split.seed, split.overrides_seeds, split.varies_seeds, bench.n_threads
        self.trainer = Trainer(
            self.problem,
            fit.members[0].params,
            split.train,
            *options,
            is_fold=True,
            templates=bench.seeded,
        )
        self.result = Report()
        # Otherwise the scorer gets the whole pipeline and the user's own rows.
        self.scores_stage = self.problem.scores_final_step

    def report(self) -> Report:
        try:
            stage = self._stage_for_final_step()
        except Exception as error:
            for member in self.fit.members:
                self.result.outcomes[member.job] = outcome = Outcome()
                note_error(outcome, self.problem, error)
            return self.result
        finally:
            self.bench.cache.release(self.fit)
        bench, fit = self.bench, self.fit
        scorer = SplitScorer(self.problem, bench.X, self.split, fit.steps, stage)
        members = fit.members
        while members:
            with interruptible(), global_seed(self.split.seed, fit.steps[-1].prefix):
                members = self._answer(scorer, members)
        return self.result

    def stage(self, depth: int, *, shared: bool = True) -> Stage:
        """A private copy of the stage after `depth` steps, built on what the cache holds."""
        cache, fit = self.bench.cache, self.fit
        done = cache.depth(fit) if shared else 0
        stage = cache.stages[fit.nodes[done - 1]].private() if done else self._raw_stage()
        for position in range(done, depth):
            with interruptible(), global_seed(self.split.seed, fit.steps[position].prefix):
                stage = self._advance(stage, position)
            node = fit.nodes[position]
            wanted = node in fit.lasting or cache.branches_at(fit, position + 1)
            if shared and wanted:
                stage = cache.keep_original(node, stage)
        return stage

    def _stage_for_final_step(self) -> Stage:
        try:
            return self.stage(len(self.fit.nodes))
        except _CannotTransform:  # a scoring error, which may spare the train score
            self.scores_stage = False
            return self.stage(len(self.fit.nodes), shared=False)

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
        return take_features(self.fit.steps[0], self.bench.X, rows, self.split.train)

    def _advance(self, stage: Stage, position: int) -> Stage:
        start = perf_counter()
        recipe = self.fit.steps[position]
        step, X_fit = self.trainer.transformer(recipe, stage.X_fit, stage.y_fit)
        fitted = perf_counter()
        try:
            X_scored = tuple(step.transform(X) for X in stage.X_scored)
        except Exception as error:
            raise _CannotTransform from error
        self.result.step_times[self.fit.nodes[position]] = fitted - start, perf_counter() - fitted
        return Stage(
            X_fit, stage.y_fit, X_scored, () if self.scores_stage else (*stage.steps, step)
        )

    def _answer(self, scorer: SplitScorer, members: list[Member]) -> list[Member]:
        """Fit for the first member, score all that it answers for, and return the others."""
        fit, first, outcomes, start = self.fit, members[0], self.result.outcomes, perf_counter()
        resumed_from = getattr(fit.checkpoint, fit.growth.parameter, 0) if fit.growth else 0
        try:
            if fit.booster:
                shared = self.bench.verdicts, self._binned(scorer.stage)
                outcomes[first.job] = CurveFit(fit, self.trainer, scorer, *shared).outcome()
                return []
            model = self._train(scorer.stage, first)
        except Exception as error:
            outcomes[first.job] = Outcome(
                fit_time=perf_counter() - start, fitted=True, resumed_from=resumed_from
            )
            note_error(outcomes[first.job], self.problem, error)
            return members[1:]
        seconds = perf_counter() - start
        found = self._score_submodels(scorer, members, model) if len(members) > 1 else []
        found = found or [self._score(scorer, first, model)]
        found[0].fitted, found[0].resumed_from = True, resumed_from
        if fit.rounds:  # from a learner that gives no curve
            found[0].curve = curve_of(fit.rounds.ladder[-1:], found)
        total_size = sum(member.size for member in members[: len(found)])
        for member, outcome in zip(members, found, strict=False):
            outcome.fit_time = seconds * member.size / total_size
            outcomes[member.job] = outcome
        return members[len(found) :]

    def _train(self, stage: Stage, member: Member) -> Any:
        fit, growth = self.fit, self.fit.growth
        data = fit.steps[-1], stage.X_fit, stage.y_fit
        if growth is None:
            return self.trainer.final(*data)
        model = self.trainer.grow(*data, growth, (*fit.waypoints, member.size), fit.checkpoint)
        if fit.keeps_checkpoint and growth.learner.can_be_resumed(model):
            self.result.checkpoint = model
        return model

    def _score_submodels(
        self, scorer: SplitScorer, members: list[Member], model: Any
    ) -> list[Outcome]:
        """Score members by cutting `model` down, up to the first for which that fails.

        The failure may be the shortcut's own, so that member is left to a plain fit.
        """
        assert self.fit.growth is not None
        found = []
        with suppress(Exception):
            cut = self.fit.growth.learner.cutter(model, scorer.stage.X_scored or None)
            for member in members:
                submodel = cut(member.size) if cut else None
                if submodel is None or (outcome := self._score(scorer, member, submodel)).error:
                    break
                found.append(outcome)
        return found

    def _score(self, scorer: SplitScorer, member: Member, model: Any) -> Outcome:
        work = work_of(model, scorer.stage.X_fit, len(self.split.train))
        return replace(scorer(model, member.params), work=work)

    def _binned(self, stage: Stage) -> dict[str, Any]:
        """Where a booster keeps these rows in bins, for as long as the rows themselves are kept."""
        binned, cache, nodes = self.bench.binned, self.bench.cache, self.fit.nodes
        source = cache.stages.get(nodes[-1]) if nodes else self.split
        if source is None or self.scores_stage != self.problem.scores_final_step:
            return {}
        # Bins take a quarter of the rows' memory at most, and may add as much to the cache's.
        if source not in binned and (len(binned) + 1) * size_in_bytes(stage.X_fit) <= cache.limit:
            binned[source] = {}
        return binned.get(source, {})
