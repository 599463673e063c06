"""Copy rows of any container, and tell whether they have changed."""

import pickle
from copy import deepcopy
from io import BytesIO
from typing import Any
from zlib import crc32

import numpy as np
from scipy.sparse import issparse


def private_rows(rows: Any) -> Any:
    """A copy whose arrays keep their order in memory, on which the last bits of a fit depend."""
    if type(rows) is tuple:
        return tuple(map(private_rows, rows))
    if not hasattr(rows, "iloc"):
        return deepcopy(rows)
    arrays: list[Any] = []  # neither a DataFrame's own copy nor a pickle keeps that order

    class Unpickler(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            found = super().find_class(module, name)
            return (lambda position: arrays[position].copy("K")) if found is _array_at else found

    return Unpickler(BytesIO(_pickle_without_arrays(rows, arrays))).load()


def checksum(data: tuple[Any, ...]) -> int | None:
    """None for data that cannot be read twice, such as a generator."""
    arrays: list[Any] = []
    data = tuple((X.data, getattr(X, "indices", None)) if issparse(X) else X for X in data)
    try:
        total = crc32(_pickle_without_arrays(data, arrays))
    except Exception:
        return None
    for array in arrays:
        total = crc32(array.ravel("K").view(np.uint8), total)
    return total


def _pickle_without_arrays(value: Any, arrays: list[Any]) -> bytes:
    """Arrays of numbers are appended to `arrays`, and the pickle has their positions there."""

    class Pickler(pickle.Pickler):
        def reducer_override(self, item: Any) -> Any:
            if type(item) is not np.ndarray or item.dtype.hasobject:
                return NotImplemented
            arrays.append(item)
            return _array_at, (len(arrays) - 1,)

    Pickler(file := BytesIO(), 4).dump(value)
    return file.getvalue()


def _array_at(position: int) -> Any:
    """Stands for an array in a pickle."""
