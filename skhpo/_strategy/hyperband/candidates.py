"""Hyperband's candidates, and the rows of the score table that each has climbed."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from skhpo._arrays import Floats
from skhpo._results.record import ScoreTable
from skhpo._space import Space


@dataclass(eq=False)
class Candidate:
    """A point's run through one bracket."""

    number: int
    point: Floats
    key: Hashable
    bracket: int
    rows: list[int] = field(default_factory=list)


class Entry(NamedTuple):
    """What a row of the table stands for."""

    candidate: Candidate
    resource: int
    earlier_resources: tuple[int, ...]


class Roster:
    """Adds the table's rows, and remembers whose they are.

    Attributes
    ----------
    entries : list of Entry
        One for each row.
    latest : dict
        By a point's key, its last run. A point runs again only once the space has no new ones.
    """

    def __init__(self, space: Space, parameter: str | None) -> None:
        self.space, self.parameter = space, parameter
        self.entries: list[Entry] = []
        self.latest: dict[Hashable, Candidate] = {}

    def enrol(self, point: Floats, bracket: int) -> Candidate:
        candidate = Candidate(len(self.entries), point, self.space.key(point), bracket)
        self.latest[candidate.key] = candidate
        return candidate

    def add_row(self, table: ScoreTable, candidate: Candidate, rung: int, resource: int) -> int:
        params = self.space.params(candidate.point)
        if self.parameter is not None:
            params[self.parameter] = resource
        earlier = [self.entries[row].resource for row in candidate.rows if table.done[row].any()]
        self.entries.append(Entry(candidate, resource, tuple(earlier)))
        candidate.rows.append(table.add_row(params, resource, bracket=candidate.bracket, rung=rung))
        return candidate.rows[-1]

    def standing(self, table: ScoreTable, rows: list[int]) -> list[int]:
        """Those of `rows` that did not fail, and whose point has no later row."""
        return [
            row
            for row in rows
            if not table.failed[row]
            and self.latest[self.entries[row].candidate.key].rows[-1] == row
        ]

    def beyond(self, table: ScoreTable, resource: int) -> set[Hashable]:
        """The keys of the points that a start at `resource` would tell nothing new about."""
        return {
            key
            for key, candidate in self.latest.items()
            if table.failed[candidate.rows].any()
            or self.entries[candidate.rows[-1]].resource >= resource
        }
