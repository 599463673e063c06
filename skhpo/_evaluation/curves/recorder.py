"""Record a curve of scores as a booster grows."""

from collections.abc import Callable, Sequence
from math import nan
from time import perf_counter
from typing import Any

from skhpo._evaluation.curves.stopping import StoppingRule
from skhpo._results.outcome import Curve, Outcome


class CurveComplete(Exception):
    """Ends a fit at once, which also spares the library's work of packing up its model."""


class CurveRecorder:
    """The `Watcher` of one fit. `score` takes what `visit` is given."""

    def __init__(
        self,
        rule: StoppingRule,
        metric: str | None,
        score: Callable[[Callable[[], Any], Any], Outcome],
    ) -> None:
        self.rule, self.metric, self._score = rule, metric, score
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


def curve_of(ladder: Sequence[int], outcomes: list[Outcome]) -> Curve:
    test, train = [o.test for o in outcomes], [o.train for o in outcomes]
    return Curve(list(ladder[: len(outcomes)]), _by_metric(test), _by_metric(train))


def _by_metric(entries: list[dict[str, float]]) -> dict[str, list[float]]:
    names = dict.fromkeys(name for scores in entries for name in scores)
    return {name: [scores.get(name, nan) for scores in entries] for name in names}
