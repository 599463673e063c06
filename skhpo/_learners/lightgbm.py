"""LightGBM."""

from collections.abc import Mapping, Sequence
from typing import Any

from skhpo._learners.base import Cutter, names, shallow_copy
from skhpo._learners.boosting import RestartedBooster


class LightGBM(RestartedBooster):
    sampling = names(
        "bagging_fraction colsample_bynode colsample_bytree feature_fraction "
        "feature_fraction_bynode subsample"
    )
    safe = sampling | names(
        "bagging_freq class_weight deterministic force_col_wise force_row_wise importance_type "
        "is_unbalance lambda_l1 lambda_l2 learning_rate max_bin max_depth metric "
        "min_child_samples min_child_weight min_data_in_leaf min_gain_to_split min_split_gain "
        "min_sum_hessian_in_leaf n_jobs num_leaves num_threads objective path_smooth reg_alpha "
        "reg_lambda scale_pos_weight seed subsample_freq verbose verbosity"
    )
    earlier_model = "init_model"

    def is_safe(self, changed: Mapping[str, Any]) -> bool:
        return super().is_safe(changed) and not callable(changed.get("objective"))

    def resumes_exactly(self, changed: Mapping[str, Any]) -> bool:
        # Other objectives, such as "l1", correct each tree's leaves after it is grown.
        tested = changed.get("objective") in (None, "regression", "binary", "multiclass")
        return tested and super().resumes_exactly(changed)

    def cutter(self, model: Any, inputs: Sequence[Any] | None) -> Cutter:
        booster = model.booster_

        def cut(size: int) -> Any:
            smaller = shallow_copy(model, n_estimators=size)
            if inputs is None:
                text = booster.model_to_string(num_iteration=size)
                smaller._Booster = type(booster)(model_str=text)
            else:  # spares writing and parsing the trees
                booster.best_iteration = size
            return smaller

        return cut
