"""Share a round's fits out among workers, so that sharing survives and nobody idles."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from math import ceil, log2
from statistics import fmean
from time import time

from skhpo._evaluation.fitting import FitContext, Report
from skhpo._evaluation.sharing.planning import Fit
from skhpo._evaluation.sharing.stages import size_in_bytes
from skhpo._evaluation.workers.pool import Call, WorkerLost, Workers
from skhpo._evaluation.workers.tasks import TASK_SECONDS, Task, TaskResult
from skhpo._results.outcome import Outcome

Deliver = Callable[[Fit, Report], None]
Chunk = tuple[list[Fit], int]  # fits, and the depth to prepare (0 to fit them)


@dataclass
class Deadline:
    """The time after which no fit starts. It may be brought forward while a round runs."""

    at: float = float("inf")

    @property
    def passed(self) -> bool:
        return time() > self.at


class Dispatcher:
    """Shared prefixes are fitted first and held by the parent; fits then start from them.

    Held stages stay until the search ends, since joblib keeps its copy of them that long. Once
    the cache is full, fits that share a prefix go out together and their worker fits it.
    """

    def __init__(self, context: FitContext, workers: Workers, worker_cache_limit: int) -> None:
        self.context, self.cache, self.workers = context, context.cache, workers
        self._worker_cache_limit = worker_cache_limit
        self._stage_bytes: int | None = None
        self._fit_seconds = TASK_SECONDS
        self._seconds_per_work: dict[int, float] = {}  # by model

    def run(self, fits: list[Fit], deliver: Deliver, deadline: Deadline) -> None:
        waiting = dict.fromkeys(fits)

        def finish(fit: Fit, report: Report) -> None:
            waiting.pop(fit, None)
            seconds = sum(out.fit_time + out.score_time for out in report.outcomes.values())
            self._seconds_per_work[fit.model] = seconds / self._work(fit)
            deliver(fit, report)

        self.cache.expect(fits)
        self._prepare(fits, deliver, deadline)
        while waiting and not deadline.passed:
            suspects, _ = self._send(self._chunks(list(waiting)), finish, deadline)
            for fit in suspects:
                del waiting[fit]
                for single in fit.alone():
                    self._run_alone(single, finish, deadline)

    def _run_alone(self, fit: Fit, deliver: Deliver, deadline: Deadline) -> None:
        _, crash = self._send([([fit], 0)], deliver, deadline)
        if crash is not None:
            job, params, _ = fit.members[0]
            message = f"The worker process died while it ran {params} on split {job.split}, alone."
            if self.context.problem.raises:
                raise RuntimeError(message) from crash
            outcome = Outcome(error=f"{message}\n{crash}\n", fitted=True)
            deliver(fit, Report({job: outcome}))

    def _prepare(self, fits: list[Fit], deliver: Deliver, deadline: Deadline) -> None:
        """Fit the shared prefixes, level by level, as far as the cache has room for them."""
        tried: set[int] = set()
        while not deadline.passed:
            wanted: dict[int, Chunk] = {}
            for fit in fits:
                depth = self._next_branch(fit)
                if depth and fit.nodes[depth - 1] not in tried:
                    wanted.setdefault(fit.nodes[depth - 1], ([fit], depth))
            if not wanted:
                return
            n_affordable = self._room // (self._stage_bytes or size_in_bytes(self.context.X) or 1)
            if self._stage_bytes is None:  # a guess, which must not commit many workers' time
                n_affordable = min(n_affordable, 4 * self.workers.count)
            nodes = list(wanted)[:n_affordable]
            if not nodes:
                return
            tried.update(nodes)
            self._send([wanted[node] for node in nodes], deliver, deadline)

    def _next_branch(self, fit: Fit) -> int:
        """The first depth that other fits share and the cache lacks, or 0."""
        depths = range(self.cache.depth(fit) + 1, len(fit.nodes) + 1)
        return next((depth for depth in depths if self.cache.branches_at(fit, depth)), 0)

    def _chunks(self, fits: list[Fit]) -> Iterator[Chunk]:
        """Longest first. Chunks are cut as they are needed, from the times seen by then."""
        rates = dict(self._seconds_per_work)
        usual = fmean(rates.values()) if rates else 1.0
        # Coarse, so that fits of about one length stay in order and rows finish one by one.
        fits.sort(key=lambda f: -round(2 * log2(1e-9 + self._work(f) * rates.get(f.model, usual))))
        lanes: dict[tuple[int, int | None], deque[Fit]] = defaultdict(deque)
        keys = []
        for fit in fits:
            depth = self._next_branch(fit)
            keys.append((fit.split, fit.nodes[depth - 1] if depth else None))
            lanes[keys[-1]].append(fit)
        n_left = len(fits)
        for fit, key in zip(fits, keys, strict=True):
            lane = lanes[key]
            if lane and lane[0] is fit:
                fair_share = ceil(n_left / self.workers.count)
                n_quick = min(int(TASK_SECONDS / max(self._fit_seconds, 1e-6)), fair_share // 2)
                size = max(n_quick, 1) if key[1] is None else fair_share
                chunk = [lane.popleft() for _ in range(min(size, len(lane)))]
                n_left -= len(chunk)
                yield chunk, 0

    def _send(
        self, chunks: Iterable[Chunk], deliver: Deliver, deadline: Deadline
    ) -> tuple[list[Fit], WorkerLost | None]:
        """Run chunks. If a worker dies, return the fits that were under way, and its error."""
        under_way: dict[int, Task] = {}

        def calls() -> Iterator[Call]:
            for number, (fits, depth) in enumerate(chunks):
                if deadline.passed:
                    return
                limits = self._worker_cache_limit, self._room, deadline.at
                under_way[number] = Task(number, fits, depth, *limits, self.workers.threads_each)
                yield self._call(under_way[number])

        def receive(result: TaskResult) -> None:
            task = under_way.pop(result.number)
            for node, stage in result.stages.items():
                self.cache.put(node, stage)
            if task.prepare_depth:
                self._stage_bytes = max(self._stage_bytes or 1, result.stage_bytes)
            elif result.reports:
                self._fit_seconds = result.fit_seconds
            for position, report in result.reports.items():
                deliver(task.fits[position], report)

        try:
            self.workers.run(calls(), receive)
        except WorkerLost as crash:
            return [fit for task in list(under_way.values()) for fit in task.fits], crash
        return [], None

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

    def _work(self, fit: Fit) -> int:
        return max(len(self.context.splits[fit.split].train), 1) * fit.members[0].size

    @property
    def _room(self) -> int:
        return self.cache.limit - self.cache.n_bytes
