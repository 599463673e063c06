"""Score by the quickest way that has agreed with the search's own scorer."""

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from math import inf, isfinite
from time import perf_counter
from typing import Any

from skhpo._evaluation.curves.metrics import LeanScorer, lean_scorer
from skhpo._evaluation.scoring import SplitScorer
from skhpo._evaluation.sharing.steps import Step
from skhpo._results.outcome import Outcome
from skhpo._space.identity import is_number

Scoring = Callable[[Any], Outcome]


@dataclass(frozen=True)
class Shortcuts:
    """`plain` scores a whole model. Each of `ways` scores a quick one, the fastest first.

    `verdicts` tells like fits, which share a `key`, which way has agreed with `plain`.
    """

    ways: Sequence[Scoring]
    verdicts: dict[Hashable, int | None]
    key: Hashable
    most_seconds: float = inf  # where `plain` takes longer, the ways are not worth a comparison

    def score(self, plain: Scoring, whole: Callable[[], Any], quick: Any) -> Outcome:
        verdict = self.verdicts.get(self.key)
        if quick is not None and verdict is not None:
            with suppress(Exception):
                if _is_sound(outcome := self.ways[verdict](quick)):
                    return outcome
        outcome = plain(whole())
        is_open = quick is not None and self.key not in self.verdicts
        if is_open and _is_sound(outcome) and outcome.score_time < self.most_seconds:
            self.verdicts[self.key] = self._first_to_agree(quick, outcome)
        return outcome

    def _first_to_agree(self, quick: Any, plain: Outcome) -> int | None:
        for position, way in enumerate(self.ways):
            with suppress(Exception):
                outcome = way(quick)
                if (outcome.test, outcome.train) == (plain.test, plain.train):
                    return position
        return None


@dataclass
class LeanScoring:
    """Scores like models by the lean forms of the metrics. Raises if one has none."""

    scorer: SplitScorer
    growing: bool = False  # the models are those that a booster shows while it trains
    lean: list[LeanScorer] = field(default_factory=list)

    def __call__(self, model: Any) -> Outcome:
        scorer, start = self.scorer, perf_counter()
        self.lean = self.lean or [
            lean_scorer(scorer.problem.scorer, model, X, y, arguments, growing=self.growing)
            for X, (_, y, arguments) in zip(scorer.stage.X_scored, scorer.targets, strict=True)
        ]
        outcome = Outcome(self.lean[0](model), score_time=perf_counter() - start)
        outcome.train = self.lean[1](model) if self.lean[1:] else {}
        return outcome


def likeness(split: int, final: Step, X: Any) -> Hashable:
    """A key for `verdicts`. Numbers, such as a learning rate, have no bearing on them."""
    choices = [name for name, value in final.params.items() if not is_number(value)]
    kind: Any = type(X)
    return split, kind, getattr(X, "dtype", None), final.key(choices)


def _is_sound(outcome: Outcome) -> bool:
    return not outcome.error and all(
        map(isfinite, [*outcome.test.values(), *outcome.train.values()])
    )
