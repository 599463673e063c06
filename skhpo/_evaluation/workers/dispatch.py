"""Share fits out among workers, so that sharing survives and nobody idles."""

from collections.abc import Iterable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from math import inf
from queue import Empty, SimpleQueue
from time import monotonic, time

from skhpo._evaluation.fitting import FitContext, Report
from skhpo._evaluation.sharing.planning import Fit
from skhpo._evaluation.sharing.stages import size_in_bytes
from skhpo._evaluation.workers.calls import POLL_SECONDS, Call, TimedOut, WorkerLost, Workers
from skhpo._evaluation.workers.chunks import Chunk, Chunker
from skhpo._evaluation.workers.errands import Client, Errand
from skhpo._evaluation.workers.spare import Guess, SpareWork
from skhpo._evaluation.workers.tasks import TASK_SECONDS, Exited, Task, TaskResult
from skhpo._results.outcome import Outcome

# A recalled task gets this long to return before it is killed: about what new workers would cost.
GRACE_SECONDS = 1.0


@dataclass
class Deadline:
    """The time after which no fit starts. It may be brought forward while a round runs."""

    at: float = float("inf")

    @property
    def passed(self) -> bool:
        return time() > self.at


class Dispatcher:
    """Sends wanted fits first and guesses to the workers that are left, across rounds.

    Shared prefixes are fitted first and held by the parent; fits then start from them. Held stages
    stay until the search ends, since joblib keeps its copy of them that long. Once the cache is
    full, fits that share a prefix go out together and their worker fits it.

    Attributes
    ----------
    n_unreported : int
        The fits that began and left no outcome.
    has_scores : bool
        Whether the search has a row to complete once the time is up. Until then it waits for one.
    """

    def __init__(self, context: FitContext, workers: Workers, worker_cache_limit: int) -> None:
        self.context, self.cache, self.workers = context, context.cache, workers
        self.errands: dict[Future[TaskResult], Errand] = {}
        self.n_unreported = 0
        self.has_scores = False
        self._chunker, self._spare = Chunker(context, workers), SpareWork(workers)
        self._finished: SimpleQueue[Future[TaskResult]] = SimpleQueue()
        self._worker_cache_limit = worker_cache_limit
        self._stage_bytes: int | None = None
        self._prepared: set[int] = set()
        self._suspects: list[tuple[Fit, Client]] = []

    def run(self, fits: list[Fit], client: Client, deadline: Deadline, guess: Guess | None) -> None:
        """Return once no wanted fit runs, or the time is up. Some fits may have come back unrun."""
        self.cache.expect(fits)
        self._chunker.n_unsent = len(fits)
        self._prepare(fits, client, deadline)
        self._send(self._chunker.chunks(fits), client, deadline, guess)
        while self._suspects:
            fit, owner = self._suspects.pop(0)
            for single in filter(owner.wants, fit.alone()):
                self._send([([single], 0)], owner, deadline, alone=True)

    def finish(self, *, hurry: bool) -> None:
        """End the tasks that nobody waits for. Without `hurry`, wait for those that must run on."""
        self._recall(len(self.errands))
        limit = monotonic() + GRACE_SECONDS if hurry or self.workers.can_kill else inf
        while self.errands and monotonic() < limit:
            self._collect()
        if self.errands:
            self._abort()

    def _prepare(self, fits: list[Fit], client: Client, deadline: Deadline) -> None:
        """Fit the shared prefixes, level by level, as far as the cache has room for them."""
        while not deadline.passed:
            wanted: dict[int, Chunk] = {}
            for fit in fits:
                depth = self._chunker.next_branch(fit)
                if depth and fit.nodes[depth - 1] not in self._prepared:
                    wanted.setdefault(fit.nodes[depth - 1], ([fit], depth))
            if not wanted:
                return
            n_affordable = self._room // (self._stage_bytes or size_in_bytes(self.context.X) or 1)
            if self._stage_bytes is None:  # an estimate, which must not commit many workers' time
                n_affordable = min(n_affordable, 4 * self.workers.count)
            nodes = list(wanted)[:n_affordable]
            if not nodes:
                return
            self._prepared.update(nodes)
            self._send([wanted[node] for node in nodes], client, deadline)

    def _send(
        self,
        chunks: Iterable[Chunk],
        client: Client,
        deadline: Deadline,
        guess: Guess | None = None,
        *,
        alone: bool = False,
    ) -> None:
        """Run the chunks, and wait for all wanted tasks."""
        chunks = iter(chunks)

        def next_wanted(*held: Chunk) -> Chunk | None:
            return next((c for c in chain(held, chunks) if any(map(client.wants, c[0]))), None)

        chunk = next_wanted()
        self._spare.follow(guess)
        while True:
            chunk = chunk and next_wanted(chunk)  # its row may have timed out while it waited
            if deadline.passed:
                if self.has_scores:
                    return
                chunk = None
            if chunk:
                self._free_stuck_workers(alone=alone)
            while chunk and len(self.errands) < (1 if alone else self._n_places()):
                self._submit(chunk, client, deadline, alone=alone)
                chunk = next_wanted()
            if chunk:
                self._recall(len(self.errands) if alone else self._chunker.n_unsent)
            elif not any(errand.wanted for errand in self.errands.values()):
                return
            elif not deadline.passed:
                while found := self._spare.take(len(self.errands)):
                    self._submit(([found[0]], 0), found[1], deadline)
            self._collect()

    def _n_places(self) -> int:
        """A queue hides the round trip of quick tasks, but would trap them behind guesses.

        It would also start the next split of a row that has just timed out.
        """
        is_quick = self._chunker.fit_seconds < TASK_SECONDS and not self.workers.timeout
        queues = is_quick and all(errand.wanted for errand in self.errands.values())
        return self.workers.n_ahead if queues else self.workers.n_at_once

    def _recall(self, n_needed: int) -> None:
        """Free so many workers of unwanted tasks, the latest first, as those lose least."""
        unwanted = [pair for pair in self.errands.items() if not pair[1].wanted]
        unwanted.sort(key=lambda pair: pair[1].recalled_at < inf)
        for future, errand in unwanted[::-1][:n_needed]:
            if errand.recalled_at == inf:
                errand.recalled_at = monotonic()
                self.workers.recall(future)

    def _free_stuck_workers(self, *, alone: bool) -> None:
        """Native code ignores a recall. Killing ends all tasks, so half must be stuck for it."""
        errands, overdue = self.errands.values(), monotonic() - GRACE_SECONDS
        n_stuck = sum(errand.recalled_at < overdue for errand in errands)
        is_blocked = 2 * n_stuck >= (1 if alone else self.workers.n_at_once)
        if is_blocked and self.workers.can_kill and not any(errand.wanted for errand in errands):
            self._abort()

    def _abort(self) -> None:
        self.workers.abort()
        for future, errand in list(self.errands.items()):
            if future.done() and not future.cancelled() and not future.exception():
                self._receive(errand, future.result())
            else:
                self._receive(errand, TaskResult(interrupted=True))
        self.errands.clear()

    def _submit(
        self, chunk: Chunk, client: Client, deadline: Deadline, *, alone: bool = False
    ) -> None:
        limits = self._worker_cache_limit, self._room, deadline.at
        fits, depth = chunk
        task = Task(fits, depth, *limits, self.workers.threads_each)
        future = self.workers.submit(self._call(task))
        self.errands[future] = Errand(task, client, alone)
        future.add_done_callback(self._finished.put)

    def _collect(self) -> None:
        """Wait a moment for a task to end, and take in all that have."""
        futures = []
        with suppress(Empty):
            futures.append(self._finished.get(timeout=POLL_SECONDS))
            while True:
                futures.append(self._finished.get_nowait())
        if not futures:
            self.workers.check()
        for future in futures:
            if errand := self.errands.pop(future, None):
                if (error := future.exception()) is None:
                    self._receive(errand, future.result())
                else:
                    self._handle(errand, error)

    def _receive(self, errand: Errand, result: TaskResult) -> None:
        task = errand.task
        for node, stage in result.stages.items():
            self.cache.put(node, stage)
        if task.prepare_depth:
            self._stage_bytes = max(self._stage_bytes or 1, result.stage_bytes)
        else:
            self._chunker.note(task, result)
            self._spare.note(result)
            if result.interrupted:
                self.n_unreported += 1
                errand.client.give_back(task.fits[0])
        for position, report in result.reports.items():
            errand.client.deliver(task.fits[position], report)

    def _handle(self, errand: Errand, error: BaseException) -> None:
        """Fail the job that is to blame for an error, or have the suspects run alone."""
        fits, client = errand.task.fits, errand.client
        if errand.wanted and not isinstance(error, WorkerLost | TimedOut | Exited):
            raise error
        self._spare.has_crashed |= isinstance(error, WorkerLost)
        if errand.task.prepare_depth and not isinstance(error, TimedOut):
            return  # the fits that need the prefix will run into the same, which costs little
        if (failure := errand.blame(error)) is None:
            self.n_unreported += not errand.wanted
            self._suspects += [(fit, client) for fit in fits if client.wants(fit)]
        elif not self.context.problem.raises:
            job, outcome = fits[0].members[0].job, Outcome(error=f"{failure}\n", fitted=True)
            client.deliver(fits[0], Report({job: outcome}))
            if isinstance(error, TimedOut):
                client.give_up(job, outcome)
        elif errand.wanted:
            raise failure from error
        else:
            self.n_unreported += 1

    def _call(self, task: Task) -> Call:
        context = self.context
        depths = [self.cache.depth(fit) for fit in task.fits]
        nodes = [fit.nodes[d - 1] for fit, d in zip(task.fits, depths, strict=True) if d]
        # A step that refuses the test rows sends its fit back to the raw ones.
        needs_rows = not context.problem.scores_final_step or any(
            not depth or depth < len(fit.nodes)
            for fit, depth in zip(task.fits, depths, strict=True)
        )
        X = context.X if needs_rows else None
        stages = {node: self.cache.stages[node] for node in nodes}
        return Call(task, context.problem, X, context.splits[task.fits[0].split], stages)

    @property
    def _room(self) -> int:
        return self.cache.limit - self.cache.n_bytes
