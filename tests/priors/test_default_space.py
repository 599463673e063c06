import numpy as np
import pytest
from catboost import CatBoostClassifier, CatBoostRegressor
from imblearn.pipeline import make_pipeline as make_imbalanced_pipeline
from imblearn.under_sampling import RandomUnderSampler
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import ensemble, linear_model, neighbors, neural_network, svm
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import make_regression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier, XGBRegressor, XGBRFRegressor

from skhpo._learners.priors import default_space, final_learner, prior_for
from skhpo._space import Integer, Space

X, TARGET = make_regression(80, 4, noise=20, random_state=0)
LIGHT = {"verbose": -1, "n_jobs": 1}
CAT = {"verbose": False, "thread_count": 1, "allow_writing_files": False}
LEARNERS = [
    LGBMClassifier(**LIGHT),
    LGBMRegressor(boosting_type="goss", **LIGHT),
    LGBMRegressor(data_sample_strategy="goss", **LIGHT),
    LGBMRegressor(boosting_type="dart", **LIGHT),
    LGBMRegressor(boosting_type="rf", n_estimators=5, **LIGHT),
    XGBClassifier(n_jobs=1),
    XGBRegressor(booster="gblinear", n_jobs=1),
    XGBRFRegressor(n_estimators=5, n_jobs=1),
    CatBoostClassifier(**CAT),
    CatBoostRegressor(max_depth=2, eta=0.1, n_estimators=5, **CAT),
    ensemble.HistGradientBoostingClassifier(),
    ensemble.GradientBoostingRegressor(),
    ensemble.RandomForestClassifier(5),
    ensemble.ExtraTreesRegressor(5),
    svm.SVC(),
    svm.SVC(kernel="linear"),
    svm.SVC(kernel="poly"),
    svm.NuSVC(),
    svm.SVR(),
    svm.NuSVR(),
    svm.LinearSVC(),
    svm.LinearSVR(),
    linear_model.Ridge(),
    linear_model.RidgeClassifier(),
    linear_model.Lasso(),
    linear_model.ElasticNet(),
    linear_model.HuberRegressor(),
    linear_model.LogisticRegression(),
    linear_model.LogisticRegression(solver="saga"),
    linear_model.LogisticRegression(solver="saga", l1_ratio=1),
    linear_model.SGDClassifier(penalty="elasticnet"),
    neighbors.KNeighborsClassifier(),
    neighbors.KNeighborsRegressor(metric="cosine"),
    neural_network.MLPClassifier(max_iter=3),
    neural_network.MLPRegressor(solver="lbfgs", max_iter=3),
]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("model", LEARNERS, ids=lambda model: type(model).__name__)
def test_the_learner_fits_at_both_ends_of_its_space(model):
    space = Space(default_space(model))
    y = TARGET > 0 if is_classifier(model) else TARGET
    for position in (0.0, 0.999999):
        params = space.params(space.snap(np.full((1, len(space.columns)), position))[0])
        params |= dict.fromkeys(params.keys() & {"n_estimators", "max_iter", "iterations"}, 3)
        predicted = clone(model).set_params(**params).fit(X, y).predict(X)
        assert np.isfinite(predicted.astype(float)).all()


@pytest.mark.parametrize("model", LEARNERS, ids=lambda model: type(model).__name__)
def test_starts_lie_in_the_default_space(model):
    prior, space = prior_for(model), Space(default_space(model)).alternatives[0]
    if prior is None or "dart" in repr(model) or "poly" in repr(model):
        pytest.skip("No starts were learned for this configuration.")
    for start in prior.starts(2000, 10):
        shared = start.keys() & space.keys()
        assert shared
        assert not [name for name in shared if np.isnan(space[name].position(start[name]))]


