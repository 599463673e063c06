"""The allow-list of learners whose fits can be reused, for grids and for Hyperband alike."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from numbers import Integral
from typing import Any

from skhpo._evaluation.families import boosters, ensembles, neighbors
from skhpo._evaluation.families.base import Family
from skhpo._evaluation.families.incremental import Incremental
from skhpo._evaluation.jobs import Continuation
from skhpo._evaluation.sharing.steps import Step
from skhpo._space.identity import identity

__all__ = ["Family", "Growth", "find_growth"]

# By package and exact class: a subclass may behave differently from its parent.
_FAMILIES: dict[tuple[str, str], Family] = {
    (package, stem + task): family
    for package, stem, family in [
        ("sklearn", "RandomForest", ensembles.Forest()),
        ("sklearn", "ExtraTrees", ensembles.Forest()),
        ("sklearn", "Bagging", ensembles.Bagging()),
        ("sklearn", "AdaBoost", ensembles.AdaBoost()),
        ("sklearn", "GradientBoosting", ensembles.GradientBoosting()),
        ("sklearn", "HistGradientBoosting", ensembles.HistogramBoosting()),
        ("sklearn", "KNeighbors", neighbors.Neighbors()),
        ("lightgbm", "LGBM", boosters.LightGBM()),
        ("xgboost", "XGB", boosters.XGBoost()),
    ]
    for task in ("Classifier", "Regressor")
}


@dataclass(frozen=True, slots=True)
class Growth:
    """How one configured learner's fit may be reused."""

    family: Family
    size: int
    resumes: bool = False
    exact: bool = True  # an inexact model depends on each size at which it was resumed


def find_growth(
    step: Step, argument_names: Collection[str], continuation: Continuation | None
) -> Growth | None:
    """What is known about the final `step`, fitted with the named arguments; None if nothing."""
    kind: Any = type(step.template)
    family = _FAMILIES.get((kind.__module__.partition(".")[0], kind.__name__))
    if family is None:
        return _incremental_growth(step, continuation)
    params = step.template.get_params(deep=False) | step.params
    defaults = _defaults(kind)
    changed = {
        name.partition("__")[0]: value
        for name, value in params.items()
        if name not in defaults or identity(value) != identity(defaults[name])
    }
    size = params[family.size]
    if not (
        _is_count(size)
        and isinstance(params.get("random_state"), Integral | None)  # None gets an integer
        and family.is_safe(changed)
        and family.safe_arguments.issuperset(argument_names)
    ):
        return None
    if continuation and continuation.parameter == step.prefix + family.size:
        if family.resumes_exactly(changed):
            return Growth(family, size, resumes=True)
        if continuation.always and family.resumes(changed):
            return Growth(family, size, resumes=True, exact=False)
    return Growth(family, size)


def _incremental_growth(step: Step, continuation: Continuation | None) -> Growth | None:
    if not (continuation and continuation.always):
        return None
    name = continuation.parameter.removeprefix(step.prefix)
    if name not in step.params or not Incremental.applies(step.build(), name):
        return None
    return Growth(Incremental(name), step.params[name], resumes=True, exact=False)


def _is_count(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) > 0


@cache
def _defaults(kind: type) -> dict[str, Any]:
    return dict(kind().get_params(deep=False))
