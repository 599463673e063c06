"""Keep native thread pools from fighting over the cores."""

from collections.abc import Iterator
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
    blas = threadpool_controller().select(user_api="blas")
    if _limits:
        limiter = blas.limit(limits=min(_limits))
        if not _limiters:  # the first one remembers the user's own setting
            _limiters.append(limiter)
    else:
        _limiters.pop().restore_original_limits()
    # Since threadpoolctl 3.8, the thread that sets a limit locks all others out until it leaves
    # a context. Our limit may be lifted by another thread, so leave an empty one now.
    with blas.limit(limits=None):
        pass
