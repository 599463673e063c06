"""With continuation="always", folds and refit train as a hand-written loop does."""

import numpy as np
import pytest
from lightgbm import LGBMRegressor
from sklearn.base import clone
from sklearn.cluster import Birch
from sklearn.datasets import make_classification
from sklearn.linear_model import SGDClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBRegressor

from skhpo import HyperbandSearchCV

X, y = make_classification(120, 5, n_informative=4, n_redundant=0, n_classes=3, random_state=0)
TRAIN, TEST = np.arange(90), np.arange(90, 120)

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def climb(estimator, resource, scoring=None, y=y, **fit_params):
    """Take one candidate through the sizes 1, 3 and 9."""
    return HyperbandSearchCV(
        estimator,
        {},
        resource=resource,
        min_resources=1,
        max_resources=9,
        continuation="always",
        scoring=scoring,
        cv=[(TRAIN, TEST)],
        error_score="raise",
    ).fit(X, y, **fit_params)


@pytest.mark.parametrize(
    "model", [MLPClassifier((4,), random_state=0), SGDClassifier(loss="log_loss", random_state=0)]
)
def test_one_partial_fit_for_each_epoch(model):
    weights = np.linspace(0.5, 2, 120)

    def by_hand(rows):
        scaler, fitted = StandardScaler().fit(X[rows]), clone(model)
        for _ in range(9):
            fitted.partial_fit(
                scaler.transform(X[rows]), y[rows], classes=[0, 1, 2], sample_weight=weights[rows]
            )
        return fitted.predict_proba(scaler.transform(X[TEST]))

    def first_probability(estimator, X, y):
        return estimator.predict_proba(X)[:, 0].sum()

    pipeline = Pipeline([("scale", StandardScaler()), ("model", model)])
    search = climb(pipeline, "model__max_iter", first_probability, model__sample_weight=weights)
    assert search.n_resources_spent_ == 9
    assert search.best_score_ == by_hand(TRAIN)[:, 0].sum()
    np.testing.assert_array_equal(search.predict_proba(X[TEST]), by_hand(slice(None)))
    assert search.best_estimator_[-1].max_iter == 9


def test_multilabel_network():
    labels = np.column_stack([y == 0, y == 1, X[:, 0] > 0]).astype(int)
    search = climb(MLPClassifier((4,)), "max_iter", y=labels)
    assert search.n_resources_spent_ == 9
    assert search.predict(X).shape == labels.shape


def test_sampled_lightgbm_is_refitted_through_the_same_rungs():
    model = LGBMRegressor(colsample_bytree=0.5, random_state=0, n_jobs=1, verbose=-1)
    search = climb(model, "n_estimators")
    expected = None
    for n_more in (1, 2, 6):
        expected = clone(model).set_params(n_estimators=n_more).fit(X, y, init_model=expected)
    assert search.n_resources_spent_ == search.best_estimator_.booster_.num_trees() == 9
    np.testing.assert_array_equal(search.predict(X), expected.predict(X))


def test_sampled_xgboost_is_resumed_and_repeatable():
    model = XGBRegressor(subsample=0.5, colsample_bytree=0.5, random_state=0, n_jobs=1)
    first, second = (climb(model, "n_estimators") for _ in range(2))
    assert first.n_resources_spent_ == first.best_estimator_.get_booster().num_boosted_rounds() == 9
    assert first.best_score_ == second.best_score_
    np.testing.assert_array_equal(first.predict(X), second.predict(X))


@pytest.mark.parametrize(
    ("model", "resource"),
    [
        (MLPClassifier((4,), early_stopping=True), "max_iter"),
        (SGDClassifier(class_weight="balanced"), "max_iter"),
        (SGDClassifier(max_iter=3), "n_iter_no_change"),
        (Birch(), "n_clusters"),
    ],
)
def test_what_partial_fit_cannot_do_is_fitted_afresh(model, resource):
    assert climb(model, resource, "rand_score").n_resources_spent_ == 1 + 3 + 9
