"""Build any of the four searches alike, and compare their results."""

import numpy as np
import pytest

import skhpo

NAMES = ["GPBayesSearchCV", "TPESearchCV", "HyperbandSearchCV", "BlockedGridSearchCV"]
each_search = pytest.mark.parametrize("kind", NAMES)


def make(kind, estimator, space, *, n_iter=8, **options):
    options = {"cv": 3, "random_state": 0} | options
    if kind in ("GPBayesSearchCV", "TPESearchCV"):
        options = {"n_iter": n_iter, "n_initial": min(4, n_iter)} | options
    return getattr(skhpo, kind)(estimator, space, **options)


def assert_same_results(ours, theirs):
    """Every column of `theirs`, times aside, is in `ours`, bit for bit."""
    for key, column in theirs.items():
        if key == "params" or key.startswith("param_"):
            assert list(map(repr, _plain(ours[key]))) == list(map(repr, _plain(column))), key
        elif not key.endswith("_time"):
            np.testing.assert_array_equal(ours[key], column, err_msg=key)


def _plain(column):
    return column.tolist() if hasattr(column, "tolist") else column
