"""The grid's option `sharing`: which jobs a path may answer, and the winner's plain scores."""

from dataclasses import replace
from typing import Any

from skhpo._evaluation.jobs import Request
from skhpo._evaluation.sharing.parts import has_path
from skhpo._results.outcome import Job
from skhpo._search.planning.plan import Plan
from skhpo._strategy.grid import GridStrategy
from skhpo._strategy.racing import Race


class SharingGrid(GridStrategy):
    """At the end, asks for the leader's jobs again until the leader has plain scores."""

    def __init__(
        self, race: Race, cells: list[dict[str, Any]], estimator: Any, sharing: str
    ) -> None:
        super().__init__(race, cells)
        self.sharing = "never" if sharing == "never" else "exact"  # of the rows on no path
        self.on_paths = frozenset(
            row
            for row, cell in enumerate(cells)
            if sharing == "always" and has_path(estimator, cell)
        )
        self._replaced: dict[Job, Any] = {}  # outcomes of paths, whose jobs were asked again

    def next_round(self) -> list[Job]:
        return super().next_round() or self._score_plainly()

    def closing_round(self) -> list[Job]:
        return super().closing_round() or self._score_plainly()

    def _score_plainly(self) -> list[Job]:
        record = self.record
        # A round that the deadline cut short has left some of them in place.
        if jobs := [job for job, old in self._replaced.items() if record.outcomes[job] is old]:
            return jobs
        leaders = [row for row in record.leaders() if row in self.on_paths]
        self.on_paths -= set(leaders)
        jobs = [Job(row, split) for row in leaders for split in range(record.n_splits)]
        self._replaced = {job: record.outcomes[job] for job in jobs}
        return jobs


class GridPlan(Plan):
    strategy: SharingGrid

    def request(self, job: Job) -> Request:
        request, grid = super().request(job), self.strategy
        sharing = "always" if job.row in grid.on_paths else grid.sharing
        return request if sharing == request.sharing else replace(request, sharing=sharing)
