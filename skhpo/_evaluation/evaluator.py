"""Answer a round of requests: from the journal, from shared work, or by fitting."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from joblib import cpu_count
from sklearn import get_config

from skhpo._evaluation.fitting import FitContext, Report
from skhpo._evaluation.jobs import Request
from skhpo._evaluation.journal.recorder import Recorder
from skhpo._evaluation.journal.store import Journal
from skhpo._evaluation.sharing.planning import Fit, Planner
from skhpo._evaluation.sharing.stages import StageCache
from skhpo._evaluation.workers.dispatch import Deadline, Dispatcher
from skhpo._evaluation.workers.pool import Workers
from skhpo._results.outcome import Job, Outcome
from skhpo._sklearn import openmp_threads


class Evaluator:
    """The evaluation layer of one `fit`. Only the order of its answers depends on the workers.

    `n_fits` counts the fits that ran, including those that check a journal. Set `needs_work` for a
    strategy that reads `Outcome.work`.
    """

    def __init__(
        self,
        planner: Planner,
        X: Any,
        workers: Workers | None,
        journal: Journal | None,
        choices: Iterable[tuple[str, Any]],
        *,
        needs_work: bool = False,
    ) -> None:
        self.planner, self.problem = planner, planner.problem
        self.n_fits = 0
        self._X, self._workers = X, workers
        self._recorder = journal and Recorder(
            journal,
            self.problem,
            X,
            choices,
            planner.waypoints,
            self._repeat,
            needs_work=needs_work,
        )
        self._checkpoints: dict[tuple[int, int], tuple[int, Any]] = {}
        limit = int(get_config()["working_memory"] * 2**20)
        # Inside someone else's worker, joblib has capped OpenMP, which LightGBM would ignore.
        n_threads = openmp_threads() if openmp_threads() < cpu_count(True) else None
        # Workers get a second copy of the parent's stages, through shared memory.
        cache = StageCache(limit // 2 if workers else limit)
        self._context = FitContext(self.problem, X, planner.splits, cache, n_threads)
        self._dispatcher = workers and Dispatcher(self._context, workers, limit // workers.count)

    def run(
        self, requests: list[Request], record: Callable[[Job, Outcome], None], deadline: Deadline
    ) -> None:
        """Call `record` for each job as it finishes. Past the deadline, jobs are left out."""
        recalled = self._recorder.recall(requests) if self._recorder else {}
        for job, outcome in recalled.items():
            record(job, outcome)
        requests = [request for request in requests if request.job not in recalled]
        candidates = {request.job: request.candidate for request in requests}
        fits = self.planner.plan(requests)
        for fit in fits:
            self._attach_checkpoint(fit, candidates)
        shared_time = SharedTime(fits)

        def deliver(fit: Fit, report: Report) -> None:
            shared_time.divide(fit, report)
            self.n_fits += sum(outcome.fitted for outcome in report.outcomes.values())
            if self._recorder:
                self._recorder.store(report.outcomes)
            if report.checkpoint is not None:
                job, _, size = fit.members[0]
                self._checkpoints[candidates[job], job.split] = size, report.checkpoint
            fit.checkpoint = None
            for job, outcome in report.outcomes.items():
                record(job, outcome)

        if self._dispatcher:
            self._dispatcher.run(fits, deliver, deadline)
        elif not deadline.passed:
            for fit, report in self._context.run(fits):
                deliver(fit, report)
                if deadline.passed:
                    break

    def keep_checkpoints(self, candidates: Collection[int]) -> None:
        """Free the checkpoints of all other candidates."""
        self._checkpoints = {k: v for k, v in self._checkpoints.items() if k[0] in candidates}

    def _repeat(self, requests: list[Request]) -> list[Outcome]:
        """Evaluate with a new evaluator, so that no cached step or checkpoint hides a change."""
        planner = Planner(self.problem, self.planner.continuation, many_rounds=False)
        evaluator = Evaluator(planner, self._X, self._workers, None, ())
        requests = [replace(r, job=r.job._replace(row=row)) for row, r in enumerate(requests)]
        outcomes: dict[Job, Outcome] = {}
        evaluator.run(requests, outcomes.__setitem__, Deadline())
        self.n_fits += evaluator.n_fits
        return [outcomes[request.job] for request in requests]

    def _attach_checkpoint(self, fit: Fit, candidates: dict[Job, int]) -> None:
        job, _, size = fit.members[0]
        key = candidates[job], job.split
        if key in self._checkpoints and self._checkpoints[key][0] < size:
            fit.checkpoint = self._checkpoints.pop(key)[1]


class SharedTime:
    """Divides the time of each pipeline step equally among the round's jobs that use it."""

    def __init__(self, fits: list[Fit]) -> None:
        self._n_jobs = Counter(node for fit in fits for node in fit.nodes for _ in fit.members)
        self._owed: dict[int, Any] = defaultdict(lambda: np.zeros(2))

    def divide(self, fit: Fit, report: Report) -> None:
        for node, seconds in report.step_times.items():
            self._owed[node] += seconds
        for outcome in report.outcomes.values():
            for node in fit.nodes:
                share = self._owed[node] / self._n_jobs[node]
                self._owed[node] -= share
                self._n_jobs[node] -= 1
                outcome.fit_time += float(share[0])
                outcome.score_time += float(share[1])
