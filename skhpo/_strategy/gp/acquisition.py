"""How much a normal belief about a score promises. All values are logs, and higher is better."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import erfcx, log_ndtr, ndtr

from skhpo._arrays import Floats

# From the posterior mean's lead over the incumbent, and the posterior standard deviation.
Acquisition = Callable[[Floats, Floats], Floats]


def make_acquisition(name: str, *, xi: float, kappa: float) -> Acquisition:
    """The acquisition function that a user names."""
    if name == "ucb":
        return partial(log_upper_bound, kappa=kappa)
    improvement = {"ei": log_expected_improvement, "pi": log_probability_of_improvement}[name]
    return lambda lead, std: improvement(lead - xi, std)


def log_expected_improvement(lead: Floats, std: Floats) -> Floats:
    """log E[max(Y, 0)] for Y ~ N(lead, std²), also where it underflows (Ament et al., 2023)."""
    z = np.maximum(lead / std, -1e6)
    above, below = np.maximum(z, 0), np.minimum(z, 0)
    direct = np.log(above * ndtr(above) + np.exp(-0.5 * above**2) / np.sqrt(2 * np.pi))
    # z Φ(z) + φ(z) = φ(z) (1 + z Φ(z) / φ(z)), and the scaled erfc gives that ratio.
    ratio = np.sqrt(np.pi / 2) * erfcx(-below / np.sqrt(2))
    tail = -0.5 * (below**2 + np.log(2 * np.pi)) + np.log1p(below * ratio)
    return np.asarray(np.log(std) + np.where(z > 0, direct, tail))


def log_probability_of_improvement(lead: Floats, std: Floats) -> Floats:
    """log P(Y > 0) for Y ~ N(lead, std²)."""
    return np.asarray(log_ndtr(lead / std))


def log_upper_bound(lead: Floats, std: Floats, *, kappa: float) -> Floats:
    """Rises with `lead + kappa * std`, and is its log wherever that is clearly positive."""
    return np.arcsinh(100 * (lead + kappa * std))
