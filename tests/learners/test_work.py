"""A fit's work grows with its effort, and does not depend on how the model came about."""

import numpy as np
import pytest
from catboost import CatBoostClassifier
from evaluations import Evaluation
from lightgbm import LGBMClassifier
from scipy import sparse
from sklearn import ensemble, linear_model, svm
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier

from skhpo._evaluation.jobs import Rounds
from skhpo._learners import learner_of, work_of

pytestmark = pytest.mark.filterwarnings("ignore")

X, y = make_classification(200, 6, n_informative=4, n_classes=3, flip_y=0.2, random_state=0)
BOOSTERS = [
    LGBMClassifier(verbose=-1, n_jobs=1, min_child_samples=5),
    XGBClassifier(n_jobs=1),
    CatBoostClassifier(eta=0.1, depth=2, verbose=0, thread_count=1, allow_writing_files=False),
    ensemble.HistGradientBoostingClassifier(random_state=0),
    ensemble.GradientBoostingClassifier(random_state=0),
]
OTHERS = [
    ensemble.RandomForestClassifier(random_state=0),
    ensemble.ExtraTreesClassifier(random_state=0),
    KNeighborsClassifier(),
]


@pytest.mark.parametrize("estimator", BOOSTERS + OTHERS, ids=lambda e: type(e).__name__)
def test_shared_work_counts_as_a_plain_fit(estimator):
    learner, sizes = learner_of(estimator), (1, 3, 10, 14)
    evaluation = Evaluation(estimator, X, y, None)
    candidates = [{learner.size: size} for size in sizes]
    alone = [evaluation.run(params).work for params in candidates]
    assert alone[0] > 0 and (np.diff(alone) > 0).all()

    together = evaluation.run_together(candidates)
    assert sum(outcome.fitted for outcome in together) == 1
    assert [outcome.work for outcome in together] == alone
    if any(estimator is booster for booster in BOOSTERS):
        assert evaluation.run({}, Rounds(learner.size, sizes, least=14)).work == alone[-1]
    if learner.resumes({}):
        small, large = (clone(estimator).set_params(**candidates[i]) for i in (1, 3))
        resumed = learner.resume(small.fit(X[:150], y[:150]), large, X[:150], y[:150], {})
        assert work_of(resumed, X[:150], 150) == alone[-1]


@pytest.mark.parametrize(
    ("estimator", "name", "light", "heavy"),
    [
        (BOOSTERS[0], "num_leaves", 2, 20),
        (XGBClassifier(n_jobs=1, n_estimators=3), "max_depth", 1, 5),
        (ensemble.RandomForestClassifier(3), "min_samples_leaf", 40, 1),
        (svm.SVC(), "C", 1, 1e4),
        (svm.NuSVR(), "nu", 0.1, 0.9),
        (svm.LinearSVC(), "max_iter", 1, 99),
        (linear_model.LogisticRegression(), "max_iter", 1, 99),
        (linear_model.PoissonRegressor(), "max_iter", 1, 99),
        (linear_model.Lasso(1e-3), "max_iter", 1, 99),
        (linear_model.SGDClassifier(), "max_iter", 1, 9),
        (MLPClassifier(max_iter=3), "hidden_layer_sizes", (3,), (30, 30)),
        (MLPClassifier(3, solver="lbfgs"), "max_iter", 2, 9),
    ],
)
def test_more_effort_is_more_work(estimator, name, light, heavy):
    evaluation = Evaluation(estimator, X, y, None)
    assert 0 < evaluation.run({name: light}).work < evaluation.run({name: heavy}).work


def test_work_goes_by_the_data_and_the_last_step():
    def work(estimator, X):
        return Evaluation(estimator, X, y, None).run({}).work

    ridge = linear_model.Ridge()
    assert work(ridge, X) > work(ridge, sparse.csr_matrix(X * (X > 1))) > 0
    assert work(make_pipeline(StandardScaler(), ridge, verbose=True), X) == work(ridge, X)
    assert work(GaussianNB(), X) == work(ensemble.BaggingRegressor(ridge), X) == 0
