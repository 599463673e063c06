"""The t-test for scores from overlapping training sets."""

from collections.abc import Sequence

import numpy as np

from skhpo._analysis.paired import PairedTest, t_test
from skhpo._arrays import Floats, Fold


def corrected_resampled_t(values: Floats, splits: Sequence[Fold], confidence: float) -> PairedTest:
    """Nadeau and Bengio's test of one value per split; NaN for a single split.

    Shared training rows correlate the values, so the variance of their mean gains a term,
    `n_test / n_train`, that more splits do not shrink.
    """
    n_train, n_test = (sum(len(rows) for rows in part) for part in zip(*splits, strict=True))
    variance = values.var(ddof=1) if len(values) > 1 else np.nan
    standard_error = float(np.sqrt(variance * (1 / len(values) + n_test / n_train)))
    return t_test("Corrected resampled t-test", values, standard_error, len(values) - 1, confidence)
