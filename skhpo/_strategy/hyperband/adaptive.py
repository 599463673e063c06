"""Hyperband in passes up the rungs, each of which is sized by what the rungs cost and tell.

A bracket is then the candidates of one sweep that start on one rung. All brackets run at once, and
their candidates compete for the same promotions.
"""

from collections.abc import Iterator
from itertools import count

import numpy as np

from skhpo._arrays import Floats
from skhpo._results.outcome import Job
from skhpo._strategy.guesses import Prospect
from skhpo._strategy.hyperband.brackets import Schedule
from skhpo._strategy.hyperband.candidates import Candidates
from skhpo._strategy.hyperband.course import HyperbandStrategy
from skhpo._strategy.hyperband.rung_costs import lowest_useful, work_shares
from skhpo._strategy.hyperband.sampler import Sampler

# These are rules of thumb, checked on synthetic learning curves. None is tuned.
# A pass gives the last rung this many places. A rung that costs 1 / k as much gets the root of k
# times as many, as in multilevel Monte Carlo (Giles, 2008), up to this factor.
FIRST_WIDTH, WIDTH, WIDEST_FACTOR = 1.4, 2.0, 6.0
CANDIDATES_PER_PLACE = 100  # the width grows by one for this many so far, to keep workers busy
N_INITIAL = 8  # candidates that start before there are results, unless a prior has more starts
WAVE = 4  # the first pass starts at most this many candidates in a round
# Outsiders, by rung from the last one down, in the first sweep and in later ones. They start once
# this share of the sweep's candidates have.
FIRST_OUTSIDERS, OUTSIDERS, OUTSIDERS_DUE = (3, 1, 2), (1, 1, 2), 0.6


