"""Give every candidate the same learner seeds."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from zlib import crc32

import numpy as np

from skhpo._evaluation.thread_generator import default_generator
from skhpo._learners import learner_of, parts_of

SEED_LIMIT = 2**31 - 1  # LightGBM takes no more

# Modules whose background threads run none of the user's code.
SERVICE_THREADS = (
    "IPython.",
    "_pydev",
    "concurrent.futures.process",
    "debugpy.",
    "ipykernel.",
    "joblib.externals.loky.",
    "multiprocessing.queues",
    "pydevd",
    "skhpo._evaluation.workers.processes",
    "tqdm.",
)


def is_seed(name: str) -> bool:
    return name == "random_state" or name.endswith("__random_state")


def shuffles(value: Any) -> bool:
    """Whether `value` is a splitter whose splits depend on its `random_state`."""
    return (
        hasattr(value, "get_n_splits")
        and hasattr(value, "random_state")
        and getattr(value, "shuffle", True)
    )


def seeds_of(estimator: Any, params: dict[str, Any]) -> dict[str, Any]:
    """The value of each seed parameter, by its name. `params` are the estimator's deep ones."""
    seeds = {name: value for name, value in params.items() if is_seed(name)}
    for prefix, part in parts_of(estimator, params).items():
        seeds |= {prefix + n: value for n, value in learner_of(part).unlisted_seed(part).items()}
    return seeds


def set_seeds(
    estimator: Any, params: dict[str, Any], seed: int, prefix: str, *, override: bool, vary: bool
) -> None:
    """Seed each seed parameter that is None, or with `override` every one.

    Where None stands for a fixed seed, it stays unless seeds are to `vary` between splits.
    A seed follows from the parameter's full name (`prefix` leads to `estimator`), so that two
    like members of an ensemble do not become copies of each other.
    """
    seeds = {}
    for name, value in seeds_of(estimator, params).items():
        is_fixed = learner_of(params.get(name.rpartition("__")[0], estimator)).has_fixed_seed
        if override or (value is None and (vary or not is_fixed)):
            seeds[name] = _seed_for(prefix + name, seed)
    if seeds:
        estimator.set_params(**seeds)
    for name, value in params.items():
        if shuffles(value) and (override or value.random_state is None):
            value.random_state = _seed_for(prefix + name, seed)


@contextmanager
def global_seed(seed: int | None, prefix: str = "") -> Iterator[None]:
    """Seed the steps that have no parameter for it, such as `SelectKBest(mutual_info_classif)`.

    They draw from NumPy's global generator. Seeding and restoring it would make any other thread
    draw the same numbers again and again, so that is done only where there is none.
    """
    if seed is None:
        yield
    elif all(map(_is_harmless, threading.enumerate())):
        state = np.random.get_state()  # noqa: NPY002
        np.random.seed(_seed_for(prefix, seed))  # noqa: NPY002
        try:
            yield
        finally:
            np.random.set_state(state)  # noqa: NPY002
    else:
        with default_generator(_seed_for(prefix, seed)):
            yield


def _is_harmless(thread: threading.Thread) -> bool:
    origin = getattr(thread, "_target", None) or type(thread)
    module = getattr(origin, "__module__", None) or ""
    return thread is threading.current_thread() or module.startswith(SERVICE_THREADS)


def _seed_for(name: str, seed: int) -> int:
    return crc32(name.encode(), seed) % SEED_LIMIT
