"""One search's use of a journal: recall the outcomes that can be trusted, and store new ones."""

import json
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from time import time
from typing import Any

from skhpo._evaluation.jobs import Problem, Request
from skhpo._evaluation.journal.check import Experiment, Recorded, Repeat, choose_sample
from skhpo._evaluation.journal.entries import (
    Entry,
    listed_position,
    outcome_from_json,
    outcome_to_json,
    readable,
)
from skhpo._evaluation.journal.format_1 import Format1Keys
from skhpo._evaluation.journal.keys import Keys
from skhpo._evaluation.journal.requests import RequestCodec
from skhpo._evaluation.journal.store import Journal
from skhpo._results.outcome import Job, Outcome


class Recorder:
    """Entries that need a check answer only once the search that recorded them has passed it.

    The file is read once, at the start: what other processes add later has not been checked.
    `repeat` evaluates requests afresh. With `needs_work`, entries of format 1 do not answer, as
    they lack `Outcome.work`.
    """

    def __init__(
        self,
        journal: Journal,
        problem: Problem,
        X: Any,
        choices: Iterable[tuple[str, Any]],
        waypoints: Callable[[Request], tuple[int, ...] | None],
        repeat: Repeat,
        *,
        needs_work: bool,
    ) -> None:
        choices = list(choices)
        self._journal, self._waypoints, self._repeat = journal, waypoints, repeat
        self._keys = Keys(problem, X, choices)
        self._variables = self._keys.variables()
        self._codec = RequestCodec(journal, self._keys)
        self._search: int | None = None  # the number under which new entries are stored
        self._pending: dict[Job, tuple[str, Request]] = {}
        self._answers: dict[str, Entry] = {}  # by key
        self._unchecked: dict[int, dict[str, Entry]] = defaultdict(dict)  # by search and key
        self._may_warn = True
        for entry in journal.entries(self._keys.problem):
            self._admit(entry, checked=False)
        self._suspects = set(self._unchecked)
        self._disputed = _disputed_keys(self._unchecked.values())
        has_format_1 = any(entry.search is None for entry in self._answers.values())
        self._old_keys = (
            Format1Keys(problem, X, choices) if has_format_1 and not needs_work else None
        )

    def recall(self, requests: list[Request]) -> dict[Job, Outcome]:
        """The recorded outcomes among `requests`. Those of the others may then be stored."""
        keys = [self._keys.key(request, self._waypoints(request)) for request in requests]
        self._check_searches(set(keys))
        outcomes = {}
        for request, key in zip(requests, keys, strict=True):
            entry = self._answers.get(key)
            if entry is None and self._old_keys:
                entry = self._answers.get(
                    self._old_keys.key(request, self._waypoints(request)) or ""
                )
            if entry is None:
                self._pending[request.job] = key, request
            else:
                outcomes[request.job] = outcome_from_json(entry.outcome)
        if self._search is None and outcomes:
            self._continue_search(keys)
        return outcomes

    def store(self, outcomes: Mapping[Job, Outcome]) -> None:
        """Commit the outcomes of requests that `recall` did not answer."""
        if not outcomes:
            return
        if self._search is None:
            self._search = self._journal.add_search(self._keys.problem, self._variables)
        entries = [self._entry(*self._pending[job], outcome) for job, outcome in outcomes.items()]
        self._journal.add_entries(entries)
        for entry in entries:
            self._admit(entry, checked=True)

    def _entry(self, key: str, request: Request, outcome: Outcome) -> Entry:
        params = request.params
        if request.rounds and (curve := outcome.curve):
            params = params | {request.rounds.parameter: curve.rounds[listed_position(curve)]}
        return Entry(
            key=key,
            outcome=outcome_to_json(outcome),
            search=self._search,
            params=json.dumps(readable(params)),
            split=int(request.job.split),
            n_train_samples=len(request.split.train),
            finished_at=time(),
            request=self._codec.to_json(request) if self._keys.needs_check(request) else None,
        )

    def _admit(self, entry: Entry, *, checked: bool) -> None:
        if json.loads(entry.outcome)["error"] is not None:
            return  # the machine may have been at fault, so a failure is tried again
        if checked or entry.request is None or entry.search is None:
            self._answers.setdefault(entry.key, entry)
        else:
            self._unchecked[entry.search].setdefault(entry.key, entry)

    def _continue_search(self, keys: list[str]) -> None:
        """Take the number of a search that answered, unless it has yet to pass a check."""
        searches = {self._answers[key].search for key in keys if key in self._answers}
        self._search = max(filter(None, searches - self._suspects), default=None)

    def _check_searches(self, keys: set[str]) -> None:
        """Check the searches that could answer some of `keys`: the fullest and newest first."""
        n_set_aside = 0
        while missing := {key for key in keys if key not in self._answers}:
            offers = [(len(each.keys() & missing), n) for n, each in self._unchecked.items()]
            n_answers, search = max(offers, default=(0, 0))
            if not n_answers:
                break
            entries = self._unchecked.pop(search)
            if self._passes(search, entries.values(), keys):
                self._answers = entries | self._answers
                self._search, self._may_warn = self._search or search, False
            else:
                n_set_aside += len(entries)
        if n_set_aside and self._may_warn:
            self._may_warn = False
            warnings.warn(
                f"{n_set_aside} evaluations in the journal {self._journal.path} are set aside, "
                "because repeating some of them gave other scores. Something that your code reads "
                "has changed, such as a variable, a file or an environment variable. They stay in "
                "the file, and the search fits afresh and records its results beside them.",
                stacklevel=2,
            )

    def _passes(self, search: int, entries: Iterable[Entry], wanted: set[str]) -> bool:
        recorded = []
        for entry in entries:
            if request := self._codec.from_json(entry.request or ""):
                values = [(n, self._keys.digest(v)) for n, v in request.params.items()]
                candidate = request.job.row, *values
                outcome = outcome_from_json(entry.outcome)
                marks = entry.key in wanted, entry.key in self._disputed
                recorded.append(Recorded(request, outcome, candidate, *marks))
        before = self._keys.variables()
        experiment = Experiment(choose_sample(recorded), self._repeat)
        then, after = self._journal.variables(search), self._keys.variables()
        # A variable that the repeats themselves change is a log or a counter.
        if any(
            then.get(name, value) != value == before.get(name) == after.get(name)
            for name, value in self._variables.items()
        ):
            return (
                experiment.agrees_exactly()
                and Experiment(
                    choose_sample(recorded, every_candidate=True), self._repeat
                ).agrees_exactly()
            )
        return experiment.agrees_within_noise()


def _disputed_keys(searches: Iterable[Mapping[str, Entry]]) -> set[str]:
    """Those for which two searches have recorded different test scores."""
    scores = defaultdict(set)
    for entries in searches:
        for key, entry in entries.items():
            scores[key].add(repr(outcome_from_json(entry.outcome).test))
    return {key for key, found in scores.items() if len(found) > 1}
