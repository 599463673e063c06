"""The course of a model-based search: its start, budget, stop rules and finish."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

import numpy as np

from skhpo._arrays import Floats
from skhpo._results.estimates import estimate_means
from skhpo._results.outcome import Job
from skhpo._results.record import ScoreTable
from skhpo._space import Space
from skhpo._space.identity import identity
from skhpo._space.parsing import allows
from skhpo._strategy.history import History, Look
from skhpo._strategy.racing import ROUNDING, agreement, standings

Auto = Literal["auto"]

N_INITIAL = 10
N_PROBES = 4
MIN_AGREEMENT = 0.5
FIRST_ROUND = 4
WIDE_ROUND = 16
LATE_GROWTH = 20
MAX_ROUND = 64
FINISH_CHANCE = 0.1
NEW_SHARE = 0.5
USUAL_SPLITS_EACH = 2  # what a raced candidate sees


@dataclass(frozen=True)
class SearchOptions:
    """The options that GP and TPE share."""

    n_iter: int
    n_initial: int | Auto
    initial_params: Sequence[Mapping[str, Any]] | Mapping[str, Any] | None
    fits_per_round: int | Auto
    patience: int | None
    racing: bool
    probes_splits: bool  # race only if the splits rank the first few candidates alike
    seed: int


class Policy(Protocol):
    """The model that decides where the fits of a round go."""

    growth: float  # an automatic round is as large as this share of the fits before it

    def plan(self, history: History, n_looks: int, min_new: int) -> list[Look]:
        """Up to `n_looks` looks, at least `min_new` of them at new points if any are found."""


class ModelBasedStrategy:
    """A quasi-random start, then a policy's choices, then the completion of all contenders.

    Rounds are planned as if there were no budget, and then cut to it. That is why a longer search
    begins as a shorter one did.
    """

    def __init__(self, space: Space, options: SearchOptions, policy: Policy) -> None:
        self.space, self.options, self.policy = space, options, policy
        self._automatic = options.fits_per_round == "auto"
        self._given = _locate_all(space, options)
        n_initial = options.n_initial
        if n_initial == "auto":
            n_initial = max(N_INITIAL, 2 * len(space.alternatives))
        self._n_initial = max(n_initial, len(self._given))
        probes = options.racing and options.probes_splits
        self._n_probes = min(N_PROBES, self._n_initial) if probes else 0
        self._backlog: list[Job] = []
        self._ran_out = False
        self._leader: int | None = None
        self._n_rows_at_last_gain = 0
        self._n_rows_before_round = 0
        self._closed = False

    def next_round(self, table: ScoreTable, *, closing: bool) -> list[Job]:
        if not len(table):
            self._history = History(self.space, table.n_splits, racing=self.options.racing)
            self._stream = self._design()
        self._backlog = [job for job in self._backlog if not table.failed[job.row]]
        if self._n_probes and len(table) == self._n_probes and not (self._backlog or closing):
            self._n_probes = 0
            if agreement(table.scores[table.complete]) < MIN_AGREEMENT:
                self._history.set_stages(racing=False)
        self._history.read(table)
        if closing:
            return self._close(table)
        self._note_leader()
        size = self._round_size(table.n_evaluations, table.n_splits)
        # The start needs no results, so it can be one round, unless `patience` has to watch it.
        watched = self.options.patience is not None and self._n_initial >= self.options.n_iter
        self._start(table, size if watched or not self._automatic else MAX_ROUND * table.n_splits)
        self._explore(table, size)
        if not self._room():
            self._finish(table, max(size, WIDE_ROUND) if self._automatic else size)
        n_jobs = len(self._backlog) if self._automatic else size
        jobs, self._backlog = self._backlog[:n_jobs], self._backlog[n_jobs:]
        return jobs

    def progress(self, table: ScoreTable) -> float:
        # The last part is kept for the completion of the contenders.
        return float(0.95 * table.done.any(axis=1).sum() / self.options.n_iter)

    def usual_round_size(self, n_splits: int) -> int:
        """The number of fits in a round half-way through the search."""
        options = self.options
        splits_each = min(n_splits, USUAL_SPLITS_EACH) if options.racing else n_splits
        size = self._round_size(options.n_iter * splits_each // 2, n_splits)
        # Automatic rounds never divide a candidate that is not raced.
        return size if options.racing or not self._automatic else max(size, n_splits)

    def _round_size(self, n_evaluations: int, n_splits: int) -> int:
        """The number of fits in the round that follows `n_evaluations` fits.

        A round is planned without its own results. That costs most early on, when each result
        changes the model much, so rounds grow with the search. Sizes are even, for two workers.
        """
        if self.options.fits_per_round != "auto":
            return self.options.fits_per_round
        least = 2 if n_splits == 1 else FIRST_ROUND
        size = max(2 * int(self.policy.growth * n_evaluations / 2), least)
        widest = WIDE_ROUND * max(1, n_evaluations // (WIDE_ROUND * LATE_GROWTH))
        return min(size, widest, MAX_ROUND)

    def _design(self) -> Iterator[Floats]:
        """Points that need no model."""
        space, taken = self.space, self._history.taken
        rng = np.random.default_rng([self.options.seed, 0])
        if self.options.n_initial == "auto":
            yield from space.centre(rng, taken)
        yield from space.stream(rng, taken)

    def _room(self) -> int:
        """How many more candidates may start, as things stand."""
        limit, patience = self.options.n_iter, self.options.patience
        if patience is not None and self._leader is not None:
            # The model gets its turn before it is judged, unless the start is the whole search.
            grace = self._n_initial if self._n_initial < limit else 0
            limit = min(limit, max(self._n_rows_at_last_gain, grace) + patience)
        return 0 if self._ran_out else max(limit - len(self._history), 0)

    def _note_leader(self) -> None:
        leader = self._history.leader()
        if leader is not None and leader != self._leader:
            self._n_rows_at_last_gain = max(leader + 1, self._n_rows_before_round)
        self._leader, self._n_rows_before_round = leader, len(self._history)

    def _start(self, table: ScoreTable, size: int) -> None:
        """Queue the user's candidates on all stages, then quasi-random ones on the same one."""
        history = self._history
        n_due = self._n_probes or self._n_initial
        while len(history) < n_due and self._room() and len(self._backlog) < size:
            if len(history) < len(self._given):
                self._queue_rest(history.add(table, *self._given[len(history)]))
            else:
                self._queue_random(table)
                if self._n_probes:
                    self._queue_rest(len(history) - 1)

    def _explore(self, table: ScoreTable, size: int) -> None:
        """Fill the round with the policy's choices."""
        history = self._history
        if self._n_probes or len(history) < self._n_initial or not self._room():
            return
        has_scores = np.isfinite(history.scores).any()
        if has_scores and not (history.started.all(axis=1) & ~history.failed).any():
            # Only a complete row shows how the splits differ. New points need not wait for it.
            self._queue_rest(int(np.nanargmax(estimate_means(history.scores))))
            size += FIRST_ROUND if self._automatic else 0
        wanted = (size - len(self._backlog)) * history.n_stages / table.n_splits
        if self._automatic:
            n_looks = max(math.floor(wanted), 0 if self._backlog else 1)
        else:
            n_looks = math.ceil(wanted)
        if n_looks <= 0:
            return
        # However close the race, a large round also moves the search on.
        min_new = int(max(n_looks - FIRST_ROUND, 0) * NEW_SHARE)
        looks = self.policy.plan(history, n_looks, min_new) if has_scores else []
        for row, stage, point in looks:
            if row is not None:
                self._backlog += history.start(row, stage)
            elif point is not None and self._room():
                self._queue_new(table, point, stage)
        for _ in range(min(n_looks - len(looks), self._room())):
            self._queue_random(table)

    def _finish(self, table: ScoreTable, size: int) -> None:
        """Queue stages of the rows that may still beat the leader, the likeliest needed first."""
        history = self._history
        rows = np.flatnonzero(history.paused)
        if not len(rows):
            return
        race = standings(history.scores, history.scales)
        chances = np.ones(len(history))
        if self._leader is not None:
            chances = race.chances(race.means[self._leader])
            # `cv_results_` must not show a partial row ahead of the winner either.
            shown = estimate_means(table.scores)
            ahead = shown > shown[self._leader] + ROUNDING * abs(shown[self._leader])
            rows = rows[(chances[rows] > FINISH_CHANCE) | ahead[rows]]
        looks = [
            (chances[row] ** turn, row, stage)
            for row in rows[np.argsort(-race.means[rows], kind="stable")].tolist()
            for turn, stage in enumerate(history.stages_left(row), 1)
        ]
        for _, row, stage in sorted(looks, key=lambda look: -look[0]):
            if self._backlog and len(self._backlog) + len(history.splits_of[stage]) > size:
                break
            self._backlog += history.start(row, stage)

    def _close(self, table: ScoreTable) -> list[Job]:
        """Time is up: complete the row that looks best, and others only if none is complete."""
        if not len(table):
            self._start(table, 1)
        if table.failed.all() or (self._closed and table.complete.any()):
            return []
        self._closed = True
        alive = np.flatnonzero(~table.failed)
        means = np.nan_to_num(estimate_means(table.scores[alive]), nan=-np.inf)
        return table.missing_jobs(int(alive[means.argmax()]))

    def _queue_rest(self, row: int) -> None:
        for stage in self._history.stages_left(row):
            self._backlog += self._history.start(row, stage)

    def _queue_new(self, table: ScoreTable, point: Floats, stage: int) -> None:
        row = self._history.add(table, point, self.space.params(point))
        self._backlog += self._history.start(row, stage)

    def _queue_random(self, table: ScoreTable) -> None:
        if (point := next(self._stream, None)) is None:
            self._ran_out = True
        else:
            self._queue_new(table, point, stage=0)


def _locate_all(space: Space, options: SearchOptions) -> list[tuple[Floats, dict[str, Any]]]:
    """The points and parameters of `initial_params`, without repeats."""
    given = () if options.initial_params is None else options.initial_params
    located = {}
    for written in [given] if isinstance(given, Mapping) else given:
        if not isinstance(written, Mapping):
            raise TypeError(f"initial_params must be a dict or a list of dicts, got {given!r}.")
        try:
            point, params = space.locate(written)
        except ValueError as error:
            raise ValueError(f"In initial_params, {error}") from None
        if not allows(space.constraint, params):
            raise ValueError(f"The constraint rejects {params!r}: remove it from initial_params.")
        located[identity(params)] = point, params
    if len(located) > options.n_iter:
        raise ValueError(
            f"initial_params has {len(located)} candidates, but n_iter={options.n_iter} counts "
            f"them too. Set n_iter to at least {len(located)}."
        )
    return list(located.values())
