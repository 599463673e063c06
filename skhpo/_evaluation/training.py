"""Train a final estimator: afresh, or onward from a checkpoint."""

from collections.abc import Callable
from typing import Any

from skhpo._evaluation.arguments import arguments_for
from skhpo._evaluation.families import Growth
from skhpo._evaluation.jobs import Request
from skhpo._evaluation.seeding import set_seeds
from skhpo._evaluation.sharing.planning import Planner
from skhpo._evaluation.sharing.steps import (
    Step,
    fit_transform,
    route_arguments,
    step_at,
    with_steps,
)


def plain_fit(model: Any, X: Any, y: Any, arguments: dict[str, Any], *, in_pipeline: bool) -> Any:
    model.fit(*((X,) if y is None and not in_pipeline else (X, y)), **arguments)
    return model


def grow(
    growth: Growth,
    build: Callable[[int], Any],
    model: Any,
    sizes: tuple[int, ...],
    data: tuple[Any, Any, dict[str, Any]],
) -> Any:
    """Take `model` (None to start one) through each of `sizes` that it has not reached."""
    family = growth.family
    for size in sizes:
        if model is None:
            model = family.start(build(size), *data)
        elif size > getattr(model, family.size):
            model = family.resume(model, build(size), *data)
    return model


def refit(planner: Planner, X: Any, request: Request, seed: int | None) -> Any:
    """Fit the request's candidate on all rows, the way it was trained on the splits."""
    problem = planner.problem
    whole = Step((), problem.estimator, request.params).build()
    if seed is not None:
        set_seeds(whole, whole.get_params(), seed)
    arguments = arguments_for(problem.fit_params, problem.n_rows, None)
    waypoints = planner.waypoints(request)
    steps, _, _, growth = planner.recipe(request)
    if waypoints is None or growth is None:
        return plain_fit(whole, X, problem.y, arguments, in_pipeline=False)
    for step in steps[:-1]:
        routed = route_arguments(whole, arguments, step.path)
        X = fit_transform(step_at(whole, step.path), X, problem.y, routed)
    path = steps[-1].path
    final = step_at(whole, path)
    model = grow(
        growth,
        lambda size: Step(path, final, {growth.family.size: size}).build(),
        None,
        (*waypoints, growth.size),
        (X, problem.y, route_arguments(whole, arguments, path).get("fit", {})),
    )
    return with_steps(whole, {path: model})
