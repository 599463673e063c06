"""A journal entry's key: a digest of everything that determines its score."""

from collections.abc import Hashable, Iterable
from hashlib import sha256
from typing import Any

import numpy as np
import scipy
import sklearn

from skhpo._evaluation.jobs import Problem, Request
from skhpo._evaluation.journal.fingerprint import fingerprint
from skhpo._sklearn import calls_score_method
from skhpo._space.identity import identity

SETTINGS_THAT_CHANGE_SCORES = ("assume_finite", "enable_metadata_routing", "transform_output")


class JournalKeys:
    """Each part is fingerprinted once per `fit`."""

    def __init__(self, problem: Problem, X: Any, choices: Iterable[tuple[str, Any]]) -> None:
        config = sklearn.get_config()
        parts = {
            "estimator": problem.estimator,
            "X": X,
            "y": problem.y,
            "the arguments of fit": (problem.fit_params, problem.score_params),
            # The default scorer adds nothing to the estimator, but holds the user's own copy.
            "scoring": None if calls_score_method(problem.scorer) else problem.scorer,
            "settings": (problem.score_train, [config[n] for n in SETTINGS_THAT_CHANGE_SCORES]),
            "versions": [package.__version__ for package in (np, scipy, sklearn)],
        }
        self._search = b"".join(fingerprint(value, name) for name, value in parts.items())
        self._known: dict[Hashable, tuple[Any, bytes]] = {}
        for name, choice in choices:  # so that none is refused after hours of fitting
            self._once(choice, name)

    def key(self, request: Request, waypoints: tuple[int, ...] | None) -> str:
        split = request.split
        digest = sha256(self._search)
        digest.update(self._once(split.train, "a split") + self._once(split.test, "a split"))
        digest.update(repr((split.seed, split.overrides_seeds, waypoints)).encode())
        for name in sorted(request.params):
            digest.update(repr(name).encode() + self._once(request.params[name], name))
        return digest.hexdigest()

    def _once(self, value: Any, name: str) -> bytes:
        key = identity(value)
        if key not in self._known:
            self._known[key] = value, fingerprint(value, name)  # holding `value` keeps its id
        return self._known[key][1]
