"""Propose where good points outnumber bad ones (Bergstra et al., 2011)."""

import math
from collections.abc import Container, Hashable, Sequence
from typing import NamedTuple

import numpy as np

from skhpo._arrays import Floats, Indices
from skhpo._space import Space
from skhpo._strategy.feasibility import Feasibility
from skhpo._strategy.tpe.guidance import Guidance
from skhpo._strategy.tpe.parzen import Parzen

MAX_GOOD = 25  # as in Bergstra et al.'s own implementation
MAX_BAD = 200  # a random sample of this size stands for the rest, which bounds the cost of a round
# The others were tuned on recorded searches.
DRAWS_PER_POINT = 8  # more draws find a higher ratio, but in the tails, where it says least
MIN_DRAWS = 24  # for a round with few points
FIRST_BANDWIDTH = 0.14  # with ten points, as a share of the range
BANDWIDTH_DECAY = 0.1  # the bandwidth falls with this power of the number of points
MIN_BANDWIDTH_IN_CELLS = 0.5  # so that a kernel reaches a discrete value's neighbours
FRESH_CHOICE = 0.4  # the chance that a kernel draws an unordered choice anew
BAD_SHARPNESS = 0.85  # the bandwidth of the bad points, over that of the good ones
WEIGHT_POWER = 2  # a good point weighs this power of its rank from the bottom


class Shortlist(NamedTuple):
    """Earlier runners-up, which compete with the draws, and the number of new ones to name."""

    points: Sequence[Floats] = ()
    loyalty: float = 0.0  # added to their log ratio
    length: int = 0


def propose(
    space: Space,
    points: Floats,
    scores: Floats,
    n: int,
    rng: np.random.Generator,
    *,
    taken: Container[Hashable],
    gamma: float,
    guidance: Guidance | None = None,
    shortlist: Shortlist | None = None,
) -> Floats:
    """Up to `n` new, valid and diverse points; fewer only if the space has run out.

    The next shortlist follows them.
    `points` has shape (n_points, n_columns), and `scores` (n_points,), with NaN for a failure.
    """
    listed, loyalty, n_listed = shortlist or Shortlist()
    width = guidance.width_factor if guidance else 1.0
    good, good_density, bad_density = fit_densities(space, points, scores, gamma, rng, width)
    if not len(good) or not n + n_listed:
        return space.sample_new(n, rng, taken=taken)
    n_draws = max(DRAWS_PER_POINT * n, MIN_DRAWS) * (guidance.draws_factor if guidance else 1)
    draws = np.vstack([*listed, good_density.sample(n_draws, rng)])
    log_good, log_bad = good_density.log_density(draws), bad_density.log_density(draws)
    # A listed point may since have fallen into the tails, where a high ratio says little.
    staleness = np.maximum(np.median(log_good[len(listed) :]) - log_good[: len(listed)], 0)
    log_good[: len(listed)] += loyalty - staleness
    log_good += Feasibility(space, points, np.isnan(scores)).log_weight(draws)
    log_good += guidance.log_weight(draws) if guidance else 0.0
    n_kernels = len(bad_density.weights)
    on_draws = Parzen(space, draws, np.ones(len(draws)), bad_density.bandwidths)
    chosen: dict[Hashable, Floats] = {}
    for _ in range(len(draws)):
        best = int(np.argmax(log_good - log_bad))
        log_good[best] = -np.inf
        if (key := space.new_key(draws[best], taken, chosen)) is None:
            continue
        chosen[key] = draws[best]
        if len(chosen) == n + n_listed:
            break
        # Until its score is known a pick counts as bad, which keeps the next one away from it.
        log_pick = on_draws.log_kernels(draws, slice(best, best + 1))[:, 0]
        log_bad = np.logaddexp(log_bad, log_pick - math.log(n_kernels))
    stream = space.stream(rng, taken)
    while len(chosen) < n and (point := next(stream, None)) is not None:
        chosen.setdefault(space.key(point), point)
    return np.reshape(list(chosen.values()), (-1, len(space.columns)))


def fit_densities(
    space: Space,
    points: Floats,
    scores: Floats,
    gamma: float,
    rng: np.random.Generator,
    width_factor: float = 1.0,
) -> tuple[Indices, Parzen, Parzen]:
    """The indices of the good points, their density, and that of the bad ones."""
    good, bad = split_good_from_bad(scores, gamma)
    if len(bad) > MAX_BAD:
        bad = rng.choice(bad, MAX_BAD, replace=False)
    bandwidths = _bandwidths(space, max(len(points), 1), width_factor)
    by_rank = np.arange(len(good), 0, -1.0) ** WEIGHT_POWER
    return (
        good,
        Parzen(space, points[good], by_rank, bandwidths),
        Parzen(space, points[bad], np.ones(len(bad)), BAD_SHARPNESS * bandwidths),
    )


def split_good_from_bad(scores: Floats, gamma: float) -> tuple[Indices, Indices]:
    """The indices of the best `gamma` of the points, best first, and those of the others.

    Among equal scores the earlier point ranks higher. A point that ties with the worst one is
    never good, so a plateau attracts nothing, and if all scores are equal none is good.
    """
    scores = np.nan_to_num(scores, nan=-np.inf)
    order = np.argsort(-scores, kind="stable")
    n_above_worst = int(np.sum(scores > scores.min(initial=np.inf)))
    n_good = min(math.ceil(gamma * len(scores)), MAX_GOOD, n_above_worst)
    return order[:n_good], order[n_good:]


def _bandwidths(space: Space, n_points: int, factor: float) -> Floats:
    """Kernels narrow as points gather, but always reach a discrete value's neighbours."""
    width = factor * FIRST_BANDWIDTH * (n_points / 10) ** -BANDWIDTH_DECAY
    widths = np.maximum(width, MIN_BANDWIDTH_IN_CELLS * space.cell_widths)
    return np.asarray(np.where(space.ordered, widths, FRESH_CHOICE))
