"""LightGBM."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from statistics import fmean
from typing import Any

import numpy as np

from skhpo._learners.base import Cutter, names, shallow_copy, spread
from skhpo._learners.boosting import (
    Fold,
    RestartedBooster,
    Watcher,
    first_set,
    histogram_operations,
)

SATURATION = 1e-9  # nearer to 1, probabilities grow too coarse to keep raw scores apart


class LightGBM(RestartedBooster):
    size_aliases = (
        "num_iterations", "max_iter", "n_iter", "nrounds", "num_boost_round", "num_iteration",
        "num_round", "num_rounds", "num_tree", "num_trees",
    )  # fmt: skip
    patiences = (
        "early_stopping_round",
        "early_stopping_rounds",
        "early_stopping",
        "n_iter_no_change",
    )
    curve_arguments = names("categorical_feature eval_metric feature_name sample_weight")
    costs = (2.1e-3, 1e-7, 7.2e-6, 1.7e-8, 1.3e-9, 6e-6, 3.8e-7)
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
        is_plain = self.size_parameter(changed) == self.size and not callable(
            changed.get("objective")
        )
        return is_plain and super().is_safe(changed)

    def resumes_exactly(self, changed: Mapping[str, Any]) -> bool:
        # Other objectives, such as "l1", correct each tree's leaves after it is grown.
        tested = changed.get("objective") in (None, "regression", "binary", "multiclass")
        return tested and super().resumes_exactly(changed)

    def cutter(self, model: Any, inputs: Sequence[Any] | None) -> Cutter:
        booster = model.booster_

        def cut(size: int) -> Any:
            # `get_params` prefers the values that `set_params` left here.
            others = model._other_params | {"n_estimators": size}
            smaller = shallow_copy(model, n_estimators=size, _other_params=others)
            if inputs is None:
                smaller._Booster = _copy(booster, size)
            else:  # spares writing and parsing the trees
                booster.best_iteration = size
            return smaller

        return cut

    def gives_curve(self, params: Mapping[str, Any], argument_names: Collection[str]) -> bool:
        return (
            super().gives_curve(params, argument_names)
            and all(
                params.get(n) in (None, "gbdt", "goss")
                for n in ("boosting_type", "boosting", "boost")
            )
            and not first_set(params, ("linear_tree", "linear_trees"), False)
            and sum(params.get(name) is not None for name in self.size_aliases) <= 1
        )

    def trace(self, fresh: Any, fold: Fold, watcher: Watcher) -> None:
        growing = _GrowingModel(fresh, self.size_parameter(vars(fresh)), fold, watcher)
        arguments = {name: value for name, value in fold.arguments.items() if name != "eval_metric"}
        fresh.set_params(metric="None").fit(fold.X, fold.y, **arguments, callbacks=[growing])

    def ranking(self, model: Any, X: Any) -> Any:
        # While it trains, LightGBM hands out probabilities, but not the raw scores behind them.
        probabilities = model.predict_proba(X)
        if probabilities.ndim == 2 and probabilities[:, 0].min() > SATURATION:
            return probabilities[:, 1]
        return model.decision_function(X)

    def operations(self, model: Any, n_rows: int, width: float) -> tuple[float, ...]:
        booster = model.booster_
        n_rounds = booster.current_iteration()
        if booster.best_iteration > 0:
            n_rounds = min(n_rounds, booster.best_iteration)
        text = "".join(booster.model_to_string(1, start) for start in spread(n_rounds))
        n_leaves = fmean(map(int, re.findall(r"^num_leaves=(\d+)", text, re.MULTILINE)))
        n_trees = n_rounds * booster.num_model_per_iteration()
        share = getattr(model, "feature_fraction", model.colsample_bytree)
        return histogram_operations(n_rows, width, n_trees, n_leaves, share)


class _GrowingModel:
    """A callback of `fit`. LightGBM updates its predictions on validation sets in each round."""

    before_iteration = True  # validation sets must be added before the first round

    def __init__(self, fresh: Any, size: str, fold: Fold, watcher: Watcher) -> None:
        self.fresh, self.size, self.inputs, self.watcher = fresh, size, fold.inputs, watcher
        self.own_params = dict(fresh._other_params)
        self.next_visit = watcher.ahead()[0]
        self.quick: Any = None
        # One round more than is needed, since the last one too is visited before the next.
        fresh.set_params(**{size: getattr(fresh, size) + 1})

    def __call__(self, env: Any) -> None:
        if env.iteration == 0:
            self.booster = env.model
            with suppress(Exception):  # rows in a form that only the estimator's `predict` takes
                self.quick = self._quick_model()
        elif env.iteration == self.next_visit:
            self.watcher.visit(lambda: self._model(_copy(self.booster, None)), self.quick)
            self.next_visit = self.watcher.ahead()[0]

    def _model(self, booster: Any) -> Any:
        train_set = self.booster.train_set
        model = shallow_copy(
            self.fresh,
            _Booster=booster,
            _n_features=booster.num_feature(),
            _evals_result={},
            _best_iteration=booster.best_iteration,
            _best_score={},
            _fitted_with_feature_names=getattr(train_set, "_has_non_default_feature_names", False),
            _other_params=dict(self.own_params),
            fitted_=True,
        )
        return model.set_params(**{self.size: self.next_visit})

    def _quick_model(self) -> Any:
        booster, train_set = self.booster, self.booster.train_set
        params = train_set.get_params()
        sets = {id(X): train_set.create_valid(X, params=params).construct() for X in self.inputs}
        for valid in sets.values():
            booster.add_valid(valid, "rows")

        def predict(X: Any) -> Any:
            found: list[Any] = []

            def keep(values: Any, _: Any) -> list[Any]:  # a metric is how to get at the values
                found.append(np.array(values, order="C"))
                return []

            booster.eval(sets[id(X)], "rows", keep)
            return found[0]

        def predict_proba(X: Any, **_: Any) -> Any:
            values = predict(X)
            return values if values.ndim == 2 else np.vstack((1.0 - values, values)).T

        model = self._model(booster)
        method = predict_proba if hasattr(model, "predict_proba") else predict
        setattr(model, method.__name__, method)
        return model if sets else None


def _copy(booster: Any, n_rounds: int | None) -> Any:
    return type(booster)(model_str=booster.model_to_string(num_iteration=n_rounds))
