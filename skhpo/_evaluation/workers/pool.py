"""Choose the workers that joblib's configuration asks for, and run tasks on its threads."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from multiprocessing import current_process
from typing import Any

from joblib import effective_n_jobs
from joblib._utils import eval_expr
from joblib.parallel import LokyBackend, SequentialBackend, ThreadingBackend, get_active_backend
from sklearn import get_config, set_config

from skhpo._evaluation.threads import blas_threads
from skhpo._evaluation.workers.calls import Call, Workers
from skhpo._evaluation.workers.processes import JoblibWorkers, TimedWorkers
from skhpo._evaluation.workers.tasks import TaskResult, run_task


@contextmanager
def open_workers(
    n_jobs: int | None, pre_dispatch: int | str, fit_timeout: float | None = None
) -> Iterator[Workers | None]:
    """The workers that `n_jobs` and joblib's configuration ask for; None for this thread alone."""
    backend, _ = get_active_backend()
    on_dask, count = _is_dask(backend), _count_workers(backend, n_jobs)
    fit_timeout = None if fit_timeout == float("inf") else fit_timeout
    if count == 1 and not on_dask and not fit_timeout:
        yield None
        return
    n_ahead = _count_tasks_ahead(pre_dispatch, count)
    workers: Workers
    with ExitStack() as stack:
        if fit_timeout:
            _check_can_kill(backend, in_use=on_dask or count > 1)
            workers = TimedWorkers(backend, count, n_ahead, fit_timeout, stack)
        elif on_dask:
            from skhpo._evaluation.workers.cluster import ClusterWorkers

            workers = ClusterWorkers(backend, count, n_ahead, stack)
        elif getattr(backend, "uses_threads", False):
            workers = ThreadWorkers(backend, count, n_ahead, stack)
        else:
            workers = JoblibWorkers(backend, count, n_ahead, stack)
        try:
            yield workers
        except BaseException:
            workers.abort()
            raise


def count_own_workers(n_jobs: int | None) -> int:
    """How many workers a search has to fill; one where an outer loop has taken the cores."""
    backend, _ = get_active_backend()
    return 1 if backend.nesting_level else _count_workers(backend, n_jobs)


def _is_dask(backend: Any) -> bool:
    return type(backend).__name__ == "DaskDistributedBackend"


def _count_workers(backend: Any, n_jobs: int | None) -> int:
    return int(backend.effective_n_jobs(-1) if _is_dask(backend) else effective_n_jobs(n_jobs))


def _check_can_kill(backend: Any, *, in_use: bool) -> None:
    # Inside a worker it is joblib that chose threads, not the user, so processes may replace them.
    is_default = isinstance(backend, LokyBackend) or (
        backend.nesting_level and isinstance(backend, ThreadingBackend | SequentialBackend)
    )
    if in_use and not is_default:
        raise ValueError(
            f"fit_timeout needs workers that can be killed, and joblib's {type(backend).__name__} "
            "cannot kill a fit. Use the default backend, 'loky', or set fit_timeout=None."
        )
    if current_process().daemon:
        raise ValueError(
            "fit_timeout needs worker processes that can be killed, but this search runs in a "
            "daemon process, such as a Dask worker, which may not start any. Set fit_timeout=None."
        )


def _count_tasks_ahead(pre_dispatch: int | str, n_workers: int) -> int:
    """How many tasks may be under way at once, as joblib reads `pre_dispatch`."""
    if pre_dispatch == "all":
        return 2 * n_workers  # a longer queue would keep them no busier
    n_tasks = int(eval_expr(str(pre_dispatch).replace("n_jobs", str(n_workers))))
    if n_tasks < 1:
        raise ValueError(
            f"pre_dispatch={pre_dispatch!r} means {n_tasks} tasks at a time on {n_workers} "
            "workers, so no fit would start. Give at least 1, or '2*n_jobs'."
        )
    return n_tasks


class ThreadWorkers(Workers):
    """Nothing can stop a thread, so `abort` waits for the fits that run."""

    def __init__(self, backend: Any, count: int, n_ahead: int, stack: ExitStack) -> None:
        super().__init__(backend, count, n_ahead)
        # Threads share the warning filters. Setting them for each task would garble them for all.
        configure = partial(set_config, **get_config())
        self._new_pool = partial(ThreadPoolExecutor, count, initializer=configure)
        self._pool, self._nested = self._new_pool(), backend.get_nested_backend()[0]
        stack.enter_context(blas_threads(self.threads_each))
        stack.callback(self.abort)

    def submit(self, call: Call) -> Future[TaskResult]:
        return self._pool.submit(run_task, self._nested, *call)

    def abort(self) -> None:
        self._pool.shutdown(cancel_futures=True)
        self._pool = self._new_pool()  # it starts no thread before its first task
