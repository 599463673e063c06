"""End a Hyperband search's exploring early enough for a winner to be complete in `max_time`."""

from time import time

import numpy as np

from skhpo._evaluation.workers.dispatch import Deadline
from skhpo._results.outcome import Job, Outcome
from skhpo._strategy.hyperband.candidates import Candidates
from skhpo._strategy.hyperband.rung_costs import relative_costs

# Both are rules of thumb.
MARGIN = 1.2  # a completion gets this many times the time that it should take
# The first fits pay for imports and caches, and so say little. They are not acted on before this
# share of the time has passed.
WARM_UP_SHARE = 0.1


class CompletionPace:
    """Keeps the deadline as far before the end of the time as the best candidate needs."""

    def __init__(self, candidates: Candidates, deadline: Deadline, n_workers: int) -> None:
        self._candidates, self._deadline, self._n_workers = candidates, deadline, n_workers
        self._end = deadline.at
        self._warm = time() + WARM_UP_SHARE * (self._end - time())
        self._seconds: dict[int, dict[int, float]] = {}  # by row and split

    def note(self, job: Job, outcome: Outcome) -> None:
        """Take in a job's time. One that resumed a checkpoint counts as fitted afresh."""
        candidates, record, now = self._candidates, self._candidates.record, time()
        if self._end == np.inf or not self._deadline.at:  # no limit, or a callback has stopped it
            return
        size = record.rows[job.row].resource
        fit_time = outcome.fit_time * size / (size - outcome.resumed_from)
        self._seconds.setdefault(job.row, {})[job.split] = fit_time + outcome.score_time
        if now < self._warm:
            return
        seconds = np.full(len(record), np.nan)
        for row, by_split in self._seconds.items():
            seconds[row] = sum(by_split.values()) / len(by_split) or np.nan
        seconds[record.failed] = np.nan
        rungs = np.searchsorted(candidates.rungs, record.resources)
        full_fit = np.nan_to_num(seconds / relative_costs(record, candidates.rungs, seconds)[rungs])
        # A candidate's rows all go by the one that is highest, of those that have a time.
        timed = np.flatnonzero(full_fit)
        by_candidate = np.zeros(len(record))
        by_candidate[record.candidates[timed]] = full_fit[timed]
        full_fit = by_candidate[record.candidates]
        is_full = record.resources == candidates.full_resource
        n_done = np.bincount(record.candidates, is_full * record.done.sum(axis=1), len(record))
        n_turns = np.ceil((record.n_splits - n_done[record.candidates]) / self._n_workers)
        needed = n_turns * full_fit
        candidates.too_slow = set(np.flatnonzero(needed > max(self._end - now, 0)).tolist())
        if (best := candidates.best()) is not None:
            # A fit that starts just before the deadline has to end first.
            last_fit = np.nanmax(seconds[rungs == rungs[best]], initial=0)
            self._deadline.at = self._end - MARGIN * needed[best] - min(last_fit, full_fit[best])
