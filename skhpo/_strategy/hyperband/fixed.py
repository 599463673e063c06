"""Hyperband by its schedule: when brackets start, and which share a round."""

import numpy as np

from skhpo._results.outcome import Job
from skhpo._strategy.guesses import Prospect
from skhpo._strategy.hyperband.bracket_run import BracketRun
from skhpo._strategy.hyperband.brackets import Schedule
from skhpo._strategy.hyperband.candidates import Candidates
from skhpo._strategy.hyperband.course import HyperbandStrategy
from skhpo._strategy.hyperband.sampler import Sampler

MAX_RANDOM_BRACKETS = 6  # in one round; bounds the memory that their checkpoints take


class FixedStrategy(HyperbandStrategy):
    """Runs every bracket in full. Without a `sampler`, points are quasi-random."""

    def __init__(
        self,
        candidates: Candidates,
        schedule: Schedule,
        sampler: Sampler | None,
        seed: int,
    ) -> None:
        super().__init__(candidates, seed)
        self.schedule, self.sampler = schedule, sampler
        self._runs: list[BracketRun] = []
        self._active: dict[int, BracketRun] = {}  # those that may have something to decide
        self._failed: set[int] = set()
        self._ran_out = False

    def prospects(self) -> list[Prospect]:
        return [prospect for run in self._active.values() for prospect in run.prospects()]

    def progress(self) -> float:
        spent = self.record.done.any(axis=1) @ self.record.resources
        # The last part is kept for the end of the race.
        return 0.95 * min(float(spent) / self.schedule.cost, 1.0)

    def _next_jobs(self) -> list[Job]:
        self._retry_on_more_rows()
        jobs = self._open_jobs()
        while self._start_more(jobs):
            jobs = self._open_jobs()
        return jobs

    def _retry_on_more_rows(self) -> None:
        rows = sorted(set(np.flatnonzero(self.record.failed).tolist()) - self._failed)
        self._failed.update(rows)
        for run in map(self._run_of, rows):
            # A late failure frees a place, even in a bracket that was over.
            self._active[run.number] = run
            run.retry_on_more_rows()

    def _start_another(self) -> bool:
        return self._start_more([])

    def _promote_to_last_rung(self, row: int) -> int:
        run = self._run_of(row)
        return run.promote(row, run.last_rung)

    def _undecided(self) -> list[int]:
        return [row for run in self._active.values() for row in run.undecided()]

    def _run_of(self, row: int) -> BracketRun:
        return self._runs[self.record.rows[row].labels["bracket"]]

    def _open_jobs(self) -> list[Job]:
        """What the candidates that have started need next."""
        lower = [job for run in self._active.values() for job in run.advance()]
        self._active = {n: r for n, r in self._active.items() if r.n_vacancies or r.undecided()}
        return self._final_jobs() + lower

    def _start_more(self, jobs: list[Job]) -> bool:
        """Add a bracket or candidates to a round that has these `jobs`; False if it has enough."""
        runs = self._active.values()
        run = next((run for run in runs if run.n_vacancies), None)
        settled = not any(other.undecided() for other in runs if other is not run)
        if run is None:
            n_running = len({self._run_of(job.row) for job in jobs})
            is_due = settled if self.sampler else n_running < MAX_RANDOM_BRACKETS
            if not is_due or (number := len(self._runs)) == len(self.schedule):
                return False
            run = BracketRun(number, self.schedule[number], self.candidates)
            self._runs.append(run)
            self._active[number] = run
        elif self._ran_out and not settled:
            return False  # second chances go to dropped candidates, so all must be decided
        else:
            self._admit(run)
        return True

    def _admit(self, run: BracketRun) -> None:
        """Fill the first rung: with new points or, once there are none, some dropped lower down."""
        candidates, resource, n = self.candidates, run.bracket.n_resources[0], run.n_vacancies
        taken = candidates.beyond(resource) if self._ran_out else candidates.latest
        if self.sampler:
            points = self.sampler.pick(resource, n, taken).new
        else:
            points = list(candidates.space.sample_new(n, self._rng, taken=taken))
        for point in points:
            run.enter(point, rung=0)
        run.n_vacancies -= len(points)
        if len(points) < n:
            if self._ran_out or not run.number:
                run.n_vacancies = 0
            self._ran_out = True
