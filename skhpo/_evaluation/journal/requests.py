"""Record a request so that a later run can repeat it, even before its strategy asks for it."""

import json
from ast import literal_eval
from dataclasses import asdict
from functools import cache

from skhpo._evaluation.jobs import Request, Rounds, Split
from skhpo._evaluation.journal.keys import Keys
from skhpo._evaluation.journal.store import Journal
from skhpo._results.outcome import Job

LONGEST_LITERAL = 1000  # characters


class RequestCodec:
    """A parameter's value is recorded as its digest, with its `repr` for a value not listed."""

    def __init__(self, journal: Journal, keys: Keys) -> None:
        self._journal, self._keys = journal, keys
        self._stored_rows: set[str] = set()
        self._split = cache(self._read_split)

    def to_json(self, request: Request) -> str:
        split, digest = request.split, self._keys.digest
        for rows in (split.train, split.test):
            if digest(rows) not in self._stored_rows:
                self._journal.add_split_rows(digest(rows), rows)
                self._stored_rows.add(digest(rows))
        seeds = int(split.seed), bool(split.overrides_seeds), bool(split.varies_seeds)
        params = {n: (digest(v), repr(v)[:LONGEST_LITERAL]) for n, v in request.params.items()}
        fields = {
            "job": request.job,
            "params": params,
            "split": (digest(split.train), digest(split.test), *seeds),
            "rounds": request.rounds and asdict(request.rounds),
            "earlier_sizes": request.earlier_sizes,
            "sharing": request.sharing,
        }
        return json.dumps(fields, default=int)

    def from_json(self, text: str) -> Request | None:
        """None for a path's, or if a value is neither a literal nor known to this search."""
        fields, params = json.loads(text), {}
        if fields.get("sharing") == "always":
            return None
        for name, (digest, literal) in fields["params"].items():
            try:
                if digest not in self._keys.values:
                    self._keys.digest(literal_eval(literal))
                params[name] = self._keys.values[digest]
            except KeyError, SyntaxError, ValueError:
                return None
        if rounds := fields["rounds"]:
            rounds = Rounds(**rounds | {"ladder": tuple(rounds["ladder"])})
        job, split = Job(*fields["job"]), self._split(*fields["split"])
        return Request(job, params, split, rounds, earlier_sizes=tuple(fields["earlier_sizes"]))

    def _read_split(self, train: str, test: str, seed: int, overrides: bool, varies: bool) -> Split:
        rows = self._journal.split_rows
        return Split(rows(train), rows(test), seed, overrides, varies)
