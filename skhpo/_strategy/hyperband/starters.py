"""Where a later bracket's candidates come from, when the sampler is TPE (Falkner et al., 2018)."""

from collections.abc import Collection, Container, Hashable

import numpy as np

from skhpo._arrays import Floats
from skhpo._strategy.hyperband.candidates import Candidates
from skhpo._strategy.tpe.proposals import propose

# All tuned on surrogates of boosters, forests, MLPs and SVMs.
GAMMA = 0.08  # the share of points that count as good
# Lower rungs favour what learns fast, and their many points would drown the few that tell more.
N_TRUSTED_RUNGS = 2
DRAWS_PER_OUTSIDER = 2  # an outsider is the more remote of this many random points


def favourites(
    candidates: Candidates, n: int, rng: np.random.Generator, taken: Container[Hashable]
) -> Floats:
    """Up to `n` points that TPE proposes, from the scores of the highest rungs so far."""
    points, scores = _projected_scores(candidates)
    return propose(candidates.space, points, scores, n, rng, taken=taken, gamma=GAMMA)


def outsiders(
    candidates: Candidates,
    resource: int,
    n: int,
    rng: np.random.Generator,
    taken: Collection[Hashable],
) -> Floats:
    """Up to `n` points that owe nothing to results: the centre once, and then random ones.

    Those keep away from the points that have had `resource`. Lower rungs chose these, and TPE
    follows them. Slow starters are somewhere else.
    """
    space, record = candidates.space, candidates.record
    is_first = not any(row.labels["bracket"] for row in record.rows)
    centre = space.centre(rng, taken)[: int(is_first)]
    taken = {*taken, *map(space.key, centre)}
    draws = np.vstack([centre, space.sample_new(DRAWS_PER_OUTSIDER * n, rng, taken=taken)])
    avoided = record.points[record.resources >= resource]
    gaps = np.full(len(draws), np.inf)
    chosen: list[int] = []
    while len(chosen) < min(n, len(draws)):
        distances = np.nansum(np.abs(draws[:, None] - avoided), axis=2)
        gaps = np.minimum(gaps, distances.min(axis=1, initial=np.inf))
        gaps[chosen] = -1
        chosen.append(int(gaps.argmax()) if len(chosen) >= len(centre) else 0)
        avoided = draws[chosen[-1:]]
    return draws[chosen]


def _projected_scores(candidates: Candidates) -> tuple[Floats, Floats]:
    """The points on trusted rungs, and the score that each may expect on the highest so far.

    That is its score on its own last rung, plus the median gain of those that went on from there.
    Points that failed or have not run yet are added with NaN, which keeps proposals away.
    """
    record = candidates.record
    owners, latest = record.candidates, np.fromiter(candidates.latest.values(), np.intp)
    has_score = np.isfinite(record.scores).any(axis=1)
    projected = np.full(len(record), np.nan)  # by candidate
    for resource in np.unique(record.resources[has_score])[::-1][:N_TRUSTED_RUNGS].tolist():
        rows = has_score & (record.resources == resource)
        here = np.full(len(record), np.nan)
        here[owners[rows]] = record.estimates(resource).means[rows]
        gains = (projected - here)[np.isfinite(projected - here)]
        gain = np.median(gains) if len(gains) else 0.0
        projected = np.where(np.isnan(projected), here + gain, projected)
    scores = np.where(record.failed[latest], np.nan, projected[owners[latest]])
    is_unscored = ~np.isin(owners[latest], owners[has_score])
    kept = np.isfinite(scores) | record.failed[latest] | is_unscored
    return record.points[latest[kept]], scores[kept]
