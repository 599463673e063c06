import sys
from importlib.util import find_spec
from types import ModuleType

import fakes
import pytest


class CatBoost:
    """Stands in for CatBoost's base class in a test's cases, and skips just those that use it."""

    __module__ = "catboost"  # skhpo knows a learner by its package and its name

    def __init__(self, **params):
        pass

    def skip(self, *arguments, **options):
        pytest.skip("CatBoost has no build for this Python.")

    fit = predict = score = get_params = set_params = __sklearn_clone__ = __sklearn_tags__ = skip


if sys.version_info >= (3, 15) and not find_spec("catboost"):
    catboost = sys.modules["catboost"] = ModuleType("catboost")
    for name in ("CatBoostClassifier", "CatBoostRegressor"):
        setattr(catboost, name, type(name, (CatBoost,), {"__module__": "catboost"}))


@pytest.fixture
def calls():
    """What the fake estimators have logged during this test."""
    fakes.CALLS.clear()
    return fakes.CALLS
