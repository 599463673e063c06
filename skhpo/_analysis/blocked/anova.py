"""Analysis of variance of a complete blocked design, from scores of shape (P, Z, M).

Every setting is in every block, so the scores split into four orthogonal strata: the settings'
means, and how they move with the partition, with the seed, and with both. A term is a set of
contrasts between settings within one stratum. Only the settings can be unbalanced, and so only
matrices with M rows are ever factorised.

References
----------
Greenhouse, S. W. and Geisser, S. (1959). On methods in the analysis of profile data.
Psychometrika, 24.

Kennedy, P. E. (1995). Randomization tests in econometrics. Journal of Business & Economic
Statistics, 13.
"""

from collections.abc import Mapping
from math import prod
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from skhpo._analysis.blocked.anova_table import AnovaRow, AnovaTable
from skhpo._analysis.blocked.anova_terms import (
    PARTITION,
    RESIDUAL,
    SEED,
    Interactions,
    ModelTerm,
    factor_label,
    model_terms,
)
from skhpo._analysis.blocked.block_error import (
    Error,
    pvalue_of,
    rounding_error,
    split_strata,
    tie_error,
    usual_error,
)
from skhpo._analysis.blocked.factors import Factors, Term, orthonormal_basis
from skhpo._analysis.blocked.rotation import rotation_pvalue
from skhpo._analysis.paired import signal_ratio
from skhpo._arrays import Floats, Indices
from skhpo._checks import check_count

# Each stratum by the blocks that it varies with, in the order of `split_strata`.
STRATA: list[Term] = [(), (PARTITION,), (SEED,), (PARTITION, SEED)]

# Permuted scores are made in batches of this many numbers, which stay in the processor's cache.
BATCH_SIZE = 2**17


def analyse_variance(
    scores: Floats,
    levels: Mapping[str, Indices],
    *,
    interactions: Interactions = (),
    test: str = "partition",
    n_permutations: int = 9999,
    random_state: Any = 0,
) -> AnovaTable:
    """The table for `scores`, given each hyperparameter's level in each setting (-1 if absent)."""
    if test not in ("partition", "permutation"):
        raise ValueError(f"test must be 'partition' or 'permutation', got {test!r}.")
    check_count(n_permutations, "n_permutations", 1)
    model = _Model(scores, levels, interactions)
    rows = {term: model.row(term.blocks, model.bases[term]) for term in model.terms}
    testable = [term for term, row in rows.items() if row.df > 0 and len(scores) > 1]

    if test == "partition":
        for term in testable:
            rows[term] = (_test_block_term if term.blocks else _test_hyperparameters)(model, term)
    elif testable and model.residual.df > 0:
        rows.update(_test_by_permutation(model, testable, n_permutations, random_state))

    sizes = {"setting": scores.shape[2], PARTITION: len(scores)}
    sizes |= {block: model.sizes[block] for block in model.blocks}
    design = " x ".join(f"{size} {noun}{'s' * (size > 1)}" for noun, size in sizes.items())
    table = {term.name: row for term, row in rows.items()} | {RESIDUAL: model.residual}
    return AnovaTable(table, f"Analysis of variance: {design}", _notes(model, test, n_permutations))


