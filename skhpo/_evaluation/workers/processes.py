"""Run tasks in other processes: those of joblib's backend, or our own where fits are timed."""

import os
import signal
import traceback
from _thread import interrupt_main
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from functools import partial
from itertools import count as counter
from multiprocessing import Pipe
from pathlib import Path
from queue import Empty, SimpleQueue
from tempfile import TemporaryDirectory
from threading import Event, Thread
from time import monotonic
from typing import Any
from weakref import WeakKeyDictionary

import joblib
from joblib.externals.loky import ProcessPoolExecutor
from joblib.externals.loky.backend import resource_tracker
from joblib.externals.loky.process_executor import ShutdownExecutorError, TerminatedWorkerError
from joblib.parallel import LokyBackend

from skhpo._evaluation.interrupts import interruptible
from skhpo._evaluation.workers.calls import POLL_SECONDS, Call, TimedOut, WorkerLost, Workers
from skhpo._evaluation.workers.packing import Packed
from skhpo._evaluation.workers.tasks import TaskResult, task_runner


def _run_until_recalled(flag: Path, run: Callable[..., TaskResult], *call: Any) -> TaskResult:
    """In a worker: interrupt the task as Ctrl-C would, once the file `flag` exists.

    The process survives that, which spares the seconds that a new one needs for its imports.
    """
    over, has_raised = Event(), False

    def watch() -> None:
        while not over.wait(POLL_SECONDS) and not has_raised:
            if flag.exists():
                interrupt_main()

    def interrupt(_: int, frame: Any) -> None:
        nonlocal has_raised
        if not (over.is_set() or has_raised or _is_importing(frame)):
            has_raised = True
            raise KeyboardInterrupt

    flag.with_suffix(".started").touch()
    handler, watcher = signal.signal(signal.SIGINT, interrupt), Thread(target=watch)
    try:
        try:
            watcher.start()
            with interruptible():
                return run(*call)
        finally:
            over.set()
    except KeyboardInterrupt:
        if flag.exists():
            return TaskResult(interrupted=True)
        raise
    finally:
        over.set()
        watcher.join()
        signal.signal(signal.SIGINT, handler)
        flag.with_suffix(".started").unlink(missing_ok=True)


def _is_importing(frame: Any) -> bool:
    """A library whose import was cut short may be broken for the worker's later fits."""
    files = (each.f_code.co_filename for each, _ in traceback.walk_stack(frame))
    return any(file.startswith("<frozen importlib") for file in files)


def _end_with_parent(pipe: Any) -> None:
    """In a worker: exit once the parent's end of `pipe` closes, as it does if that is killed."""

    def watch() -> None:
        with suppress(EOFError, OSError):
            pipe.recv_bytes()
        os._exit(1)

    Thread(target=watch, daemon=True).start()


class ProcessWorkers(Workers):
    """Packs what recurs only once, and recalls a task through a file that its worker watches."""

    can_kill = True

    def __init__(self, backend: Any, count: int, n_ahead: int, stack: ExitStack) -> None:
        super().__init__(backend, count, n_ahead)
        self._folder = Path(stack.enter_context(TemporaryDirectory(prefix="skhpo-")))
        # The tracker removes the folder, which may hold the data, if this process is killed.
        resource_tracker.register(str(self._folder), "folder")
        stack.callback(resource_tracker.unregister, str(self._folder), "folder")
        self._paths = (self._folder / str(number) for number in counter())
        self._flags: WeakKeyDictionary[Future[TaskResult], Path] = WeakKeyDictionary()
        self._packed: dict[int, tuple[Any, Any]] = {}
        self._run_task = task_runner(backend)
        self._waiters = stack.enter_context(ThreadPoolExecutor(count))

    def recall(self, future: Future[TaskResult]) -> None:
        self._flags[future].touch()

    def _pack(self, call: Call, flag: Path | None) -> Callable[[], TaskResult]:
        stages = {node: self._once(stage) for node, stage in call.stages.items()}
        recurring = map(self._once, (call.problem, call.X, call.split))
        run, parts = self._run_task, (Packed(call.task, mapped=False), *recurring, stages)
        return partial(_run_until_recalled, flag, run, *parts) if flag else partial(run, *parts)

    def _once(self, value: Any) -> Any:
        if id(value) not in self._packed:
            self._packed[id(value)] = value, self._share(Packed(value, mapped=True))
        return self._packed[id(value)][1]

    def _share(self, packed: Packed) -> Any:
        return packed


