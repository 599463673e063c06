"""The limits of Hyperband's resource: what "auto" means, and which values are refused."""

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse
from sklearn.utils import get_tags

from skhpo._search.checks.names import check_names, configured, searched_parts
from skhpo._search.planning.subsets import RowSubsets
from skhpo._sklearn import count_rows
from skhpo._space import Integer, Space
from skhpo._strategy.hyperband.brackets import Schedule, hyperband_schedule, lay_out, rung_resources

# These are rules of thumb, and none is tuned.
# The last rung has at most this many times the first one's resource. With less than that on the
# first rung, scoring costs more than fitting.
WIDEST_SPAN = 27
# The first rung should have this many trees, epochs or other steps.
ENOUGH_STEPS = 5
# It should have this many rows, so many for each feature, and so many outside the largest class.
ENOUGH_ROWS = 60
ROWS_PER_FEATURE = 2
MINORITY_ROWS = 10
# It must have this many rows, and so many for each class.
FEWEST_ROWS = 30
ROWS_PER_CLASS = 5


class Limits(NamedTuple):
    """The full resource, and how small a first rung may be."""

    most: int
    enough: int  # what the first rung should have, unless that leaves no room for a second
    least: int  # what it must have

    def schedule(
        self, min_resources: Any, factor: int, n_brackets: int | None, n_sweeps: int
    ) -> Schedule:
        if min_resources == "auto":
            least = max(min(self.enough, self.most // factor), self.least)
        else:
            least = int(min_resources)
            textbook = hyperband_schedule(
                least, self.most, factor=factor, n_brackets=n_brackets, n_sweeps=n_sweeps
            )
            if len(textbook[0].n_resources) > 1:
                return textbook
        # With room for one rung, the textbook schedule tries a single candidate. So we take the
        # candidates of the widest schedule, and leave out only the rungs that have no room.
        n_rungs = max(len(rung_resources(1, WIDEST_SPAN, factor)), 2)
        resources = rung_resources(least, self.most, factor)[-n_rungs:]
        return lay_out(resources, n_rungs, factor, n_brackets, n_sweeps)


def row_limits(estimator: Any, X: Any, subsets: RowSubsets, max_resources: Any) -> Limits:
    """Rows are counted within a training fold."""
    most = max(len(split.train) for split in subsets.splits)
    if max_resources != "auto":
        if max_resources > count_rows(X):
            raise ValueError(
                f"max_resources={max_resources} is more than the {count_rows(X)} rows of X. Leave "
                f"it at 'auto' to use whole training folds ({most} rows)."
            )
        most = min(most, int(max_resources))
    enough, least = ENOUGH_ROWS, max(FEWEST_ROWS, subsets.size_with_every_class())
    shape: tuple[int, ...] = getattr(X, "shape", ())
    if len(shape) == 2 and not issparse(X) and not get_tags(estimator).input_tags.pairwise:
        enough = max(enough, ROWS_PER_FEATURE * shape[1])
    if subsets.classes is not None:
        least = max(least, ROWS_PER_CLASS * (int(subsets.classes.max()) + 1))
        n_rows = len(subsets.classes)
        n_minority = n_rows - min(int(np.bincount(column).max()) for column in subsets.classes.T)
        enough = max(enough, MINORITY_ROWS * n_rows // max(n_minority, 1))
    return Limits(most, enough, least)


def parameter_limits(estimator: Any, space: Space, name: str, max_resources: Any) -> Limits:
    if name in space.names:
        raise ValueError(
            f"{name!r} is the resource, so it cannot be searched as well. Remove it from "
            "param_distributions, and give its largest value as max_resources."
        )
    alternatives = [{**alternative, name: Integer(1, 2)} for alternative in space.alternatives]
    check_names(estimator, alternatives, constrained=False)
    values = [
        configured(estimator, parts).get_params().get(name)
        for alternative in space.alternatives
        for parts in searched_parts(name, alternative)
    ]
    for value in values:
        if isinstance(value, bool) or not isinstance(value, Integral | None):
            raise ValueError(
                f"The resource must be 'n_samples' or an integer parameter, such as n_estimators "
                f"or max_iter, but {name!r} is {value!r}."
            )
    if max_resources == "auto":
        if len(set(values)) != 1 or values[0] is None or values[0] < 1:
            found = " or ".join(map(repr, dict.fromkeys(values)))
            raise ValueError(
                f"max_resources='auto' takes the estimator's own {name!r}, but that is {found}. "
                "Give the value for the final model, as in max_resources=500."
            )
        max_resources = values[0]
    return Limits(int(max_resources), ENOUGH_STEPS, 1)
