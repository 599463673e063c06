"""The course of GP and TPE searches: start, budget, stop rules, racing and rounds."""

import warnings

import numpy as np
import pytest
from fakes import Bowl, numbered_rows
from joblib import parallel_config
from scipy import stats
from sklearn.base import BaseEstimator
from sklearn.model_selection import LeaveOneOut, ShuffleSplit, TimeSeriesSplit

from skhpo import GPBayesSearchCV, Integer, Real, TPESearchCV
from skhpo._results.estimates import estimate
from skhpo._search.running.progress import Progress
from skhpo._strategy.gp import belief
from skhpo._strategy.racing import agreement

X, y = numbered_rows()
SPACE = {"a": Real(0, 9), "b": Real(-3, 3)}
each_kind = pytest.mark.parametrize("kind", [GPBayesSearchCV, TPESearchCV])


def fit(kind, estimator=None, space=SPACE, **options):
    options = {"n_iter": 30, "refit": False, "random_state": 0} | options
    return kind(estimator or Bowl(), space, **options).fit(X, y)


@pytest.fixture
def rounds(monkeypatch):
    seen = []
    monkeypatch.setattr(Progress, "start_round", lambda self, jobs: seen.append(jobs))
    return seen


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (GPBayesSearchCV, {}),
        (GPBayesSearchCV, {"acquisition": "pi", "xi": 0.05}),
        (GPBayesSearchCV, {"acquisition": "ucb"}),
        (GPBayesSearchCV, {"racing": False}),
        (TPESearchCV, {}),
        (TPESearchCV, {"cv": ShuffleSplit(1)}),
    ],
)
def test_the_model_beats_a_quasi_random_search(kind, options):
    def distance(**more):
        found = [fit(kind, random_state=seed, **options | more).best_params_ for seed in range(5)]
        return np.mean([np.hypot(best["a"] - 3, best["b"] - 0.5) for best in found])

    assert distance() < 0.6 * distance(n_initial=30, racing=False)


