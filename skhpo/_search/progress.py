"""Tell the user how far a search is: through `verbose`, and scikit-learn's callbacks."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from skhpo._results.outcome import Job, Outcome
from skhpo._results.record import Record
from skhpo._search.plan import Plan
from skhpo._sklearn import start_callbacks


class Progress:
    """Callbacks see a "search" task of one step per candidate, then the refit.

    A search does not know how many fits it will need, so the steps follow the strategy's own
    estimate. All hooks run in the searching process: a context is too large to send to workers.
    """

    def __init__(self, search: Any, plan: Plan, X: Any, y: Any) -> None:
        self._search, self._plan = search, plan
        self._data = {"estimator": search, "X": X, "y": y}
        self._root = start_callbacks(search, 1 + bool(search.refit))
        self._task: Any = None
        self._n_steps = self._n_rounds = self._n_jobs = 0

    @contextmanager
    def whole_fit(self) -> Iterator[None]:
        with self._hooks(self._root):
            yield

    @contextmanager
    def searching(self) -> Iterator[None]:
        n_candidates, n_splits = self._plan.n_candidates, len(self._plan.splits)
        if self._search.verbose:
            print(f"Searching up to {n_candidates} candidates on {n_splits} splits")
        self._task = self._root and self._root.subcontext("search", max_subtasks=n_candidates)
        with self._hooks(self._task):
            yield

    @contextmanager
    def refitting(self) -> Iterator[None]:
        with self._hooks(self._root and self._root.subcontext("refit-with-best-params")):
            yield

    def start_round(self, jobs: list[Job]) -> None:
        self._n_rounds += 1
        if self._search.verbose:
            n_rows = len({job.row for job in jobs})
            print(
                f"Round {self._n_rounds}: {len(jobs)} evaluations of {n_rows} candidates "
                f"({self._n_jobs} done)"
            )

    def finish_job(self, job: Job, outcome: Outcome) -> bool:
        """Returns whether a callback asks to stop."""
        self._n_jobs += 1
        if self._search.verbose > 1:
            print(_describe(self._plan.record, job, outcome))
        stop = False
        if self._task is not None:
            due = int(min(self._plan.strategy.progress(), 1) * self._plan.n_candidates)
            while self._n_steps < due:
                self._n_steps += 1
                step = self._task.subcontext("search-step").call_on_fit_task_begin(**self._data)
                stop |= step.call_on_fit_task_end(**self._data)
        return stop

    @contextmanager
    def _hooks(self, context: Any) -> Iterator[None]:
        if context is not None:
            context.call_on_fit_task_begin(**self._data)
        yield
        if context is not None:
            context.call_on_fit_task_end(**self._data)


def _describe(record: Record, job: Job, outcome: Outcome) -> str:
    row = record.rows[job.row]
    params = ", ".join(f"{name}={value}" for name, value in sorted(row.params.items()))
    shown = {name: f"{score:.4g}" for name, score in outcome.test.items()}
    for name in shown.keys() & outcome.train.keys():
        shown[name] = f"(train={outcome.train[name]:.4g}, test={shown[name]})"
    scores = ", ".join(f"{record.column(name)}={text}" for name, text in shown.items())
    return (
        f"[CV {job.split + 1}/{record.n_splits}] {params}"
        f"{f' (resource {row.resource})' if row.resource else ''}; {scores or 'failed'}; "
        f"{outcome.fit_time + outcome.score_time:.2f}s"
    )
