"""Checks of options outside estimators, where scikit-learn's validation does not reach."""

from collections.abc import Collection
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any


def check_count(value: Any, name: str, minimum: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise ValueError(f"{name} must be an integer of at least {minimum}; got {value!r}.")


def check_confidence(confidence: Any) -> None:
    if not isinstance(confidence, Real) or not 0 < float(confidence) < 1:
        raise ValueError(f"confidence must lie between 0 and 1, such as 0.95; got {confidence!r}.")


def suggest_name(name: Any, known: Collection[str]) -> str:
    """Advice for a name that is not `known`: the likeliest one, or else all of them."""
    leaf = str(name).rpartition("__")[2]
    prefixed = [each for each in known if each.endswith(f"__{leaf}")]
    near = get_close_matches(str(name), prefixed or known, 1, 0 if prefixed else 0.6)
    if near:
        return f"Did you mean {near[0]!r}?"
    return f"Choose among {sorted(known)}." if known else "There are no parameters."
