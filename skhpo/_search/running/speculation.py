"""Spell out a strategy's guesses as requests, and use their outcomes once the time is up."""

import math
from collections.abc import Hashable, Iterator
from copy import copy
from dataclasses import replace

import numpy as np

from skhpo._evaluation.evaluator import Evaluator
from skhpo._evaluation.jobs import Request
from skhpo._results.curves import peak
from skhpo._results.outcome import Job, Outcome
from skhpo._results.record import Record, Row
from skhpo._search.planning.plan import Plan
from skhpo._search.running.rounds import CurveRequests
from skhpo._strategy.guesses import guess_jobs


def _name(row: Row) -> Hashable:
    return None if row.point is None else (row.point.tobytes(), row.resource)


class Speculation:
    """Prospects get rows in a scratch record, and the evaluator knows its row `n` as `~n`."""

    def __init__(self, plan: Plan, evaluator: Evaluator, curves: CurveRequests) -> None:
        self._plan, self._evaluator, self._curves = plan, evaluator, curves
        record = plan.record
        self._scratch = Record(record.n_splits, record.alternatives, time_ordered=False)
        self._scratch.set_goals(record.goals)
        self._scratch_plan = replace(plan, record=self._scratch)
        self._scratch_curves = curves.for_record(self._scratch)
        self._numbers: dict[Hashable, int] = {}  # of the prospects that have no real row yet
        self._n_rows_seen = 0

    def note_new_rows(self) -> None:
        """Tell the evaluator which of the prospects have become rows."""
        record = self._plan.record
        for row in range(self._n_rows_seen, len(record)) if self._numbers else ():
            if (number := self._numbers.pop(_name(record.rows[row]), None)) is not None:
                self._evaluator.aliases[row] = ~number
        self._n_rows_seen = len(record)

    def guesses(self) -> Iterator[Request]:
        """The requests that will probably be made, the likeliest first."""
        plan, record, scratch = self._plan, self._plan.record, self._scratch
        if not record.metrics:  # a callable scorer has yet to name them
            return
        scratch.metrics, scratch.objective = record.metrics, record.objective
        prospects = plan.strategy.prospects()
        numbers = [self._number(prospect.row) for prospect in prospects]
        rows = {~number: row for row, number in enumerate(numbers, len(record))}
        ahead = {}
        for job, name, outcome in self._ahead(rows):
            ahead[job] = self._score(outcome)
            in_scratch = Job(~name.row, job.split)
            if job.row >= len(record) and outcome and not scratch.done[in_scratch]:
                scratch.store(in_scratch, copy(outcome))
        for job in guess_jobs(plan.strategy.race, prospects, ahead):
            if (position := job.row - len(record)) < 0:
                if self._curves.can_foresee(job.row):
                    yield self._curves.complete(plan.request(job))
                continue
            row, starts = numbers[position], job.split in record.groups[prospects[position].group]
            if starts or self._scratch_curves.can_foresee(row):
                request = self._scratch_plan.request(Job(row, job.split))
                yield replace(self._scratch_curves.complete(request), job=Job(~row, job.split))

    def better_winner(self) -> list[Request]:
        """Once the time is up: the finished guesses that complete a row ahead of the leader."""
        record, tickets = self._plan.record, self._evaluator.tickets
        if not tickets or record.objective is None:
            return []
        ready = {job: name for job, name, outcome in self._ahead({}) if outcome}
        leader = record.leader()
        rows = {job.row for job in ready if not record.failed[job.row]}
        best = (-1, -math.inf) if leader is None else self._standing(leader, {})
        requests: list[Request] = []
        for row in sorted(rows):
            missing = self._plan.strategy.race.missing(row)
            if all(job in ready for job in missing):
                found = {job: tickets[ready[job]] for job in missing}
                standing = self._standing(row, {job: t.outcome for job, t in found.items()})
                if standing > best and math.isfinite(standing[1]):
                    best = standing
                    requests = [replace(t.request, job=job) for job, t in found.items()]
        return requests

    def _standing(self, row: int, further: dict[Job, Outcome | None]) -> tuple[int, float]:
        """The resource and the mean score that the row has with these further outcomes."""
        record, metric = self._plan.record, self._plan.record.curve_metric
        jobs = [Job(row, split) for split in range(record.n_splits)]
        outcomes = [further.get(job) or record.outcomes[job] for job in jobs]
        scores = list(map(self._score, outcomes))
        curves = [each.curve for each in outcomes if each.curve and metric in each.curve.test]
        if len(curves) == len(jobs) and np.isfinite(scores).all():
            scores = [curve.test[metric][peak(curves, metric, record.goals)] for curve in curves]
        return record.rows[row].resource, sum(scores) / len(scores)

    def _ahead(self, rows: dict[int, int]) -> Iterator[tuple[Job, Job, Outcome | None]]:
        """Each guess of a row, or of a prospect in `rows`: its job, its ticket's, its outcome."""
        rows = rows | {alias: row for row, alias in self._evaluator.aliases.items()}
        for name, ticket in self._evaluator.tickets.items():
            if (row := rows.get(name.row, name.row)) >= 0:
                yield Job(row, name.split), name, ticket.outcome

    def _number(self, row: Row) -> int:
        if (name := _name(row)) not in self._numbers:
            self._numbers[name] = self._scratch.add(row)
        return self._numbers[name]

    def _score(self, outcome: Outcome | None) -> float:
        """NaN while the fit runs, and -inf if it failed."""
        if outcome is None:
            return math.nan
        metric = self._plan.record.curve_metric
        scores = outcome.curve.test.get(metric, []) if outcome.curve else []
        scores = scores or [outcome.test.get(metric, math.nan)]
        return max(filter(math.isfinite, scores), default=-math.inf)
