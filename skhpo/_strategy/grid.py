"""Grid search: every cell on every split, or a race that drops those clearly behind."""

from typing import Any

import numpy as np

from skhpo._results.outcome import Job
from skhpo._results.record import Row
from skhpo._strategy.guesses import Prospect
from skhpo._strategy.racing import Race

N_FIRST_SPLITS = 3  # before any cell is dropped, as in Kuhn's (2014) futility analysis
MIN_CHANCE = 0.05  # a cell goes on while it is this likely to beat the best; the customary level


class GridStrategy:
    """Evaluates a fixed list of candidates."""

    def __init__(self, race: Race, cells: list[dict[str, Any]]) -> None:
        self.race, self.record = race, race.record
        for params in cells:
            self.record.add(Row(params))

    def next_round(self) -> list[Job]:
        race, rows = self.race, np.flatnonzero(~self.record.failed).tolist()
        if jobs := race.start(rows, N_FIRST_SPLITS):
            return jobs
        # The cells move in step, since those that meet on a split can share their fits.
        pairs = [
            pair for best in race.ranked(rows)[:1] for pair in race.contest(rows, best, MIN_CHANCE)
        ]
        return race.jobs_of(pairs or race.decide(rows, MIN_CHANCE))

    def closing_round(self) -> list[Job]:
        return self.race.close()

    def prospects(self) -> list[Prospect]:
        return []

    def progress(self) -> float:
        return len(self.record.outcomes) / self.record.done.size
