"""Regularisation paths: the models for many strengths of a penalty, at the cost of a few.

They agree with plain fits only to the solver's tolerance.

References
----------
Friedman, J., Hastie, T. and Tibshirani, R. (2010). Regularization paths for generalized linear
models via coordinate descent. Journal of Statistical Software, 33(1), 1-22.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache, partial, update_wrapper
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse
from sklearn import config_context
from sklearn.linear_model import enet_path
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.validation import validate_data

from skhpo._learners.base import shallow_copy
from skhpo._learners.scikit_learn.logistic_path import newton_path
from skhpo._sklearn import check_parameters, check_weights

MOST_DENSE_VALUES = 2**24  # a sparse table up to this size is made dense
# An eigenvalue is only as precise as the largest one. Beyond this ratio, too few digits are left.
WORST_CONDITION = 1e9
NEGLIGIBLE = 1e-9  # of a column's mean, relative to one of its values
# Costs, in operations of a matrix product that take as long. Rough, from timing random tables.
CHECKING_OPERATIONS = 5e7  # of one fit's input
SPARSE_FIT_OPERATIONS = 3000  # for each stored value
DECOMPOSITION_OPERATIONS = 6  # times the cube of the matrix's side
MOST_NEWTON_FEATURES = 500  # the cost of a Hessian grows with their square
UNSET = "deprecated"  # the default of a parameter that scikit-learn is phasing out
MODELS_PER_PRODUCT = 25  # bounds the memory of predictions that are made together


class Rows(NamedTuple):
    """The data of one path."""

    X: Any
    y: Any
    arguments: dict[str, Any]
    inputs: Sequence[Any] = ()  # where given, the models only predict, and only on these


class WarmPath:
    """Each fit starts from the last one's coefficients."""

    def __init__(self, parameter: str = "alpha", sign: int = -1) -> None:
        self.parameter = parameter
        self.sign = sign  # of the direction from a strong penalty to a weak one

    def applies(self, params: Mapping[str, Any]) -> bool:
        return isinstance(params["precompute"], bool)

    def models(self, fresh: Any, values: Sequence[float], rows: Rows) -> Iterator[Any]:
        """For each value, strongest first, its model. It may end early, or give up by raising."""
        own = {"warm_start": fresh.warm_start}
        fresh.warm_start = True
        if hasattr(fresh, "copy_X"):
            own["copy_X"], fresh.copy_X = fresh.copy_X, True
        for position, value in enumerate(values):
            setattr(fresh, self.parameter, value)
            checked = True if position else None
            with config_context(assume_finite=checked, skip_parameter_validation=checked):
                fresh.fit(rows.X, rows.y, **rows.arguments)
            yield shallow_copy(fresh, coef_=fresh.coef_.copy(), **own)

    def by_value(self, fresh: Any, values: Iterable[float], rows: Rows) -> dict[float, Any]:
        """The models that the path can give. Plain fits are to answer for the other values."""
        ordered, found = sorted(set(values), reverse=self.sign < 0), {}
        with suppress(Exception):
            if rows.arguments.keys() <= {"sample_weight"}:
                for value, model in zip(ordered, self.models(fresh, ordered, rows), strict=False):
                    found[value] = model
        return found


