"""Run tasks on the cluster behind joblib's Dask backend.

The backend's own dispatch sends the data again on every call, to a single worker, and waits for
ever on a task that kills its workers. So we use its client directly.
"""

from concurrent.futures import CancelledError, Future
from contextlib import ExitStack
from functools import partial
from time import monotonic
from typing import Any

from dask import config
from distributed import KilledWorker
from joblib.parallel import ThreadingBackend

from skhpo._evaluation.workers.calls import Call, WorkerLost, Workers
from skhpo._evaluation.workers.tasks import TaskResult, run_task
from skhpo._sklearn import with_current_settings

EMPTY_SECONDS = 120  # a cluster may be without workers for this long, as when it replaces them


class _Box:
    """Keeps Dask from looking inside a value."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _keep(box: _Box) -> _Box:
    return box


def _run_boxed(function: _Box, task: _Box, nodes: _Box, *recurring: _Box) -> Any:
    problem, X, split, *stages = (box.value for box in recurring)
    stages_by_node = dict(zip(nodes.value, stages, strict=True))
    return function.value(task.value, problem, X, split, stages_by_node)


class ClusterWorkers(Workers):
    def __init__(self, backend: Any, count: int, n_ahead: int, stack: ExitStack) -> None:
        super().__init__(backend, count, n_ahead)
        self.n_cores = 0 if backend.nesting_level else count
        self.threads_each = 1  # Dask counts each of its threads as a worker
        self._client = backend.client
        # Learners get threads, since a Dask worker may not start processes.
        self._function = _Box(partial(with_current_settings(run_task), ThreadingBackend(1)))
        self._sent: dict[int, tuple[Any, Any]] = {}
        self._running: set[Any] = set()
        self._checked_at = self._staffed_at = monotonic()
        stack.enter_context(backend.retrieval_context())

    def submit(self, call: Call) -> Future[TaskResult]:
        recurring = map(self._once, (call.problem, call.X, call.split, *call.stages.values()))
        boxes = self._function, _Box(call.task), _Box(list(call.stages)), *recurring
        remote = self._client.submit(_run_boxed, *boxes, pure=False, **self.backend.submit_kwargs)
        future: Future[TaskResult] = Future()

        def settle(remote: Any) -> None:
            self._running.discard(remote)
            try:
                future.set_result(remote.result())
            except (KilledWorker, CancelledError) as error:
                self._sent = {}  # a task of data may have been blamed for the deaths too
                future.set_exception(WorkerLost(str(error)))
            except BaseException as error:
                future.set_exception(error)

        self._running.add(remote)
        self._staffed_at = monotonic()
        remote.add_done_callback(settle)
        return future

    def abort(self) -> None:
        if running := list(self._running):
            self._client.cancel(running)

    def check(self) -> None:
        if (now := monotonic()) < self._checked_at + 1:
            return
        self._checked_at = now
        if self._client.nthreads():
            self._staffed_at = now
        elif now > self._staffed_at + EMPTY_SECONDS:
            raise RuntimeError(
                f"The Dask cluster has had no worker for {EMPTY_SECONDS} seconds. If fits crashed "
                "them, start workers with a nanny, which replaces them."
            )

    def _once(self, value: Any) -> Any:
        # As a task, which Dask recomputes if its workers die. Scattered data would be lost, and a
        # broadcast waits for ever on a worker that dies meanwhile.
        sent = self._sent
        if id(value) not in sent:
            with config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}):
                sent[id(value)] = value, self._client.submit(_keep, _Box(value), pure=False)
        return sent[id(value)][1]
