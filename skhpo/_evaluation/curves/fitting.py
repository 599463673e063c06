"""One fit that grows a booster while its score improves."""

from collections.abc import Hashable
from contextlib import suppress
from copy import copy
from dataclasses import replace
from time import perf_counter
from typing import Any

from skhpo._evaluation.arguments import independent
from skhpo._evaluation.curves.metrics import LeanScorer, lean_scorer
from skhpo._evaluation.curves.recorder import CurveComplete, CurveRecorder
from skhpo._evaluation.scoring import SplitScorer
from skhpo._evaluation.sharing.planning import Fit
from skhpo._evaluation.training import Trainer
from skhpo._learners import work_of
from skhpo._learners.boosting import Fold
from skhpo._results.outcome import Outcome
from skhpo._space.identity import is_number


class CurveFit:
    """Joins the learner, which grows the model, to the recorder and the ways of scoring it."""

    def __init__(
        self,
        fit: Fit,
        trainer: Trainer,
        scorer: SplitScorer,
        verdicts: dict[Hashable, int | None],
        binned: dict[str, Any],
    ) -> None:
        assert fit.booster is not None and fit.rounds is not None
        self.final, self.params, self.booster = fit.steps[-1], fit.members[0].params, fit.booster
        self.trainer, self.scorer, self.binned = trainer, scorer, binned
        self.quick_scorer = scorer  # has the rows as they reach the booster
        self.pipeline: Any = None  # where the booster is inside one that must be fitted whole
        self.lean: list[LeanScorer] = []
        # Numbers, such as a learning rate, have no bearing on which shortcuts are exact.
        choices = {name: value for name, value in self.final.params.items() if not is_number(value)}
        X = scorer.stage.X_fit
        key: Any = (
            fit.split,
            type(X),
            str(getattr(X, "dtype", "")),
            replace(self.final, params=choices).key(),
        )
        rule = self.booster.stopping_rule(fit.rounds)
        shortcuts = self._score_leanly, self._score_quickly
        self.recorder = CurveRecorder(
            rule, fit.rounds.metric, self._score, shortcuts, verdicts, key
        )

    def outcome(self) -> Outcome:
        start, stage = perf_counter(), self.scorer.stage
        if self.booster.path == self.final.path:
            arguments = self.trainer.arguments(self.final).get("fit", {})
            fold = Fold(stage.X_fit, stage.y_fit, arguments, stage.X_scored, self.binned)
            self._trace(self.trainer.build(self.final), fold)
        else:
            self.trainer.final(self.final, stage.X_fit, stage.y_fit, self._enter_pipeline)
        outcome = self.recorder.outcome()
        outcome.work = work_of(self.recorder.last_model, stage.X_fit, len(self.scorer.split.train))
        outcome.fit_time = perf_counter() - start - outcome.score_time
        return outcome

    def _trace(self, fresh: Any, fold: Fold) -> None:
        with suppress(CurveComplete):
            self.booster.learner.trace(fresh, fold, self.recorder)

    def _enter_pipeline(self, pipeline: Any) -> None:
        self.pipeline = pipeline
        pipeline.steps[-1][1].fit = self._trace_inside_pipeline

    def _trace_inside_pipeline(self, X: Any, y: Any, **arguments: Any) -> None:
        """Stands in for the booster's `fit`, which the pipeline calls after its other steps."""
        *steps, fresh = (step for _, step in self.pipeline.steps)
        del fresh.fit
        inputs = self.scorer.stage.X_scored
        try:  # a guess at what the pipeline does, which the recorder checks
            for step in independent(steps):
                if hasattr(step, "transform") and not hasattr(step, "fit_resample"):
                    inputs = tuple(map(step.transform, inputs))
        except Exception:
            inputs = ()
        self.quick_scorer = replace(self.scorer, stage=replace(self.scorer.stage, X_scored=inputs))
        self._trace(fresh, Fold(X, y, arguments, inputs, {}))

    def _score(self, model: Any) -> Outcome:
        if self.pipeline is not None:
            *steps, (name, _) = self.pipeline.steps
            model, booster = copy(self.pipeline), model
            model.steps = [*independent(steps), (name, booster)]
        return self.scorer(model, self.params)

    def _score_quickly(self, quick: Any) -> Outcome:
        return self.quick_scorer(quick, self.params)

    def _score_leanly(self, quick: Any) -> Outcome:
        scorer = self.quick_scorer
        self.lean = self.lean or [
            lean_scorer(scorer.problem.scorer, quick, X, y, arguments)
            for X, (_, y, arguments) in zip(scorer.stage.X_scored, scorer.targets, strict=True)
        ]
        test, *train = (scores(quick) for scores in self.lean)
        return Outcome(test, train[0] if train else {})