class AdaptiveStrategy(HyperbandStrategy):
    """Starts as many candidates as `schedule` does, on the same rungs or on higher ones.

    A rung is given by its position in `candidates.rungs`.
    """

    def __init__(
        self,
        candidates: Candidates,
        schedule: Schedule,
        n_sweeps: int,
        sampler: Sampler,
        seed: int,
    ) -> None:
        super().__init__(candidates, seed)
        self.sampler, self.rungs, self.n_sweeps = sampler, candidates.rungs, n_sweeps
        self._last = len(self.rungs) - 1
        self._sizes = np.zeros(len(self.rungs), int)  # of a sweep's brackets, by first rung
        for bracket in schedule[: len(schedule) // n_sweeps]:
            self._sizes[self.rungs.index(bracket.n_resources[0])] += bracket.n_candidates[0]
        self._highest_start = int(np.flatnonzero(self._sizes)[-1])
        self._sweep = 0
        self._used = np.zeros_like(self._sizes)
        self._outsiders = np.zeros_like(self._sizes)  # those that this sweep has yet to start
        self._brackets: dict[tuple[int, int], int] = {}  # numbers, by sweep and first rung
        self._rung = 0  # the one that the pass has reached
        self._first_row = 0  # of the pass
        self._ran_out = False
        self._steps = self._sweeps()

    def prospects(self) -> list[Prospect]:
        if self._rung == self._last:
            return []
        rows = self.race.ranked(self._waiting(self._rung))
        n_places = self._n_places(self._rung + 1) / 2
        return self.candidates.prospects(rows, self.rungs[self._rung + 1], n_places)

    def progress(self) -> float:
        # The last part is kept for the end of the race.
        return float(0.95 * (self._sweep + self._used.sum() / self._sizes.sum()) / self.n_sweeps)

    def _next_jobs(self) -> list[Job]:
        self._retry_on_more_rows()
        record = self.record
        if (record.asked.any(axis=1) | self.race.superseded()).all():
            self._start_another()
        lower = self.race.start(np.flatnonzero(record.resources < self.full_resource).tolist())
        if jobs := self._final_jobs() + [j for j in lower if self.candidates.is_latest(j.row)]:
            return jobs
        # Where all on the last rung have failed, the next best takes their place.
        has_winner = (record.resources[record.eligible()] == self.full_resource).any()
        return [] if has_winner else self.closing_round()

    def _contest(self, rows: list[int]) -> list[tuple[int, int]]:
        """One challenger at a time, since the others may not be a match for the next leader."""
        pairs = super()._contest([row for row in rows if row not in self.candidates.too_slow])
        return [pair for pair in pairs if pair[0] == pairs[0][0]]

    def _retry_on_more_rows(self) -> None:
        for row in np.flatnonzero(self.record.failed).tolist():
            if self.candidates.needs_more_rows(row):
                self._promote(row, self._rung_of(row) + 1)

    def _start_another(self) -> bool:
        n_rows = len(self.record)
        return any(len(self.record) > n_rows for _ in self._steps)

    def _promote_to_last_rung(self, row: int) -> int:
        return self._promote(row, self._last)

    def _undecided(self) -> list[int]:
        """A row of an earlier pass may yet be promoted, but is then fitted afresh."""
        record = self.record
        is_open = record.resources >= self.rungs[self._rung]
        is_open &= record.resources < self.full_resource
        is_open[: self._first_row] = False
        return self.candidates.waiting(np.flatnonzero(is_open | ~record.done.any(axis=1)).tolist())

    def _sweeps(self) -> Iterator[None]:
        """Add rows, and pause wherever their results are needed."""
        for sweep in range(self.n_sweeps):
            self._sweep, self._used[:] = sweep, 0
            wanted = OUTSIDERS if sweep else FIRST_OUTSIDERS
            for rung, n in zip(range(self._highest_start, 0, -1), wanted, strict=False):
                self._outsiders[rung] = np.clip(self._sizes[rung] - 1, 0, n)
            if not sweep:
                prior = self.sampler.priors[-1]
                n_random = N_INITIAL if prior.n_random is None else prior.n_random
                n_starts = len(prior.starts)
                self._fill(0, max(min(n_starts + n_random, N_INITIAL), n_starts, WAVE))
                yield
            for number in count():
                n_rows = len(self.record)
                yield from self._pass(is_first=not (sweep or number))
                if self._used.sum() >= self._sizes.sum() or (number and len(self.record) == n_rows):
                    break

    def _pass(self, *, is_first: bool) -> Iterator[None]:
        """Half of a rung's places go to promotions, and the rest to new candidates."""
        record = self.record
        self._first_row = 0 if is_first else len(record)
        lowest = min(lowest_useful(record, self.rungs), self._highest_start)
        share_used = self._used.sum() / self._sizes.sum()
        hedges = not is_first and (share_used >= OUTSIDERS_DUE or not self._room(self._last))
        for rung in range(lowest, self._last + 1):
            self._rung, n_places = rung, self._n_places(rung)
            if hedges and self._outsiders[: rung + 1].any():
                self._start_outsiders(rung)
                yield
            n_promoted = (n_places + 1) // 2 if rung > lowest or self._ran_out else 0
            if not is_first:
                self._fill(rung, n_places - n_promoted, n_promoted)
                yield
                continue
            # The first pass ends in the first complete candidate, so each round builds on the last.
            # Promotions go first, and show what the rung really costs.
            self._fill(rung, 0, n_promoted)
            yield
            n_left = self._n_places(rung) - int((record.resources == self.rungs[rung]).sum())
            for n_started in range(0, n_left, WAVE):
                self._fill(rung, min(n_left - n_started, WAVE))
                yield

    def _n_places(self, rung: int) -> int:
        width = WIDTH + len(self.candidates.latest) / CANDIDATES_PER_PLACE
        factor = min(work_shares(self.record, self.rungs)[rung] ** -0.5, WIDEST_FACTOR)
        # Later passes run a rung in one round, whose size is even, for two workers.
        return int(
            2 * round(width * factor / 2) if self._first_row else round(FIRST_WIDTH * factor)
        )

    def _room(self, rung: int) -> int:
        """How many may start here, and leave this sweep's higher brackets their candidates."""
        left = np.cumsum(self._sizes - self._used - self._outsiders)
        return max(int(left[rung:].min()), 0)

    def _fill(self, rung: int, n_new: int, n_promoted: int = 0) -> None:
        """Once the space has no new points, their places go to second chances."""
        candidates, resource = self.candidates, self.rungs[rung]
        n_new = min(n_new, self._room(rung)) if rung <= self._highest_start else 0
        waiting = self._waiting(rung - 1) if rung else []
        if self._ran_out:
            n_extra = min(n_new, max(len(waiting) - n_promoted, 0))
            self._used[rung] += n_extra
            n_new, n_promoted = 0, n_promoted + n_extra
        if rung == self._last:
            waiting = [row for row in waiting if row not in candidates.too_slow]
        if not n_new and not (n_promoted and waiting):
            return
        if n_promoted > 1 and waiting:  # the belief is smooth, and so may miss a narrow peak
            waiting = self.race.ranked(waiting)
            self._promote(waiting.pop(0), rung)
            n_promoted -= 1
        if not n_new and not waiting:
            return
        picks = self.sampler.pick(resource, n_new, candidates.latest, waiting, n_promoted)
        for row in picks.promoted:
            self._promote(row, rung)
        self._start(picks.new, rung)
        self._ran_out |= len(picks.new) < n_new

    def _start_outsiders(self, rung: int) -> None:
        """Those of rungs that were given up start here too."""
        n, self._outsiders[: rung + 1] = int(self._outsiders[: rung + 1].sum()), 0
        self._start(self.sampler.outsiders(self.rungs[rung], n), rung)

    def _start(self, points: list[Floats], rung: int) -> None:
        self._used[rung] += len(points)
        for point in points:
            bracket = self._brackets.setdefault((self._sweep, rung), len(self._brackets))
            self.candidates.add(point, self.rungs[rung], bracket=bracket, rung=0)

    def _promote(self, row: int, rung: int) -> int:
        labels = self.record.rows[row].labels
        step = labels["rung"] + rung - self._rung_of(row)
        point, resource = self.record.points[row], self.rungs[rung]
        return self.candidates.add(point, resource, row, bracket=labels["bracket"], rung=step)

    def _rung_of(self, row: int) -> int:
        return self.rungs.index(self.record.rows[row].resource)

    def _waiting(self, rung: int) -> list[int]:
        record = self.record
        is_here = (record.resources == self.rungs[rung]) & record.done.any(axis=1)
        return self.candidates.waiting(np.flatnonzero(is_here).tolist())
