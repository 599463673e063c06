"""Hyperparameters as the factors of a linear model over the settings of a grid."""

from collections.abc import Iterable, Mapping

import numpy as np

from skhpo._arrays import Floats, Indices

# The factor that tells the dicts of a grid apart, where no hyperparameter does.
SUBGRID = "sub-grid"

# Smaller singular values are rounding error: the columns are indicators, so real ones are larger.
RANK_TOLERANCE = 1e-8

# The names of the factors that interact. The empty term is the constant.
Term = tuple[str, ...]


def orthonormal_basis(columns: Floats) -> Floats:
    """An orthonormal basis of the span of `columns`, shape (n_rows, rank)."""
    vectors, lengths, _ = np.linalg.svd(columns, full_matrices=False)
    return np.asarray(vectors[:, lengths > RANK_TOLERANCE])


def outside_span(columns: Floats, basis: Floats) -> Floats:
    """What is left of `columns` once an orthonormal `basis` is projected out."""
    return np.asarray(columns - basis @ (basis.T @ columns))


class Factors:
    """The hyperparameters that vary, from their level in each setting (-1 where absent).

    A hyperparameter that only some settings have is nested: its levels are compared where it is
    present. Whether it is present is then the effect of whatever decides that, such as a kernel.
    """

    def __init__(self, levels: Mapping[str, Indices], n_settings: int) -> None:
        self.n_settings = n_settings
        self.levels = {
            name: codes for name, codes in levels.items() if len(np.unique(codes[codes >= 0])) > 1
        }
        present = np.array([codes >= 0 for codes in levels.values()], dtype=float)
        present = present.reshape(len(levels), n_settings).T
        if np.abs(outside_span(present, self.span(self.main_effects))).max(initial=0) > 1e-6:
            self.levels[SUBGRID] = np.unique(present, axis=0, return_inverse=True)[1].ravel()

    @property
    def main_effects(self) -> list[Term]:
        """The constant, which is the empty term, and each factor alone."""
        return [(), *((name,) for name in self.levels)]

    def columns(self, term: Term) -> Floats:
        """Shape (M, n_columns); for one factor, a column for each level that occurs, in order."""
        columns = np.ones((self.n_settings, 1))
        for name in term:
            codes = self.levels[name]
            present = codes >= 0
            dummies = (codes[:, None] == np.unique(codes[present])).astype(float)
            dummies[present] -= dummies[present].mean(axis=0)
            columns = (columns[:, :, None] * dummies[:, None, :]).reshape(self.n_settings, -1)
        return columns

    def span(self, terms: Iterable[Term]) -> Floats:
        """An orthonormal basis of the model with these terms, shape (M, rank)."""
        columns = [self.columns(term) for term in terms]
        return orthonormal_basis(np.hstack(columns)) if columns else np.empty((self.n_settings, 0))

    def adjusted_basis(self, term: Term, model: Iterable[Term]) -> Floats:
        """What `term` adds to the terms of `model` that do not contain it, shape (M, df)."""
        others = self.span(other for other in model if not set(term) <= set(other))
        return orthonormal_basis(outside_span(self.columns(term), others))
