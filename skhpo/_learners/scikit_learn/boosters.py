"""scikit-learn's two gradient boosters."""

from collections.abc import Mapping
from typing import Any

from skhpo._learners.base import names
from skhpo._learners.scikit_learn.ensembles import TREE, Ensemble
from skhpo._sklearn import HISTOGRAM_BOOSTING_MEMBERS

EARLY_STOPPING = names("n_iter_no_change tol validation_fraction")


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
