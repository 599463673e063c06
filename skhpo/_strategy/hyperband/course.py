"""What both ways of running Hyperband share: the race at the full resource, and how it ends."""

from abc import ABC, abstractmethod

import numpy as np

from skhpo._results.outcome import Job
from skhpo._strategy.hyperband.candidates import Candidates

# A row gets more splits while it is this likely to be the best of its rung. Tuned on surrogates
# of boosters, forests, MLPs and SVMs.
MIN_CHANCE = 0.2


class HyperbandStrategy(ABC):
    """A subclass decides who starts and who is promoted."""

    def __init__(self, candidates: Candidates, seed: int) -> None:
        self.race, self.record, self.candidates = candidates.race, candidates.record, candidates
        self.full_resource = candidates.full_resource
        self._rng = np.random.default_rng(seed)
        self._finalists: set[int] = set()

    def next_round(self) -> list[Job]:
        # The search goes on after a closing round that took less time than was kept for it.
        self.race.reopen()
        record = self.record
        is_open = ~record.failed & ~self.race.superseded()
        unrun = np.argwhere(record.asked & ~record.done & is_open[:, None]).tolist()
        return [Job(*job) for job in unrun] or self._next_jobs()

    def closing_round(self) -> list[Job]:
        """Complete the best candidate of the highest rung so far, at the full resource."""
        self._retry_on_more_rows()
        while (row := self.candidates.best()) is None:
            if not self._start_another():
                return []
        if not self.race.may_close_on(row, self.full_resource):
            return []
        # The candidate may have been promoted since, to a rung that has not run.
        row = int(np.flatnonzero(self.record.candidates == self.record.candidates[row])[-1])
        if self.record.resources[row] < self.full_resource:
            row = self._promote_to_last_rung(row)
        self._finalists = {row}
        return self.race.missing(row)

    def live_candidates(self) -> set[int]:
        """The numbers of the candidates whose checkpoints are worth their memory."""
        return {self.record.rows[row].candidate for row in self._finalists.union(self._undecided())}

    def _final_jobs(self) -> list[Job]:
        """What the rows at the full resource need next."""
        race, record = self.race, self.record
        is_full = (record.resources == self.full_resource) & ~record.failed
        is_fresh = is_full & ~record.asked.any(axis=1)
        fresh, scored = (np.flatnonzero(mask).tolist() for mask in (is_fresh, is_full & ~is_fresh))
        if len(fresh) == 1 and not scored:  # it will be the first leader
            jobs = race.missing(fresh[0])
        else:
            jobs = race.jobs_of(self._contest(scored)) + race.start(fresh)
        self._finalists = {job.row for job in jobs}
        return jobs

    def _contest(self, rows: list[int]) -> list[tuple[int, int]]:
        return self.race.decide(rows, MIN_CHANCE)

    @abstractmethod
    def _next_jobs(self) -> list[Job]:
        """Add rows as needed, and name a round."""

    @abstractmethod
    def _retry_on_more_rows(self) -> None:
        """Failing for want of rows is not a candidate's fault, so it goes on to the next rung."""

    @abstractmethod
    def _start_another(self) -> bool:
        """All have failed so far: add rows if any can be added, and say whether."""

    @abstractmethod
    def _promote_to_last_rung(self, row: int) -> int:
        """Add the candidate's row at the full resource."""

    @abstractmethod
    def _undecided(self) -> list[int]:
        """The rows that wait for a promotion."""
