"""Takes CatBoost's place where it has no build, and skips just the cases that use it."""

import pytest


class CatBoost:
    def __init__(self, **params):
        pass

    def skip(self, *arguments, **options):
        pytest.skip("CatBoost has no build for this Python.")

    fit = predict = score = get_params = set_params = __sklearn_clone__ = __sklearn_tags__ = skip


class CatBoostClassifier(CatBoost):
    pass


class CatBoostRegressor(CatBoost):
    pass
