"""Tests of equal accuracy for forecasts whose errors are correlated over time."""

from typing import Any

import numpy as np
from narwhals.dependencies import is_pandas_dataframe, is_pandas_series
from numpy.typing import ArrayLike

from skhpo._analysis.paired import PairedTest, t_test
from skhpo._arrays import Floats
from skhpo._assessment.statistics.long_run import bartlett_error, cosine_error
from skhpo._checks import check_confidence, check_count
from skhpo._split.times import holds_dates


def diebold_mariano(
    loss_a: ArrayLike,
    loss_b: ArrayLike,
    *,
    horizon: int | None = None,
    lags: int | None = None,
    alternative: str = "two-sided",
    confidence: float = 0.95,
) -> PairedTest:
    """Test whether two forecasts have the same expected loss [1]_.

    The long-run variance of `loss_a - loss_b` is the mean of its first few squared cosine
    coefficients, and the statistic is referred to a t distribution with that many degrees of
    freedom [2]_. Of `T` periods it uses at most `min(0.4 T^(2/3), T / (3 horizon))` terms, and
    fewer where the differences persist. Unlike the usual Bartlett variance, this keeps the test's
    size when forecasts overlap or one of them is better for years at a time.

    Parameters
    ----------
    loss_a, loss_b : array-like of shape (n_times,)
        The loss of each forecast in each period, such as its squared error, in time order.
        For a panel, average over the rows of each period first.
    horizon : int, default=None
        How many periods ahead the forecasts look. By default it is estimated from the first
        autocorrelation `r` of the differences, as `(1 + r) / (1 - r)`.
    lags : int, default=None
        Use instead the Bartlett (Newey-West) variance with this many lags and the normal
        distribution, as statsmodels does; `horizon` then plays no part. This reproduces
        published figures, but rejects too often at long horizons.
    alternative : {"two-sided", "less", "greater"}, default="two-sided"
        `"less"` is the alternative that `loss_a` is lower, so that forecast `a` is better.
    confidence : float, default=0.95
        Level of the interval.

    Returns
    -------
    test : PairedTest
        With `statistic`, `pvalue`, `df`, `mean_difference` (negative where `a` is better),
        `standard_error` and `interval`.

    References
    ----------
    .. [1] F. X. Diebold and R. S. Mariano, "Comparing predictive accuracy", Journal of Business &
       Economic Statistics 13(3), 1995.
    .. [2] E. Lazarus, D. J. Lewis, J. H. Stock and M. W. Watson, "HAR inference: recommendations
       for practice", Journal of Business & Economic Statistics 36(4), 2018.

    Examples
    --------
    >>> import numpy as np
    >>> from skhpo import diebold_mariano
    >>> errors = np.random.default_rng(0).normal(size=(2, 200)) * [[1.0], [1.3]]
    >>> test = diebold_mariano(errors[0] ** 2, errors[1] ** 2, horizon=1)
    >>> test.mean_difference < 0, test.pvalue < 0.05
    (True, True)
    """
    a, b = _series(loss_a=loss_a, loss_b=loss_b)
    return _test("Diebold-Mariano test", a - b, horizon, lags, alternative, confidence)


