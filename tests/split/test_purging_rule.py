"""The splitters against a brute-force reading of their rule, and against scikit-learn."""

from datetime import timedelta
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import KFold, TimeSeriesSplit

from skhpo import PurgedKFold, PurgedTimeSeriesSplit

START = np.datetime64("2020-01-01")


def later(day, length, days):
    """A count steps through the distinct days; a duration is added."""
    if isinstance(length, timedelta):
        return day + length.days
    if length == 0:
        return day
    following = [other for other in days if other > day]
    return following[length - 1] if length <= len(following) else np.inf


def random_length(rng, low, high):
    n = int(rng.integers(low, high))
    return timedelta(days=2 * n) if rng.random() < 0.5 else n


def random_panel(rng):
    """Irregular days, unequal rows per day, in any order, with a horizon or per-row ends."""
    starts = rng.choice(rng.choice(90, size=rng.integers(12, 45), replace=False), size=70)
    if rng.random() < 0.3:
        starts.sort()
    days = sorted(set(starts.tolist()))
    options = {"embargo": random_length(rng, 0, 3)}
    if rng.random() < 0.4:
        ends = starts + rng.integers(0, 12, len(starts))
        options["end_time"] = "groups"
        groups = START + np.column_stack([starts, ends]).astype("m8[D]")
    else:
        options.update(horizon=random_length(rng, 0, 5), time="groups")
        ends = np.array([later(day, options["horizon"], days) for day in starts])
        groups = START + starts.astype("m8[D]")
    return starts, ends, days, options, groups


def assert_splits_or_refusal(cv, groups, expected):
    X = np.zeros((len(groups), 1))
    if all(len(train) and len(test) for train, test in expected):
        assert_same_splits(cv.split(X, groups=groups), expected)
        assert cv.get_n_splits() == len(expected)
        return 1
    with pytest.raises(ValueError, match=r"Too few times|would be empty"):
        cv.split(X, groups=groups)
    return 0


def assert_same_splits(actual, expected):
    assert [(list(train), list(test)) for train, test in actual] == [
        (list(train), list(test)) for train, test in expected
    ]


