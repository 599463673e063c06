"""See a step as a tree of parts, and find which of its parameters bear on the fit of each."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from math import inf
from typing import Any

from sklearn.base import BaseEstimator

from skhpo._evaluation.sharing.growth import Growth, find_growth
from skhpo._evaluation.sharing.steps import Step, children, decompose
from skhpo._learners import Reducer, WarmPath, path_of, reducer_of
from skhpo._learners.wrappers import Wrapper, wrapper_of
from skhpo._sklearn import has_callbacks
from skhpo._space.identity import is_number


@dataclass(frozen=True, slots=True)
class Penalty:
    """A candidate's place on a regularisation path."""

    path: WarmPath
    value: float


@dataclass(frozen=True, slots=True)
class Part:
    """A wrapper with its `parts`, or else an estimator whose fit may serve several candidates.

    Given the same rows, such a fit depends only on the parameters in `bearing`. The estimator's
    other parameters are answered from it: by its `growth`, its `penalty` or its `reducer`.
    """

    prefix: str
    bearing: frozenset[str]  # by the names that they have in the step; of a wrapper, its parts'
    key: Hashable = None  # equal for equal fits on the same input to the step
    wrapper: Wrapper | None = None
    parts: dict[str, Part] = field(default_factory=dict)
    growth: Growth | None = None
    penalty: Penalty | None = None
    reducer: Reducer | None = None

    def leaves(self) -> Iterator[Part]:
        if not self.wrapper:
            yield self
        for part in self.parts.values():
            yield from part.leaves()

    def order(self) -> tuple[float, ...]:
        """Sorts the largest models first, and the strongest penalties."""
        if self.penalty:
            return (self.penalty.path.sign * self.penalty.value,)
        if self.growth:
            return (-self.growth.size,)
        return tuple(number for part in self.parts.values() for number in part.order())


def find_parts(step: Step, *, is_final: bool = False, paths: bool = False) -> Part | None:
    """The step's tree, or None if all of its parameters bear on all of it."""
    if not step.params:
        return None
    root = _Finder(step, paths).part(step, frozenset(), is_final=is_final)
    if root.growth or all(leaf.bearing == step.params.keys() for leaf in root.leaves()):
        return None  # the fit itself looks after the growth of a step that is one learner
    # Such a part would overwrite the rows of the other parts, and of the other candidates.
    settings = {} if root.penalty else step.template.get_params() | step.params
    overwrites = any(n.endswith(("copy", "copy_X")) and v is False for n, v in settings.items())
    return None if overwrites else root


def has_path(estimator: Any, params: dict[str, Any]) -> bool:
    """Whether a regularisation path could answer for this candidate."""
    root = find_parts(decompose(estimator, params)[-1], is_final=True, paths=True)
    return root is not None and any(leaf.penalty for leaf in root.leaves())


@dataclass(frozen=True)
class _Finder:
    root: Step
    paths: bool

    def part(self, step: Step, inherited: frozenset[str], *, is_final: bool) -> Part:
        """`inherited` are the parameters that bear on the rows that reach `step`."""
        wrapper = wrapper_of(step.template) if step.params else None
        # A pipeline with a `memory` would hash and pickle its parts.
        if wrapper and getattr(step.template, "memory", None) is None:
            found = children(step, wrapper)
            if found and all(map(_can_stand_in, found.values())):
                return self._wrapper(step, wrapper, found, inherited, is_final=is_final)
        growth = penalty = reducer = None
        answered: set[str] = set()
        if step.params and is_final:
            growth = find_growth(step, (), None)
            growth = growth if growth and growth.parameter in step.params else None
            penalty = _penalty(step) if self.paths else None
            answered = {growth.parameter} if growth else set()
            answered |= {penalty.path.parameter} if penalty else set()
        elif reducer := reducer_of(step.template):
            answered = step.params.keys() & reducer.late
        bearing = inherited | self._names(step, step.params.keys() - answered)
        key = step.path, self.root.key(bearing)
        reducer = reducer if answered else None
        return Part(step.prefix, bearing, key, growth=growth, penalty=penalty, reducer=reducer)

    def _wrapper(
        self,
        step: Step,
        wrapper: Wrapper,
        found: dict[str, Step],
        inherited: frozenset[str],
        *,
        is_final: bool,
    ) -> Part:
        names = [name for name, _ in wrapper.parts(step.template)]
        owners = {name: name.partition("__")[0] for name in step.params}
        inherited |= self._names(
            step, [n for n in owners if owners[n] not in {*names, *wrapper.late}]
        )
        parts = {}
        for name in names:
            if name in found:
                replacement = self._names(step, step.params.keys() & {name})
                is_last = name == names[-1] or not wrapper.chained
                parts[name] = self.part(
                    found[name], inherited | replacement, is_final=is_final and is_last
                )
            if wrapper.chained:
                inherited |= self._names(step, [n for n in owners if owners[n] == name])
        bearing = frozenset[str]().union(*(part.bearing for part in parts.values()))
        return Part(step.prefix, bearing, wrapper=wrapper, parts=parts)

    def _names(self, step: Step, names: Any) -> frozenset[str]:
        prefix = step.prefix.removeprefix(self.root.prefix)
        return frozenset(prefix + name for name in names)


def _can_stand_in(step: Step) -> bool:
    """Whether a clone is a new object, unlike that of a `FrozenEstimator`, with plain state."""
    usual = BaseEstimator.__sklearn_clone__
    kind = type(step.template)
    return getattr(kind, "__sklearn_clone__", usual) is usual and hasattr(step.template, "__dict__")


def _penalty(step: Step) -> Penalty | None:
    path = path_of(step.template, step.params)
    value: Any = step.params.get(path.parameter) if path else None
    if not (path and is_number(value) and 0 < value < inf) or has_callbacks(step.template):
        return None
    return Penalty(path, value) if path.applies(vars(step.template) | step.params) else None
