"""See a candidate as a chain of steps, each with the parameters that are its own."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline

from skhpo._sklearn import has_callbacks, route_pipeline_arguments
from skhpo._space.identity import strict_identity

Path = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Step:
    """An unfitted estimator, where it sits in the pipeline, and what the candidate sets on it."""

    path: Path
    template: Any
    params: dict[str, Any]
    replaced: bool = False

    @property
    def prefix(self) -> str:
        """What precedes this step's parameters in their full names."""
        return "".join(f"{name}__" for name in self.path)

    def key(self, without: str | None = None) -> Hashable:
        """Equal for steps that are configured alike, apart from the parameter `without`."""
        params = sorted(item for item in self.params if item != without)
        return self.path, id(self.template), *((n, strict_identity(self.params[n])) for n in params)

    def having(self, params: dict[str, Any]) -> "Step":
        return replace(self, params=self.params | params)

    def build(self) -> Any:
        estimator = clone(self.template)
        if self.params:  # some estimators refuse an empty call, and some return nothing
            estimator.set_params(**clone(self.params, safe=False))
        return estimator


def decompose(estimator: Any, params: dict[str, Any]) -> tuple[Step, ...]:
    """The steps to fit, in order, with nested pipelines laid flat. Anything else is one step."""
    return tuple(_flatten(Step((), estimator, params)))


def _flatten(whole: Step) -> Iterator[Step]:
    parts = _parts(whole)
    if parts is None:
        yield whole
    else:
        for part in parts:
            yield from _flatten(part)


def _parts(whole: Step) -> list[Step] | None:
    """The steps of a pipeline, or None where only its own `fit` knows what to do."""
    pipeline = whole.template
    if type(pipeline) is not Pipeline or pipeline.verbose or pipeline.transform_input:
        return None
    if has_callbacks(pipeline):
        return None
    nested: dict[str, dict[str, Any]] = {name: {} for name, _ in pipeline.steps}
    if len(nested) != len(pipeline.steps):
        return None
    for full_name, value in whole.params.items():
        name, _, rest = full_name.partition("__")
        if name not in nested:
            return None
        if rest:
            nested[name][rest] = value
    parts = []
    for name, original in pipeline.steps:
        template = whole.params.get(name, original)
        if template is None or (isinstance(template, str) and template == "passthrough"):
            if nested[name] or name == pipeline.steps[-1][0]:
                return None
        elif hasattr(template, "get_params"):
            replaced = whole.replaced or name in whole.params
            parts.append(Step((*whole.path, name), template, nested[name], replaced))
        else:
            return None
    return parts or None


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


def fit_transform(step: Any, X: Any, y: Any, arguments: Mapping[str, dict[str, Any]]) -> Any:
    """Fit a step as `Pipeline` does: `fit_transform` may differ from `fit` and `transform`."""
    if hasattr(step, "fit_transform"):
        return step.fit_transform(X, y, **arguments.get("fit_transform", {}))
    return step.fit(X, y, **arguments.get("fit", {})).transform(X, **arguments.get("transform", {}))
