"""The points with which a model-based search starts, before it has a model."""

from collections import deque
from collections.abc import Container, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, product

import numpy as np

from skhpo._arrays import Floats, Mask
from skhpo._space import Space
from skhpo._space.locating import Location
from skhpo._strategy.prior import Prior
from skhpo._strategy.racing import Race

N_INITIAL = 10  # quasi-random candidates before the model takes over; customary, as in Optuna
MIN_INITIAL = 4  # where a narrow space merges the learned starts; a model needs a few points
# Each of several families gets this many starting points: the most while that makes no more than
# `N_SHARED` in all, and never fewer than the least. Chosen by hand, to leave the model most of the
# default budget.
LEAST_PER_FAMILY, MOST_PER_FAMILY, N_SHARED = 2, 5, 25
MOST_COMPLETED = 10  # of more families than this, only the best get a complete row
# Along a column, a position this far beyond all earlier rows is new ground. Chosen by hand.
NEW_GROUND = 0.1
N_RETRIED = 2  # of the boosters that were cut short, the best run again. Chosen by hand.


@dataclass(frozen=True)
class StartOptions:
    n_initial: int | None  # None where it is automatic
    given: Sequence[Location]  # `initial_params`
    families: Sequence[Floats]  # see `members`
    prior: Prior
    seed: int


@dataclass
class Inheritance:
    """What the rows of an earlier search mean for the start of one that continues it."""

    given: list[Location]  # the user's candidates that have no row yet
    given_rows: list[int] = field(default_factory=list)  # the rows of the others
    taken: set[Hashable] = field(default_factory=set)
    cut_short: list[int] = field(default_factory=list)  # boosters that may now have more rounds


def members(family: Floats, points: Floats) -> Mask:
    """Which points lie in a *family*: the positions that choose a model, and otherwise NaN."""
    chosen = ~np.isnan(family)
    return np.asarray((points[:, chosen] == family[chosen]).all(axis=1))


class Opening:
    """The rows that need no model: the user's, and then the design's.

    Attributes
    ----------
    given : deque of Location
        The user's candidates that have yet to start.
    points : iterator of points
        The design. It goes on beyond the opening, for as long as the space does.
    end : int
        The number of rows with which the opening is over.
    taken : set
        The keys of the points that have a row.
    """

    def __init__(self, race: Race, space: Space, options: StartOptions) -> None:
        self._race, self._space, self._options = race, space, options
        self.given = deque(options.given)
        self.taken: set[Hashable] = set()
        self.points = self._design(self.taken)
        self.end = max(options.n_initial or self._usual_size(), len(self.given))

    def continue_after(self, inheritance: Inheritance) -> None:
        """The record has earlier rows. Open only what they leave untried."""
        race, record, space = self._race, self._race.record, self._space
        self.taken |= inheritance.taken
        n_inside = int(np.sum(~record.barred))
        retried = race.ranked(inheritance.cut_short)[:N_RETRIED]
        earlier, families = record.points[race.ranked(range(len(record)))], self._options.families
        if len(record) == n_inside < self.end:  # the design goes on anyway, in every family
            families = [each for each in families if not members(each, earlier).any()]
        points = islice(self._design(()), self.end - len(self.given))
        fresh = [*record.points[retried], *on_new_ground(space, families, points, earlier)]
        first = {key: p for p in fresh if (key := space.new_key(p, self.taken)) is not None}
        self.given, self.points = deque(inheritance.given), self._after(first, self.points)
        self.end = len(record) + max(self.end - n_inside, len(self.given) + len(first))

    def _after(self, first: dict[Hashable, Floats], rest: Iterator[Floats]) -> Iterator[Floats]:
        yield from (point for key, point in first.items() if key not in self.taken)
        yield from rest

    def _usual_size(self) -> int:
        n_families, prior = len(self._options.families), self._options.prior
        if n_families > 1:
            each = min(max(N_SHARED // n_families, LEAST_PER_FAMILY), MOST_PER_FAMILY)
            return len(self.given) + each * n_families
        n_starts = len(self.given) + len(set(map(self._space.key, prior.starts)))
        n_random = N_INITIAL if prior.n_random is None else prior.n_random
        return max(min(n_starts + n_random, N_INITIAL), n_starts, MIN_INITIAL)

    def _design(self, taken: Container[Hashable]) -> Iterator[Floats]:
        """The families take turns. `taken` may grow meanwhile."""
        numbers = range(len(self._options.families))
        streams = deque(self._own_points(number, taken) for number in numbers)
        while streams:
            if (point := next(stream := streams.popleft(), None)) is not None:
                streams.append(stream)
                yield point

    def _own_points(self, number: int, taken: Container[Hashable]) -> Iterator[Floats]:
        """A family's learned starts, its centre, and then a Sobol sequence."""
        space, options, family = self._space, self._options, self._options.families[number]
        rng = np.random.default_rng([options.seed, 0, number])
        if options.n_initial is None:
            own = (point for point in options.prior.starts if members(family, point[None])[0])
            yield from (point for point in own if space.new_key(point, taken) is not None)
            yield from space.centre(rng, taken, family)
        yield from space.stream(rng, taken, family)


def on_new_ground(
    space: Space, families: Sequence[Floats], points: Iterable[Floats], earlier: Floats
) -> Iterator[Floats]:
    """What a design's `points` add to the `earlier` rows, best first, once the space has changed.

    Each keeps the positions that no row of its family came near, and takes all others from the
    best of those rows.
    """
    for point, family in product(points, families):
        if not members(family, point[None])[0]:
            continue
        if not len(kin := earlier[members(family, earlier)]):
            yield point
            continue
        low, high = np.fmin.reduce(kin) - NEW_GROUND, np.fmax.reduce(kin) + NEW_GROUND
        is_seen = np.where(space.ordered, (low <= point) & (point <= high), (kin == point).any(0))
        if (is_new := ~is_seen & ~np.isnan(point)).any():
            cube = np.where(is_new | np.isnan(kin[0]), point, kin[0])
            yield space.snap(np.nan_to_num(cube, nan=0.5)[None])[0]


def family_leaders(race: Race, families: Sequence[Floats]) -> list[int]:
    """The best paused row of each family that has no complete row, and none on its way."""
    record, leaders = race.record, []
    is_open = ~record.failed & ~record.barred
    is_settled = (record.asked.all(axis=1) & is_open) | record.pending.any(axis=1)
    waiting = [each for each in families if not members(each, record.points[is_settled]).any()]
    n_places = MOST_COMPLETED - (len(families) - len(waiting))
    if waiting and n_places > 0:
        ranked = np.array(race.ranked(race.paused()), dtype=np.intp)
        for family in waiting:
            leaders += ranked[members(family, record.points[ranked])][:1].tolist()
    return race.ranked(leaders)[:n_places]
