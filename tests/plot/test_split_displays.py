"""The displays of splitters."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.dates import date2num
from sklearn.model_selection import (
    GroupKFold,
    ShuffleSplit,
    StratifiedKFold,
    TimeSeriesSplit,
)

from skhpo import (
    PurgedKFold,
    PurgedTimeSeriesSplit,
    SplitDisplay,
)

LETTERS = {"train": "-", "purged": "x", "test": "T", "unused": "."}


def as_text(display, positions):
    """What is really drawn at these positions, halfway up each band."""
    boxes = [
        (LETTERS[role], *path.vertices.min(axis=0), *path.vertices.max(axis=0))
        for role, band in display.bands_.items()
        for path in band.get_paths()
    ]
    return [
        "".join(
            next((c for c, x0, y0, x1, y1 in boxes if x0 <= x < x1 and y0 <= y <= y1), " ")
            for x in positions
        )
        for y in display.ax_.get_yticks()
    ]


@pytest.mark.parametrize(
    ("cv", "expected"),
    [
        (3, ["TTTT--------", "----TTTT----", "--------TTTT"]),
        (TimeSeriesSplit(2, gap=1, max_train_size=4), ["---xTTTT....", "...----xTTTT"]),
        (PurgedTimeSeriesSplit(2, horizon=1, embargo=1), ["--xxTTTT....", "------xxTTTT"]),
        (PurgedKFold(3, horizon=1, embargo=1), ["TTTTxx------", "---xTTTTxx--", "-------xTTTT"]),
        ([([0, 1], [5])], ["--...T......"]),
    ],
)
def test_spans_over_rows(cv, expected):
    display = SplitDisplay.from_splitter(cv, np.zeros((12, 1)))
    assert as_text(display, range(12)) == expected


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_a_nested_design_on_a_panel_is_drawn_over_its_dates(zone):
    days = pd.date_range("2020-01-01", periods=12, tz=zone)
    X = pd.DataFrame({"x": 0.0}, index=pd.MultiIndex.from_product([["a", "b"], days]))
    display = SplitDisplay.from_splitter(
        PurgedTimeSeriesSplit(1, horizon=1, test_size=3, max_train_size=7),
        X,
        inner_cv=PurgedTimeSeriesSplit(2, horizon=pd.Timedelta(days=1)),
    )
    display.figure_.draw_without_rendering()
    assert as_text(display, date2num(days) + 0.5) == [
        ".-------xTTT",
        " --xTT..    ",
        " ----xTT    ",
    ]
    assert display.ax_.get_xlabel() == ("time (UTC)" if zone else "time")


def test_rows_of_one_time_with_different_roles_share_the_band():
    starts = np.repeat(np.arange(4), 2)
    groups = np.column_stack([starts, starts + np.tile([0, 1], 4)])
    cv = PurgedTimeSeriesSplit(1, end_time="groups")
    edges, shares = SplitDisplay.from_splitter(cv, np.zeros((8, 1)), groups=groups).spans[0,]
    assert edges.tolist() == [0, 1, 2, 4]
    assert shares.tolist() == [[1, 0, 0, 0], [0.5, 0.5, 0, 0], [0, 0, 1, 0]]


@pytest.mark.filterwarnings("error")
def test_groups_and_classes_reach_only_the_splitters_that_use_them():
    X, y, groups = np.zeros((16, 1)), np.arange(16) // 8, np.arange(16) % 2
    display = SplitDisplay.from_splitter(
        GroupKFold(2), X, y, groups=groups, inner_cv=2, classifier=True
    )
    train, _ = next(GroupKFold(2).split(X, y, groups))
    _, test = next(StratifiedKFold(2).split(X[train], y[train]))
    drawn = np.array(list(as_text(display, range(16))[1]))
    assert np.flatnonzero(drawn != " ").tolist() == train.tolist()
    assert np.flatnonzero(drawn == "T").tolist() == train[test].tolist()


def test_many_shuffled_rows_are_pooled_into_their_shares():
    cv = ShuffleSplit(1, train_size=0.5, test_size=0.2, random_state=0)
    edges, shares = SplitDisplay.from_splitter(cv, np.zeros(50_001)).spans[0,]
    assert len(shares) <= 1000
    assert np.diff(edges) @ shares / 50_001 == pytest.approx([0.5, 0, 0.2, 0.3], abs=1e-4)
