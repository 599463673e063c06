"""The standard error of the mean of a series that is correlated over time.

The squared cosine coefficients of a series estimate its spectrum, from the lowest frequency up.
The variance of the mean depends on the spectrum at frequency zero, so it is estimated from the
first few coefficients: as many as the spectrum stays flat for.

References
----------
.. [1] E. Lazarus, D. J. Lewis, J. H. Stock and M. W. Watson, "HAR inference: recommendations for
   practice", Journal of Business & Economic Statistics 36(4), 2018.
"""

from functools import lru_cache

import numpy as np
from scipy.fft import dct
from scipy.special import softmax

from skhpo._arrays import Floats, Indices

# These constants were tuned together, for size and power, on simulated losses like those of
# benchmarks/forecast_calibration.py.
# Terms count as flat while their mean spectrum is this share of the spectrum at zero.
FLAT_SHARE = 0.9
# The accepted probability that the spectrum is not flat over the terms that are used.
RISK = 1 / 6
# The same before going down to one term, which leaves a test almost no power.
RISK_AT_TWO_TERMS = 0.4
# The prior probability that the series has no persistence beyond its horizon.
PRIOR_OF_NO_PERSISTENCE = 0.5
# Persistence is judged on this many times the usual number of terms: at most a fifth of all,
# but at least 24.
TERMS_JUDGED = 4


def cosine_error(series: Floats, horizon: float | None) -> tuple[float, int]:
    """The standard error of the mean, and its degrees of freedom: the number of terms used."""
    centred = series - series.mean()
    squares = np.square(dct(centred, norm="ortho")[1:])
    horizon = _estimate_horizon(centred) if horizon is None else horizon
    n_terms = _flat_terms(squares, min(max(horizon, 1), len(series)))
    return float(np.sqrt(squares[:n_terms].mean() / len(series))), n_terms


def bartlett_error(series: Floats, lags: int) -> float:
    """Newey and West's standard error of the mean."""
    centred = series - series.mean()
    covariances = sum(
        (1 - lag / (lags + 1)) * (centred[lag:] @ centred[:-lag])
        for lag in range(1, min(lags + 1, len(centred)))
    )
    return float(np.sqrt(centred @ centred + 2 * covariances)) / len(centred)


def _estimate_horizon(centred: Floats) -> float:
    """For squared errors of sums over `h` periods, this is about `h`."""
    correlation = centred[1:] @ centred[:-1] / (centred @ centred) if centred.any() else 0.0
    return float((1 + correlation) / (1 - correlation))


def _flat_terms(squares: Floats, horizon: float) -> int:
    """The most terms over which the spectrum is flat, with posterior probability `1 - RISK`.

    The first autocorrelation cannot decide this: a slow component that is small beside the noise
    hardly moves it, yet can dominate the variance of the mean.
    """
    n_times = len(squares) + 1
    # Lazarus et al.'s rule. The addend keeps a whole number from being rounded down.
    usual_terms = int(0.4 * n_times ** (2 / 3) + 1e-9)
    most_terms = max(1, min(usual_terms, int(n_times / (3 * horizon))))
    squares = squares[: max(min(TERMS_JUDGED * usual_terms, n_times // 5), 24)]
    if not squares.any():
        return most_terms
    squares = squares / _overlap_spectrum(len(squares), n_times, horizon)
    spectra, log_prior, flat_terms = _spectra(len(squares), most_terms)
    # The likelihood of independent normal coefficients, with their common scale integrated out.
    log_likelihood = -np.log(spectra).sum(axis=1) - len(squares) * np.log((1 / spectra) @ squares)
    posterior = softmax(log_prior + log_likelihood / 2)
    cautious, bold = flat_terms[np.searchsorted(posterior.cumsum(), [RISK, RISK_AT_TWO_TERMS])]
    return int(max(cautious, min(bold, 2)))


def _overlap_spectrum(n_terms: int, n_times: int, horizon: float) -> Floats:
    """The spectrum of the squared errors of sums over `horizon` periods, which is no surprise."""
    lags = np.arange(1, np.ceil(horizon))
    cosines = np.cos(np.pi * np.outer(np.arange(1, n_terms + 1), lags) / n_times)
    return np.asarray(1 + 2 * cosines @ (1 - lags / horizon) ** 2)


@lru_cache(maxsize=16)
def _spectra(n_terms: int, most_terms: int) -> tuple[Floats, Floats, Indices]:
    """Spectra of noise plus a slow AR(1), their log prior, and their flat terms, fewest first."""
    terms = np.arange(1, n_terms + 1)
    # The slow part's spectrum halves at the term `halving`, and starts `height` times the noise's.
    halving = np.geomspace(1.5, n_terms, 12)[:, None, None]
    height = np.geomspace(0.5, 500, 10)[:, None]
    slow = ((1 + height / (1 + (terms / halving) ** 2)) / (1 + height)).reshape(-1, n_terms)
    spectra = np.vstack([np.ones(n_terms), slow])
    prior = np.full(len(spectra), (1 - PRIOR_OF_NO_PERSISTENCE) / len(slow))
    prior[0] = PRIOR_OF_NO_PERSISTENCE
    is_flat = (spectra.cumsum(axis=1) / terms)[:, :most_terms] >= FLAT_SHARE
    flat_terms = np.maximum(1, is_flat.sum(axis=1))
    order = np.argsort(flat_terms)
    return spectra[order], np.log(prior[order]), flat_terms[order]
