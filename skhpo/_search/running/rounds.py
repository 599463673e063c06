"""Take a booster's number of rounds from its score curves, in place of guessing it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from skhpo._evaluation.jobs import Request, Rounds
from skhpo._evaluation.sharing.planning import Planner
from skhpo._results.curves import excess_curve, mean_curve, peak
from skhpo._results.outcome import Job
from skhpo._results.record import Record
from skhpo._space import Dimension, Integer
from skhpo._space.ladder import Ladder
from skhpo._space.parsing import Constraint, allows

# A curve is fitted again where the others peak this many times as late as it stopped, which costs
# little beside them. For a row that may win, any later peak is enough.
FAR_TOO_SHORT = 1.5


def with_ladder(alternative: Mapping[str, Dimension], planner: Planner) -> dict[str, Dimension]:
    """The alternative, with a ladder for its range of rounds if all its candidates have curves."""
    found = dict(alternative)
    names = {planner.rounds_parameter(params) for params in _probes(alternative)}
    conditions = {parent for dimension in found.values() for parent in dimension.when or ()}
    for name, span in alternative.items():
        is_range = isinstance(span, Integer) and span.size > 1 and span.high > 0
        if names == {name} and is_range and not span.when and name not in conditions:
            assert isinstance(span, Integer)
            found[name] = Ladder(span)
    return found


def _probes(alternative: Mapping[str, Dimension]) -> Iterator[dict[str, Any]]:
    """The middle candidate, and then each choice of a model or a mode in turn."""
    middle = {name: dimension.value_at(0.5) for name, dimension in alternative.items()}
    yield middle
    for name, dimension in alternative.items():
        if not dimension.ordered:
            yield from (middle | {name: choice} for choice in dimension.choices or ())


class CurveRequests:
    """Asks for curves, and for longer ones where a split stopped too early for the others."""

    def __init__(
        self, record: Record, planner: Planner, constraint: Constraint | None, *, enabled: bool
    ) -> None:
        self.record, self._planner, self._constraint = record, planner, constraint
        self._enabled = enabled
        # By row, the split that it was first asked for. A warm start has rows already.
        self._first = {job.row: job.split for job in reversed(record.outcomes)}
        self._rounds: dict[int, Rounds | None] = {}  # by row
        self._least: dict[Job, int] = {}  # of the jobs that were asked for a second time
        self._unsettled: set[int] = set()  # the rows that may have a curve that is too short

    def for_record(self, record: Record) -> CurveRequests:
        return CurveRequests(record, self._planner, self._constraint, enabled=self._enabled)

    def can_foresee(self, row: int) -> bool:
        """Whether the row's further requests are known by now."""
        return not self._rounds_of(row) or self._first.get(row) in self.record.curves(row)

    def note_asked(self, jobs: list[Job]) -> None:
        self._unsettled.update(job.row for job in jobs if self._rounds_of(job.row))

    def complete(self, request: Request) -> Request:
        """The request, with a ladder in place of its number of rounds if its row has one."""
        job, record = request.job, self.record
        if (rounds := self._rounds_of(job.row)) is None:
            return request
        # A later split grows at least as far as the first one peaked, since a curve that turns out
        # too short has to be fitted again from the start.
        # Only the first curve counts, so that a request is the same whenever it is made after it.
        first = record.curves(job.row).get(self._first.setdefault(job.row, job.split))
        least = first.rounds[peak([first], record.curve_metric, record.goals)] if first else 0
        least = max(least, record.rows[job.row].expected_rounds)
        rounds = replace(rounds, least=self._least.get(job, least))
        params = request.params | {rounds.parameter: rounds.ladder[-1]}
        return replace(request, params=params, rounds=rounds)

    def to_extend(self, *, closing: bool) -> list[Job]:
        """The jobs to run again, with more rounds. Once time is up, only those that may win."""
        record, jobs = self.record, []
        leader = record.leader() if self._unsettled else None
        leaders = record.leaders() if self._unsettled else []
        for row in sorted(self._unsettled):
            if len(curves := record.curves(row)) < 2:
                continue
            rounds, means = mean_curve(list(curves.values()), record.curve_metric)
            means[excess_curve(list(curves.values()), record.goals) > 0] = -np.inf
            wanted = rounds[means.argmax()]
            ends = {Job(row, split): curve.rounds[-1] for split, curve in curves.items()}
            may_win = (
                leader is not None
                and record.complete[row]
                and (row in leaders or means.max() > record.scores[leader].mean())
            )
            if may_win or (not closing and wanted >= FAR_TOO_SHORT * min(ends.values())):
                for job, end in ends.items():
                    if end < wanted > self._least.get(job, 0):
                        self._least[job] = wanted
                        jobs.append(job)
        self._unsettled.clear()
        return jobs

    def _rounds_of(self, row: int) -> Rounds | None:
        if self._enabled and row not in self._rounds:
            self._rounds[row] = self._find_rounds(row)
        return self._rounds.get(row)

    def _find_rounds(self, index: int) -> Rounds | None:
        """A ladder comes from the space, or from a learner that asks for early stopping itself."""
        row = self.record.rows[index]
        if row.rounds_parameter:  # a row of an earlier search keeps its ladder
            return Rounds(row.rounds_parameter, row.ladder, metric=self.record.objective or None)
        ladders = {name: value for name, value in row.params.items() if isinstance(value, Ladder)}
        if not ladders and (own := self._planner.own_early_stopping(row.params)):
            return self._note(index, own[0], Ladder(Integer(1, own[1])).rounds)
        for name, ladder in ladders.items():
            allowed = [n for n in ladder.rounds if allows(self._constraint, row.params | {name: n})]
            return self._note(index, name, tuple(allowed))
        return None

    def _note(self, index: int, name: str, ladder: tuple[int, ...]) -> Rounds:
        row = self.record.rows[index]
        row.rounds_parameter, row.ladder, row.params[name] = name, ladder, ladder[-1]
        return Rounds(name, ladder, metric=self.record.objective or None)
