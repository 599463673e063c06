"""Hyperparameter search for scikit-learn that fits less."""

from importlib import import_module
from typing import Any

_HOMES = {
    "_space": "Real Integer Categorical",
    "_split": "PurgedTimeSeriesSplit PurgedKFold",
    "_search.model_based": "GPBayesSearchCV TPESearchCV",
    "_search.hyperband": "HyperbandSearchCV",
    "_search.blocked": "BlockedGridSearchCV",
    "_strategy.brackets": "hyperband_schedule",
    "_inference.nested": "nested_cross_validate",
    "_inference.forecast_tests": "diebold_mariano",
    "_inference.one_standard_error": "one_standard_error",
    "_inference.importances": "param_importances",
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names.split():
            return getattr(import_module(f"skhpo.{module}"), name)
    if name.endswith("Display"):
        return getattr(import_module("skhpo._plot"), name)
    raise AttributeError(name)
