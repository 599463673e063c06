"""The outcome of a paired test."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from skhpo._arrays import Floats


@dataclass(frozen=True)
class PairedTest:
    """A test of whether a mean difference is zero.

    Attributes
    ----------
    method : str
        The name of the test.
    mean_difference, standard_error : float
        The estimate, first minus second, and its standard error.
    statistic : float
        Their ratio.
    df : float
        Degrees of freedom of its t distribution; infinite for the normal distribution. Where a
        blocked design crosses seeds with partitions, each has its own, and this is the smaller.
    pvalue : float
        For the alternative that was asked for.
    interval : tuple of two floats
        Two-sided confidence interval for the mean difference.
    confidence : float
        Its level.
    n : int
        The number of pairs.
    estimate, low, high, p_value : float
        Other names for `mean_difference`, the ends of `interval`, and `pvalue`.
    """

    method: str
    mean_difference: float
    standard_error: float
    statistic: float
    df: float
    pvalue: float
    interval: tuple[float, float]
    confidence: float
    n: int

    @property
    def estimate(self) -> float:
        return self.mean_difference

    @property
    def low(self) -> float:
        return self.interval[0]

    @property
    def high(self) -> float:
        return self.interval[1]

    @property
    def p_value(self) -> float:
        return self.pvalue

    def __repr__(self) -> str:
        law = "z" if np.isinf(self.df) else f"t({self.df:g})"
        return (
            f"{self.method}: mean difference {self.mean_difference:.4g} "
            f"({describe_interval(self.interval, self.confidence)}), "
            f"{law} = {self.statistic:.2f}, p = {self.pvalue:.2g}"
        )


def describe_interval(interval: tuple[float, float], confidence: float) -> str:
    return f"{100 * confidence:g}% interval {interval[0]:.4g} to {interval[1]:.4g}"


def signal_ratio(signal: float, noise: float) -> float:
    """A t or F statistic: 0 without signal, and otherwise infinite without noise."""
    with np.errstate(divide="ignore"):
        return 0.0 if signal == 0 else float(signal / np.float64(noise))


def t_test(
    method: str,
    differences: Floats,
    standard_error: float,
    df: float,
    confidence: float,
    alternative: str = "two-sided",
) -> PairedTest:
    """Refer the mean of `differences` to a t distribution."""
    mean, n = float(differences.mean()), len(differences)
    statistic = signal_ratio(mean, standard_error)
    below, above = float(stdtr(df, statistic)), float(stdtr(df, -statistic))
    pvalue = {"less": below, "greater": above, "two-sided": 2 * min(below, above)}[alternative]
    margin = stdtrit(df, (1 + confidence) / 2) * standard_error
    interval = float(mean - margin), float(mean + margin)
    return PairedTest(method, mean, standard_error, statistic, df, pvalue, interval, confidence, n)
