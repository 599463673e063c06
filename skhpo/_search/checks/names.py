"""Catch a wrong parameter name before any fit.

The estimator's `set_params` is the judge, since `get_params` need not list all that it accepts:
CatBoost lists only what was set, and skorch hands `module__width` on to the network.
"""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from inspect import signature
from itertools import product
from typing import Any

from skhpo._checks import suggest_name
from skhpo._evaluation.sharing.steps import Step
from skhpo._space import Dimension

# The difflib ratio from which an accepted name is taken for a slip. Chosen so that "lerning_rate"
# counts, and LightGBM's valid but unlisted "colsample_bynode" beside "colsample_bytree" does not.
SLIP_SIMILARITY = 0.85


def check_names(
    estimator: Any, alternatives: Sequence[Mapping[str, Dimension]], *, constrained: bool
) -> None:
    """Each name must suit every estimator that it can meet, or one where some are ruled out."""
    listed = estimator.get_params()
    for alternative in alternatives:
        example = {name: dimension.value_at(0.5) for name, dimension in alternative.items()}
        for name, dimension in alternative.items():
            faults = [
                _fault(estimator, parts, name, example)
                for parts in searched_parts(name, alternative)
                if parts or name not in listed
            ]
            if any(faults) and (all(faults) or not (constrained or dimension.when)):
                hint = " Use a list of dicts, or when=, to set it only where it applies."
                raise ValueError(next(filter(None, faults)) + ("" if all(faults) else hint))


def searched_parts(name: str, alternative: Mapping[str, Dimension]) -> Iterator[dict[str, Any]]:
    """Each combination of the searched values, such as pipeline steps, that `name` is set on."""
    parts = {
        other: dimension.choices or [dimension.value_at(0.5)]
        for other, dimension in alternative.items()
        if name.startswith(f"{other}__") or (other != name and _holds_steps(other, dimension, name))
    }
    return (dict(zip(parts, values, strict=True)) for values in product(*parts.values()))


def configured(estimator: Any, params: Mapping[str, Any]) -> Any:
    """A clone with these parameters."""
    return Step((), estimator, dict(params)).build()


def _holds_steps(other: str, dimension: Dimension, name: str) -> bool:
    """Whether `other` is a list of (step, estimator) pairs, and `name` lies in one of the steps."""
    prefix = "".join(other.rpartition("__")[:2])
    return any(
        isinstance(pair, tuple) and len(pair) > 1 and f"{name}__".startswith(f"{prefix}{pair[0]}__")
        for choice in dimension.choices or ()
        if isinstance(choice, list)
        for pair in choice
    )


def _fault(estimator: Any, parts: dict[str, Any], name: str, example: dict[str, Any]) -> str | None:
    """Why `name` cannot be set on the estimator with these `parts`; None if it can."""
    if _refusal(estimator, parts):
        return None  # the fault of a part's own name, which is checked in its turn
    listed = configured(estimator, parts).get_params()
    if name in listed:
        return None
    path = name.rpartition("__")[0]
    owner = listed.get(path, estimator)
    refusal = _refusal(estimator, parts | {name: example[name]})
    # Some estimators accept a name only together with others.
    if not refusal or not _refusal(estimator, example | parts):
        _warn_of_a_slip(owner, name)
        return None
    if not hasattr(owner, "get_params"):
        return f"Invalid parameter {name!r}: {path!r} may be {owner!r}, which has none."
    problem = f"Invalid parameter {name!r} for estimator {type(owner).__name__}."
    # scikit-learn's own refusal would only repeat ours; another may be about the value.
    reason = "" if "Invalid parameter" in refusal else f" set_params raised {refusal}"
    return f"{problem} {suggest_name(name, listed)}{reason}"


def _refusal(estimator: Any, params: Mapping[str, Any]) -> str | None:
    try:
        configured(estimator, params)
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return None


def _warn_of_a_slip(owner: Any, name: str) -> None:
    if isinstance(owner, type) or not hasattr(owner, "get_params"):
        return
    leaf = name.rpartition("__")[2]
    known = [*owner.get_params(), *signature(type(owner).__init__).parameters]
    if leaf not in known and (near := get_close_matches(leaf, known, 1, SLIP_SIMILARITY)):
        warnings.warn(
            f"{type(owner).__name__} accepts any parameter name, but {name!r} looks like a "
            f"slip for {name.removesuffix(leaf) + near[0]!r}.",
            stacklevel=2,
        )
