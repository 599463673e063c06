"""Keep a search's rows in its journal, for `warm_start` in another process.

The journal's evaluations will not do: they do not say which search asked for them, or in which
order, and they include fits that idle workers ran ahead.
"""

import json
from ast import literal_eval
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from time import perf_counter
from typing import Any

import numpy as np

from skhpo._evaluation.journal.entries import outcome_from_json, outcome_to_json, readable
from skhpo._evaluation.journal.fingerprint import Fingerprint
from skhpo._evaluation.journal.requests import LONGEST_LITERAL
from skhpo._evaluation.journal.store import Journal
from skhpo._results.outcome import Job
from skhpo._results.record import Record, Row
from skhpo._space.identity import BuiltParams

TIME_SHARE = 0.02  # of a search, at most this much goes into writing its rows as it runs


class History:
    """The rows of the latest search of one `problem` on one set of `data`.

    Both are digests, and so is `course`, which tells this search from others of the problem. Until
    a search has finished, the rows that it began with are kept too. Run again, it begins with those
    once more, and so takes the same course as if it had never been stopped.
    """

    def __init__(self, journal: Journal, problem: str, data: str, course: str) -> None:
        self._journal, self._problem, self._data, self._course = journal, problem, data, course
        self._due = 0.0
        self._written: dict[int, tuple[Any, Any]] = {}  # by id; holding the value keeps its id

    def begin(self, record: Record) -> None:
        self._record, self._beginning = record, {self._course: self._content(record)}

    @contextmanager
    def saving(self) -> Iterator[None]:
        """Write the rows at the end of the search, however it ends."""
        try:
            yield
            self._beginning = {}
        finally:
            self._save()

    def save_if_due(self) -> None:
        if (start := perf_counter()) >= self._due:
            self._save()
            self._due = start + (perf_counter() - start) / TIME_SHARE

    def _save(self) -> None:
        if latest := self._content(self._record):
            text = json.dumps({"latest": latest, "unfinished": self._beginning}, default=readable)
            self._journal.set_history(self._problem, self._data, text)

    def _content(self, record: Record) -> dict[str, Any] | None:
        if (record := record.started(record.objective)).failed.all():
            return None
        rows = [
            {
                "params": self._write(row.params),
                "sources": {
                    n: self._write(s) for n, s in getattr(row.params, "sources", {}).items()
                },
                "rounds": (row.rounds_parameter, row.ladder),
            }
            for row in record.rows
        ]
        outcomes = [(*job, outcome_to_json(outcome)) for job, outcome in record.outcomes.items()]
        return {"metrics": record.metrics, "rows": rows, "outcomes": outcomes}

    def load(
        self, like: Record, listed: Iterable[Any], build: Callable[[dict[str, Any]], Iterable[Any]]
    ) -> Record | None:
        """Objects are sought among those `listed`, and those that `build` makes of arguments."""
        histories = self._journal.histories(self._problem)
        if histories and self._data not in histories:
            raise ValueError(
                f"warm_start=True continues the search in the journal {self._journal.path}, but "
                "that had other data, other splits or another random_state. Pass the same ones, "
                "or set warm_start=False to start afresh."
            )
        stored = json.loads(histories.get(self._data, "null"))
        if not (content := stored and stored["unfinished"].get(self._course, stored["latest"])):
            return None
        known, rows = _by_digest(listed), []
        for row in content["rows"]:
            sources = {name: _read(values, known) for name, values in row["sources"].items()}
            arguments = {label: value for each in sources.values() for label, value in each.items()}
            built = _by_digest(build(arguments)) if arguments else {}
            params = BuiltParams(_read(row["params"], known | built))
            params.sources = sources
            name, ladder = row["rounds"]
            rows.append(Row(params, rounds_parameter=name, ladder=tuple(ladder)))
        record = Record(like.n_splits, like.alternatives, time_ordered=like.time_ordered)
        record.metrics = content["metrics"]
        record.fill(
            rows, {Job(r, s): outcome_from_json(text) for r, s, text in content["outcomes"]}
        )
        return record

    def _write(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return {name: self._write_value(value) for name, value in values.items()}

    def _write_value(self, value: Any) -> Any:
        """A plain value as it is, and any other as its digest and its `repr`."""
        value = value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value
        if value is None or type(value) in (bool, int, float, str):
            return value
        if id(value) not in self._written:
            self._written[id(value)] = value, (_digest(value), repr(value)[:LONGEST_LITERAL])
        return self._written[id(value)][1]


def _read(values: dict[str, Any], known: dict[str, Any]) -> dict[str, Any]:
    return {n: _find(v[0], v[1], known) if isinstance(v, list) else v for n, v in values.items()}


def _find(digest: str, text: str, known: dict[str, Any]) -> Any:
    """An object that the space no longer offers comes back as its `repr`."""
    if digest in known:
        return known[digest]
    with suppress(SyntaxError, ValueError):
        return literal_eval(text)
    return text


def _by_digest(values: Iterable[Any]) -> dict[str, Any]:
    """Without those that cannot be told apart, such as closures over different numbers."""
    found: dict[str, Any] = {}
    unclear = set()
    for value in values:
        fingerprint = Fingerprint.of(value)
        digest = fingerprint.digest.hex()
        if found.setdefault(digest, value) is not value and fingerprint.variables:
            unclear.add(digest)
    return {digest: value for digest, value in found.items() if digest not in unclear}


def _digest(value: Any) -> str:
    return Fingerprint.of(value).digest.hex()
