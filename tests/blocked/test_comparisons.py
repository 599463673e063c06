"""Standard errors, intervals, the best set and racing; their error rates in simulations."""

import numpy as np
import pytest
from scipy import stats
from simulated import LEVELS, correlated_noise, counted_noise, noisy, search_of, uneven_noise

from skhpo._analysis.blocked.anova import analyse_variance
from skhpo._analysis.blocked.comparisons import best_set, paired_difference
from skhpo._analysis.blocked.effects import main_effects

GRID = {"mtry": [0, 1, 2], "node": [0, 1]}
# Partitions, seeds, and the noise that partitions, seeds and both together add.
DESIGNS = {
    "4 x 1": (4, 1, 0.6, 1, 0, 0),
    "10 x 1": (10, 1, 0.6, 1, 0, 0),
    "2 x 2, partition dominates": (2, 2, 0.6, 1, 0.1, 0.3),
    "4 x 4, partition dominates": (4, 4, 0.6, 1, 0.1, 0.3),
    "4 x 2, seed dominates": (4, 2, 0.6, 0.3, 1, 0.3),
}
each_design = pytest.mark.parametrize("design", DESIGNS.values(), ids=DESIGNS)


def test_errors_and_intervals_are_those_of_scipy_on_the_partitions_means():
    search = search_of(grid=GRID, n_repeats=5)
    splits = np.array([search.cv_results_[f"split{i}_test_score"] for i in range(10)])
    means = splits.reshape(5, 2, 6).mean(axis=1)
    np.testing.assert_allclose(search.block_scores()[:, 0], means)
    np.testing.assert_allclose(search.cv_results_["std_error_test_score"], stats.sem(means))
    ours = search.compare({"mtry": 2, "node": 0.0}, np.int64(1), confidence=0.9)
    theirs = stats.ttest_rel(means[:, 4], means[:, 1])
    assert (ours.low, ours.high) == pytest.approx(theirs.confidence_interval(0.9))
    assert (ours.pvalue, ours.df) == pytest.approx((theirs.pvalue, theirs.df))
    assert ours.statistic == pytest.approx(theirs.statistic)
    assert (ours.estimate, ours.p_value) == (ours.mean_difference, ours.pvalue)


def test_with_crossed_seeds_the_margins_of_partitions_and_seeds_add_in_squares():
    search = search_of(grid=GRID, n_seeds=3)
    differences = search.block_scores()[..., 4] - search.block_scores()[..., 1]
    widths = [
        np.ptp(stats.ttest_1samp(differences.mean(axis), 0).confidence_interval())
        for axis in (0, 1)
    ]
    ours = search.compare(4, 1)
    assert (ours.high - ours.low, ours.df) == pytest.approx((np.hypot(*widths), 2))
    assert search.compare(4, 1, confidence=1 - ours.pvalue).low == pytest.approx(0, abs=1e-9)


def test_settings_with_the_same_scores_do_not_differ():
    search = search_of(lambda model, split: model.mtry + split, GRID)
    same = search.compare(0, 1)
    assert (same.interval, same.pvalue) == ((0, 0), 1)
    assert search.best_set().tolist() == [4, 5]


def test_the_best_set_is_that_of_paired_t_tests_at_bonferronis_level():
    scores = uneven_noise(np.random.default_rng(0), 1, 5, 12, 3)[0] + np.arange(12) / 2
    pvalues = [
        stats.ttest_rel(np.delete(scores, i, 2), scores[..., [i]], alternative="greater").pvalue
        for i in range(12)
    ]
    expected = [i for i in range(12) if pvalues[i].min() > 0.05 / 11]
    assert 2 < len(expected) < 10
    assert sorted(best_set(scores, 0.95)) == expected


def test_effects_are_the_levels_means_less_their_average():
    search = search_of(grid=GRID)
    by_level = search.block_scores().reshape(4, 3, 2).mean(axis=2)
    by_level -= by_level.mean(axis=1, keepdims=True)
    effect = search.effects()["mtry"]
    assert effect.levels == [0, 1, 2]
    np.testing.assert_allclose(effect.estimate, by_level.mean(axis=0))
    interval = stats.ttest_1samp(by_level, 0).confidence_interval()
    np.testing.assert_allclose([effect.low, effect.high], interval)


def test_a_level_gets_no_credit_for_the_company_that_a_constraint_leaves_it_in():
    search = search_of(
        lambda model, split: model.mtry, GRID, constraint=lambda p: p["mtry"] or not p["node"]
    )
    np.testing.assert_allclose(search.effects()["node"].estimate, 0, atol=1e-12)


def test_the_best_set_drops_only_what_is_clearly_worse():
    search = search_of(lambda model, split: 9 * model.mtry + noisy(model, split), GRID)
    assert sorted(search.best_set()) == [4, 5]
    assert search.best_set()[0] == search.best_index_


