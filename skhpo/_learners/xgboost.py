"""XGBoost."""

from collections.abc import Mapping, Sequence
from typing import Any

from skhpo._learners.base import Cutter, names, shallow_copy
from skhpo._learners.boosting import RestartedBooster


class XGBoost(RestartedBooster):
    sampling = names("colsample_bylevel colsample_bynode colsample_bytree subsample")
    safe = sampling | names(
        "base_score booster enable_categorical eval_metric gamma grow_policy importance_type "
        "learning_rate max_bin max_delta_step max_depth max_leaves min_child_weight missing "
        "n_jobs objective reg_alpha reg_lambda scale_pos_weight tree_method verbosity"
    )
    earlier_model = "xgb_model"

    def is_safe(self, changed: Mapping[str, Any]) -> bool:
        return (
            super().is_safe(changed)
            and changed.get("booster", "gbtree") == "gbtree"
            and not callable(changed.get("objective"))
        )

    def resumes_exactly(self, changed: Mapping[str, Any]) -> bool:
        tested = changed.get("tree_method", "hist") == "hist" and "objective" not in changed
        return tested and super().resumes_exactly(changed)

    def cutter(self, model: Any, inputs: Sequence[Any] | None) -> Cutter:
        def cut(size: int) -> Any:
            return shallow_copy(model, n_estimators=size, _Booster=model.get_booster()[:size])

        return cut
