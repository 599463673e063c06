"""Keep native thread pools from fighting over the cores."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from threading import Lock
from typing import Any

from skhpo._learners import learner_of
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


def cap_threads(parts: Iterable[Any], n_threads: int) -> None:
    """Give `n_threads` to each estimator that has no limit, and would take every core."""
    for part in parts:
        name = learner_of(part).threads
        if name and part.get_params().get(name) is None:
            part.set_params(**{name: n_threads})
