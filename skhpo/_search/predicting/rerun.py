"""Fit candidates of a finished search again, on the same data, splits and seeds."""

import zlib
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import indexable

from skhpo._arrays import Indices
from skhpo._evaluation.evaluator import Evaluator
from skhpo._evaluation.jobs import Problem, Request, Split
from skhpo._evaluation.journal.fingerprint import Fingerprint
from skhpo._evaluation.scoring import Question
from skhpo._evaluation.sharing.planning import Planner
from skhpo._evaluation.workers.dispatch import Deadline
from skhpo._evaluation.workers.pool import open_workers
from skhpo._results.outcome import Job
from skhpo._results.record import Row
from skhpo._search.planning.plan import Plan
from skhpo._search.planning.splits import Inputs, is_number_of_folds
from skhpo._search.running.autologging import without_autologging
from skhpo._sklearn import route_search_arguments, search_scorer
from skhpo._split import as_groups


class Setup:
    """What a fitted search keeps of its `fit`: seeds and digests, but no data.

    Splits would outweigh the rest of a pickled search, so they are drawn again when needed. Only
    those that might then come out differently are stored.
    """

    def __init__(self, problem: Problem, inputs: Inputs, plan: Plan) -> None:
        emptied: dict[str, Any] = dict.fromkeys(("y", "fit_params", "scorer", "score_params"))
        self.problem = replace(problem, **emptied)
        self.inputs = replace(inputs, X=None, y=None, cv=None, split_params={}, kept_splits=None)
        self.continuation = plan.continuation
        self.digests = _digests(problem, inputs)
        self.has_subsets = plan.subsets is not None
        self.checksum = _checksum(plan.splits, has_subsets=self.has_subsets)
        self.packed = [] if _repeats(inputs.cv) else [_recode(s, _pack) for s in plan.splits]

    def difference(self, problem: Problem, inputs: Inputs) -> str | None:
        """In words, how these data differ from those that the search was fitted on."""
        digests = _digests(problem, inputs)
        for name in self.digests | digests:
            if name not in digests:
                return f"The search was fitted with {name}, which is missing here"
            if name not in self.digests:
                return f"The search was fitted without {name}"
            if digests[name] != self.digests[name]:
                return f"{name} differs from the {name} that the search was fitted on"
        return None

    def same_splits(self, inputs: Inputs) -> list[Split] | None:
        """The splits that a GP or TPE search had; None if `cv` now gives others."""
        if self.packed and not _repeats(inputs.cv):
            return [_recode(split, _unpack) for split in self.packed]
        splits = inputs.splits()
        return splits if _checksum(splits, has_subsets=False) == self.checksum else None

    def plan(self, search: Any, inputs: Inputs) -> Plan:
        """The splits, and the subsets of them, that the search had."""
        stored = [_recode(split, _unpack) for split in self.packed]
        if stored and not self.has_subsets:
            return Plan(None, search._record, stored, 0, continuation=self.continuation)  # type: ignore[arg-type]
        scratch = copy(search)  # planning sets attributes, and warns of idle workers
        scratch.estimator, scratch.n_jobs = self.problem.estimator, None
        plan: Plan = scratch._plan(replace(inputs, kept_splits=stored))
        if _checksum(plan.splits, has_subsets=plan.subsets is not None) != self.checksum:
            raise ValueError(
                "The search no longer draws the splits that it was fitted on: cv, or an option "
                "that shapes them, has changed since. Set it back, or fit the search again."
            )
        return replace(plan, continuation=self.continuation)


