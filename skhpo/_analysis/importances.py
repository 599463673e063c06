"""Which parameters the score of a search depends on."""

from typing import Any

import numpy as np

from skhpo._analysis.expansion import Basis, variance_shares
from skhpo._analysis.parameters import Parameter
from skhpo._analysis.trials import Trials, outlier_floor
from skhpo._arrays import Floats
from skhpo._evaluation.threads import blas_threads

# The constants below were chosen by hand.
# At most this many disastrous scores are clipped. A long search crowds around its winner, so its
# few poor scores carry most of the information and must stay.
MAX_CLIPPED = 5
# The highest degree of a parameter's polynomials.
MAX_DEGREE = 8
# Up to this many distinct numbers count as evenly spaced levels.
MAX_LEVELS = 12
# More numbers than that are rounded to an even grid of this many points.
N_GRID_POINTS = 64
# With three categories or more, each one's effect gets the prior of a polynomial of this degree.
CATEGORY_COMPLEXITY = 2


def param_importances(search: Any, *, metric: str | None = None) -> dict[str, float]:
    """The share of the variation in score that each parameter accounts for.

    A Bayesian model of smooth effects and pairwise interactions is fitted to `cv_results_`. Its
    variance is taken evenly over the range that each parameter was tried on, so the crowd of
    candidates around the winner does not distort it. An interaction is divided equally between
    its two parameters. No estimator is fitted, and the result is deterministic.

    Parameters
    ----------
    search : fitted search
        Any of the four searches, or one of scikit-learn's.
    metric : str, default=None
        One of several metrics. By default, the one that the search optimised.

    Returns
    -------
    importances : dict of float
        By parameter name, largest first. They sum to 1, or are all 0 if the score never varied.
        With fewer than about ten candidates for each parameter, trust only the largest.

    Notes
    -----
    Partial and low-resource rows count for less than complete ones. A failed row counts as the
    worst score, and a few disastrous scores are clipped. A conditional parameter's effect is
    weighted by the share of rows in which it was active. A booster's number of rounds is left out
    where it was read off score curves, since it then follows from the other parameters.

    References
    ----------
    Sudret, B. (2008). Global sensitivity analysis using polynomial chaos expansions. Reliability
    Engineering & System Safety, 93.

    MacKay, D. J. C. (1992). Bayesian interpolation. Neural Computation, 4.

    Owen, A. B. (2014). Sobol' indices and Shapley value. SIAM/ASA Journal on Uncertainty
    Quantification, 2.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from skhpo import Real, TPESearchCV, param_importances
    >>> space = {"tol": Real(1e-6, 1e-3), "alpha": Real(1e-3, 1e2, log=True)}
    >>> search = TPESearchCV(Ridge(), space, n_iter=20, cv=3, random_state=0)
    >>> importances = param_importances(search.fit(*load_diabetes(return_X_y=True)))
    >>> {name: round(share, 1) for name, share in importances.items()}
    {'alpha': 1.0, 'tol': 0.0}
    """
    return importances_of(Trials(search, metric))


def importances_of(trials: Trials) -> dict[str, float]:
    parameters = [trials.parameter(name) for name in trials.causes]
    evidence = trials.n_splits_evaluated / trials.n_splits_evaluated.max()
    evidence = np.where(trials.kinds == "failed", 1, evidence) * trials.resources
    with blas_threads(1):  # on matrices this small, more threads only wait for each other
        shares = variance_shares(
            [_basis(each, _absence_is_level(each, parameters)) for each in parameters],
            _clipped(trials.scores),
            weights=np.sqrt(evidence / evidence.max()),
            groups=trials.resources,
        )
    return {parameters[i].name: float(shares[i]) for i in np.argsort(-shares, kind="stable")}


def _clipped(scores: Floats) -> Floats:
    """Scores without the disasters and failures that would hide everything else."""
    scores = np.maximum(scores, outlier_floor(scores, min(0.1, MAX_CLIPPED / len(scores))))
    worst, best = np.nanmin(scores), np.nanmax(scores)
    return np.nan_to_num(scores, nan=worst if worst < best else worst - 1 - abs(worst))


def _absence_is_level(parameter: Parameter, parameters: list[Parameter]) -> bool:
    """Whether leaving it out is one of its own levels, and not the effect of another's choice."""
    active = parameter.active
    if not active.any():
        return True
    if parameter.conditional or active.all():
        return False
    for other in parameters:
        if other is not parameter and other.n_values <= MAX_LEVELS and other.active[active].all():
            levels = np.where(other.codes >= 0, other.codes, np.nan_to_num(other.numbers))
            outside = other.active & ~active
            if outside.any() and not np.isin(levels[outside], levels[active]).any():
                return False
    return True


def _basis(parameter: Parameter, absence_is_level: bool) -> Basis:
    """Polynomials in the parameter's numbers, and an indicator for each of its categories."""
    has_number = ~np.isnan(parameter.numbers)
    cells, polynomials = _polynomials(parameter.scaled[has_number])
    n_cells, n_degrees = polynomials.shape
    n_categories = len(parameter.categories) + absence_is_level
    points = np.where(parameter.codes >= 0, n_cells + parameter.codes, -1)
    points[has_number] = cells
    if absence_is_level:
        points[~parameter.active] = n_cells + n_categories - 1

    # All the numbers together weigh as much as one category.
    mass = np.append(np.ones(n_cells) / max(n_cells, 1), np.ones(n_categories))
    mass /= mass.sum() or 1
    n_groups = n_categories + bool(n_cells)
    n_indicators = n_categories if n_groups > 2 else max(n_groups - 1, 0)
    table = np.zeros((len(mass), n_degrees + n_indicators))
    table[:n_cells, :n_degrees] = polynomials
    table[n_cells:, n_degrees:] = np.eye(n_categories, n_indicators)
    table -= mass @ table
    table /= np.sqrt(mass @ table**2)
    complexity = np.full(table.shape[1], CATEGORY_COMPLEXITY if n_groups > 2 else 1)
    complexity[:n_degrees] = np.arange(1, n_degrees + 1)
    return Basis(table, mass, points, complexity)


def _polynomials(numbers: Floats) -> tuple[Any, Floats]:
    """Each number's cell, and orthogonal polynomials on the cells, shape (n_cells, n_degrees)."""
    distinct, cells = np.unique(numbers, return_inverse=True)
    n_cells = len(distinct)
    if n_cells < 2:
        return cells, np.zeros((n_cells, 0))
    if n_cells > MAX_LEVELS:
        n_cells = N_GRID_POINTS
        cells = np.rint((numbers - distinct[0]) / np.ptp(distinct) * (n_cells - 1)).astype(int)
    powers = np.vander(np.linspace(-1, 1, n_cells), min(n_cells, MAX_DEGREE + 1), increasing=True)
    return cells, np.linalg.qr(powers)[0][:, 1:]
