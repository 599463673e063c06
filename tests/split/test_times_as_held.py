"""Times in any container give the splits of clean times, or an error that names the cause."""

import pickle
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from dateutil.relativedelta import relativedelta
from scipy import sparse
from sklearn import config_context
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, KFold, TimeSeriesSplit, cross_validate

from skhpo import PurgedKFold, PurgedTimeSeriesSplit
from skhpo._split import is_time_ordered, time_ranks

STEPS = np.random.default_rng(0).permutation(np.repeat(np.arange(30), 3))
MONTHS = pd.date_range("2019-01-01", periods=30, freq="MS")[STEPS]
ZONED = MONTHS.tz_localize("Europe/Berlin")
X_PLAIN = np.zeros((len(STEPS), 1))


def as_lists(splits):
    return [(list(train), list(test)) for train, test in splits]


EXPECTED = [
    (list(np.flatnonzero(first - 2 > STEPS)), list(np.flatnonzero(first // 10 == STEPS // 10)))
    for first in (10, 20)
]

DATES = {
    **{f"numpy {unit}": MONTHS.to_numpy().astype(f"M8[{unit}]") for unit in ("M", "D", "s", "ns")},
    "numpy with nanoseconds": MONTHS.to_numpy().astype("M8[ns]") + np.timedelta64(1, "ns"),
    "numpy column": MONTHS.to_numpy()[:, None],
    "numpy text": MONTHS.to_numpy().astype("M8[D]").astype(str),
    "numpy bytes": MONTHS.to_numpy().astype("M8[D]").astype("S10"),
    "index": MONTHS,
    "series": pd.Series(MONTHS, index=STEPS[::-1]),
    "one-column frame": pd.DataFrame({"t": ZONED}),
    "zoned": pd.Series(ZONED),
    "zoned objects": list(ZONED),
    "zoned categories": pd.Series(ZONED, dtype="category"),
    "zoned arrow": pd.Series(ZONED).astype("timestamp[us, tz=Europe/Berlin][pyarrow]"),
    "zoned text": ZONED.astype(str),
    "periods": pd.Series(MONTHS.to_period("M")),
    "period objects": list(MONTHS.to_period("M")),
    "period array": MONTHS.to_period("M").array,
    "date objects": list(MONTHS.date),
    "datetime objects": MONTHS.to_pydatetime(),
    "arrow dates": pd.Series(MONTHS.date, dtype="date32[pyarrow]"),
    "text": pd.Series(MONTHS.strftime("%Y-%m-%d")),
    "text categories": pd.Categorical(MONTHS.strftime("%Y-%m"), MONTHS.unique().strftime("%Y-%m")),
    "text, compact": list(MONTHS.strftime("%Y%m%d")),
    "text, unpadded": [f"{month.year}/{month.month}/1" for month in MONTHS],
    "text in UTC": list(MONTHS.strftime("%Y-%m-%dT%H:%M:%SZ")),
    "polars dates": pl.Series(list(MONTHS.date)),
    "polars zoned": pl.Series(MONTHS.to_numpy()).dt.replace_time_zone("Europe/Berlin"),
    "polars text": pl.Series(list(MONTHS.strftime("%Y-%m-%d"))),
    "polars categories": pl.Series(list(MONTHS.strftime("%Y-%m-%d")), dtype=pl.Categorical),
    "pyarrow zoned": pa.array(pd.Series(ZONED)),
    "polars table": pl.DataFrame({"t": ZONED}),
    "pyarrow table": pa.table({"t": ZONED}),
    "zoned by an offset": MONTHS.tz_localize("-03:00"),
    **{
        f"pyarrow in {zone}": pa.array(MONTHS).cast(pa.timestamp("us", zone))
        for zone in ("utc", "Z", "+05:30")
    },
    "pandas with Arrow in utc": pd.Series(
        pd.arrays.ArrowExtensionArray(pa.array(MONTHS).cast(pa.timestamp("us", "utc")))
    ),
}
COUNTABLE = {
    "years": 1980 + STEPS,
    "years, list": (1980 + STEPS).tolist(),
    "years, text": (1980 + STEPS).astype(str),
    "years, nullable": pd.array(1980 + STEPS, dtype="Int64"),
    "years, objects": (1980 + STEPS).astype(object),
    "years, polars": pl.Series(1980 + STEPS, dtype=pl.UInt16),
    "narrow integers": (8 * STEPS - 120).astype(np.int8),
    "uneven integers": 4**STEPS,
    "fractional years": 1980 + STEPS / 4,
    "quarters, text": [f"{1980 + step // 4}Q{step % 4 + 1}" for step in STEPS],
    "elapsed": pd.to_timedelta(STEPS, unit="h"),
    "elapsed objects": [timedelta(hours=int(step)) for step in STEPS],
}


@pytest.mark.parametrize("held", DATES | COUNTABLE)
def test_every_container_gives_the_same_splits(held):
    horizons = [2, relativedelta(months=2)] if held in DATES else [2]
    for horizon in horizons:
        cv = PurgedTimeSeriesSplit(2, horizon=horizon, time="groups")
        assert as_lists(cv.split(X_PLAIN, groups=(DATES | COUNTABLE)[held])) == EXPECTED


def frame(index=None, **columns):
    return pd.DataFrame({"x": np.zeros(len(STEPS)), **columns}, index=index)


def levels(**arrays):
    return pd.MultiIndex.from_arrays(list(arrays.values()), names=list(arrays))


ENDS = MONTHS + pd.DateOffset(months=2)
SHOPS = np.arange(len(STEPS)) % 3


@pytest.mark.parametrize(
    ("X", "time"),
    [
        (frame(MONTHS), None),
        (frame(MONTHS.to_period("M")), None),
        (frame(MONTHS.date), None),
        (frame(MONTHS.strftime("%Y-%m-%d")), None),
        (frame(pd.CategoricalIndex(MONTHS)), None),
        (frame(MONTHS)["x"], None),
        (frame(levels(shop=SHOPS, month=ZONED)), None),
        (frame(levels(shop=SHOPS, month=MONTHS)), "index"),
        (frame(pd.MultiIndex.from_arrays([SHOPS, MONTHS])), None),
        (frame(levels(shop=SHOPS, year=STEPS)), "year"),
        (frame(STEPS), "index"),
        (frame(month=MONTHS), "month"),
        (pl.DataFrame({"month": list(MONTHS.date)}), "month"),
        (pa.table({"month": list(MONTHS.date)}), "month"),
        (np.column_stack([SHOPS, STEPS]), 1),
        (frame(month=MONTHS).to_records(), "month"),
    ],
)
def test_times_are_found_in_the_data(X, time):
    assert as_lists(PurgedTimeSeriesSplit(2, horizon=2, time=time).split(X)) == EXPECTED


@pytest.mark.parametrize(
    ("X", "end_time", "groups"),
    [
        (frame(levels(start=MONTHS, end=ENDS)), "end", None),
        (frame(levels(end=ENDS, shop=SHOPS, start=MONTHS.as_unit("s"))), "end", None),
        (frame(levels(start=ZONED, end=ENDS.tz_localize("CET").tz_convert("UTC"))), "end", None),
        (X_PLAIN, "groups", np.column_stack([STEPS, STEPS + 2.5])),
        (X_PLAIN, "groups", list(zip(MONTHS.date, ENDS.date, strict=True))),
        (X_PLAIN, "groups", pd.DataFrame({"a": MONTHS.to_period("M"), "b": ENDS.to_period("M")})),
        (X_PLAIN, "groups", pd.DataFrame({"a": MONTHS + timedelta(9), "b": ENDS.to_period("M")})),
        (X_PLAIN, "groups", pd.DataFrame({"a": MONTHS, "b": ENDS}).set_axis(["t", "t"], axis=1)),
        (X_PLAIN, "groups", pa.table({"a": MONTHS, "b": ENDS})),
        (X_PLAIN, "groups", pl.DataFrame({"a": list(MONTHS.date), "b": ENDS.to_numpy()})),
    ],
)
def test_label_ends_are_found_in_the_data(X, end_time, groups):
    cv = PurgedTimeSeriesSplit(2, end_time=end_time)
    assert as_lists(cv.split(X, groups=groups)) == EXPECTED


def test_a_label_that_ends_in_the_year_9999_never_trains():
    starts = np.datetime64("2020-01-01", "ns") + np.arange(4).astype("m8[ns]")
    ends = np.array(["9999-12-31"] * 4, dtype="M8[s]")
    groups = pd.DataFrame({"start": starts - np.array([9, 8, 1, 0], "m8[D]"), "end": ends})
    groups.loc[1, "end"] = pd.Timestamp("2019-12-25")
    cv = PurgedTimeSeriesSplit(1, end_time="groups", embargo=timedelta(1))
    assert as_lists(cv.split(np.zeros((4, 1)), groups=groups)) == [([1], [2, 3])]


def test_the_two_passes_through_a_repeated_hour_are_two_times():
    berlin = ZoneInfo("Europe/Berlin")
    times = [datetime(2021, 10, 31, 2, m, fold=f, tzinfo=berlin) for f in (1, 0) for m in (0, 30)]
    cv = PurgedKFold(2, horizon=0, time="groups")
    assert list(time_ranks(cv, np.zeros((4, 1)), groups=times)) == [2, 3, 0, 1]


@pytest.mark.parametrize(
    ("X", "time"),
    [
        (X_PLAIN.tolist(), None),
        (sparse.csr_array(X_PLAIN), None),
        (frame(STEPS, shop=SHOPS.astype(str), year=np.arange(90), version="1.2.3"), None),
        (pl.DataFrame({"shop": SHOPS.astype(str)}), None),
        (frame(MONTHS, month=MONTHS), "rows"),
    ],
)
def test_rows_without_times_are_taken_in_order(X, time):
    cv = PurgedTimeSeriesSplit(3, horizon=2, time=time)
    assert as_lists(cv.split(X)) == as_lists(TimeSeriesSplit(3, gap=2).split(X_PLAIN))


def with_gap(values, missing):
    return [*values[:4], missing, *values[5:]]


AMERICAN = MONTHS.strftime("%m/%d/%Y")
YEAR = pd.DateOffset(years=1)


@pytest.mark.parametrize(
    ("times", "message"),
    [
        *(
            (times, "missing in groups for 1 of 90 rows, first at row 4")
            for times in (
                pd.Series(with_gap(ZONED, None)),
                pd.Series(with_gap(MONTHS, None), dtype="category"),
                pd.PeriodIndex(with_gap(MONTHS.to_period("M"), None)),
                pd.array(with_gap(STEPS, None), dtype="Int64"),
                pd.array(with_gap(DATES["text"], None), dtype="string"),
                pl.Series(with_gap(MONTHS.date, None)),
                with_gap(MONTHS.date, pd.NaT),
                with_gap(DATES["text"], ""),
                with_gap(STEPS, np.nan),
                np.ma.array(STEPS, mask=np.arange(90) == 4),
            )
        ),
        (AMERICAN, f"'{AMERICAN[0]}' in groups is ambiguous"),
        (with_gap(DATES["text"], "2020-02-30"), "'2020-02-30' in groups is ambiguous or invalid"),
        (with_gap(ZONED, MONTHS[0]), "some have none"),
        (with_gap(MONTHS.date, 2020), "Cannot read 2020"),
        (STEPS > 3, "dtype bool"),
        (STEPS[:-1], "X has 90 rows, but groups has 89"),
        (np.column_stack([STEPS, STEPS]), r"one time per row in groups, got shape \(90, 2\)"),
        (None, "groups is missing"),
    ],
)
def test_unreadable_times_are_refused(times, message):
    with pytest.raises(ValueError, match=message):
        PurgedKFold(horizon=1, time="groups").split(X_PLAIN, groups=times)


@pytest.mark.parametrize(
    ("options", "data", "message"),
    [
        ({}, {"X": frame(month=MONTHS)}, "datetime column 'month'.*set time='month'"),
        ({}, {"X": frame(month=MONTHS.date)}, "time='month'"),
        ({}, {"X": frame(month=MONTHS.to_period("Q"))}, "time='month'"),
        ({}, {"X": frame(month=MONTHS.astype(str))}, "time='month'"),
        ({}, {"X": frame(month=AMERICAN)}, "time='month'"),
        ({}, {"X": frame(month=MONTHS.strftime("%b %Y"))}, "time='month'"),
        ({}, {"X": pl.DataFrame({"month": [date(2020, 1, 1)] * 90})}, "time='month'"),
        ({}, {"X": frame(month=MONTHS).to_numpy()}, "time=1"),
        ({}, {"X": frame(Year=STEPS)}, "column 'Year' of X repeats or is not sorted"),
        ({}, {"X": frame(year=np.sort(STEPS))}, "Set time='year'"),
        ({}, {"X": frame(pd.Index(STEPS, name="year"))}, "time='index'"),
        ({}, {"X": frame(levels(shop=SHOPS, wave=STEPS))}, r"\['shop', 'wave'\]. Set time="),
        ({}, {"X": frame(levels(a=MONTHS, b=ENDS))}, "level 'a' and in index level 'b'"),
        ({}, {"X": frame(AMERICAN)}, "in the index is ambiguous"),
        ({}, {"X": frame(with_gap(MONTHS, pd.NaT))}, "missing in the index"),
        ({}, {"X": X_PLAIN, "groups": STEPS}, "time='groups'"),
        ({}, {"X": X_PLAIN, "y": frame(MONTHS)["x"]}, "index of y"),
        ({}, {"X": X_PLAIN[:0]}, "0 rows"),
        ({"time": "index"}, {"X": X_PLAIN}, r"X \(ndarray\) has none"),
        ({"time": "index"}, {"X": frame()}, "only numbers the rows"),
        ({"time": "mnth"}, {"X": frame(month=MONTHS)}, r"'mnth' names no.*\['x', 'month'\]"),
        ({"horizon": timedelta(2)}, {"X": X_PLAIN}, "duration, but the rows have no times.*time="),
        ({"embargo": YEAR, "time": "year"}, {"X": frame(year=STEPS)}, "embargo=.*are numbers"),
        ({"end_time": "end"}, {"X": frame(MONTHS, end=ENDS)}, "future information"),
        ({"end_time": "end"}, {"X": frame(MONTHS)}, "names no index level"),
        ({"end_time": "b"}, {"X": frame(levels(a=ENDS, b=MONTHS))}, "row 0 ends before it starts"),
        ({"end_time": "b"}, {"X": frame(levels(a=ZONED, b=ENDS))}, "with a time zone, but"),
        ({"end_time": "b"}, {"X": frame(levels(a=STEPS, b=STEPS))}, "Set time="),
        ({"end_time": "groups"}, {"X": X_PLAIN, "groups": STEPS}, "two columns, start and end"),
    ],
)
def test_data_that_leaves_the_times_in_doubt_is_refused(options, data, message):
    horizon = {} if "end_time" in options else {"horizon": 1}
    for splitter in (PurgedTimeSeriesSplit, PurgedKFold):
        with pytest.raises(ValueError, match=message):
            splitter(**horizon | options).split(**data)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"horizon": None}, "exactly one of horizon and end_time"),
        ({"end_time": "end"}, "exactly one of horizon and end_time"),
        ({"horizon": -1}, "horizon must be 0 or more; got -1"),
        ({"embargo": timedelta(-1)}, "embargo must be 0 or more"),
        ({"test_size": timedelta(0)}, "test_size must be positive"),
        ({"test_size": 0.2}, "test_size=0.2 is not a length"),
        ({"horizon": "12M"}, "horizon='12M' is not a length"),
        ({"horizon": True}, "not a length"),
        ({"horizon": pd.DateOffset(month=12)}, "not a length"),
        ({"horizon": pd.NaT}, "not a length"),
        ({"time": MONTHS}, "travel with the data"),
        ({"n_splits": 0}, "n_splits must be an integer of at least 1; got 0"),
    ],
)
def test_bad_options_are_refused_at_once(options, message):
    with pytest.raises(ValueError, match=message):
        PurgedTimeSeriesSplit(**{"horizon": 1} | options)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("splitter", [PurgedTimeSeriesSplit, PurgedKFold])
