"""Search strategies: functions of a seed and the record."""

from typing import Protocol

from skhpo._results.outcome import Job


class Strategy(Protocol):
    """Decides what to fit next. Its choices depend on its seed and its record alone."""

    def next_round(self) -> list[Job]:
        """Add rows as needed and name jobs that were not run yet; none ends the search."""

    def closing_round(self) -> list[Job]:
        """Time is up: name only what completes the leader. Part of the last round may be unrun."""

    def progress(self) -> float:
        """The share of the search that is done, from 0 to 1."""
