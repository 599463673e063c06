"""Every display, on searches that were interrupted or have unusual spaces."""

from itertools import count

import numpy as np
import pytest
from fakes import Bowl, numbered_rows
from lightgbm import LGBMRegressor
from searches import NAMES, each_search, make
from sklearn.datasets import make_regression
from sklearn.model_selection import GridSearchCV

import skhpo
from skhpo import ConvergenceDisplay, Derived, Integer, Real, TrialsDisplay, param_importances

X, y = numbered_rows()
OWN_DISPLAYS = {
    "GPBayesSearchCV": [skhpo.GaussianProcessDisplay],
    "TPESearchCV": [skhpo.ParzenDisplay],
    "HyperbandSearchCV": [skhpo.BracketDisplay, skhpo.RungCurveDisplay],
    "BlockedGridSearchCV": [skhpo.BlockScoresDisplay, skhpo.EffectsDisplay],
}


def draw_all(search):
    common = [ConvergenceDisplay, TrialsDisplay, skhpo.ImportanceDisplay]
    for display in common + OWN_DISPLAYS[type(search).__name__]:
        assert display.from_search(search).ax_.has_data()


@each_search
def test_after_an_interrupt(kind):
    fits = count()
    bowl = Bowl(fails=lambda a, rows: KeyboardInterrupt() if next(fits) == 7 else None)
    search = make(kind, bowl, {"a": range(6), "b": [0.0, 0.5]}, n_iter=12)
    with pytest.raises(KeyboardInterrupt):
        search.fit(X, y)
    draw_all(search)


@each_search
def test_the_searched_values_are_shown(kind):
    space = {"a": Derived(lambda w: w - 10, w=Integer(11, 15)), "anything": [None, Integer(2, 3)]}
    search = make(kind, Bowl(), space, n_iter=15).fit(X, y)
    draw_all(search)
    assert TrialsDisplay.from_search(search, "w").ax_.dataLim.intervalx.tolist() == [11, 15]
    if kind in NAMES[:2]:
        (display,) = OWN_DISPLAYS[kind]
        assert display.from_search(search).values == [11, 12, 13, 14, 15]
        assert display.from_search(search, "anything").values == [2, 3, None]


@pytest.mark.parametrize("kind", NAMES[:2])
def test_rounds_that_were_read_off_curves_are_no_cause(kind):
    booster = LGBMRegressor(verbose=-1, n_jobs=1)
    space = {"n_estimators": Integer(1, 30), "learning_rate": Real(0.05, 1.5)}
    search = make(kind, booster, space, cv=2).fit(*make_regression(100, 3, random_state=0))
    assert param_importances(search) == {"learning_rate": 1.0}
    (display,) = OWN_DISPLAYS[kind]
    assert display.from_search(search).values[0] == 0.05
    with pytest.raises(ValueError, match="'n_estimators' was read off"):
        display.from_search(search, "n_estimators")
    assert TrialsDisplay.from_search(search, "n_estimators").ax_.has_data()


def test_convergence_against_time():
    ours = make("TPESearchCV", Bowl(), {"a": Real(0, 6)}).fit(X, y)
    theirs = GridSearchCV(Bowl(), {"a": [1, 2]}, cv=3).fit(X, y)
    lines = ConvergenceDisplay.from_search([ours, theirs], x="elapsed_time").lines_
    assert list(lines["TPESearchCV"].get_xdata()) == sorted(ours.cv_results_["elapsed_time"])
    seconds = 3 * (theirs.cv_results_["mean_fit_time"] + theirs.cv_results_["mean_score_time"])
    assert lines["GridSearchCV"].get_xdata() == pytest.approx(np.cumsum(seconds))
    with pytest.raises(ValueError, match="x='time' must be one of"):
        ConvergenceDisplay.from_search(ours, x="time")
