"""The space in which a known learner is tuned when the user gives none."""

from typing import Any

from skhpo._learners.priors.kinds import Configuration, final_learner
from skhpo._space import Integer, Real

Ranges = dict[str, Any]


def default_space(estimator: Any) -> dict[str, Any]:
    """The space that a search uses for `estimator` when it is given none.

    It knows LightGBM, XGBoost and CatBoost, and scikit-learn's gradient boosters, forests,
    support vector machines, penalised linear models, nearest neighbours and multi-layer
    perceptrons. The learner may be bare, at the end of a pipeline, or inside a
    `TransformedTargetRegressor` or a calibrating, multiclass or multi-output wrapper.

    A parameter that you set to something other than its default stays fixed, and so is left
    out. So is one that has no effect on the learner as it is configured. A booster with
    `early_stopping_rounds` keeps its own number of rounds, as the most that a fit may take.

    Parameters
    ----------
    estimator : estimator
        The estimator to tune.

    Returns
    -------
    dict
        A new dict from full parameter names to ranges and lists, which you may edit and pass as
        `param_distributions`.

    Raises
    ------
    ValueError
        If the learner is unknown, or has no parameter left to tune.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.preprocessing import StandardScaler
    >>> from sklearn.svm import SVC
    >>> from skhpo import default_space
    >>> default_space(make_pipeline(StandardScaler(), SVC()))
    {'svc__C': Real(0.01, 10000.0, log=True), 'svc__gamma': Real(1e-06, 10.0, log=True)}
    >>> default_space(SVC(C=10))
    {'gamma': Real(1e-06, 10.0, log=True)}
    """
    prefix, model = final_learner(estimator)
    own, learner = Configuration(model), type(model).__name__
    ranges = _ranges(own)
    # CatBoost lists only the parameters that were set. A subclass may lack some of its base's.
    ranges = {n: r for n, r in ranges.items() if n in own.params or own.kind == "catboost"}
    if not ranges:
        raise ValueError(
            f"There is no default space for {learner if own.kind is None else model}. Say what "
            f"to search, as in param_distributions={_example(prefix, model)}, with Real and "
            "Integer from skhpo. A list gives choices, and estimator.get_params() the names."
        )
    if ranges.keys() <= own.fixed:
        raise ValueError(
            f"The default space of {learner} is empty, as you set all that it would tune: "
            f"{', '.join(ranges)}. Leave some at their defaults, or give param_distributions, "
            f"such as { ({prefix + name: ranges[name] for name in list(ranges)[:2]}) }."
        )
    return {prefix + name: values for name, values in ranges.items() if name not in own.fixed}


def _example(prefix: str, model: Any) -> Ranges:
    """A space to imitate, with the model's own names where it has numeric parameters."""
    example: Ranges = {}
    for name, value in (model.get_params() if hasattr(model, "get_params") else {}).items():
        if type(value) in (int, float) and value > 0 and name not in ("n_jobs", "random_state"):
            is_count = isinstance(value, int)
            example[name] = Integer(value, 10 * value) if is_count else _log(value / 10, value)
    example = example or {"alpha": _log(1e-3, 1e3), "max_depth": Integer(2, 10)}
    return {prefix + name: example[name] for name in list(example)[:2]}


def _log(low: float, high: float) -> Real | Integer:
    if isinstance(low, int) and isinstance(high, int):
        return Integer(low, high, log=True)
    return Real(low, high, log=True)


