"""Turn requests into fits: find which share a prefix, and which share a whole model."""

from collections import Counter
from collections.abc import Hashable, Iterable, Set
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any, NamedTuple

from sklearn import get_config

from skhpo._evaluation.curves.planning import BoosterStep, innermost
from skhpo._evaluation.jobs import Continuation, Problem, Request, Rounds, Split
from skhpo._evaluation.sharing.growth import Growth, find_growth
from skhpo._evaluation.sharing.parts import Part, find_parts
from skhpo._evaluation.sharing.steps import Step, decompose
from skhpo._results.outcome import Job


class Member(NamedTuple):
    """A job that a fit answers."""

    job: Job
    params: dict[str, Any]
    size: int


class Link(NamedTuple):
    """A step, with its tree of parts where those can be shared.

    If candidates that differ in the step may have parts in common, a link that `opens` comes
    first. It leaves the rows as they are and adds a memo, so that these candidates share a stage.
    """

    step: Step
    parts: Part | None = None
    telling: Set[str] = frozenset()  # a part on which all of these bear is of no use to others
    opens: bool = False


@dataclass(slots=True, eq=False)
class Fit:
    """One fit of a final estimator on one split, and the jobs that it answers, largest first."""

    split: int
    steps: tuple[Step, ...]
    nodes: tuple[int, ...]  # name the stage after each link, on this split
    lasting: frozenset[int]  # nodes that later rounds are likely to need
    model: int  # the same for fits that differ only in split and size
    growth: Growth | None
    members: list[Member] = field(default_factory=list)
    waypoints: tuple[int, ...] = ()  # sizes at which an inexact model is resumed
    checkpoint: Any = None
    keeps_checkpoint: bool = False
    rounds: Rounds | None = None
    booster: BoosterStep | None = None  # where `rounds` can be answered by a curve
    links: tuple[Link, ...] = ()  # all that comes before the last step
    finals: dict[Job, Link] = field(default_factory=dict)  # each member's last step

    def alone(self) -> list[Fit]:
        """One fit for each job."""
        return [
            replace(self, members=[member], steps=(*self.steps[:-1], self.finals[member.job].step))
            for member in self.members
        ]


class Recipe(NamedTuple):
    """What is the same for a row on all splits."""

    steps: tuple[Step, ...]
    prefixes: tuple[int, ...]
    model: int
    growth: Growth | None
    params: dict[str, Any]  # as they are fitted
    booster: BoosterStep | None
    links: tuple[Link, ...]
    final: Link
    order: tuple[float, ...]  # among the members of a fit


