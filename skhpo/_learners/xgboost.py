"""XGBoost."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from statistics import fmean
from typing import Any

from skhpo._learners.base import Cutter, names, shallow_copy, spread
from skhpo._learners.boosting import Fold, RestartedBooster, Watcher, histogram_operations

# What decides how the training rows are binned, besides the rows themselves.
BINNING = names(
    "booster device enable_categorical feature_types feature_weights max_bin missing n_jobs "
    "tree_method"
)


class XGBoost(RestartedBooster):
    rates = ("learning_rate", "eta")
    default_rate = 0.3
    patiences = ("early_stopping_rounds",)
    curve_arguments = names("sample_weight verbose")
    costs = (1.7e-3, 1.3e-7, 4.6e-5, 2.3e-8, 2.1e-10, 0, 1.2e-6)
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

    def gives_curve(self, params: Mapping[str, Any], argument_names: Collection[str]) -> bool:
        return (
            super().gives_curve(params, argument_names)
            and params.get("booster") in (None, "gbtree")
            and not any(params.get(name) for name in ("callbacks", "one_drop", "rate_drop"))
        )

    def trace(self, fresh: Any, fold: Fold, watcher: Watcher) -> None:
        from xgboost.callback import TrainingCallback

        model = shallow_copy(fresh)  # fit another, so that a scorer sees none of our hooks
        matrices = {}
        with suppress(Exception):  # rows in a form that only the estimator's `predict` takes
            matrices = {id(X): _matrix(fresh, X) for X in fold.inputs}
        next_visit = watcher.ahead()[0]

        def after_iteration(booster: Any, epoch: int, log: Any) -> bool:
            nonlocal next_visit
            if epoch == 0 and matrices:
                # Each round would compare feature names and evaluate an empty list of sets.
                booster._assign_dmatrix_features = lambda matrix: None
                booster.eval_set = lambda *arguments: ""
            if epoch + 1 == next_visit:
                fitted = {"_Booster": booster, "n_estimators": next_visit}
                if hasattr(model, "n_classes_"):
                    fitted["n_classes_"] = model.n_classes_
                quick = shallow_copy(
                    fresh, **fitted | {"_Booster": _Incremental(booster, matrices)}
                )
                watcher.visit(lambda: shallow_copy(fresh, **fitted), quick if matrices else None)
                next_visit = watcher.ahead()[0]
            return False

        def training_matrix(**data: Any) -> Any:
            if not binned:
                binned["rows"] = fresh._create_dmatrix(**data)
            return binned["rows"]

        binned = fold.binned([getattr(fresh, name, None) for name in sorted(BINNING)])
        model._create_dmatrix = training_matrix
        callback: Any = TrainingCallback()
        callback.after_iteration = after_iteration
        model.callbacks = [callback]
        model.fit(fold.X, fold.y, **fold.arguments)

    def operations(self, model: Any, n_rows: int, width: float) -> tuple[float, ...]:
        booster = model.get_booster()
        n_rounds = booster.num_boosted_rounds()
        sample = spread(n_rounds)
        trees = booster[sample.start : sample.stop : sample.step].get_dump()
        n_leaves = fmean(tree.count("leaf=") for tree in trees)
        n_trees = n_rounds * len(trees) // len(sample)
        return histogram_operations(n_rows, width, n_trees, n_leaves, model.colsample_bytree)


class _Incremental:
    """A growing booster that predicts on matrices, for which it adds only the new trees."""

    def __init__(self, booster: Any, matrices: dict[int, Any]) -> None:
        self.booster, self.matrices = booster, matrices

    def inplace_predict(self, data: Any, predict_type: str, **_: Any) -> Any:
        matrix, is_margin = self.matrices[id(data)], predict_type == "margin"
        return self.booster.predict(matrix, output_margin=is_margin, validate_features=False)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.booster, name)

    def __getitem__(self, rounds: slice) -> Any:
        return self.booster[rounds]


def _matrix(model: Any, X: Any) -> Any:
    from xgboost import DMatrix

    options = {n: getattr(model, n) for n in ("missing", "feature_types", "enable_categorical")}
    return DMatrix(X, nthread=model.n_jobs, **options)
