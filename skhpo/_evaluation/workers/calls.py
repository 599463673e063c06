"""What the dispatcher and any kind of workers agree on."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, Protocol

from skhpo._evaluation.jobs import Problem, Split
from skhpo._evaluation.sharing.stages import Stage
from skhpo._evaluation.workers.tasks import Task, TaskResult


class Call(NamedTuple):
    """The arguments of `run_task`. All but the first recur, and are sent as seldom as possible."""

    task: Task
    problem: Problem
    X: Any
    split: Split
    stages: Mapping[int, Stage]


class WorkerLost(Exception):
    """A worker process died, and took the unfinished tasks with it."""


class Workers(Protocol):
    count: int
    threads_each: int

    def run(self, calls: Iterator[Call], receive: Callable[[TaskResult], None]) -> None:
        """Hand each result to `receive` as it comes. May draw on `calls` from another thread."""
