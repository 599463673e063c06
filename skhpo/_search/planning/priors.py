"""Move what is known of a learner into the user's space."""

from collections.abc import Iterator, Mapping
from itertools import chain, zip_longest
from typing import Any

import numpy as np

from skhpo._arrays import Floats, Mask
from skhpo._learners import priors
from skhpo._space import Dimension, Space
from skhpo._space.identity import is_number
from skhpo._space.ladder import Ladder
from skhpo._strategy.design import members
from skhpo._strategy.prior import Prior

GRID = np.linspace(0, 1, 129)  # the positions at which a dimension's values are tabulated
# The regret of too few and of too many rounds, for each squared log of the ratio to the best
# number. Read off the priors' curves: stopping early costs more than going on.
UNDERFIT, OVERFIT = 1.0, 0.5
LOWEST_SLOWED_RATE = 0.01  # a lower one gains next to nothing on the priors' tables
SAME_START = 0.15  # starts that end up nearer than this in the unit cube count as one
N_RANDOM_WITHOUT_SURFACE = 4  # beside starts that say nothing of the space between them
USUAL_FEATURES = 20  # what the priors assume of data that is no table, such as texts


def count_features(X: Any) -> int:
    shape: tuple[int, ...] = getattr(X, "shape", ())
    return shape[1] if shape[1:] else USUAL_FEATURES


class LearnerPrior(Prior):
    """The priors of all known learners that a space can choose."""

    def __init__(self, estimator: Any, space: Space, n_rows: int, n_features: int) -> None:
        found = [
            Branch(space, choice, prefix, model, (n_rows, n_features))
            for number in range(len(space.alternatives))
            for choice, prefix, model in final_learners(estimator, space, number)
        ]
        known = [branch for branch in found if branch.columns]
        self._boosters = [branch for branch in known if branch.is_booster]
        turns = zip_longest(*(branch.starts(estimator) for branch in known))
        self.starts = [start for start in chain(*turns) if start is not None]
        searched = {*np.flatnonzero(space.cell_widths < 1).tolist()}
        covered = {column for branch in self._boosters for column in branch.columns.values()}
        self.coverage = len(covered & searched) / max(len(searched), 1)
        if len(known) == len(found):
            self.n_random = max(branch.n_random for branch in known)

    def regret(self, points: Floats) -> Floats:
        """Each booster has columns of its own, so that nothing carries over between them."""
        blocks = [np.zeros((len(points), 1))]
        for branch in self._boosters:
            regret = branch.regret(points) * branch.holds(points)[:, None]
            blocks[0] += regret[:, :1]
            blocks.append(regret[:, 1:])
        return np.hstack(blocks)

    def log_work(self, points: Floats) -> Floats:
        logs = (branch.log_work(points) * branch.holds(points) for branch in self._boosters)
        return sum(logs, np.zeros(len(points)))

    def oddity(self, points: Floats, best: Floats) -> Floats:
        found = (branch.oddity(points, best) * branch.holds(points) for branch in self._boosters)
        return sum(found, np.zeros(len(points)))

    def most_slowdown(self, point: Floats, n_rounds: int) -> float:
        return max((b.most_slowdown(point, n_rounds) for b in self._holders(point)), default=1.0)

    def slowed(self, point: Floats, slowdown: float) -> tuple[Floats, float]:
        return next(self._holders(point)).slowed(point, slowdown)

    def _holders(self, point: Floats) -> Iterator[Branch]:
        return (branch for branch in self._boosters if branch.holds(point[None])[0])


def final_learners(estimator: Any, space: Space, number: int) -> Iterator[tuple[Floats, str, Any]]:
    """Each final learner of an alternative: the positions that choose it, its prefix and itself."""
    choice = np.full(len(space.columns), np.nan)
    choice[0] = space.dimensions[0].positions()[number]
    prefix, model = priors.final_learner(estimator)
    holders = [name for name in space.alternatives[number] if prefix.startswith(f"{name}__")]
    if not holders:
        yield choice, prefix, model
        return
    name = min(holders, key=len)
    column = space.columns_of[number][name]
    for position in space.dimensions[column].positions():
        inner, model = priors.final_learner(space.dimensions[column].value_at(position))
        choice[column] = position
        yield choice.copy(), f"{name}__{inner}", model


