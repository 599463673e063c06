"""An exact test that several contrasts all have mean zero, whatever their covariance.

Under that hypothesis, normal scores from P partitions are as likely as any rotation of them that
mixes the partitions. So the p-value is the share of rotations with a mean as long as the observed
one. It needs no estimate of the covariance, and so holds for as few as two partitions.

References
----------
Langsrud, O. (2005). Rotation tests. Statistics and Computing, 15.

Imhof, J. P. (1961). Computing the distribution of quadratic forms in normal variables.
Biometrika, 48.
"""

import numpy as np

from skhpo._arrays import Floats

# The grid of Imhof's integral, in logarithms. Its range and step give about twelve decimal places.
LOG_STEP = 0.05
LOG_GRID = np.arange(-35, 65, LOG_STEP)


def rotation_pvalue(contrasts: Floats) -> float:
    """The p-value for `contrasts` of shape (P, K). For K = 1 it is that of the t-test."""
    observed = len(contrasts) * np.square(contrasts.mean(axis=0)).sum()
    # A rotation's mean is as long as the observed one where `weights @ chi_squares >= 0`.
    weights = np.linalg.eigvalsh(contrasts @ contrasts.T) - observed
    if weights.min() >= 0:
        return 1.0
    scaled = np.outer(np.exp(LOG_GRID), weights / np.abs(weights).max())
    angle, log_modulus = np.arctan(scaled).sum(axis=1) / 2, np.log1p(scaled**2).sum(axis=1) / 4
    integral = LOG_STEP * np.sum(np.sin(angle) * np.exp(-log_modulus))  # Imhof's equation 3.2
    return float(np.clip(0.5 + integral / np.pi, 0, 1))
