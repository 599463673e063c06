"""When two parameter values are the same, without asking them for a hash or a truth value."""

from collections.abc import Callable, Hashable, Sequence
from inspect import isclass, isroutine
from numbers import Real
from typing import Any

import joblib
import numpy as np

_PLAIN_TYPES = frozenset({type(None), bool, int, float, str, bytes})


class BuiltParams(dict[str, Any]):
    """Parameters that remember, for each derived one, the labelled values that it came from."""

    sources: dict[str, dict[str, Any]]


def is_number(value: Any) -> bool:
    return isinstance(value, (float, int, Real)) and not isinstance(value, bool)  # `Real` is slow


def identity(value: Any, of_object: Callable[[Any], Hashable] = id) -> Hashable:
    """Equal for equal plain values and containers of them; `1`, `1.0` and `True` differ.

    Any other object is the same only as itself.
    """
    if isinstance(value, np.generic):
        value = value.item()
    kind: Any = type(value)
    if kind in _PLAIN_TYPES:
        return kind, value if value == value else "nan"
    if kind in (tuple, list):
        return kind, tuple(identity(item, of_object) for item in value)
    if kind is dict or isinstance(value, BuiltParams):
        return dict, frozenset((key, identity(item, of_object)) for key, item in value.items())
    return kind, of_object(value)


def strict_identity(value: Any) -> Hashable:
    """Like `identity`, but equal only where an estimator cannot tell the values apart.

    It may go by the order of a dict's keys, and `np.float64(0.1)` promotes float32 data where
    `0.1` does not.
    """
    kind: Any = type(value)
    if kind in (tuple, list, dict):
        return kind, tuple(map(strict_identity, value.items() if kind is dict else value))
    return kind, repr(value) if isinstance(value, float) else identity(value)


def content(value: Any) -> Hashable:
    """Like `identity`, but an object is also the same as its copies and clones."""
    return identity(value, _object_content)


def _object_content(value: Any) -> Hashable:
    if isclass(value) or isroutine(value):
        return id(value)
    if type(value).__module__.startswith(f"{__package__}."):  # it may hold a lambda
        return value  # type: ignore[no-any-return]
    if hasattr(value, "get_params"):
        return content(value.get_params(deep=False))
    return str(joblib.hash(value))


def find(value: Any, choices: Sequence[Any]) -> list[int]:
    """The indices of the choices that `value` names, by the strictest test that finds any."""
    for token in (identity, _as_number, content):
        wanted = token(value)
        if found := [i for i, choice in enumerate(choices) if token(choice) == wanted]:
            return found
    return []


def _as_number(value: Any) -> Hashable:
    return float(value) if is_number(value) else identity(value)
