"""Parameters whose winning values press against an end of the range that was searched."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from skhpo._analysis.trials import searched_alternatives
from skhpo._space import Dimension, Space

# A value within this share of a range's end counts as at the end, which a search of a continuous
# range seldom hits exactly. Chosen by hand.
EDGE_SHARE = 0.05


class Edge(NamedTuple):
    """In `n_splits` outer splits the winner was at the `side` end, `bound`, of its range."""

    side: str
    bound: float
    n_splits: int


def ordered_ranges(search: Any) -> dict[str, Dimension]:
    """The search's parameters that have an order, and values between their two ends."""
    is_known = type(search).__module__.startswith("sklearn.") or hasattr(search, "constraint")
    if not (is_known or hasattr(search, "param_grid")):
        return {}  # another library's search, with its own way to write a space
    space = Space(searched_alternatives(search))
    dimensions = {name: space.describe(name) for name in space.names}
    return {
        name: dimension
        for name, dimension in dimensions.items()
        if dimension is not None and dimension.ordered and dimension.size not in (1, 2)
    }


def find_edges(
    ranges: Mapping[str, Dimension], winners: Sequence[Mapping[str, Any]]
) -> dict[str, Edge]:
    """The parameters that are at the same end of their range in more than half of `winners`."""
    edges = {}
    for name, dimension in ranges.items():
        values = [winner[name] for winner in winners if name in winner]
        for side, end, bound in zip(
            ("lower", "upper"), (0, 1), dimension.bounds or (), strict=True
        ):
            n_splits = sum(
                value == bound or abs(dimension.position(value) - end) <= EDGE_SHARE
                for value in values
            )
            if n_splits > len(winners) / 2:
                edges[name] = Edge(side, bound, int(n_splits))
    return edges