class Planner:
    """Plans the rounds of one search. Equal prefixes and models get equal numbers throughout."""

    def __init__(
        self, problem: Problem, continuation: Continuation | None, *, many_rounds: bool
    ) -> None:
        self.problem = problem
        self.continuation = continuation
        self.many_rounds = many_rounds
        self.splits: dict[int, Split] = {}
        self._numbers: dict[Hashable, int] = {}
        self._counter = count()
        self._recipes: dict[Hashable, Recipe] = {}
        self._rows_with_prefix: Counter[int] = Counter()

    def plan(self, requests: list[Request]) -> list[Fit]:
        """Fits in the order of the requests, but with those that share a prefix side by side."""
        recipes = [self.recipe(request) for request in requests]
        fits: dict[Hashable, Fit] = {}
        prefixes, orders = {}, {}
        for request, recipe in zip(requests, recipes, strict=True):
            split = self._number(request.split)
            self.splits[split] = request.split
            growth = recipe.growth
            stands_alone = growth.resumes if growth else recipe.final.parts is None
            key = request.job if stands_alone else (recipe.model, split)
            if key not in fits:
                fit = fits[key] = self._fit(request, recipe, split)
                prefixes[fit] = recipe.prefixes
            fits[key].members.append(
                Member(request.job, recipe.params, growth.size if growth else 1)
            )
            fits[key].finals[request.job], orders[request.job] = recipe.final, recipe.order
        for fit in fits.values():
            fit.members.sort(key=lambda member: orders[member.job])
        return sorted(fits.values(), key=prefixes.__getitem__)

    def recipe(self, request: Request) -> Recipe:
        rounds = request.rounds
        key = request.job.row, request.sharing, rounds and (rounds.parameter, rounds.ladder[-1])
        if key not in self._recipes:
            self._recipes[key] = self._recipe(request.params, rounds, request.sharing)
        return self._recipes[key]

    def rounds_parameter(self, params: dict[str, Any]) -> str | None:
        """The full name of the parameter that counts rounds, if this candidate can give a curve."""
        booster = self._booster(params)
        return booster.parameter if booster and booster.gives_curve else None

    def own_early_stopping(self, params: dict[str, Any]) -> tuple[str, int] | None:
        """That name and its value, if the learner is to stop early but gets no rows to stop on."""
        booster = self._booster(params)
        return (booster.parameter, booster.n_rounds) if booster and booster.own_patience else None

    def without_early_stopping(self, params: dict[str, Any]) -> dict[str, Any]:
        """The parameters with which such a learner trains all of its rounds."""
        booster = self._booster(params)
        return params | booster.changes if booster else params

    def waypoints(self, request: Request) -> tuple[int, ...] | None:
        """The sizes at which the model is resumed, or None where it equals a plain fit."""
        growth = self.recipe(request).growth
        return request.earlier_sizes if growth and not growth.exact else None

    def _booster(self, params: dict[str, Any]) -> BoosterStep | None:
        final = innermost(decompose(self.problem.estimator, params)[-1])
        return BoosterStep.of(final, self._final_arguments(final))

    def _recipe(self, params: dict[str, Any], rounds: Rounds | None, sharing: str) -> Recipe:
        booster = growth = None
        if rounds:
            params = params | {rounds.parameter: rounds.ladder[-1]}
            if booster := self._booster(params):
                params |= booster.changes
                if not (booster.gives_curve and booster.parameter == rounds.parameter):
                    booster = None
        steps = decompose(self.problem.estimator, params, self.problem.fit_params)
        shares = sharing != "never"
        links = []
        for step in steps[:-1]:
            links += _links(step, find_parts(step) if shares else None, set(step.params))
        parts = None
        if shares and not rounds:
            growth = find_growth(steps[-1], self._final_arguments(steps[-1]), self.continuation)
            if not growth:
                parts = find_parts(steps[-1], is_final=True, paths=sharing == "always")
        *opening, final = _links(steps[-1], parts, parts.bearing if parts else set())
        links += opening
        prefixes = [-1 if shares else next(self._counter)]
        for step, *_, opens in links:
            key = (step.path, id(step.template), "memo") if opens else step.key()
            prefixes.append(self._number((prefixes[-1], key)))
        self._rows_with_prefix.update(prefixes)
        bearing = (
            parts.bearing if parts else final.step.params.keys() - {growth and growth.parameter}
        )
        model = self._number(("model", prefixes[-1], bool(parts), final.step.key(bearing)))
        order = parts.order() if parts else (-growth.size,) if growth else ()
        return Recipe(
            steps, tuple(prefixes[1:]), model, growth, params, booster, tuple(links), final, order
        )

    def _fit(self, request: Request, recipe: Recipe, split: int) -> Fit:
        nodes = tuple(self._number((split, prefix)) for prefix in recipe.prefixes)
        lasting = frozenset(nodes[depth - 1] for depth in self._lasting_depths(recipe) if depth)
        fit = Fit(split, recipe.steps, nodes, lasting, recipe.model, recipe.growth)
        fit.rounds, fit.booster = request.rounds, recipe.booster
        fit.links = recipe.links
        if recipe.growth and recipe.growth.resumes:
            fit.waypoints = self.waypoints(request) or ()
            fit.keeps_checkpoint = request.may_continue
        return fit

    def _lasting_depths(self, recipe: Recipe) -> Iterable[int]:
        """The length of the prefix that is not tuned, and of the one that other rows share."""
        if not self.many_rounds or not recipe.prefixes:
            return ()
        tuned = [
            step.replaced or (bool(step.params) and not opens) for step, *_, opens in recipe.links
        ]
        shared = sum(self._rows_with_prefix[prefix] > 1 for prefix in recipe.prefixes)
        return [*tuned, True].index(True), shared

    def _final_arguments(self, final: Step) -> list[str]:
        """The names of the arguments that may reach the final step's `fit`."""
        prefix = "" if get_config()["enable_metadata_routing"] else final.prefix
        return [n.removeprefix(prefix) for n in self.problem.fit_params if n.startswith(prefix)]

    def _number(self, key: Hashable) -> int:
        number = self._numbers.get(key)
        if number is None:
            number = self._numbers[key] = next(self._counter)
        return number


def _links(step: Step, parts: Part | None, telling: Set[str]) -> list[Link]:
    """The links of a step whose fits are told apart by the parameters in `telling`."""
    opens = parts is not None and any(leaf.bearing != telling for leaf in parts.leaves())
    return [Link(step, opens=True)] * opens + [Link(step, parts, telling)]
