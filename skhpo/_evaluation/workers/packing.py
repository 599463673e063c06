"""Pickle a value once, however many tasks carry it to other processes."""

import pickle
from io import BytesIO
from types import SimpleNamespace
from typing import Any

import numpy as np
from joblib.externals.loky.backend.reduction import get_loky_pickler

# Arrays of at least this size go to shared memory. It is joblib's own default, max_nbytes="1M".
LARGE_ARRAY_BYTES = 1 << 20


class Packed:
    """Unpickles as `value` itself.

    With `mapped`, the pickle and the large arrays travel as arrays, which joblib writes to shared
    memory once. Without, joblib sees only bytes, so that every array arrives writable.
    """

    def __init__(self, value: Any, *, mapped: bool) -> None:
        self.arrays: list[Any] = []
        file = BytesIO()
        pickler = get_loky_pickler()(file, protocol=4)  # 5 would keep arrays read-only
        if mapped:
            pickler.dispatch_table[np.ndarray] = pickler.dispatch_table[np.memmap] = self._reduce
        pickler.dump(value)
        self.payload = np.frombuffer(file.getvalue(), np.uint8) if mapped else file.getvalue()

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpack, (self.payload, self.arrays)

    def _reduce(self, array: Any) -> Any:
        if array.nbytes < LARGE_ARRAY_BYTES or array.dtype.hasobject:
            return np.asarray(array).__reduce__()
        self.arrays.append(array)
        return _array_number, (len(self.arrays) - 1,)


def can_travel(value: Any) -> bool:
    """Whether `value` can be pickled, found without holding the pickle."""
    try:
        get_loky_pickler()(SimpleNamespace(write=id)).dump(value)
    except Exception:
        return False
    return True


def _array_number(number: int) -> Any:
    """Stands in the pickle for an array that travels beside it."""


def _unpack(payload: Any, arrays: list[Any]) -> Any:
    class Unpickler(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            if (module, name) == (__name__, _array_number.__name__):
                return [np.asarray(array) for array in arrays].__getitem__
            return super().find_class(module, name)

    return Unpickler(BytesIO(payload)).load()
