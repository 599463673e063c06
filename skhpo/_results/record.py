"""The record: all that a search has asked for, and all that came back."""

import math
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from skhpo._arrays import Floats, Indices, Mask
from skhpo._results.curves import peak, safest, scores_at
from skhpo._results.estimates import Estimates, estimate
from skhpo._results.goals import Goals, undominated
from skhpo._results.outcome import ONLY_METRIC, Curve, Job, Outcome
from skhpo._results.standings import Standings
from skhpo._space import Dimension

FIRST_CAPACITY = 16  # rows; it doubles as needed


@dataclass(slots=True)
class Row:
    """A candidate at one resource."""

    params: dict[str, Any]
    point: Floats | None = None  # its place in the unit cube; a grid has none
    resource: int = 0  # 0 where the search has no resource
    candidate: int = -1  # the same on all of a candidate's rungs
    earlier_resources: tuple[int, ...] = ()
    may_continue: bool = False  # whether a higher rung may follow
    labels: Mapping[str, int] = field(default_factory=dict)  # further columns of `cv_results_`
    rounds_parameter: str | None = None  # the one in `params` that is read off the row's curves
    ladder: tuple[int, ...] = ()  # the numbers of rounds at which those curves are scored
    barred: bool = False  # under `warm_start`, whether it lies outside the present space
    expected_rounds: int = 0  # of a slow run, as the row that it repeats shows them

    @property
    def is_slow_run(self) -> bool:
        return self.expected_rounds > 0


