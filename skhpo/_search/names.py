"""Catch a wrong parameter name before any fit."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from inspect import Parameter, signature
from typing import Any

from skhpo._checks import suggest_name
from skhpo._space import Dimension

# Boosters have many legitimate names that `get_params` lacks, so only a very near one is a slip.
SLIP_SIMILARITY = 0.85


def check_names(
    estimator: Any, alternatives: Sequence[Mapping[str, Dimension]], *, constrained: bool
) -> None:
    """Each name must suit every estimator that it can meet, or one where some are ruled out."""
    known: dict[int, dict[str, Any]] = {}
    for alternative in alternatives:
        for name, dimension in alternative.items():
            faults = [
                _fault(name, prefix, owner, known)
                for prefix, owner in _owners(name, estimator, alternative)
            ]
            if any(faults) and (all(faults) or not (constrained or dimension.when)):
                hint = " Use a list of dicts, or when=, to set it only where it applies."
                raise ValueError(next(filter(None, faults)) + ("" if all(faults) else hint))


def _owners(
    name: str, estimator: Any, alternative: Mapping[str, Dimension]
) -> Iterator[tuple[str, Any]]:
    """The estimators that `name` is set on, each with the prefix that leads to it."""
    parents = [other for other in alternative if name.startswith(f"{other}__")]
    if parents:
        parent = max(parents, key=len)
        yield from ((f"{parent}__", choice) for choice in alternative[parent].choices or ())
        return
    # A searched list of (name, estimator) pairs, such as `steps`, brings names of its own.
    for other, dimension in alternative.items():
        prefix = other[: other.rfind("__") + 2] if "__" in other else ""
        part = name.removeprefix(prefix).partition("__")[0]
        if name.startswith(prefix) and any(_lists(c, part) for c in dimension.choices or ()):
            return
    yield "", estimator


def _lists(choice: Any, part: str) -> bool:
    return isinstance(choice, list) and any(
        isinstance(item, tuple) and len(item) > 1 and isinstance(item[0], str) and item[0] == part
        for item in choice
    )


def _fault(name: str, prefix: str, owner: Any, known: dict[int, dict[str, Any]]) -> str | None:
    if not hasattr(owner, "get_params"):
        return f"Invalid parameter {name!r}: {prefix[:-2]!r} may be {owner!r}, which has none."
    if id(owner) not in known:
        known[id(owner)] = owner.get_params()
    params, own_name = known[id(owner)], name.removeprefix(prefix)
    if own_name in params:
        return None
    path, _, leaf = own_name.rpartition("__")
    holder: Any = params.get(path) if path else owner
    if hasattr(holder, "get_params") and _takes_any_keyword(holder):
        if near := get_close_matches(leaf, holder.get_params(), 1, SLIP_SIMILARITY):
            warnings.warn(
                f"{type(holder).__name__} accepts any parameter name, but {name!r} looks like a "
                f"slip for {name.removesuffix(leaf) + near[0]!r}.",
                stacklevel=2,
            )
        return None
    advice = suggest_name(name, [prefix + valid for valid in params])
    return f"Invalid parameter {name!r} for estimator {type(owner).__name__}. {advice}"


def _takes_any_keyword(estimator: Any) -> bool:
    parameters = signature(type(estimator).__init__).parameters.values()
    return any(parameter.kind is Parameter.VAR_KEYWORD for parameter in parameters)
