"""The terms of an analysis of variance, from the interactions that the user asks for."""

from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import NamedTuple

from skhpo._analysis.blocked.factors import Term
from skhpo._checks import suggest_name

# The names of the rows that are no hyperparameter.
PARTITION = "partition"
SEED = "seed"
RESIDUAL = "residual"

# As users write them: "a:b" or ("a", "b").
Interactions = Iterable[str | Sequence[str]]


class ModelTerm(NamedTuple):
    """An interaction of some hyperparameters with some kinds of block; either may be none."""

    factors: Term
    blocks: Term

    @property
    def name(self) -> str:
        return ":".join(self.factors + self.blocks)


def factor_label(name: str) -> str:
    """A hyperparameter's name in the table, which keeps some names for its own rows."""
    return f"param_{name}" if name in (PARTITION, SEED, RESIDUAL) else name


def model_terms(
    factors: list[str], blocks: list[str], interactions: Interactions
) -> list[ModelTerm]:
    """Every main effect, the `interactions` and those within them, in the table's order."""
    known = factors + blocks
    wanted = [[name] for name in known]
    for interaction in [interactions] if isinstance(interactions, str) else interactions:
        written = interaction.split(":") if isinstance(interaction, str) else interaction
        names = list(dict.fromkeys(written))
        for name in names:
            _check_name(name, known)
        if len(names) < 2:
            raise ValueError(
                f"An interaction needs two different names, got {interaction!r}. Write "
                "interactions=[('a', 'b')] or interactions=['a:b']."
            )
        for size in range(2, len(names) + 1):
            wanted.extend(map(list, combinations(names, size)))

    terms: dict[frozenset[str], ModelTerm] = {}
    for names in wanted:
        own_factors = tuple(name for name in names if name in factors)
        own_blocks = tuple(name for name in blocks if name in names)
        terms.setdefault(frozenset(names), ModelTerm(own_factors, own_blocks))
    return sorted(terms.values(), key=lambda t: (not t.blocks, len(t.factors + t.blocks)))


def _check_name(name: str, known: list[str]) -> None:
    if name in known:
        return
    is_block = name in (PARTITION, SEED)
    advice = f"Set n_{name}s to 2 or more." if is_block else suggest_name(name, known)
    raise ValueError(f"interactions names {name!r}, which does not vary in this design. {advice}")
