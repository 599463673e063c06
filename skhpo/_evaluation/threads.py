"""Keep native thread pools from fighting over the cores."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from threading import Lock
from typing import Any

from skhpo._sklearn import threadpool_controller

_lock = Lock()
_limits: list[int] = []
_limiters: list[Any] = []


@contextmanager
def blas_threads(limit: int) -> Iterator[None]:
    """Limit BLAS. Its setting is process-wide, so overlapping searches get their lowest limit."""
    with _lock:
        _limits.append(limit)
        _apply_lowest_limit()
    try:
        yield
    finally:
        with _lock:
            _limits.remove(limit)
            _apply_lowest_limit()


def _apply_lowest_limit() -> None:
    if _limits:
        limiter = threadpool_controller().limit(limits=min(_limits), user_api="blas")
        if not _limiters:  # the first one remembers the user's own setting
            _limiters.append(limiter)
    else:
        _limiters.pop().restore_original_limits()


def cap_booster_threads(parts: Iterable[Any], n_threads: int) -> None:
    """Set `n_jobs` on each booster that has none, which would otherwise take every core."""
    for part in parts:
        if is_booster(part) and part.n_jobs is None:
            part.set_params(n_jobs=n_threads)


def is_booster(value: Any) -> bool:
    bases = type(value).__mro__ if hasattr(value, "n_jobs") else ()
    return any(base.__name__ in ("LGBMModel", "XGBModel") for base in bases)
