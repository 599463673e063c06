"""Carry the rows of an earlier `fit` over into a search whose space may have changed."""

from collections.abc import Hashable, Iterator, Mapping
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from skhpo._evaluation.sharing.planning import Planner
from skhpo._results.record import Record, Row
from skhpo._search.checks.metrics import settle_metrics
from skhpo._search.planning.initial_params import own_values
from skhpo._search.planning.plan import Plan
from skhpo._space import Space
from skhpo._space.identity import find, identity
from skhpo._space.ladder import Ladder
from skhpo._space.layout import searched
from skhpo._space.locating import Location, OwnValues, locate
from skhpo._strategy.design import Inheritance
from skhpo._strategy.model_based import ModelBasedStrategy


def carry_over(search: Any, earlier: Record, plan: Plan, planner: Planner) -> None:
    """Fill the plan's empty record, and tell its strategy."""
    settle_metrics(search, plan, dict.fromkeys(earlier.metrics))
    strategy, space, own = plan.strategy, search._space, own_values(search.estimator)
    assert isinstance(strategy, ModelBasedStrategy)
    rows, legacy = [], Inheritance(given=list(strategy.options.start.given))
    for index, old in enumerate(earlier.rows):
        found = _locate_row(old, space, own, planner)
        inside = found.inside
        if inside and old.ladder and not (earlier.done[index].all() or earlier.failed[index]):
            # Further splits may move its peak anywhere along the ladder that it began with.
            ends = (_locate_row(old, space, own, planner, n) for n in _extremes(old, space))
            inside = all(each.inside for each in ends)
        if inside and _lacks_rounds(earlier, index, found, space):
            legacy.cut_short.append(index)
        elif inside:
            legacy.taken.update(_keys(found, space))
        # A row of `initial_params` may win from outside the space, as long as it is listed there.
        filled = replace(old, params=found.params | old.params)
        others = [each for each in legacy.given if not _is_row_of(each.params, filled, planner)]
        if is_given := len(others) < len(legacy.given):
            legacy.given = others
            legacy.given_rows.append(index)
        barred = not (inside or is_given)
        rows.append(replace(old, params=copy(old.params), point=found.point, barred=barred))
    plan.record.fill(rows, {job: replace(o, fitted=False) for job, o in earlier.outcomes.items()})
    for index in range(len(rows)) if plan.record.goals.limits else ():
        plan.record.move_to_peak(index)  # the limits may be new
    _check_room(plan.record, len(legacy.given), search.n_iter)
    strategy.continue_after(legacy)


def _locate_row(
    row: Row, space: Space, own: OwnValues, planner: Planner, n_rounds: int | None = None
) -> Location:
    name, values = row.rounds_parameter, {**searched(row.params), **row.params}
    if name and n_rounds:
        values[name] = n_rounds
    found = locate(space, values, own, fitted=row.params)
    if name in found.unused and planner.own_early_stopping(row.params):
        del values[name]  # it is a result, which the booster asked for by itself
        return locate(space, values, own, fitted=row.params)
    return found


def _extremes(row: Row, space: Space) -> tuple[int, ...]:
    """The numbers of rounds that stand for the row's ladder. A constraint may reject any."""
    return row.ladder if space.constraint else (*row.ladder[:2], row.ladder[-1])


def _ladders(found: Location, space: Space) -> dict[str, Ladder]:
    params = space.params(found.point)
    return {name: value for name, value in params.items() if isinstance(value, Ladder)}


def _lacks_rounds(earlier: Record, index: int, found: Location, space: Space) -> bool:
    """Whether the row could do better now: it had no curves, or they ran into a lower limit."""
    row, curves = earlier.rows[index], earlier.curves(index).values()
    ends = {curve.rounds[-1] for curve in curves}
    return not earlier.failed[index] and any(
        not row.ladder or (row.ladder[-1] in ends and row.ladder[-1] < ladder.rounds[-1])
        for ladder in _ladders(found, space).values()
    )


def _keys(found: Location, space: Space) -> Iterator[Hashable]:
    """A real number need not come back from its position to the last bit, so both count."""
    yield space.key(found.point)
    yield identity(found.params | _ladders(found, space))


def _is_row_of(params: Mapping[str, Any], row: Row, planner: Planner) -> bool:
    """A booster that stops by itself has the number of rounds as its limit, and any other as is."""
    had = dict(row.params)
    if name := row.rounds_parameter:
        if not (limit := planner.own_early_stopping(dict(params))):
            return False
        params, had[name] = {**params, name: limit[1]}, row.ladder[-1]
    return params.keys() == had.keys() and all(find(params[n], [had[n]]) for n in had)


def _check_room(record: Record, n_given: int, n_iter: int) -> None:
    if n_given and len(record) + n_given > n_iter:
        raise ValueError(
            f"initial_params adds {n_given} candidates to the {len(record)} so far, but "
            f"n_iter={n_iter} counts them all. Set n_iter to at least {len(record) + n_given}."
        )
    if len(record) >= n_iter and np.all(record.barred | record.failed):
        raise ValueError(
            f"None of the {len(record)} candidates so far can win, as they lie outside the space, "
            f"and n_iter={n_iter} counts them too. Raise n_iter to make room for new ones."
        )
