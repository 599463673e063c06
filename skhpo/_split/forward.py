"""Forward splits: train on the past, test on what follows."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from skhpo._arrays import Fold, Indices
from skhpo._checks import check_count
from skhpo._split.axis import TimeAxis
from skhpo._split.base import PurgedSplitter
from skhpo._split.labels import Labels
from skhpo._split.lengths import Duration, Length, read_length
from skhpo._split.times import read_times


class PurgedTimeSeriesSplit(PurgedSplitter):
    """Expanding or rolling windows whose training labels all end before the test period.

    A row may train only if `label end + embargo < first test time`. The test blocks follow one
    another and end with the data; purging never shortens them. On plain rows the splits are
    those of `TimeSeriesSplit(gap=horizon + embargo)`.

    A *length* is an integer, which counts distinct times, or a duration: a `timedelta`, NumPy's
    or pandas's, or a calendar offset such as `pandas.DateOffset(months=12)`.

    Parameters
    ----------
    n_splits : int or None, default=5
        Number of test blocks. None, with `first_test`, means as many as the data holds.
    first_test : str, date, period or number, default=None
        The test blocks start with the first time at or after this one, and the last block may be
        shorter than the others. A string is ISO 8601, such as `"1990-01"`, or a calendar quarter,
        such as `"1990Q1"`; without a time zone it is local time. Give a number where the times
        are numbers, and a row's position where there are none. It needs `n_splits=None`.
    horizon : length, default=None
        How long after its row's time a label ends: `h` for a target built with `shift(-h)`.
        Give either this or `end_time`.
    embargo : length, default=0
        How long after its end a label becomes known, such as a publication lag.
    test_size : length, default=None
        Length of each test block. By default `n_times // (n_splits + 1)` times, or one time with
        `first_test`. Durations are counted back from the last time, or else forward from
        `first_test`, and then a block without any time is left out.
    max_train_size : length, default=None
        Length of a rolling window that ends with the last row that may train. By default the
        window expands.
    time : str, default=None
        Where the times are: `"index"`, `"groups"`, the name of a column or index level (for a
        NumPy `X`, a column's position), or `"rows"` for row order. By default an index or
        index level of dates; failing that row order, unless the data suggests otherwise.
    end_time : str, default=None
        Where each label's own end is: the name of an index level, or `"groups"`, which then
        has two columns, start and end.

    See Also
    --------
    PurgedKFold : Also trains on rows after the test block.

    References
    ----------
    M. López de Prado, *Advances in Financial Machine Learning*, Wiley, 2018, chapter 7.

    Examples
    --------
    >>> import numpy as np
    >>> from skhpo import PurgedTimeSeriesSplit
    >>> for train, test in PurgedTimeSeriesSplit(2, horizon=2).split(np.zeros((10, 1))):
    ...     print(train, test)
    [0 1] [4 5 6]
    [0 1 2 3 4] [7 8 9]

    One forecast for each month from July 1990 on:

    >>> months = np.arange("1980-01", "1991-01", dtype="datetime64[M]")
    >>> cv = PurgedTimeSeriesSplit(None, first_test="1990-07", horizon=12, time="groups")
    >>> cv.get_n_splits(np.zeros((132, 1)), groups=months)
    6
    """

    def __init__(
        self,
        n_splits: int | None = 5,
        *,
        first_test: Any = None,
        horizon: Any = None,
        embargo: Any = 0,
        test_size: Any = None,
        max_train_size: Any = None,
        time: Any = None,
        end_time: Any = None,
    ) -> None:
        if (n_splits is None) == (first_test is None):
            raise ValueError(
                f"Give exactly one of n_splits and first_test; got n_splits={n_splits!r}, "
                f"first_test={first_test!r}. For every split from a given time on, write "
                "n_splits=None, first_test=..."
            )
        if first_test is None:
            check_count(n_splits, "n_splits", 1)
        else:
            read_times([first_test], "first_test")
        self.first_test = first_test
        self.test_size = test_size
        self.max_train_size = max_train_size
        super().__init__(n_splits, horizon, embargo, time, end_time)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of splits. With `first_test` it needs the arguments of `split`."""
        if self.n_splits is not None:
            return int(self.n_splits)
        if X is None:
            raise ValueError(
                f"The number of splits of {self!r} depends on the data. Call get_n_splits(X), "
                "with groups if it holds the times."
            )
        return len(self._test_edges(self.labels(X, y, groups).axis)) - 1

    def lengths(self) -> dict[str, Length]:
        """Add the sizes of the windows.

        :meta private:
        """
        sizes = {"test_size": self.test_size, "max_train_size": self.max_train_size}
        return super().lengths() | {
            name: read_length(size, name, positive=True)
            for name, size in sizes.items()
            if size is not None
        }

    def _split(self, labels: Labels) -> Iterator[Fold]:
        axis, lengths = labels.axis, self.lengths()
        edges = self._test_edges(axis)
        window = lengths.get("max_train_size")
        gap = labels.fixed_gap(lengths["embargo"])
        if gap is not None:
            self._check_training_rows(axis, edges[0], gap)
            trains = (rows_before(axis, first - gap, window) for first in edges[:-1])
        else:
            reach = labels.reach(lengths["embargo"])
            self._check_training_rows(axis, edges[0], int(reach.min()))
            trains = (_rows_ended_before(axis, reach, first, window) for first in edges[:-1])
        return zip(trains, (axis.rows_between(*block) for block in pairwise(edges)), strict=True)

    def _test_edges(self, axis: TimeAxis) -> list[int]:
        """The first rank of each test block, and then `n_times`."""
        size = self.lengths().get("test_size")
        if self.n_splits is None:
            return axis.blocks_from(self.first_test, size or 1)
        blocks_left = range(self.n_splits, 0, -1)
        if isinstance(size, Duration):
            edges = [axis.window_start(axis.n_times - 1, size, n) for n in blocks_left]
        else:
            count = size or max(1, axis.n_times // (self.n_splits + 1))
            edges = [axis.n_times - n * count for n in blocks_left]
        edges.append(axis.n_times)
        if edges[0] <= 0:
            raise ValueError(
                f"Too few times for {self!r}: there are {axis.n_times} distinct times, from "
                f"{axis.describe(0)} to {axis.describe(axis.n_times - 1)}, and {self.n_splits} "
                "test blocks leave none to train on. Lower n_splits or test_size."
            )
        for number, (first, stop) in enumerate(pairwise(edges), 1):
            if first >= stop:
                raise ValueError(
                    f"Test block {number} of {self!r} would be empty: there are no times between "
                    f"{axis.describe(first - 1)} and {axis.describe(first)}. Raise test_size, or "
                    "give it as an integer, which counts distinct times."
                )
        return edges

    def _check_training_rows(self, axis: TimeAxis, first_test: int, earliest_reach: int) -> None:
        if earliest_reach >= first_test:
            fix = "Lower n_splits or test_size" if self.n_splits else "Choose a later first_test"
            raise ValueError(
                f"Too few times for {self!r}: of {axis.n_times} distinct times, {first_test} come "
                f"before the first test block (at {axis.describe(first_test)}), and purging "
                f"leaves none of them to train on. {fix}."
            )


def rows_before(axis: TimeAxis, stop: int, window: Length | None) -> Indices:
    if isinstance(window, Duration):
        return axis.rows_between(min(axis.window_start(stop - 1, window), stop - 1), stop)
    return axis.rows_between(max(0, stop - window) if window else 0, stop)


def _rows_ended_before(
    axis: TimeAxis, reach: Indices, first_test: int, window: Length | None
) -> Indices:
    rows = np.flatnonzero(reach < first_test)
    if window is None:
        return rows
    ranks = axis.ranks[rows]
    usable = np.flatnonzero(np.bincount(ranks))
    last = int(usable[-1])
    if isinstance(window, Duration):
        return rows[ranks >= min(axis.window_start(last, window), last)]
    return rows[ranks >= int(usable[-window:][0])]
