"""What a search asks about a splitter and its data."""

from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import KFold, TimeSeriesSplit

from skhpo import PurgedKFold, PurgedTimeSeriesSplit
from skhpo._split import as_groups, is_dated, last_window

DAYS = pd.date_range("2020-01-01", periods=12)


@pytest.mark.parametrize(
    "index",
    [
        DAYS,
        DAYS.tz_localize("CET"),
        DAYS.to_period("D"),
        pd.Index(DAYS.date),
        DAYS.astype("timestamp[us][pyarrow]"),
        pd.MultiIndex.from_arrays([range(12), DAYS]),
    ],
)
def test_an_index_of_dates_is_seen_in_frames_and_series(index):
    y = pd.Series(0.0, index=index)
    assert is_dated(y)
    assert is_dated(y.to_frame())


def test_other_data_is_not_dated():
    frames = [pd.DataFrame({"day": DAYS}), pl.DataFrame({"day": DAYS.to_numpy()})]
    others = [None, [1, 2], DAYS.to_numpy(), pd.Series(0, index=list("ab"))]
    assert not any(map(is_dated, frames + others))


@pytest.mark.parametrize("size", [4, timedelta(days=4)])
def test_the_last_window_of_a_shuffled_panel_holds_its_latest_times(size):
    steps = np.random.default_rng(0).permutation(np.repeat(np.arange(12), 3))
    cv = PurgedTimeSeriesSplit(2, horizon=2, max_train_size=size)
    rows = last_window(cv, pd.DataFrame(index=DAYS[steps]), None, None)
    assert_array_equal(rows, np.flatnonzero(steps >= 8))


def test_only_rolling_windows_have_a_last_window():
    X = np.zeros((12, 1))
    assert list(last_window(TimeSeriesSplit(max_train_size=3, gap=1), X)) == [9, 10, 11]
    assert len(last_window(TimeSeriesSplit(max_train_size=30), X)) == 12
    for cv in (
        TimeSeriesSplit(),
        PurgedTimeSeriesSplit(horizon=1),
        PurgedKFold(horizon=1),
        KFold(),
    ):
        assert last_window(cv, X) is None


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame, pa.table])
def test_groups_in_a_table_of_one_column_become_an_array(table):
    for values in ([3, 1, 3], ["b", "a", "b"], list(DAYS.tz_localize("CET").to_pydatetime())):
        groups = as_groups(table({"group": values}))
        assert isinstance(groups, np.ndarray)
        assert groups.tolist() == values
    wide = table({"start": [1], "end": [2]})
    assert as_groups(wide) is wide
    assert as_groups(None) is None
