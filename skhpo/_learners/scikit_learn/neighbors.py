"""Nearest neighbours: one query for the most neighbours answers for fewer."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from skhpo._learners.base import Cutter, Learner, names, shallow_copy
from skhpo._sklearn import neighbor_targets, searches_by_tree, take_rows


class Neighbors(Learner):
    size = "n_neighbors"
    safe = names("algorithm leaf_size metric n_jobs p weights")
    costs = (0.0011, 0.0, 5.3e-8, 2.6e-11, 1.4e-11, 6.4e-11)

    def operations(self, model: Any, n_rows: int, width: float) -> tuple[float, ...]:
        """Nearly all of the work is in predicting, on rows in proportion to the training rows."""
        by_tree, pairs = searches_by_tree(model), n_rows**2 * width
        by_product = not by_tree and model.effective_metric_ in ("cosine", "euclidean")
        ways = by_tree, by_product, not (by_tree or by_product)
        return 1, n_rows * width, n_rows * model.n_neighbors, *(pairs * way for way in ways)

    def cutter(self, model: Any, inputs: Sequence[Any] | None) -> Cutter | None:
        # From half of the rows on, "auto" picks another algorithm than for fewer neighbours.
        if model.n_neighbors >= model.n_samples_fit_ // 2:
            return None
        queries = {id(X): _Query(model, X) for X in inputs or ()}

        def kneighbors(size: int, X: Any, return_distance: bool = True) -> Any:
            if id(X) not in queries:
                return model.kneighbors(X, size, return_distance)
            distances, indices = queries[id(X)].nearest(size)
            return (distances, indices) if return_distance else indices

        def cut(size: int) -> Any:
            smaller = shallow_copy(model, n_neighbors=size)
            if queries:
                smaller.kneighbors = partial(kneighbors, size)
            return smaller

        return cut


class _Query:
    """The neighbours of one set of rows, looked up when first needed."""

    def __init__(self, model: Any, X: Any) -> None:
        self.model, self.X = model, X
        self.found: tuple[Any, Any, Any] | None = None

    def nearest(self, size: int) -> tuple[Any, Any]:
        if self.found is None:
            self.found = self._look_up()
        distances, indices, first_doubt = self.found
        # Which of two equally distant rows comes first depends on how many are asked for.
        doubtful = np.flatnonzero(first_doubt < size)
        if len(doubtful) and not searches_by_tree(self.model):
            # Brute force works on blocks of rows, whose makeup changes the last bits.
            return self.model.kneighbors(self.X, size)  # type: ignore[no-any-return]
        distances, indices = distances[:, :size].copy(), indices[:, :size].copy()
        if len(doubtful):
            distances[doubtful], indices[doubtful] = self.model.kneighbors(
                take_rows(self.X, doubtful), size
            )
        return distances, indices

    def _look_up(self) -> tuple[Any, Any, Any]:
        """Neighbours and, for each row, the first position whose tie with the next one matters."""
        most = self.model.n_neighbors
        distances, indices = self.model.kneighbors(self.X, most + 1)
        targets = neighbor_targets(self.model)[indices].reshape(*indices.shape, -1)
        tied = ~(distances[:, :-1] < distances[:, 1:])
        # Tied rows with one target are interchangeable, provided that we see all of them.
        matters = tied & (targets[:, :-1] != targets[:, 1:]).any(axis=2)
        matters[:, -1] = tied[:, -1]
        for position in range(most - 2, -1, -1):
            matters[:, position] |= tied[:, position] & matters[:, position + 1]
        return distances, indices, np.where(matters.any(axis=1), matters.argmax(axis=1), most)