def clark_west(
    actual: ArrayLike,
    benchmark: ArrayLike,
    model: ArrayLike,
    *,
    horizon: int | None = None,
    lags: int | None = None,
    alternative: str = "greater",
    confidence: float = 0.95,
) -> PairedTest:
    """Test whether a model improves on a benchmark that is a special case of it [1]_.

    If its extra predictors are useless, the larger model still estimates their coefficients, and
    so forecasts worse than the benchmark. :func:`diebold_mariano` then favours the benchmark. This
    test removes that noise, `(benchmark - model) ** 2`, from the model's squared error, and so asks
    whether the extra predictors matter in the population. Its variance is that of
    :func:`diebold_mariano`.

    Parameters
    ----------
    actual : array-like of shape (n_times,)
        The value that was forecast in each period, in time order.
    benchmark, model : array-like of shape (n_times,)
        The forecasts, not the losses, of the smaller and of the larger model.
    horizon : int, default=None
        How many periods ahead the forecasts look. By default it is estimated.
    lags : int, default=None
        Use instead the Bartlett (Newey-West) variance with this many lags.
    alternative : {"greater", "less", "two-sided"}, default="greater"
        `"greater"` is the alternative that the larger model is better.
    confidence : float, default=0.95
        Level of the interval.

    Returns
    -------
    test : PairedTest
        Its `mean_difference` is the benchmark's squared error minus the model's adjusted one.

    References
    ----------
    .. [1] T. E. Clark and K. D. West, "Approximately normal tests for equal predictive accuracy in
       nested models", Journal of Econometrics 138(1), 2007.

    Examples
    --------
    >>> import numpy as np
    >>> from skhpo import clark_west
    >>> signal, noise, error = np.random.default_rng(0).normal(size=(3, 200))
    >>> clark_west(signal + noise, np.zeros(200), signal + error, horizon=1).pvalue < 0.05
    True
    """
    y, small, large = _series(actual=actual, benchmark=benchmark, model=model)
    adjusted = (y - small) ** 2 - ((y - large) ** 2 - (small - large) ** 2)
    return _test("Clark-West test", adjusted, horizon, lags, alternative, confidence)


def _test(
    method: str,
    differences: Floats,
    horizon: int | None,
    lags: int | None,
    alternative: str,
    confidence: float,
) -> PairedTest:
    check_confidence(confidence)
    if alternative not in ("two-sided", "less", "greater"):
        raise ValueError(
            f"alternative must be 'two-sided', 'less' or 'greater'; got {alternative!r}."
        )
    if horizon is not None:
        check_count(horizon, "horizon", 0)
    if lags is None:
        return t_test(
            method, differences, *cosine_error(differences, horizon), confidence, alternative
        )
    check_count(lags, "lags", 0)
    error = bartlett_error(differences, lags)
    return t_test(method, differences, error, np.inf, confidence, alternative)


def _series(**given: Any) -> list[Floats]:
    """Arrays with one value for each period, checked to pair up."""
    arrays, names = [_finite(values, name) for name, values in given.items()], " and ".join(given)
    lengths = [len(array) for array in arrays]
    if len(set(lengths)) > 1 or lengths[0] < 2:
        raise ValueError(
            f"{names} must cover the same periods, at least 2; got "
            f"{' and '.join(map(str, lengths))} values."
        )
    indexes = [x.index for x in given.values() if is_pandas_series(x) or is_pandas_dataframe(x)]
    if not all(index.equals(indexes[0]) for index in indexes):
        raise ValueError(
            f"{names} have different indexes, so their periods may not pair up. Align them first, "
            "with pandas.concat(..., axis=1, join='inner')."
        )
    for index in indexes[:1]:
        for level in map(index.get_level_values, range(index.nlevels)):
            # Reversing time does not change the variance.
            is_ordered = level.is_monotonic_increasing or level.is_monotonic_decreasing
            if holds_dates(level) and not (is_ordered and level.is_unique):
                raise ValueError(
                    f"The dates in the index of {names} repeat or are not sorted. Give one value "
                    "per period in time order; for losses, use loss.groupby(dates).mean()."
                )
    return arrays


def _finite(series: Any, name: str) -> Floats:
    values = np.asarray(series, dtype=np.float64)
    if values.ndim == 0 or values.size != len(values):
        raise ValueError(f"{name} must hold one value per period; got shape {values.shape}.")
    unknown = ~np.isfinite(values.ravel())
    if unknown.any():
        raise ValueError(
            f"{name} is missing or infinite in {unknown.sum()} of {len(values)} periods, first at "
            f"position {unknown.argmax()}. Drop those periods from every series."
        )
    return values.ravel()