class Rerun:
    """A fitted search, together with the arguments of its `fit`."""

    def __init__(self, search: Any, X: Any, y: Any, params: dict[str, Any]) -> None:
        setup: Setup = search._setup
        self.search = search
        self.X, y = indexable(X, y)
        if "groups" in params:
            params = params | {"groups": as_groups(params["groups"])}
        fit_params, score_params, self.split_params = route_search_arguments(search, self.X, params)
        self.problem = replace(
            setup.problem,
            y=y,
            fit_params=fit_params,
            scorer=search_scorer(search),
            score_params=score_params,
        )
        inputs = replace(setup.inputs, X=self.X, y=y, cv=search.cv, split_params=self.split_params)
        if fault := setup.difference(self.problem, inputs):
            raise ValueError(
                f"{fault}. Its splits and scores hold only for the same data: pass the arguments "
                "of fit, with the same rows, order and types. For new rows, use predict."
            )
        self.plan = setup.plan(search, inputs)

    def planner(self, **changes: Any) -> Planner:
        """A new planner, for the search's problem with these changes."""
        return Planner(replace(self.problem, **changes), self.plan.continuation, many_rounds=False)

    def requests(self, rows: Sequence[Row]) -> list[list[Request]]:
        """By row and split, plain fits: a booster gets the rounds that its curves chose."""
        record, planner = copy(self.search._record), self.planner()
        record.rows = [
            replace(row, params=planner.without_early_stopping(row.params), may_continue=False)
            for row in rows
        ]
        plan = replace(self.plan, record=record)
        splits = range(len(plan.splits))
        return [[plan.request(Job(row, split)) for split in splits] for row in range(len(rows))]

    def ask(
        self, rows: Sequence[Row], function: Callable[[Any, Any], Any], *, raises: bool
    ) -> list[list[Any]]:
        """By row and split, `function` of the fitted model and the test rows; None if it failed."""
        planner = self.planner(
            scorer=Question(function), score_params={}, score_train=False, raises=raises
        )
        requests = self.requests(rows)
        answers: dict[Job, Any] = {}
        search = self.search
        options = search.n_jobs, search.pre_dispatch, search.fit_timeout
        with without_autologging(), open_workers(*options) as workers:
            evaluator = Evaluator(planner, self.X, workers, None, ())
            evaluator.run([r for each in requests for r in each], answers.__setitem__, Deadline())
        return [[getattr(answers[r.job], "value", None) for r in each] for each in requests]


class _DataFingerprint(Fingerprint):
    """Knows code by its name alone, so that data stays the same when a library is upgraded."""

    def _class(self, kind: Any) -> None:
        self._text(kind.__qualname__)

    def _function(self, function: Any) -> None:
        self._text(function.__qualname__)

    def _attrs(self, attrs: dict[Any, Any]) -> None:
        """A table's notes are no data."""


def _digests(problem: Problem, inputs: Inputs) -> dict[str, bytes]:
    data = {"X": inputs.X, "y": inputs.y, **inputs.split_params, **problem.fit_params}
    return {name: _DataFingerprint.of(v).digest for name, v in data.items() if v is not None}


def _checksum(splits: list[Split], *, has_subsets: bool) -> int:
    checksum = int(has_subsets)
    for split in splits:
        for part in (split.train, split.test, [len(split.train), split.seed]):
            checksum = zlib.crc32(np.ascontiguousarray(part).data, checksum)
    return checksum


def _repeats(cv: Any) -> bool:
    """Whether `cv` is sure to give the same splits again, as a generator is not."""
    is_known = type(cv).__module__.startswith(("sklearn.", "skhpo."))
    is_stateless = is_known and isinstance(getattr(cv, "random_state", None), Integral | None)
    return is_stateless or is_number_of_folds(cv) or isinstance(cv, list | tuple)


def _recode(split: Split, recode: Callable[[Any], Any]) -> Split:
    return replace(split, train=recode(split.train), test=recode(split.test))


def _pack(rows: Indices) -> bytes:
    # The steps between sorted positions are small numbers, which compress well.
    return zlib.compress(np.diff(rows, prepend=0).astype("<i4").tobytes(), 1)


def _unpack(packed: bytes) -> Indices:
    return np.cumsum(np.frombuffer(zlib.decompress(packed), "<i4"), dtype=np.intp)
