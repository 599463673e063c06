"""End a booster's exploring early enough for a slow run to finish in `max_time`."""

from collections.abc import Callable
from math import ceil, inf
from time import time

from skhpo._evaluation.workers.dispatch import Deadline
from skhpo._results.outcome import Job, Outcome
from skhpo._strategy.slow_runs import Budget, SlowRuns

MOST_SHARE = 0.6  # of the time, for the slow run. Chosen by trial on live searches.


class SlowRunPace:
    """Turns the time that is left into work, and brings the deadline forward once that is due."""

    def __init__(
        self,
        slow_runs: SlowRuns,
        progress: Callable[[], float],
        n_splits: int,
        deadline: Deadline,
        n_workers: int,
    ) -> None:
        self._slow_runs, self._progress, self._deadline = slow_runs, progress, deadline
        self._n_turns, self._n_runs = ceil(n_splits / n_workers), max(n_workers // n_splits, 1)
        self._start, self._end = time(), deadline.at
        self._seconds = self._work = 0.0
        self._is_due = False

    def note(self, job: Job, outcome: Outcome) -> None:
        if self._end == inf or not outcome.curve:
            return
        self._seconds += outcome.fit_time + outcome.score_time
        self._work += outcome.work
        share_left = (self._end - time()) / max(self._end - self._start, 1e-9)
        # A search that is on course to finish in time is the same as without a limit.
        is_behind = self._progress() < 1 - share_left
        may_end = not self._is_due and is_behind and share_left < MOST_SHARE
        if may_end and self._slow_runs.is_due(self._budget().work):
            self._is_due, self._slow_runs.budget = True, self._budget
            self._deadline.at = min(self._deadline.at, time())

    def _budget(self) -> Budget:
        if not self._deadline.at:  # a callback has stopped the search
            return Budget()
        seconds = (self._end - time()) / self._n_turns
        return Budget(seconds * self._work / max(self._seconds, 1e-9), self._n_runs)
