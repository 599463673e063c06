"""Hyperband's candidates, each of which climbs through several rows of the record."""

from collections.abc import Hashable

from skhpo._arrays import Floats
from skhpo._results.record import Record, Row
from skhpo._space import Space


class Candidates:
    """Adds the record's rows. `parameter` is the resource, or None where that is training rows.

    Attributes
    ----------
    latest : dict
        By a point's key, its last row. A point starts again only once the space has no new ones.
    """

    def __init__(self, record: Record, space: Space, parameter: str | None, full: int) -> None:
        self.record, self.space, self.parameter = record, space, parameter
        self.full_resource = full
        self.latest: dict[Hashable, int] = {}
        self._keys: list[Hashable] = []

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

    def is_latest(self, row: int) -> bool:
        return self.latest[self._keys[row]] == row

    def waiting(self, rows: list[int]) -> list[int]:
        """Those of `rows` that did not fail, and whose point has no later row."""
        return [row for row in rows if not self.record.failed[row] and self.is_latest(row)]

    def beyond(self, resource: int) -> set[Hashable]:
        """The keys of the points that a start at `resource` would tell nothing new about."""
        is_beyond = self.record.failed | (self.record.resources >= resource)
        return {key for key, row in self.latest.items() if is_beyond[row]}
