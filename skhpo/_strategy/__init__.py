"""Search strategies: functions of a seed and the record."""

from typing import Protocol

from skhpo._results.outcome import Job
from skhpo._strategy.guesses import Prospect
from skhpo._strategy.racing import Race


class Strategy(Protocol):
    """Decides what to fit next. Its choices depend on its seed and its record alone."""

    race: Race

    def next_round(self) -> list[Job]:
        """Add rows as needed and name jobs that were not run yet; none ends the search."""

    def closing_round(self) -> list[Job]:
        """Time is up: name only what completes the leader. Part of the last round may be unrun."""

    def prospects(self) -> list[Prospect]:
        """The rows that later rounds are likely to add. Asking changes nothing."""

    def progress(self) -> float:
        """The share of the search that is done, from 0 to 1."""
