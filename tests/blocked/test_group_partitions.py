"""Partitions of a classifier's grouped rows, under an integer `cv`."""

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier

from skhpo import BlockedGridSearchCV


def folds_of(y, groups, n_partitions):
    """For each partition, the test rows of its three folds."""
    tested = []

    def note_rows(model, X, y):
        tested.append(X[:, 0])
        return 0.0

    grid, rows = {"strategy": ["prior"]}, np.arange(len(y))
    search = BlockedGridSearchCV(
        DummyClassifier(), grid, cv=3, n_partitions=n_partitions, scoring=note_rows, random_state=0
    )
    search.fit(rows[:, None], y, groups=groups)
    partitions = [tested[start : start + 3] for start in range(0, len(tested), 3)]
    assert len(partitions) == n_partitions
    for folds in partitions:
        assert np.array_equal(np.sort(np.concatenate(folds)), rows)
        assert sum(len(set(groups[fold])) for fold in folds) == len(set(groups))
    return partitions


@pytest.mark.parametrize("kind", [int, str])
def test_a_few_unlike_groups_give_distinct_partitions(kind):
    rng = np.random.default_rng(0)
    y, groups = rng.integers(4, size=800), rng.integers(12, size=800).astype(kind)
    partitions = folds_of(y, groups, 4)
    assert len({frozenset(fold.tobytes() for fold in folds) for folds in partitions}) == 4
    assert all(200 < len(fold) < 340 for folds in partitions for fold in folds)


def test_every_fold_gets_its_share_of_a_rare_class():
    groups = np.repeat(np.arange(30), 4)
    y = np.isin(groups, [3, 11, 14, 20, 23, 29])
    for folds in folds_of(y, groups, 6):
        assert [(y[fold].sum(), len(fold)) for fold in folds] == [(8, 40)] * 3
