"""The keys of journals of format 1, for the evaluations whose recorded score is still right."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from hashlib import sha256
from typing import Any

import numpy as np

from skhpo._evaluation.jobs import Problem, Request
from skhpo._evaluation.journal.fingerprint import Fingerprint
from skhpo._evaluation.journal.keys import problem_parts

EXACT_FLOATS = 2**53  # larger integers may be equal as floats


class Format1Fingerprint(Fingerprint):
    """Format 1 checked nothing, so where `needs_check` is set, its entries cannot be trusted."""

    def __init__(self) -> None:
        super().__init__()
        self.booster_seeds: list[Any] = []

    def _attrs(self, attrs: dict[Any, Any]) -> None:
        """Left out; only the user's own code would read them."""

    def _arrow_column(self, column: Any) -> None:
        if column.dtype.kind in "iu" and column.hasnans:  # pandas hashes these as floats
            self.needs_check |= any(abs(value) >= EXACT_FLOATS for value in column.dropna())
        self._extension_column(column)

    def _state(self, value: Any, state: dict[str, Any]) -> dict[str, Any]:
        package = type(value).__module__.partition(".")[0] if hasattr(value, "get_params") else ""
        if package in ("lightgbm", "xgboost"):
            self.booster_seeds.append(state.get("random_state"))
        elif package == "catboost":
            params = value.get_params()
            # Its other name for the seed was never overridden, and neither was filled in.
            self.needs_check |= params.get("random_state", params.get("random_seed")) is None
            self.booster_seeds.append(params.get("random_state", "random_seed"))
        return state


class Format1Keys:
    def __init__(self, problem: Problem, X: Any, choices: Iterable[tuple[str, Any]]) -> None:
        self._parts = [Format1Fingerprint.of(part) for part in problem_parts(problem, X)]
        self._known: dict[Hashable, tuple[Any, Format1Fingerprint]] = {}
        forms = defaultdict(set)
        for name, choice in choices:
            self._fingerprint(choice)
            forms[name, _identity(choice)].add(Format1Fingerprint.of(choice).digest)
        # Such choices shared one key, and the score under it may be that of either.
        self._confused = {choice for choice, digests in forms.items() if len(digests) > 1}

    def key(self, request: Request, waypoints: tuple[int, ...] | None) -> str | None:
        """None where an entry of format 1 must not answer."""
        split, params = request.split, dict(sorted(request.params.items()))
        values = [self._fingerprint(value) for value in params.values()]
        parts = [*self._parts, *values]
        if (
            request.rounds
            or any(part.needs_check for part in parts)
            or any((name, _identity(value)) in self._confused for name, value in params.items())
            or _is_seeded_otherwise(request, [s for part in parts for s in part.booster_seeds])
        ):
            return None
        digest = sha256(b"".join(part.digest for part in self._parts))
        digest.update(self._fingerprint(split.train).digest + self._fingerprint(split.test).digest)
        digest.update(repr((split.seed, split.overrides_seeds, waypoints)).encode())
        for name, value in zip(params, values, strict=True):
            digest.update(repr(name).encode() + value.digest)
        return digest.hexdigest()

    def _fingerprint(self, value: Any) -> Format1Fingerprint:
        """That of the first value with the same identity."""
        identity = _identity(value)
        if identity not in self._known:
            self._known[identity] = value, Format1Fingerprint.of(value)
        return self._known[identity][1]


def _is_seeded_otherwise(request: Request, booster_seeds: list[Any]) -> bool:
    """Format 1 always seeded an unseeded booster, which now keeps its library's own default."""
    if request.split.overrides_seeds:
        return "random_seed" in booster_seeds
    chosen = [value for name, value in request.params.items() if name.endswith("random_state")]
    unseeded = any(seed is None for seed in (*booster_seeds, *chosen))
    return bool(booster_seeds) and unseeded and not request.split.varies_seeds


def _identity(value: Any) -> Hashable:
    """Format 1 took NumPy's scalars for Python's, and ignored the order of a dict."""
    value = value.item() if isinstance(value, np.generic) else value
    kind: Any = type(value)
    if kind in (tuple, list):
        return kind, tuple(map(_identity, value))
    if kind is dict:
        return kind, frozenset((key, _identity(item)) for key, item in value.items())
    return kind, repr(value) if kind in (type(None), bool, int, float, str, bytes) else id(value)
