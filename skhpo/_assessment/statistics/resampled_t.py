"""The t-test for scores from overlapping training sets.

References
----------
.. [1] C. Nadeau and Y. Bengio, "Inference for the generalization error", Machine Learning 52, 2003.
"""

from collections.abc import Sequence

import numpy as np

from skhpo._analysis.paired import PairedTest, t_test
from skhpo._arrays import Floats, Fold


def corrected_resampled_t(values: Floats, splits: Sequence[Fold], confidence: float) -> PairedTest:
    """Test whether values, one per split, have mean zero; NaN for a single split."""
    variance = values.var(ddof=1) if len(values) > 1 else np.nan
    standard_error = float(np.sqrt(variance * overlap_factor(splits) / len(values)))
    return t_test("Corrected resampled t-test", values, standard_error, len(values) - 1, confidence)


def overlap_factor(splits: Sequence[Fold]) -> float:
    """By how much shared training rows multiply the variance of a mean over splits."""
    n_train, n_test = (sum(len(rows) for rows in part) for part in zip(*splits, strict=True))
    return 1 + len(splits) * n_test / n_train
