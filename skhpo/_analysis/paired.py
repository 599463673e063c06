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
        Degrees of freedom of its t distribution; infinite for the normal distribution.
    pvalue : float
        For the alternative that was asked for.
    interval : tuple of two floats
        Two-sided confidence interval for the mean difference.
    confidence : float
        Its level.
    n : int
        The number of pairs.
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

    def __repr__(self) -> str:
        law = "z" if np.isinf(self.df) else f"t({self.df:g})"
        return (
            f"{self.method}: mean difference {self.mean_difference:.4g} "
            f"({describe_interval(self.interval, self.confidence)}), "
            f"{law} = {self.statistic:.2f}, p = {self.pvalue:.2g}"
        )


def describe_interval(interval: tuple[float, float], confidence: float) -> str:
    return f"{100 * confidence:g}% interval {interval[0]:.4g} to {interval[1]:.4g}"


def t_test(
    method: str,
    differences: Floats,
    standard_error: float,
    df: float,
    confidence: float,
    alternative: str = "two-sided",
) -> PairedTest:
    """Refer the mean of `differences` to a t distribution."""
    mean = differences.mean()
    with np.errstate(divide="ignore"):
        statistic = 0.0 if mean == 0 else float(mean / np.float64(standard_error))
    below, above = float(stdtr(df, statistic)), float(stdtr(df, -statistic))
    pvalue = {"less": below, "greater": above, "two-sided": 2 * min(below, above)}[alternative]
    margin = stdtrit(df, (1 + confidence) / 2) * standard_error
    interval = float(mean - margin), float(mean + margin)
    return PairedTest(
        method,
        float(mean),
        standard_error,
        statistic,
        df,
        pvalue,
        interval,
        confidence,
        len(differences),
    )