class LogisticPath(WarmPath):
    def applies(self, params: Mapping[str, Any]) -> bool:
        is_overruled = self.parameter == "alpha" and params.get("C", UNSET) != UNSET
        return not is_overruled and params["solver"] != "liblinear"  # it cannot start warm

    def models(self, fresh: Any, values: Sequence[float], rows: Rows) -> Iterator[Any]:
        # A plain fit checks the parameters and the rows.
        yield (first := next(super().models(fresh, values, rows)))
        fresh = shallow_copy(first)
        is_l2 = not first.l1_ratio and getattr(first, "penalty", UNSET) in (UNSET, "l2")
        is_narrow = first.n_features_in_ <= min(len(rows.y), MOST_NEWTON_FEATURES)
        n_found = 1
        if is_l2 and is_narrow and len(first.classes_) == 2 and not issparse(rows.X):
            for model in self._by_newton(first, values[1:], rows):
                n_found += 1
                yield model
        yield from super().models(fresh, values[n_found:], rows)

    def _by_newton(self, first: Any, values: Sequence[float], rows: Rows) -> Iterator[Any]:
        X, y = np.asarray(rows.X, np.float64), np.ravel(rows.y)
        width, is_positive = X.shape[1], y == first.classes_[1]
        weights = check_weights(rows.arguments.get("sample_weight"), X, dtype=np.float64)
        by_class = compute_class_weight(
            first.class_weight, classes=first.classes_, y=y, sample_weight=weights
        )
        # Without an intercept its column is zero, and a penalty keeps it there.
        X = np.column_stack([X, np.full(len(X), float(first.fit_intercept))])
        is_penalised = np.append(np.ones(width), not first.fit_intercept)
        solutions = newton_path(
            X,
            is_positive,
            weights * by_class[is_positive.astype(int)],
            np.append(first.coef_, first.intercept_).astype(np.float64),
            (float(value) ** -self.sign * is_penalised for value in values),  # alpha is 1 / C
            tol=first.tol,
            max_iter=first.max_iter,
        )
        for value, (solution, n_steps) in zip(values, solutions, strict=False):
            coef = solution.astype(first.coef_.dtype)
            fitted = {"coef_": coef[None, :width], "intercept_": coef[width:]}
            yield shallow_copy(
                first, n_iter_=np.array([n_steps]), **fitted, **{self.parameter: value}
            )


class ElasticNetPath(WarmPath):
    def models(self, fresh: Any, values: Sequence[float], rows: Rows) -> Iterator[Any]:
        if issparse(rows.X) or np.ndim(rows.y) != 1:
            return super().models(fresh, values, rows)
        data = _centred(fresh, rows, mean_weight=1)
        n_rows, width = data.X.shape
        X, options = data.X, {"precompute": False}
        if n_rows > width:  # each pass then takes a time that does not grow with the rows
            options = {"precompute": X.T @ X, "Xy": X.T @ data.y}
        else:
            X = np.asfortranarray(X)
        for name in ("l1_ratio", "max_iter", "positive", "random_state", "selection", "tol"):
            options[name] = getattr(fresh, name)
        _, coefs, gaps, n_iters = enet_path(
            X, data.y, alphas=np.array(values), check_input=False, return_n_iter=True, **options
        )
        found = [{"dual_gap_": gap, "n_iter_": n} for gap, n in zip(gaps, n_iters, strict=True)]
        return _linear_models(fresh, values, coefs.T, found, data, rows.inputs)


class RidgePath(WarmPath):
    """One eigendecomposition of the smaller of X'X and XX' gives every solution."""

    def applies(self, params: Mapping[str, Any]) -> bool:
        is_stochastic = params["solver"] in ("sag", "saga")
        return not (params["positive"] or params["max_iter"] or is_stochastic)

    def models(self, fresh: Any, values: Sequence[float], rows: Rows) -> Iterator[Any]:
        if not _is_worth_decomposing(rows.X, len(values)):
            return iter(())
        data = _centred(fresh, rows)
        X, y = data.X, data.y.reshape(len(data.y), -1)
        is_tall = X.shape[0] > X.shape[1]
        eigenvalues, vectors = np.linalg.eigh(X.T @ X if is_tall else X @ X.T)
        projected = vectors.T @ (X.T @ y if is_tall else y)
        basis = vectors if is_tall else X.T @ vectors
        values = [a for a in values if eigenvalues[-1] < WORST_CONDITION * (eigenvalues[0] + a)]
        coefs = np.array([(projected.T / (eigenvalues + alpha)) @ basis.T for alpha in values])
        coefs = coefs[:, 0] if y.shape[1] == 1 else coefs
        found = [{"n_iter_": None, "solver_": "svd"}] * len(values)
        return _linear_models(fresh, values, coefs, found, data, rows.inputs)


