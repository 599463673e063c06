"""Take ranges among choices and derived parameters apart into plain dimensions, and back.

The plain dimensions go by *keys*. A parameter's key is its name, a range's among its choices is
`name[i]`, and an argument's is `name(argument)`. Results show each key's value under its *label*.
"""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from typing import Any

from skhpo._space.derived import Derived
from skhpo._space.dimensions import Categorical, Dimension, Mixed
from skhpo._space.identity import BuiltParams, identity


def searched(params: Mapping[str, Any]) -> Mapping[str, Any]:
    """A candidate's values by label: those that were searched, in place of any built from them."""
    if not isinstance(params, BuiltParams):
        return params
    parts = (params.sources.get(name, {name: value}) for name, value in params.items())
    return {label: value for part in parts for label, value in part.items()}


@dataclass(eq=False)
class Link:
    """A choice that stands for a range or a `Derived`, whose values lie under further keys."""

    source: Dimension
    keys: dict[str, str]  # by argument; a range has one
    label: str = ""  # what results show for a `Derived` among other choices
    # An object is the same only as itself, so equal arguments must give the very same one.
    built: dict[Hashable, Any] = field(default_factory=dict)

    def __repr__(self) -> str:
        return repr(self.source)

    def build(self, arguments: dict[str, Any]) -> Any:
        if not isinstance(self.source, Derived):
            return arguments[""]
        if (token := identity(arguments)) not in self.built:
            self.built[token] = self.source.function(**arguments)
        return self.built[token]


class Layout:
    """One alternative as plain dimensions.

    Attributes
    ----------
    names : list of str
        The parameters.
    dimensions : dict
        By key. Their conditions name keys too.
    labels : dict
        By key; empty for that of a derived parameter itself, which has nothing to show.
    """

    def __init__(self, alternative: Mapping[str, Dimension], ambiguous: set[str]) -> None:
        self.names, self._ambiguous = list(alternative), ambiguous
        self.dimensions: dict[str, Dimension] = {}
        self.labels: dict[str, str] = {}
        conditions: dict[str, tuple[dict[str, Any], dict[str, str]]] = {}
        for name, dimension in alternative.items():
            self._add(name, name, dimension, {}, {}, conditions)
        self.is_plain = len(self.dimensions) == len(self.names)
        keys = {label: key for key, label in reversed(self.labels.items())}
        for key, (link, siblings) in () if self.is_plain else conditions.items():
            dimension = self.dimensions[key] = copy(self.dimensions[key])
            written = (dimension.when or {}).items()
            own = (self._condition((keys | siblings).get(n, n), values) for n, values in written)
            dimension.when = dict(own) | link or None

    def _add(
        self,
        key: str,
        label: str,
        dimension: Dimension,
        parent: dict[str, list[Link]],
        siblings: dict[str, str],
        conditions: dict[str, Any],
    ) -> None:
        self.dimensions[key], conditions[key] = dimension, (parent, siblings)
        self.labels[key] = "" if isinstance(dimension, Derived) else label
        if not isinstance(dimension, Derived | Mixed):
            return
        choices = list(dimension.options) if isinstance(dimension, Mixed) else [dimension]
        for index, option in enumerate(choices):
            stem = f"{key}[{index}]" if isinstance(dimension, Mixed) else key
            if isinstance(option, Derived):
                link = choices[index] = Link(option, {n: f"{stem}({n})" for n in option.dimensions})
                link.label = f"{type(option.value_at(0.5)).__name__}({', '.join(link.keys)})"
                if any(isinstance(o, Link) and o.label == link.label for o in choices[:index]):
                    link.label += f" #{index + 1}"
                for name, part in option.dimensions.items():
                    shown = f"{label}__{name}" if name in self._ambiguous else name
                    self._add(link.keys[name], shown, part, {key: [link]}, link.keys, conditions)
            elif isinstance(option, Dimension):
                link = choices[index] = Link(option, {"": stem})
                self._add(stem, label, option, {key: [link]}, siblings, conditions)
        self.dimensions[key] = Categorical(choices, when=dimension.when)

    def _condition(self, key: str, values: list[Any]) -> tuple[str, list[Any]]:
        """A condition may name a whole range among the parent's choices, or values within one."""
        links = self.links(key)
        if key in self.labels and not self.labels[key]:
            raise ValueError(
                f"when= names {key!r}, which is derived. Name one of its arguments, "
                f"{list(links[0].keys)}, or use constraint=."
            )
        for link in links:
            if not any(math.isnan(link.source.position(value)) for value in values):
                return link.keys[""], values
        by_source = {link.source: link for link in links}
        return key, [by_source.get(v, v) if isinstance(v, Dimension) else v for v in values]

    def links(self, key: str) -> list[Link]:
        choices = None if self.is_plain else getattr(self.dimensions.get(key), "choices", None)
        return [choice for choice in choices or () if isinstance(choice, Link)]

    def params(self, values: dict[str, Any]) -> dict[str, Any]:
        """The parameters that the values of the active keys make."""
        if self.is_plain:
            return values
        params = BuiltParams()
        params.sources = {}
        for name in filter(values.__contains__, self.names):
            shown: dict[str, Any] = {}
            params[name] = self.value(name, values, shown)
            if shown.keys() != {name}:
                params.sources[name] = shown
        return params

    def value(self, key: str, values: dict[str, Any], shown: dict[str, Any]) -> Any:
        """The value under one key. Those that it is made of are noted in `shown`, by label."""
        value = values[key]
        if self.labels[key]:  # a range's link is overwritten by its value, under the same label
            shown[self.labels[key]] = value.label if isinstance(value, Link) else value
        if not isinstance(value, Link):
            return value
        active = {name: part for name, part in value.keys.items() if part in values}
        return value.build({name: self.value(k, values, shown) for name, k in active.items()})


def lay_out(alternatives: Sequence[Mapping[str, Dimension]]) -> list[Layout]:
    """The layouts of a space, in which a label means the same in all alternatives."""
    meanings = {
        pair
        for alternative in alternatives
        for name, dimension in alternative.items()
        for pair in [(name, ""), *_arguments(name, dimension)]
    }
    counts = Counter(name for name, _ in meanings)
    return [Layout(each, {name for name, n in counts.items() if n > 1}) for each in alternatives]


def _arguments(owner: str, dimension: Any) -> Iterator[tuple[str, str]]:
    for option in dimension.options if isinstance(dimension, Mixed) else ():
        yield from _arguments(owner, option)
    for name, part in dimension.dimensions.items() if isinstance(dimension, Derived) else ():
        yield from [(name, owner), *_arguments(f"{owner}__{name}", part)]


def without_links(choices: Iterable[Any]) -> Iterator[Any]:
    """The choices as results show them. A range's values are shown in place of its link."""
    for choice in choices:
        if not isinstance(choice, Link):
            yield choice
        elif choice.label:
            yield choice.label


def by_label(layouts: Sequence[Layout]) -> dict[str, list[Dimension]]:
    """Each label's dimensions, in all alternatives."""
    found: dict[str, list[Dimension]] = {}
    for layout in layouts:
        for key, dimension in layout.dimensions.items():
            found.setdefault(layout.labels[key], []).append(dimension)
    return {label: dimensions for label, dimensions in found.items() if label}
