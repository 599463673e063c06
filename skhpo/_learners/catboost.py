"""CatBoost. Its `get_params` shows only the parameters that were set."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from scipy.sparse import issparse

from skhpo._learners.base import Cutter, names, shallow_copy
from skhpo._learners.boosting import Booster, Fold, Watcher, first_set, histogram_operations

# From this many rounds on, CatBoost has other defaults for `leaf_estimation_iterations` and
# `max_ctr_complexity`, so a longer fit need not begin as a shorter one does.
LONG_FIT = 200
# With none of these set, the learning rate follows from the number of rounds.
FIXES_RATE = names(
    "eta l2_leaf_reg leaf_estimation_iterations leaf_estimation_method learning_rate reg_lambda"
)
FILE_OPTIONS = names("allow_writing_files save_snapshot train_dir")
# These rescale earlier trees, hold out rows, or were not tested.
PREVENT_CURVE = names(
    "embedding_features eval_fraction langevin model_shrink_rate monotone_constraints "
    "posterior_sampling save_snapshot text_features use_best_model"
)
# These decide only what is logged, or act only on an `eval_set`.
MONITORING = names(
    "custom_loss custom_metric early_stopping_rounds eval_metric logging_level metric_period "
    "od_pval od_type od_wait silent snapshot_file verbose"
)
# Where one of these is set, or where it samples the rows, binning is left to each fit.
BINNING = names(
    "dev_efb_max_buckets feature_border_type ignored_features input_borders nan_mode "
    "per_float_feature_quantization sparse_features_conflict_fraction"
)
MOST_ROWS_FOR_BINS = 200_000


class CatBoost(Booster):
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
    curve_arguments = safe_arguments
    default_size = 1000
    rates = ("learning_rate", "eta")
    default_rate = 0.03
    patiences = ("early_stopping_rounds", "od_wait")
    costs = (2.8e-3, 8.2e-8, 3.9e-5, 4.7e-8, 7.5e-10, 3.1e-7, 8.5e-7, 8.4e-9)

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
        return _is_plain(changed) and super().is_safe(changed)

    def cutter(self, model: Any, inputs: Sequence[Any] | None) -> Cutter:
        def cut(size: int) -> Any:
            if size < LONG_FIT <= model.tree_count_ and _differs_from_short_fit(model):
                return None
            params = model.get_params()
            return _cut(model, params | {self.size_parameter(params): size}, size)

        return cut

    def without_early_stopping(self, params: Mapping[str, Any]) -> dict[str, Any]:
        # With no `eval_set`, CatBoost ignores its patience, and `clone` would refuse a None.
        return {"use_best_model": False} if params.get("use_best_model") else {}

    def gives_curve(self, params: Mapping[str, Any], argument_names: Collection[str]) -> bool:
        return (
            super().gives_curve(params, argument_names)
            and _is_plain(params)
            and params.get("task_type") in (None, "CPU")
            and all(params.get(name) in (None, False) for name in PREVENT_CURVE)
        )

    def trace(self, fresh: Any, fold: Fold, watcher: Watcher) -> None:
        """CatBoost shows no model while it trains, so it is resumed from its own snapshots."""
        own = fresh.get_params()
        size, n_threads = self.size_parameter(own), own.get("thread_count", -1)
        cat_features = fold.arguments.get("cat_features", own.get("cat_features"))
        arguments = {n: value for n, value in fold.arguments.items() if n not in MONITORING}
        data = fold.X, fold.y, arguments
        params = {name: value for name, value in own.items() if name not in MONITORING}
        params |= {"logging_level": "Silent", "metric_period": own[size]}
        if cat_features is None:  # it has no effect then, but must not change between snapshots
            params.setdefault("max_ctr_complexity", 1)
            if (
                not issparse(fold.X)
                and len(fold.X) <= MOST_ROWS_FOR_BINS
                and not BINNING & own.keys()
            ):
                data = (
                    _binned_pool(fold, first_set(own, ("border_count", "max_bin"), None)),
                    None,
                    {},
                )
        can_cut = own.get("grow_policy") in (None, "SymmetricTree")
        pools: dict[int, Any] = {}
        with TemporaryDirectory() as folder:
            params |= {"allow_writing_files": True, "save_snapshot": True, "train_dir": folder}
            while True:
                ahead = watcher.ahead()
                sizes = [n for n in ahead if (n < LONG_FIT) == (ahead[0] < LONG_FIT)]
                sizes = sizes if can_cut else sizes[:1]
                model = _resume(type(fresh)(**params | {size: sizes[-1]}), *data, folder)
                for n_rounds in sizes:
                    shown = own | {size: n_rounds}
                    quick = _quick_model(model, shown, n_rounds, pools, n_threads)
                    whole = partial(_cut, model, shown, n_rounds)
                    watcher.visit(whole, quick if fold.inputs else None)

    def operations(self, model: Any, n_rows: int, width: float) -> tuple[float, ...]:
        params, used = model.get_params(), model.get_all_params()
        n_rounds = min(
            model.tree_count_, params.get(self.size_parameter(params), self.default_size)
        )
        n_trees = n_rounds * (len(model.classes_) if len(model.classes_) > 2 else 1)
        n_leaves = model.get_tree_leaf_counts()[:n_rounds].mean()
        counts = histogram_operations(n_rows, width, n_trees, n_leaves, used.get("rsm"))
        return *counts, n_trees * n_rows * used["leaf_estimation_iterations"]


def _is_plain(params: Mapping[str, Any]) -> bool:
    """Whether the loss is a built-in one, and the rate the same for all numbers of rounds."""
    loss = first_set(params, ("objective", "loss_function"), "")
    return isinstance(loss, str) and any(params.get(name) is not None for name in FIXES_RATE)


def _cut(model: Any, params: dict[str, Any], n_rounds: int) -> Any:
    smaller = model.copy()
    smaller._init_params = params
    if n_rounds < model.tree_count_:
        smaller.shrink(n_rounds)
        smaller.get_feature_importance(type="PredictionValuesChange")  # renews a stored copy
    smaller._n_features_in = model.n_features_in_  # a copy forgets it
    return smaller


def _binned_pool(fold: Fold, n_borders: int | None) -> Any:
    from catboost import Pool  # type: ignore[import-untyped]

    binned = fold.binned(n_borders)
    if not binned:
        pool = Pool(fold.X, fold.y, weight=fold.arguments.get("sample_weight"), thread_count=1)
        pool.quantize(border_count=n_borders)
        binned["rows"] = pool
    return binned["rows"]


def _resume(model: Any, X: Any, y: Any, arguments: dict[str, Any], folder: str) -> Any:
    from catboost import CatBoostError

    try:
        return model.fit(X, y, **arguments)
    except CatBoostError:  # it refuses a snapshot that was made under the defaults of short fits
        for snapshot in Path(folder).glob("*.cbsnapshot"):
            snapshot.unlink()
        return model.fit(X, y, **arguments)


def _quick_model(
    model: Any, params: dict[str, Any], n_rounds: int, pools: dict[int, Any], n_threads: int
) -> Any:
    """Predicts with the first trees. That is so fast that adding to earlier sums gains little."""

    def predict(data: Any, prediction_type: str, *_: Any, **__: Any) -> Any:
        if id(data) not in pools:
            pools[id(data)] = model._process_predict_input_data(data, "predict", n_threads)[0]
        return model.predict(pools[id(data)], prediction_type, 0, n_rounds, n_threads)

    return shallow_copy(model, _predict=predict, _init_params=params)


def _differs_from_short_fit(model: Any) -> bool:
    used, given = model.get_all_params(), model.get_params()
    unset = {"leaf_estimation_iterations", "max_ctr_complexity"} - given.keys()
    return any(used.get(name, 1) > 1 for name in unset)
