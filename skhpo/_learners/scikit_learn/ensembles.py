"""Forests, bagging and AdaBoost."""

from collections.abc import Mapping, Sequence
from functools import partial
from math import log2
from typing import Any

import numpy as np

from skhpo._learners.base import Cutter, Learner, names, shallow_copy, spread
from skhpo._sklearn import BAGGING_MEMBERS

TREE = names(
    "ccp_alpha max_depth max_features max_leaf_nodes min_impurity_decrease "
    "min_samples_leaf min_samples_split min_weight_fraction_leaf verbose"
)


class Ensemble(Learner):
    """Members are drawn in order from one random stream, and `warm_start` adds to them."""

    size = "n_estimators"
    members: tuple[str, ...] = ("estimators_",)
    costs: tuple[float, ...] = (1.4e-3, 4.9e-4, 0, 3.4e-9)

    def cutter(self, model: Any, inputs: Sequence[Any] | None) -> Cutter:
        return partial(self.cut, model)

    def cut(self, model: Any, size: int) -> Any:
        members = {name: vars(model)[name][:size] for name in self.members if name in vars(model)}
        return shallow_copy(model, **members, **{self.size: size})

    def resumes(self, changed: Mapping[str, Any]) -> bool:
        return True

    def resume(self, model: Any, fresh: Any, X: Any, y: Any, arguments: dict[str, Any]) -> Any:
        model.set_params(warm_start=True, **{self.size: getattr(fresh, self.size)})
        return model.fit(X, y, **arguments).set_params(warm_start=fresh.warm_start)

    def operations(self, model: Any, n_rows: int, width: float) -> tuple[float, ...]:
        trees = model.estimators_
        trees = trees.ravel() if isinstance(trees, np.ndarray) else trees
        sample = [trees[position] for position in spread(len(trees))]
        # Each node that is split sorts its rows once for each feature that it tries.
        visits = np.mean(
            [tree.tree_.n_node_samples[1:].sum() * tree.max_features_ for tree in sample]
        )
        visits *= width / model.n_features_in_ * log2(n_rows)
        return 1, len(trees), len(trees) * n_rows, len(trees) * visits


class Forest(Ensemble):
    safe = TREE | names("bootstrap class_weight criterion max_samples monotonic_cst n_jobs")

    def resumes(self, changed: Mapping[str, Any]) -> bool:
        return not isinstance(changed.get("class_weight"), str)  # a warm start would warn


class ExtraTrees(Forest):
    costs = (8e-4, 4.4e-4, 0, 5e-10)


class Bagging(Ensemble):
    safe = names("bootstrap bootstrap_features estimator max_features max_samples n_jobs verbose")
    members = BAGGING_MEMBERS


class AdaBoost(Ensemble):
    safe = names("estimator learning_rate loss")
    members = ("estimators_", "estimator_weights_", "estimator_errors_")

    def resumes(self, changed: Mapping[str, Any]) -> bool:
        return False
