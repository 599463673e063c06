"""Train the steps of a candidate on a set of rows: a fold's, or all of them for the refit."""

import re
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, wraps
from numbers import Number
from typing import Any

from skhpo._arrays import Indices
from skhpo._evaluation.arguments import arguments_for, take, take_features
from skhpo._evaluation.interrupts import interruptible
from skhpo._evaluation.jobs import Problem, Request
from skhpo._evaluation.seeding import global_seed, set_seeds
from skhpo._evaluation.sharing.growth import Growth
from skhpo._evaluation.sharing.planning import Planner
from skhpo._evaluation.sharing.steps import Step, fit_transform, route_arguments, with_steps
from skhpo._learners import SET_FOR_FOLDS, learner_of, parts_of


def _unseeded_if_refused(method: Callable[..., Any]) -> Callable[..., Any]:
    """Try again without our seeds, which a step such as `TargetEncoder(shuffle=False)` refuses."""

    @wraps(method)
    def attempt(trainer: "Trainer", *arguments: Any) -> Any:
        try:
            return method(trainer, *arguments)
        except Exception as error:
            if trainer.seed is None or not re.search("random_state|seed", str(error)):
                raise
        return method(replace(trainer, seed=None), *arguments)

    return attempt


@dataclass(frozen=True)
class Trainer:
    """Builds and fits the steps of one candidate, on one set of rows."""

    problem: Problem
    params: dict[str, Any]
    rows: Indices | None  # None for all
    seed: int | None  # None leaves the learners' seeds alone
    overrides_seeds: bool = False
    varies_seeds: bool = False
    n_threads: int | None = None  # for boosters; None leaves them alone
    is_fold: bool = False
    templates: dict[Hashable, Any] = field(default_factory=dict)  # seeded, for reuse by others

    @_unseeded_if_refused
    def transformer(self, recipe: Step, X: Any, y: Any) -> tuple[Any, Any]:
        """A fitted step, and what it makes of the training rows."""
        step = self.build(recipe)
        return step, fit_transform(step, X, y, self.arguments(recipe))

    @_unseeded_if_refused
    def final(
        self, recipe: Step, X: Any, y: Any, prepare: Callable[[Any], None] | None = None
    ) -> Any:
        """The last step, by its own `fit`. `prepare` gets it first."""
        model = self.build(recipe)
        if prepare:
            prepare(model)
        data = (X,) if y is None and not recipe.path else (X, y)
        model.fit(*data, **self.arguments(recipe).get("fit", {}))
        return model

    def grow(
        self, recipe: Step, X: Any, y: Any, growth: Growth, sizes: tuple[int, ...], model: Any
    ) -> Any:
        """Take `model` (None to start one) through each of `sizes` that it has not reached."""
        learner, arguments = growth.learner, self.arguments(recipe).get("fit", {})
        for size in sizes:
            if model is None or size > getattr(model, growth.parameter):
                fresh = self.build(recipe.having({growth.parameter: size}))
                data = fresh, X, y, arguments
                model = learner.start(*data) if model is None else learner.resume(model, *data)
        return model

    def build(self, step: Step) -> Any:
        """Seeding costs as much as cloning, so the template is seeded once where that will do."""
        if any(map(_bears_on_seeding, step.params, step.params.values())):
            return self._build_seeded(step)
        key = id(step.template), step.path, self.seed, self.overrides_seeds, self.varies_seeds
        if key not in self.templates:
            self.templates[key] = self._build_seeded(replace(step, params={}))
        return replace(step, template=self.templates[key]).build()

    def arguments(self, step: Step) -> Mapping[str, dict[str, Any]]:
        """The arguments of `fit` that reach a step, by the step's method."""
        if not self.problem.fit_params:
            return {}
        arguments = arguments_for(self.problem.fit_params, self.problem.n_rows, self.rows)
        return route_arguments(self.whole if step.path else None, arguments, step.path)

    @cached_property
    def whole(self) -> Any:
        """The whole candidate, unfitted."""
        return Step((), self.problem.estimator, self.params).build()

    def _build_seeded(self, step: Step) -> Any:
        estimator = step.build()
        params = estimator.get_params()
        if self.seed is not None:
            options = {"override": self.overrides_seeds, "vary": self.varies_seeds}
            set_seeds(estimator, params, self.seed, step.prefix, **options)
        if self.is_fold:
            for part in parts_of(estimator, params).values():
                if settings := learner_of(part).fold_settings(part, self.n_threads):
                    part.set_params(**settings)
        return estimator


def refit(
    planner: Planner, X: Any, request: Request, seed: int | None, rows: Indices | None = None
) -> Any:
    """Fit the request's candidate on all rows, or on `rows`, as it was trained on the splits."""
    params = planner.without_early_stopping(request.params)
    trainer = Trainer(planner.problem, params, rows, seed)
    whole = Step((), planner.problem.estimator, params)
    X, y = take_features(whole, X, rows, rows), take(planner.problem.y, rows)
    waypoints = planner.waypoints(request)
    steps, _, _, growth, *_ = planner.recipe(request)
    with interruptible(), global_seed(seed):
        if waypoints is None or growth is None:
            return trainer.final(whole, X, y)  # a pipeline's own `fit` makes use of its `memory`
        fitted = {}
        for step in steps[:-1]:
            fitted[step.path], X = trainer.transformer(step, X, y)
        sizes = *waypoints, growth.size
        fitted[steps[-1].path] = trainer.grow(steps[-1], X, y, growth, sizes, None)
    return with_steps(trainer.whole, fitted)


def _bears_on_seeding(name: str, value: Any) -> bool:
    is_plain = value is None or isinstance(value, str | Number)
    return not is_plain or name.endswith(SET_FOR_FOLDS)
