"""The output of a pipeline's prefix on one split, and the bounded cache that holds it."""

import sys
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

import numpy as np

from skhpo._evaluation.sharing.planning import Fit
from skhpo._evaluation.sharing.rows import private_rows

N_SAMPLED_ITEMS = 50
COPIED_BYTES_PER_SECOND = 1e9  # roughly, into memory that is newly allocated
SMALL_BYTES = 2**24  # keeping so little is never wrong by much


@dataclass(eq=False)
class Memo:
    """What the parts of one step have made of one stage's rows, up to `room` bytes of it."""

    room: int
    entries: dict[Hashable, Any] = field(default_factory=dict)
    tuned: dict[Hashable, int] = field(default_factory=dict)  # sizes of those that do not last
    n_bytes: int = 0
    is_spoiled: bool = False  # a part has written into its rows

    def keep(self, key: Hashable, value: Any, *, is_tuned: bool) -> None:
        if self.room and self.n_bytes + (size := size_in_bytes(value)) <= self.room:
            self.entries[key] = value
            self.n_bytes += size
            if is_tuned:
                self.tuned[key] = self.tuned.get(key, 0) + size

    def forget_tuned(self) -> None:
        while self.tuned:
            key, size = self.tuned.popitem()
            self.entries.pop(key, None)
            self.n_bytes -= size


@dataclass(frozen=True, eq=False)
class Stage:
    """Rows as they leave a prefix, and either transformed rows to score or the fitted steps."""

    X_fit: Any
    y_fit: Any  # a step may have changed it in place
    X_scored: tuple[Any, ...]  # test rows and, with train scores, training rows
    steps: tuple[Any, ...]
    y_unsampled: Any = None  # `y_fit` as it was before a sampler, if there was one
    memo: Memo | None = None  # for the next step, and common to all copies

    def private(self) -> Stage:
        """A copy that later steps may overwrite, and whose steps may change as they transform."""
        X_fit, y_fit, X_scored = private_rows((self.X_fit, self.y_fit, self.X_scored))
        return replace(
            self, X_fit=X_fit, y_fit=y_fit, X_scored=X_scored, steps=deepcopy(self.steps)
        )


def size_in_bytes(value: Any, depth: int = 8) -> int:
    """The memory that `value` holds; large collections are judged by a sample."""
    if hasattr(value, "iloc"):
        return int(np.sum(value.memory_usage(deep=True)))
    if hasattr(value, "estimated_size"):
        return int(value.estimated_size())
    if isinstance(value, np.ndarray) and value.dtype != object:
        return value.nbytes
    own = sys.getsizeof(value)
    items: Collection[Any]
    if isinstance(value, np.ndarray):
        items = value.ravel()
    elif isinstance(value, dict):
        items = value.items()
    elif isinstance(value, list | tuple | set):
        items = value
    else:
        items = () if callable(value) else getattr(value, "__dict__", {}).values()
    if not depth or not len(items):
        return own
    sample = [size_in_bytes(item, depth - 1) for item in islice(items, N_SAMPLED_ITEMS)]
    return own + sum(sample) * len(items) // len(sample)


def is_worth_keeping(stage: Stage, seconds: float) -> bool:
    """Whether copying the stage is quicker than the `seconds` that it took to compute."""
    return size_in_bytes(stage) < max(SMALL_BYTES, seconds * COPIED_BYTES_PER_SECOND)


class StageCache:
    """Stages by node. One stays while waiting fits need it or, if lasting, while there is room.

    Lasting stages take at most half of the limit, which leaves the rest for the round at hand.
    """

    def __init__(self, limit: int, given: Mapping[int, Stage] | None = None) -> None:
        self.limit = limit
        self.stages = dict(given or {})
        self.sizes: dict[int, int] = {}  # of the stages that were put here, not given
        self.n_bytes = 0
        self._waiting: Counter[int] = Counter()

    @property
    def crowded(self) -> bool:
        return self.n_bytes > self.limit // 2

    @property
    def holds_much(self) -> bool:
        """Whether to finish with the held stages before adding more."""
        return self.n_bytes > self.limit // 16

    def expect(self, fits: Iterable[Fit]) -> None:
        self._waiting = Counter(node for fit in fits for node in fit.nodes)

    def depth(self, fit: Fit) -> int:
        """How many of the fit's steps are done already."""
        return max((d for d, node in enumerate(fit.nodes, 1) if node in self.stages), default=0)

    def branches_at(self, fit: Fit, depth: int) -> bool:
        """Whether another waiting fit shares exactly `depth` steps with this one."""
        deeper = self._waiting[fit.nodes[depth]] if depth < len(fit.nodes) else 1
        return self._waiting[fit.nodes[depth - 1]] > deeper

    def put(self, node: int, stage: Stage) -> None:
        """Keep the stage if there is room."""
        size = size_in_bytes(stage)
        if node not in self.stages and self.n_bytes + size <= self.limit:
            self.stages[node] = stage
            self.sizes[node] = size
            self.n_bytes += size

    def keep_original(self, node: int, stage: Stage) -> Stage:
        """Put the stage here, if it can be shared, and return one that the caller may overwrite."""
        self.put(node, stage)
        try:
            return stage.private() if node in self.stages else stage
        except Exception:  # such as a generator of documents, which can be read only once
            self._drop(node)
            return stage

    def take(self, fit: Fit, depth: int) -> Stage:
        """A stage that the fit may overwrite. Its last user gets the original."""
        node = fit.nodes[depth - 1]
        stage = self.stages[node]
        if self._waiting[node] != 1 or node not in self.sizes or node in fit.lasting:
            return stage.private()
        self._drop(node)
        return stage

    @contextmanager
    def filling(self, node: int, memo: Memo) -> Iterator[Memo]:
        """Let the node's memo take the room that is left, and count what it took."""
        before = memo.n_bytes
        memo.room = before + max(self.limit - self.n_bytes, 0)
        try:
            yield memo
        finally:
            self._resize(node, memo.n_bytes - before)

    def release(self, fit: Fit) -> None:
        """Note that `fit` needs no more stages, and drop those that nobody needs."""
        for node in fit.nodes:
            self._waiting[node] -= 1
            unwanted = node not in fit.lasting or self.crowded
            if not self._waiting[node] and node in self.sizes and unwanted:
                self._drop(node)
            elif (
                not self._waiting[node] and node in self.sizes and (memo := self.stages[node].memo)
            ):
                with self.filling(node, memo):
                    memo.forget_tuned()

    def _resize(self, node: int, change: int) -> None:
        if node in self.sizes:
            self.sizes[node] += change
            self.n_bytes += change

    def _drop(self, node: int) -> None:
        del self.stages[node]
        self.n_bytes -= self.sizes.pop(node)