def test_one_splitter_serves_as_outer_and_inner(splitter, routing):
    X, y = np.split(np.random.default_rng(0).normal(size=(90, 3)), [2], axis=1)
    grid = {"alpha": [0.1, 1000.0]}
    cv = splitter(2, horizon=1, time="groups")
    outer_groups = {} if routing else {"groups": STEPS}
    with config_context(enable_metadata_routing=routing):
        search = GridSearchCV(Ridge(), grid, cv=cv)
        by_groups = cross_validate(search, X, y, cv=cv, params={"groups": STEPS}, **outer_groups)
        search.cv = splitter(2, horizon=1)
        by_index = cross_validate(search, pd.DataFrame(X, index=MONTHS), y, cv=search.cv)
    for fold, (train, test) in enumerate(cv.split(X, groups=STEPS)):
        search.cv = list(cv.split(X[train], groups=STEPS[train]))
        expected = pytest.approx(search.fit(X[train], y[train]).score(X[test], y[test]))
        assert by_groups["test_score"][fold] == expected
        assert by_index["test_score"][fold] == expected


def test_groups_are_requested_only_where_used():
    def requested(cv):
        return cv.get_metadata_routing().consumes("split", ["groups", "era"])

    assert requested(PurgedKFold(horizon=1)) == set()
    assert requested(PurgedKFold(end_time="groups")) == {"groups"}
    with config_context(enable_metadata_routing=True):
        cv = PurgedKFold(horizon=1, time="groups").set_split_request(groups="era")
        assert requested(cv) == {"era"}