class JoblibWorkers(ProcessWorkers):
    """Submits straight to the backend, since `Parallel` cannot add tasks to a call that runs."""

    def __init__(self, backend: Any, count: int, n_ahead: int, stack: ExitStack) -> None:
        super().__init__(backend, count, n_ahead, stack)
        self._parallel, self._is_loky = joblib.Parallel(count), isinstance(backend, LokyBackend)
        self._pool, self._is_open = stack.enter_context(ExitStack()), False
        self.backend = self._parallel._backend

    def submit(self, call: Call) -> Future[TaskResult]:
        flag = next(self._paths)
        function = self._pack(call, flag if self._is_loky else None)
        try:
            future = self._start(function)
        except BrokenExecutor, ShutdownExecutorError:  # a worker has died since the last task
            self.abort()
            future = self._start(function)
        self._flags[future] = flag
        return future

    def abort(self) -> None:
        if self._is_open:
            self._is_open = False
            self.backend.abort_everything(ensure_ready=False)
            self._pool.close()

    def _start(self, function: Callable[[], TaskResult]) -> Future[TaskResult]:
        backend = self.backend
        if not self._is_open:
            self._pool.enter_context(self._parallel)
            backend.start_call()
            self._pool.callback(backend.stop_call)
            self._is_open = True
        if self._is_loky:  # as `Parallel` does, so that leaving it frees the shared memory
            backend._workers._temp_folder_manager.set_current_context(self._parallel._id)
        if not backend.supports_retrieve_callback:
            job = backend.submit(function, callback=lambda _: None)
            return self._waiters.submit(backend.retrieve_result, job)
        future: Future[TaskResult] = Future()

        def settle(job: Any) -> None:
            try:
                future.set_result(backend.retrieve_result_callback(job))
            except TerminatedWorkerError as error:
                future.set_exception(WorkerLost(str(error)))
            except BaseException as error:
                future.set_exception(error)

        backend.submit(function, callback=settle)
        return future


class _OnDisk:
    """Unpickles as the value in the file, with its large arrays memory-mapped."""

    def __init__(self, value: Any, path: Path) -> None:
        [self.path] = joblib.dump(value, path)

    def __reduce__(self) -> tuple[Any, ...]:
        return joblib.load, (self.path, "r")


class TimedWorkers(ProcessWorkers):
    """Each process is a pool of its own: in a shared pool, killing one would end all the others."""

    def __init__(
        self, backend: Any, count: int, n_ahead: int, timeout: float, stack: ExitStack
    ) -> None:
        super().__init__(backend, count, n_ahead, stack)
        self.timeout = timeout
        loky = backend if isinstance(backend, LokyBackend) else LokyBackend()
        workers_end, _ = map(stack.enter_context, Pipe(duplex=False))
        self._new_pool = partial(
            ProcessPoolExecutor,
            1,
            initializer=_end_with_parent,
            initargs=(workers_end,),
            env=loky._prepare_worker_env(count),
        )
        self._idle: SimpleQueue[Any] = SimpleQueue()
        self._aborting = False
        stack.callback(self.abort)

    def submit(self, call: Call) -> Future[TaskResult]:
        flag = next(self._paths)
        future = self._waiters.submit(self._run, self._pack(call, flag), flag)
        self._flags[future] = flag
        return future

    def abort(self) -> None:
        self._aborting = True
        wait(list(self._flags))
        while not self._idle.empty():
            self._idle.get().shutdown(kill_workers=True)
        self._aborting = False

    def _share(self, packed: Packed) -> Any:
        return _OnDisk(packed, next(self._paths))

    def _run(self, function: Callable[[], TaskResult], flag: Path) -> TaskResult:
        """In a waiting thread. The clock starts once the worker is up and has loaded the task."""
        if self._aborting:
            return TaskResult()
        try:
            pool = self._idle.get_nowait()
        except Empty:
            pool = self._new_pool()
        limit = float("inf")
        try:
            future = pool.submit(function)
            while not wait([future], POLL_SECONDS).done:
                if self._aborting or monotonic() > limit:
                    raise TimedOut(f"It was killed after fit_timeout={self.timeout} s.")
                if limit == float("inf") and flag.with_suffix(".started").exists():
                    limit = monotonic() + (self.timeout or 0)
            result: TaskResult = future.result()
        except BaseException as error:
            pool.shutdown(kill_workers=True)
            if isinstance(error, TerminatedWorkerError):
                raise WorkerLost(str(error)) from error
            raise
        self._idle.put(pool)
        return result
