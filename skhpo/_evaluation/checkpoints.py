"""The models that Hyperband may continue, within a limit on their memory."""

import pickle
from collections.abc import Collection
from typing import Any

from skhpo._evaluation.sharing.stages import size_in_bytes

Checkpoint = tuple[int, Any]  # a size, and the model of that size
NO_CHECKPOINT: Checkpoint = 0, None


class Checkpoints:
    """By candidate and split. A model that finds no room is fitted afresh if it is needed."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._held: dict[tuple[int, int], tuple[Checkpoint, int]] = {}  # each with its bytes

    def get(self, candidate: int, split: int) -> Checkpoint:
        return self._held.get((candidate, split), (NO_CHECKPOINT, 0))[0]

    def put(self, candidate: int, split: int, checkpoint: Checkpoint) -> None:
        n_bytes = _model_bytes(checkpoint[1])
        if n_bytes + sum(held for _, held in self._held.values()) <= self._limit:
            self._held[candidate, split] = checkpoint, n_bytes

    def drop(self, candidate: int, split: int) -> None:
        self._held.pop((candidate, split), None)

    def keep(self, candidates: Collection[int]) -> None:
        """Free the checkpoints of all other candidates."""
        self._held = {key: held for key, held in self._held.items() if key[0] in candidates}


def _model_bytes(model: Any) -> int:
    """Trees and boosters hold their memory in native code, which only pickling brings to light."""
    arrays: list[int] = []
    try:
        rest = pickle.dumps(model, 5, buffer_callback=lambda a: arrays.append(a.raw().nbytes))
    except Exception:
        return size_in_bytes(model)
    return len(rest) + sum(arrays)