class _Model:
    """The terms, the contrasts between settings that each one tests, and the residual."""

    def __init__(
        self, scores: Floats, levels: Mapping[str, Indices], interactions: Interactions
    ) -> None:
        self.scores, self.shape = scores, scores.shape
        self.strata = dict(zip(STRATA, split_strata(scores - scores.mean()), strict=True))
        self.negligible = scores.size * rounding_error(scores) ** 2
        factors = Factors({factor_label(name): v for name, v in levels.items()}, self.shape[2])
        self.sizes = {PARTITION: self.shape[0], SEED: self.shape[1]}
        self.blocks = [name for name, size in self.sizes.items() if size > 1]
        self.terms = model_terms(list(factors.levels), self.blocks, interactions)

        self.bases: dict[ModelTerm, Floats] = {}
        self.spans: dict[Term, Floats] = {}
        self.residuals: dict[Term, Floats] = {}
        residual_df = 0
        for stratum, values in self.strata.items():
            own = [term for term in [ModelTerm((), ()), *self.terms] if term.blocks == stratum]
            model = [term.factors for term in own]
            self.bases |= {term: factors.adjusted_basis(term.factors, model) for term in own}
            self.spans[stratum] = span = factors.span(model)
            residual_df += self.block_df(stratum) * (self.shape[2] - span.shape[1])
            self.residuals[stratum] = values - values @ span @ span.T
        self.residual = self._row(residual_df, np.square([*self.residuals.values()]).sum())

    def block_df(self, stratum: Term) -> int:
        return prod(self.sizes[block] - 1 for block in stratum)

    def row(self, stratum: Term, basis: Floats) -> AnovaRow:
        """The untested row for some contrasts between settings, within one stratum."""
        sum_sq = np.square(self.strata[stratum] @ basis).sum()
        return self._row(self.block_df(stratum) * basis.shape[1], sum_sq)

    def _row(self, df: int, sum_sq: float) -> AnovaRow:
        sum_sq = float(sum_sq) if sum_sq > self.negligible else 0.0
        return AnovaRow(df, sum_sq, sum_sq / df if df else np.nan)

    def run_basis(self, stratum: Term, basis: Floats) -> Floats:
        """The same contrasts over all runs, shape (P * Z * M, df), orthonormal too."""
        for name, size in reversed(self.sizes.items()):
            mean = np.full((size, size), 1 / size)
            projection = np.eye(size) - mean if name in stratum else mean
            basis = np.kron(orthonormal_basis(projection), basis).astype(np.float64)
        return basis


def _dimension(deviations: Floats) -> float:
    """How many independent, equally noisy columns those of `deviations` (P, Z, K) are worth.

    This is K times Greenhouse and Geisser's epsilon. With few blocks the estimate is too low,
    which makes a test conservative.
    """
    if not deviations.any():
        return 1.0
    rows = np.concatenate(deviations) / np.abs(deviations).max()
    variances = np.linalg.svd(rows, compute_uv=False) ** 2
    return float(variances.sum() ** 2 / np.square(variances).sum())


def _tested(row: AnovaRow, errors: list[Error], error_term: str) -> AnovaRow:
    return row._replace(
        f_value=signal_ratio(row.mean_sq, float(sum(error.variance for error in errors))),
        p_value=pvalue_of(np.sqrt(row.mean_sq), errors),
        error_term=error_term,
    )


def _test_hyperparameters(model: _Model, term: ModelTerm) -> AnovaRow:
    """An F test against the term's interactions with the partition and with any crossed seed."""
    basis = model.bases[term]
    row, errors = model.row((), basis), []
    for block in model.blocks:
        error, dimension = model.row((block,), basis), _dimension(model.strata[block,] @ basis)
        errors.append(Error(error.mean_sq, dimension * model.block_df((block,)), dimension))
    contrasts = model.scores @ basis
    effect = contrasts.mean(axis=(0, 1))
    # Scores that count errors may show the observed effect equally in all partitions by chance.
    along_effect = contrasts @ effect[:, None] / (np.linalg.norm(effect) or 1)
    tie = tie_error(along_effect, usual_error(model.scores), squared_weights=1)
    errors.append(Error(prod(model.sizes.values()) * float(np.sum(tie.variance)), tie.df, row.df))
    row = _tested(row, errors, " + ".join(f"{term.name}:{block}" for block in model.blocks))
    if SEED in model.blocks or row.df == 1 or errors[-1].variance or not 0 < row.f_value < np.inf:
        return row
    # With partitions as the only source of chance there is an exact test, which has more power.
    return row._replace(p_value=rotation_pvalue(contrasts[:, 0]))


