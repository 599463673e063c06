"""What each rung costs, and whether it tells enough about the next to be worth that."""

from itertools import pairwise

import numpy as np

from skhpo._arrays import Floats, Indices
from skhpo._results.record import Record
from skhpo._strategy.racing import agreement

# Scoring a fit and planning the next take about this long, in the nominal seconds of work.
OVERHEAD = 0.004
# From one rung to the next, cost is taken to grow by at most this power of the resource.
STEEPEST = 2.2
# A rung is given up once a fit on it costs this share of one on the next, or once so many
# candidates show a rank correlation with the next that is below this. All are rules of thumb.
DEAREST_SHARE = 0.6
MIN_PAIRS, MIN_AGREEMENT = 6, 0.2


def promotions(record: Record, values: Floats, lower: int, upper: int) -> Indices:
    """Shape (n, 2): the rows of the candidates that have a finite value at both resources."""
    below, above = (
        np.flatnonzero((record.resources == resource) & np.isfinite(values))
        for resource in (lower, upper)
    )
    _, i, j = np.intersect1d(
        record.candidates[below], record.candidates[above], return_indices=True
    )
    return np.column_stack([below[i], above[j]])


def relative_costs(record: Record, rungs: tuple[int, ...], costs: Floats) -> Floats:
    """What a fit costs on each rung, as a share of the same fit on the last.

    `costs` is by row, with NaN where unknown. Between two rungs that no candidate has had both
    of, cost grows as it did lower down, or else in proportion to the resource.
    """
    logs, power = [0.0], 1.0
    for lower, upper in pairwise(rungs):
        step = np.log(upper / lower)
        if len(pairs := promotions(record, costs, lower, upper)):
            growth = np.median(np.diff(np.log(costs[pairs])))
            logs.append(logs[-1] + np.clip(growth, 0, STEEPEST * step))
            # Fixed costs hide the growth on low rungs, so less than proportion is not carried up.
            power = max((logs[-1] - logs[-2]) / step, 1.0)
        else:
            logs.append(logs[-1] + power * step)
    return np.exp(np.array(logs) - logs[-1])


def work_shares(record: Record, rungs: tuple[int, ...]) -> Floats:
    """`relative_costs` by the work that fits have reported."""
    work, n_fits = record.work.sum(axis=1), (record.work > 0).sum(axis=1)
    costs = np.where(n_fits > 0, OVERHEAD + work / np.maximum(n_fits, 1), np.nan)
    return relative_costs(record, rungs, costs)


def lowest_useful(record: Record, rungs: tuple[int, ...]) -> int:
    """The position of the first rung above all that are too dear, mislead, or let no fit work."""
    shares, means, lowest = work_shares(record, rungs), record.means(), 0
    for position, (lower, upper) in enumerate(pairwise(rungs)):
        scores = means[promotions(record, means, lower, upper)]
        # Where the next rung tells no candidates apart, there was nothing to predict.
        is_tested = len(scores) >= MIN_PAIRS and np.ptp(scores[:, 1]) > 0
        failed = record.failed[record.resources == lower]
        if (
            shares[position] > DEAREST_SHARE * shares[position + 1]
            or (is_tested and agreement(scores) < MIN_AGREEMENT)
            or (len(failed) and failed.all())
        ):
            lowest = position + 1
    return lowest
