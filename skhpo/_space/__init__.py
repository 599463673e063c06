"""Search spaces: dimensions, conditions, and their encoding in the unit cube."""

from skhpo._space.derived import Derived
from skhpo._space.dimensions import Categorical, Dimension, Integer, Real
from skhpo._space.grid import Grid, expand_grid
from skhpo._space.space import Space

__all__ = ["Categorical", "Derived", "Dimension", "Grid", "Integer", "Real", "Space", "expand_grid"]