def test_forward_splits_keep_exactly_the_rows_that_the_rule_allows():
    rng = np.random.default_rng(0)
    n_split = 0
    for _ in range(500):
        starts, ends, days, options, groups = random_panel(rng)
        n_splits = int(rng.integers(1, 5))
        size = random_length(rng, 1, 7) if rng.random() < 0.6 else None
        window = random_length(rng, 1, 9) if rng.random() < 0.5 else None
        known = np.array([later(end, options["embargo"], days) for end in ends])
        expected = []
        for n_left in range(n_splits, 0, -1):
            if isinstance(size, timedelta):
                block = [day for day in days if (days[-1] - day) // size.days == n_left - 1]
            else:
                count = size or len(days) // (n_splits + 1)
                block = days[::-1][(n_left - 1) * count : n_left * count]
            trains = known < min(block, default=-1)
            if isinstance(window, timedelta) and trains.any():
                trains &= starts > starts[trains].max() - window.days
            elif window and trains.any():
                trains &= np.isin(starts, np.unique(starts[trains])[-window:])
            expected.append((np.flatnonzero(trains), np.flatnonzero(np.isin(starts, block))))
        cv = PurgedTimeSeriesSplit(n_splits, test_size=size, max_train_size=window, **options)
        n_split += assert_splits_or_refusal(cv, groups, expected)
    assert 300 < n_split < 500


def test_kfold_splits_keep_exactly_the_rows_that_the_rule_allows():
    rng = np.random.default_rng(1)
    n_split = 0
    for _ in range(300):
        starts, ends, days, options, groups = random_panel(rng)
        n_blocks = int(rng.integers(2, 7))
        n_test_blocks = int(rng.integers(1, min(n_blocks, 4)))
        expected = []
        for blocks in combinations(np.array_split(days, n_blocks), n_test_blocks):
            trains = np.ones(len(starts), dtype=bool)
            for block in blocks:
                first, last = block[0], ends[np.isin(starts, block)].max()
                meets = (starts <= last) & (ends >= first)
                embargoed = (starts > last) & (starts <= later(last, options["embargo"], days))
                trains &= ~meets & ~embargoed
            tests = np.isin(starts, np.concatenate(blocks))
            expected.append((np.flatnonzero(trains), np.flatnonzero(tests)))
        cv = PurgedKFold(n_blocks, n_test_blocks=n_test_blocks, **options)
        n_split += assert_splits_or_refusal(cv, groups, expected)
    assert 200 < n_split < 300


def test_plain_rows_split_as_in_time_series_split():
    rng = np.random.default_rng(2)
    for _ in range(300):
        X = np.zeros((rng.integers(2, 60), 1))
        n_splits, horizon, embargo = rng.integers([2, 0, 0], [6, 6, 3])
        sizes = {name: int(rng.integers(9)) or None for name in ("test_size", "max_train_size")}
        ours = PurgedTimeSeriesSplit(n_splits, horizon=horizon, embargo=embargo, **sizes)
        try:
            expected = list(TimeSeriesSplit(n_splits, gap=horizon + embargo, **sizes).split(X))
        except ValueError:
            with pytest.raises(ValueError, match="Too few times"):
                ours.split(X)
        else:
            assert_same_splits(ours.split(X), expected)


def test_kfold_without_overlap_is_kfold():
    X = np.zeros((23, 1))
    assert_same_splits(PurgedKFold(5, horizon=0).split(X), KFold(5).split(X))


def test_reversed_rows_give_the_same_times():
    times = np.arange(300)[::-1]
    X = times[:, None]
    for splitter in (PurgedTimeSeriesSplit, PurgedKFold):
        reversed_rows = splitter(3, horizon=5, embargo=2, time="groups").split(X, groups=times)
        plain = splitter(3, horizon=5, embargo=2).split(X)
        for got, expected in zip(reversed_rows, plain, strict=True):
            assert_array_equal(times[got[0]][::-1], expected[0])
            assert_array_equal(times[got[1]][::-1], expected[1])


def dates(freq, periods=60, start="2018-01-01", tz=None):
    return pd.date_range(start, periods=periods, freq=freq, tz=tz)


def last_trading_days():
    """Good Friday 2018 and Memorial Day 2021 fall on the last weekday of their months."""
    return pd.date_range(
        "2018-01-01",
        periods=60,
        freq=pd.offsets.CustomBusinessMonthEnd(holidays=["2018-03-30", "2021-05-31"]),
    )


def months(n):
    return pd.DateOffset(months=n)


def days(n):
    return timedelta(days=n)


CALENDARS = {
    "month-ends": (dates("ME"), months),
    "month-ends, NumPy months": (dates("ME"), lambda n: np.timedelta64(n, "M")),
    "month-ends, anchored": (dates("ME"), pd.offsets.MonthEnd),
    "month-ends in Sydney": (dates("ME", tz="Australia/Sydney"), months),
    "month starts": (dates("MS"), months),
    "month starts, anchored to ends": (dates("MS"), pd.offsets.MonthEnd),
    "business month-ends": (dates("BME"), months),
    "business month-ends, anchored": (dates("BME"), pd.offsets.BMonthEnd),
    "business month starts": (dates("BMS"), months),
    "last trading days": (last_trading_days(), months),
    "third Fridays": (dates("WOM-3FRI"), months),
    "quarter-ends": (dates("QE"), lambda n: months(3 * n)),
    "business year-ends": (dates("BYE"), lambda n: pd.DateOffset(years=n)),
    "monthly periods": (dates("MS").to_period("M"), months),
    "fiscal quarters": (dates("QS").to_period("Q-MAR"), pd.offsets.QuarterEnd),
    "business days": (dates("B"), pd.offsets.BDay),
    "weeks": (dates("W", tz="Europe/London"), pd.offsets.Week),
    "days in spring": (dates("D", start="2021-02-10", tz="America/New_York"), days),
    "days in autumn": (dates("D", start="2021-10-01", tz="America/New_York"), days),
    "days in autumn, as text": (
        dates("D", start="2021-10-01", tz="Europe/Berlin").astype(str),
        days,
    ),
    "days, half-hour change": (
        dates("D", start="2021-03-01", tz="Australia/Lord_Howe"),
        pd.offsets.Day,
    ),
    "hours in autumn": (dates("h", start="2021-10-29 18:00", tz="Europe/Berlin"), pd.offsets.Hour),
    "hours in spring": (
        dates("h", start="2021-03-26 18:00", tz="Europe/Berlin"),
        lambda n: timedelta(hours=n),
    ),
}


@pytest.mark.parametrize("calendar", CALENDARS)
@pytest.mark.parametrize("h", [1, 2, 12])
def test_a_duration_purges_the_labels_built_with_shift(calendar, h):
    index, duration = CALENDARS[calendar]
    X = pd.DataFrame({"step": np.arange(len(index))}, index=index)
    label_end = X["step"].shift(-h).fillna(np.inf).to_numpy()
    cv = PurgedTimeSeriesSplit(len(X) - h - 1, horizon=duration(h), test_size=1)
    for train, test in cv.split(X):
        assert list(train) == list(np.flatnonzero(label_end < test[0]))
    for train, test in PurgedKFold(len(X), horizon=duration(h)).split(X):
        apart = (label_end < test[0]) | (X["step"].to_numpy() > label_end[test[0]])
        assert list(train) == list(np.flatnonzero(apart))


@pytest.mark.parametrize("calendar", CALENDARS)
def test_every_length_as_a_duration_equals_its_count_on_a_regular_calendar(calendar):
    index, duration = CALENDARS[calendar]
    counts = {"horizon": 3, "embargo": 1, "test_size": 2, "max_train_size": 7}
    for n_rows in (58, 59, 60):
        X = pd.DataFrame(index=index[:n_rows])
        assert_same_splits(
            PurgedTimeSeriesSplit(24, **{k: duration(n) for k, n in counts.items()}).split(X),
            PurgedTimeSeriesSplit(24, **counts).split(X),
        )


@pytest.mark.parametrize(
    ("first_test", "freq", "horizon", "last_train"),
    [
        ("2021-05-31", "D", months(1), "2021-04-29"),  # 30 April reaches 31 May
        ("2022-05-31", "B", months(1), "2022-04-28"),  # so does Friday 29 April
        ("2021-05-20", "D", months(1), "2021-04-19"),
        ("2021-03-28 12:00+02:00", "h", days(1), "2021-03-27 10:00+01:00"),  # 24 hours
        ("2021-10-31 12:00+01:00", "h", days(1), "2021-10-30 11:00+02:00"),  # same local time
    ],
)
def test_calendar_arithmetic_errs_toward_purging(first_test, freq, horizon, last_train):
    end = pd.Timestamp(first_test)
    index = pd.date_range(end=end.tz_convert("CET") if end.tz else end, periods=90, freq=freq)
    cv = PurgedTimeSeriesSplit(1, horizon=horizon, test_size=1)
    ((train, _),) = cv.split(pd.DataFrame(index=index))
    assert index[train[-1]] == pd.Timestamp(last_train)


def test_a_panel_sorted_by_shop_with_unequal_months_splits_on_months():
    X = pd.DataFrame(
        {"shop": list("aaaabbbcc"), "month": [1, 2, 3, 4, 2, 3, 4, 1, 4]}, index=range(9, 0, -1)
    )
    assert_same_splits(
        PurgedTimeSeriesSplit(2, horizon=1, time="month").split(X),
        [([0, 7], [2, 5]), ([0, 1, 4, 7], [3, 6, 8])],
    )


def test_two_day_labels_shorten_training_and_never_the_test_block():
    starts = dates("D", 10)
    index = pd.MultiIndex.from_arrays([starts, starts + days(2)], names=["start", "end"])
    assert_same_splits(
        PurgedTimeSeriesSplit(2, end_time="end").split(pd.DataFrame(index=index)),
        [([0, 1], [4, 5, 6]), ([0, 1, 2, 3, 4], [7, 8, 9])],
    )


@pytest.mark.parametrize(
    ("cv", "message"),
    [
        (PurgedTimeSeriesSplit(6, horizon=0), "6 distinct times.* 6 test blocks"),
        (PurgedTimeSeriesSplit(2, horizon=2), "of 6 distinct times, 2 come before"),
        (PurgedKFold(7, horizon=0), "6 distinct times cannot fill 7 blocks"),
        (PurgedKFold(3, horizon=2), "6 distinct times.* split 2 of 3"),
    ],
)
def test_too_few_times_is_an_error_with_the_numbers_before_any_split(cv, message):
    with pytest.raises(ValueError, match=message):
        cv.split(pd.DataFrame(index=dates("D", 6).repeat(10)))
