"""One bracket under way: its rungs, and who is promoted."""

from skhpo._results.outcome import Job
from skhpo._results.record import ScoreTable
from skhpo._strategy.hyperband.brackets import Bracket
from skhpo._strategy.hyperband.candidates import Candidate, Roster
from skhpo._strategy.hyperband.promotion import Referee, rank


class Heat:
    """Decides a bracket's lower rungs. The last one belongs to the race of all brackets.

    Attributes
    ----------
    n_vacancies : int
        Places on the first rung that are still to be given away.
    """

    def __init__(self, number: int, bracket: Bracket, roster: Roster, referee: Referee) -> None:
        self.number, self.bracket = number, bracket
        self.n_vacancies = bracket.n_candidates[0]
        self.last_rung = len(bracket.n_resources) - 1
        self._roster, self._referee = roster, referee
        self._rungs: list[list[int]] = [[] for _ in bracket.n_resources]
        self._open = 0

    def enter(self, table: ScoreTable, candidate: Candidate, rung: int) -> int:
        row = self._roster.add_row(table, candidate, rung, self.bracket.n_resources[rung])
        self._rungs[rung].append(row)
        return row

    def undecided(self, table: ScoreTable) -> list[int]:
        """The rows that wait for a promotion."""
        return self._standing(table, self._open) if self._open < self.last_rung else []

    def advance(self, table: ScoreTable) -> list[Job]:
        """Promote as far as the scores allow, and name the jobs of the rung that is then open."""
        if self.n_vacancies:
            return self._referee.first_jobs(table, self.undecided(table))
        while self._promote(table) and self._open < self.last_rung:
            n_places = self.bracket.n_candidates[self._open + 1]
            if jobs := self._referee.promotion_jobs(table, self.undecided(table), n_places):
                return jobs
            self._open += 1
        return []

    def _promote(self, table: ScoreTable) -> bool:
        """Give the open rung's free places to the best from below; False if none is left."""
        taken = [row for row in self._rungs[self._open] if not table.failed[row]]
        n_free = self.bracket.n_candidates[self._open] - len(taken)
        is_manned = bool(self._standing(table, self._open))
        # Only where all have failed does the bracket go back further than one rung.
        for below in range(self._open)[::-1][: 1 if is_manned else None]:
            reserves = self._standing(table, below) if n_free or not is_manned else []
            if reserves:
                self._open = below + 1
                for row in rank(table, reserves)[: max(n_free, 1)]:
                    self.enter(table, self._roster.entries[row].candidate, self._open)
                return True
        return is_manned

    def _standing(self, table: ScoreTable, rung: int) -> list[int]:
        return self._roster.standing(table, self._rungs[rung])
