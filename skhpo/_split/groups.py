"""Folds of whole groups."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.model_selection import (
    GroupKFold,
    GroupShuffleSplit,
    LeaveOneGroupOut,
    LeavePGroupsOut,
    StratifiedGroupKFold,
)
from sklearn.utils import check_array, check_random_state, column_or_1d

from skhpo._arrays import Fold

BY_GROUP = GroupKFold, GroupShuffleSplit, LeaveOneGroupOut, LeavePGroupsOut, StratifiedGroupKFold


def check_one_column(cv: Any, groups: Any) -> None:
    """scikit-learn's group splitters fail on a table, with an error that does not say why."""
    if type(cv) in BY_GROUP and np.prod((shape := np.shape(groups))[1:]) > 1:
        raise ValueError(
            f"{type(cv).__name__} needs one label for each row, but groups has the shape {shape}. "
            "Pass one column. Two columns, the start and end of each label, are for a purged "
            "splitter with end_time='groups'."
        )


class ShuffledStratifiedGroupKFold(StratifiedGroupKFold):
    """Deal out the groups in random order, each to the fold that has least of its classes.

    scikit-learn's own shuffling only breaks ties, so a few unlike groups give the same folds under
    every seed.
    """

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Fold]:
        groups = check_array(groups, input_name="groups", ensure_2d=False, dtype=None)
        groups, classes = (np.unique(column_or_1d(v), return_inverse=True)[1] for v in (groups, y))
        shares = np.zeros((groups.max() + 1, classes.max() + 1))  # of each class, in each group
        np.add.at(shares, (groups, classes), 1 / np.bincount(classes)[classes])
        held = np.zeros((self.n_splits, shares.shape[1]))
        folds = np.empty(len(shares), dtype=np.intp)
        for group in check_random_state(self.random_state).permutation(len(shares)):
            folds[group] = np.lexsort((held.sum(axis=1), held @ shares[group]))[0]
            held[folds[group]] += shares[group]
        for fold in range(self.n_splits):
            yield np.flatnonzero(folds[groups] != fold), np.flatnonzero(folds[groups] == fold)