def test_repr_shows_what_was_set_and_survives_pickling():
    cv = pickle.loads(pickle.dumps(PurgedKFold(4, horizon=timedelta(2), time="day")))
    assert repr(cv) == "PurgedKFold(n_splits=4, horizon=datetime.timedelta(days=2), time='day')"


def test_what_a_splitter_says_about_time():
    forward = PurgedTimeSeriesSplit(horizon=1)
    splitters = [forward, TimeSeriesSplit(), PurgedKFold(horizon=1), KFold(), 5]
    assert [is_time_ordered(cv) for cv in splitters] == [True, True, False, False, False]
    assert list(time_ranks(forward, frame(MONTHS))) == list(STEPS)
    assert list(time_ranks(TimeSeriesSplit(), frame(MONTHS))) == list(range(90))


@pytest.mark.parametrize(
    "common",
    [
        pd.bdate_range("2020-01-01", periods=50).to_numpy(),
        # Closer than floats can tell.
        np.datetime64("2020-01-01", "ns") + np.arange(0, 150, 3).astype("m8[ns]"),
        np.arange(-120, 120, 5, dtype=np.int8),
        np.arange(50, dtype=np.float32) / 7,
        2 ** np.arange(50),
    ],
)
def test_a_panel_is_ranked_as_by_sorting_even_with_rare_times(common):
    cv = PurgedKFold(horizon=0, time="groups")
    times = np.random.default_rng(0).choice(common[1:-1:2], 400)
    for rare in (common[:0], common[[0, 2, -1]]):
        times[1 : 1 + len(rare)] = rare
        expected = np.unique(times, return_inverse=True)[1]
        np.testing.assert_array_equal(time_ranks(cv, times[:, None], groups=times), expected)