def _is_worth_decomposing(X: Any, n_values: int) -> bool:
    """Whether that takes fewer operations than a plain ridge regression for each value."""
    short, long = sorted(map(float, np.shape(X)))
    if issparse(X) and short * long > MOST_DENSE_VALUES:
        return False
    plain = SPARSE_FIT_OPERATIONS * X.nnz if issparse(X) else long * short**2 + short**3 / 3
    path = 2 * long * short**2 + DECOMPOSITION_OPERATIONS * short**3
    return bool(path < n_values * (plain + CHECKING_OPERATIONS))


class _Centred(NamedTuple):
    """Weighted least squares with an intercept, as a problem with neither."""

    X: Any
    y: Any
    X_mean: Any
    y_mean: Any
    dtype: Any  # of a plain fit's coefficients


def _centred(fresh: Any, rows: Rows, mean_weight: float | None = None) -> _Centred:
    check_parameters(fresh)
    X, y = validate_data(
        fresh,
        rows.X,
        rows.y,
        accept_sparse=True,
        dtype=[np.float64, np.float32],
        multi_output=True,
        y_numeric=True,
    )
    dtype, weights = X.dtype, rows.arguments.get("sample_weight")
    if weights is not None:
        weights = check_weights(weights, X, dtype=np.float64, ensure_non_negative=True)
        weights = weights * (mean_weight / weights.mean() if mean_weight else 1)
    X, y = np.asarray(X.toarray() if issparse(X) else X, np.float64), np.asarray(y, np.float64)
    shares = np.full(len(X), 1 / len(X)) if weights is None else weights / weights.sum()
    X_mean, y_mean = fresh.fit_intercept * (shares @ X), fresh.fit_intercept * (shares @ y)
    y = y - y_mean
    # Behind a scaler the means are zero but for rounding, and this copy would take the most time.
    if weights is not None or (np.abs(X_mean) > NEGLIGIBLE * np.abs(X[0])).any():
        X = X - X_mean
    if weights is not None:
        X *= np.sqrt(weights)[:, None]
        y = (y.T * np.sqrt(weights)).T
    return _Centred(X, y, X_mean, y_mean, dtype)


def _linear_models(
    fresh: Any,
    alphas: Sequence[float],
    coefs: Any,
    found: Sequence[dict[str, Any]],
    data: _Centred,
    inputs: Sequence[Any],
) -> Iterator[Any]:
    """One product of matrices predicts for many of them."""
    intercepts = (data.y_mean - coefs @ data.X_mean).astype(data.dtype)
    coefs = coefs.astype(data.dtype)
    checked = {
        id(X): validate_data(fresh, X, accept_sparse=["csr", "csc", "coo"], reset=False)
        for X in (inputs if coefs.ndim == 2 else ())
    }

    @lru_cache(maxsize=len(checked))
    def predict_together(key: int, first: int) -> Any:
        block = slice(first, first + MODELS_PER_PRODUCT)
        return coefs[block] @ checked[key].T + intercepts[block, None]

    def predict(index: int, X: Any) -> Any:
        offset = index % MODELS_PER_PRODUCT
        return predict_together(id(X), index - offset)[offset]

    for index, alpha in enumerate(alphas):
        fitted = {"alpha": alpha, "coef_": coefs[index], "intercept_": intercepts[index]}
        model = shallow_copy(fresh, **fitted, **found[index])
        if checked:
            model.predict = update_wrapper(partial(predict, index), predict)
        yield model


BY_NAME: dict[str, list[WarmPath]] = {
    "ElasticNet": [ElasticNetPath()],
    "Lasso": [ElasticNetPath()],
    "LogisticRegression": [LogisticPath(), LogisticPath("C", sign=1)],
    "Ridge": [RidgePath()],
}
