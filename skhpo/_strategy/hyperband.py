"""The course of Hyperband: when brackets start, who is promoted, and how the search ends."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from skhpo._space import Space
from skhpo._strategy import tpe
from skhpo._strategy.brackets import Bracket, Schedule
from skhpo._strategy.estimates import estimate_means
from skhpo._strategy.promotion import Floats, Referee, peer_scores, rank
from skhpo._strategy.table import Job, ScoreTable


@dataclass(eq=False)
class Candidate:
    """A point's run through one bracket."""

    number: int
    point: Floats
    key: Hashable
    bracket: int
    rows: list[int] = field(default_factory=list)


class Entry(NamedTuple):
    """What a row of the table stands for."""

    candidate: Candidate
    resource: int
    earlier_resources: tuple[int, ...]


@dataclass
class Heat:
    """A bracket under way: the rows on each of its rungs, and the rung that is being decided."""

    plan: Bracket
    rungs: list[list[int]]
    rung: int = 0

    @property
    def n_rungs_left(self) -> int:
        return len(self.rungs) - 1 - self.rung


class HyperbandStrategy:
    """Each bracket decides its lower rungs alone; the last rungs of all are one race.

    Attributes
    ----------
    entries : list of Entry
        One for each row of the table.
    """

    def __init__(
        self,
        space: Space,
        schedule: Schedule,
        referee: Referee,
        *,
        parameter: str | None,
        model_based: bool,
        seed: int,
    ) -> None:
        self.space, self.schedule, self.referee = space, schedule, referee
        self.parameter, self.model_based = parameter, model_based
        self.full_resource = schedule[0].n_resources[-1]
        self.entries: list[Entry] = []
        self._rng = np.random.default_rng(seed)
        self._heats: list[Heat] = []
        self._latest: dict[Hashable, Candidate] = {}
        self._finalists: set[int] = set()
        self._closed = False

    def next_round(self, table: ScoreTable, *, closing: bool) -> list[Job]:
        if closing:
            return self._close(table)
        jobs = [job for heat in self._heats for job in self._advance(table, heat)]
        while self._may_start():
            jobs += self._advance(table, self._start(table))
        final = self.referee.final_jobs(table, self._sound_rows(table, self.full_resource))
        self._finalists = {job.row for job in final}
        return final + jobs

    def progress(self, table: ScoreTable) -> float:
        started = table.done.any(axis=1)
        spent = np.dot(started, [entry.resource for entry in self.entries])
        # The last part is kept for the completion of the contenders.
        return 0.95 * min(float(spent) / self.schedule.cost, 1.0)

    def live_candidates(self, table: ScoreTable) -> set[int]:
        """The numbers of the candidates that have not been dropped."""
        rows = [row for heat in self._heats if heat.n_rungs_left for row in heat.rungs[heat.rung]]
        rows += self._finalists
        return {self.entries[row].candidate.number for row in rows if not table.failed[row]}

    def _may_start(self) -> bool:
        if len(self._heats) == len(self.schedule):
            return False
        return not any(heat.n_rungs_left for heat in self._heats) and (
            not self._heats or self._waited()
        )

    def _waited(self) -> bool:
        return True

    def _start(self, table: ScoreTable) -> Heat:
        plan = self.schedule[len(self._heats)]
        heat = Heat(plan, [[] for _ in plan.n_resources])
        self._heats.append(heat)
        n = plan.n_candidates[0]
        points = list(self._propose(table, n, set(self._latest)))
        if len(points) < n:
            barred = {self.space.key(point) for point in points} | {
                key
                for key, candidate in self._latest.items()
                if table.failed[candidate.rows[-1]]
                or self.entries[candidate.rows[-1]].resource >= plan.n_resources[0]
            }
            points += list(self._propose(table, n - len(points), barred))
        for point in points:
            candidate = Candidate(len(table), point, self.space.key(point), len(self._heats) - 1)
            self._latest[candidate.key] = candidate
            self._enter(table, candidate, 0)
        return heat

    def _propose(self, table: ScoreTable, n: int, taken: set[Hashable]) -> Floats:
        if not self.model_based or not table.n_evaluations:
            return self.space.sample_new(n, self._rng, taken=taken)
        for resource in reversed(self.schedule[0].n_resources):
            rows = [r for r, e in enumerate(self.entries) if e.resource == resource]
            if len(rows) >= 8:
                break
        points = np.array([self.entries[row].candidate.point for row in rows])
        scores = estimate_means(peer_scores(table, rows[0]))[rows]
        return tpe.propose(self.space, points, scores, n, self._rng, taken=taken, gamma=0.15)

    def _enter(self, table: ScoreTable, candidate: Candidate, rung: int) -> int:
        """Give a candidate a row on a rung of its bracket."""
        heat = self._heats[candidate.bracket]
        resource = heat.plan.n_resources[rung]
        params = self.space.params(candidate.point)
        if self.parameter is not None:
            params[self.parameter] = resource
        earlier = [self.entries[row].resource for row in candidate.rows if table.done[row].any()]
        row = table.add_row(params, resource, bracket=candidate.bracket, rung=rung)
        self.entries.append(Entry(candidate, resource, tuple(earlier)))
        candidate.rows.append(row)
        heat.rungs[rung].append(row)
        return row

    def _advance(self, table: ScoreTable, heat: Heat) -> list[Job]:
        """Promote as far as the scores allow, and name the jobs of the rung that is then open."""
        while True:
            rows = self._fill(table, heat)
            if not rows or not heat.n_rungs_left:
                return []
            n_places = heat.plan.n_candidates[heat.rung + 1]
            if jobs := self.referee.promotion_jobs(table, rows, n_places):
                return jobs
            heat.rung += 1

    def _fill(self, table: ScoreTable, heat: Heat) -> list[int]:
        """The rows on the open rung, after giving its free places to the best from below."""
        rows = self._standing(table, heat.rungs[heat.rung])
        n_free = heat.plan.n_candidates[heat.rung] - len(rows)
        for below in reversed(range(heat.rung)):
            if not n_free or (rows and below < heat.rung - 1):
                break
            # Only where all have failed does the bracket go back further than one rung.
            for row in rank(table, self._standing(table, heat.rungs[below]))[:n_free]:
                rows.append(self._enter(table, self.entries[row].candidate, below + 1))
                heat.rung = below + 1
            if rows:
                break
        return rows

    def _standing(self, table: ScoreTable, rows: list[int]) -> list[int]:
        """Those of `rows` that did not fail, and whose point has no later row."""
        return [
            row
            for row in rows
            if not table.failed[row]
            and self._latest[self.entries[row].candidate.key].rows[-1] == row
        ]

    def _sound_rows(self, table: ScoreTable, resource: int) -> list[int]:
        return np.flatnonzero((np.array(table.resources) == resource) & ~table.failed).tolist()

    def _close(self, table: ScoreTable) -> list[Job]:
        """Time is up: complete the leader at the full resource, and others only if it fails."""
        finalists = self._sound_rows(table, self.full_resource)
        if self._closed and table.complete[finalists].any():
            return []
        self._closed = True
        while not (leader := self._leader(table)):
            if len(self._heats) == len(self.schedule):
                return []
            self._start(table)
        row = leader.rows[-1]
        if self.entries[row].resource < self.full_resource:
            row = self._enter(table, leader, len(self._heats[leader.bracket].rungs) - 1)
        self._finalists = {row}
        return table.missing_jobs(row)

    def _leader(self, table: ScoreTable) -> Candidate | None:
        """The best on the highest resource that has scores; without any, the first to start."""
        alive = [c for c in self._latest.values() if not table.failed[c.rows].any()]
        scored = [row for candidate in alive for row in candidate.rows if table.done[row].any()]
        if not scored:
            return alive[0] if alive else None
        top = max(self.entries[row].resource for row in scored)
        rows = sorted(row for row in scored if self.entries[row].resource == top)
        return self.entries[rank(table, rows)[0]].candidate
