"""Interrupts, BLAS limits and callbacks, and the rows of a refit."""

import signal
import threading

import numpy as np
import pytest
from evaluations import Evaluation
from sklearn.callback import FitCallback
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_info, threadpool_limits

from skhpo import BlockedGridSearchCV
from skhpo._evaluation.threads import blas_threads

pytestmark = pytest.mark.filterwarnings("ignore")

X, y = make_classification(60, 5, random_state=0)


class InterruptedMLP(MLPClassifier):
    def _backprop(self, *arguments):
        if self.alpha == 2:
            signal.raise_signal(signal.SIGINT)
        return super()._backprop(*arguments)


def test_an_interrupt_that_a_learner_swallows_stops_the_search():
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        InterruptedMLP(3, alpha=2).fit(X, y)  # swallows it
        search = BlockedGridSearchCV(InterruptedMLP(3, max_iter=2), {"alpha": [1, 2, 3]}, cv=2)
        with pytest.raises(KeyboardInterrupt):
            search.fit(X, y)
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, before)
    results = search.cv_results_
    assert np.isnan(results["split0_test_score"][results["param_alpha"] == 2]).all()


def blas_limits():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_blas_limits_overlap_between_threads_and_are_lifted():
    entered, may_leave, seen = threading.Event(), threading.Event(), []

    def outlast():
        with blas_threads(1):
            entered.set()
            may_leave.wait()
            seen.append(blas_limits())
        seen.append(blas_limits())
        with threadpool_limits(2):
            seen.append(blas_limits())

    original = blas_limits()
    other = threading.Thread(target=outlast)
    with blas_threads(1):
        other.start()
        entered.wait()
    may_leave.set()
    other.join()
    assert seen == [{1}, original, {2}]


def test_a_pipeline_keeps_its_own_callbacks():
    started = []

    class Listener(FitCallback):
        def setup(self, estimator, context):
            started.append(type(estimator).__name__)

    pipeline = make_pipeline(StandardScaler(), LogisticRegression()).set_callbacks(Listener())
    BlockedGridSearchCV(pipeline, {"logisticregression__C": [1, 2]}, cv=2).fit(X, y)
    assert started == ["Pipeline"] * 5


def test_a_refit_on_some_rows_cuts_weights_and_kernels():
    rows, weights, kernel = np.arange(10, 50), np.linspace(1, 2, len(y)), X @ X.T
    estimator = SVC(kernel="precomputed")
    evaluation = Evaluation(estimator, kernel, y, None, fit={"sample_weight": weights})
    model = evaluation.refit({"C": 0.1}, 0, rows)
    plain = SVC(kernel="precomputed", C=0.1).fit(kernel[rows][:, rows], y[rows], weights[rows])
    np.testing.assert_array_equal(model.dual_coef_, plain.dual_coef_)
