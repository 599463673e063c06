"""The blocks of a grid search: partitions of the rows, crossed with learner seeds."""

from collections.abc import Mapping
from copy import copy, deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import check_cv
from sklearn.utils import check_random_state

from skhpo._search.splits import draw_folds

Fold = tuple[NDArray[np.intp], NDArray[np.intp]]

SEED_LIMIT = np.iinfo(np.int32).max


@dataclass(frozen=True)
class Design:
    """The splits of a search, ordered by partition, then by seed, then by fold.

    A block is one partition under one learner seed. `overrides_seeds` says that the seeds replace
    those that the user set, too.
    """

    folds: list[Fold]
    learner_seeds: list[int]
    overrides_seeds: bool
    shape: tuple[int, int, int]  # partitions, seeds, folds

    @property
    def partition(self) -> NDArray[np.intp]:
        """Shape (n_splits,); the partition of each split."""
        return np.indices(self.shape)[0].ravel()

    @property
    def seed_index(self) -> NDArray[np.intp]:
        """Shape (n_splits,); which of the crossed seeds each split has."""
        return np.indices(self.shape)[1].ravel()

    @property
    def racing_order(self) -> NDArray[np.intp]:
        """The splits block by block, with every partition before any comes a second time."""
        n_seeds = self.shape[1]
        visit = (self.seed_index - self.partition) % n_seeds
        return np.argsort(visit, kind="stable")


def draw_design(
    cv: Any,
    X: Any,
    y: Any,
    split_params: Mapping[str, Any],
    *,
    classifier: bool,
    n_partitions: int | None,
    n_seeds: int | None,
    seed: int,
    learner_seed: int,
) -> Design:
    """Draw the partitions, once, and give each block its learner seed."""
    splitter = check_cv(cv, y, classifier=classifier)
    if n_partitions is not None and (cv is None or isinstance(cv, int | np.integer)):
        splitter.shuffle = True

    if hasattr(splitter, "n_repeats"):
        if n_partitions not in (None, splitter.n_repeats):
            raise ValueError(
                f"n_partitions={n_partitions} contradicts cv={cv!r}, which brings "
                f"{splitter.n_repeats} partitions of its own. Leave n_partitions=None."
            )
        folds = draw_folds(_reseeded(splitter, 1, seed)[0], X, y, split_params)
        size = len(folds) // splitter.n_repeats
        partitions = [folds[start : start + size] for start in range(0, len(folds), size)]
    else:
        splitters = _reseeded(splitter, n_partitions or 1, seed)
        partitions = [draw_folds(each, X, y, split_params) for each in splitters]
        _check_partitions_differ(partitions, splitter)

    shape = (len(partitions), n_seeds or 1, len(partitions[0]))
    seeds = [learner_seed, *_draw_seeds(learner_seed, (n_seeds or len(partitions)) - 1)]
    blocks = list(np.ndindex(shape[:2]))
    return Design(
        folds=[fold for p, _ in blocks for fold in partitions[p]],
        learner_seeds=[seeds[z if n_seeds else p] for p, z in blocks for _ in partitions[p]],
        overrides_seeds=n_seeds is not None,
        shape=shape,
    )


def _reseeded(splitter: Any, n_partitions: int, seed: int) -> list[Any]:
    """One splitter for each partition. The first keeps the seed that the user gave it."""
    if not (hasattr(splitter, "random_state") and getattr(splitter, "shuffle", True)):
        if n_partitions > 1:
            raise ValueError(
                f"n_partitions={n_partitions} needs a splitter that shuffles under a "
                f"random_state, but this cv, a {type(splitter).__name__}, gives only one "
                "partition. If the order of the rows means nothing, pass an integer cv or a "
                "splitter with shuffle=True. If they are in time order, leave n_partitions=None."
            )
        return [splitter]
    first = seed if splitter.random_state is None else splitter.random_state
    splitters = []
    for state in [first, *_draw_seeds(first, n_partitions - 1)]:
        splitters.append(copy(splitter))
        splitters[-1].random_state = deepcopy(state)
    return splitters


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