class Record:
    """Rows, and their outcomes by split. A strategy adds the rows, and the loop the outcomes.

    Attributes
    ----------
    alternatives : list of dict
        The searched space.
    time_ordered : bool
        Whether each split trains only on the past.
    by_period : bool
        Whether the splits test periods of time, in time order or not.
    metrics : list of str
        Empty until a callable scorer has first answered.
    objective : str or None
        The metric that is optimised. A plain grid with several metrics may have none.
        Of several objectives, it is the first.
    goals : Goals
        The limits, and the objectives if there are several.
    goal_scores : ndarray of shape (n_rows, n_splits, n_goal_metrics)
        Like `scores`, for `goals.metrics`. A booster can always take other rounds, so its limited
        metrics are those at the rounds that are furthest within the limits.
    full_resource : int
        That of a search's last rung; 0 if it has none.
    groups : list of list of int
        The splits that are run together. Without racing, one group holds them all.
    n_fits : int
        The fits that really ran.
    outcomes : dict
        By job, in the order of asking.
    scores : ndarray of shape (n_rows, n_splits)
        Of the objective; NaN where a split was not run, and in all of a failed row.
    work : ndarray of shape (n_rows, n_splits)
        What the fits reported; zero where they did not.
    asked, done : ndarray of shape (n_rows, n_splits)
        Whether a job was asked for, and whether it has an outcome. All jobs of a barred row count
        as asked for, so that it gets no more.
    failed : ndarray of shape (n_rows,)
        Whether any split raised, or gave a score that is not finite.
    barred, resources, candidates : ndarray of shape (n_rows,)
        Those fields of the rows. A barred row informs the models, but cannot win.
    """

    scores: Floats
    goal_scores: Floats
    work: Floats
    asked: Mask
    done: Mask
    failed: Mask
    barred: Mask
    resources: Indices
    candidates: Indices

    def __init__(
        self, n_splits: int, alternatives: Sequence[Mapping[str, Dimension]], *, time_ordered: bool
    ) -> None:
        self.n_splits, self.alternatives, self.time_ordered = n_splits, alternatives, time_ordered
        self.by_period = time_ordered
        self.metrics: list[str] = []
        self.objective: str | None = None
        self.goals = Goals()
        self.n_fits = self.full_resource = 0
        self.groups = [list(range(n_splits))]
        self._clear()

    def _clear(self) -> None:
        self.rows: list[Row] = []
        self.outcomes: dict[Job, Outcome] = {}
        self._estimates: dict[int, Estimates] = {}
        self._standings: Standings | None = None
        self._points: Floats = np.empty(0)
        self._buffers = self._blank(FIRST_CAPACITY)
        self._show_rows()

    def _blank(self, n_rows: int) -> list[Any]:
        shape = n_rows, self.n_splits
        masks = *np.zeros((2, *shape), bool), *np.zeros((2, n_rows), bool)
        scores = np.full((*shape, len(self.goals.metrics)), np.nan), np.full(shape, np.nan)
        return [*scores, np.zeros(shape), *masks, *np.zeros((2, n_rows), np.intp)]

    def _show_rows(self) -> None:
        self.goal_scores, *used = (buffer[: len(self)] for buffer in self._buffers)
        self.scores, self.work, self.asked, self.done, self.failed = used[:5]
        self.barred, self.resources, self.candidates = used[5:]

    def _forget_estimates(self) -> None:
        self._estimates.clear()
        self._standings = None

    def set_goals(self, goals: Goals) -> None:
        """This comes before the first outcome."""
        self.goals = goals
        self._buffers[0] = self._blank(len(self._buffers[0]))[0]
        self._show_rows()

    def __len__(self) -> int:
        return len(self.rows)

    def add(self, row: Row) -> int:
        """Append a row, and return its index."""
        if len(self) == len(self._buffers[0]):
            pairs = zip(self._buffers, self._blank(len(self)), strict=True)
            self._buffers = [np.concatenate(pair) for pair in pairs]
        self.rows.append(row)
        self._show_rows()
        self.resources[-1], self.candidates[-1] = row.resource, row.candidate
        self.barred[-1] = self.asked[-1] = row.barred
        self._forget_estimates()
        return len(self) - 1

    def fill(self, rows: Iterable[Row], outcomes: Mapping[Job, Outcome]) -> None:
        """Give an empty record the rows and outcomes of another, with their scores as they are."""
        for row in rows:
            self.add(row)
        self.outcomes = dict(outcomes)
        for job, outcome in outcomes.items():
            self._enter(job, outcome)

    def ask(self, jobs: Iterable[Job]) -> None:
        for job in jobs:
            self.asked[job] = True

    def store(self, job: Job, outcome: Outcome) -> None:
        """Take an outcome in. A longer curve replaces the job's earlier one."""
        if earlier := self.outcomes.get(job):
            outcome.fit_time += earlier.fit_time
            outcome.score_time += earlier.score_time
        self.outcomes[job] = outcome
        if outcome.curve:
            self.move_to_peak(job.row)
        self._enter(job, outcome)

    def curves(self, row: int) -> dict[int, Curve]:
        """By split, the row's curves of the metric that chooses its rounds."""
        found = {split: self.outcomes.get(Job(row, split)) for split in range(self.n_splits)}
        curves = {split: each.curve for split, each in found.items() if each and each.curve}
        return {s: curve for s, curve in curves.items() if self.curve_metric in curve.test}

    @property
    def curve_metric(self) -> str:
        return next(iter(self.metrics), ONLY_METRIC) if self.objective is None else self.objective

    def move_to_peak(self, index: int) -> None:
        """Give the row the rounds at which its mean peaks, and its outcomes the scores there."""
        row, curves = self.rows[index], self.curves(index)
        if curves and row.rounds_parameter:
            position = peak(list(curves.values()), self.curve_metric, self.goals)
            for split, curve in curves.items():
                outcome = self.outcomes[job := Job(index, split)]
                outcome.test = scores_at(position, curve.test)
                outcome.train = scores_at(position, curve.train)
                row.params[row.rounds_parameter] = curve.rounds[position]
                self._enter(job, outcome)

    def _enter(self, job: Job, outcome: Outcome) -> None:
        self.asked[job] = self.done[job] = True
        self.work[job] = outcome.work
        if self.objective is None:  # the strategy then only needs to know that the fit worked
            score = next(filter(math.isfinite, outcome.test.values()), math.nan)
        else:
            score = outcome.test.get(self.objective, math.nan)
        self.scores[job] = score
        others = [outcome.test.get(metric, math.nan) for metric in self.goals.metrics]
        self.goal_scores[job] = others
        if self.failed[job.row] or not all(map(math.isfinite, [score, *others])):
            self.failed[job.row] = True
            self.scores[job.row] = self.goal_scores[job.row] = np.nan
        elif outcome.curve and self.goals.limits and self.rows[job.row].rounds_parameter:
            self._enter_safest(job.row)
        self._forget_estimates()

    def _enter_safest(self, row: int) -> None:
        curves, limits = self.curves(row), self.goals.limits
        position = safest(list(curves.values()), self.goals)
        for split, curve in curves.items():
            scores = scores_at(position, curve.test)
            found = [scores.get(limit.metric, math.nan) for limit in limits]
            self.goal_scores[row, split, : len(limits)] = found

    @property
    def points(self) -> Floats:
        if len(self._points) < len(self):
            new = np.array([row.point for row in self.rows[len(self._points) :]])
            self._points = np.vstack([self._points, new]) if len(self._points) else new
        return self._points

    @property
    def placed(self) -> Mask:
        """Shape (n_rows,); false for a row of a model that the space does not offer."""
        return np.asarray(~np.isnan(self.points[:, 0])) if len(self) else np.zeros(0, bool)

    @property
    def pending(self) -> Mask:
        """Shape (n_rows, n_splits); the jobs whose scores are still to come."""
        return np.asarray(self.asked & ~self.done & ~(self.failed | self.barred)[:, None])

    @property
    def complete(self) -> Mask:
        """Shape (n_rows,); whether every split was run, and none failed."""
        return np.asarray(self.done.all(axis=1) & ~self.failed)

    @property
    def statuses(self) -> Any:
        return np.select([self.failed, self.complete], ["failed", "complete"], "partial")

    def column(self, metric: str) -> str:
        """A metric's name in `cv_results_`."""
        return "score" if metric == ONLY_METRIC else metric

    def estimates(self, resource: int = 0) -> Estimates:
        """Of the rows at one resource; all other rows count as not run."""
        if resource not in self._estimates:
            peers = self.resources[:, None] == resource
            self._estimates[resource] = estimate(np.where(peers, self.scores, np.nan))
        return self._estimates[resource]

    def means(self) -> Floats:
        """Each row's mean over all splits, estimated where it lacks some; NaN where it failed."""
        with np.errstate(over="ignore"):
            means: Floats = self.scores.mean(axis=1)
        for resource in np.unique(self.resources[~self.complete]).tolist():
            partial = (self.resources == resource) & ~self.complete
            means[partial] = self.estimates(resource).means[partial]
        return means

    def standings(self) -> Standings:
        self._standings = self._standings or Standings(self)
        return self._standings

    def goal_means(self) -> Floats:
        """Shape (n_rows, n_goal_metrics), rounded as in `cv_results_`; NaN unless complete."""
        with np.errstate(over="ignore"):
            return np.asarray(np.ascontiguousarray(self.goal_scores.mT).mean(axis=2))

    @property
    def within_limits(self) -> Mask:
        """Shape (n_rows,); whether the row is complete, and its means are within the limits."""
        within = self.complete
        for limit, means in zip(self.goals.limits, self.goal_means().T, strict=False):
            within &= limit.excess(means) <= 0
        return within

    def finalists(self) -> Indices:
        """The complete rows that are not barred, at the highest resource that has any."""
        complete = self.complete & ~self.barred
        return np.flatnonzero(
            complete & (self.resources == self.resources[complete].max(initial=0))
        )

    def eligible(self) -> Indices:
        """The rows that may win: the finalists within the limits that no other such dominates."""
        rows = self.finalists()
        rows = rows[self.within_limits[rows]]
        if self.goals.objectives:
            rows = rows[undominated(self.goal_means()[rows, len(self.goals.limits) :])]
        return rows

    def leader(self) -> int | None:
        """The eligible row with the best mean; among equals, the earliest."""
        rows = self.eligible()
        with np.errstate(over="ignore"):
            return int(rows[self.scores[rows].mean(axis=1).argmax()]) if len(rows) else None

    def leaders(self) -> list[int]:
        """The leader, if any. With several objectives, the whole front."""
        if self.goals.objectives:
            return list(self.eligible().tolist())
        return [] if (leader := self.leader()) is None else [leader]

    def started(self, objective: str | None) -> Record:
        """The rows that have an outcome, scored by the given metric."""
        kept = np.flatnonzero(self.done.any(axis=1)).tolist()
        if len(kept) == len(self) and objective == self.objective:
            return self
        other = copy(self)
        other.objective = objective
        other._clear()
        position = {row: index for index, row in enumerate(kept)}
        outcomes = {Job(position[row], split): each for (row, split), each in self.outcomes.items()}
        other.fill((self.rows[row] for row in kept), outcomes)
        return other
