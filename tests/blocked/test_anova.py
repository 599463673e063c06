"""The analysis of variance, against statsmodels and against refitting."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from simulated import GRID, Tabulated, is_sampled, noisy, search_of
from sklearn.exceptions import FitFailedWarning, NotFittedError
from statsmodels.formula.api import ols
from statsmodels.stats.anova import AnovaRM, anova_lm

from skhpo import BlockedGridSearchCV
from skhpo._analysis.blocked.anova import analyse_variance
from skhpo._analysis.blocked.rotation import rotation_pvalue

SMALL = {"mtry": [0, 1, 2], "node": [0, 1]}


def runs_of(search):
    scores = search.block_scores()
    partition, seed, row = np.indices(scores.shape).reshape(3, -1)
    settings = pd.DataFrame(search.cv_results_["params"]).iloc[row].reset_index(drop=True)
    return settings.assign(partition=partition, seed=seed, score=scores.ravel()).dropna(
        subset="score"
    )


def residual_of(runs, terms):
    formula = " + ".join(":".join(f"C({name})" for name in term.split(":")) for term in terms)
    model = ols(f"score ~ {formula or 1}", runs).fit()
    return np.array([model.ssr, model.df_resid])


def assert_type_two(table, runs):
    """Each term's sum of squares is what it adds to all terms that do not contain it."""
    terms = [term for term in table if term != "residual"]
    for term in terms:
        others = [t for t in terms if not set(term.split(":")) <= set(t.split(":"))]
        expected = residual_of(runs, others) - residual_of(runs, [*others, term])
        assert [table[term].sum_sq, table[term].df] == pytest.approx(expected, abs=1e-7), term
    residual = table["residual"]
    assert [residual.sum_sq, residual.df] == pytest.approx(residual_of(runs, terms))


def test_a_balanced_design_has_the_table_of_statsmodels():
    search = search_of(grid=SMALL, n_seeds=2)
    ours = search.anova(["mtry:node", ("mtry", "partition"), "partition:seed"]).to_frame()
    formula = "score ~ C(mtry) * C(node) + C(mtry) * C(partition) + C(partition) * C(seed)"
    theirs = anova_lm(ols(formula, runs_of(search)).fit())
    theirs.index = [name.replace("C(", "").replace(")", "").lower() for name in theirs.index]
    columns = ["df", "sum_sq", "mean_sq"]
    np.testing.assert_allclose(ours[columns], theirs.loc[ours.index, columns])
    assert len(ours) == len(theirs)


@pytest.mark.filterwarnings("ignore:The design matrix is rank-deficient")
@pytest.mark.parametrize(("n_seeds", "df"), [(None, 318), (2, 653)])
def test_the_grid_of_84_forests_has_the_papers_degrees_of_freedom(n_seeds, df):
    search = search_of(constraint=is_sampled, n_seeds=n_seeds)
    table = search.anova(["replace:fraction", "replace:partition"])
    assert (len(search.cv_results_["params"]), table["residual"].df) == (84, df)
    assert table["replace:fraction"].df == 2
    assert_type_two(table, runs_of(search))


def test_a_list_of_dicts_is_analysed_as_the_same_cells_under_a_constraint():
    dicts = [GRID | {"replace": [0]}, GRID | {"replace": [1], "fraction": [0, 1, 2]}]
    listed, constrained = search_of(grid=dicts).anova(), search_of(constraint=is_sampled).anova()
    pd.testing.assert_frame_equal(listed.to_frame(), constrained.to_frame(), check_like=True)


def test_a_parameter_that_only_some_settings_have_is_compared_among_those():
    search = search_of(grid=[{"replace": [0]}, {"replace": [1], "fraction": [0, 1, 2]}])
    runs = runs_of(search)
    within = runs[runs["replace"] == 1]
    expected = residual_of(within, []) - residual_of(within, ["fraction"])
    row = search.anova()["fraction"]
    assert [row.sum_sq, row.df] == pytest.approx(expected)


def test_the_default_test_is_that_of_repeated_measures():
    search = search_of(grid={"replace": [0, 1], "node": [0, 1]}, n_repeats=6)
    theirs = AnovaRM(runs_of(search), "score", "partition", ["replace", "node"]).fit().anova_table
    table = search.anova(["replace:node"])
    for term, row in theirs.iterrows():
        assert table[term].f_value == pytest.approx(row["F Value"])
        assert table[term].p_value == pytest.approx(row["Pr > F"])
        assert table[term].error_term == f"{term}:partition"


