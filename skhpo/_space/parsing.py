"""From what a user wrote to dimensions, or to an error that shows what to write."""

from collections.abc import Callable, Mapping
from typing import Any

from skhpo._space.dimensions import Categorical, Dimension, Integer, Real, is_collection
from skhpo._space.distributions import from_distribution, is_distribution
from skhpo._space.identity import is_number
from skhpo._space.ladder import Ladder

Constraint = Callable[[dict[str, Any]], Any]
# The last item of scikit-optimize's (low, high, prior), and whether it means a log scale.
PRIORS = {"uniform": False, "log-uniform": True, "loguniform": True, "log_uniform": True}


def parse(space: Any, *, grid: bool) -> list[dict[str, Dimension]]:
    """The alternatives of a `param_distributions`, or of a `param_grid`."""
    option = "param_grid" if grid else "param_distributions"
    dicts = [space] if isinstance(space, Mapping) else space
    if not is_collection(dicts) or not all(isinstance(each, Mapping) for each in dicts):
        raise TypeError(
            f"{option} must be a dict from parameter names to their values, or a list of such "
            f"dicts, got {space!r}."
        )
    if not len(dicts):
        raise ValueError(f"{option} is empty: give at least one dict of parameters.")
    alternatives: list[dict[str, Dimension]] = [{} for _ in dicts]
    for alternative, written in zip(alternatives, dicts, strict=True):
        for name, values in written.items():
            if not isinstance(name, str):
                raise TypeError(f"The keys of {option} must be parameter names, got {name!r}.")
            try:
                alternative[name] = _dimension(values, grid)
            except (TypeError, ValueError) as error:
                kind = TypeError if isinstance(error, TypeError) else ValueError
                raise kind(f"Parameter {name!r} in {option}: {error}") from error
    return alternatives


def allows(constraint: Constraint | None, params: dict[str, Any]) -> bool:
    """Whether the user's constraint, if there is one, accepts a candidate."""
    if constraint is None:
        return True
    for name, value in params.items():
        if isinstance(value, Ladder):
            return any(allows(constraint, params | {name: n}) for n in value.rounds)
    try:
        return bool(constraint(dict(params)))
    except KeyError as error:
        error.add_note(
            f"The constraint was called with {params!r}. An inactive parameter is absent: "
            "read it with params.get(name)."
        )
        raise


def _dimension(values: Any, grid: bool) -> Dimension:
    if spelling := _foreign_spelling(values):
        advice = "list the values" if grid and spelling.startswith("Real") else f"write {spelling}"
        raise TypeError(
            f"{values!r} is another library's way to write skhpo's {spelling}: {advice}."
        )
    if grid and (isinstance(values, Real) or is_distribution(values)):
        raise TypeError(
            f"a grid needs a finite list of values, got {values!r}. List them, for example with "
            "numpy.geomspace, or search the range with GPBayesSearchCV."
        )
    if is_distribution(values):
        return from_distribution(values)
    if not grid and isinstance(values, tuple) and len(values) == 2 and all(map(is_number, values)):
        raise ValueError(
            f"the tuple {values!r} could be a range or two choices. Write "
            f"{_range_spelling(*sorted(values))} for the range, or {list(values)!r} for choices."
        )
    dimension = values if isinstance(values, Dimension) else Categorical(values)
    if not grid and isinstance(span := dimension.choices, range):
        low, high = sorted((span[0], span[-1]))
        return Integer(low, high, step=abs(span.step), when=dimension.when)
    return dimension


def _foreign_spelling(values: Any) -> str | None:
    """Our spelling of a dimension of scikit-optimize or Optuna; None for anything else."""
    if isinstance(values, tuple | list) and len(values) in (3, 4):
        low, high, prior = values[:3]
        if is_number(low) and is_number(high) and isinstance(prior, str) and prior in PRIORS:
            return _range_spelling(low, high, PRIORS[prior])
    if not any(cls.__module__.startswith(("skopt.", "optuna.")) for cls in type(values).__mro__):
        return None
    for attribute in ("categories", "choices"):
        if hasattr(values, attribute):
            return f"Categorical({list(getattr(values, attribute))!r})"
    log = getattr(values, "log", False) or getattr(values, "prior", None) == "log-uniform"
    kind = "Integer" if "Int" in type(values).__name__ else "Real"
    step = getattr(values, "step", None) if kind == "Integer" else None
    return _range_spelling(values.low, values.high, log, kind, step or 1)


def _range_spelling(low: Any, high: Any, log: bool = False, kind: str = "", step: int = 1) -> str:
    kind = kind or ("Integer" if isinstance(low, int) and isinstance(high, int) else "Real")
    options = (", log=True" if log else "") + (f", step={step}" if step > 1 else "")
    return f"{kind}({low}, {high}{options})"
