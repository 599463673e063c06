"""The course of a model-based search: its start, budget, stop rules and finish."""

import math
from collections.abc import Container, Hashable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from skhpo._arrays import Floats
from skhpo._results.outcome import Job
from skhpo._results.record import Row
from skhpo._space import Space
from skhpo._space.identity import identity
from skhpo._strategy.design import Inheritance, Opening, StartOptions, family_leaders
from skhpo._strategy.guesses import Prospect
from skhpo._strategy.racing import Race, agreement
from skhpo._strategy.slow_runs import SlowRuns

Auto = Literal["auto"]

# On time-ordered splits, this many candidates get all splits, and a race follows only if the
# splits' rank correlation on them is this high. Tuned on a macroeconomic and an hourly series.
N_PROBES, MIN_AGREEMENT = 4, 0.5
# Automatic rounds, in fits. Tuned on recorded searches, to keep 16 workers busy at little cost.
FIRST_ROUND = 4
WIDE_ROUND = 16  # they grow to this size, and by as much again every `LATE_GROWTH` such rounds
LATE_GROWTH = 20
MAX_ROUND = 64
NEW_SHARE = 0.5  # of a round's fits beyond the first four, at least this share starts candidates
# At the end, a row goes on while it is this likely to beat the leader. Tuned likewise.
FINISH_CHANCE = 0.1
# The shortlist holds this many points, or as many as a round has picks. Each is this many times as
# likely to be picked as the one before it. Tuned likewise, with simulated workers.
MIN_LISTED = 8
FIRST_LISTED_CHANCE, LISTED_DECAY = 0.6, 0.9
# A fresh point replaces a listed one if its log rating is this much higher: with automatic rounds,
# and where `fits_per_round` tells of many workers. Tuned likewise.
LOYALTY, FIXED_LOYALTY = 0.5, 2.5
MIN_ROUNDS = 8  # that the model keeps when rounds follow the workers, at two fits a candidate
USUAL_SPLITS_EACH = 2  # what a raced candidate saw on average in those searches


@dataclass(frozen=True)
class SearchOptions:
    """The options that GP and TPE share."""

    n_iter: int
    start: StartOptions
    fits_per_round: int | Auto
    patience: int | None
    probes_splits: bool  # race only if the splits rank the first few candidates alike
    n_workers: int  # that automatic rounds should fill; one where the result must be repeatable


class Start(NamedTuple):
    """A point that has no row yet, and the group on which it would start."""

    point: Floats
    group: int


class Wish(NamedTuple):
    """What a policy is to pick for a round."""

    n_picks: int  # groups to run, at most
    min_new: int  # of them, those that must start a point
    taken: Container[Hashable]  # the keys of points that may not start
    shortlist: list[Start]  # the runners-up of the last round, best first
    loyalty: float  # in log units, how much better than a listed point a fresh one has to be
    n_listed: int  # the length of the next shortlist


class Picks(NamedTuple):
    """Where the fits of a round go."""

    resumed: list[tuple[int, int]]  # (row, group)
    new: list[Start]
    shortlist: list[Start]


class Policy(Protocol):
    """The model that decides where the fits of a round go."""

    growth: float  # an automatic round is as large as this share of the fits before it

    def pick(self, wish: Wish) -> Picks:
        """The groups to run now, and the new points that would come next."""


