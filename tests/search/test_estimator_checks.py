import pytest
from searches import NAMES, make
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

pytestmark = pytest.mark.filterwarnings("ignore")

TUNED = [
    (LogisticRegression(), {"C": [0.1, 1.0]}),
    (Ridge(), {"alpha": [0.1, 1.0]}),
    (make_pipeline(StandardScaler(), Ridge()), {"ridge__alpha": [0.1, 1.0]}),
]


@parametrize_with_checks(
    [make(kind, *tuned, cv=2, random_state=None) for kind in NAMES for tuned in TUNED]
)
def test_estimator_checks(estimator, check):
    check(estimator)
