"""Purged splitters and the time axis that they share."""

from skhpo._split.base import PurgedSplitter
from skhpo._split.forward import PurgedTimeSeriesSplit
from skhpo._split.inspection import as_purged, is_time_ordered, time_ranks
from skhpo._split.kfold import PurgedKFold

__all__ = [
    "PurgedKFold",
    "PurgedSplitter",
    "PurgedTimeSeriesSplit",
    "as_purged",
    "is_time_ordered",
    "time_ranks",
]
