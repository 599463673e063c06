"""What each of the four searches tells the one loop."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any, Protocol

from skhpo._evaluation.jobs import Continuation, Request, Split
from skhpo._evaluation.workers.dispatch import Deadline
from skhpo._results.outcome import Job, Outcome
from skhpo._results.record import Record
from skhpo._search.continuing.history import History
from skhpo._search.planning.subsets import RowSubsets
from skhpo._strategy import Strategy


class Pace(Protocol):
    """Moves the deadline, to keep time for what the search has to do last."""

    def note(self, job: Job, outcome: Outcome) -> None:
        """Take in an outcome, which the record already has."""


@dataclass
class Plan:
    """A strategy, its record and its splits. `continuation` and `subsets` are for a resource."""

    strategy: Strategy
    record: Record
    splits: list[Split]
    n_candidates: int  # at most
    many_rounds: bool = True
    continuation: Continuation | None = None
    subsets: RowSubsets | None = None
    needs_work: bool = False  # whether the strategy steers by the work that fits report
    n_checks: int = 0  # the fits that checked the rows of an earlier search
    history: History | None = None  # where the rows are kept for a later search
    pace: Callable[[Deadline, int], Pace] | None = None  # takes the number of workers too

    def request(self, job: Job) -> Request:
        row = self.record.rows[job.row]
        subset = self.subsets and self.subsets.split(
            job.split, row.resource, is_low_rung=row.may_continue
        )
        return Request(
            job,
            row.params,
            subset or self.splits[job.split],
            candidate=row.candidate,
            earlier_sizes=row.earlier_resources,
            may_continue=row.may_continue,
        )

    def live_candidates(self) -> Collection[int]:
        """The candidates whose checkpoints may yet be continued."""
        return getattr(self.strategy, "live_candidates", tuple)()

    def choices(self) -> Iterator[tuple[str, Any]]:
        """Each listed value, with its parameter's name."""
        for alternative in self.record.alternatives:
            for name, dimension in alternative.items():
                yield from ((name, choice) for choice in dimension.choices or ())
