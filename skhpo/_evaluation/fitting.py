"""The one fit-and-score. It runs in the parent process and in workers alike."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from time import perf_counter
from typing import Any

from skhpo._evaluation.arguments import arguments_for, take, take_features
from skhpo._evaluation.curves.metrics import LeanScorer, lean_scorer
from skhpo._evaluation.curves.recorder import CurveComplete, CurveRecorder, curve_of
from skhpo._evaluation.interrupts import interruptible
from skhpo._evaluation.jobs import Problem, Split
from skhpo._evaluation.scoring import note_error, score
from skhpo._evaluation.seeding import global_seed
from skhpo._evaluation.sharing.planning import Fit, Member
from skhpo._evaluation.sharing.stages import Stage, StageCache
from skhpo._evaluation.sharing.steps import Step, with_steps
from skhpo._evaluation.training import Trainer
from skhpo._learners import work_of
from skhpo._learners.boosting import Fold
from skhpo._results.outcome import Job, Outcome
from skhpo._space.identity import is_number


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
        self.scored_rows = (self.split.test, self.split.train)[: 1 + self.problem.score_train]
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
        members = self.fit.members
        while members:
            with interruptible(), global_seed(self.split.seed, self.fit.steps[-1].prefix):
                members = self._answer(stage, members)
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
        scored = self.scored_rows if self.scores_stage else ()
        return Stage(
            self._raw(self.split.train),
            self._y(self.split.train),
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

    def _answer(self, stage: Stage, members: list[Member]) -> list[Member]:
        """Fit for the first member, score all that it answers for, and return the others."""
        if self.fit.booster:
            self.result.outcomes[members[0].job] = self._trace(stage)
            return []
        outcome = self.result.outcomes[members[0].job] = Outcome(fitted=True)
        start = perf_counter()
        try:
            model = self._train(stage, members[0], outcome)
        except Exception as error:
            outcome.fit_time = perf_counter() - start
            note_error(outcome, self.problem, error)
            return members[1:]
        seconds = perf_counter() - start
        answered = self._score_submodels(stage, members, model) if len(members) > 1 else []
        if not answered:
            answered = members[:1]
            outcome.work = self._work(stage, model)
            self._score(outcome, stage, members[0].params, model)
        if self.fit.rounds:  # from a learner that gives no curve
            outcome.curve = curve_of(self.fit.rounds.ladder[-1:], [outcome])
        total_size = sum(member.size for member in answered)
        for member in answered:
            self.result.outcomes[member.job].fit_time = seconds * member.size / total_size
        return members[len(answered) :]

    def _score_submodels(self, stage: Stage, members: list[Member], model: Any) -> list[Member]:
        """Score members by cutting `model` down, up to the first for which that fails.

        The failure may be the shortcut's own, so that member is left to a plain fit.
        """
        assert self.fit.growth is not None
        answered = []
        with suppress(Exception):
            inputs = stage.X_scored if self.scores_stage else None
            cut = self.fit.growth.learner.cutter(model, inputs)
            for member in members:
                if cut is None or (submodel := cut(member.size)) is None:
                    break
                outcome = Outcome(fitted=member is members[0], work=self._work(stage, submodel))
                self._score(outcome, stage.with_own_steps(), member.params, submodel)
                if outcome.error:
                    break
                self.result.outcomes[member.job] = outcome
                answered.append(member)
        return answered

    def _trace(self, stage: Stage) -> Outcome:
        """Grow a booster while its score improves."""
        fit, final, start = self.fit, self.fit.steps[-1], perf_counter()
        assert fit.booster is not None and fit.rounds is not None

        def by_scorer(model: Any) -> Outcome:
            outcome = Outcome()
            self._score(outcome, stage.with_own_steps(), fit.members[0].params, model)
            return outcome

        def by_lean_metrics(model: Any) -> Outcome:
            if not lean:
                rows = zip(
                    stage.X_scored, (self._y_test, stage.y_fit), self.scored_rows, strict=False
                )
                lean.extend(
                    [
                        lean_scorer(self.problem.scorer, model, X, y, self._score_arguments(r))
                        for X, y, r in rows
                    ]
                )
            return Outcome(*(scores(model) for scores in lean))

        lean: list[LeanScorer] = []
        # Numbers, such as a learning rate, have no bearing on which shortcuts are exact.
        choices = {name: value for name, value in final.params.items() if not is_number(value)}
        data = type(stage.X_fit), str(getattr(stage.X_fit, "dtype", ""))
        key = fit.split, data, replace(final, params=choices).key()
        rule, shortcuts = fit.booster.stopping_rule(fit.rounds), (by_lean_metrics, by_scorer)
        recorder = CurveRecorder(
            rule, fit.rounds.metric, by_scorer, shortcuts, self.bench.verdicts, key
        )
        try:
            arguments = self.trainer.arguments(final).get("fit", {})
            fold = Fold(stage.X_fit, stage.y_fit, arguments, stage.X_scored, {})
            with suppress(CurveComplete):
                fit.booster.learner.trace(self.trainer.build(final), fold, recorder)
            outcome = recorder.outcome()
            outcome.work = self._work(stage, recorder.last_model)
        except Exception as error:
            outcome = Outcome(fitted=True)
            note_error(outcome, self.problem, error)
        outcome.fit_time = perf_counter() - start - outcome.score_time
        return outcome

    def _train(self, stage: Stage, member: Member, outcome: Outcome) -> Any:
        fit, final, growth = self.fit, self.fit.steps[-1], self.fit.growth
        X, y = stage.X_fit, stage.y_fit
        if growth is None:
            return self.trainer.final(final, X, y)
        if fit.checkpoint is not None:
            outcome.resumed_from = getattr(fit.checkpoint, growth.parameter)
        sizes = *fit.waypoints, member.size
        model = self.trainer.grow(final, X, y, growth, sizes, fit.checkpoint)
        if fit.keeps_checkpoint and growth.learner.can_be_resumed(model):
            self.result.checkpoint = model
        return model

    def _score(self, outcome: Outcome, stage: Stage, params: dict[str, Any], model: Any) -> None:
        start = perf_counter()
        if not self.scores_stage and self.fit.steps[-1].path:
            paths = [step.path for step in self.fit.steps]
            fitted = dict(zip(paths, (*stage.steps, model), strict=True))
            model = with_steps(Step((), self.problem.estimator, params).build(), fitted)
        for position, rows in enumerate(self.scored_rows):
            y = stage.y_fit if position else self._y_test
            if self.scores_stage:
                X = stage.X_scored[position]
            else:  # anew for each model, since the user's scorer may change them
                X, y = self._raw(rows), deepcopy(y)
            scores = score(outcome, self.problem, model, X, y, self._score_arguments(rows))
            if position == 0:
                outcome.test, outcome.score_time = scores, perf_counter() - start
            else:
                outcome.train = scores

    def _score_arguments(self, rows: Any) -> dict[str, Any]:
        return arguments_for(self.problem.score_params, self.problem.n_rows, rows)

    def _work(self, stage: Stage, model: Any) -> float:
        return work_of(model, stage.X_fit, len(self.split.train))

    def _y(self, rows: Any) -> Any:
        return take(self.problem.y, rows)

    @cached_property
    def _y_test(self) -> Any:
        return self._y(self.split.test)