@pytest.mark.parametrize(
    ("model", "left_out"),
    [
        (LGBMRegressor(num_leaves=15, n_estimators=300), "num_leaves n_estimators"),
        (LGBMRegressor(feature_fraction=0.5, lambda_l1=0), "colsample_bytree reg_alpha"),
        (LGBMRegressor(num_iterations=50, min_data_in_leaf=5), "n_estimators min_child_samples"),
        (LGBMRegressor(bagging_freq=5), "subsample_freq"),
        (LGBMRegressor(subsample=0.8), "subsample subsample_freq"),
        (LGBMRegressor(boosting="goss"), "subsample subsample_freq"),
        (LGBMRegressor(early_stopping_round=20), "n_estimators"),
        (LGBMRegressor(max_depth=2), "num_leaves"),
        (LGBMRegressor(n_estimators=100, random_state=0), ""),
        (XGBRegressor(eta=0.1, n_estimators=100), "learning_rate n_estimators"),
        (XGBRegressor(early_stopping_rounds=20), "n_estimators"),
        (CatBoostRegressor(max_depth=4, reg_lambda=1), "depth l2_leaf_reg"),
        (CatBoostRegressor(od_wait=20), "iterations"),
        (svm.SVC(kernel="linear"), "gamma"),
        (svm.SVC(gamma="auto"), "gamma"),
        (neighbors.KNeighborsRegressor(metric="cosine"), "p"),
        (neural_network.MLPRegressor(solver="lbfgs"), "learning_rate_init"),
    ],
)
def test_what_is_set_or_has_no_effect_is_left_out(model, left_out):
    assert default_space(model).keys() == default_space(type(model)()).keys() - left_out.split()


def test_lightgbm_samples_rows_in_its_default_space():
    fixed = {"subsample_freq": default_space(LGBMRegressor())["subsample_freq"][0], **LIGHT}
    half, whole = (LGBMRegressor(n_estimators=3, subsample=s, **fixed) for s in (0.7, 1.0))
    assert not np.allclose(half.fit(X, TARGET).predict(X), whole.fit(X, TARGET).predict(X))


def test_leaves_fit_in_a_fixed_depth():
    assert default_space(LGBMRegressor(max_depth=5))["num_leaves"] == Integer(4, 32, log=True)


def test_lasso_range_covers_an_unscaled_target():
    alpha = default_space(linear_model.Lasso())["alpha"]
    for scale in (1e-4, 1e3):
        assert alpha.low < linear_model.LassoCV().fit(X, TARGET * scale).alpha_ < alpha.high


@pytest.mark.parametrize(
    ("wrap", "prefix"),
    [
        (lambda model: make_pipeline(StandardScaler(), model), "svr__"),
        (lambda model: Pipeline([("a", Pipeline([("b", model)]))]), "a__b__"),
        (lambda model: make_imbalanced_pipeline(RandomUnderSampler(), model), "svr__"),
        (lambda model: TransformedTargetRegressor(make_pipeline(model)), "regressor__svr__"),
        (CalibratedClassifierCV, "estimator__"),
    ],
)
def test_names_reach_the_learner_inside(wrap, prefix):
    model = svm.SVR()
    estimator = wrap(model)
    assert final_learner(estimator) == (prefix, model)
    assert default_space(estimator) == {prefix + n: r for n, r in default_space(model).items()}
    assert default_space(estimator).keys() <= estimator.get_params().keys()


def test_a_subclass_is_tuned_in_the_parameters_that_it_takes():
    class Narrow(linear_model.ElasticNet):
        def __init__(self, alpha=2.0):
            super().__init__(alpha)

    assert list(default_space(Narrow())) == ["alpha"]


def test_an_unknown_learner_is_shown_a_space_in_its_own_names():
    with pytest.raises(ValueError, match=r"GaussianNB.*\{'gaussiannb__var_smoothing': Real\("):
        default_space(make_pipeline(StandardScaler(), GaussianNB()))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator",
    [
        linear_model.SGDClassifier(penalty=None),
        linear_model.LogisticRegressionCV(),
        TransformedTargetRegressor(),
        Pipeline([("model", "passthrough")]),
    ],
)
def test_nothing_to_tune(estimator):
    with pytest.raises(ValueError, match="no default space"):
        default_space(estimator)


def test_all_fixed():
    with pytest.raises(ValueError, match=r"you set all that it would tune: alpha\."):
        default_space(linear_model.Ridge(alpha=3))
    with pytest.raises(ValueError, match=r"you set all that it would tune: C\."):
        default_space(linear_model.LogisticRegression(C=3))
