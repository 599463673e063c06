"""Which kind of learner a model is, and what its parameters are called and set to."""

from inspect import signature
from typing import Any

from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier, MultiOutputRegressor
from sklearn.pipeline import Pipeline

from skhpo._learners.catboost import CatBoost
from skhpo._learners.lightgbm import LightGBM

# These hold their learner in `estimator`.
WRAPPERS = (
    CalibratedClassifierCV,
    MultiOutputClassifier,
    MultiOutputRegressor,
    OneVsOneClassifier,
    OneVsRestClassifier,
)

# Classes go by package and name, so that no booster library is imported.
CLASSES = {
    "lightgbm": ("lightgbm", "LGBMModel"),
    "xgboost": ("xgboost", "XGBModel"),
    "xgboost_forest": ("xgboost", "XGBRFClassifier XGBRFRegressor"),
    "catboost": ("catboost", "CatBoost"),
    "histogram": ("sklearn", "HistGradientBoostingClassifier HistGradientBoostingRegressor"),
    "gradient_boosting": ("sklearn", "GradientBoostingClassifier GradientBoostingRegressor"),
    "random_forest": ("sklearn", "RandomForestClassifier RandomForestRegressor"),
    "extra_trees": ("sklearn", "ExtraTreesClassifier ExtraTreesRegressor"),
    "svc": ("sklearn", "SVC NuSVC"),
    "svr": ("sklearn", "SVR NuSVR"),
    "linear_svc": ("sklearn", "LinearSVC"),
    "linear_svr": ("sklearn", "LinearSVR"),
    "ridge": ("sklearn", "Ridge RidgeClassifier"),
    "lasso": ("sklearn", "Lasso LassoLars MultiTaskLasso"),
    "elastic_net": ("sklearn", "ElasticNet MultiTaskElasticNet"),
    "logistic": ("sklearn", "LogisticRegression"),
    "sgd": ("sklearn", "SGDClassifier SGDRegressor"),
    "other_linear": (
        "sklearn",
        "GammaRegressor HuberRegressor PoissonRegressor QuantileRegressor TweedieRegressor",
    ),
    "neighbors": ("sklearn", "KNeighborsClassifier KNeighborsRegressor"),
    "mlp": ("sklearn", "MLPClassifier MLPRegressor"),
}
KINDS = {
    (package, name): kind for kind, (package, names) in CLASSES.items() for name in names.split()
}

# The other names of each canonical name, which is the one in the estimator's signature.
ALIASES = {
    "lightgbm": {
        "n_estimators": " ".join(LightGBM.size_aliases),
        "learning_rate": "eta shrinkage_rate",
        "num_leaves": "max_leaf max_leaf_nodes max_leaves num_leaf",
        "min_child_samples": "min_data min_data_in_leaf min_data_per_leaf min_samples_leaf",
        "min_child_weight": "min_hessian min_sum_hessian min_sum_hessian_in_leaf "
        "min_sum_hessian_per_leaf",
        "min_split_gain": "min_gain_to_split",
        "subsample": "bagging bagging_fraction sub_row",
        "subsample_freq": "bagging_freq",
        "colsample_bytree": "feature_fraction sub_feature",
        "reg_alpha": "l1_regularization lambda_l1",
        "reg_lambda": "l2_regularization lambda lambda_l2",
        "boosting_type": "boost boosting",
        "early_stopping_rounds": "early_stopping early_stopping_round n_iter_no_change",
    },
    "xgboost": {
        "learning_rate": "eta",
        "gamma": "min_split_loss",
        "reg_alpha": "alpha",
        "reg_lambda": "lambda",
    },
    "catboost": {
        "iterations": " ".join(CatBoost.size_aliases),
        "learning_rate": "eta",
        "depth": "max_depth",
        "max_leaves": "num_leaves",
        "l2_leaf_reg": "reg_lambda",
        "rsm": "colsample_bylevel",
        "early_stopping_rounds": "od_wait",
    },
}


def final_learner(estimator: Any) -> tuple[str, Any]:
    """The model inside any pipelines and wrappers, after the prefix of its parameters' names."""
    if isinstance(estimator, Pipeline) and estimator.steps:
        name, inner = estimator.steps[-1]
    elif isinstance(estimator, TransformedTargetRegressor) and estimator.regressor is not None:
        name, inner = "regressor", estimator.regressor
    elif isinstance(estimator, WRAPPERS) and estimator.estimator is not None:
        name, inner = "estimator", estimator.estimator
    else:
        return "", estimator
    prefix, model = final_learner(inner)
    return f"{name}__{prefix}", model


class Configuration:
    """A model's kind and parameters, by their canonical names.

    Attributes
    ----------
    kind : str or None
        A key of `CLASSES`, or a variant that is tuned differently; None for an unknown learner.
    params : dict
        The value of every parameter.
    fixed : set of str
        The parameters that differ from their defaults.
    """

    def __init__(self, model: Any) -> None:
        keys = ((base.__module__.partition(".")[0], base.__name__) for base in type(model).__mro__)
        kind = next((KINDS[key] for key in keys if key in KINDS), None)
        aliases = ALIASES.get((kind or "").removesuffix("_forest"), {})
        self._canonical = {
            alias: name for name, others in aliases.items() for alias in others.split()
        }
        params = model.get_params(deep=False) if kind else {}
        defaults = _defaults(type(model)) if kind else {}
        changed = {
            self.canonical(name): value
            for name, value in params.items()
            # An alias wins over the name in the signature, and comes after it.
            if repr(value) != repr(defaults.get(name))
        }
        self.params: dict[str, Any] = params | changed
        self.fixed = set(changed)
        self.kind = kind and _variant(kind, self.params)

    def canonical(self, name: str) -> str:
        return self._canonical.get(name, name)


def _defaults(cls: type) -> dict[str, Any]:
    """The defaults in the signatures of a class and its bases, to which it may pass keywords."""
    return {
        name: parameter.default
        for base in reversed(cls.__mro__[:-1])
        if "__init__" in vars(base)
        for name, parameter in signature(vars(base)["__init__"]).parameters.items()
    }


def _variant(kind: str, params: dict[str, Any]) -> str:
    if kind == "lightgbm" and params.get("boosting_type") in ("rf", "random_forest"):
        return "lightgbm_forest"
    if kind == "xgboost" and params.get("booster") == "gblinear":
        return "xgboost_linear"
    if kind in ("svc", "svr") and params.get("kernel") == "linear":
        return f"linear_kernel_{kind}"
    return kind
