"""The displays of any search's rows, and Hyperband's."""

import subprocess
import sys
from functools import cache

import numpy as np
import pytest
from fakes import Bowl, numbered_rows
from formulas import Formula, fitted
from matplotlib import pyplot
from matplotlib.text import Text
from scipy.stats import lognorm, loguniform
from searches import each_search, make
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Lasso, Ridge
from sklearn.model_selection import GridSearchCV

from skhpo import (
    BracketDisplay,
    ConvergenceDisplay,
    ImportanceDisplay,
    Integer,
    Real,
    RungCurveDisplay,
    TrialsDisplay,
    hyperband_schedule,
    param_importances,
)

NOT_MATHS = r"_$\nonsense{$ & $5"
GRID = {"a": [0.01, 0.1, 1, 10], "b": [0.0, 0.5, 1.0], "kind": ["x", NOT_MATHS]}


def peak(p):
    return np.nan if p.kind == NOT_MATHS and p.b > 0.4 else -(np.log10(p.a) ** 2) - p.b / 9


@cache
def search_of(kind):
    space = GRID | {"a": Real(0.01, 10, log=True), "b": Real(0, 1)}
    space = GRID if kind == "BlockedGridSearchCV" else space
    return fitted(kind, peak, space, n_iter=24, cv=5, noise=0.05, racing=True, error_score=99)


