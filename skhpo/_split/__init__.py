"""Purged splitters and the time axis that they share."""

from skhpo._split.base import PurgedSplitter
from skhpo._split.forward import PurgedTimeSeriesSplit
from skhpo._split.inspection import as_purged, is_time_ordered, last_window, time_ranks
from skhpo._split.kfold import PurgedKFold
from skhpo._split.sources import is_dated
from skhpo._split.tables import as_groups

__all__ = [
    "PurgedKFold",
    "PurgedSplitter",
    "PurgedTimeSeriesSplit",
    "as_groups",
    "as_purged",
    "is_dated",
    "is_time_ordered",
    "last_window",
    "time_ranks",
]
