"""The blocks of a grid search: partitions of the rows, crossed with learner seeds."""

from copy import copy, deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv
from sklearn.utils import check_random_state

from skhpo._arrays import Fold
from skhpo._evaluation.jobs import Split
from skhpo._evaluation.seeding import SEED_LIMIT, shuffles
from skhpo._search.plan import Setting
from skhpo._search.splits import draw_folds, seeded


@dataclass(frozen=True)
class Design:
    """The splits of a search, ordered by partition, then by seed, then by fold.

    A block is one partition under one learner seed.
    """

    splits: list[Split]
    shape: tuple[int, int, int]  # partitions, seeds, folds

    @property
    def racing_order(self) -> list[int]:
        """The splits block by block, with every partition before any comes a second time."""
        partition, seed, _ = np.indices(self.shape).reshape(3, -1)
        return list(map(int, np.argsort((seed - partition) % self.shape[1], kind="stable")))


def draw_design(cv: Any, setting: Setting, n_partitions: int | None, n_seeds: int | None) -> Design:
    """Draw the partitions, once, and give each block its learner seed."""
    partitions = _draw_partitions(cv, setting, n_partitions)
    shape = len(partitions), n_seeds or 1, len(partitions[0])
    first = setting.learner_seed
    seeds = [first, *_draw_seeds(first, (n_seeds or len(partitions)) - 1)]
    splits = [
        Split(train, test, seeds[z if n_seeds else p], n_seeds is not None, len(seeds) > 1)
        for p, z in np.ndindex(shape[:2])
        for train, test in partitions[p]
    ]
    return Design(splits, shape)


def _draw_partitions(cv: Any, setting: Setting, n_partitions: int | None) -> list[list[Fold]]:
    splitter = check_cv(cv, setting.y, classifier=setting.classifier)
    if n_partitions is not None and (cv is None or isinstance(cv, int | np.integer)):
        splitter.shuffle = True
    splitter = seeded(splitter, setting.partition_seed)
    data = setting.X, setting.y, setting.split_params
    if hasattr(splitter, "n_repeats"):
        if n_partitions not in (None, splitter.n_repeats):
            raise ValueError(
                f"n_partitions={n_partitions} contradicts cv={cv!r}, which brings "
                f"{splitter.n_repeats} partitions of its own. Leave n_partitions=None."
            )
        folds = draw_folds(splitter, *data)
        size = len(folds) // splitter.n_repeats
        return [folds[start : start + size] for start in range(0, len(folds), size)]
    partitions = [draw_folds(each, *data) for each in _reseeded(splitter, n_partitions or 1)]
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
