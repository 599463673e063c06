"""What the purged splitters share: their options, and reading times and labels from the data."""

from abc import abstractmethod
from collections.abc import Hashable, Iterator
from inspect import signature
from typing import Any

from sklearn.model_selection import BaseCrossValidator

from skhpo._arrays import Fold
from skhpo._sklearn import count_rows
from skhpo._split.axis import TimeAxis
from skhpo._split.labels import Labels, labels_ending_at
from skhpo._split.lengths import Duration, Length, read_length
from skhpo._split.sources import Column, find_end_times, find_times
from skhpo._split.times import Times, read_times


class PurgedSplitter(BaseCrossValidator):
    """Base class of the splitters that keep training labels out of the test period."""

    __metadata_request__split = {"groups": None}

    def __init__(self, n_splits: Any, horizon: Any, embargo: Any, time: Any, end_time: Any) -> None:
        self.n_splits = n_splits
        self.horizon = horizon
        self.embargo = embargo
        self.time = time
        self.end_time = end_time
        self._check_sources()
        self.lengths()

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Fold]:
        """Generate the positions of the training and test rows of each split.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The data, in any row order where it has times.
        y : array-like of shape (n_samples,), default=None
            Does not affect the splits.
        groups : array-like of shape (n_samples,) or (n_samples, 2), default=None
            The times, for `time="groups"`; the start and end of each label, for
            `end_time="groups"`.

        Yields
        ------
        train : ndarray of shape (n_train,)
            Positions in `X`, ascending. Never empty: if any split would be, none is given.
        test : ndarray of shape (n_test,)
            Positions in `X`, ascending. Rows with the same time stay together.
        """
        return self._split(self.labels(X, y, groups))

    def get_metadata_routing(self) -> Any:
        """Request `groups` if the times are in it, unless `set_split_request` said otherwise.

        Returns
        -------
        routing : MetadataRequest
            What this splitter asks a router for.
        """
        routing = super().get_metadata_routing()
        if routing.split.requests["groups"] is None:
            uses_groups = "groups" in (self.time, self.end_time)
            routing.split.add_request(param="groups", alias=uses_groups)
        return routing

    def __repr__(self) -> str:
        options = [
            f"{name}={getattr(self, name)!r}"
            for name, option in signature(type(self)).parameters.items()
            if name == "n_splits"
            or repr(getattr(self, name, option.default)) != repr(option.default)
        ]
        return f"{type(self).__name__}({', '.join(options)})"

    def lengths(self) -> dict[str, Length]:
        """The options that are lengths of time and are set, by name.

        :meta private:
        """
        lengths = {"embargo": read_length(self.embargo, "embargo")}
        if self.horizon is not None:
            lengths["horizon"] = read_length(self.horizon, "horizon")
        return lengths

    def labels(self, X: Any, y: Any = None, groups: Any = None) -> Labels:
        """The time axis of the data, with the labels on it.

        :meta private:
        """
        n_rows = count_rows(X)
        if n_rows == 0:
            raise ValueError("Cannot split X, as it has 0 rows.")
        ends = None if self.end_time is None else find_end_times(self.end_time, X, groups)
        starts = find_times(self.time, self.end_time, X, y, groups)
        row_times = None if starts is None else _read(starts, n_rows)
        lengths = self.lengths()
        self._check_durations(lengths, row_times)
        axis = TimeAxis(n_rows, row_times)
        if starts is None or ends is None:
            return Labels(axis, lengths["horizon"])
        # A label that ends "in March" runs through March, unless the rows are months as well.
        start_type, end_type = (str(getattr(each.values, "dtype", "")) for each in (starts, ends))
        return labels_ending_at(axis, _read(ends, n_rows, start_type != end_type), ends.source)

    @abstractmethod
    def _split(self, labels: Labels) -> Iterator[Fold]:
        """The splits. It raises before the first one if any would be empty."""

    def _check_sources(self) -> None:
        for name in ("time", "end_time"):
            value = getattr(self, name)
            if not isinstance(value, Hashable) or hasattr(value, "shape"):
                raise ValueError(
                    f"{name}= says where the times are; it got a {type(value).__name__} of them. "
                    "Times travel with the data, so that they stay right on a subset of the "
                    f"rows: name an index level, or pass them as groups and set {name}='groups'."
                )
        if (self.horizon is None) == (self.end_time is None):
            raise ValueError(
                "Give exactly one of horizon and end_time, to say when each row's label ends; got "
                f"horizon={self.horizon!r}, end_time={self.end_time!r}. A target built with "
                "shift(-h) has horizon=h, and one that is known at its row's time has horizon=0."
            )
        if self.end_time == "groups" and self.time not in (None, "groups"):
            raise ValueError(
                "With end_time='groups' the times of the rows are the first column of groups. "
                f"Leave out time={self.time!r}."
            )
        if self.end_time is not None and self.time == "rows":
            raise ValueError(
                f"end_time={self.end_time!r} needs the times of the rows to compare with, and "
                "time='rows' gives none. Say where they are with time=."
            )

    def _check_durations(self, lengths: dict[str, Length], row_times: Times | None) -> None:
        for name, length in lengths.items():
            if not isinstance(length, Duration):
                continue
            given = f"{name}={getattr(self, name)!r} is a duration"
            if row_times is None:
                raise ValueError(
                    f"{given}, but the rows have no times. Say where they are with time= (a "
                    "column, 'index' or 'groups'), or give an integer, which counts rows."
                )
            needs_dates = length.months or length.offset is not None
            if row_times.kind == "numbers" or (needs_dates and row_times.kind != "dates"):
                raise ValueError(
                    f"{given}, but the times are {row_times.kind}, which have no calendar. Give "
                    "an integer, which counts distinct times, or point time= at dates."
                )


def _read(column: Column, n_rows: int, period_ends: bool = False) -> Times:
    times = read_times(column.values, column.source, period_ends=period_ends)
    if len(times.values) != n_rows:
        raise ValueError(f"X has {n_rows} rows, but {column.source} has {len(times.values)}.")
    return times