def tick_labels(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


def column(search, key, status):
    return np.asarray(search.cv_results_[key])[search.cv_results_["status"] == status]


@pytest.mark.parametrize("kind", ["GPBayesSearchCV", "TPESearchCV", "BlockedGridSearchCV"])
def test_the_curve_is_the_best_complete_score_after_each_fit_that_really_ran(kind, calls):
    space = {"a": np.linspace(0, 6, 13), "b": [0.2, 0.6]}
    search = make(kind, Bowl(), space, n_iter=20, cv=5, racing=True, refit=False)
    results = search.fit(*numbered_rows()).cv_results_
    assert "partial" in results["status"]
    line = ConvergenceDisplay.from_search(search).lines_[kind]
    n_fits, best = line.get_data()
    assert n_fits[-1] == len(calls)
    assert best[-1] == search.best_score_

    # Within a round fits may run in any order, so compare where a round is sure to have ended.
    ran = [(call["params"]["a"], call["params"]["b"]) for call in calls]
    keys = [(params["a"], params["b"]) for params in results["params"]]
    last_fit = np.array([len(ran) - ran[::-1].index(key) for key in keys])
    said = results["n_evaluations_so_far"]
    assert (said >= results["n_splits_evaluated"]).all()
    assert np.abs(said - last_fit).mean() < len(calls) / 3
    for n, score in zip(n_fits, best, strict=True):
        known = results["mean_test_score"][(said <= n) & (results["status"] == "complete")]
        np.testing.assert_equal(score, known.max() if len(known) else np.nan)


def test_with_one_fit_in_a_round_the_count_is_that_of_the_fits(calls):
    search = make(
        "TPESearchCV", Bowl(), {"a": Real(0, 6)}, n_iter=12, fits_per_round=1, refit=False
    )
    results = search.fit(*numbered_rows()).cv_results_
    last_fit = {call["params"]["a"]: n for n, call in enumerate(calls, 1)}
    assert list(results["n_evaluations_so_far"]) == [last_fit[a] for a in results["param_a"]]


def test_a_score_on_less_resource_is_never_the_best():
    options = {"resource": "size", "min_resources": 1, "max_resources": 9}
    search = fitted("HyperbandSearchCV", lambda p: p.a - p.size, {"a": Real(0, 1)}, **options)
    display = ConvergenceDisplay.from_search(search, name="mine")
    assert np.nanmax(display.lines_["mine"].get_ydata()) == search.best_score_ < -7


def test_several_searches_share_a_legend_whether_drawn_at_once_or_in_turn():
    plain = GridSearchCV(Formula(peak), {"a": [0.1, 1, 10]}, cv=2).fit(*numbered_rows())
    display = ConvergenceDisplay.from_search([plain, plain])
    assert list(display.lines_["GridSearchCV #2"].get_xdata()) == [2, 4, 6]
    ConvergenceDisplay.from_search({NOT_MATHS: search_of("TPESearchCV")}, ax=display.ax_)
    display.figure_.draw_without_rendering()
    labels = [text.get_text() for text in display.ax_.get_legend().get_texts()]
    assert labels[:3] == ["GridSearchCV #1", "GridSearchCV #2", NOT_MATHS]
    low, high = display.ax_.get_ylim()
    assert all(low < line.get_ydata()[-1] < high for line in display.ax_.lines)


@each_search
@pytest.mark.parametrize("display", [ConvergenceDisplay, TrialsDisplay, ImportanceDisplay])
def test_a_display_draws_where_it_is_told_and_can_draw_again(kind, display):
    figure, (first, second) = pyplot.subplots(1, 2)
    drawn = display.from_search(search_of(kind), ax=first)
    assert (drawn.ax_, drawn.figure_) == (first, figure)
    assert drawn.plot(ax=second) is drawn
    assert drawn.ax_ is second
    assert len(second.get_children()) == len(first.get_children())
    assert pyplot.get_fignums() == [figure.number]


def test_each_row_is_marked_by_its_status_at_its_value_and_score():
    search = search_of("TPESearchCV")
    display = TrialsDisplay.from_search(search, "a", min_score=-np.inf)
    points = display.points_
    assert list(points) == ["complete", "partial", "failed", "winner"]
    for status in ("complete", "partial"):
        rows = zip(
            *(column(search, k, status) for k in ("param_a", "mean_test_score")), strict=True
        )
        assert sorted(map(tuple, points[status].get_offsets())) == sorted(rows)
    assert sorted(points["failed"].get_offsets()[:, 0]) == sorted(
        column(search, "param_a", "failed")
    )
    assert points["winner"].get_offsets().tolist() == [
        [search.best_params_["a"], search.best_score_]
    ]
    assert len(points["complete"].get_facecolor()) > len(points["partial"].get_facecolor()) == 0
    assert display.ax_.get_ylim()[1] < 1  # error_score is not a score
    low, high = display.ax_.get_xlim()
    assert low < search.cv_results_["param_a"].min() < search.cv_results_["param_a"].max() < high


def test_a_disaster_is_marked_but_does_not_flatten_the_rest():
    search = fitted("BlockedGridSearchCV", lambda p: p.a or -1e12, {"a": range(20)})
    display = TrialsDisplay.from_search(search)
    assert display.ax_.get_ylim()[0] > -50
    assert display.points_["below the axis"].get_offsets()[:, 0].tolist() == [0]


@pytest.mark.parametrize(
    ("values", "scale", "labels"),
    [
        (loguniform(1e-4, 1), "log", None),
        (lognorm(2), "log", None),
        (Real(1e-4, 1), "linear", None),
        (Integer(1, 3), "linear", ["1", "2", "3"]),
        ([100, 1e-4, 0.1], "log", ["0.0001", "0.1", "100"]),
        ([5, 10, 15], "linear", ["5", "10", "15"]),
        ([1, 0, 1e-3], "linear", ["0", "0.001", "1"]),
        (["sqrt", 0.5, None], "linear", ["sqrt", "0.5", "None"]),
        ([1, 1.0, True, "1"], "linear", ["1", "1.0", "True", "'1'"]),
        ([(50,), (20, 20), {0: 1}], "linear", ["(50,)", "(20, 20)", "{0: 1}"]),
        ([Lasso(), Ridge(), Ridge(alpha=2)], "linear", ["Lasso", "Ridge()", "Ridge(alpha=2)"]),
        ([np.log, lambda x: x, lambda x: -x], "linear", ["log", "<lambda> #1", "<lambda> #2"]),
        ([np.inf, 1], "linear", ["inf", "1"]),
        ([7], "linear", ["7"]),
    ],
)
def test_an_axis_suits_its_values(values, scale, labels):
    kind = "BlockedGridSearchCV" if labels else "TPESearchCV"
    search = fitted(kind, lambda p: 0, {"kind": values}, n_iter=12, cv=2)
    ax = TrialsDisplay.from_search(search).ax_
    assert (ax.get_xscale(), ax.get_xlabel()) == (scale, "kind")
    assert labels is None or tick_labels(ax.xaxis) == labels


def test_words_and_absence_get_slots_beside_a_range():
    space = [
        {"kind": Real(1e-3, 1, log=True)},
        {"kind": ["auto"], "b": Real(0, 1)},
        {"b": Real(0, 1)},
    ]
    search = fitted("TPESearchCV", lambda p: 0, space, n_iter=30, n_initial=30, racing=False)
    display = TrialsDisplay.from_search(search, "kind")
    assert display.ax_.get_xscale() == "log"
    assert tick_labels(display.ax_.xaxis)[-2:] == ["auto", "not\nset"]
    x = np.log(display.points_["complete"].get_offsets()[:, 0])
    nearest = np.abs(x[:, None] - np.log(display.ax_.get_xticks()[-2:])) < 0.4
    values = search.cv_results_["param_kind"].tolist()
    assert nearest.sum(axis=0).tolist() == [values.count("auto"), values.count(None)]


def test_two_parameters_default_to_the_most_important_and_no_row_hides_another():
    space = {"a": [0, 1], "b": [0, 1], "c": [1, 10, 100], "d": [5]}
    search = fitted("BlockedGridSearchCV", lambda p: p.b + np.log(p.c), space)
    display = TrialsDisplay.from_search(search)
    assert (display.ax_.get_xlabel(), display.ax_.get_ylabel()) == ("c", "b")
    assert len(np.unique(display.points_["complete"].get_offsets(), axis=0)) == 12
    assert len(np.unique(display.points_["complete"].get_facecolor(), axis=0)) == 6


@pytest.mark.parametrize(
    "draw",
    [
        lambda search, **metric: TrialsDisplay.from_search(search, "kind", **metric),
        lambda search, **metric: TrialsDisplay.from_search(search, ["a", "kind"], **metric),
        ConvergenceDisplay.from_search,
        ImportanceDisplay.from_search,
    ],
)
def test_any_metric_can_be_shown_and_users_text_stays_text(draw):
    scoring = {"r2": lambda model, X, y: model.a, NOT_MATHS: lambda model, X, y: model.b}
    search = fitted("BlockedGridSearchCV", peak, GRID, scoring=scoring, refit=False)
    with pytest.raises(ValueError, match="metric=None must be one of"):
        draw(search)
    figure = draw(search, metric=NOT_MATHS).figure_
    figure.draw_without_rendering()
    assert any(NOT_MATHS in text.get_text() for text in figure.findobj(Text))


def test_the_bars_are_the_importances():
    search = search_of("GPBayesSearchCV")
    display = ImportanceDisplay.from_search(search)
    bars = zip(tick_labels(display.ax_.yaxis), display.bars_.datavalues, strict=True)
    assert list(bars) == list(param_importances(search).items())


def test_the_brackets_of_a_textbook_search_are_its_schedule():
    options = {"resource": "size", "min_resources": 1, "max_resources": 27, "racing": False}
    options["sampler"] = "random"
    search = fitted("HyperbandSearchCV", lambda p: p.a + p.size, {"a": Real(0, 1)}, **options)
    planned = BracketDisplay.from_schedule(hyperband_schedule(1, 27)).counts
    display = BracketDisplay.from_search(search)
    assert display.counts == {(b, r, "complete"): n for (b, r, _), n in planned.items()}
    assert [text.get_text() for text in display.ax_.texts][:5] == ["27", "9", "3", "1", "12"]

    # Along a curve `a` is constant, so the score rises as the resource does.
    curves = RungCurveDisplay.from_search(search).curves_.get_segments()
    assert sorted(map(len, curves)) == [2] * 11 + [3] * 3 + [4]
    assert all(set(np.diff(curve[:, 1]).round(9)) <= {2, 6, 18} for curve in curves)
    assert len(TrialsDisplay.from_search(search).points_["less resource"].get_offsets()) == 41


def test_hyperbands_failures_are_shown():
    search = search_of("HyperbandSearchCV")
    n_failed = len(column(search, "rung", "failed"))
    display = BracketDisplay.from_search(search)
    assert sum(n for key, n in display.counts.items() if key[2] == "failed") == n_failed > 0
    assert len(RungCurveDisplay.from_search(search).points_["failed"].get_offsets()) == n_failed


def test_mistakes_are_explained_and_open_no_figure():
    search = search_of("TPESearchCV")
    with pytest.raises(ValueError, match=r"no parameter 'kinds'.*Did you mean 'kind'"):
        TrialsDisplay.from_search(search, "kinds")
    with pytest.raises(ValueError, match="one or two of"):
        TrialsDisplay.from_search(search, ["a", "b", "kind"])
    with pytest.raises(TypeError, match="HyperbandSearchCV, got a TPESearchCV"):
        RungCurveDisplay.from_search(search)
    with pytest.raises(ValueError, match="several as"):
        ConvergenceDisplay.from_search([search, search], name="both")
    with pytest.raises(NotFittedError):
        ConvergenceDisplay.from_search(make("TPESearchCV", Formula(), GRID))
    assert not pyplot.get_fignums()


def test_matplotlib_is_needed_only_to_draw():
    code = (
        "import sys; sys.modules['matplotlib'] = None; import skhpo\n"
        "skhpo.ImportanceDisplay({'a': 1.0}).plot()"
    )
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "ImportanceDisplay needs matplotlib" in run.stderr
