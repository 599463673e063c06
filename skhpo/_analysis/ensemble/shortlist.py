"""The strong and different candidates whose out-of-fold predictions are worth their fits."""

from collections.abc import Hashable, Mapping, Sequence
from math import ceil
from typing import Any

import numpy as np
from scipy.stats import rankdata

from skhpo._arrays import Floats
from skhpo._learners.priors.kinds import final_learner
from skhpo._results.record import Record
from skhpo._space.identity import identity, is_number

# Beyond each family's best, the shortlist draws on this top share of the candidates. A rule of
# thumb: the very best are near copies of each other, and the lower half adds little but cost.
STRONG_SHARE = 1 / 3
# It grows while its fits cost less than this share of the search's work. With the members'
# refits, the whole should then take less than one and a half times as long as the search. Set
# by trial on the data of benchmarks/ensemble.py, where a longer list always did at least as well.
WORK_SHARE = 0.35
# The work of a small search is no concern, so it may always grow to this length.
LEAST_LENGTH = 4
SURELY_WITHIN = 0.99  # the chance at which a partial row counts as within the limits


def shortlist(record: Record, winner: int, most: int) -> list[int]:
    """The winner, each family's best, and then strong rows far from those, up to `most` in all."""
    ranked = _ranked(record, winner)
    families = {row: _family(record.rows[row].params) for row in ranked}
    best: dict[Hashable, int] = {}
    for row in ranked:
        best.setdefault(families[row], row)
    chosen = list(best.values())
    strong = ranked[: max(ceil(STRONG_SHARE * len(ranked)), LEAST_LENGTH)]
    pool = list(dict.fromkeys(chosen + strong))
    params = [record.rows[row].params for row in pool]

    def distances(row: int) -> Floats:
        is_kin = [families[other] == families[row] for other in pool]
        return np.where(is_kin, _distances(params, pool.index(row)), 1.0)

    costs, total = _costs(record)
    nearest = np.min([distances(row) for row in chosen], axis=0)
    while len(chosen) < most:
        if len(chosen) >= LEAST_LENGTH:
            nearest[costs[pool] > WORK_SHARE * total - costs[chosen].sum()] = 0
        if not nearest.any():
            break
        chosen.append(pool[nearest.argmax()])
        nearest = np.minimum(nearest, distances(chosen[-1]))
    return chosen


def _ranked(record: Record, winner: int) -> list[int]:
    """Each candidate that never failed, at its highest resource; the best first.

    With limits, only those that are sure to be within them.
    """
    names = np.where(record.candidates < 0, -1 - np.arange(len(record)), record.candidates)
    order = np.lexsort((-record.means(), -record.resources))
    if record.goals.limits:
        is_sure = record.standings().chances[order] > SURELY_WITHIN
        order = order[is_sure & (record.resources[order] == record.resources[winner])]
    rows: dict[int, int] = {}
    is_out = np.isin(names[order], names[record.failed | record.barred])
    for row in [winner, *order[~is_out].tolist()]:
        rows.setdefault(names[row], row)
    return list(rows.values())


def _family(params: Mapping[str, Any]) -> Hashable:
    """Candidates are of one family if they set the same parameters of the same kind of model."""
    models = {name: final_learner(value)[1] for name, value in params.items()}
    is_model = {name for name, each in models.items() if hasattr(type(each), "predict")}
    return frozenset((name, type(models[name]) if name in is_model else None) for name in params)


def _distances(params: Sequence[Mapping[str, Any]], origin: int) -> Floats:
    """From one candidate to all, between 0 and 1. Numbers count by rank, which suits any scale."""
    total = np.zeros(len(params))
    for name, own in params[origin].items():
        values = [each.get(name, own) for each in params]
        if all(is_number(value) and value == value for value in values):
            ranks = rankdata(values, "dense")
            total += np.abs(ranks - ranks[origin]) / ranks.max()
        else:
            total += [identity(value) != identity(own) for value in values]
    return total / max(len(params[origin]), 1)


def _costs(record: Record) -> tuple[Floats, float]:
    """The work of each row on all splits at the full resource, and that of the whole search."""
    known = record.work > 0
    resources = np.maximum(record.resources, 1)
    shares = resources / resources.max()
    usual = (record.work / shares[:, None])[known].mean() if known.any() else 1.0
    work = np.where(known, record.work, usual * shares[:, None]) * record.done
    return work.mean(axis=1, where=record.done) * record.n_splits / shares, float(work.sum())