@pytest.mark.parametrize("n_repeats", [2, 6])
def test_the_p_value_is_the_share_of_rotations_with_as_large_an_effect(n_repeats):
    search = search_of(grid={"node": [0, 1, 2, 3]}, n_repeats=n_repeats)
    scores = search.block_scores()[:, 0]
    contrasts = scores - scores.mean(axis=1, keepdims=True)
    directions = np.random.default_rng(0).normal(size=(50_000, n_repeats))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    observed = n_repeats * np.square(contrasts.mean(axis=0)).sum()
    expected = np.mean(np.square(directions @ contrasts).sum(axis=1) >= observed)
    assert search.anova()["node"].p_value == pytest.approx(expected, abs=0.007)


@pytest.mark.parametrize("n_partitions", [2, 5, 100])
@pytest.mark.parametrize("effect", [0, 0.5, 30])
def test_rotating_one_contrast_gives_the_t_test(n_partitions, effect):
    contrast = effect + np.random.default_rng(0).normal(size=(n_partitions, 1))
    expected = stats.ttest_1samp(contrast, 0).pvalue.item()
    assert rotation_pvalue(contrast) == pytest.approx(expected, abs=1e-10)


def test_with_an_idle_crossed_seed_the_test_is_that_of_greenhouse_and_geisser():
    scores = np.random.default_rng(0).normal(size=(6, 1, 4))
    row = analyse_variance(scores.repeat(2, axis=1), {"node": np.arange(4)})["node"]
    centring = np.eye(4) - 1 / 4
    covariance = centring @ np.cov(scores[:, 0].T) @ centring
    epsilon = np.trace(covariance) ** 2 / (3 * np.square(covariance).sum())
    f_value = 6 * np.square(scores.mean(axis=(0, 1)) @ centring).sum() / np.trace(covariance)
    assert row.p_value == pytest.approx(stats.f.sf(f_value, 3 * epsilon, 15 * epsilon))


@pytest.mark.parametrize("test", ["partition", "permutation"])
def test_the_table_says_that_another_sample_may_rank_differently(test):
    text = " ".join(repr(search_of(grid=SMALL).anova(test=test, n_permutations=9)).split())
    assert "Another sample may rank the settings differently" in text


def test_permuting_normal_residuals_gives_the_p_values_of_the_pooled_f_test():
    search = search_of(grid={"node": [0, 1, 2, 3], "fraction": [0, 1, 2, 3]}, n_repeats=6)
    table = search.anova(test="permutation")
    theirs = anova_lm(ols("score ~ C(node) + C(fraction) + C(partition)", runs_of(search)).fit())
    for name in ("node", "fraction"):
        assert table[name].f_value == pytest.approx(theirs.F[f"C({name})"])
        assert table[name].p_value == pytest.approx(theirs["PR(>F)"][f"C({name})"], abs=0.025)
    assert table["partition"].p_value == 1e-4
    assert search.anova(test="permutation").rows == table.rows


def test_failed_settings_are_left_out_whatever_the_error_score():
    def formula(model, split):
        assert (model.mtry, model.node, split) != (2, 1, 3)
        return noisy(model, split)

    with pytest.warns(FitFailedWarning):
        search = search_of(formula, SMALL, error_score=99)
    assert "Failed settings left out: 1." in repr(search.anova())
    assert_type_two(search.anova(), runs_of(search))
    assert 5 not in search.best_set()
    assert np.isnan(search.cv_results_["std_error_test_score"]).tolist() == [0, 0, 0, 0, 0, 1]


def test_one_partition_gives_sums_of_squares_but_no_test():
    table = search_of(grid=SMALL, n_repeats=1).anova()
    assert table.to_frame().p_value.isna().all()
    assert table["mtry"].sum_sq > 0
    assert "n_partitions=4" in repr(table)


def test_the_table_prints_and_survives_pickling():
    lines = repr(pickle.loads(pickle.dumps(search_of(grid=SMALL))).anova()).splitlines()
    assert lines[0] == "Analysis of variance: 6 settings x 4 partitions"
    assert [line.split()[0] for line in lines[1:6]] == ["term", "partition", *SMALL, "residual"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"interactions": ["mtri:node"]}, "Did you mean 'mtry'"),
        ({"interactions": ["mtry:seed"]}, "Set n_seeds"),
        ({"interactions": ["mtry", "node"]}, "two different names"),
        ({"test": "F"}, "'partition' or 'permutation'"),
        ({"n_permutations": 0}, "n_permutations"),
        ({"metric": "auc"}, "metric='auc'"),
    ],
)
def test_bad_requests(options, message):
    with pytest.raises(ValueError, match=message):
        search_of(grid=SMALL).anova(**options)


def test_before_a_fit():
    with pytest.raises(NotFittedError):
        BlockedGridSearchCV(Tabulated(), SMALL).anova()
