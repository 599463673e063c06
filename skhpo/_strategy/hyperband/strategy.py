"""The course of Hyperband: when candidates start, what shares a round, and how it all ends."""

import math

import numpy as np

from skhpo._results.outcome import Job
from skhpo._strategy.guesses import Prospect
from skhpo._strategy.hyperband.bracket_run import MIN_CHANCE, BracketRun
from skhpo._strategy.hyperband.brackets import Schedule
from skhpo._strategy.hyperband.candidates import Candidates
from skhpo._strategy.hyperband.starters import favourites, outsiders
from skhpo._strategy.racing import Race

# These four were tuned on surrogates of boosters, forests, MLPs and SVMs.
OUTSIDER_SHARE = 1 / 6  # of a bracket that starts above the lowest rung
FIRST_OUTSIDERS = 3  # in the first such bracket
ROUND_WIDTH = 2  # a round is filled to this many times its longest job, for two workers
CANDIDATES_PER_WAVE_PLACE = 12  # candidates start in waves, which grow by one for this many so far
MAX_RANDOM_BRACKETS = 6  # in one round; bounds the memory that their checkpoints take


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
        self,
        race: Race,
        candidates: Candidates,
        schedule: Schedule,
        *,
        model_based: bool,
        seed: int,
    ) -> None:
        self.race, self.record, self.candidates = race, race.record, candidates
        self.schedule, self.model_based = schedule, model_based
        self.full_resource = candidates.full_resource
        self._rng = np.random.default_rng(seed)
        self._order = _running_order(schedule) if model_based else range(len(schedule))
        self._runs: dict[int, BracketRun] = {}
        self._active: dict[int, BracketRun] = {}  # those that may have something to decide
        self._failed: set[int] = set()
        self._finalists: set[int] = set()
        self._ran_out = False

    def next_round(self) -> list[Job]:
        # A late failure frees a place, even in a bracket that was over.
        for run in self._runs_with_new_failures():
            self._active[run.number] = run
        jobs = self._open_jobs()
        while self._start_more(jobs):
            jobs = self._open_jobs()
        return jobs

    def closing_round(self) -> list[Job]:
        """Complete the best candidate of the highest rung so far, at the full resource."""
        for run in self._runs_with_new_failures():
            run.retry_on_more_rows()
        while (row := self._best_alive()) is None:
            if not self._start_more([]):
                return []
        if not self.race.may_close_on(row, self.full_resource):
            return []
        # The candidate may have been promoted since, to a rung that has not run.
        row = int(np.flatnonzero(self.record.candidates == self.record.candidates[row])[-1])
        if self.record.resources[row] < self.full_resource:
            run = self._runs[self.record.rows[row].labels["bracket"]]
            row = run.promote(row, run.last_rung)
        self._finalists = {row}
        return self.race.missing(row)

    def prospects(self) -> list[Prospect]:
        return [prospect for run in self._active.values() for prospect in run.prospects()]

    def progress(self) -> float:
        spent = self.record.done.any(axis=1) @ self.record.resources
        # The last part is kept for the end of the race.
        return 0.95 * min(float(spent) / self.schedule.cost, 1.0)

    def live_candidates(self) -> set[int]:
        """The numbers of the candidates that have not been dropped."""
        rows = self._finalists.union(*(run.undecided() for run in self._active.values()))
        return {self.record.rows[row].candidate for row in rows}

    def _runs_with_new_failures(self) -> list[BracketRun]:
        rows = sorted(set(np.flatnonzero(self.record.failed).tolist()) - self._failed)
        self._failed.update(rows)
        return [self._runs[self.record.rows[row].labels["bracket"]] for row in rows]

    def _open_jobs(self) -> list[Job]:
        """What the candidates that have started need next."""
        race, record = self.race, self.record
        lower = [job for run in self._active.values() for job in run.advance()]
        self._active = {n: r for n, r in self._active.items() if r.n_vacancies or r.undecided()}
        is_full = (record.resources == self.full_resource) & ~record.failed
        is_fresh = is_full & ~record.asked.any(axis=1)
        fresh, scored = (np.flatnonzero(mask).tolist() for mask in (is_fresh, is_full & ~is_fresh))
        if len(fresh) == 1 and not scored:  # it will be the first leader
            final = race.missing(fresh[0])
        else:
            final = race.start(fresh) + race.jobs_of(race.decide(scored, MIN_CHANCE))
        self._finalists = {job.row for job in final}
        return final + lower

    def _start_more(self, jobs: list[Job]) -> bool:
        """Add a bracket or candidates to a round that has these `jobs`; False if it has enough."""
        record, runs = self.record, self._active.values()
        run = next((run for run in runs if run.n_vacancies), None)
        settled = not any(other.undecided() for other in runs if other is not run)
        labels = {job.row: record.rows[job.row].labels for job in jobs}
        has_starters = any(not (labels[row]["rung"] or record.done[row].any()) for row in labels)
        if run is None:
            if self.model_based:
                is_due = settled and not has_starters
            else:
                is_due = len({each["bracket"] for each in labels.values()}) < MAX_RANDOM_BRACKETS
            if not is_due or len(self._runs) == len(self.schedule):
                return False
            self._open_bracket()
            return True
        if self._ran_out and not settled:
            return False  # second chances go to dropped candidates, so all must be decided
        n = run.n_vacancies
        if self.model_based:
            wave = 1 + len(self.candidates.latest) // CANDIDATES_PER_WAVE_PLACE
            n = min(n, max(0 if has_starters else wave, self._room(jobs, run)))
        if n:
            self._admit(run, n)
        return n > 0

    def _open_bracket(self) -> None:
        """Open the next bracket with those of its candidates that need no results."""
        number = self._order[len(self._runs)]
        run = BracketRun(number, self.schedule[number], self.candidates, self.race)
        self._runs[number] = self._active[number] = run
        if not number:
            self._admit(run, run.n_vacancies)
        elif self.model_based and run.last_rung < self._runs[0].last_rung:
            least = min(FIRST_OUTSIDERS, run.n_vacancies - 1) if len(self._runs) == 2 else 0
            if n := max(round(OUTSIDER_SHARE * run.n_vacancies), least):
                self._admit(run, n, hedge=True)

    def _room(self, jobs: list[Job], run: BracketRun) -> int:
        """How many more of the bracket's candidates would fill the round."""
        sizes, resource = (
            [self.record.rows[j.row].resource for j in jobs],
            run.bracket.n_resources[0],
        )
        spare = ROUND_WIDTH * max([*sizes, resource]) - sum(sizes)
        return math.ceil(spare / (resource * len(self.record.groups[0])))

    def _admit(self, run: BracketRun, n: int, *, hedge: bool = False) -> None:
        """Start `n` candidates: new points or, once there are none, some dropped on lower rungs."""
        candidates, resource = self.candidates, run.bracket.n_resources[0]
        taken = candidates.beyond(resource) if self._ran_out else candidates.latest
        if hedge:
            points = outsiders(candidates, resource, n, self._rng, taken)
        elif self.model_based and run.number:
            points = favourites(candidates, n, self._rng, taken)
        else:
            points = candidates.space.sample_new(n, self._rng, taken=taken)
        for point in points:
            run.enter(point, rung=0)
        run.n_vacancies -= len(points)
        if len(points) < n:
            if self._ran_out or not run.number:
                run.n_vacancies = 0
            self._ran_out = True

    def _best_alive(self) -> int | None:
        """The best row on the highest resource that has scores; without any, the first to start."""
        record = self.record
        latest = self.candidates.waiting(list(self.candidates.latest.values()))
        is_alive = np.isin(record.candidates, record.candidates[latest])
        scored = is_alive & np.isfinite(record.scores).any(axis=1)
        if not scored.any():
            return min(latest, default=None)
        top = scored & (record.resources == record.resources[scored].max())
        return self.race.ranked(np.flatnonzero(top).tolist())[0]
