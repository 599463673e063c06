"""Record a curve, by the quickest way of scoring that agrees with the search's own scorer."""

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from math import isfinite, nan
from time import perf_counter
from typing import Any

from skhpo._evaluation.curves.stopping import StoppingRule
from skhpo._results.outcome import Curve, Outcome

Scoring = Callable[[Any], Outcome]


class CurveComplete(Exception):
    """Ends a fit at once, which also spares the library's work of packing up its model."""


class CurveRecorder:
    """The `Watcher` of one fit.

    `plain` scores a whole model. Each of `shortcuts` scores a quick one, the fastest first.
    `verdicts` tells like fits, which share a `key`, which shortcut has agreed with `plain`.
    """

    def __init__(
        self,
        rule: StoppingRule,
        metric: str | None,
        plain: Scoring,
        shortcuts: Sequence[Scoring],
        verdicts: dict[Hashable, int | None],
        key: Hashable,
    ) -> None:
        self.rule, self.metric = rule, metric
        self.plain, self.shortcuts = plain, shortcuts
        self.verdicts, self.key = verdicts, key
        self.outcomes: list[Outcome] = []
        self.seconds = 0.0
        self.last_model: Any = None

    def ahead(self) -> tuple[int, ...]:
        return self.rule.ahead()

    def visit(self, whole: Callable[[], Any], quick: Any) -> None:
        start = perf_counter()
        outcome = self._score(whole, quick)
        self.outcomes.append(outcome)
        self.rule.note(outcome.test.get(self.metric or next(iter(outcome.test), ""), nan))
        self.seconds += perf_counter() - start
        if not self.ahead():
            self.last_model = whole() if quick is None else quick
            raise CurveComplete

    def outcome(self) -> Outcome:
        """The last entry's outcome, with the curve. Where a scorer raised, the curve has NaN."""
        last = self.outcomes[-1]
        last.curve = curve_of(self.rule.ladder, self.outcomes)
        last.fitted, last.score_time = True, self.seconds
        return last

    def _score(self, whole: Callable[[], Any], quick: Any) -> Outcome:
        verdict = self.verdicts.get(self.key)
        if quick is not None and verdict is not None:
            with suppress(Exception):
                if _is_sound(outcome := self.shortcuts[verdict](quick)):
                    return outcome
        outcome = self.plain(whole())
        if quick is not None and self.key not in self.verdicts and _is_sound(outcome):
            self.verdicts[self.key] = self._first_to_agree(quick, outcome)
        return outcome

    def _first_to_agree(self, quick: Any, plain: Outcome) -> int | None:
        for position, shortcut in enumerate(self.shortcuts):
            with suppress(Exception):
                outcome = shortcut(quick)
                if (outcome.test, outcome.train) == (plain.test, plain.train):
                    return position
        return None


def curve_of(ladder: Sequence[int], outcomes: list[Outcome]) -> Curve:
    test, train = [o.test for o in outcomes], [o.train for o in outcomes]
    return Curve(list(ladder[: len(outcomes)]), _by_metric(test), _by_metric(train))


def _is_sound(outcome: Outcome) -> bool:
    return not outcome.error and all(
        map(isfinite, [*outcome.test.values(), *outcome.train.values()])
    )


def _by_metric(entries: list[dict[str, float]]) -> dict[str, list[float]]:
    names = dict.fromkeys(name for scores in entries for name in scores)
    return {name: [scores.get(name, nan) for scores in entries] for name in names}
