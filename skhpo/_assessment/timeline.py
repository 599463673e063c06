"""The outer splits of a forecasting design: their periods, horizon and losses over time."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skhpo._arrays import Floats, Fold
from skhpo._assessment.arguments import Arguments, for_splitter
from skhpo._assessment.time_losses import TimeLoss
from skhpo._sklearn import index_arguments, split_rows
from skhpo._split import PurgedSplitter, as_purged, is_time_ordered
from skhpo._split.labels import Labels

# Where labels differ in length, a few long ones should not cost the test all its power.
HORIZON_QUANTILE = 0.9


class Timeline:
    """Time-ordered outer splits on their time axis."""

    def __init__(self, splitter: PurgedSplitter, labels: Labels, splits: Sequence[Fold]) -> None:
        self._axis, self._splits = labels.axis, splits
        self._test_ranks = [labels.axis.ranks[test].astype(np.intp) for _, test in splits]
        self._tested = np.unique(np.concatenate(self._test_ranks))
        embargo = splitter.lengths()["embargo"]
        steps = labels.fixed_gap(embargo)
        if steps is None:
            ahead = labels.reach(embargo) - labels.axis.ranks
            steps = int(np.quantile(ahead, HORIZON_QUANTILE, method="higher"))
        self.horizon = max(1, steps)

    def is_forward(self) -> bool:
        """Whether each split trains on its past, and test blocks follow one another."""
        return all(
            self._axis.ranks[train].max() < ranks.min()
            for (train, _), ranks in zip(self._splits, self._test_ranks, strict=True)
        ) and all(one.max() < other.min() for one, other in pairwise(self._test_ranks))

    def periods(self) -> list[str]:
        ends = [sorted({int(ranks.min()), int(ranks.max())}) for ranks in self._test_ranks]
        return [" to ".join(map(self._axis.describe, pair)) for pair in ends]

    def test_times(self) -> NDArray[Any]:
        return self._axis.times_as_given(self._tested)

    def losses(
        self, loss: TimeLoss, fitted: Sequence[Any], X: Any, y: Any, arguments: Arguments
    ) -> Floats:
        """The loss at each test time, of the estimator that was fitted for its split."""
        if len(self._tested) < 2:
            raise ValueError(
                "A comparison with the baseline needs at least 2 test times, and the outer splits "
                "have 1. Raise n_splits or test_size."
            )
        parts = []
        for model, (train, test), ranks in zip(fitted, self._splits, self._test_ranks, strict=True):
            X_test, y_test = split_rows(model, X, y, test, train)
            own = index_arguments(X, arguments, test)
            parts.append(loss.per_time(model, X_test, y_test, ranks, own))
        losses, weights = np.concatenate(parts, axis=1)
        return np.asarray(losses * weights / weights.mean())


def find_timeline(
    outer: Any, inner: Any, splits: Sequence[Fold], X: Any, y: Any, params: Arguments
) -> Timeline | None:
    """None unless the outer splits are time-ordered.

    A list of splits, or a user's own splitter, is judged by the times of a forward inner one.
    """
    cv = outer if as_purged(outer) else inner
    splitter = as_purged(cv)
    if splitter is None or not is_time_ordered(cv):
        return None
    timeline = Timeline(splitter, splitter.labels(X, y, **for_splitter(cv, params)), splits)
    return timeline if timeline.is_forward() else None
