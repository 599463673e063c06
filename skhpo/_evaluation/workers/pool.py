"""Run tasks on joblib's active backend."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import islice
from typing import Any

from joblib import cpu_count, effective_n_jobs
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

        yield ClusterWorkers(backend, pre_dispatch)
        return
    count = effective_n_jobs(n_jobs)
    if count == 1:
        yield None
        return
    return_as = "generator_unordered" if backend.supports_return_generator else "list"
    with Parallel(n_jobs, return_as=return_as, pre_dispatch=pre_dispatch, batch_size=1) as parallel:
        yield JoblibWorkers(parallel, count, getattr(backend, "uses_threads", False))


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
