"""Nested subsets of the training folds, for a search whose resource is rows."""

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


class RowSubsets:
    """Each training fold in one order of admission; a subset is the start of that order.

    Parameters
    ----------
    classes : ndarray of shape (n_rows, n_outputs) or None
        From `encode_classes`. Subsets are stratified by them, unless there are `times`.
    times : ndarray of shape (n_rows,) or None
        If given, the latest rows are admitted first.
    """

    def __init__(
        self, splits: list[Split], classes: Indices | None, times: Indices | None, seed: int
    ) -> None:
        self.splits, self.classes = splits, classes
        self._orders = []
        self._subsets: dict[tuple[int, int], Split] = {}
        rng = np.random.default_rng([seed, 1])
        strata = None
        if classes is not None:
            strata = np.unique(classes, axis=0, return_inverse=True)[1].ravel()
        for split in splits:
            order = rng.permutation(len(split.train))
            rows = split.train[order]
            if times is not None:
                order = order[np.argsort(-times[rows], kind="stable")]
            elif classes is not None and strata is not None:
                order = order[_stratify(classes[rows], strata[rows], rng)]
            self._orders.append(order)

    def split(self, index: int, size: int) -> Split:
        """The split with at most `size` training rows, in the splitter's order; made once."""
        whole = self.splits[index]
        if size >= len(whole.train):
            return whole
        if (index, size) not in self._subsets:
            train = whole.train[np.sort(self._orders[index][:size])]
            self._subsets[index, size] = replace(whole, train=train)
        return self._subsets[index, size]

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
