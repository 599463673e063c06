"""The jobs that a strategy will probably ask for, which idle workers can run ahead of time.

Guesses may depend on timing, so nothing here changes the strategy or its record.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from skhpo._arrays import Floats
from skhpo._results.estimates import estimate
from skhpo._results.outcome import Job
from skhpo._results.record import Row
from skhpo._strategy.racing import Race

# All tuned on recorded searches, with 8 and 32 simulated workers.
UNSCORED_CHANCE = 0.25  # that a row without a score will need another group
TURN_POWER = 0.15  # each further group multiplies the chance of being asked by this power of it
MIN_CHANCE = 0.003  # a less likely job is not worth its electricity


class Prospect(NamedTuple):
    """A row that may be added, the group on which it would start, and how likely that is."""

    row: Row
    group: int
    chance: float


def guess_jobs(race: Race, prospects: Sequence[Prospect], ahead: Mapping[Job, float]) -> list[Job]:
    """Jobs that are neither asked for nor run ahead, the likeliest first.

    Prospects are numbered on from the record's rows. `ahead` has the scores of earlier guesses:
    NaN while one runs, and -inf if it failed.
    """
    record, n_rows = race.record, len(race.record)
    scores = np.vstack([record.scores, np.full((len(prospects), record.n_splits), np.nan)])
    taken = np.vstack([record.asked, np.zeros((len(prospects), record.n_splits), bool)])
    for job, score in ahead.items():
        scores[job], taken[job] = score, True
    failed = np.append(record.failed, [False] * len(prospects)) == 1
    failed |= np.isinf(scores).any(axis=1)
    scores[failed], taken[failed] = np.nan, True

    resources = np.append(record.resources, [each.row.resource for each in prospects])
    chances = np.zeros(len(scores))
    for resource in np.unique(resources):
        chances[resources == resource] = _chances_to_lead(scores[resources == resource])
    # A candidate that has moved up a rung needs no more splits below.
    chances[:n_rows][race.superseded()] = 0

    order, needs = race.group_order(), []
    for row in np.flatnonzero(~taken.all(axis=1) & ~(chances < MIN_CHANCE)).tolist():
        first, chance = None, 1.0
        if row >= n_rows:
            _, first, chance = prospects[row - n_rows]
            needs.append((chance, row, first))
        step = UNSCORED_CHANCE if np.isnan(chances[row]) else chances[row]
        unscored = (g for g in order if g != first and np.isnan(scores[row, record.groups[g][0]]))
        for turn, group in enumerate(unscored):
            needs.append((chance * step ** (1 + TURN_POWER * turn), row, group))
    needs.sort(key=lambda need: -need[0])
    pairs = [(row, group) for chance, row, group in needs if chance >= MIN_CHANCE]
    return [job for job in race.jobs_of(pairs) if not taken[job]]


def _chances_to_lead(scores: Floats) -> Floats:
    """Each row's chance against the best complete row, or else the best; NaN without a score."""
    estimates = estimate(scores)
    means, complete = estimates.means, np.isfinite(scores).all(axis=1)
    if np.isnan(means).all():
        return means
    best = int(np.nanargmax(means))
    rival = int(np.argmax(np.where(complete, means, -np.inf))) if complete.any() else best
    chances = estimates.chances_against(rival)
    if not estimates.degrees_of_freedom:  # all chances are one half, so go by rank
        chances = 1 / (2 + np.argsort(np.argsort(-means)))
    chances[best] = 1.0
    return np.where(np.isnan(means), np.nan, chances)
