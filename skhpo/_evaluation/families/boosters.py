"""LightGBM's and XGBoost's tree boosters. Neither package is imported here."""

from collections.abc import Mapping, Sequence
from typing import Any

from skhpo._evaluation.families.base import Cutter, Family, names, shallow_copy


class Booster(Family):
    size = "n_estimators"
    sampling: frozenset[str]  # these draw random numbers, from a stream that a restart resets
    earlier_model: str  # the argument of `fit` that takes the model to continue

    def resumes(self, changed: Mapping[str, Any]) -> bool:
        return True

    def resumes_exactly(self, changed: Mapping[str, Any]) -> bool:
        return all(changed[name] == 1 for name in self.sampling & changed.keys())

    def resume(self, model: Any, fresh: Any, X: Any, y: Any, arguments: dict[str, Any]) -> Any:
        size = fresh.n_estimators
        fresh.set_params(n_estimators=size - model.n_estimators)
        fresh.fit(X, y, **arguments, **{self.earlier_model: model})
        return fresh.set_params(n_estimators=size)


class LightGBM(Booster):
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


class XGBoost(Booster):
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
