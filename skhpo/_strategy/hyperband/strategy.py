"""The course of Hyperband: when candidates start, what shares a round, and how it all ends."""

import math

import numpy as np

from skhpo._results.outcome import Job
from skhpo._results.record import ScoreTable
from skhpo._strategy.hyperband.bracket_run import Heat
from skhpo._strategy.hyperband.brackets import Schedule
from skhpo._strategy.hyperband.candidates import Candidate, Roster
from skhpo._strategy.hyperband.promotion import Referee, rank
from skhpo._strategy.hyperband.starters import favourites, outsiders

# Of a bracket that starts above the lowest rung; the first such bracket has more.
OUTSIDER_SHARE = 1 / 6
FIRST_OUTSIDERS = 3
# A round is filled to this many times its longest job, and waves grow with the search.
ROUND_WIDTH = 2
CANDIDATES_PER_WAVE_PLACE = 12
MAX_RANDOM_BRACKETS = 6  # in one round; each holds checkpoints


def _running_order(schedule: Schedule) -> list[int]:
    """In each sweep the widest bracket, and then the others from the narrowest.

    Proposals can follow the low rungs astray until the full resource has had its say.
    """
    starts = [number for number, bracket in enumerate(schedule) if bracket == schedule[0]]
    size = len(schedule) // len(starts)
    return [start + -offset % size for start in starts for offset in range(size)]


class HyperbandStrategy:
    """Runs a schedule's brackets, overlapping as far as the sampler allows."""

    def __init__(
        self, roster: Roster, schedule: Schedule, referee: Referee, *, model_based: bool, seed: int
    ) -> None:
        self.roster, self.schedule, self.referee = roster, schedule, referee
        self.model_based = model_based
        self.full_resource = schedule[0].n_resources[-1]
        self._rng = np.random.default_rng(seed)
        self._order = _running_order(schedule) if model_based else range(len(schedule))
        self._heats: list[Heat] = []
        self._finalists: set[int] = set()
        self._ran_out = False
        self._closed = False

    def next_round(self, table: ScoreTable, *, closing: bool) -> list[Job]:
        if closing:
            return self._close(table)
        jobs = self._open_jobs(table)
        while self._start_more(table, jobs):
            jobs = self._open_jobs(table)
        return self.referee.paired(table, jobs)

    def progress(self, table: ScoreTable) -> float:
        spent = np.dot(table.done.any(axis=1), [entry.resource for entry in self.roster.entries])
        # The last part is kept for the completion of the contenders.
        return 0.95 * min(float(spent) / self.schedule.cost, 1.0)

    def live_candidates(self, table: ScoreTable) -> set[int]:
        """The numbers of the candidates that have not been dropped."""
        rows = self._finalists.union(*(heat.undecided(table) for heat in self._heats))
        return {self.roster.entries[row].candidate.number for row in rows}

    def _open_jobs(self, table: ScoreTable) -> list[Job]:
        """What the candidates that have started need next."""
        lower = [job for heat in self._heats for job in heat.advance(table)]
        final = self.referee.final_jobs(table, self._full_rows(table))
        self._finalists = {job.row for job in final}
        return final + lower

    def _start_more(self, table: ScoreTable, jobs: list[Job]) -> bool:
        """Add a bracket or candidates to a round that has these `jobs`; False if it has enough."""
        heat = self._heats[-1] if self._heats and self._heats[-1].n_vacancies else None
        settled = not any(other.undecided(table) for other in self._heats if other is not heat)
        rows = {job.row for job in jobs}
        has_starters = any(not (table.labels[r]["rung"] or table.done[r].any()) for r in rows)
        if heat is None:
            if self.model_based:
                is_due = settled and not has_starters
            else:
                is_due = len({table.labels[row]["bracket"] for row in rows}) < MAX_RANDOM_BRACKETS
            if not is_due or len(self._heats) == len(self.schedule):
                return False
            self._open_heat(table)
            return True
        if self._ran_out and not settled:
            return False  # second chances go to dropped candidates, so all must be decided
        n = heat.n_vacancies
        if self.model_based:
            least = 0 if has_starters else 1 + len(self.roster.latest) // CANDIDATES_PER_WAVE_PLACE
            n = min(n, max(least, self._room(jobs, heat.bracket.n_resources[0])))
        if n:
            self._admit(table, heat, n)
        return n > 0

    def _open_heat(self, table: ScoreTable) -> None:
        """Open the next bracket with those of its candidates that need no results."""
        number = self._order[len(self._heats)]
        heat = Heat(number, self.schedule[number], self.roster, self.referee)
        self._heats.append(heat)
        if not number:
            self._admit(table, heat, heat.n_vacancies)
        elif self.model_based and heat.last_rung < self._heats[0].last_rung:
            least = min(FIRST_OUTSIDERS, heat.n_vacancies - 1) if len(self._heats) == 2 else 0
            if n := max(round(OUTSIDER_SHARE * heat.n_vacancies), least):
                self._admit(table, heat, n, hedge=True)

    def _room(self, jobs: list[Job], resource: int) -> int:
        """How many candidates at `resource` would fill the round."""
        sizes = [self.roster.entries[job.row].resource for job in jobs]
        spare = ROUND_WIDTH * max([*sizes, resource]) - sum(sizes)
        return math.ceil(spare / (resource * self.referee.n_first_splits))

    def _admit(self, table: ScoreTable, heat: Heat, n: int, *, hedge: bool = False) -> None:
        """Start `n` candidates: new points or, once there are none, some dropped on lower rungs."""
        roster, resource = self.roster, heat.bracket.n_resources[0]
        taken = roster.beyond(table, resource) if self._ran_out else roster.latest
        if hedge:
            points = outsiders(roster, resource, n, self._rng, taken)
        elif self.model_based and heat.number:
            points = favourites(roster, table, n, self._rng, taken)
        else:
            points = roster.space.sample_new(n, self._rng, taken=taken)
        for point in points:
            heat.enter(table, roster.enrol(point, heat.number), 0)
        heat.n_vacancies -= len(points)
        if len(points) < n:
            if self._ran_out or not heat.number:
                heat.n_vacancies = 0
            self._ran_out = True

    def _full_rows(self, table: ScoreTable) -> list[int]:
        is_full = np.array(table.resources) == self.full_resource
        return np.flatnonzero(is_full & ~table.failed).tolist()

    def _close(self, table: ScoreTable) -> list[Job]:
        """Time is up: complete the leader at the full resource, and others only if it fails."""
        if self._closed and table.complete[self._full_rows(table)].any():
            return []
        self._closed = True
        while not (leader := self._leader(table)):
            if not self._start_more(table, []):
                return []
        row = leader.rows[-1]
        if self.roster.entries[row].resource < self.full_resource:
            heat = self._heats[self._order.index(leader.bracket)]
            row = heat.enter(table, leader, heat.last_rung)
        self._finalists = {row}
        return table.missing_jobs(row)

    def _leader(self, table: ScoreTable) -> Candidate | None:
        """The best on the highest resource that has scores; without any, the first to start."""
        entries = self.roster.entries
        alive = [c for c in self.roster.latest.values() if not table.failed[c.rows].any()]
        scored = [row for candidate in alive for row in candidate.rows if table.done[row].any()]
        if not scored:
            return alive[0] if alive else None
        top = max(entries[row].resource for row in scored)
        rows = sorted(row for row in scored if entries[row].resource == top)
        return entries[rank(table, rows)[0]].candidate