def _ranges(own: Configuration) -> Ranges:
    params = own.params
    match own.kind:
        case "lightgbm" | "lightgbm_forest":
            return _lightgbm(own)
        case "xgboost":
            trees = {"max_depth": Integer(2, 12), "min_child_weight": _log(0.1, 100.0)}
            return _boosting("n_estimators", params) | trees | _sampling() | _penalties()
        case "xgboost_linear":
            return {"reg_alpha": _log(1e-6, 1e3), "reg_lambda": _log(1e-6, 1e3)}
        case "xgboost_forest":
            trees = {"max_depth": Integer(3, 16), "min_child_weight": _log(0.1, 100.0)}
            return trees | {"colsample_bynode": Real(0.1, 1.0)}
        case "catboost":
            trees = {"depth": Integer(2, 10), "l2_leaf_reg": _log(0.1, 100.0)}
            trees["random_strength"] = _log(0.05, 10.0)
            if params.get("task_type") != "GPU":
                trees["rsm"] = Real(0.3, 1.0)
            return _boosting("iterations", params) | trees
        case "histogram":
            trees = _leaves("max_leaf_nodes", params) | {"min_samples_leaf": _log(2, 200)}
            trees |= {"max_features": Real(0.15, 1.0), "l2_regularization": _log(1e-3, 100.0)}
            return _boosting("max_iter", params) | trees
        case "gradient_boosting":
            trees = {"max_depth": Integer(2, 12), "min_samples_leaf": _log(1, 100)}
            trees |= {"subsample": Real(0.4, 1.0), "max_features": Real(0.3, 1.0)}
            return _boosting("n_estimators", params) | trees
        case "random_forest" | "extra_trees":
            # More trees never hurt, so their number is a matter of patience and not of tuning.
            return {"max_features": Real(0.1, 1.0), "min_samples_leaf": _log(1, 50)}
        case "svc" | "svr" | "linear_kernel_svc" | "linear_kernel_svr":
            return _kernel_machine(params)
        case "linear_svc":
            return {"C": _log(1e-5, 1e3)}
        case "linear_svr":
            return {"C": _log(1e-5, 1e6)}
        case "ridge" | "lasso" | "other_linear":
            # An L1 penalty is in the target's units, and any penalty in the features'.
            return {"alpha": _log(1e-6, 1e6)}
        case "elastic_net":
            return {"alpha": _log(1e-6, 1e6), "l1_ratio": Real(0.05, 1.0)}
        case "logistic":
            return _logistic(params)
        case "sgd":
            mix = {"l1_ratio": Real(0.0, 1.0)} if params.get("penalty") == "elasticnet" else {}
            return {"alpha": _log(1e-7, 10.0)} | mix if params.get("penalty") else {}
        case "neighbors":
            ranges: Ranges = {"n_neighbors": _log(1, 50), "weights": ["uniform", "distance"]}
            has_power = params.get("metric") == "minkowski" and not params.get("metric_params")
            return ranges | ({"p": [1, 2]} if has_power else {})
        case "mlp":
            ranges = {"hidden_layer_sizes": [(32,), (100,), (64, 64), (128, 128)]}
            ranges["alpha"] = _log(1e-5, 10.0)
            has_rate = params.get("solver") != "lbfgs"
            return ranges | ({"learning_rate_init": _log(1e-4, 0.1)} if has_rate else {})
    return {}


def _boosting(rounds: str, params: dict[str, Any]) -> Ranges:
    rate = {"learning_rate": _log(0.01, 0.5)}
    if params.get("early_stopping_rounds"):
        return rate
    # Dart goes over its earlier trees in every round, so its cost grows with their square.
    is_dart = "dart" in (params.get("boosting_type"), params.get("booster"))
    return {rounds: _log(10, 500 if is_dart else 3000)} | rate


def _leaves(name: str, params: dict[str, Any]) -> Ranges:
    """No more leaves than fit in the depth that the user set."""
    depth = params.get("max_depth") or 0
    most = min(2**depth, 256) if depth > 0 else 256
    return {name: _log(4, int(most))} if most > 4 else {}


def _sampling() -> Ranges:
    return {"subsample": Real(0.4, 1.0), "colsample_bytree": Real(0.3, 1.0)}


def _penalties() -> Ranges:
    return {"reg_alpha": _log(1e-3, 10.0), "reg_lambda": _log(1e-3, 100.0)}


def _lightgbm(own: Configuration) -> Ranges:
    params = own.params
    ranges = _leaves("num_leaves", params) | {"min_child_samples": _log(2, 200)} | _sampling()
    if "goss" in (params.get("boosting_type"), params.get("data_sample_strategy")):
        del ranges["subsample"]  # it samples rows in its own way
    elif not own.fixed & {"subsample", "subsample_freq"}:
        ranges["subsample_freq"] = [1]  # without which `subsample` is ignored
    if own.kind == "lightgbm_forest":
        return ranges | {"colsample_bytree": Real(0.3, 0.99)}  # a forest must sample something
    return _boosting("n_estimators", params) | ranges | _penalties()


def _kernel_machine(params: dict[str, Any]) -> Ranges:
    kernel = params.get("kernel")
    # With an unbounded kernel, the solver takes very long at a large C or gamma.
    is_unbounded = kernel in ("linear", "poly")
    ranges: Ranges = {"C": _log(1e-3, 100.0) if is_unbounded else _log(0.01, 1e4)}
    if kernel in ("rbf", "sigmoid", "poly"):
        ranges["gamma"] = _log(1e-6, 1.0 if is_unbounded else 10.0)
    if kernel == "poly":
        ranges["degree"] = [2, 3]
    return ranges | {"epsilon": _log(1e-3, 1.0), "nu": _log(0.02, 0.6)}


def _logistic(params: dict[str, Any]) -> Ranges:
    # scikit-learn 1.10 replaces C by its inverse, alpha, and refuses both at once.
    strength = "alpha" if params.get("C", "deprecated") == "deprecated" else "C"
    ranges: Ranges = {strength: _log(1e-5, 1e5)}
    if params.get("solver") in ("newton-cd", "newton-cd-gram", "saga"):
        ranges["l1_ratio"] = Real(0.0, 1.0)
    return ranges
