"""One bracket under way: its rungs, and who is promoted."""

from typing import Any

from skhpo._results.outcome import Job
from skhpo._strategy.guesses import Prospect
from skhpo._strategy.hyperband.brackets import Bracket
from skhpo._strategy.hyperband.candidates import Candidates
from skhpo._strategy.hyperband.course import MIN_CHANCE


class BracketRun:
    """Decides a bracket's lower rungs. The last one belongs to the race of all brackets.

    Attributes
    ----------
    n_vacancies : int
        Places on the first rung that are still to be given away.
    """

    def __init__(self, number: int, bracket: Bracket, candidates: Candidates) -> None:
        self.number, self.bracket = number, bracket
        self.n_vacancies = bracket.n_candidates[0]
        self.last_rung = len(bracket.n_resources) - 1
        self._candidates, self._race, self._record = candidates, candidates.race, candidates.record
        self._rungs: list[list[int]] = [[] for _ in bracket.n_resources]
        self._open = 0
        self._retries: set[int] = set()

    def enter(self, point: Any, rung: int, below: int | None = None) -> int:
        resource = self.bracket.n_resources[rung]
        row = self._candidates.add(point, resource, below, bracket=self.number, rung=rung)
        self._rungs[rung].append(row)
        return row

    def promote(self, row: int, rung: int) -> int:
        return self.enter(self._record.rows[row].point, rung, below=row)

    def undecided(self) -> list[int]:
        """The rows that wait for a promotion."""
        return self._waiting(self._open) if self._open < self.last_rung else []

    def prospects(self) -> list[Prospect]:
        """The next rung's rows for those that have a score, the likeliest to be promoted first."""
        record, rung = self._record, self._open + 1
        rows = self._race.ranked([row for row in self.undecided() if record.done[row].any()])
        if not rows:
            return []
        resource = self.bracket.n_resources[rung]
        # Those with a score so far will win their share of the places.
        n_places = self.bracket.n_candidates[rung] * len(rows) / self.bracket.n_candidates[rung - 1]
        return self._candidates.prospects(rows, resource, n_places)

    def advance(self) -> list[Job]:
        """Promote as far as the scores allow, and name the jobs of the rung that is then open."""
        self.retry_on_more_rows()
        if self.n_vacancies:
            return self._race.start(self.undecided())
        while self._fill_open_rung() and self._open < self.last_rung:
            if jobs := self._race.start(self.undecided()) or self._settle_promotion():
                return jobs
            self._open += 1
        return []

    def retry_on_more_rows(self) -> None:
        for rung, rows in enumerate(self._rungs[:-1]):
            for row in filter(self._candidates.needs_more_rows, rows):
                self._retries.add(self.promote(row, rung + 1))

    def _settle_promotion(self) -> list[Job]:
        """Who gets the last place hardly matters, so only a row that may be the best goes on."""
        ranked = self._race.ranked(self.undecided())
        dropped = ranked[self.bracket.n_candidates[self._open + 1] :]
        if not dropped:
            return []
        return self._race.jobs_of(self._race.contest(dropped, ranked[0], MIN_CHANCE))

    def _fill_open_rung(self) -> bool:
        """Give the open rung's free places to the best from below; False if none is left."""
        taken = [row for row in self._rungs[self._open] if not self._record.failed[row]]
        n_free = self.bracket.n_candidates[self._open] - len(set(taken) - self._retries)
        has_rows = bool(self._waiting(self._open))
        # Only where all have failed does the bracket go back further than one rung.
        for below in range(self._open)[::-1][: 1 if has_rows else None]:
            if reserves := self._waiting(below) if n_free > 0 or not has_rows else []:
                self._open = below + 1
                for row in self._race.ranked(reserves)[: max(n_free, 1)]:
                    self.promote(row, self._open)
                return True
        return any(map(self._waiting, range(self._open, self.last_rung + 1)))

    def _waiting(self, rung: int) -> list[int]:
        return self._candidates.waiting(self._rungs[rung])
