"""The data and seeds of one `fit`, and its splits, which are drawn once."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, StratifiedKFold, check_cv

from skhpo._arrays import Fold, Indices
from skhpo._evaluation.jobs import Split
from skhpo._evaluation.seeding import shuffles
from skhpo._results.record import Record
from skhpo._space import Dimension
from skhpo._split import as_purged, is_dated, is_time_ordered
from skhpo._split.groups import check_one_column


@dataclass(frozen=True)
class Inputs:
    """What a search plans from."""

    X: Any
    y: Any
    cv: Any
    split_params: Mapping[str, Any]
    classifier: bool
    proposal_seed: int
    partition_seed: int
    learner_seed: int
    alternatives: Sequence[Mapping[str, Dimension]]  # the space as the user wrote it
    searched: Sequence[Mapping[str, Dimension]]  # the same, with ladders for ranges of rounds
    kept_splits: list[Split] | None = None  # those of an earlier fit, in place of `cv`

    def splitter(self, *, shuffle: bool = False) -> Any:
        """`cv` as a splitter, seeded if it shuffles. `shuffle` applies to a number of folds."""
        groups = self.split_params.get("groups")
        splitter = as_splitter(self.cv, self.X, self.y, groups, classifier=self.classifier)
        check_one_column(splitter, groups)
        if is_number_of_folds(self.cv):
            splitter.shuffle = shuffle
        if shuffles(splitter) and splitter.random_state is None:
            splitter = copy(splitter)
            splitter.random_state = self.partition_seed
        return splitter

    def folds(self, splitter: Any) -> list[Fold]:
        """Training and test positions of each fold."""
        drawn = splitter.split(self.X, self.y, **self.split_params)
        folds = [(_positions(train), _positions(test)) for train, test in drawn]
        if not folds:
            raise ValueError(
                "cv gave no splits. A generator of splits is used up by one fit: pass a splitter, "
                "or list(splits)."
            )
        promised = splitter.get_n_splits(self.X, self.y, **self.split_params)
        if promised != len(folds):
            raise ValueError(
                "cv.split and cv.get_n_splits return inconsistent results. "
                f"Expected {promised} splits, got {len(folds)}."
            )
        return folds

    def splits(self) -> list[Split]:
        return self.kept_splits or [
            Split(*fold, self.learner_seed) for fold in self.folds(self.splitter())
        ]

    def record(self, splits: list[Split]) -> Record:
        """An empty record. This is where it is decided whether the splits are in time order."""
        time_ordered = is_time_ordered(self.cv) or _run_forward(splits)
        record = Record(len(splits), self.alternatives, time_ordered=time_ordered)
        record.by_period |= as_purged(self.cv) is not None
        return record


def as_splitter(cv: Any, X: Any, y: Any, groups: Any, *, classifier: bool) -> Any:
    """Like `check_cv`, but a number of folds keeps groups together and refuses dated rows."""
    plain = check_cv(cv, y, classifier=classifier)
    if not is_number_of_folds(cv):
        return plain
    n_folds = plain.n_splits
    if is_dated(X) or is_dated(y):
        raise ValueError(
            f"The rows are indexed by dates, and cv={cv!r} would train on the future of the test "
            f"rows. Pass cv=PurgedTimeSeriesSplit({n_folds}, horizon=...), where horizon is how "
            "far ahead the target looks. If the rows really are independent, say so with "
            f"cv={type(plain).__name__}({n_folds})."
        )
    if groups is None:
        return plain
    if (n_groups := len(set(np.ravel(groups).tolist()))) < n_folds:
        raise ValueError(
            f"cv={cv!r} keeps each group in one of {n_folds} folds, but there are only "
            f"{n_groups} groups. Lower cv, or pass a splitter."
        )
    return (StratifiedGroupKFold if isinstance(plain, StratifiedKFold) else GroupKFold)(n_folds)


def is_number_of_folds(cv: Any) -> bool:
    return cv is None or isinstance(cv, int | np.integer)


def _positions(rows: Any) -> Indices:
    rows = np.asarray(rows)
    return np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.intp, copy=False)


def _run_forward(splits: list[Split]) -> bool:
    """Whether the training rows move on, and never include any that a later split tests.

    Unlike the rows' positions, this also shows in a panel that is not sorted by time.
    """
    if np.array_equal(splits[0].train, splits[-1].train):
        return False
    n_rows = 1 + max(max(split.train.max(initial=0), split.test.max(initial=0)) for split in splits)
    is_tested_later = np.zeros(n_rows, dtype=bool)
    for split in reversed(splits):
        is_tested_later[split.test] = True
        if is_tested_later[split.train].any():
            return False
    return True
