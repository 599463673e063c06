"""Fit the last step on a stage's rows, and score each candidate that the fit answers for."""

from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from time import perf_counter
from typing import Any

from skhpo._evaluation.curves.fitting import CurveFit
from skhpo._evaluation.curves.recorder import curve_of
from skhpo._evaluation.curves.shortcuts import LeanScoring, Shortcuts, likeness
from skhpo._evaluation.scoring import SplitScorer, note_error
from skhpo._evaluation.sharing.planning import Fit, Member
from skhpo._evaluation.sharing.relatives import Relative
from skhpo._evaluation.sharing.stages import Stage
from skhpo._evaluation.training import Trainer
from skhpo._learners import exact_learner_of, work_of
from skhpo._learners.base import class_name
from skhpo._results.outcome import Job, Outcome

# For each of a fit's members. Lean metrics save at least a millisecond on each, and comparing them
# with the scorer takes one prediction.
MOST_SECONDS_TO_COMPARE = 0.01


@dataclass
class FinalStep:
    """Collects the `outcomes` of one fit's members."""

    fit: Fit
    trainer: Trainer
    scorer_on: Callable[[Stage], SplitScorer]
    verdicts: dict[Hashable, int | None]
    outcomes: dict[Job, Outcome]
    checkpoint: Any = None
    _scoring: tuple[Stage, SplitScorer, Shortcuts] | None = field(default=None, init=False)

    def trace(self, stage: Stage, binned: dict[str, Any]) -> None:
        """Answer with a booster's curve."""
        member, start = self.fit.members[0], perf_counter()
        try:
            shared = self.scorer_on(stage), self.verdicts, binned
            self.outcomes[member.job] = CurveFit(self.fit, self.trainer, stage, *shared).outcome()
        except Exception as error:
            self._fail(member, error, perf_counter() - start)

    def score_relatives(self, relatives: Iterable[Relative]) -> None:
        """A failure may be the shortcut's own, so such a member is left without an outcome."""
        found, start = [], perf_counter()
        scoring_seconds = 0.0
        for member, model, stage, fitted in relatives:
            before = perf_counter()
            with suppress(Exception):
                if not (outcome := self._score(stage, member, model)).error:
                    outcome.fitted = fitted
                    found.append((member, outcome))
            scoring_seconds += perf_counter() - before
        self._enter(found, perf_counter() - start - scoring_seconds)

    def answer(self, stage: Stage, members: list[Member]) -> None:
        """Fit for the first member, and score all that can be cut down from its model."""
        fit, first, start = self.fit, members[0], perf_counter()
        try:
            model = self._train(stage, first)
        except Exception as error:
            self._fail(first, error, perf_counter() - start)
            return
        seconds = perf_counter() - start
        found = self._score_submodels(stage, members, model) if fit.growth and members[1:] else []
        found = found or [self._score(stage, first, model)]
        if fit.rounds:  # from a learner that gives no curve
            found[0].curve = curve_of(fit.rounds.ladder[-1:], found)
        self._enter(list(zip(members, found, strict=False)), seconds)

    def __post_init__(self) -> None:
        growth = self.fit.growth  # read now, since resuming changes the checkpoint
        self._resumed_from = getattr(self.fit.checkpoint, growth.parameter, 0) if growth else 0

    def _enter(self, found: list[tuple[Member, Outcome]], seconds: float) -> None:
        """Divide the time of one fit among the members that it answered."""
        total_size = sum(member.size for member, _ in found)
        for member, outcome in found:
            outcome.fit_time = seconds * member.size / total_size
            self.outcomes[member.job] = outcome
        for _, outcome in found[:1]:
            outcome.fitted, outcome.resumed_from = True, self._resumed_from

    def _fail(self, member: Member, error: Exception, seconds: float) -> None:
        self._enter([(member, outcome := Outcome())], seconds)
        note_error(outcome, self.trainer.problem, error)

    def _train(self, stage: Stage, member: Member) -> Any:
        fit, growth = self.fit, self.fit.growth
        data = fit.finals[member.job].step, stage.X_fit, stage.y_fit
        if growth is None:
            is_first = member.params is self.trainer.params
            trainer = self.trainer if is_first else replace(self.trainer, params=member.params)
            return trainer.final(*data)
        model = self.trainer.grow(*data, growth, (*fit.waypoints, member.size), fit.checkpoint)
        if fit.keeps_checkpoint and growth.learner.can_be_resumed(model):
            self.checkpoint = model
        return model

    def _score_submodels(self, stage: Stage, members: list[Member], model: Any) -> list[Outcome]:
        """Score members by cutting `model` down, up to the first for which that fails.

        The failure may be the shortcut's own, so that member is left to a plain fit.
        """
        assert self.fit.growth is not None
        found = []
        with suppress(Exception):
            cut = self.fit.growth.learner.cutter(model, stage.X_scored or None)
            for member in members:
                submodel = cut(member.size) if cut else None
                if submodel is None or (outcome := self._score(stage, member, submodel)).error:
                    break
                found.append(outcome)
        return found

    def _score(self, stage: Stage, member: Member, model: Any) -> Outcome:
        if self._scoring is None or self._scoring[0] is not stage:
            scorer = self.scorer_on(stage)
            key = likeness(self.fit.split, self.fit.steps[-1], stage.X_fit), "plain"
            ways = [LeanScoring(scorer)]
            most_seconds = MOST_SECONDS_TO_COMPARE * len(self.fit.members)
            self._scoring = stage, scorer, Shortcuts(ways, self.verdicts, key, most_seconds)
        _, scorer, shortcuts = self._scoring
        # An estimator of the user's own is asked for no more predictions than a plain search needs.
        is_known = class_name(type(model))[0] == "sklearn" or exact_learner_of(model)
        quick = model if is_known and stage.X_scored else None
        work = work_of(model, stage.X_fit, len(scorer.split.train))
        outcome = shortcuts.score(lambda whole: scorer(whole, member.params), lambda: model, quick)
        outcome.work = work
        return outcome
