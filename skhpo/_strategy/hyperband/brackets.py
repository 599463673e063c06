"""Hyperband's brackets, in integer arithmetic: a float logarithm loses one at 243 = 3 ** 5."""

from collections import Counter
from fractions import Fraction
from itertools import pairwise
from math import ceil
from typing import Any, NamedTuple

from skhpo._checks import check_count
from skhpo._results.record import Record
from skhpo._text_table import text_table


class Bracket(NamedTuple):
    """One run of successive halving. Costs are in units of the resource, for one split.

    Attributes
    ----------
    n_candidates : tuple of int
        How many candidates each rung holds.
    n_resources : tuple of int
        The resource that each of them gets there.
    cost : int
        If every rung trains from scratch.
    cost_with_continuation : int
        If a promoted candidate resumes where it stopped.
    """

    n_candidates: tuple[int, ...]
    n_resources: tuple[int, ...]
    cost: int
    cost_with_continuation: int


class Schedule(list[Bracket]):
    """Brackets, sweep after sweep. It prints as a table."""

    @property
    def n_candidates(self) -> int:
        return sum(max(bracket.n_candidates, default=0) for bracket in self)

    @property
    def cost(self) -> int:
        return sum(bracket.cost for bracket in self)

    @property
    def cost_with_continuation(self) -> int:
        return sum(bracket.cost_with_continuation for bracket in self)

    def __repr__(self) -> str:
        lines: list[tuple[Any, ...]] = [("bracket", "candidates x resource", "cost", "continued")]
        for number, (counts, resources, *costs) in enumerate(self):
            rungs = ", ".join(f"{n} x {r}" for n, r in zip(counts, resources, strict=True))
            lines.append((number, rungs, *costs))
        total = f"{self.n_candidates} candidates"
        lines.append(("all", total, self.cost, self.cost_with_continuation))
        return text_table(lines, flush_left=[1])


def hyperband_schedule(
    min_resources: int,
    max_resources: int,
    *,
    factor: int = 3,
    n_brackets: int | None = None,
    n_sweeps: int = 1,
) -> Schedule:
    """Show the brackets of :class:`HyperbandSearchCV`, before anything is fitted.

    `sampler="random"` runs exactly these. "tpe" starts as many candidates, and decides on the way
    where they start and how many go on.

    Parameters
    ----------
    min_resources : int
        No rung gets less. Rungs are counted down from `max_resources`, so the first may get more.
    max_resources : int
        The resource of every bracket's last rung.
    factor : int, default=3
        From rung to rung, the resource grows and the field shrinks by this factor.
    n_brackets : int, default=None
        Keep at most this many brackets, widest first. 1 is successive halving.
    n_sweeps : int, default=1
        How often the brackets are run.

    Returns
    -------
    schedule : list of named tuples
        One for each bracket, with `n_candidates` and `n_resources` by rung, the `cost` from
        scratch and the `cost_with_continuation`. Costs are for one split. The list has the
        totals as its attributes `n_candidates`, `cost` and `cost_with_continuation`.

    Examples
    --------
    >>> from skhpo import hyperband_schedule
    >>> hyperband_schedule(1, 27)
    bracket  candidates x resource         cost  continued
          0  27 x 1, 9 x 3, 3 x 9, 1 x 27   108         81
          1  12 x 3, 4 x 9, 1 x 27           99         78
          2  6 x 9, 2 x 27                  108         90
          3  4 x 27                         108        108
        all  49 candidates                  423        357
    """
    check_count(min_resources, "min_resources", 1)
    check_count(max_resources, "max_resources", 1)
    check_count(factor, "factor", 2)
    check_count(n_sweeps, "n_sweeps", 1)
    if n_brackets is not None:
        check_count(n_brackets, "n_brackets", 1)
    if min_resources > max_resources:
        raise ValueError(
            f"min_resources={min_resources} is above max_resources={max_resources}. Lower the "
            "first, or raise the second."
        )
    resources = rung_resources(int(min_resources), int(max_resources), int(factor))
    return lay_out(resources, len(resources), int(factor), n_brackets, n_sweeps)


def rung_resources(least: int, most: int, factor: int) -> tuple[int, ...]:
    """`most`, divided by `factor` as often as `least` allows, in ascending order."""
    resources = [most]
    while resources[-1] // factor >= least:
        resources.append(resources[-1] // factor)
    return tuple(reversed(resources))


def lay_out(
    resources: tuple[int, ...], n_rungs: int, factor: int, n_brackets: int | None, n_sweeps: int
) -> Schedule:
    """The brackets for `n_rungs` rungs, of which the highest have these `resources`.

    A bracket that would start below them starts at the lowest, with all its candidates.
    """
    sweep = []
    for depth in range(n_rungs, 0, -1)[:n_brackets]:
        # Line 2 of Li et al.'s algorithm 1, with s = depth - 1: all brackets cost about the same.
        n_starters = ceil(Fraction(n_rungs * factor ** (depth - 1), depth))
        sizes = resources[-depth:]
        counts = tuple(n_starters // factor**rung for rung in range(len(sizes)))
        sweep.append(_bracket(counts, sizes))
    return Schedule(sweep * n_sweeps)


def schedule_of(record: Record, rungs: tuple[int, ...]) -> Schedule:
    """The brackets that the record's rows make up, each as far as its highest row."""
    counts = Counter((row.labels["bracket"], row.labels["rung"]) for row in record.rows)
    # By bracket, the positions in `rungs` of its first rung and of its highest row.
    spans: dict[int, tuple[int, int]] = {}
    for row in sorted(record.rows, key=lambda row: row.resource):
        position = rungs.index(row.resource)
        spans[row.labels["bracket"]] = position - row.labels["rung"], position
    schedule = Schedule()
    for number in range(max(spans) + 1):
        first, last = spans.get(number, (0, -1))
        sizes = rungs[first : last + 1]
        schedule.append(_bracket(tuple(counts[number, rung] for rung in range(len(sizes))), sizes))
    return schedule


def _bracket(counts: tuple[int, ...], sizes: tuple[int, ...]) -> Bracket:
    cost = sum(n * size for n, size in zip(counts, sizes, strict=True))
    saved = sum(min(pair) * size for pair, size in zip(pairwise(counts), sizes, strict=False))
    return Bracket(counts, sizes, cost, cost - saved)