def _test_block_term(model: _Model, term: ModelTerm) -> AnovaRow:
    """An F test against the term's interaction with the other kind of block, or the residual."""
    basis, both = model.bases[term], (PARTITION, SEED)
    row = model.row(term.blocks, basis)
    if term.blocks != both and model.block_df(both):
        error, error_term = model.row(both, basis), ModelTerm(term.factors, both).name
        dimension = _dimension(model.strata[both] @ basis)
        error_df = dimension * model.block_df(both)
    else:
        error, error_term = model.residual, RESIDUAL
        dimension = _dimension(model.strata[term.blocks] @ basis)
        error_df = _dimension(model.residuals[term.blocks]) * model.block_df(term.blocks)
    if error.df == 0:
        return row
    df = dimension * model.block_df(term.blocks)
    return _tested(row, [Error(error.mean_sq, min(error_df, error.df), df)], error_term)


def _test_by_permutation(
    model: _Model, terms: list[ModelTerm], n_permutations: int, random_state: Any
) -> dict[ModelTerm, AnovaRow]:
    """Kennedy's test: remove the block effects, permute what is left, and compare F values.

    Each sum of squares is the squared length of a projection, so one matrix product refits a
    whole batch of permutations.
    """
    rows = [model.row(term.blocks, model.bases[term]) for term in terms]
    observed = np.array([signal_ratio(row.mean_sq, model.residual.mean_sq) for row in rows])
    dfs = np.array([row.df for row in rows])
    bases = [model.run_basis(term.blocks, model.bases[term]) for term in terms]
    basis = np.hstack(bases + [model.run_basis(*each) for each in model.spans.items()])
    starts = np.concatenate([[0], dfs.cumsum()])

    centred = sum(model.strata.values(), np.zeros(model.shape))
    for stratum in ((PARTITION,), (SEED,)):
        centred -= model.strata[stratum].mean(axis=2, keepdims=True)
    residuals = centred.ravel()
    total = residuals @ residuals

    rng = np.random.default_rng(check_random_state(random_state).randint(2**31 - 1))
    batch = np.tile(residuals, (max(1, BATCH_SIZE // len(residuals)), 1))
    n_as_large = np.zeros(len(terms))
    for done in range(0, n_permutations, len(batch)):
        permuted = rng.permuted(batch, axis=1, out=batch)[: n_permutations - done]
        sums = np.add.reduceat(np.square(permuted @ basis), starts, axis=1)
        error = np.maximum(total - sums[:, -1:], model.negligible) / model.residual.df
        # Scores that count errors give many ties, which rounding must not break.
        f_values = sums[:, :-1] / dfs / np.maximum(error, np.finfo(float).tiny)
        n_as_large += (f_values >= observed * (1 - 1e-9)).sum(axis=0)
    p_values = (n_as_large + 1) / (n_permutations + 1)
    return {
        term: row._replace(f_value=float(f), p_value=float(p), error_term=RESIDUAL)
        for term, row, f, p in zip(terms, rows, observed, p_values, strict=True)
    }


def _notes(model: _Model, test: str, n_permutations: int) -> list[str]:
    notes = []
    if model.shape[0] == 1:
        notes.append(
            "No tests: one partition cannot show what is due to chance. Set n_partitions=4, for "
            "example, unless the rows are in time order."
        )
    elif test == "permutation" and model.residual.df == 0:
        notes.append("No tests: the terms leave no residual. Ask for fewer interactions.")
    elif test == "permutation":
        notes.append(
            f"p-values from {n_permutations} permutations. They are too small where the residuals "
            "of neighbouring settings are correlated; those of the default test are not."
        )
    notes.append(
        "These figures are conditional on the data at hand. Another sample may rank the settings "
        "differently, however small a p-value is."
    )
    if confounded := [term.name for term in model.terms if model.bases[term].shape[1] == 0]:
        notes.append(f"This grid cannot tell {', '.join(confounded)} from the other terms.")
    return notes
