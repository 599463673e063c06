"""See a candidate as a chain of steps, each with the parameters that are its own."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline

from skhpo._learners.wrappers import RESAMPLING_PIPELINE, TRANSFORMED_ARGUMENT, Wrapper, wrapper_of
from skhpo._sklearn import route_pipeline_arguments
from skhpo._space.identity import strict_identity

Path = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Step:
    """An unfitted estimator, where it sits in the pipeline, and what the candidate sets on it."""

    path: Path
    template: Any
    params: dict[str, Any]
    replaced: bool = False
    resamples: bool = False  # it changes the training rows and their `y`, and no other rows

    @property
    def prefix(self) -> str:
        """What precedes this step's parameters in their full names."""
        return "".join(f"{name}__" for name in self.path)

    def key(self, only: Iterable[str] | None = None) -> Hashable:
        """Equal for steps that are configured alike, in all parameters or in `only` some."""
        params = sorted(self.params if only is None else only)
        return self.path, id(self.template), *((n, strict_identity(self.params[n])) for n in params)

    def having(self, params: dict[str, Any]) -> Step:
        return replace(self, params=self.params | params)

    def build(self) -> Any:
        estimator = clone(self.template)
        if self.params:  # some estimators refuse an empty call, and some return nothing
            estimator.set_params(**clone(self.params, safe=False))
        return estimator


def decompose(
    estimator: Any, params: dict[str, Any], arguments: dict[str, Any] | None = None
) -> tuple[Step, ...]:
    """The steps to fit, in order, with nested pipelines laid flat. Anything else is one step.

    So is a pipeline that would transform one of the `arguments` of `fit`.
    """
    whole = Step((), estimator, params)
    steps = tuple(_flatten(whole, is_last=True))
    return (whole,) if arguments and steps[1:] and _transforms(whole, steps, arguments) else steps


def _transforms(whole: Step, steps: tuple[Step, ...], arguments: dict[str, Any]) -> bool:
    try:
        estimator = whole.build()
        routed = [route_arguments(estimator, arguments, step.path) for step in steps[1:]]
    except Exception:  # the fit will report it
        return False
    return any(TRANSFORMED_ARGUMENT in given for each in routed for given in each.values())


def children(whole: Step, wrapper: Wrapper) -> dict[str, Step] | None:
    """The estimators that a wrapper fits, by name; None where only its own `fit` can tell."""
    listed = wrapper.parts(whole.template)
    nested: dict[str, dict[str, Any]] = {name: {} for name, _ in listed}
    if len(nested) != len(listed):
        return None
    for full_name, value in whole.params.items():
        name, _, rest = full_name.partition("__")
        if name not in nested:
            if wrapper.chained or name in (wrapper.listed, "verbose"):
                return None
        elif rest:
            nested[name][rest] = value
    found = {}
    for name, original in listed:
        template = whole.params.get(name, original)
        if hasattr(template, "get_params") and not isinstance(template, type):
            replaced = whole.replaced or name in whole.params
            found[name] = Step((*whole.path, name), template, nested[name], replaced)
        elif nested[name] or not _is_left_out(template, wrapper):
            return None
    return found


def _is_left_out(template: Any, wrapper: Wrapper) -> bool:
    words = ("passthrough",) if wrapper.chained else ("passthrough", "drop")
    return template is None or (isinstance(template, str) and template in words)


def _flatten(whole: Step, *, is_last: bool) -> Iterator[Step]:
    steps = _pipeline_steps(whole, is_last=is_last)
    if steps is None:
        yield whole
    else:
        for step in steps:
            yield from _flatten(step, is_last=is_last and step is steps[-1])


def _pipeline_steps(whole: Step, *, is_last: bool) -> list[Step] | None:
    """The steps of a pipeline, or None where only its own `fit` knows what to do."""
    wrapper = wrapper_of(whole.template)
    found = children(whole, wrapper) if wrapper and wrapper.chained else None
    if not found or whole.template.steps[-1][0] not in found:
        return None
    *steps, last = found.values()
    if wrapper is RESAMPLING_PIPELINE:
        steps = [replace(s, resamples=hasattr(s.template, "fit_resample")) for s in steps]
        # Inside another pipeline, its resampled `y` goes no further. It refuses the other cases.
        if not is_last or any(
            isinstance(s.template, Pipeline) or s.resamples == hasattr(s.template, "transform")
            for s in steps
        ):
            return None
    return [*steps, last]


def step_at(estimator: Any, path: Path) -> Any:
    for name in path:
        estimator = estimator.named_steps[name]
    return estimator


def with_steps(estimator: Any, fitted: Mapping[Path, Any]) -> Any:
    """Put fitted steps in their places in `estimator`, and return the whole."""
    for path, step in fitted.items():
        if not path:
            return step
        pipeline = step_at(estimator, path[:-1])
        pipeline.steps = [(name, step if name == path[-1] else old) for name, old in pipeline.steps]
    return estimator


def route_arguments(
    estimator: Any, params: dict[str, Any], path: Path
) -> dict[str, dict[str, Any]]:
    """What `estimator.fit(**params)` would pass to the step at `path`, by the step's method."""
    method = "fit"
    by_method = {method: params}
    for name in path:
        by_method = route_pipeline_arguments(estimator, method, by_method.get(method, {}))[name]
        if name != estimator.steps[-1][0]:
            method = "fit_transform"
        estimator = estimator.named_steps[name]
    return by_method


def fit_transform(
    step: Any, X: Any, y: Any, arguments: Mapping[str, dict[str, Any]], *, resamples: bool
) -> tuple[Any, Any]:
    """Fit a step as `Pipeline` does: `fit_transform` may differ from `fit` and `transform`."""
    if resamples:
        X, y = step.fit_resample(X, y, **arguments.get("fit_resample", {}))
    elif hasattr(step, "fit_transform"):
        X = step.fit_transform(X, y, **arguments.get("fit_transform", {}))
    else:
        X = step.fit(X, y, **arguments.get("fit", {})).transform(
            X, **arguments.get("transform", {})
        )
    return X, y