class ModelBasedStrategy:
    """A start that needs no results, then a policy's choices, then the end of the race.

    Rounds are planned as if there were no budget, and then cut to it. That is why a longer search
    begins as a shorter one did.

    The policy keeps a shortlist of runners-up, and prefers them to fresh points that are hardly
    better. That costs one worker next to nothing, and tells many workers what to fit ahead.
    """

    def __init__(self, race: Race, space: Space, options: SearchOptions, policy: Policy) -> None:
        self.race, self.record, self.space = race, race.record, space
        self.options, self.policy = options, policy
        self._automatic = options.fits_per_round == "auto"
        self._opening = Opening(race, space, options.start)
        self._n_probes = min(N_PROBES, self._opening.end) if options.probes_splits else 0
        self._taken = self._opening.taken
        self.slow_runs = SlowRuns(race, space, options.start.prior, self._taken, options.start.seed)
        self._backlog: list[Job] = []
        self._shortlist: list[Start] = []
        self._ran_out = False
        self._leaders: set[int] = set()
        self._n_rows_at_last_gain = 0
        self._n_rows_before_round = 0
        self._n_earlier_fits = 0

    def continue_after(self, inheritance: Inheritance) -> None:
        """Go on from the rows that the record has been filled with."""
        self._opening.continue_after(inheritance)
        self._n_rows_before_round = len(self.record)
        if self._opening.end > len(self.record):
            # On new ground each result changes the model much again, so rounds start small.
            self._n_earlier_fits = len(self.record.outcomes)
        self._catch_up([*inheritance.given_rows, *range(self._n_probes)])

    def next_round(self) -> list[Job]:
        record = self.record
        self._backlog = [job for job in self._backlog if not record.failed[job.row]]
        if self._n_probes and len(record) >= self._n_probes and not self._backlog:
            probes = record.scores[: self._n_probes][record.complete[: self._n_probes]]
            self._n_probes = 0
            if agreement(probes) < MIN_AGREEMENT:
                record.groups = [list(range(record.n_splits))]
                self._catch_up([])
        self._note_leader()
        size = self._round_size(len(record.outcomes) - self._n_earlier_fits)
        # The start needs no results, so it can be one round, unless `patience` has to watch it.
        watched = self.options.patience is not None and self._opening.end >= self.options.n_iter
        self._start(size if watched or not self._automatic else MAX_ROUND * record.n_splits)
        if len(self.options.start.families) > 1 and (
            len(record) >= self._opening.end or not self._room()
        ):
            for row in family_leaders(self.race, self.options.start.families):
                self._queue_rest(row)
        self._explore(size)
        if not self._room():
            self._finish(max(size, WIDE_ROUND) if self._automatic else size)
        n_jobs = len(self._backlog) if self._automatic else size
        jobs, self._backlog = self._backlog[:n_jobs], self._backlog[n_jobs:]
        return jobs

    def closing_round(self) -> list[Job]:
        if (self.record.failed | self.record.barred).all():
            self._backlog.clear()
            self._start(1)
        n_started = int(self.record.done.any(axis=1).sum())
        slow = self.slow_runs.last(self.options.n_iter - n_started)
        return self.race.close([self.record.add(row) for row in slow])

    def prospects(self) -> list[Prospect]:
        chances = FIRST_LISTED_CHANCE * LISTED_DECAY ** np.arange(len(self._shortlist))
        return [
            Prospect(Row(self.space.params(point), point), group, chance)
            for (point, group), chance in zip(
                self._shortlist[: self._room()], chances, strict=False
            )
        ]

    def progress(self) -> float:
        # The last part is kept for the end of the race.
        return float(0.95 * self.record.done.any(axis=1).sum() / self.options.n_iter)

    def usual_round_size(self) -> int:
        """The number of fits in a round half-way through the search."""
        n_splits, racing = self.record.n_splits, len(self.record.groups) > 1
        splits_each = USUAL_SPLITS_EACH if racing else n_splits
        size = self._round_size(self.options.n_iter * splits_each // 2)
        # Automatic rounds never divide a candidate that is not raced.
        return size if racing or not self._automatic else max(size, n_splits)

    def _round_size(self, n_evaluations: int) -> int:
        """The number of fits in the round that follows `n_evaluations` fits.

        A round is planned without its own results. That costs most early on, when each result
        changes the model much, so rounds grow with the search. Sizes are even, for two workers.
        """
        if self.options.fits_per_round != "auto":
            return self.options.fits_per_round
        least = 2 if self.record.n_splits == 1 else FIRST_ROUND
        size = max(2 * int(self.policy.growth * n_evaluations / 2), least)
        widest = WIDE_ROUND * max(1, n_evaluations // (WIDE_ROUND * LATE_GROWTH))
        filling = min(self.options.n_workers, USUAL_SPLITS_EACH * self.options.n_iter // MIN_ROUNDS)
        return max(min(size, widest, MAX_ROUND), filling)

    def _room(self) -> int:
        """How many more candidates may start, as things stand."""
        limit, patience = self.options.n_iter, self.options.patience
        if patience is not None and self._leaders:
            # The model gets its turn before it is judged, unless the start is the whole search.
            grace = self._opening.end if self._opening.end < limit else 0
            limit = min(limit, max(self._n_rows_at_last_gain, grace) + patience)
        return 0 if self._ran_out else max(limit - len(self.record), 0)

    def _note_leader(self) -> None:
        leaders = set(self.record.leaders())
        if new := leaders - self._leaders:
            self._n_rows_at_last_gain = max(max(new) + 1, self._n_rows_before_round)
        self._leaders, self._n_rows_before_round = leaders, len(self.record)

    def _start(self, size: int) -> None:
        """Queue the user's candidates on all splits, then the design's on the same first group."""
        record, n_due = self.record, self._n_probes or self._opening.end
        while len(record) < n_due and self._room() and len(self._backlog) < size:
            if self._opening.given:
                given = self._opening.given.popleft()
                self._queue_rest(self._add(given.point, given.params))
            else:
                self._queue_from_design()
                if self._n_probes:
                    self._queue_rest(len(record) - 1)

    def _explore(self, size: int) -> None:
        """Fill the round with the policy's choices."""
        record = self.record
        if self._n_probes or len(record) < self._opening.end or not self._room():
            return
        scored = np.isfinite(record.scores[record.placed])
        has_scores = any(scored[:, group].all(axis=1).any() for group in record.groups)
        is_whole = record.asked.all(axis=1) & ~record.failed & ~record.barred
        if not is_whole.any() and (paused := self.race.paused()):
            # Only a complete row shows how the splits differ. New points need not wait for it.
            self._queue_rest(self.race.ranked(paused)[0])
            size += FIRST_ROUND if self._automatic else 0
        wanted = (size - len(self._backlog)) * len(record.groups) / record.n_splits
        least = 0 if self._backlog else 1
        n_picks = max(math.floor(wanted), least) if self._automatic else math.ceil(wanted)
        if n_picks <= 0:
            return
        # However close the race, a large round also moves the search on.
        min_new = int(max(n_picks - FIRST_ROUND, 0) * NEW_SHARE)
        loyalty = LOYALTY if self._automatic or size <= FIRST_ROUND else FIXED_LOYALTY
        n_listed = max(n_picks, MIN_LISTED)
        wish = Wish(n_picks, min_new, self._taken, self._shortlist, loyalty, n_listed)
        picks = self.policy.pick(wish) if has_scores else Picks([], [], [])
        self._shortlist = picks.shortlist
        self._queue(self.race.jobs_of(picks.resumed))
        for point, group in picks.new:
            self._queue_slow_run()
            if self._room() and self.space.key(point) not in self._taken:
                self._queue(self.race.jobs(self._add(point, self.space.params(point)), [group]))
        for _ in range(min(n_picks - len(picks.resumed) - len(picks.new), self._room())):
            self._queue_from_design()

    def _queue_slow_run(self) -> None:
        for row in self.slow_runs.regular() if self._room() else ():
            self._queue_rest(self.record.add(row))

    def _finish(self, size: int) -> None:
        """Queue groups of the rows that may still beat the leader, the most needed first."""
        record = self.record
        scored = np.flatnonzero(np.isfinite(record.scores).any(axis=1) & ~record.barred).tolist()
        for row, group in self.race.decide(scored, FINISH_CHANCE):
            jobs = self.race.jobs(row, [group])
            if self._backlog and len(self._backlog) + len(jobs) > size:
                break
            self._queue(jobs)

    def _catch_up(self, whole_rows: Container[int]) -> None:
        """Queue what earlier rows lack of the groups that they began, or of all splits."""
        record = self.record
        for row in self.race.paused():
            for group in record.groups:
                if row in whole_rows or record.asked[row, group].any():
                    self._queue(
                        [Job(row, split) for split in group if not record.asked[row, split]]
                    )

    def _add(self, point: Floats, params: dict[str, Any]) -> int:
        self._taken.add(identity(params))
        return self.record.add(Row(params, point))

    def _queue(self, jobs: list[Job]) -> None:
        self.record.ask(jobs)
        self._backlog += jobs

    def _queue_rest(self, row: int) -> None:
        self._queue(self.race.jobs(row, self.race.groups_left(row)))

    def _queue_from_design(self) -> None:
        if (point := next(self._opening.points, None)) is None:
            self._ran_out = True
        else:
            self._queue(self.race.start([self._add(point, self.space.params(point))]))
