"""The one loop: a strategy names a round of jobs, and the evaluation layer answers them."""

from typing import Any

from joblib import effective_n_jobs

from skhpo._evaluation.evaluator import Evaluator
from skhpo._evaluation.interrupts import interruptible
from skhpo._evaluation.jobs import Request
from skhpo._evaluation.journal.store import Journal
from skhpo._evaluation.sharing.planning import Planner
from skhpo._evaluation.threads import blas_threads
from skhpo._evaluation.workers.dispatch import Deadline
from skhpo._evaluation.workers.pool import open_workers
from skhpo._results.outcome import Job, Outcome
from skhpo._search.checks.metrics import settle_metrics
from skhpo._search.planning.plan import Plan
from skhpo._search.running.progress import Progress
from skhpo._search.running.rounds import CurveRequests
from skhpo._search.running.speculation import Speculation


def run_search(
    search: Any,
    plan: Plan,
    planner: Planner,
    X: Any,
    journal: Journal | None,
    progress: Progress,
    deadline: Deadline,
) -> None:
    """Fill the plan's record."""
    with open_workers(search.n_jobs, search.pre_dispatch, search.fit_timeout) as workers:
        choices, needs_work = plan.choices(), plan.needs_work
        evaluator = Evaluator(planner, X, workers, journal, choices, needs_work=needs_work)
        try:
            _run_rounds(search, plan, evaluator, progress, deadline)
            evaluator.finish(hurry=deadline.passed)
        finally:
            plan.record.n_fits = evaluator.n_fits


def _run_rounds(
    search: Any, plan: Plan, evaluator: Evaluator, progress: Progress, deadline: Deadline
) -> None:
    record, strategy = plan.record, plan.strategy

    curves = CurveRequests(
        record, evaluator.planner, search.constraint, enabled=search.early_stopping
    )
    speculation = Speculation(plan, evaluator, curves)
    pace = plan.pace and plan.pace(deadline, effective_n_jobs(search.n_jobs))

    def store(job: Job, outcome: Outcome) -> None:
        if outcome.test and not record.metrics:  # a callable scorer names its metrics only now
            settle_metrics(search, plan, outcome.test)
        record.store(job, outcome)
        if progress.finish_job(job, outcome):
            deadline.at = 0.0
        elif pace:
            pace.note(job, outcome)

    def run_round(requests: list[Request], *, closing: bool) -> None:
        jobs = [request.job for request in requests]
        record.ask(jobs)
        curves.note_asked(jobs)
        progress.start_round(jobs)
        if closing:
            evaluator.run(requests, store, Deadline())
        else:
            evaluator.run(requests, store, deadline, speculation.guesses)
        # Keep the outcomes in the order of asking, which no worker's timing can change.
        record.outcomes |= {job: record.outcomes.pop(job) for job in jobs if record.done[job]}

    while True:
        with interruptible():  # NumPy, for one, may turn Ctrl-C into a TypeError
            closing = deadline.passed
            if closing and (finished := speculation.better_winner()):
                run_round(finished, closing=True)
            with blas_threads(1):  # the thread count would change the last bits, and the proposals
                jobs = strategy.closing_round() if closing else strategy.next_round()
            jobs = curves.to_extend(closing=closing) + jobs
            evaluator.keep_checkpoints(plan.live_candidates())
            if not jobs:
                return
            speculation.note_new_rows()
            run_round([curves.complete(plan.request(job)) for job in jobs], closing=closing)
