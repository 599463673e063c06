"""Refuse to cross learner seeds that could not take effect."""

from collections.abc import Mapping, Sequence
from typing import Any

from skhpo._evaluation.seeding import is_seed, seeds_of, shuffles
from skhpo._evaluation.sharing.steps import Step
from skhpo._learners import learner_of
from skhpo._space.identity import identity


def check_crossed_seeds(estimator: Any, grid: Sequence[Mapping[str, Any]], n_seeds: int) -> None:
    """Seeds without effect would repeat each fit, and pass the copies off as replicates."""
    for name in dict.fromkeys(name for params in grid for name in params):
        if is_seed(name) or name.endswith("random_seed"):
            raise ValueError(
                f"n_seeds={n_seeds} overrides every random_state, so {name!r} cannot be searched. "
                "Remove it from param_grid, or leave n_seeds=None."
            )
    if n_seeds == 1:
        return
    steps = {name for name, value in estimator.get_params().items() if _is_part(value)}
    shapes = {}
    for params in grid:
        shape = {
            name: value
            for name, value in params.items()
            if name in steps or _is_part(value) or name.endswith("seed")
        }
        shapes[identity(shape)] = shape
    if not any(_takes_seed(Step((), estimator, shape).build()) for shape in shapes.values()):
        raise ValueError(
            f"n_seeds={n_seeds} cannot take effect: no candidate has a random_state parameter, or "
            "a booster's own seed= overrides it. Leave n_seeds=None, and raise n_partitions for "
            "more precision."
        )


def _is_part(value: Any) -> bool:
    """Whether a parameter's value may hold seeds of its own."""
    return hasattr(value, "get_params") or isinstance(value, list) or shuffles(value)


def _takes_seed(candidate: Any) -> bool:
    params = candidate.get_params()
    for name in seeds_of(candidate, params):
        owner = params.get(name.rpartition("__")[0], candidate)
        if all(owner.get_params().get(other) is None for other in learner_of(owner).stronger_seeds):
            return True
    return any(map(shuffles, params.values()))
