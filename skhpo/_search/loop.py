"""The one loop: a strategy names a round of jobs, and the evaluation layer answers them."""

from typing import Any

from skhpo._evaluation.evaluator import Evaluator
from skhpo._evaluation.threads import blas_threads
from skhpo._evaluation.workers.dispatch import Deadline
from skhpo._results.outcome import Job, Outcome
from skhpo._search.metrics import settle_metrics
from skhpo._search.plan import Plan
from skhpo._search.progress import Progress
from skhpo._search.rounds import CurveRequests


def run_search(
    search: Any, plan: Plan, evaluator: Evaluator, progress: Progress, deadline: Deadline
) -> None:
    """Fill the plan's record."""
    record, strategy = plan.record, plan.strategy

    curves = CurveRequests(record, evaluator.planner, search.constraint)
    complete = curves.complete if search.early_stopping else lambda request: request

    def store(job: Job, outcome: Outcome) -> None:
        if outcome.test and not record.metrics:  # a callable scorer names its metrics only now
            settle_metrics(search, plan, outcome.test)
        record.store(job, outcome)
        if progress.finish_job(job, outcome):
            deadline.at = 0.0

    while True:
        closing = deadline.passed
        with blas_threads(1):  # the thread count would change the last bits, and the proposals
            jobs = strategy.closing_round() if closing else strategy.next_round()
        jobs = curves.to_extend(closing=closing) + jobs
        evaluator.keep_checkpoints(plan.live_candidates())
        if not jobs:
            return
        record.ask(jobs)
        progress.start_round(jobs)
        requests = [complete(plan.request(job)) for job in jobs]
        evaluator.run(requests, store, Deadline() if closing else deadline)
        # Keep the outcomes in the order of asking, which no worker's timing can change.
        record.outcomes |= {job: record.outcomes.pop(job) for job in jobs if record.done[job]}
