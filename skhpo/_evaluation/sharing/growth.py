"""Whether a candidate's fit can be cut down or continued, for grids and Hyperband alike."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from numbers import Integral
from typing import Any

from skhpo._evaluation.jobs import Continuation
from skhpo._evaluation.sharing.steps import Step
from skhpo._learners import Learner, exact_learner_of
from skhpo._learners.scikit_learn.incremental import Incremental
from skhpo._space.identity import identity


@dataclass(frozen=True, slots=True)
class Growth:
    """How one configured learner's fit may be reused."""

    learner: Learner
    parameter: str  # the one that counts members, without the step's prefix
    size: int
    resumes: bool = False
    exact: bool = True  # an inexact model depends on each size at which it was resumed


def find_growth(
    step: Step, argument_names: Collection[str], continuation: Continuation | None
) -> Growth | None:
    """What is known about the final `step`, fitted with the named arguments; None if nothing."""
    kind: Any = type(step.template)
    learner = exact_learner_of(step.template)
    if learner is None:
        return _incremental_growth(step, continuation)
    params = step.template.get_params(deep=False) | step.params
    defaults = _defaults(kind)
    changed = {
        name.partition("__")[0]: value
        for name, value in params.items()
        if name not in defaults or identity(value) != identity(defaults[name])
    }
    parameter = learner.size_parameter(params)
    size = params.get(parameter)
    if not (
        _is_count(size)
        and isinstance(params.get("random_state"), Integral | None)  # None gets an integer
        and learner.is_safe(changed)
        and learner.safe_arguments.issuperset(argument_names)
    ):
        return None
    if continuation and continuation.parameter == step.prefix + parameter:
        if learner.resumes_exactly(changed):
            return Growth(learner, parameter, size, resumes=True)
        if continuation.always and learner.resumes(changed):
            return Growth(learner, parameter, size, resumes=True, exact=False)
    return Growth(learner, parameter, size)


def _incremental_growth(step: Step, continuation: Continuation | None) -> Growth | None:
    if not (continuation and continuation.always):
        return None
    name = continuation.parameter.removeprefix(step.prefix)
    if name not in step.params or not Incremental.applies(step.build(), name):
        return None
    return Growth(Incremental(name), name, step.params[name], resumes=True, exact=False)


def _is_count(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) > 0


@cache
def _defaults(kind: type) -> dict[str, Any]:
    return dict(kind().get_params(deep=False))
