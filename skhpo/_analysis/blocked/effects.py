"""How much each level of a hyperparameter adds to the score, with intervals."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from skhpo._analysis.blocked.block_error import block_errors, half_width, tie_error, usual_error
from skhpo._analysis.blocked.factors import RANK_TOLERANCE, SUBGRID, Factors
from skhpo._arrays import Floats, Indices
from skhpo._checks import check_confidence


class Effect(NamedTuple):
    """One hyperparameter's levels, and each one's score less the average over its levels.

    The arrays have shape (n_levels,). `low` and `high` are NaN with one partition; all three are
    NaN where the grid cannot tell this hyperparameter from another.
    """

    levels: list[Any]
    estimate: Floats
    low: Floats
    high: Floats


def main_effects(
    scores: Floats,
    levels: Mapping[str, Indices],
    choices: Mapping[str, Sequence[Any]],
    confidence: float,
) -> dict[str, Effect]:
    """The effects in the additive model, from complete scores of shape (P, Z, M).

    Each is adjusted for the other hyperparameters, so that a level gets no credit for the values
    that a constraint pairs it with.
    """
    check_confidence(confidence)
    factors = Factors(levels, scores.shape[2])
    effects = {}
    for name, codes in factors.levels.items():
        if name == SUBGRID:
            continue
        basis = factors.adjusted_basis((name,), factors.main_effects)
        # The shortest solution is the one whose levels sum to zero.
        weights = basis @ np.linalg.pinv(basis.T @ factors.columns((name,)), RANK_TOLERANCE).T
        if basis.shape[1] < weights.shape[1] - 1:
            weights[:] = np.nan
        by_block = scores @ weights
        estimate = by_block.mean(axis=(0, 1))
        margin = np.full_like(estimate, np.nan)
        if len(scores) > 1:
            tie = tie_error(by_block, usual_error(scores), np.square(weights).sum(axis=0))
            margin = half_width([*block_errors(by_block), tie], 1 - confidence)
        values = [choices[name][code] for code in np.unique(codes[codes >= 0]).tolist()]
        effects[name] = Effect(values, estimate, estimate - margin, estimate + margin)
    return effects
