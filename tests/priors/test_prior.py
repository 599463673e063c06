import numpy as np
import pytest
from catboost import CatBoostRegressor
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.base import clone
from sklearn.datasets import make_friedman1
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingRegressor
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC
from xgboost import XGBRegressor, XGBRFRegressor

from skhpo._learners.priors import BoosterPrior, prior_for
from skhpo._learners.priors.kinds import ALIASES

BOOSTERS = {
    LGBMRegressor(verbose=-1, n_jobs=1): "num_leaves",
    XGBRegressor(n_jobs=1): "max_depth",
    HistGradientBoostingRegressor(): "max_leaf_nodes",
    GradientBoostingRegressor(): "max_depth",
}
CATBOOST = CatBoostRegressor(verbose=False, thread_count=1, allow_writing_files=False)
SIZES = [*BOOSTERS.items(), (CATBOOST, "depth")]
TABLE = 3000, 12


def arrays(**values):
    return {name: np.atleast_1d(np.array(value, float)) for name, value in values.items()}


def regret(model, **values):
    return prior_for(model).regret(arrays(**values), *TABLE)


@pytest.mark.parametrize(
    "model",
    [
        GaussianNB(),
        "passthrough",
        XGBRFRegressor(),
        XGBRegressor(booster="gblinear"),
        LGBMRegressor(boosting_type="rf"),
    ],
)
def test_no_prior_for_what_was_not_learned(model):
    assert prior_for(model) is None


def test_a_subclass_has_the_prior_of_its_base():
    class Mine(LGBMClassifier):
        pass

    assert isinstance(prior_for(Mine()), BoosterPrior)
    assert prior_for(Mine()).starts(*TABLE) == prior_for(LGBMClassifier()).starts(*TABLE)


def test_aliases_are_those_of_lightgbm_itself():
    from lightgbm.basic import _ConfigAliases

    groups = _ConfigAliases._get_all_param_aliases().values()
    for name, others in ALIASES["lightgbm"].items():
        assert {name, *others.split()} in map(set, groups)


@pytest.mark.parametrize(
    ("model", "name", "canonical"),
    [
        (LGBMRegressor(), "feature_fraction", "colsample_bytree"),
        (LGBMRegressor(), "num_leaves", "num_leaves"),
        (LGBMRegressor(), "max_bin", None),
        (XGBRegressor(), "eta", "learning_rate"),
        (CatBoostRegressor(), "max_depth", "depth"),
        (CatBoostRegressor(), "n_estimators", "iterations"),
        (SVC(), "gamma", "gamma"),
        (SVC(), "eta", None),
    ],
)
def test_canonical_names(model, name, canonical):
    assert prior_for(model).canonical(name) == canonical


@pytest.mark.parametrize(("model", "size"), SIZES)
def test_starts_fit_and_cover_small_and_large_trees(model, size):
    prior, (X, y) = prior_for(model), make_friedman1(100, random_state=0)
    starts = prior.starts(*X.shape)
    for start in starts:
        assert all(prior.canonical(name) == name for name in start)
        assert clone(model).set_params(**start | {prior.rounds: 3}).fit(X, y).score(X, y) > 0
    sizes = np.array([start[size] for start in starts])
    leaves = 2**sizes if "depth" in size else sizes
    assert leaves.min() <= 16 and leaves.max() >= 48


@pytest.mark.parametrize(("model", "size"), SIZES)
def test_lower_rates_gain_and_take_more_rounds_and_larger_trees_cost_more(model, size):
    prior, rates = prior_for(model), arrays(learning_rate=[0.05, 0.4])
    slow, fast = prior.regret(rates, *TABLE)[:, 0]
    assert slow < fast
    # Boosting theory has the rounds in inverse proportion to the rate.
    assert np.diff(prior.log_rounds(rates, *TABLE)) / np.log(8) == pytest.approx(-1, abs=0.4)
    small, large = prior.log_cost(arrays(**{size: [4, 9 if "depth" in size else 128]}), *TABLE)
    assert large > small + np.log(2)


def test_a_missing_value_is_the_models_own():
    given = regret(LGBMRegressor(), num_leaves=8, colsample_bytree=0.5)
    model = LGBMRegressor(feature_fraction=0.5)
    np.testing.assert_allclose(regret(model, num_leaves=8), given)
    np.testing.assert_allclose(regret(model, num_leaves=8, colsample_bytree=np.nan), given)
    assert not np.allclose(regret(LGBMRegressor(), num_leaves=8), given)


def test_the_models_own_rounds():
    plain, stopping = prior_for(CatBoostRegressor()), LGBMRegressor(nrounds=70, early_stopping=5)
    assert (plain.own_rounds, plain.stops_early) == (1000, False)
    assert (prior_for(stopping).own_rounds, prior_for(stopping).stops_early) == (70, True)


def test_settings_that_give_the_same_model_have_the_same_regret():
    model = LGBMRegressor()
    np.testing.assert_allclose(*regret(model, subsample=[0.5, 1]))
    assert not np.allclose(*regret(model, subsample=[0.5, 1], subsample_freq=[1, 1]))
    np.testing.assert_allclose(*regret(model, num_leaves=[8, 100], max_depth=[-1, 3]))
    np.testing.assert_allclose(*regret(GradientBoostingRegressor(), max_features=[0.5, 6]))


@pytest.mark.parametrize(("model", "size"), SIZES)
def test_values_beyond_the_learned_ranges_are_clipped(model, size):
    beyond = regret(model, learning_rate=[0, 1e-4, 1, 50], **{size: [10**6] * 4})
    np.testing.assert_allclose(beyond[::2], beyond[1::2])
    assert beyond.shape == (4, 7) and np.isfinite(beyond).all()


def test_gamma_starts_scale_with_the_number_of_features():
    few, many = (prior_for(SVC()).starts(1000, n)[0]["gamma"] for n in (5, 50))
    assert few == pytest.approx(10 * many)
