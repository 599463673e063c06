"""A task: fits on one split that go to a worker together. Workers keep nothing between tasks."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from time import perf_counter, thread_time, time
from typing import Any

from joblib import parallel_config

from skhpo._evaluation.fitting import FitContext, Report
from skhpo._evaluation.jobs import Problem, Split
from skhpo._evaluation.sharing.planning import Fit
from skhpo._evaluation.sharing.stages import Stage, StageCache, size_in_bytes
from skhpo._evaluation.workers.packing import can_travel
from skhpo._sklearn import openmp_threads, threadpool_controller, with_current_settings

# Long enough to hide a round trip, short enough that a crash loses little.
TASK_SECONDS = 0.2
# A task may run this many times as long as the prefix that it had to fit.
PREFIX_FACTOR = 5


@dataclass(frozen=True)
class Task:
    fits: list[Fit]
    prepare_depth: int  # if not 0, only compute the first fit's stage at this depth
    cache_limit: int
    room: int  # the parent takes back no larger stage
    deadline: float  # no fit starts after this time
    n_threads: int


@dataclass
class TaskResult:
    reports: dict[int, Report] = field(default_factory=dict)  # by position; the rest did not run
    stages: dict[int, Stage] = field(default_factory=dict)
    stage_bytes: int = 0
    fit_seconds: float = 0.0  # per fit, without prefixes
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    interrupted: bool = False  # a fit began, and was recalled


class Exited(Exception):
    """A learner called `sys.exit`."""


def task_runner(backend: Any) -> Callable[..., TaskResult]:
    """`run_task` under this thread's settings, and with what joblib nests in `backend`."""
    return partial(with_current_settings(run_task), backend.get_nested_backend()[0])


def run_task(
    nested: Any, task: Task, problem: Problem, X: Any, split: Split, stages: Mapping[int, Stage]
) -> TaskResult:
    cache = StageCache(task.cache_limit, stages)
    n_threads = min(task.n_threads, openmp_threads())
    context = FitContext(problem, X, {task.fits[0].split: split}, cache, n_threads)
    # OpenMP's limit belongs to the thread, and joblib sets it for processes only.
    openmp = threadpool_controller().select(user_api="openmp")
    start, cpu_start = perf_counter(), thread_time()
    try:
        with openmp.limit(limits=n_threads), parallel_config(backend=nested):
            result = _prepare(task, context) if task.prepare_depth else _fit(task, context)
    except SystemExit as error:
        raise Exited(f"SystemExit: it called sys.exit({error.code!r}).") from error
    result.seconds, result.cpu_seconds = perf_counter() - start, thread_time() - cpu_start
    return result


def _prepare(task: Task, context: FitContext) -> TaskResult:
    fit = task.fits[0]
    stage, report = context.prepare(fit, task.prepare_depth)
    result = TaskResult({0: report}, stage_bytes=size_in_bytes(stage))
    if stage is not None and result.stage_bytes <= task.room and can_travel(stage):
        result.stages[fit.nodes[task.prepare_depth - 1]] = stage
    return result


def _fit(task: Task, context: FitContext) -> TaskResult:
    result = TaskResult()
    if time() > task.deadline:
        return result
    positions = {fit: position for position, fit in enumerate(task.fits)}
    start, prefix_seconds = perf_counter(), 0.0
    for fit, report in context.run(task.fits):
        result.reports[positions[fit]] = report
        # Any learner may be resumed inexactly; one that cannot come back is trained anew.
        if fit.growth and not fit.growth.exact and not can_travel(report.checkpoint):
            report.checkpoint = None
        prefix_seconds += sum(map(sum, report.step_times.values()))
        fit_seconds = perf_counter() - start - prefix_seconds
        result.fit_seconds = fit_seconds / len(result.reports)
        # Fits that turn out slow go back to be shared out, and what is done gets recorded.
        overdue = fit_seconds > max(2 * TASK_SECONDS, PREFIX_FACTOR * prefix_seconds)
        if overdue or time() > task.deadline:
            break
    lasting = frozenset().union(*(fit.lasting for fit in task.fits))
    for node, size in context.cache.sizes.items():
        if node in lasting and size <= task.room and can_travel(context.cache.stages[node]):
            result.stages[node] = context.cache.stages[node]
    return result
