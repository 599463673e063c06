"""Give one thread a generator of its own for `random_state=None`, and leave the others be.

scikit-learn's and SciPy's `check_random_state(None)` return `np.random.mtrand._rand`. While any
thread has its own generator, `np.random.mtrand` is a stand-in that answers by thread. Functions
such as `np.random.rand` are bound to the real generator, which is never touched.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from threading import Lock, get_ident
from typing import Any

import numpy as np
from numpy.random import mtrand

_lock = Lock()
_generators: dict[int, list[Any]] = {}  # by thread; the innermost context's is last


class _ByThread:
    def __getattr__(self, name: str) -> Any:
        own = _generators.get(get_ident())
        return own[-1]() if own and name == "_rand" else getattr(mtrand, name)


@contextmanager
def default_generator(seed: int) -> Iterator[None]:
    """In this thread, `check_random_state(None)` draws what it would after `np.random.seed`."""
    with _lock:
        own = _generators.setdefault(get_ident(), [])
        own.append(cache(partial(np.random.RandomState, seed)))  # slow to make, and seldom used
        vars(np.random)["mtrand"] = _ByThread()
    try:
        yield
    finally:
        with _lock:
            own.pop()
            if not own:
                del _generators[get_ident()]
            if not _generators:
                vars(np.random)["mtrand"] = mtrand
