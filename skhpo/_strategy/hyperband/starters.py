"""Where a later bracket's candidates come from, when the sampler is TPE."""

from collections.abc import Collection, Container, Hashable

import numpy as np

from skhpo._arrays import Floats
from skhpo._results.estimates import estimate_means
from skhpo._results.record import ScoreTable
from skhpo._strategy.hyperband.candidates import Roster
from skhpo._strategy.tpe import proposals as tpe

GAMMA = 0.08
# Lower rungs favour what learns fast, and their many points would drown the few that tell more.
N_TRUSTED_RUNGS = 2
DRAWS_PER_OUTSIDER = 2


def favourites(
    roster: Roster, table: ScoreTable, n: int, rng: np.random.Generator, taken: Container[Hashable]
) -> Floats:
    """Up to `n` points that TPE proposes, from the scores of the highest rungs so far."""
    points, scores = _projected_scores(roster, table)
    return tpe.propose(roster.space, points, scores, n, rng, taken=taken, gamma=GAMMA)


def outsiders(
    roster: Roster, resource: int, n: int, rng: np.random.Generator, taken: Collection[Hashable]
) -> Floats:
    """Up to `n` points that owe nothing to results: the centre once, and then random ones.

    Those keep away from the points that have had `resource`. Lower rungs chose these, and TPE
    follows them. Slow starters are somewhere else.
    """
    space = roster.space
    is_first = not any(entry.candidate.bracket for entry in roster.entries)
    centre = space.centre(rng, taken)[: int(is_first)]
    taken = {*taken, *map(space.key, centre)}
    draws = np.vstack([centre, space.sample_new(DRAWS_PER_OUTSIDER * n, rng, taken=taken)])
    avoided = [entry.candidate.point for entry in roster.entries if entry.resource >= resource]
    gaps = np.full(len(draws), np.inf)
    chosen: list[int] = []
    while len(chosen) < min(n, len(draws)):
        for point in avoided:
            gaps = np.minimum(gaps, np.nansum(np.abs(draws - point), axis=1))
        gaps[chosen] = -1
        chosen.append(int(gaps.argmax()) if len(chosen) >= len(centre) else 0)
        avoided = [draws[chosen[-1]]]
    return draws[chosen]


def _projected_scores(roster: Roster, table: ScoreTable) -> tuple[Floats, Floats]:
    """The points on trusted rungs, and the score that each may expect on the highest so far.

    That is its score on its own last rung, plus the median gain of those that went on from there.
    Points that failed or have not run yet are added with NaN, which keeps proposals away.
    """
    candidates = list(roster.latest.values())
    position = {key: index for index, key in enumerate(roster.latest)}
    owners = np.array([position[entry.candidate.key] for entry in roster.entries])
    resources = np.array(table.resources)
    projected = np.full(len(candidates), np.nan)
    scored = np.unique(resources[table.done.any(axis=1) & ~table.failed])
    for resource in scored[::-1][:N_TRUSTED_RUNGS]:
        rows = (resources == resource) & ~table.failed
        here = np.full(len(candidates), np.nan)
        here[owners[rows]] = estimate_means(table.scores[rows])
        gains = (projected - here)[np.isfinite(projected - here)]
        gain = np.median(gains) if len(gains) else 0.0
        projected = np.where(np.isnan(projected), here + gain, projected)
    projected[owners[table.failed]] = np.nan
    kept = np.isfinite(projected)
    kept[owners[table.failed]] = True
    kept |= [not table.done[candidate.rows].any() for candidate in candidates]
    return np.array([candidate.point for candidate in candidates])[kept], projected[kept]
