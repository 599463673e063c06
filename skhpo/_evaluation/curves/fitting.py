"""One fit that grows a booster while its score improves."""

from collections.abc import Hashable
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import partial
from time import perf_counter
from typing import Any

from skhpo._evaluation.arguments import independent
from skhpo._evaluation.curves.recorder import CurveComplete, CurveRecorder
from skhpo._evaluation.curves.shortcuts import LeanScoring, Shortcuts, likeness
from skhpo._evaluation.scoring import SplitScorer
from skhpo._evaluation.sharing.planning import Fit
from skhpo._evaluation.sharing.stages import Stage
from skhpo._evaluation.training import Trainer
from skhpo._learners import work_of
from skhpo._learners.boosting import Fold
from skhpo._results.outcome import Outcome


class CurveFit:
    """Joins the learner, which grows the model, to the recorder and the ways of scoring it."""

    def __init__(
        self,
        fit: Fit,
        trainer: Trainer,
        stage: Stage,
        scorer: SplitScorer,
        verdicts: dict[Hashable, int | None],
        binned: dict[str, Any],
    ) -> None:
        assert fit.booster is not None and fit.rounds is not None
        self.final, self.params, self.booster = fit.steps[-1], fit.members[0].params, fit.booster
        self.trainer, self.scorer, self.binned = trainer, scorer, binned
        self.stage = stage
        # Its scorer has the rows as they reach the booster.
        self.lean = LeanScoring(scorer, growing=True)
        self.pipeline: Any = None  # where the booster is inside one that must be fitted whole
        key = likeness(fit.split, self.final, stage.X_fit)
        shortcuts = Shortcuts((self.lean, self._score_quickly), verdicts, key)
        rule = self.booster.stopping_rule(fit.rounds)
        self.recorder = CurveRecorder(
            rule, fit.rounds.metric, partial(shortcuts.score, self._score)
        )

    def outcome(self) -> Outcome:
        start, stage = perf_counter(), self.stage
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
        self.lean.scorer = replace(self.scorer, stage=replace(self.scorer.stage, X_scored=inputs))
        self._trace(fresh, Fold(X, y, arguments, inputs, {}))

    def _score(self, model: Any) -> Outcome:
        if self.pipeline is not None:
            *steps, (name, _) = self.pipeline.steps
            model, booster = copy(self.pipeline), model
            model.steps = [*independent(steps), (name, booster)]
        return self.scorer(model, self.params)

    def _score_quickly(self, quick: Any) -> Outcome:
        return self.lean.scorer(quick, self.params)
