"""Give every candidate the same learner seeds."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock
from typing import Any
from zlib import crc32

import numpy as np

SEED_LIMIT = 2**31 - 1  # LightGBM takes no more

_lock = Lock()
_saved_states: list[Any] = []


def is_seed(name: str) -> bool:
    return name == "random_state" or name.endswith("__random_state")


def shuffles(value: Any) -> bool:
    """Whether `value` is a splitter whose splits depend on its `random_state`."""
    return (
        hasattr(value, "get_n_splits")
        and hasattr(value, "random_state")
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
        if is_seed(name) and (override or value is None):
            seeds[name] = _seed_for(prefix + name, seed)
        elif shuffles(value) and (override or value.random_state is None):
            value.random_state = _seed_for(prefix + name, seed)
    if seeds:
        estimator.set_params(**seeds)


@contextmanager
def global_seed(seed: int | None, prefix: str = "") -> Iterator[None]:
    """Seed NumPy's global generator, and restore it when the last thread is done with it.

    Some steps have no parameter for their seed, such as `SelectKBest(mutual_info_classif)`.
    """
    if seed is None:
        yield
        return
    with _lock:
        _saved_states.append(None if _saved_states else np.random.get_state())  # noqa: NPY002
        np.random.seed(_seed_for(prefix, seed))  # noqa: NPY002
    try:
        yield
    finally:
        with _lock:
            if (state := _saved_states.pop()) is not None:
                np.random.set_state(state)  # noqa: NPY002


def _seed_for(name: str, seed: int) -> int:
    return crc32(name.encode(), seed) % SEED_LIMIT
