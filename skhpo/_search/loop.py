"""The one loop: a strategy names a round of jobs, and the evaluation layer scores them."""

from time import time

from skhpo._evaluation.evaluator import Evaluator
from skhpo._evaluation.threads import blas_threads
from skhpo._evaluation.workers.dispatch import Deadline
from skhpo._results.outcome import Job, Outcome
from skhpo._results.record import ScoreTable
from skhpo._search.metrics import Metrics
from skhpo._search.plan import Plan
from skhpo._search.progress import Progress


class Loop:
    """Holds what is known so far, so that an interrupted search can still show it."""

    def __init__(self, plan: Plan, metrics: Metrics, progress: Progress) -> None:
        self.plan, self.metrics, self.progress = plan, metrics, progress
        self.table = ScoreTable(len(plan.splits))
        self.outcomes: dict[Job, Outcome] = {}
        self._deadline = Deadline()

    def run(self, evaluator: Evaluator, stop_at: float) -> None:
        plan, table = self.plan, self.table
        self._deadline.at = stop_at
        while True:
            closing = self._deadline.passed
            with blas_threads(1):  # the thread count would change the last bits, and the proposals
                jobs = plan.strategy.next_round(table, closing=closing)
            evaluator.keep_checkpoints(plan.live_candidates(table))
            if not jobs:
                return
            self.progress.start_round(jobs)
            requests = [plan.request(table, job) for job in jobs]
            evaluator.run(requests, self._record, Deadline() if closing else self._deadline)
            # Keep the outcomes in the order of asking, which no worker's timing can change.
            self.outcomes |= {job: self.outcomes.pop(job) for job in jobs if job in self.outcomes}

    def _record(self, job: Job, outcome: Outcome) -> None:
        self.table.record(job, self.metrics.table_score(outcome))
        self.outcomes[job] = outcome
        if self.progress.finish_job(self.table, job, outcome):
            self._deadline.at = min(self._deadline.at, time() - 1)
