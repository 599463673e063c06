"""What the dispatcher and any kind of workers agree on."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from concurrent.futures import Future
from typing import Any, NamedTuple

from joblib import cpu_count

from skhpo._evaluation.jobs import Problem, Split
from skhpo._evaluation.sharing.stages import Stage
from skhpo._evaluation.workers.tasks import Task, TaskResult

POLL_SECONDS = 0.02  # between two looks at a clock or a flag


class Call(NamedTuple):
    """The arguments of `run_task`. All but the first recur, and are sent as seldom as possible."""

    task: Task
    problem: Problem
    X: Any
    split: Split
    stages: Mapping[int, Stage]


class WorkerLost(Exception):
    """A worker process died, and took the unfinished tasks with it."""


class TimedOut(Exception):
    """A task was killed, as it ran longer than `fit_timeout`."""


class Workers(ABC):
    """Runs tasks in the background. Leaving `open_workers` ends those that still run.

    Attributes
    ----------
    n_ahead : int
        How many quick tasks may be under way at once.
    n_at_once : int
        How many may run at once.
    n_cores : int
        Those that the workers have to themselves; none inside somebody else's worker.
    can_kill : bool
        Whether `abort` frees the workers at once.
    timeout : float or None
        The seconds after which a task ends with `TimedOut`.
    """

    can_kill = False
    timeout: float | None = None

    def __init__(self, backend: Any, count: int, n_ahead: int) -> None:
        self.backend, self.count, self.n_ahead = backend, count, n_ahead
        self.n_at_once = min(count, n_ahead)
        self.n_cores = 0 if backend.nesting_level else cpu_count()
        self.threads_each = max(1, cpu_count() // count)

    @abstractmethod
    def submit(self, call: Call) -> Future[TaskResult]:
        """Start the task, or queue it if all workers are busy."""

    @abstractmethod
    def abort(self) -> None:
        """End all tasks. New ones may follow."""

    def recall(self, future: Future[TaskResult]) -> None:  # noqa: B027 (most workers cannot)
        """Ask a task to return early, without its result."""

    def check(self) -> None:  # noqa: B027
        """Raise if waiting for the tasks is hopeless."""
