"""K-fold splits over blocks of time, purged on both sides of each test block."""

from collections.abc import Iterator
from itertools import combinations, pairwise
from math import comb
from typing import Any

import numpy as np

from skhpo._arrays import Fold, Mask
from skhpo._checks import check_count
from skhpo._split.base import PurgedSplitter
from skhpo._split.labels import Labels


class PurgedKFold(PurgedSplitter):
    """K-fold over consecutive blocks of time, without the rows whose labels meet a test label.

    A test block *spans* from its first time to the last end of its labels. A row may train only
    if its closed label interval meets no test block's span, and it starts later than `embargo`
    after the span of any test block before it. Models also train on the future, so this
    measures how well a relation holds across periods, and not how well it forecasts.

    Lengths and times are given as for :class:`PurgedTimeSeriesSplit`.

    Parameters
    ----------
    n_splits : int, default=5
        Number of blocks. Their numbers of distinct times differ by at most one.
    n_test_blocks : int, default=1
        Blocks in each test set. Every combination is one split, so there are
        `comb(n_splits, n_test_blocks)` splits.
    horizon : length, default=None
        How long after its row's time a label ends. Give either this or `end_time`.
    embargo : length, default=0
        How long after a test block's span rows still may not train, for instance because their
        features look back that far.
    time : str, default=None
        Where the times are: `"index"`, `"groups"`, the name of a column or index level, or
        `"rows"`. By default an index of dates, or else row order.
    end_time : str, default=None
        Where each label's own end is: the name of an index level, or `"groups"`, which then
        has two columns, start and end.

    References
    ----------
    M. López de Prado, *Advances in Financial Machine Learning*, Wiley, 2018, chapters 7 and 12.

    Examples
    --------
    >>> import numpy as np
    >>> from skhpo import PurgedKFold
    >>> for train, test in PurgedKFold(3, horizon=1).split(np.zeros((9, 1))):
    ...     print(train, test)
    [4 5 6 7 8] [0 1 2]
    [0 1 7 8] [3 4 5]
    [0 1 2 3 4] [6 7 8]
    """

    def __init__(
        self,
        n_splits: int = 5,
        *,
        n_test_blocks: int = 1,
        horizon: Any = None,
        embargo: Any = 0,
        time: Any = None,
        end_time: Any = None,
    ) -> None:
        check_count(n_splits, "n_splits", 2)
        check_count(n_test_blocks, "n_test_blocks", 1)
        if n_test_blocks >= n_splits:
            raise ValueError(
                f"n_test_blocks={n_test_blocks} leaves none of n_splits={n_splits} blocks to "
                "train on. Make it smaller than n_splits."
            )
        self.n_test_blocks = n_test_blocks
        super().__init__(n_splits, horizon, embargo, time, end_time)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of splits, which does not depend on the arguments."""
        return comb(self.n_splits, self.n_test_blocks)

    def _split(self, labels: Labels) -> Iterator[Fold]:
        axis, embargo = labels.axis, self.lengths()["embargo"]
        if axis.n_times < self.n_splits:
            raise ValueError(
                f"Too few times for {self!r}: {axis.n_times} distinct times cannot fill "
                f"{self.n_splits} blocks. Lower n_splits."
            )
        size, n_larger = divmod(axis.n_times, int(self.n_splits))
        edges = [block * size + min(block, n_larger) for block in range(self.n_splits + 1)]
        rows = [axis.rows_between(first, stop) for first, stop in pairwise(edges)]
        reach = labels.reach()
        embargoed_reach = labels.reach(embargo) if embargo else reach
        last_barred = [int(embargoed_reach[block_rows].max()) for block_rows in rows]

        def may_train(blocks: tuple[int, ...]) -> Mask:
            allowed = np.ones(axis.n_rows, dtype=bool)
            for block in blocks:
                allowed &= (reach < edges[block]) | (axis.ranks > last_barred[block])
            return allowed

        choices = list(combinations(range(self.n_splits), self.n_test_blocks))
        for number, blocks in enumerate(choices, 1):
            if not may_train(blocks).any():
                raise ValueError(
                    f"Too few times for {self!r}: with {axis.n_times} distinct times, purging "
                    f"leaves split {number} of {len(choices)} nothing to train on. Raise n_splits "
                    "or lower n_test_blocks, so that test sets are shorter."
                )
        tests = (np.sort(np.concatenate([rows[block] for block in blocks])) for blocks in choices)
        return zip(map(np.flatnonzero, map(may_train, choices)), tests, strict=True)