class Branch:
    """The part of a space in which one learner is tuned.

    Attributes
    ----------
    columns : dict
        The columns that the learner's prior knows, by its names for them.
    """

    def __init__(
        self, space: Space, choice: Floats, prefix: str, model: Any, shape: tuple[int, int]
    ) -> None:
        self._space, self._choice, self._shape = space, choice, shape
        self._all = space.columns_of[int(choice[0] * len(space.alternatives))]
        self._prior: Any = priors.prior_for(model)
        self.is_booster = isinstance(self._prior, priors.BoosterPrior)
        own = {n.removeprefix(prefix): c for n, c in self._all.items() if n.startswith(prefix)}
        canonical = {self._prior and self._prior.canonical(name): c for name, c in own.items()}
        self.columns = {name: column for name, column in canonical.items() if name}
        self._values = {name: _values(space.dimensions[c]) for name, c in self.columns.items()}
        n_unknown = sum(
            space.cell_widths[c] < 1 for c in {*self._all.values()} - {*self.columns.values()}
        )
        self.n_random = n_unknown + (0 if self.is_booster else N_RANDOM_WITHOUT_SURFACE)
        self._origin = self._origin_work = 0.0
        if self.is_booster and self.columns:
            # Alternatives are on equal terms at their best start.
            starts = np.array(self.starts(model))
            self._origin = self.regret(starts)[:, 0].min()
            self._origin_work = self.log_work(starts).mean()

    def holds(self, points: Floats) -> Mask:
        return members(self._choice, points)

    def starts(self, estimator: Any) -> list[Floats]:
        """What a start does not mention keeps the estimator's own value, or else is mid-range."""
        space, own = self._space, estimator.get_params()
        points: list[Floats] = []
        for start in self._prior.starts(*self._shape):
            if self.is_booster:
                start = self._fit_to_rounds(start)
            values = {column: own.get(name) for name, column in self._all.items()}
            values |= {c: start[name] for name, c in self.columns.items() if name in start}
            cube = np.full(len(space.columns), 0.5)
            for column, value in values.items():
                cube[column] = _nearest(space.dimensions[column], value)
            point = space.snap(np.where(np.isnan(self._choice), cube, self._choice)[None])[0]
            if all(
                np.sqrt(np.nansum((point - other) ** 2)) > SAME_START * self.is_booster
                for other in points
            ):
                points.append(point)
        return points

    def _fit_to_rounds(self, start: Mapping[str, Any]) -> dict[str, Any]:
        """Where a start cannot have the rounds that it needs, its rate makes up for that."""
        name, rate = self._prior.rounds, start["learning_rate"]
        needed = max(start[name], 1)
        if name in self._values:
            dimension = self._space.dimensions[self.columns[name]]
            span = dimension.span if isinstance(dimension, Ladder) else dimension
            rounds = np.clip(needed, *(span.bounds or (needed, needed)))
        else:
            own = self._prior.own_rounds
            rounds = min(needed, own) if self._prior.stops_early else own
        return {**start, name: rounds, "learning_rate": rate * needed / rounds}

    def regret(self, points: Floats) -> Floats:
        settings, rounds, best = self._rounds(points)
        regret: Floats = self._prior.regret(settings, *self._shape)
        misfit = np.where(rounds < best, UNDERFIT, OVERFIT) * (rounds - best) ** 2
        regret[:, 0] += np.arcsinh(misfit) - self._origin
        return regret

    def log_work(self, points: Floats) -> Floats:
        settings, rounds, _ = self._rounds(points)
        return np.asarray(rounds + self._prior.log_cost(settings, *self._shape) - self._origin_work)

    def oddity(self, points: Floats, best: Floats) -> Floats:
        own_best = self._settings(best[None]) if self.holds(best[None])[0] else {}
        return np.asarray(
            np.zeros(len(points)) + self._prior.oddity(self._settings(points), own_best)
        )

    def most_slowdown(self, point: Floats, n_rounds: int) -> float:
        settings, prior = self._settings(point[None]), self._prior
        if np.isnan(rate := settings.get("learning_rate", [np.nan])[0]):
            return 1.0
        lowest = max(np.nanmin(self._values["learning_rate"]), LOWEST_SLOWED_RATE)
        most_rounds = settings.get(prior.rounds, [prior.own_rounds])[0]
        return float(np.fmin(rate / lowest, most_rounds / n_rounds))

    def slowed(self, point: Floats, slowdown: float) -> tuple[Floats, float]:
        column, moved = self.columns["learning_rate"], np.nan_to_num(point, nan=0.5)
        rate = self._settings(point[None])["learning_rate"][0]
        moved[column] = _nearest(self._space.dimensions[column], float(f"{rate / slowdown:.2g}"))
        moved = self._space.snap(moved[None])[0]
        lower = self._settings(moved[None])["learning_rate"][0]
        return moved, float(rate / lower) if lower > 0 else np.inf

    def _settings(self, points: Floats) -> dict[str, Floats]:
        return {n: np.interp(points[:, c], GRID, self._values[n]) for n, c in self.columns.items()}

    def _rounds(self, points: Floats) -> tuple[dict[str, Floats], Floats, Floats]:
        """The settings, the logs of the rounds that they get, and of those that would be best."""
        prior, name, settings = self._prior, self._prior.rounds, self._settings(points)
        best = prior.log_rounds(settings, *self._shape)
        given = np.nan_to_num(
            settings.get(name, np.full(len(points), np.nan)), nan=self._prior.own_rounds
        )
        rounds = np.log(np.maximum(given, 1))
        has_ladder = name in self.columns and isinstance(
            self._space.dimensions[self.columns[name]], Ladder
        )
        return (
            settings,
            np.minimum(rounds, best) if has_ladder or self._prior.stops_early else rounds,
            best,
        )


def _values(dimension: Dimension) -> Floats:
    """A dimension's values along `GRID`; NaN for any that is not a number."""
    if isinstance(dimension, Ladder):
        return np.full(len(GRID), float(dimension.rounds[-1]))
    return np.array([v if is_number(v) else np.nan for v in map(dimension.value_at, GRID)], float)


def _nearest(dimension: Dimension, value: Any) -> float:
    """The position of `value`, or of the nearest number; the middle if there is none."""
    if not np.isnan(position := dimension.position(value)):
        return position
    distances = np.abs(_values(dimension) - value) if is_number(value) else np.full(1, np.nan)
    return 0.5 if np.isnan(distances).all() else float(GRID[np.nanargmin(distances)])
