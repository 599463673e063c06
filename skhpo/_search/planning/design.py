"""The blocks of a grid search: partitions of the rows, crossed with learner seeds."""

from copy import copy, deepcopy
from dataclasses import dataclass
from itertools import batched
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.utils import check_random_state

from skhpo._arrays import Fold
from skhpo._evaluation.jobs import Split
from skhpo._evaluation.seeding import SEED_LIMIT, shuffles
from skhpo._search.planning.splits import Inputs, is_number_of_folds
from skhpo._split.groups import ShuffledStratifiedGroupKFold


@dataclass(frozen=True)
class Design:
    """The splits of a search, ordered by partition, then by seed, then by fold.

    A block is one partition under one learner seed.
    """

    splits: list[Split]
    shape: tuple[int, int, int]  # partitions, seeds, folds

    @property
    def racing_groups(self) -> list[list[int]]:
        """The splits one by one and block by block, each partition before any comes again."""
        partition, seed, _ = np.indices(self.shape).reshape(3, -1)
        return [[int(s)] for s in np.argsort((seed - partition) % self.shape[1], kind="stable")]


def draw_design(inputs: Inputs, n_partitions: int | None, n_seeds: int | None) -> Design:
    """Draw the partitions, once, and give each block its learner seed."""
    partitions = _draw_partitions(inputs, n_partitions)
    shape = len(partitions), n_seeds or 1, len(partitions[0])
    first = inputs.learner_seed
    seeds = [first, *_draw_seeds(first, (n_seeds or len(partitions)) - 1)]
    splits = [
        Split(train, test, seeds[z if n_seeds else p], n_seeds is not None, len(seeds) > 1)
        for p, z in np.ndindex(shape[:2])
        for train, test in partitions[p]
    ]
    return Design(splits, shape)


def _draw_partitions(inputs: Inputs, n_partitions: int | None) -> list[list[Fold]]:
    splitter = inputs.splitter(shuffle=n_partitions is not None)
    if n_partitions and is_number_of_folds(inputs.cv) and type(splitter) is StratifiedGroupKFold:
        splitter = ShuffledStratifiedGroupKFold(splitter.n_splits, True, splitter.random_state)
    if hasattr(splitter, "n_repeats"):
        if n_partitions not in (None, splitter.n_repeats):
            raise ValueError(
                f"n_partitions={n_partitions} contradicts cv={inputs.cv!r}, which brings "
                f"{splitter.n_repeats} partitions of its own. Leave n_partitions=None."
            )
        folds = inputs.folds(splitter)
        return list(map(list, batched(folds, len(folds) // splitter.n_repeats, strict=False)))
    partitions = [inputs.folds(each) for each in _reseeded(splitter, n_partitions or 1)]
    _check_partitions_differ(partitions, splitter)
    return partitions


def _reseeded(splitter: Any, n_partitions: int) -> list[Any]:
    """One splitter for each partition. The first keeps its seed."""
    if n_partitions == 1:
        return [splitter]
    if not shuffles(splitter):
        raise ValueError(
            f"n_partitions={n_partitions} needs a splitter that shuffles under a random_state, but "
            f"this cv, a {type(splitter).__name__}, gives only one partition. If the order of the "
            "rows means nothing, pass an integer cv or a splitter with shuffle=True. If they are "
            "in time order, leave n_partitions=None."
        )
    others = [copy(splitter) for _ in range(n_partitions - 1)]
    for other, seed in zip(others, _draw_seeds(splitter.random_state, len(others)), strict=True):
        other.random_state = seed
    return [splitter, *others]


def _draw_seeds(source: Any, size: int) -> list[int]:
    if size == 0:
        return []
    return [int(s) for s in check_random_state(deepcopy(source)).randint(SEED_LIMIT, size=size)]


def _check_partitions_differ(partitions: list[list[Fold]], splitter: Any) -> None:
    """Copies of one partition would pass for replicates, with standard errors of zero."""
    if len(partitions) == 1:
        return
    first, *others = ({np.sort(test).tobytes() for _, test in folds} for folds in partitions)
    if all(other == first for other in others):
        raise ValueError(
            f"All n_partitions={len(partitions)} partitions from {type(splitter).__name__} have "
            "the same test folds: shuffling changes nothing here, as when each fold holds one "
            "group. Use fewer folds or another splitter, or leave n_partitions=None."
        )
