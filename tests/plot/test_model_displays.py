"""The displays of the GP, of TPE's densities and of blocked designs."""

import numpy as np
import pytest
from formulas import fitted

from skhpo import (
    BlockScoresDisplay,
    Categorical,
    EffectsDisplay,
    GaussianProcessDisplay,
    Integer,
    ParzenDisplay,
    Real,
)

SPACE = {"a": Real(0, 1), "b": Real(0, 1)}
MIXED = [
    {
        "kind": ["$x^$", None],
        "a": Real(0.01, 1, log=True),
        "size": Integer(1, 4, when={"kind": [None]}),
    },
    {"kind": Categorical([(1, 2)]), "a": [0.5]},
]
GRID = {"a": [0.0, 0.5, 1.0], "kind": ["$x^$", None]}


def bowl(model):
    return -((model.a - 0.3) ** 2) - 0.1 * (model.b - 0.5) ** 2


def bowl_with_a_cliff(model):
    return np.nan if model.a > 0.9 else bowl(model)


def test_the_process_finds_the_curve_and_its_band_holds_it():
    search = fitted("GPBayesSearchCV", bowl, {"a": Real(0, 1)}, n_iter=14)
    display = GaussianProcessDisplay.from_search(search)
    values, best = np.array(display.values), search.best_params_["a"]
    truth = search.best_score_ + (best - 0.3) ** 2 - (values - 0.3) ** 2
    assert values[display.mean.argmax()] == pytest.approx(0.3, abs=0.05)
    assert np.mean((display.low <= truth) & (truth <= display.high)) > 0.9
    assert display.acquisition.max() == 1


def test_the_acquisition_is_blank_where_the_constraint_forbids():
    search = fitted("GPBayesSearchCV", bowl, SPACE, constraint=lambda params: params["a"] < 0.8)
    display = GaussianProcessDisplay.from_search(search, "a")
    np.testing.assert_array_equal(np.isnan(display.acquisition), np.array(display.values) >= 0.8)


def test_the_good_density_peaks_at_the_optimum_and_both_integrate_to_one():
    search = fitted("TPESearchCV", bowl, SPACE, n_iter=40, racing=False)
    display = ParzenDisplay.from_search(search, "a")
    np.testing.assert_array_equal(display.is_good, search.cv_results_["rank_test_score"] <= 6)
    assert display.values[display.good.argmax()] == pytest.approx(0.3, abs=0.08)
    assert [display.good.mean(), display.bad.mean()] == pytest.approx([1, 1], abs=0.01)


@pytest.mark.parametrize(
    ("kind", "display"),
    [("GPBayesSearchCV", GaussianProcessDisplay), ("TPESearchCV", ParzenDisplay)],
)
def test_every_parameter_of_a_mixed_space_with_failures_can_be_drawn(kind, display):
    search = fitted(
        kind, bowl_with_a_cliff, MIXED, n_iter=25, initial_params={"kind": "$x^$", "a": 1}
    )
    for name, n_values in (("kind", 3), ("size", 4), ("a", 200)):
        drawn = display.from_search(search, name)
        drawn.figure_.canvas.draw()
        assert len(drawn.values) == n_values


def test_effects_are_drawn_with_their_intervals():
    search = fitted("BlockedGridSearchCV", bowl, GRID, noise=0.05, n_partitions=4)
    display, effect = EffectsDisplay.from_search(search), search.effects()["a"]
    display.figure_.canvas.draw()
    points, _, (bars,) = display.points_["a"]
    np.testing.assert_allclose(points.get_xdata().astype(float), effect.estimate)
    np.testing.assert_allclose(np.array(bars.get_segments())[..., 0].T, [effect.low, effect.high])
    assert display.ax_.get_yticklabels()[3].get_text() == "kind = $x^$"


def test_one_partition_shows_no_intervals_and_its_folds():
    search = fitted("BlockedGridSearchCV", bowl, GRID)
    assert "no intervals" in EffectsDisplay.from_search(search).ax_.get_xlabel()
    display = BlockScoresDisplay.from_search(search)
    np.testing.assert_array_equal(display.scores[:, 2], search.cv_results_["split2_test_score"])


def test_blocks_show_complete_partial_and_failed_settings():
    options = {"noise": 0.01, "n_partitions": 3, "racing": True}
    search = fitted("BlockedGridSearchCV", bowl_with_a_cliff, GRID, **options)
    display = BlockScoresDisplay.from_search(search)
    assert list(display.points_) == ["complete", "partial", "failed", "winner"]
    assert display.points_["winner"].get_ydata().mean() == pytest.approx(search.best_score_)
