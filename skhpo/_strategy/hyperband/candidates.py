"""Hyperband's candidates, each of which climbs through several rows of the record."""

import re
from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np

from skhpo._arrays import Floats
from skhpo._results.outcome import Job
from skhpo._results.record import Record, Row
from skhpo._space import Space
from skhpo._strategy.guesses import Prospect
from skhpo._strategy.racing import Race

# A wrong guess by these words costs only a failed fit on each higher rung.
ABOUT_ROWS = re.compile(r"sample|\brows?\b|\bclass(es)?\b|neighbou?r|observation|members", re.I)


@dataclass
class Candidates:
    """Adds the record's rows.

    Attributes
    ----------
    parameter : str or None
        The resource, or None where that is training rows.
    rungs : tuple of int
        The resources, in ascending order.
    raises : bool
        Whether an error on a whole training fold ends the search.
    latest : dict
        By a point's key, its last row. A point starts again only once the space has no new ones.
    too_slow : set of int
        The rows whose candidates could not be completed in the time that is left.
    """

    race: Race
    space: Space
    parameter: str | None
    rungs: tuple[int, ...]
    raises: bool
    latest: dict[Hashable, int] = field(default_factory=dict)
    too_slow: set[int] = field(default_factory=set)
    _keys: list[Hashable] = field(default_factory=list)

    @property
    def record(self) -> Record:
        return self.race.record

    @property
    def full_resource(self) -> int:
        return self.rungs[-1]

    def add(self, point: Floats, resource: int, below: int | None = None, **labels: int) -> int:
        self._keys.append(self.space.key(point))
        self.latest[self._keys[-1]] = len(self.record)
        return self.record.add(self.row(point, resource, below, **labels))

    def row(self, point: Floats, resource: int, below: int | None = None, **labels: int) -> Row:
        """A row for a new candidate, or for the one that is promoted from the row `below`."""
        record, params = self.record, self.space.params(point)
        row = Row(params, point, resource, len(record), (), resource < self.full_resource, labels)
        if self.parameter is not None:
            params[self.parameter] = resource
        if below is not None:
            earlier = record.rows[below]
            row.candidate, row.earlier_resources = earlier.candidate, earlier.earlier_resources
            row.earlier_resources += (earlier.resource,) if record.done[below].any() else ()
        return row

    def prospects(self, ranked: list[int], resource: int, n_places: float) -> list[Prospect]:
        """The rows at `resource` for which `ranked` compete, best first."""
        return [
            Prospect(
                self.row(self.record.points[row], resource, row),
                0,
                1 / (1 + ((rank + 0.5) / n_places) ** 2),  # one half at the last place
            )
            for rank, row in enumerate(ranked)
        ]

    def is_latest(self, row: int) -> bool:
        return self.latest[self._keys[row]] == row

    def waiting(self, rows: list[int]) -> list[int]:
        """Those of `rows` that did not fail, and whose point has no later row."""
        return [row for row in rows if not self.record.failed[row] and self.is_latest(row)]

    def beyond(self, resource: int) -> set[Hashable]:
        """The keys of the points that a start at `resource` would tell nothing new about."""
        is_beyond = self.record.failed | (self.record.resources >= resource)
        return {key for key, row in self.latest.items() if is_beyond[row]}

    def needs_more_rows(self, row: int) -> bool:
        """Whether a failure speaks of the amount of data, or all others share it on so few rows.

        Where errors are to be raised, any error goes on: the whole fold shows if it is real.
        """
        record = self.record
        is_last_try = record.failed[row] and self.is_latest(row)
        if self.parameter or not is_last_try or not record.rows[row].may_continue:
            return False
        outcomes = (record.outcomes.get(Job(row, split)) for split in range(record.n_splits))
        messages = [each.error.strip().splitlines()[-1] for each in outcomes if each and each.error]
        peers = (record.resources == record.resources[row]) & record.done.any(axis=1)
        is_suspect = bool(messages) if self.raises else any(map(ABOUT_ROWS.search, messages))
        return is_suspect or bool(record.failed[peers].all())

    def best(self) -> int | None:
        """The best row on the highest rung that has scores; without any, the first to start.

        One that is too slow gives way to a complete row, or to one in the better half of a rung.
        """
        record = self.record
        latest = self.waiting(list(self.latest.values()))
        is_alive = np.isin(record.candidates, record.candidates[latest])
        scored = is_alive & np.isfinite(record.scores).any(axis=1)
        good, is_complete = [], record.complete & (record.resources == self.full_resource)
        for resource in np.unique(record.resources[scored])[::-1].tolist():
            is_here = scored & (record.resources == resource)
            rows = np.array(self.race.ranked(np.flatnonzero(is_here).tolist()))
            good += rows[(2 * np.arange(len(rows)) < len(rows)) | is_complete[rows]].tolist()
        in_time = [row for row in good if row not in self.too_slow]
        return next(iter(in_time or good), min(latest, default=None))
