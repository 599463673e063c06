"""Give every candidate the same learner seeds."""

from typing import Any
from zlib import crc32

SEED_LIMIT = 2**31 - 1  # LightGBM takes no more


def seed_names(estimator: Any) -> list[str]:
    """The names of the estimator's `random_state` parameters, at any depth."""
    return [name for name in estimator.get_params() if _is_seed(name)]


def is_unseeded_splitter(value: Any) -> bool:
    return (
        hasattr(value, "get_n_splits")
        and getattr(value, "random_state", 0) is None
        and getattr(value, "shuffle", True)
    )


def set_seeds(
    estimator: Any, params: dict[str, Any], seed: int, *, override: bool = False, prefix: str = ""
) -> None:
    """Seed each `random_state` among `params` that is None, or with `override` every one.

    A seed follows from the parameter's full name (`prefix` leads to `estimator`), so that two
    like members of an ensemble do not become copies of each other.
    """
    seeds = {}
    for name, value in params.items():
        if _is_seed(name) and (override or value is None):
            seeds[name] = _seed_for(prefix + name, seed)
        elif is_unseeded_splitter(value):
            value.random_state = _seed_for(prefix + name, seed)
    if seeds:
        estimator.set_params(**seeds)


def _is_seed(name: str) -> bool:
    return name == "random_state" or name.endswith("__random_state")


def _seed_for(name: str, seed: int) -> int:
    return crc32(name.encode(), seed) % SEED_LIMIT
