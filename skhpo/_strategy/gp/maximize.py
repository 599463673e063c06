"""Finding the points of a mixed, conditional space where a cheap function is high."""

from collections.abc import Callable

import numpy as np

from skhpo._arrays import Floats
from skhpo._space import Space

# Both tuned on recorded searches.
N_ELITE = 8  # the best points so far, which are the parents of the next generation
STEPS = (0.2, 0.12, 0.04)  # the usual size of a move in each generation, as a share of the range


def explore(
    space: Space,
    objective: Callable[[Floats], Floats],
    starts: Floats,
    n: int,
    rng: np.random.Generator,
) -> Floats:
    """Distinct points that crowd where `objective` is high, best first.

    The first generation is `n` random points and `n` near `starts`; each later one is `n` near the
    best so far, in ever smaller steps. Only real points are ever rated, so integers, choices and
    conditions need no relaxation, and bounds are reached exactly.
    """
    first = [rng.random((n, len(space.columns))), _mutate(space, starts, n, STEPS[0], rng)]
    pool = _distinct(space.snap(np.vstack(first)))
    values = objective(pool)
    for step in STEPS[1:]:
        elite = pool[np.argsort(-values, kind="stable")[:N_ELITE]]
        pool = _distinct(np.vstack([pool, space.snap(_mutate(space, elite, n, step, rng))]))
        values = np.append(values, objective(pool[len(values) :]))
    return pool[np.argsort(-values, kind="stable")]


def _distinct(points: Floats) -> Floats:
    """Each point's first occurrence, in order."""
    as_bytes = points.view(f"V{points.itemsize * points.shape[1]}").ravel()
    return points[np.sort(np.unique(as_bytes, return_index=True)[1])]


def _mutate(space: Space, parents: Floats, n: int, step: float, rng: np.random.Generator) -> Floats:
    """Move some columns of random parents: ordered ones a little, and others anywhere."""
    cube = parents[rng.integers(len(parents), size=n)]
    moves = rng.random(cube.shape) < rng.uniform(0.15, 0.8, (n, 1))
    sizes = np.maximum(step * rng.lognormal(sigma=0.8, size=(n, 1)), space.cell_widths)
    stepped = np.clip(cube + sizes * rng.normal(size=cube.shape), 0, 1)
    fresh = rng.random(cube.shape)
    cube = np.where(moves, np.where(space.ordered, stepped, fresh), cube)
    return np.where(np.isnan(cube), fresh, cube)
