"""Fill in the user's own candidates from the estimator, and place them in the space."""

from collections.abc import Hashable, Mapping
from typing import Any

from skhpo._learners.priors.boosters import PARAMETERS
from skhpo._learners.priors.kinds import Configuration, final_learner
from skhpo._search.checks.names import configured
from skhpo._space import Space
from skhpo._space.identity import identity
from skhpo._space.locating import Location, Own, OwnValues, locate
from skhpo._space.parsing import allows


def own_values(estimator: Any) -> OwnValues:
    found: dict[Hashable, tuple[Any, Own]] = {}  # holding the steps keeps their ids

    def with_steps(steps: Mapping[str, Any]) -> Own:
        if (key := identity(steps)) not in found:
            try:
                model = configured(estimator, steps)
                found[key] = steps, Own(model.get_params(), _library_defaults(model))
            except Exception:  # a step that is no estimator; a fit with it will say so
                found[key] = steps, Own({}, {})
        return found[key][1]

    return with_steps


def _library_defaults(estimator: Any) -> dict[str, float]:
    """XGBoost and CatBoost do not show the values that they take by default."""
    prefix, model = final_learner(estimator)
    own = Configuration(model)
    return {
        prefix + name: default
        for name, (quantity, default) in PARAMETERS.get(own.kind or "", {}).items()
        # A tree size of zero stands for no limit, which is in no range.
        if name not in own.fixed and (default or quantity not in ("depth", "leaves"))
    }


def as_dicts(initial_params: Any) -> list[Mapping[str, Any]]:
    dicts = [initial_params] if isinstance(initial_params, Mapping) else list(initial_params or ())
    if not all(isinstance(each, Mapping) for each in dicts):
        raise TypeError(
            f"initial_params must be a dict or a list of dicts, got {initial_params!r}."
        )
    return dicts


def locate_initial_params(search: Any, space: Space) -> list[Location]:
    """In the order given, without repeats."""
    located, own = {}, own_values(search.estimator)
    for written in as_dicts(search.initial_params):
        found = locate(space, written, own)
        if found.unused:
            raise ValueError(
                f"In initial_params, {dict(written)!r} sets {found.unused}, which the space lacks "
                "or leaves inactive there. Add that to the space, or set it on the estimator."
            )
        if not allows(space.constraint, found.params):
            raise ValueError(
                f"The constraint rejects {found.params!r}: remove {dict(written)!r} from "
                "initial_params."
            )
        located[identity(found.params)] = found
    if len(located) > search.n_iter:
        raise ValueError(
            f"initial_params has {len(located)} candidates, but n_iter={search.n_iter} counts "
            f"them too. Set n_iter to at least {len(located)}."
        )
    return list(located.values())
