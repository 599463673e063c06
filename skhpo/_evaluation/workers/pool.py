"""Run tasks on joblib's active backend."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import islice
from typing import Any

from joblib import cpu_count, effective_n_jobs
from joblib._utils import eval_expr
from joblib.externals.loky.process_executor import TerminatedWorkerError
from joblib.parallel import get_active_backend
from sklearn.utils.parallel import Parallel, delayed

from skhpo._evaluation.threads import blas_threads
from skhpo._evaluation.workers.calls import Call, WorkerLost, Workers
from skhpo._evaluation.workers.packing import Packed
from skhpo._evaluation.workers.tasks import TaskResult, run_task

__all__ = ["Call", "WorkerLost", "Workers", "open_workers"]

# Some backends return nothing until a whole batch is done. A batch has this many tasks for each
# worker: more would lose more to a crash, and fewer would leave workers idle. Not tuned.
TASKS_PER_BATCH = 4


@contextmanager
def open_workers(n_jobs: int | None, pre_dispatch: int | str) -> Iterator[Workers | None]:
    """The workers that `n_jobs` and joblib's configuration ask for; None for this thread alone."""
    backend, _ = get_active_backend()
    if type(backend).__name__ == "DaskDistributedBackend":
        from skhpo._evaluation.workers.cluster import ClusterWorkers

        count = backend.effective_n_jobs(-1)
        yield ClusterWorkers(backend, count, _count_tasks_ahead(pre_dispatch, count))
        return
    count = effective_n_jobs(n_jobs)
    if count == 1:
        yield None
        return
    return_as = "generator_unordered" if backend.supports_return_generator else "list"
    n_ahead = _count_tasks_ahead(pre_dispatch, count) or "all"
    with Parallel(n_jobs, return_as=return_as, pre_dispatch=n_ahead, batch_size=1) as parallel:
        yield JoblibWorkers(parallel, count, getattr(backend, "uses_threads", False))


def _count_tasks_ahead(pre_dispatch: int | str, n_workers: int) -> int | None:
    """How many tasks may be under way at once, as joblib reads `pre_dispatch`; None for all."""
    if pre_dispatch == "all":
        return None
    n_tasks = int(eval_expr(str(pre_dispatch).replace("n_jobs", str(n_workers))))
    if n_tasks < 1:
        raise ValueError(
            f"pre_dispatch={pre_dispatch!r} means {n_tasks} tasks at a time on {n_workers} "
            "workers, so no fit would start. Give at least 1, or '2*n_jobs'."
        )
    return n_tasks


class JoblibWorkers:
    def __init__(self, parallel: Parallel, count: int, uses_threads: bool) -> None:
        self.count = count
        self.threads_each = max(1, cpu_count() // count)
        self._parallel = parallel
        self._uses_threads = uses_threads
        self._packed: dict[int, tuple[Any, Packed]] = {}

    def run(self, calls: Iterator[Call], receive: Callable[[TaskResult], None]) -> None:
        jobs = (delayed(run_task)(*self._pack(call)) for call in calls)
        try:
            with blas_threads(self.threads_each) if self._uses_threads else nullcontext():
                if self._parallel.return_generator:
                    self._stream(self._parallel(jobs), receive)
                else:
                    while batch := list(islice(jobs, TASKS_PER_BATCH * self.count)):
                        for result in self._parallel(batch):
                            receive(result)
        except TerminatedWorkerError as error:
            raise WorkerLost(str(error)) from error

    @staticmethod
    def _stream(results: Any, receive: Callable[[TaskResult], None]) -> None:
        for result in results:
            try:
                receive(result)
            except BaseException as error:
                results.throw(error)  # so that joblib stops its workers now, without a warning

    def _pack(self, call: Call) -> tuple[Any, ...]:
        if self._uses_threads:
            return call
        stages = {node: self._once(stage) for node, stage in call.stages.items()}
        recurring = map(self._once, (call.problem, call.X, call.split))
        return Packed(call.task, mapped=False), *recurring, stages

    def _once(self, value: Any) -> Packed:
        if id(value) not in self._packed:
            self._packed[id(value)] = value, Packed(value, mapped=True)
        return self._packed[id(value)][1]
