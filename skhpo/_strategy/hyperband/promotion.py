"""Racing within a rung: which rows need more splits before the best can be named."""

import math

import numpy as np

from skhpo._arrays import Floats
from skhpo._results.estimates import estimate_means
from skhpo._results.outcome import Job
from skhpo._results.record import ScoreTable
from skhpo._strategy.racing import standings

MAX_STEPS = 10
DOUBT = 0.2  # the chance of beating the best that earns a row more splits
N_PROBES = 2  # the fewest rows whose second split shows how scores vary


class Referee:
    """All rows see the splits in one order, so they are compared in pairs and keep checkpoints."""

    def __init__(self, n_splits: int, *, racing: bool, time_ordered: bool) -> None:
        # Strided, since neighbours among very many splits are alike; in time, the latest first.
        order = sorted(range(n_splits), key=lambda split: split % MAX_STEPS)
        self._order = [n_splits - 1 - split for split in order] if time_ordered else order
        self.n_first_splits = math.ceil(n_splits / MAX_STEPS) if racing else n_splits

    def promotion_jobs(self, table: ScoreTable, rows: list[int], n_places: int) -> list[Job]:
        """What to run before the best `n_places` of a rung's `rows` go on; nothing once known.

        Who gets the last place hardly matters. The promotion is in doubt where a row that would
        be dropped may be the best of all.
        """
        if jobs := self.first_jobs(table, rows):
            return jobs
        if len(rows) <= n_places:
            return []
        ranked = rank(table, rows)
        race = standings(_peer_scores(table, rows[0]))
        if race.degrees_of_freedom <= 0:
            doubtful = ranked[:N_PROBES]
        else:
            ahead, behind = ranked[:n_places], ranked[n_places:]
            chances = race.chances_against(ahead[0])
            doubtful = [row for row in behind if chances[row] > DOUBT]
            if doubtful:
                chances = race.chances_against(doubtful[0])
                doubtful += [row for row in ahead if chances[row] < 1 - DOUBT]
        return [job for row in doubtful for job in self._next_jobs(table, row)]

    def final_jobs(self, table: ScoreTable, rows: list[int]) -> list[Job]:
        """What to run to find the best of all full-resource `rows`; nothing once it is complete."""
        if len(rows) == 1:  # it will be the first leader
            return table.missing_jobs(rows[0])
        jobs = self.first_jobs(table, rows)
        seen = [row for row in rows if table.done[row].any()]
        if not seen:
            return jobs
        race = standings(_peer_scores(table, seen[0]))
        ranked = rank(table, seen)
        complete = [row for row in seen if table.complete[row]]
        if not complete:
            return jobs + table.missing_jobs(ranked[0])
        bar = race.means[complete].max()
        chances = race.chances(bar)
        paused = [row for row in ranked if not table.complete[row]]
        # Until a second row has seen several splits, every chance is one half: try the best row.
        for row in paused if race.degrees_of_freedom else paused[:1]:
            if race.means[row] > bar or chances[row] > DOUBT:
                jobs += self._next_jobs(table, row)
        return jobs

    def first_jobs(self, table: ScoreTable, rows: list[int]) -> list[Job]:
        """A first look at those of `rows` that have had none."""
        fresh = [row for row in rows if not table.done[row].any()]
        return [job for row in fresh for job in self._next_jobs(table, row)]

    def paired(self, table: ScoreTable, jobs: list[Job]) -> list[Job]:
        """A lone further look gets a second: a worker would idle, and doubt tends to last."""
        if len(jobs) != 1 or not table.done[jobs[0].row].any():
            return jobs
        return jobs + [job for job in table.missing_jobs(jobs[0].row) if job != jobs[0]][:1]

    def _next_jobs(self, table: ScoreTable, row: int) -> list[Job]:
        done = table.done[row]
        left = [split for split in self._order if not done[split]]
        n_more = max(self.n_first_splits, math.ceil(done.sum() / 2))
        return [Job(row, split) for split in left[:n_more]]


def _peer_scores(table: ScoreTable, row: int) -> Floats:
    """The table's scores, NaN but for the sound rows with the resource of `row`."""
    peers = (np.array(table.resources) == table.resources[row]) & ~table.failed
    return np.where(peers[:, None], table.scores, np.nan)


def rank(table: ScoreTable, rows: list[int]) -> list[int]:
    """Rows of one resource, best first. Among equals the earlier stays ahead."""
    if not rows:
        return []
    means = estimate_means(_peer_scores(table, rows[0]))[rows]
    return [rows[position] for position in np.argsort(-means, kind="stable")]
