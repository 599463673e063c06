"""Run tasks on the cluster behind joblib's Dask backend.

The backend's own dispatch sends the data again on every call, to a single worker, and waits for
ever on a task that kills its workers. So we use its client directly.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from itertools import islice
from typing import Any

from dask import config
from distributed import KilledWorker, as_completed
from joblib import parallel_config

from skhpo._evaluation.workers.calls import Call, WorkerLost
from skhpo._evaluation.workers.tasks import TaskResult, run_task
from skhpo._sklearn import with_current_settings


class _Box:
    """Keeps Dask from looking inside a value."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _keep(box: _Box) -> _Box:
    return box


def _run_boxed(function: _Box, task: _Box, nodes: _Box, *recurring: _Box) -> Any:
    problem, X, split, *stages = (box.value for box in recurring)
    with parallel_config(backend="threading"):  # a Dask worker may not start processes
        stages_by_node = dict(zip(nodes.value, stages, strict=True))
        return function.value(task.value, problem, X, split, stages_by_node)


class ClusterWorkers:
    threads_each = 1  # Dask counts each of its threads as a worker

    def __init__(self, backend: Any, count: int, n_ahead: int | None) -> None:
        self.count, self._n_ahead = count, n_ahead
        self._backend, self._client = backend, backend.client
        self._sent: dict[int, tuple[Any, Any]] = {}

    def run(self, calls: Iterator[Call], receive: Callable[[TaskResult], None]) -> None:
        function = _Box(with_current_settings(run_task))
        finished = as_completed(loop=self._client.loop)  # type: ignore[no-untyped-call]
        running = set()

        def submit(n_calls: int | None) -> None:
            for call in islice(calls, n_calls):
                running.add(future := self._submit(function, call))
                finished.add(future)  # type: ignore[no-untyped-call]

        try:
            with self._backend.retrieval_context():
                submit(self._n_ahead)
                for future in finished:
                    result = future.result()
                    running.remove(future)
                    submit(1)
                    receive(result)
        except (KilledWorker, CancelledError) as error:
            self._sent.clear()  # a task of data may have been blamed for the deaths too
            raise WorkerLost(str(error)) from error
        finally:
            if running:
                self._client.cancel(list(running))

    def _submit(self, function: _Box, call: Call) -> Any:
        recurring = map(self._once, (call.problem, call.X, call.split, *call.stages.values()))
        boxes = function, _Box(call.task), _Box(list(call.stages)), *recurring
        return self._client.submit(_run_boxed, *boxes, pure=False, **self._backend.submit_kwargs)

    def _once(self, value: Any) -> Any:
        # As a task, which Dask recomputes if its workers die. Scattered data would be lost, and a
        # broadcast waits for ever on a worker that dies meanwhile.
        if id(value) not in self._sent:
            with config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}):
                self._sent[id(value)] = value, self._client.submit(_keep, _Box(value), pure=False)
        return self._sent[id(value)][1]
