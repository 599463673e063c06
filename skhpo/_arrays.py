"""Names for the kinds of array that the package passes around."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
Fold = tuple[Indices, Indices]  # the positions of the training rows, and of the test rows
