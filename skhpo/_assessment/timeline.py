"""The times of the rows, and whether the outer splits move forward through them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skhpo._arrays import Fold
from skhpo._assessment.arguments import Arguments, for_splitter
from skhpo._sklearn import count_rows
from skhpo._split import PurgedTimeSeriesSplit, as_purged, is_dated
from skhpo._split.axis import TimeAxis

# Where labels differ in length, a few long ones should not cost the tests all their power.
HORIZON_QUANTILE = 0.9


@dataclass(frozen=True)
class Timeline:
    """Time-ordered outer splits: the forecasts look `horizon` times ahead.

    `periods` describes each split's test block and `span` all of them. `times` are the test times.
    """

    horizon: int
    periods: list[str]
    span: str
    times: NDArray[Any]


def find_times(
    splitters: Sequence[Any], splits: Sequence[Fold], X: Any, y: Any, params: Arguments
) -> tuple[TimeAxis, Timeline | None]:
    """The time axis and, if the splits are time-ordered on it, their timeline.

    The splits decide, not the kind of splitter, so that a list of splits counts as well.
    """
    axes = list(_possible_axes(splitters, len(splits), X, y, params))
    for axis, declared in sorted(axes, key=lambda each: each[0].row_times is None):
        tests = [np.unique(axis.ranks[test]).astype(np.intp) for _, test in splits]
        gap = min(
            int(ranks[0]) - int(axis.ranks[train].max()) - 1
            for (train, _), ranks in zip(splits, tests, strict=True)
        )
        if gap >= 0 and all(one[-1] < other[0] for one, other in pairwise(tests)):
            ends = [sorted({int(ranks[0]), int(ranks[-1])}) for ranks in tests]
            periods = [" to ".join(map(axis.describe, pair)) for pair in ends]
            span = f"{axis.describe(ends[0][0])} to {axis.describe(ends[-1][-1])}"
            horizon = max(1, gap) if declared is None else declared
            times = axis.times_as_given(np.concatenate(tests))
            return axis, Timeline(horizon, periods, span, times)
    dated = (axis for axis, _ in axes if axis.row_times is not None)
    return next(dated, TimeAxis(count_rows(X), None)), None


def _possible_axes(
    splitters: Sequence[Any], n_splits: int, X: Any, y: Any, params: Arguments
) -> Iterator[tuple[TimeAxis, int | None]]:
    """Each axis that may be meant, with the horizon that a splitter declares on it."""
    for cv in splitters:
        if splitter := as_purged(cv):
            labels = splitter.labels(X, y, **for_splitter(cv, params))
            embargo = splitter.lengths()["embargo"]
            ahead = labels.reach(embargo) - labels.axis.ranks
            steps = labels.fixed_gap(embargo) or np.quantile(
                ahead, HORIZON_QUANTILE, method="higher"
            )
            yield labels.axis, max(1, int(steps))
            break
    for data in filter(is_dated, (X, y)):
        with suppress(ValueError):  # dates that cannot be read only go unshown
            yield PurgedTimeSeriesSplit(horizon=0).labels(data).axis, None
    if n_splits > 1:  # a single hold-out set at the end says nothing about time
        yield TimeAxis(count_rows(X), None), None
