"""Selectors and PCA, which rank all features or components before they keep some."""

from typing import Any

import numpy as np
from scipy.sparse import issparse

from skhpo._learners.base import names, shallow_copy
from skhpo._sklearn import check_parameters, decompose_fully, finish_pca


class Reducer:
    """A selector. It and its subclasses do some groundwork that `late` parameters leave alone."""

    def __init__(self, late: str) -> None:
        self.late = names(late)

    def has_groundwork(self, fresh: Any, X: Any) -> bool:
        return True

    def groundwork(self, fresh: Any, X: Any, y: Any) -> Any:
        return shallow_copy(fresh).fit(X, y)

    def finish(self, fresh: Any, groundwork: Any, X: Any) -> Any:
        """Does what `fresh.fit_transform` would."""
        check_parameters(fresh)
        vars(fresh).update(vars(groundwork) | {name: getattr(fresh, name) for name in self.late})
        return fresh.transform(X)


class PrincipalComponents(Reducer):
    def has_groundwork(self, fresh: Any, X: Any) -> bool:
        """Whether the solver finds all components, however many are kept."""
        check_parameters(fresh)
        if issparse(X) or len(getattr(X, "shape", ())) != 2:
            return False
        (n_rows, width), kept = X.shape, fresh.n_components
        if isinstance(kept, str) or not 0 < (1 if kept is None else kept) <= min(X.shape):
            return False
        if fresh.svd_solver == "auto":  # scikit-learn's rule
            is_tall = width <= 1000 and n_rows >= 10 * width
            return is_tall or max(X.shape) <= 500 or not 1 <= (kept or 0) < 0.8 * min(X.shape)
        return fresh.svd_solver in ("covariance_eigh", "full")

    def groundwork(self, fresh: Any, X: Any, y: Any) -> Any:
        return decompose_fully(shallow_copy(fresh, n_components=None), X)

    def finish(self, fresh: Any, groundwork: Any, X: Any) -> Any:
        full, left_vectors = groundwork
        n_all = full.n_components_
        kept = fresh.n_components or n_all
        if kept < 1:  # a share of the variance
            kept = np.searchsorted(np.cumsum(full.explained_variance_ratio_), kept, "right") + 1
        vars(fresh).update(vars(full) | {name: getattr(fresh, name) for name in self.late})
        for name in ("components", "explained_variance", "explained_variance_ratio"):
            setattr(fresh, f"{name}_", getattr(full, f"{name}_")[:kept].copy("K"))
        fresh.singular_values_ = full.singular_values_[:kept].copy()
        fresh.n_components_ = kept
        fresh.noise_variance_ = np.mean(full.explained_variance_[kept:]) if kept < n_all else 0.0
        return finish_pca(fresh, left_vectors, X)


BY_NAME = {
    "GenericUnivariateSelect": Reducer("mode param"),
    "PCA": PrincipalComponents("n_components whiten"),
    "SelectFdr": Reducer("alpha"),
    "SelectFpr": Reducer("alpha"),
    "SelectFromModel": Reducer("threshold"),
    "SelectFwe": Reducer("alpha"),
    "SelectKBest": Reducer("k"),
    "SelectPercentile": Reducer("percentile"),
}
