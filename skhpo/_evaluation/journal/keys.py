"""A journal entry's key: a digest of everything that is known to determine its score."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import astuple
from hashlib import sha256
from typing import Any, NamedTuple
from uuid import uuid4

import numpy as np
import scipy
import sklearn

from skhpo._evaluation.jobs import Problem, Request
from skhpo._evaluation.journal.fingerprint import Fingerprint
from skhpo._sklearn import calls_score_method

# Raise this when a change to skhpo changes an outcome: earlier entries then no longer answer.
# Entries of format 1 do not depend on it; `format_1.py` says which of them still answer.
SCORES_VERSION = 1
SETTINGS_THAT_CHANGE_SCORES = ("assume_finite", "enable_metadata_routing", "transform_output")


def problem_parts(problem: Problem, X: Any) -> list[Any]:
    """What all evaluations of a search have in common. Format 1 depends on this very list."""
    config = sklearn.get_config()
    return [
        problem.estimator,
        X,
        problem.y,
        (problem.fit_params, problem.score_params),
        # The default scorer adds nothing to the estimator, but holds the user's own copy.
        None if calls_score_method(problem.scorer) else problem.scorer,
        (problem.score_train, [config[name] for name in SETTINGS_THAT_CHANGE_SCORES]),
        [package.__version__ for package in (np, scipy, sklearn)],
    ]


class Known(NamedTuple):
    value: Any  # holding it keeps its id from being used again
    digest: str
    needs_check: bool


class Keys:
    """The keys of one search. Each object is fingerprinted once."""

    def __init__(self, problem: Problem, X: Any, choices: Iterable[tuple[str, Any]]) -> None:
        self._known: dict[int, Known] = {}
        self._this_search = uuid4().hex
        self._lookalikes: Counter[str] = Counter()
        self.values: dict[str, Any] = {}  # by digest
        parts = [self._know(part) for part in problem_parts(problem, X)]
        self.problem = _digest(SCORES_VERSION, [part.digest for part in parts])
        self._problem_needs_check = any(part.needs_check for part in parts)
        for _, choice in choices:
            self._know(choice)

    def key(self, request: Request, waypoints: tuple[int, ...] | None) -> str:
        split = request.split
        return _digest(
            self.problem,
            (self.digest(split.train), self.digest(split.test)),
            (int(split.seed), split.overrides_seeds, split.varies_seeds),
            (waypoints, request.rounds and astuple(request.rounds)),
            [(name, self.digest(request.params[name])) for name in sorted(request.params)],
            *self._inexactness(request),
        )

    def digest(self, value: Any) -> str:
        return self._know(value).digest

    def needs_check(self, request: Request) -> bool:
        """Whether an equal key leaves it open that the score has changed."""
        values = request.params.values()
        return self._problem_needs_check or any(self._know(v).needs_check for v in values)

    def variables(self) -> dict[str, str]:
        """Digests of the present values of the variables that the user's code can see."""
        digests = {}
        for known in self._known.values():
            waiting = Fingerprint.of(known.value).variables if known.needs_check else {}
            seen = set(waiting)
            while waiting:
                name, value = waiting.popitem()
                fingerprint = Fingerprint.of(value)
                if not isinstance(value, np.random.Generator | np.random.RandomState):
                    digests[f"{known.digest[:8]} {name}"] = fingerprint.digest.hex()[:16]
                waiting |= {n: v for n, v in fingerprint.variables.items() if n not in seen}
                seen.update(waiting)
        return digests

    def _inexactness(self, request: Request) -> list[str]:
        """A path's score answers only for a path.

        Its last digits depend on the path's other values, so that a repeat could not check it.
        Where it would need a check, it therefore answers in no later search.
        """
        if request.sharing != "always":
            return []
        return ["path", self._this_search] if self.needs_check(request) else ["path"]

    def _know(self, value: Any) -> Known:
        if id(value) not in self._known:
            fingerprint = Fingerprint.of(value)
            digest = fingerprint.digest.hex()
            if fingerprint.needs_check:  # two choices may differ only in what the digest misses
                self._lookalikes[digest] += 1
                digest = _digest(digest, self._lookalikes[digest])
            self._known[id(value)] = Known(value, digest, fingerprint.needs_check)
            self.values[digest] = value
        return self._known[id(value)]


def _digest(*parts: Any) -> str:
    return sha256(repr(parts).encode()).hexdigest()
