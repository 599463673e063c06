"""Keep a search's trial fits out of MLflow's automatic log, which then shows only the refit."""

import sys
from contextlib import AbstractContextManager, nullcontext
from typing import Any


def without_autologging() -> AbstractContextManager[Any]:
    # A program that has not imported MLflow logs nothing, and should not wait for that import.
    mlflow = sys.modules.get("mlflow.utils.autologging_utils")
    # On leaving, MLflow's context turns logging on, even inside the fits of an outer search.
    if mlflow is None or getattr(mlflow, "_AUTOLOGGING_GLOBALLY_DISABLED", False):
        return nullcontext()
    context: AbstractContextManager[Any] = mlflow.disable_autologging()
    return context
