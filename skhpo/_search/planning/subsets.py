"""Nested subsets of the folds, for a search whose resource is rows."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.utils.multiclass import type_of_target

from skhpo._arrays import Indices
from skhpo._evaluation.jobs import Split

# A subset starts with this many rows of each class. With fewer, a learner can neither estimate a
# class's variance nor hold out some of its rows.
N_OF_EACH_CLASS = 2
# A low rung is scored on this many test rows for each training row, so that scoring costs less
# than fitting. It gets at least so many, and so many of each class. These are rules of thumb.
TEST_SHARE, MIN_TEST_ROWS, MIN_TEST_ROWS_OF_CLASS = 0.5, 1000, 50


class RowSubsets:
    """Each fold in one order of admission; a subset is the start of that order.

    Parameters
    ----------
    classes : ndarray of shape (n_rows, n_outputs) or None
        From `encode_classes`. Subsets are stratified by them, unless there are `times`.
    times : ndarray of shape (n_rows,) or None
        If given, the rows nearest in time to the other fold are admitted first.
    """

    def __init__(
        self, splits: list[Split], classes: Indices | None, times: Indices | None, seed: int
    ) -> None:
        self.splits, self.classes = splits, classes
        self._subsets: dict[tuple[int, int, bool], Split] = {}
        rng = np.random.default_rng([seed, 1])
        strata = None
        if classes is not None:
            strata = np.unique(classes, axis=0, return_inverse=True)[1].ravel()

        def admission(fold: Indices, direction: int) -> Indices:
            order = rng.permutation(len(fold))
            rows = fold[order]
            if times is not None:
                return order[np.argsort(direction * times[rows], kind="stable")]
            if classes is not None and strata is not None:
                return order[_stratify(classes[rows], strata[rows], rng)]
            return order

        self._orders = [admission(split.train, -1) for split in splits]
        self._test_orders = {
            index: admission(split.test, 1)
            for index, split in enumerate(splits)
            if len(split.test) > MIN_TEST_ROWS
        }

    def split(self, index: int, size: int, *, is_low_rung: bool) -> Split:
        """The split with at most `size` training rows, in the splitter's order; made once."""
        whole, key = self.splits[index], (index, size, is_low_rung)
        if size >= len(whole.train):
            return whole
        if key not in self._subsets:
            train = whole.train[np.sort(self._orders[index][:size])]
            test = self._test_part(index, size) if is_low_rung else whole.test
            self._subsets[key] = replace(whole, train=train, test=test, may_grow=is_low_rung)
        return self._subsets[key]

    def _test_part(self, index: int, n_training_rows: int) -> Indices:
        test = self.splits[index].test
        if (order := self._test_orders.get(index)) is None:
            return test
        size = max(int(TEST_SHARE * n_training_rows), MIN_TEST_ROWS)
        for column in () if self.classes is None else self.classes[test[order]].T:
            is_needed = _occurrence(column) < MIN_TEST_ROWS_OF_CLASS
            size = max(size, 1 + int(np.flatnonzero(is_needed)[-1]))
        return test[np.sort(order[:size])]

    def size_with_every_class(self) -> int:
        """The smallest size at which no subset lacks a class that its fold has."""
        if self.classes is None:
            return 1
        return 1 + max(
            int(np.unique(column, return_index=True)[1].max(initial=0))
            for split, order in zip(self.splits, self._orders, strict=True)
            for column in self.classes[split.train[order]].T
        )


def encode_classes(y: Any) -> Indices | None:
    """Class numbers of shape (n_rows, n_outputs), or None if `y` does not hold classes."""
    if y is None or not type_of_target(y).startswith(("binary", "multi")):
        return None
    labels = y.toarray() if issparse(y) else np.asarray(y)
    columns = labels.reshape(len(labels), -1).T
    return np.column_stack([np.unique(column, return_inverse=True)[1] for column in columns])


def _stratify(classes: Indices, strata: Indices, rng: np.random.Generator) -> Indices:
    """Order shuffled rows so that each start has every class, and all in their proportions."""
    sizes = np.bincount(strata)
    turns = (_occurrence(strata) + rng.random(len(sizes))[strata]) / sizes[strata]
    earliest = np.min([_occurrence(column) for column in classes.T], axis=0)
    return np.lexsort((turns, np.minimum(earliest, N_OF_EACH_CLASS)))


def _occurrence(labels: Indices) -> Indices:
    """For each entry, how many equal ones come before it."""
    order = np.argsort(labels, kind="stable")
    counts = np.empty(len(labels), dtype=np.intp)
    counts[order] = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    return counts