@each_kind
def test_the_start_is_evenly_spread(kind):
    results = fit(kind, n_iter=16, n_initial=16, racing=False).cv_results_
    assert sorted(results["param_a"] * 16 // 9) == list(range(16))
    assert set(results["status"]) == {"complete"}


@each_kind
def test_initial_params_come_first_and_get_all_splits(kind):
    given = [{"a": 9, "b": -3.0}, {"a": 0.1234, "b": 1}]
    results = fit(kind, initial_params=given).cv_results_
    assert results["params"][:2] == given
    assert (len(results["params"]), *results["status"][:2]) == (30, "complete", "complete")


@each_kind
@pytest.mark.parametrize(
    ("given", "message"),
    [({"a": 1, "c": 0}, r"sets \['c'\]"), (["a"], "list of dicts")],
)
def test_bad_initial_params(kind, given, message, calls):
    with pytest.raises((ValueError, TypeError), match=message):
        fit(kind, initial_params=given)
    assert not calls


@each_kind
def test_patience_counts_candidates_since_the_last_leader(kind):
    options = {"n_initial": 4, "patience": 7, "racing": False, "fits_per_round": 5}
    search = fit(kind, n_iter=500, **options)
    assert len(search.cv_results_["params"]) == max(search.best_index_ + 1, 4) + 7
    raced = fit(kind, n_iter=500, patience=7)
    assert raced.best_index_ + 7 < len(raced.cv_results_["params"]) < 200


@each_kind
def test_a_longer_search_begins_as_the_shorter_one_did(kind):
    short, long = (fit(kind, n_iter=n_iter).cv_results_["params"] for n_iter in (17, 40))
    assert long[:17] == short


@each_kind
def test_no_candidate_or_fit_is_repeated(kind, calls):
    search = fit(kind, space={"a": Integer(0, 9), "b": [0, 0.5, 1, 2]}, n_iter=35)
    fits = {(c["params"]["a"], c["params"]["b"], c["rows"].tobytes()) for c in calls}
    assert len({fit[:2] for fit in fits}) == 35
    assert len(fits) == len(calls) == search.n_fits_ < 35 * 5 * 0.6


@each_kind
def test_candidates_are_paused_and_resumed(kind, rounds):
    fit(kind)
    turns = [[n for n, jobs in enumerate(rounds) if row in dict(jobs)] for row in range(30)]
    assert any(len(own) > 1 for own in turns[10:])
    assert len({jobs[0].split for jobs in rounds}) > 1


@each_kind
@pytest.mark.parametrize("seed", range(5))
def test_no_partial_row_is_left_ahead_of_the_winner(kind, seed):
    search = fit(kind, space={"a": Real(2.8, 3.2), "b": Real(0.4, 0.6)}, random_state=seed)
    assert search.best_score_ == pytest.approx(search.cv_results_["mean_test_score"].max())


@each_kind
def test_a_round_has_the_fits_that_were_asked_for(kind, rounds):
    fit(kind, n_iter=60, fits_per_round=8)
    assert max(map(len, rounds)) == np.median(list(map(len, rounds))) == 8


@each_kind
def test_sixteen_workers_need_no_more_turns_than_a_random_search(kind, rounds):
    for seed in range(3):
        fit(kind, n_iter=60, random_state=seed)
    assert max(map(len, rounds)) <= 16
    assert len(rounds) / 3 < 60 * 5 / 16


@each_kind
def test_very_many_splits_take_few_rounds(kind, rounds):
    search = fit(kind, n_iter=20, cv=LeaveOneOut())
    assert len(rounds) < 40
    assert search.n_fits_ < 20 * 60 * 0.6


@each_kind
def test_idle_workers_get_one_warning_with_the_value_to_set(kind):
    with parallel_config("threading"):
        with pytest.warns(UserWarning, match="fits_per_round=32") as caught:
            fit(kind, n_jobs=32)
        assert [warning.filename for warning in caught] == [__file__]
        with warnings.catch_warnings(action="error"):
            fit(kind, n_jobs=32, fits_per_round=32)
            fit(kind, n_jobs=8)


class Plateau(BaseEstimator):
    def __init__(self, a=0.0, b=0.0, level=0.0):
        self.a, self.b, self.level = a, b, level

    def fit(self, X, y):
        return self

    def score(self, X, y):
        return self.level


@each_kind
@pytest.mark.parametrize("level", [0.0, 1.0, -1e300])
@pytest.mark.filterwarnings("error")
def test_a_score_that_never_varies(kind, level):
    search = fit(kind, Plateau(level=level))
    assert len(search.cv_results_["params"]) == 30
    assert search.best_score_ == pytest.approx(level)


@each_kind
def test_the_unit_of_the_score_does_not_matter(kind):
    plain, scaled = (
        fit(kind, scoring=lambda model, X, y, unit=unit: unit * model.score(X, y))
        for unit in (1, 2.0**-40)
    )
    for name in ("param_a", "n_splits_evaluated"):
        np.testing.assert_allclose(scaled.cv_results_[name], plain.cv_results_[name], atol=1e-6)


def test_the_process_never_sees_more_than_a_bounded_number_of_scores(monkeypatch):
    sizes, posterior = [], belief.Posterior
    monkeypatch.setattr(belief, "MAX_OBSERVATIONS", 40)
    monkeypatch.setattr(
        belief, "Posterior", lambda *parts: sizes.append(len(parts[1].values)) or posterior(*parts)
    )
    search = fit(GPBayesSearchCV, n_iter=80)
    assert 30 < max(sizes) <= 40 < search.n_fits_
    assert search.best_params_["a"] == pytest.approx(3, abs=0.3)


def test_the_errors_of_a_race_have_about_the_right_size():
    rng, errors = np.random.default_rng(0), []
    for _ in range(300):
        scores = rng.normal(size=(9, 1)) + 5 * rng.normal(size=5) + rng.normal(size=(9, 5))
        truth = scores[-1].mean()
        scores[-1, 2:] = np.nan
        race = estimate(scores)
        errors.append((race.means[-1] - truth) / race.errors[-1])
    # They take the offsets of the splits as known, which makes them a little too small.
    assert 0.9 < np.std(errors) < 1.25


@each_kind
@pytest.mark.parametrize("fits_per_round", ["auto", 3])
def test_periods_are_raced_only_if_they_agree(kind, fits_per_round):
    def by_turns(model, X, y):
        return model.a * (-1) ** int(X[0, 0] // 10)

    def statuses(**options):
        search = fit(kind, cv=TimeSeriesSplit(), fits_per_round=fits_per_round, **options)
        assert len(search.cv_results_["status"]) == 30
        return set(search.cv_results_["status"])

    assert statuses() == {"complete", "partial"}
    assert statuses(scoring=by_turns) == {"complete"}
    assert statuses(scoring=by_turns, racing=True) == {"complete", "partial"}


def test_agreement_is_spearmans_mean_correlation():
    scores = np.random.default_rng(0).normal(size=(6, 4)) + np.arange(6)[:, None]
    pairs = stats.spearmanr(scores).statistic[np.triu_indices(4, 1)]
    assert agreement(scores) == pytest.approx(pairs.mean())
