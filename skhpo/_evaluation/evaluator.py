"""Answer a round of requests: from the journal, from fits that ran ahead, or by fitting."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from joblib import cpu_count
from sklearn import get_config

from skhpo._evaluation.checkpoints import NO_CHECKPOINT, Checkpoint, Checkpoints
from skhpo._evaluation.fitting import FitContext, Report
from skhpo._evaluation.jobs import Request
from skhpo._evaluation.journal.recorder import Recorder
from skhpo._evaluation.journal.store import Journal
from skhpo._evaluation.sharing.planning import Fit, Planner
from skhpo._evaluation.sharing.stages import StageCache
from skhpo._evaluation.workers.calls import Workers
from skhpo._evaluation.workers.dispatch import Deadline, Dispatcher
from skhpo._results.outcome import Job, Outcome
from skhpo._sklearn import openmp_threads


@dataclass(slots=True, eq=False)
class Ticket:
    """A request from when it is first planned until the search has its outcome."""

    request: Request
    start: Checkpoint  # what the fit may resume
    asked_as: Job | None = None  # while the search waits for it
    outcome: Outcome | None = None
    end: Checkpoint = NO_CHECKPOINT  # what the fit left


class Evaluator:
    """The evaluation layer of one `fit`. Only the order of its answers depends on the workers.

    Set `needs_work` for a strategy that reads `Outcome.work`.

    Attributes
    ----------
    tickets : dict
        By job. Between rounds, they are the guesses that the search has not asked for.
    aliases : dict
        By row, the number under which it was guessed before it had one.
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
        self.tickets: dict[Job, Ticket] = {}
        self.aliases: dict[int, int] = {}
        self._n_fits = 0
        self._X, self._workers = X, workers
        self._recorder = journal and Recorder(
            journal,
            self.problem,
            X,
            choices,
            planner.waypoints,
            self.repeat,
            needs_work=needs_work,
        )
        self._record: Callable[[Job, Outcome], None]
        limit = int(get_config()["working_memory"] * 2**20)
        self._checkpoints = Checkpoints(limit // 2)
        # Inside someone else's worker, joblib has capped OpenMP, which LightGBM would ignore.
        n_threads = openmp_threads() if openmp_threads() < cpu_count(True) else None
        # Workers get a second copy of the parent's stages, through shared memory.
        cache = StageCache(limit // 2 if workers else limit)
        self._context = FitContext(self.problem, X, planner.splits, cache, n_threads)
        self._dispatcher = workers and Dispatcher(self._context, workers, limit // workers.count)

    @property
    def n_fits(self) -> int:
        """The fits that ran, including guesses and those that check a journal."""
        return self._n_fits + (self._dispatcher.n_unreported if self._dispatcher else 0)

    def run(
        self,
        requests: list[Request],
        record: Callable[[Job, Outcome], None],
        deadline: Deadline,
        guess: Callable[[], Iterable[Request]] | None = None,
    ) -> None:
        """Call `record` for each job as it finishes. Past the deadline, jobs are left out.

        Idle workers run what `guess` names. Then, or past the deadline, fits may still be running
        on return, and `finish` ends them.
        """
        self._record = record
        found = [self._find(request) for request in requests]
        fresh = iter(self._open([r for r, old in zip(requests, found, strict=True) if not old]))
        tickets = [ticket or next(fresh) for ticket in found]
        for request, ticket in zip(requests, tickets, strict=True):
            ticket.asked_as = request.job
            self._checkpoints.drop(request.candidate, request.job.split)
        for ticket in tickets:
            self._hand_over(ticket)
        while (tickets := [each for each in tickets if each.asked_as]) and not deadline.passed:
            if dispatcher := self._dispatcher:
                running = {t for e in dispatcher.errands.values() for t in e.tickets}
                batch = Batch(self, [ticket for ticket in tickets if ticket not in running])
                guesses = (lambda: self._plan_guesses(guess())) if guess else None
                dispatcher.run(batch.fits, batch, deadline, guesses)
            else:
                batch = Batch(self, tickets)
                for fit, report in self._context.run(batch.fits):
                    batch.deliver(fit, report)
                    if deadline.passed:
                        break
        for ticket in tickets:
            ticket.asked_as = None

    def finish(self, *, hurry: bool = False) -> None:
        """End the fits that still run. With `hurry`, leave those that a cluster cannot stop."""
        if self._dispatcher:
            self._dispatcher.finish(hurry=hurry)

    def keep_checkpoints(self, candidates: Collection[int]) -> None:
        """Free the checkpoints of all other candidates."""
        self._checkpoints.keep(candidates)
        for ticket in self.tickets.values():
            if ticket.request.candidate not in candidates:
                ticket.start, ticket.end = (ticket.start[0], None), NO_CHECKPOINT

    def take_in(self, outcomes: dict[Ticket, Outcome]) -> None:
        """Count and journal what one fit gave, and pass on what the search waits for."""
        self._n_fits += sum(outcome.fitted for outcome in outcomes.values())
        valid = [ticket for ticket in outcomes if self.tickets.get(ticket.request.job) is ticket]
        valid = [ticket for ticket in valid if not ticket.outcome]
        for ticket in valid:
            ticket.outcome, ticket.start = outcomes[ticket], (ticket.start[0], None)
        if self._recorder:  # a failure is entered only once the search has asked for it
            self._recorder.store(
                {t.request.job: outcomes[t] for t in valid if not outcomes[t].error}
            )
        for ticket in valid:
            self._hand_over(ticket)

    def _hand_over(self, ticket: Ticket) -> None:
        job, request, outcome = ticket.asked_as, ticket.request, ticket.outcome
        if job and outcome:
            ticket.asked_as = None
            del self.tickets[request.job]
            if outcome.error and self._recorder:
                self._recorder.store({request.job: outcome})
            if ticket.end[1] is not None:
                self._checkpoints.put(request.candidate, job.split, ticket.end)
                ticket.end = NO_CHECKPOINT
            if outcome.test and self._dispatcher:
                self._dispatcher.has_scores = True
            self._record(job, outcome)

    def _find(self, request: Request) -> Ticket | None:
        """The ticket of an earlier request that asks the very same of the same row, if any."""
        row, split = request.job
        for job in request.job, Job(self.aliases.get(row, row), split):
            if ticket := self.tickets.get(job):
                same = replace(request, job=job, params=ticket.request.params) == ticket.request
                if same and self._checkpoint(request)[0] <= ticket.start[0]:
                    return ticket
                del self.tickets[job]
        return None

    def _open(self, requests: list[Request]) -> list[Ticket]:
        """New tickets, with the outcomes that the journal has."""
        recalled = self._recorder.recall(requests) if self._recorder else {}
        tickets = [Ticket(r, self._checkpoint(r), outcome=recalled.get(r.job)) for r in requests]
        self.tickets |= {ticket.request.job: ticket for ticket in tickets}
        return tickets

    def _checkpoint(self, request: Request) -> Checkpoint:
        return self._checkpoints.get(request.candidate, request.job.split)

    def _plan_guesses(self, requests: Iterable[Request]) -> Iterator[tuple[Fit, Batch]]:
        for request in requests:
            if request.sharing == "always":  # its scores may depend on the others in its round
                return
            [ticket] = self._open([request])
            if not ticket.outcome:
                ticket.start = deepcopy(ticket.start)  # a thread would train the original
                batch = Batch(self, [ticket])
                yield batch.fits[0], batch

    def repeat(self, requests: list[Request]) -> list[Outcome]:
        """Evaluate with a new evaluator, so that no cached step or checkpoint hides a change."""
        planner = Planner(self.problem, self.planner.continuation, many_rounds=False)
        evaluator = Evaluator(planner, self._X, self._workers, None, ())
        requests = [replace(r, job=r.job._replace(row=row)) for row, r in enumerate(requests)]
        outcomes: dict[Job, Outcome] = {}
        evaluator.run(requests, outcomes.__setitem__, Deadline())
        self._n_fits += evaluator.n_fits
        return [outcomes[request.job] for request in requests]


class Batch:
    """Tickets that were planned together, and so share fits and pipeline steps."""

    def __init__(self, evaluator: Evaluator, tickets: list[Ticket]) -> None:
        self._evaluator = evaluator
        self._tickets = {ticket.request.job: ticket for ticket in tickets}
        self.fits = evaluator.planner.plan([ticket.request for ticket in tickets])
        self._shared_time = SharedTime(self.fits)
        for fit in self.fits:
            size, model = self._tickets[fit.members[0].job].start
            fit.checkpoint = model if size < fit.members[0].size else None

    def tickets(self, fit: Fit) -> list[Ticket]:
        return [self._tickets[member.job] for member in fit.members]

    def wants(self, fit: Fit) -> bool:
        return any(self._tickets[member.job].asked_as for member in fit.members)

    def deliver(self, fit: Fit, report: Report) -> None:
        self._shared_time.divide(fit, report)
        if report.outcomes:
            self.tickets(fit)[0].end = fit.members[0].size, report.checkpoint
            fit.checkpoint = None
            self._evaluator.take_in({self._tickets[j]: o for j, o in report.outcomes.items()})

    def give_back(self, fit: Fit) -> None:
        tickets = self._evaluator.tickets
        for ticket in self.tickets(fit):
            if not ticket.asked_as and tickets.get(ticket.request.job) is ticket:
                del tickets[ticket.request.job]

    def give_up(self, job: Job, outcome: Outcome) -> None:
        waiting = [t for j, t in self._tickets.items() if j.row == job.row and not t.outcome]
        self._evaluator.take_in({ticket: replace(outcome, fitted=False) for ticket in waiting})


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
