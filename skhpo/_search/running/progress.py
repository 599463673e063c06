"""Tell the user how far a search is: through `verbose`, `callback` and scikit-learn's callbacks."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from datetime import timedelta
from time import perf_counter
from typing import Any

import numpy as np

from skhpo._results.cv_results import row_results
from skhpo._results.outcome import Job, Outcome
from skhpo._results.record import Record
from skhpo._search.planning.plan import Plan
from skhpo._sklearn import callback_arguments, start_callbacks

LONGEST_SILENCE = 30.0  # seconds after which `verbose` prints a line in the middle of a round


class Progress:
    """Passes each outcome on to all who watch, in the searching process.

    scikit-learn's callbacks see a "search" task of one step per candidate, then the refit. A search
    does not know how many fits it will need, so the steps follow the strategy's own estimate.
    `start` is the reading of `perf_counter` from which time counts. `params` are those of `fit`.
    """

    def __init__(
        self, search: Any, plan: Plan, X: Any, y: Any, start: float, params: dict[str, Any]
    ) -> None:
        self._search, self._plan, self._record = search, plan, plan.record
        self._at_begin, self._at_end = callback_arguments(search, X, y, params)
        self._root = start_callbacks(search, 1 + bool(search.refit))
        self._task: Any = None
        # Under `warm_start` the clock goes on from the rows that are there already.
        spent = max((each.elapsed_time for each in plan.record.outcomes.values()), default=0)
        self._start, self._last_line = start - spent, start
        self._n_steps = self._n_rounds = self._n_fits = 0
        self._unreported: set[int] = set()  # the rows with news
        self._reported_failures: set[int] = set()
        self._leader: tuple[int, float] | None = None

    @contextmanager
    def whole_fit(self) -> Iterator[None]:
        with self._hooks(self._root):
            yield

    @contextmanager
    def searching(self) -> Iterator[None]:
        n_candidates, n_splits = self._plan.n_candidates, len(self._plan.splits)
        if self._search.verbose:
            print(f"Searching up to {n_candidates} candidates on {n_splits} splits")
            self._note_leader()
        self._task = self._root and self._root.subcontext("search", max_subtasks=n_candidates)
        history = self._plan.history
        with self._hooks(self._task), history.saving() if history else nullcontext():
            yield
            for row in sorted(self._unreported):  # an early stop paused these
                self._report(row)
        self._say("Finished")

    @contextmanager
    def refitting(self) -> Iterator[None]:
        with self._hooks(self._root and self._root.subcontext("refit-with-best-params")):
            yield

    def start_round(self, jobs: list[Job]) -> None:
        self._n_rounds += 1
        self._say(f"Round {self._n_rounds}: {len(jobs)} evaluations")

    def finish_job(self, job: Job, outcome: Outcome) -> bool:
        """Note when the outcome came. Returns whether a callback asks to stop."""
        search, record, row = self._search, self._record, job.row
        outcome.elapsed_time = perf_counter() - self._start
        self._n_fits += outcome.fitted
        if self._plan.history:
            self._plan.history.save_if_due()
        stop = False
        if search.verbose > 1:
            print(_describe(record, job, outcome))
        if (search.verbose or search.callback is not None) and row not in self._reported_failures:
            self._unreported.add(row)
            if record.failed[row] or (record.done[row] == record.asked[row]).all():
                stop = self._report(row)
            if perf_counter() > self._last_line + LONGEST_SILENCE:
                self._say("Still searching")
        if self._task is not None:
            due = int(min(self._plan.strategy.progress(), 1) * self._plan.n_candidates)
            while self._n_steps < due:
                self._n_steps += 1
                step = self._task.subcontext("search-step").call_on_fit_task_begin(**self._at_begin)
                stop |= step.call_on_fit_task_end(**self._at_end)
        return stop

    def _report(self, row: int) -> bool:
        """The row was completed, was paused or failed."""
        search, record = self._search, self._record
        self._unreported.remove(row)
        if record.failed[row]:
            self._reported_failures.add(row)
        if search.verbose and record.done[row].all():
            self._note_leader()
        if search.callback is None:
            return False
        train = bool(search.return_train_score)
        answer = search.callback(row_results(record, row, search.error_score, train=train))
        # A logging call may happen to return something, such as the characters that it wrote.
        return answer is True or answer is np.True_

    def _note_leader(self) -> None:
        record, earlier = self._record, self._leader
        if record.objective is not None and (row := record.leader()) is not None:
            self._leader = row, float(record.scores[row].mean())
            if self._leader != earlier:
                self._say(f"New leader: {_listed(record.rows[row].params)}")

    def _say(self, news: str) -> None:
        if not self._search.verbose:
            return
        record, self._last_line = self._record, perf_counter()
        started = np.flatnonzero(record.done.any(axis=1))
        candidates = record.candidates[started]
        n_candidates = len(np.unique(np.where(candidates < 0, started, candidates)))
        clock = timedelta(seconds=int(self._last_line - self._start))
        state = f"[{clock}] {n_candidates} candidates, {self._n_fits} fits"
        if self._leader:
            state += f", best {record.column(record.objective or '')} {self._leader[1]:.6g}"
        print(f"{state}. {news}", flush=True)

    @contextmanager
    def _hooks(self, context: Any) -> Iterator[None]:
        if context is not None:
            context.call_on_fit_task_begin(**self._at_begin)
        yield
        if context is not None:
            context.call_on_fit_task_end(**self._at_end)


def _listed(params: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={value}" for name, value in sorted(params.items()))


def _describe(record: Record, job: Job, outcome: Outcome) -> str:
    row = record.rows[job.row]
    shown = {name: f"{score:.4g}" for name, score in outcome.test.items()}
    for name in shown.keys() & outcome.train.keys():
        shown[name] = f"(train={outcome.train[name]:.4g}, test={shown[name]})"
    scores = ", ".join(f"{record.column(name)}={text}" for name, text in shown.items())
    return (
        f"[CV {job.split + 1}/{record.n_splits}] {_listed(row.params)}"
        f"{f' (resource {row.resource})' if row.resource else ''}; {scores or 'failed'}; "
        f"{outcome.fit_time + outcome.score_time:.2f}s"
    )