def test_each_metric_has_its_own_figures():
    def scoring(model, X, y=None):
        return {"up": 9 * model.mtry + model.score(X), "down": -9 * model.mtry - model.score(X)}

    search = search_of(grid=GRID, scoring=scoring)
    assert sorted(search.best_set(metric="down")) == [0, 1]
    assert {"std_error_test_up", "std_error_test_down"} < search.cv_results_.keys()
    with pytest.raises(ValueError, match="one of the search's metrics"):
        search.best_set()


@pytest.mark.parametrize("n_seeds", [None, 2])
def test_one_partition_gives_no_figure_and_names_the_option(n_seeds):
    search = search_of(grid=GRID, n_repeats=1, n_seeds=n_seeds)
    assert "std_error_test_score" not in search.cv_results_
    assert np.isnan(search.effects()["mtry"].low).all()
    for call in (search.best_set, lambda: search.compare(0, 1)):
        with pytest.raises(ValueError, match="n_partitions=4"):
            call()


@pytest.mark.parametrize("setting", [6, -1, "best", {"mtry": 1}, {"mtry": 7, "node": 0}, {"x": 0}])
def test_a_setting_must_name_one_row(setting):
    with pytest.raises(ValueError, match="cv_results_"):
        search_of(grid=GRID).compare(setting, 0)


def test_a_race_saves_fits_and_then_explains_why_it_has_no_analysis():
    full, raced = (search_of(n_folds=5, racing=racing) for racing in (False, True))
    assert raced.best_params_ == full.best_params_
    assert raced.best_score_ == full.best_score_
    assert raced.n_fits_ < full.n_fits_ / 3
    for call in (raced.anova, raced.best_set, raced.effects):
        with pytest.raises(ValueError, match=r"needs the complete design.*racing=False"):
            call()
    with pytest.raises(ValueError, match="is partial"):
        raced.compare(0, raced.best_index_)


@each_design
def test_a_factor_without_effect_is_seldom_rejected_and_a_strong_one_mostly(design):
    strong = 12.0 * LEVELS["mtry"] + LEVELS["node"] + 4.0 * LEVELS["replace"]
    runs = correlated_noise(np.random.default_rng(0), 600 // design[1], *design) + strong
    tables = [analyse_variance(scores, LEVELS) for scores in runs]
    # With a seed for each partition the test is exact. With crossed seeds it is conservative.
    least = 0.03 if design[1] == 1 else 0
    assert least <= np.mean([table["fraction"].p_value <= 0.05 for table in tables]) <= 0.07
    assert np.mean([table["mtry"].p_value <= 0.05 for table in tables]) > 0.9


def test_idle_partitions_are_seldom_significant_where_one_level_is_noisy():
    levels = {"a": np.repeat(range(4), 3), "b": np.tile(range(3), 4)}
    runs = np.random.default_rng(0).normal(size=(400, 4, 1, 12)) * np.where(levels["a"], 1, 5)
    tables = [analyse_variance(scores, levels, interactions=["a:partition"]) for scores in runs]
    assert np.mean([table["partition"].p_value <= 0.05 for table in tables]) <= 0.07


@each_design
def test_the_intervals_of_a_fixed_pair_and_of_the_effects_cover(design):
    runs = correlated_noise(np.random.default_rng(0), 600, *design)
    pairs = [paired_difference(scores, 0, 8, 0.95) for scores in runs]
    # With a seed for each partition the interval is exact. With crossed seeds it is conservative.
    most = 0.97 if design[1] == 1 else 0.999
    assert 0.93 <= np.mean([each.low <= 0 <= each.high for each in pairs]) <= most
    node = {"node": LEVELS["node"]}, {"node": range(4)}
    effects = [main_effects(scores, *node, 0.95)["node"] for scores in runs[:300]]
    assert np.mean([(each.low <= 0) & (each.high >= 0) for each in effects]) >= 0.93


@each_design
def test_the_set_holds_the_true_best_even_among_ties(design):
    runs = correlated_noise(np.random.default_rng(0), 100, *design)[..., :16]
    # Where all tie, each setting is the true best.
    assert np.mean([len(best_set(scores, 0.95)) for scores in runs]) >= 0.94 * 16


@pytest.mark.parametrize(("n_partitions", "n_settings", "ratio"), [(2, 9, 5), (4, 40, 3)])
def test_the_set_holds_a_best_that_is_noisier_than_the_rest(n_partitions, n_settings, ratio):
    runs = uneven_noise(np.random.default_rng(0), 300, n_partitions, n_settings, ratio)
    assert np.mean([0 in best_set(scores, 0.95) for scores in runs]) >= 0.93


@pytest.mark.parametrize("n_settings", [2, 8])
def test_equal_counts_of_errors_in_two_partitions_do_not_pass_for_certainty(n_settings):
    runs = counted_noise(np.random.default_rng(0), 300, 2, n_settings)
    assert np.mean([len(best_set(scores, 0.95)) for scores in runs]) >= 0.93 * n_settings
    assert np.mean([paired_difference(scores, 0, 1, 0.95).pvalue < 0.05 for scores in runs]) < 0.07
    tables = [analyse_variance(scores, {"a": np.arange(n_settings)}) for scores in runs]
    assert np.mean([table["a"].p_value < 0.05 for table in tables]) < 0.07
