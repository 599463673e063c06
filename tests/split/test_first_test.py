"""Forward splits from a given time on, against plain loops."""

from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from test_purging_rule import CALENDARS, START, assert_same_splits, later, random_panel

from skhpo import BlockedGridSearchCV, PurgedTimeSeriesSplit

MONTHS = pd.date_range("1988-01-01", periods=30, freq="MS")


def splitter(first_test, **options):
    return PurgedTimeSeriesSplit(None, first_test=first_test, **{"horizon": 1} | options)


def blocks(cv, index):
    return [list(test) for _, test in cv.split(pd.DataFrame(index=index))]


def test_a_shuffled_panel_is_split_as_by_a_plain_loop():
    rng = np.random.default_rng(0)
    for _ in range(100):
        starts, ends, days, options, groups = random_panel(rng)
        first, n = int(rng.integers(days[-6], days[-1] + 1)), int(rng.integers(1, 5))
        size = timedelta(n) if rng.random() < 0.5 else n
        tested = [day for day in days if day >= first]
        numbers = (np.arange(len(tested)) if size == n else np.array(tested) - first) // n
        known = np.array([later(end, options["embargo"], days) for end in ends])
        expected = [
            (np.flatnonzero(known < block[0]), np.flatnonzero(np.isin(starts, block)))
            for block in (np.array(tested)[numbers == number] for number in np.unique(numbers))
        ]
        first_test = START + np.timedelta64(first, "D")
        cv = PurgedTimeSeriesSplit(None, first_test=first_test, test_size=size, **options)
        if len(expected[0][0]):
            assert_same_splits(cv.split(starts, groups=groups), expected)
            assert cv.get_n_splits(starts, groups=groups) == len(expected)
        else:
            with pytest.raises(ValueError, match="Choose a later first_test"):
                cv.split(starts, groups=groups)


@pytest.mark.parametrize(
    "first_test",
    [
        "1990",
        "1990-01",
        "1990Q1",
        "1990-01-01",
        date(1990, 1, 1),
        datetime(1990, 1, 1),
        np.datetime64("1990-01"),
        pd.Timestamp("1990-01-01"),
        pd.Period("1990-01"),
    ],
)
def test_every_way_to_write_the_time_finds_it_in_every_index(first_test):
    zoned = [MONTHS.tz_localize(zone) for zone in ("Asia/Tokyo", "America/Denver")]
    for index in (MONTHS, MONTHS.to_period("M"), MONTHS + pd.offsets.BMonthEnd(), *zoned):
        assert blocks(splitter(first_test), index) == [[row] for row in range(24, 30)]
        assert blocks(splitter(first_test, test_size=4), index) == [[24, 25, 26, 27], [28, 29]]


def test_numbers_rows_and_elapsed_times():
    expected = [[7, 8], [9]]
    assert blocks(splitter(7, test_size=2), range(10)) == expected
    assert blocks(splitter(1996.5, test_size=2, time="index"), range(1990, 2000)) == expected
    cv = splitter(timedelta(hours=7), test_size=timedelta(hours=2), time="index")
    assert blocks(cv, pd.to_timedelta(range(10), unit="h")) == expected


@pytest.mark.parametrize("calendar", CALENDARS)
def test_a_duration_equals_its_count_on_a_regular_calendar(calendar):
    index, duration = CALENDARS[calendar]
    for first, size in [(4, 1), (5, 2), (6, 12)]:
        expected = [list(range(60)[row : row + size]) for row in range(first, 60, size)]
        assert blocks(splitter(index[first], test_size=duration(size)), index) == expected


@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
def test_daily_data_is_tested_by_calendar_month_week_and_day(zone):
    index = pd.bdate_range("2021-01-01 00:30", "2021-06-10", normalize=False).tz_localize(zone)
    rows = pd.Series(range(len(index)), index=index.tz_localize(None))["2021-02-06":]
    for first_test, size, period in [
        ("2021-03", pd.DateOffset(months=1), "M"),
        ("2021-02-06", pd.offsets.BDay(5), "W"),  # a Saturday
        ("2021-02-06", timedelta(1), "D"),
    ]:
        tested = rows[first_test:]
        expected = tested.groupby(tested.index.to_period(period)).agg(list).tolist()
        assert blocks(splitter(first_test, test_size=size), index) == expected


def test_searches_take_it():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), index=MONTHS)
    options = {"cv": splitter("1990-01"), "scoring": "neg_mean_squared_error"}
    ours, theirs = (
        kind(Ridge(), {"alpha": [0.1, 9]}, **options).fit(X, X[0])
        for kind in (BlockedGridSearchCV, GridSearchCV)
    )
    assert (ours.n_splits_, ours.best_score_) == (6, theirs.best_score_)


@pytest.mark.parametrize(
    ("run", "message"),
    [
        (lambda: PurgedTimeSeriesSplit(None, horizon=1), "exactly one of n_splits and first_test"),
        (lambda: PurgedTimeSeriesSplit(first_test="1990", horizon=1), "write n_splits=None"),
        (lambda: splitter("1/2/1990"), "in first_test is ambiguous"),
        (lambda: splitter(pd.NaT), "missing in first_test"),
        (lambda: splitter("1990").get_n_splits(), r"depends on the data. Call get_n_splits\(X\)"),
        (lambda: blocks(splitter("1991"), MONTHS), "after the last time of the data, 1990-06-01"),
        (lambda: blocks(splitter("1970"), MONTHS), "Choose a later first_test"),
        (lambda: blocks(splitter("1988-02"), MONTHS), "Choose a later first_test"),
        (lambda: blocks(splitter(1990), MONTHS), "which are dates, such as 1988-01-01"),
        (lambda: blocks(splitter("1990-01-01T00:00Z"), MONTHS), "cannot be compared"),
        (lambda: blocks(splitter("1990"), range(30)), "the positions of the rows"),
    ],
)
def test_mistakes_name_their_cause(run, message):
    with pytest.raises(ValueError, match=message):
        run()
