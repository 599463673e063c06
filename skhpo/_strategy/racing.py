"""The race: which rows get further splits, and which splits (Maron and Moore, 1994)."""

from collections.abc import Iterable, Sequence
from itertools import count

import numpy as np
from scipy.stats import rankdata

from skhpo._arrays import Floats, Mask
from skhpo._results.outcome import Job
from skhpo._results.record import Record

MAX_GROUPS = 10  # more splits than this are run in groups, or a race would need too many rounds
MAX_LAST_TRIES = 3  # untried candidates that may start after the time is up, while all others fail
GOLDEN_RATIO = (5**0.5 - 1) / 2  # its multiples, modulo one, are evenly spread


def strided_groups(n_splits: int) -> list[list[int]]:
    """Neighbours among very many splits are alike, so each group takes every tenth."""
    return [list(range(first, n_splits, MAX_GROUPS)) for first in range(min(n_splits, MAX_GROUPS))]


class Race:
    """Gives a record's rows their splits, one *group* of splits at a time.

    Parameters
    ----------
    groups : list of list of int
        The splits that are run together. One group that holds them all means no racing.
    in_order : bool
        Whether all rows take the groups in the given order, which lets them share fits and keep
        checkpoints. Otherwise the groups that spread the rows most come first.
    """

    def __init__(self, record: Record, groups: list[list[int]], *, in_order: bool) -> None:
        self.record, self.in_order = record, in_order
        record.groups = groups
        self._closed = False
        self._n_last_tries = 0
        self._turns = count(1)

    def jobs(self, row: int, groups: Iterable[int]) -> list[Job]:
        return [Job(row, split) for group in groups for split in self.record.groups[group]]

    def group_scales(self) -> Floats:
        """Each group's share in the differences between rows."""
        scales = self.record.estimates().scales
        return np.array([scales[group].sum() for group in self.record.groups]) / len(scales)

    def first_group(self) -> int:
        """The group on which the next proposed point is to start.

        Groups take turns, so that no one split's noise steers the search, and those that weigh
        more in the mean take more turns.
        """
        turn = next(self._turns) * GOLDEN_RATIO % 1
        return int(np.searchsorted(np.cumsum(self.group_scales())[:-1], turn))

    def group_order(self) -> list[int]:
        """The order in which a row gets further groups."""
        if self.in_order:
            return list(range(len(self.record.groups)))
        return list(np.argsort(-self.group_scales(), kind="stable").tolist())

    def groups_left(self, row: int) -> list[int]:
        """The groups that `row` was not asked for, in the order in which it would get them."""
        groups, asked = self.record.groups, self.record.asked[row]
        return [group for group in self.group_order() if not asked[groups[group][0]]]

    def paused(self) -> list[int]:
        """The rows that have a score, and splits left to ask for."""
        record = self.record
        is_paused = np.isfinite(record.scores).any(axis=1) & ~record.asked.all(axis=1)
        return list(np.flatnonzero(is_paused).tolist())

    def superseded(self) -> Mask:
        """Shape (n_rows,); whether the row's candidate has a later row, on a higher rung."""
        candidates = self.record.candidates
        later = np.ones(len(candidates), bool)
        later[len(candidates) - 1 - np.unique(candidates[::-1], return_index=True)[1]] = False
        return np.asarray(later & (candidates >= 0))

    def ranked(self, rows: Sequence[int]) -> list[int]:
        """Rows of one resource, best first, and those outside the limits last.

        Among equals the earlier stays ahead.
        """
        if not rows:
            return []
        means = self.record.estimates(self.record.rows[rows[0]].resource).means[rows]
        return [rows[position] for position in self.record.standings().order(means, rows)]

    def start(self, rows: Iterable[int], n_groups: int = 1) -> list[Job]:
        """The first groups, for those of `rows` that were not asked for any."""
        first = range(min(n_groups, len(self.record.groups)))
        fresh = (row for row in rows if not self.record.asked[row].any())
        return [job for row in fresh for job in self.jobs(row, first)]

    def contest(self, rows: Sequence[int], rival: int, min_chance: float) -> list[tuple[int, int]]:
        """Further (row, group) pairs for the rows that may beat `rival`, the most needed first.

        A row that beats it with probability p will need its k-th further group with a
        probability of about p ** k, and gets it now if that is above `min_chance`. A rival that
        is itself partial keeps up with its challengers.
        """
        estimates = self.record.estimates(self.record.rows[rival].resource)
        chances, is_ahead = self.record.standings().contenders(rival)
        # A row that is ahead always goes on, so that none is left ahead of the winner.
        is_open = ~self.record.asked.all(axis=1) & ((chances > min_chance) | is_ahead)
        challengers = self.ranked([row for row in rows if is_open[row] and row != rival])
        if not estimates.degrees_of_freedom:
            # Nothing shows yet how scores vary, so all chances are one half: try the best row.
            challengers, min_chance = challengers[:1], 1.0
        needs = [
            (chances[row] ** turn, row, group)
            for row in challengers
            for turn, group in enumerate(self.groups_left(row), 1)
            if turn == 1 or chances[row] ** turn > min_chance
        ]
        wanted = {group for _, _, group in needs}
        level = [(rival, group) for group in self.groups_left(rival) if group in wanted]
        return level + [(row, group) for _, row, group in sorted(needs, key=lambda n: -n[0])]

    def decide(self, rows: Sequence[int], min_chance: float) -> list[tuple[int, int]]:
        """What finds the best of `rows`: first a complete leader, and then its challengers."""
        leader = self.record.leader()
        if leader is not None and leader in rows:
            return self.contest(rows, leader, min_chance)
        record, chances = self.record, self.record.standings().chances
        ranked = self.ranked(rows)
        # If none has a chance to be within the limits, the nearest is completed, to be named.
        hopeful = [row for row in ranked if chances[row] > min_chance and not record.complete[row]]
        first = hopeful[:1] if record.goals.limits and hopeful else ranked[:1]
        return [(row, group) for row in first for group in self.groups_left(row)]

    def jobs_of(self, pairs: Iterable[tuple[int, int]]) -> list[Job]:
        return [job for row, group in pairs for job in self.jobs(row, [group])]

    def may_close_on(self, row: int | None, resource: int = 0) -> bool:
        """Once time is up, whether `row` is to be completed: one row is, and more if it fails."""
        record = self.record
        has_winner = (record.resources[record.eligible()] == resource).any()
        if row is None or (self._closed and has_winner):
            return False
        self._closed = True
        self._n_last_tries += not record.done[row].any()
        return self._n_last_tries <= MAX_LAST_TRIES

    def reopen(self) -> None:
        """There is time left after all, so a later close may complete another row."""
        self._closed, self._n_last_tries = False, 0

    def close(self, rows: Sequence[int] = ()) -> list[Job]:
        """Time is up: the jobs that complete these rows, or else the row that looks best."""
        if rows:
            self._closed = True
            return [job for row in rows for job in self.missing(row)]
        able = np.flatnonzero(~self.record.failed & ~self.record.barred).tolist()
        best = next(iter(self.ranked(able)), None)
        return self.missing(best) if best is not None and self.may_close_on(best) else []

    def missing(self, row: int) -> list[Job]:
        return [Job(row, split) for split in np.flatnonzero(~self.record.done[row]).tolist()]


def agreement(scores: Floats) -> float:
    """The mean rank correlation between two splits, over complete rows; 0 if nothing shows it."""
    if min(scores.shape) < 2:
        return 0.0
    ranks = rankdata(scores, axis=0) - (len(scores) + 1) / 2
    products = ranks.T @ ranks
    own = products.trace() * (scores.shape[1] - 1)
    return float((products.sum() - products.trace()) / own) if own else 0.0
