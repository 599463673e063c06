"""CatBoost. Its `get_params` shows only the parameters that were set."""

from collections.abc import Mapping, Sequence
from typing import Any

from skhpo._learners.base import Cutter, Learner, names

# From this many rounds on, CatBoost has other defaults for `leaf_estimation_iterations` and
# `max_ctr_complexity`, so a longer fit need not begin as a shorter one does.
LONG_FIT = 200
# With none of these set, the learning rate follows from the number of rounds.
FIXES_RATE = names(
    "eta l2_leaf_reg leaf_estimation_iterations leaf_estimation_method learning_rate reg_lambda"
)
FILE_OPTIONS = names("allow_writing_files save_snapshot train_dir")


class CatBoost(Learner):
    size = "iterations"
    size_aliases = ("n_estimators", "num_boost_round", "num_trees")
    threads = "thread_count"
    has_fixed_seed = True
    safe = FIXES_RATE | names(
        "allow_writing_files auto_class_weights bagging_temperature boosting_type bootstrap_type "
        "border_count class_weights colsample_bylevel depth eval_metric "
        "logging_level loss_function max_bin max_ctr_complexity max_depth "
        "min_child_samples min_data_in_leaf nan_mode objective one_hot_max_size "
        "random_seed random_strength rsm scale_pos_weight silent subsample thread_count verbose"
    )
    safe_arguments = names("cat_features sample_weight silent verbose")

    def unlisted_seed(self, estimator: Any) -> dict[str, Any]:
        params = estimator.get_params()
        name = "random_seed" if "random_seed" in params else "random_state"  # it takes only one
        return {name: params.get(name)}

    def fold_settings(self, estimator: Any, n_threads: int | None) -> dict[str, Any]:
        settings = super().fold_settings(estimator, n_threads)
        if FILE_OPTIONS.isdisjoint(estimator.get_params()):
            settings["allow_writing_files"] = False  # all fits would write to ./catboost_info
        return settings

    def is_safe(self, changed: Mapping[str, Any]) -> bool:
        has_rate = any(changed.get(name) is not None for name in FIXES_RATE)
        loss = changed.get("objective", changed.get("loss_function", ""))
        return has_rate and isinstance(loss, str) and super().is_safe(changed)

    def cutter(self, model: Any, inputs: Sequence[Any] | None) -> Cutter:
        def cut(size: int) -> Any:
            if size < LONG_FIT <= model.tree_count_ and _differs_from_short_fit(model):
                return None
            smaller = model.copy()
            smaller.shrink(size)
            smaller._init_params[self.size_parameter(model.get_params())] = size
            smaller.get_feature_importance(type="PredictionValuesChange")  # renews a stored copy
            return smaller

        return cut


def _differs_from_short_fit(model: Any) -> bool:
    used, given = model.get_all_params(), model.get_params()
    unset = {"leaf_estimation_iterations", "max_ctr_complexity"} - given.keys()
    return any(used.get(name, 1) > 1 for name in unset)
