"""Run scikit-learn's own tests of GridSearchCV, as installed, on BlockedGridSearchCV.

Any failure is an error unless it is listed here. doc/migrating.rst explains these differences.
"""

import os
import sys

import pytest
import sklearn.model_selection

from skhpo import BlockedGridSearchCV

INTENDED = {
    "test_custom_run_search": "cv_results_ has more columns",
    "test_grid_search_cv_splits_consistency": "cv_results_ has more columns: elapsed_time varies",
    "test_grid_search_cv_results": "a column of mixed types keeps each value's type",
    "test_grid_search_bad_param_grid": "errors about the grid have our wording",
    "test_searchcv_raise_warning_with_non_finite_score": "a NaN score is a failed fit",
    "test_search_cv_results_none_param": "no candidate wins if all scores are NaN",
    "test_unsupported_sample_weight_scorer": "no candidate wins if all scores are NaN",
    "test_search_callbacks_no_propagation": "callbacks count candidates",
    "test_search_callbacks_propagation": "callbacks count candidates",
    "test_search_callbacks_receive_sample_weight": "callbacks count candidates",
    "test_search_callbacks_with_partial_fit_failures": "callbacks count candidates",
}


class Failures:
    """A pytest plugin that notes which tests fail."""

    def __init__(self):
        self.names = []

    def pytest_runtest_logreport(self, report):
        if report.failed:
            self.names.append(report.nodeid.rpartition("::")[2])


def main():
    sklearn.model_selection.GridSearchCV = BlockedGridSearchCV
    options = ["-c", os.devnull, "-p", "no:cacheprovider", "-q", "--no-summary", *sys.argv[1:]]
    failures = Failures()
    code = pytest.main(
        ["--pyargs", "sklearn.model_selection.tests.test_search", *options], plugins=[failures]
    )
    reasons = {name: INTENDED.get(name.partition("[")[0]) for name in failures.names}
    for name, reason in reasons.items():
        print(f"{name}: {reason or 'NOT INTENDED'}")
    has_run = code in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)
    return 0 if has_run and all(reasons.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
