"""Cut fits into chunks for single workers, from the times that earlier tasks took."""

from collections import defaultdict, deque
from collections.abc import Iterator
from math import ceil, log2
from statistics import fmean

from skhpo._evaluation.fitting import FitContext
from skhpo._evaluation.sharing.planning import Fit
from skhpo._evaluation.workers.calls import Workers
from skhpo._evaluation.workers.tasks import TASK_SECONDS, Task, TaskResult

Chunk = tuple[list[Fit], int]  # fits, and the depth to prepare (0 to fit them)


class Chunker:
    """Quick fits go together, and so do those that share a prefix which the cache lacks.

    Attributes
    ----------
    fit_seconds : float
        What a fit of the latest task took.
    n_unsent : int
        The fits that are still to go out, including the chunk that was cut last.
    """

    def __init__(self, context: FitContext, workers: Workers) -> None:
        self._splits, self._cache, self._workers = context.splits, context.cache, workers
        self.fit_seconds = TASK_SECONDS
        self.n_unsent = 0
        self._seconds_per_work: dict[int, float] = {}  # by model

    def note(self, task: Task, result: TaskResult) -> None:
        for position, report in result.reports.items():
            fit, outcomes = task.fits[position], report.outcomes.values()
            seconds = sum(outcome.fit_time + outcome.score_time for outcome in outcomes)
            self._seconds_per_work[fit.model] = seconds / self._work(fit)
            self.fit_seconds = result.fit_seconds

    def next_branch(self, fit: Fit) -> int:
        """The first depth that other fits share and the cache lacks, or 0."""
        depths = range(self._cache.depth(fit) + 1, len(fit.nodes) + 1)
        return next((depth for depth in depths if self._cache.branches_at(fit, depth)), 0)

    def chunks(self, fits: list[Fit]) -> Iterator[Chunk]:
        """Longest first. Chunks are cut as they are needed, from the times seen by then."""
        rates = dict(self._seconds_per_work)
        usual = fmean(rates.values()) if rates else 1.0
        # Coarse, so that fits of about one length stay in order and rows finish one by one.
        fits.sort(key=lambda f: -round(2 * log2(1e-9 + self._work(f) * rates.get(f.model, usual))))
        lanes: dict[tuple[int, int | None], deque[Fit]] = defaultdict(deque)
        keys = []
        for fit in fits:
            depth = self.next_branch(fit)
            keys.append((fit.split, fit.nodes[depth - 1] if depth else None))
            lanes[keys[-1]].append(fit)
        for fit, key in zip(fits, keys, strict=True):
            lane = lanes[key]
            if lane and lane[0] is fit:
                fair_share = ceil(self.n_unsent / self._workers.count)
                n_quick = min(int(TASK_SECONDS / max(self.fit_seconds, 1e-6)), fair_share // 2)
                size = max(n_quick, 1) if key[1] is None else fair_share
                size = 1 if self._workers.timeout else size  # the limit is on a single fit
                chunk = [lane.popleft() for _ in range(min(size, len(lane)))]
                yield chunk, 0
                self.n_unsent -= len(chunk)

    def _work(self, fit: Fit) -> int:
        return max(len(self._splits[fit.split].train), 1) * fit.members[0].size
