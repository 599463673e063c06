"""Names for the kinds of array that the package passes around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
Fold = tuple[Indices, Indices]  # the positions of the training rows, and of the test rows


def as_array(values: Any) -> NDArray[Any]:
    """A dense array, flat if it has a single column."""
    array = np.asarray(values.toarray() if issparse(values) else values)
    return array[:, 0] if array.shape[1:] == (1,) else array
