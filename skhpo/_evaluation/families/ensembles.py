"""scikit-learn's forests, bagging, AdaBoost and gradient boosters."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from skhpo._evaluation.families.base import Cutter, Family, names, shallow_copy
from skhpo._sklearn import BAGGING_MEMBERS, HISTOGRAM_BOOSTING_MEMBERS

TREE = names(
    "ccp_alpha max_depth max_features max_leaf_nodes min_impurity_decrease "
    "min_samples_leaf min_samples_split min_weight_fraction_leaf verbose"
)
EARLY_STOPPING = names("n_iter_no_change tol validation_fraction")


class Ensemble(Family):
    """Members are drawn in order from one random stream, and `warm_start` adds to them."""

    size = "n_estimators"
    members: tuple[str, ...] = ("estimators_",)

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


class Forest(Ensemble):
    safe = TREE | names("bootstrap class_weight criterion max_samples monotonic_cst n_jobs")

    def resumes(self, changed: Mapping[str, Any]) -> bool:
        return not isinstance(changed.get("class_weight"), str)  # a warm start would warn


class Bagging(Ensemble):
    safe = names("bootstrap bootstrap_features estimator max_features max_samples n_jobs verbose")
    members = BAGGING_MEMBERS


class AdaBoost(Ensemble):
    safe = names("estimator learning_rate loss")
    members = ("estimators_", "estimator_weights_", "estimator_errors_")

    def resumes(self, changed: Mapping[str, Any]) -> bool:
        return False


class GradientBoosting(Ensemble):
    safe = TREE | EARLY_STOPPING | names("alpha learning_rate loss subsample")
    members = ("estimators_", "train_score_", "oob_improvement_", "oob_scores_")

    def cut(self, model: Any, size: int) -> Any:
        smaller = super().cut(model, size)
        smaller.n_estimators_ = len(smaller.estimators_)
        if hasattr(smaller, "oob_scores_"):
            smaller.oob_score_ = smaller.oob_scores_[-1]
        return smaller

    def resumes(self, changed: Mapping[str, Any]) -> bool:
        return "n_iter_no_change" not in changed


class HistogramBoosting(Ensemble):
    size = "max_iter"
    safe = EARLY_STOPPING | names(
        "categorical_features class_weight early_stopping interaction_cst l2_regularization "
        "learning_rate loss max_bins max_depth max_features max_leaf_nodes min_samples_leaf "
        "monotonic_cst quantile scoring verbose"
    )
    members = HISTOGRAM_BOOSTING_MEMBERS

    def cut(self, model: Any, size: int) -> Any:
        smaller = super().cut(model, size)
        smaller.train_score_ = model.train_score_[: size + 1]
        smaller.validation_score_ = model.validation_score_[: size + 1]
        return smaller

    def can_be_resumed(self, model: Any) -> bool:
        return not model.do_early_stopping_  # "auto" decides by the number of rows
