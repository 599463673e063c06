"""From what a user wrote to dimensions, or to an error that shows what to write."""

from collections.abc import Callable, Mapping
from typing import Any

from skhpo._space.dimensions import Categorical, Dimension, Integer, Mixed, Real, is_collection
from skhpo._space.distributions import from_distribution, is_distribution
from skhpo._space.identity import is_number
from skhpo._space.ladder import Ladder

Constraint = Callable[[dict[str, Any]], Any]
# The last item of scikit-optimize's (low, high, prior), and whether it means a log scale.
PRIORS = {"uniform": False, "log-uniform": True, "loguniform": True, "log_uniform": True}
FOREIGN_MODULES = "skopt.space", "optuna.distributions"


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
            alternative[name] = parse_values(values, f"Parameter {name!r} in {option}", grid=grid)
    return alternatives


def parse_values(values: Any, place: str, *, grid: bool) -> Dimension:
    """The dimension of one parameter. An error begins with its `place`."""
    try:
        return _dimension(values, grid)
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"{place}: {error}") from error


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
    if isinstance(values, Mapping):
        _refuse_inner_ranges(values)
    dimension = values if isinstance(values, Dimension) else Categorical(values)
    if not grid and isinstance(span := dimension.choices, range):
        low, high = sorted((span[0], span[-1]))
        return Integer(low, high, step=abs(span.step), when=dimension.when)
    return _with_ranges(dimension, grid) if isinstance(dimension.choices, list) else dimension


def _with_ranges(dimension: Dimension, grid: bool) -> Dimension:
    """A list of choices, in which any ranges are searched."""
    choices = dimension.choices or ()
    # A list of nothing but distributions is a choice among them, for an estimator that takes one.
    has_others = not all(map(is_distribution, choices))
    options = []
    for choice in choices:
        is_foreign = not is_collection(choice) and _foreign_spelling(choice)
        if isinstance(choice, Dimension) or is_foreign or (has_others and is_distribution(choice)):
            options.append(_dimension(choice, grid))
        else:
            _refuse_inner_ranges(choice)
            options.append(choice)
    ranges = [option for option in options if isinstance(option, Dimension)]
    if conditional := [each for each in ranges if each.when]:
        raise ValueError(
            f"{conditional[0]!r} is one of several choices, so it cannot have when=. Give that to "
            "all of them, with Categorical(choices, when=...), or use a list of dicts."
        )
    return Mixed(options, when=dimension.when) if ranges else dimension


def _refuse_inner_ranges(choice: Any) -> None:
    if isinstance(choice, dict | list | tuple):
        for item in choice.values() if isinstance(choice, dict) else choice:
            if isinstance(item, Dimension):
                raise TypeError(
                    f"the range in {choice!r} would reach the estimator as it is. Build the value "
                    f"from it, with Derived(lambda x: ..., x={item!r})."
                )
            _refuse_inner_ranges(item)


def _foreign_spelling(values: Any) -> str | None:
    """Our spelling of a dimension of scikit-optimize or Optuna; None for anything else."""
    if isinstance(values, tuple | list) and len(values) in (3, 4):
        low, high, prior = values[:3]
        if is_number(low) and is_number(high) and isinstance(prior, str) and prior in PRIORS:
            return _range_spelling(low, high, PRIORS[prior])
    if not any(cls.__module__.startswith(FOREIGN_MODULES) for cls in type(values).__mro__):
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
