"""The tree-structured Parzen estimator: propose where good points outnumber bad ones."""

import math
from collections.abc import Container, Hashable

import numpy as np

from skhpo._space import Space
from skhpo._strategy.history import Floats
from skhpo._strategy.parzen import Parzen

GAMMA = 0.15
MAX_GOOD = 25
MAX_BAD = 200
N_DRAWS = 32
BW = 0.2
BW_POWER = 0.2
BW_BAD = 1.0
SPREAD = 0.0
CELL = 0.4
CAT = 0.3
WEIGHT_POWER = 1.0
GOOD_POWER = 1.0
MIN_GOOD = 1


def propose(
    space: Space,
    points: Floats,
    scores: Floats,
    n: int,
    rng: np.random.Generator,
    *,
    taken: Container[Hashable],
    gamma: float | None = None,
) -> Floats:
    """Up to `n` new, valid and diverse points; fewer only if the space has run out.

    `points` has shape (n_points, n_columns). `scores` has shape (n_points,); NaN, for a point
    that failed or is still running, counts as bad.
    """
    gamma = GAMMA
    good, bad = split_good_from_bad(scores, gamma)
    if not len(good) or not n:
        return space.sample_new(n, rng, taken=taken)
    if len(bad) > MAX_BAD:
        bad = rng.choice(bad, MAX_BAD, replace=False)
    bandwidths = _bandwidths(space, points[good], len(points))
    weights = np.arange(len(good), 0, -1.0) ** WEIGHT_POWER
    good_density = Parzen(space, points[good], weights, bandwidths)
    bandwidths = np.minimum(bandwidths * BW_BAD, 1)
    bad_density = Parzen(space, points[bad], np.ones(len(bad)), bandwidths)

    draws = good_density.sample(N_DRAWS * n, rng)
    log_good, log_bad = GOOD_POWER * good_density.log_density(draws), bad_density.log_density(draws)
    chosen: dict[Hashable, Floats] = {}
    for _ in range(len(draws)):
        best = int(np.argmax(log_good - log_bad))
        log_good[best] = -np.inf
        if (key := space.new_key(draws[best], taken, chosen)) is None:
            continue
        chosen[key] = draws[best]
        if len(chosen) == n:
            break
        # Until its score is known a pick counts as bad, which keeps the next one away from it.
        pick = Parzen(space, draws[[best]], np.ones(1), bandwidths).log_kernels(draws)[:, 0]
        log_bad = np.logaddexp(log_bad, pick - math.log(len(bad) + 1))
    stream = space.stream(rng, taken)
    while len(chosen) < n and (point := next(stream, None)) is not None:
        chosen.setdefault(space.key(point), point)
    return np.reshape(list(chosen.values()), (-1, len(space.columns)))


def split_good_from_bad(scores: Floats, gamma: float) -> tuple[np.ndarray, np.ndarray]:
    """The indices of the best `gamma` of the points, best first, and those of the others.

    Among equal scores the earlier point ranks higher. A point that ties with the worst score is
    never good, so a plateau attracts nothing, and if all scores are equal none is good.
    """
    order = np.argsort(-scores, kind="stable")
    finite = scores[np.isfinite(scores)]
    floor = finite.min() if len(finite) == len(scores) > 0 else -np.inf
    n_good = min(
        max(math.ceil(gamma * len(scores)), MIN_GOOD), MAX_GOOD, int((finite > floor).sum())
    )
    return order[:n_good], order[n_good:]


def _bandwidths(space: Space, good: Floats, n_points: int) -> Floats:
    base = BW * (n_points / 10) ** -BW_POWER
    bandwidths = np.empty(len(space.columns))
    for column, dimension in enumerate(space.dimensions):
        if dimension.ordered:
            values = good[:, column][~np.isnan(good[:, column])]
            width = base
            if SPREAD and len(values) > 1:
                width = math.sqrt(
                    (2 * base**2 + SPREAD * len(values) * values.var()) / (2 + len(values))
                )
            bandwidths[column] = max(width, CELL / (dimension.size or math.inf), 0.02)
        else:
            bandwidths[column] = CAT
    return bandwidths
