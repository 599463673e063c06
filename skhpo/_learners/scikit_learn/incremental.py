"""Any learner with `partial_fit`: one call is one unit of the resource."""

from collections.abc import Mapping
from inspect import signature
from typing import Any

import numpy as np
from sklearn.utils.multiclass import unique_labels

from skhpo._learners.base import Learner


class Incremental(Learner):
    """Never exact: `fit` shuffles differently, and may stop early."""

    def __init__(self, size: str) -> None:
        self.size = size

    @staticmethod
    def applies(estimator: Any, size: str) -> bool:
        params = estimator.get_params(deep=False)
        # Another learner's name for its epochs is unknown, but a size such as `n_clusters` is none.
        is_known = "max_iter" in params or type(estimator).__module__.startswith("sklearn.")
        return (
            hasattr(estimator, "partial_fit")
            and size in params
            and (size in ("max_iter", "n_iter") or not is_known)
            # scikit-learn's `partial_fit` refuses both of these.
            and not params.get("early_stopping")
            and not isinstance(params.get("class_weight"), str)
        )

    def resumes_exactly(self, changed: Mapping[str, Any]) -> bool:
        return False

    def start(self, fresh: Any, X: Any, y: Any, arguments: dict[str, Any]) -> Any:
        first = dict(arguments)
        if "classes" in signature(fresh.partial_fit).parameters and y is not None:
            first.setdefault("classes", unique_labels(y) if np.ndim(y) > 1 else np.unique(y))
        fresh.partial_fit(X, y, **first)
        return _train(fresh, getattr(fresh, self.size) - 1, X, y, arguments)

    def resume(self, model: Any, fresh: Any, X: Any, y: Any, arguments: dict[str, Any]) -> Any:
        size = getattr(fresh, self.size)
        n_epochs = size - getattr(model, self.size)
        return _train(model.set_params(**{self.size: size}), n_epochs, X, y, arguments)


def _train(model: Any, n_epochs: int, X: Any, y: Any, arguments: dict[str, Any]) -> Any:
    for _ in range(n_epochs):
        model.partial_fit(X, y, **arguments)
    return model
