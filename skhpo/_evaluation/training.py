"""Train the steps of a candidate on a set of rows: a fold's, or all of them for the refit."""

import re
from collections.abc import Callable, Hashable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property, wraps
from numbers import Number
from typing import Any

from sklearn.base import BaseEstimator

from skhpo._arrays import Indices
from skhpo._evaluation.arguments import arguments_for, take, take_features
from skhpo._evaluation.interrupts import interruptible
from skhpo._evaluation.jobs import Problem, Request
from skhpo._evaluation.seeding import global_seed, set_seeds
from skhpo._evaluation.sharing.growth import Growth
from skhpo._evaluation.sharing.planning import Planner
from skhpo._evaluation.sharing.stand_ins import StandIns
from skhpo._evaluation.sharing.steps import Step, fit_transform, route_arguments, with_steps
from skhpo._learners import SET_FOR_FOLDS, learner_of, parts_of
from skhpo._learners.base import class_name, shallow_copy


def _unseeded_if_refused(method: Callable[..., Any]) -> Callable[..., Any]:
    """Try again without our seeds, which a step may refuse as `KFold(shuffle=False)` does."""

    @wraps(method)
    def attempt(trainer: Trainer, *arguments: Any) -> Any:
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
    def transformer(
        self, recipe: Step, X: Any, y: Any, stand_ins: StandIns | None = None
    ) -> tuple[Any, Any, Any]:
        """A fitted step, and what it makes of the training rows and their `y`."""
        step, arguments = self.build(recipe), self.arguments(recipe)
        with self._served(step, stand_ins):
            return step, *fit_transform(step, X, y, arguments, resamples=recipe.resamples)

    @_unseeded_if_refused
    def final(
        self,
        recipe: Step,
        X: Any,
        y: Any,
        prepare: Callable[[Any], None] | None = None,
        stand_ins: StandIns | None = None,
    ) -> Any:
        """The last step, by its own `fit`. `prepare` gets it first."""
        model = self.build(recipe)
        if prepare:
            prepare(model)
        data = (X,) if y is None and not recipe.path else (X, y)
        with self._served(model, stand_ins):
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
        if any(map(_bears_on_seeding, step.params, step.params.values(), strict=True)):
            return self._build_seeded(step)
        key = id(step.template), step.path, self.seed, self.overrides_seeds, self.varies_seeds
        if key not in self.templates:
            template = self._build_seeded(replace(step, params={}))
            self.templates[key] = template, _plain_parameters(template)
        template, plain = self.templates[key]
        if plain and plain.issuperset(step.params):  # many times quicker than `clone`
            return shallow_copy(template, **step.params)
        return replace(step, template=template).build()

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

    def _served(self, estimator: Any, stand_ins: StandIns | None) -> AbstractContextManager[None]:
        """A second attempt, without seeds, has no parts in common with any other fit."""
        return (
            stand_ins.serving(estimator) if stand_ins and self.seed is not None else nullcontext()
        )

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
            fitted[step.path], X, y = trainer.transformer(step, X, y)
        sizes = *waypoints, growth.size
        fitted[steps[-1].path] = trainer.grow(steps[-1], X, y, growth, sizes, None)
    return with_steps(trainer.whole, fitted)


def _bears_on_seeding(name: str, value: Any) -> bool:
    return not _is_plain(value) or name.endswith(SET_FOR_FOLDS)


def _is_plain(value: Any) -> bool:
    return value is None or isinstance(value, str | Number)


def _plain_parameters(template: Any) -> frozenset[str]:
    """The parameters of a scikit-learn estimator that holds only numbers and words; else none."""
    kind = type(template)
    is_usual = class_name(kind)[0] == "sklearn" and kind.set_params is BaseEstimator.set_params
    is_plain = is_usual and all(map(_is_plain, vars(template).values()))
    return frozenset(template.get_params() if is_plain else ())
