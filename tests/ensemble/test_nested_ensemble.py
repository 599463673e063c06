import numpy as np
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.datasets import make_friedman1
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold, KFold, cross_val_score
from sklearn.tree import DecisionTreeRegressor

from skhpo import (
    BlockedGridSearchCV,
    PurgedTimeSeriesSplit,
    SearchEnsemble,
    compare_models,
    nested_cross_validate,
)

X, y = make_friedman1(120, n_features=5, random_state=0)
GROUPS = np.arange(120) % 8


def ensemble(cv=2, **options):
    tree = DecisionTreeRegressor(random_state=0)
    return SearchEnsemble(BlockedGridSearchCV(tree, {"max_depth": [2, 5]}, cv=cv, **options))


@pytest.mark.parametrize("options", [{}, {"scoring": "neg_mean_absolute_error", "refit": False}])
def test_it_scores_the_ensemble_and_shows_no_inner_score(options):
    result = nested_cross_validate(ensemble(**options), X, y, cv=KFold(3), baseline=Ridge())
    expected = cross_val_score(ensemble(**options), X, y, cv=KFold(3))
    np.testing.assert_allclose(result.outer_scores, expected)
    assert np.isnan(result.inner_scores).all()
    assert "SearchEnsemble" in repr(result) and "inner score" not in repr(result)


@pytest.mark.parametrize("routing", [False, True])
def test_groups_reach_the_search(routing):
    with config_context(enable_metadata_routing=routing):
        result = nested_cross_validate(ensemble(), X, y, cv=GroupKFold(2), groups=GROUPS)
        train = result.splits[0][0]
        expected = ensemble().fit(X[train], y[train], groups=GROUPS[train])
    np.testing.assert_array_equal(result.searches[0].predict(X), expected.predict(X))


@pytest.mark.parametrize(
    ("inner", "outer"),
    [
        (KFold(2), {"cv": GroupKFold(2), "groups": GROUPS}),
        (KFold(2), {"cv": PurgedTimeSeriesSplit(2, horizon=3)}),
        (PurgedTimeSeriesSplit(2, horizon=1), {"cv": PurgedTimeSeriesSplit(2, horizon=5)}),
        (PurgedTimeSeriesSplit(2, horizon=5), {"cv": KFold(2)}),
    ],
)
def test_leaks_are_refused_as_for_the_search(inner, outer):
    with pytest.raises(ValueError, match=r"would leak|none of the splitters"):
        nested_cross_validate(ensemble(inner), X, y, **outer)


def test_between_tunings_the_members_are_refitted_with_their_weights():
    model = ensemble(PurgedTimeSeriesSplit(2, horizon=1, max_train_size=30))
    cv = PurgedTimeSeriesSplit(2, horizon=1, test_size=20)
    found = compare_models({"ours": model}, X, y, cv=cv, retune_every=2)
    [tuned], (train, test) = found.searches["ours"], found.splits[1]
    plain = [
        clone(m).fit(X[train[-30:]], y[train[-30:]]).predict(X[test]) for m in tuned.estimators_
    ]
    np.testing.assert_allclose(found._runs["ours"].predictions[-20:], tuned.weights_ @ plain)
