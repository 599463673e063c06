"""What is known of a learner before its first fit: where to start, and what to expect."""

import tomllib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from math import ceil
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from skhpo._arrays import Floats
from skhpo._learners.priors.boosters import PARAMETERS, USUAL, quantities
from skhpo._learners.priors.kinds import Configuration
from skhpo._learners.priors.surface import Surface, coordinates

# On a table smaller than any that was learned on, a start's counts of rows shrink in proportion.
FEWEST_ROWS = 500
ROW_COUNTS = {"min_child_samples", "min_child_weight", "min_samples_leaf", "n_neighbors"}


def prior_for(model: Any) -> Prior | None:
    """The prior of a final estimator, which is a `BoosterPrior` for a booster of trees."""
    own = Configuration(model)
    if own.kind in PARAMETERS:
        name = "xgboost" if own.kind == "gradient_boosting" else own.kind  # both grow by depth
        learned = _read(f"{name}.toml") | _read("booster_starts.toml")[name]
        return BoosterPrior(own, learned, is_classifier(model))
    starts = _read("others.toml").get(own.kind or "")
    return Prior(own, starts) if starts else None


@cache
def _read(file_name: str) -> dict[str, Any]:
    return tomllib.loads((files(__package__) / file_name).read_text(encoding="utf-8"))


class Prior:
    """A few settings of a learner, of which one or another is good on most tables.

    They are a portfolio in the sense of [1]_: each was chosen to lower the regret that those
    before it leave. Regret is the distance from a table's best score.

    References
    ----------
    .. [1] Salinas and Erickson (2024). TabRepo: a large scale repository of tabular model
       evaluations and its AutoML applications. AutoML Conference.
    """

    def __init__(self, own: Configuration, learned: Mapping[str, Any]) -> None:
        self._own, self._starts = own, learned["starts"]
        if own.kind == "logistic" and "alpha" in own.params:  # from scikit-learn 1.10
            self._starts = [start | {"alpha": 1 / start["C"]} for start in self._starts]
        self._names = set(self._starts[0])

    def canonical(self, name: str) -> str | None:
        """What this prior calls the model's parameter `name`; None if it knows nothing of it."""
        name = self._own.canonical(name)
        return name if name in self._names else None

    def starts(self, n_rows: int, n_features: int) -> list[dict[str, Any]]:
        """Settings by canonical name, in the order to try. They ignore what the user fixed."""
        starts = [dict(start) for start in self._starts]
        for start in starts:
            for name in start.keys() & ROW_COUNTS:
                shrunk = start[name] * min(1, n_rows / FEWEST_ROWS)
                start[name] = ceil(shrunk) if isinstance(start[name], int) else shrunk
            if "gamma" in start:
                start["gamma"] /= n_features
            if "hidden_layer_sizes" in start:
                start["hidden_layer_sizes"] = tuple(start["hidden_layer_sizes"])
        return starts


class BoosterPrior(Prior):
    """A booster's starts, and the regret, rounds and cost to expect of any of its settings.

    The methods take `settings`, which maps canonical names to arrays of shape (n,). A missing
    name or a NaN stands for the model's own value. Values are clipped to the ranges that the
    prior was learned on, and so are the numbers of rows and features.

    Attributes
    ----------
    rounds : str
        The canonical name of the number of rounds.
    own_rounds : float
        The model's own number of rounds, or its library's default.
    stops_early : bool
        Whether the model has `early_stopping_rounds`, which makes `own_rounds` a limit.
    residual : float
        The standard deviation of the regret that the columns of `regret` leave unexplained.
    """

    def __init__(self, own: Configuration, learned: Mapping[str, Any], classify: bool) -> None:
        super().__init__(own, learned)
        self._kind, self._classify, self._ranges = str(own.kind), classify, learned["ranges"]
        parameters = PARAMETERS[self._kind]
        self._values = {
            name: float(value) if isinstance(value := own.params.get(name), Real) else default
            for name, (_, default) in parameters.items()
        }
        self._names = set(parameters)
        self.rounds = next(iter(parameters))
        self.own_rounds = self._values[self.rounds]
        self.stops_early = bool(own.params.get("early_stopping_rounds"))
        self.residual: float = learned["residual"]
        self._regret, self._log_rounds, self._log_cost = (
            Surface(learned[name], list(self._ranges))
            for name in ("regret", "log_rounds", "log_cost")
        )

    def starts(self, n_rows: int, n_features: int) -> list[dict[str, Any]]:
        starts = super().starts(n_rows, n_features)
        for start in starts:
            if self._kind == "lightgbm":
                start["subsample_freq"] = 1
            if self._kind == "gradient_boosting":
                start["min_samples_leaf"] = max(1, round(start["min_child_weight"]))
                start["max_features"] = start["colsample_bytree"]
            if leaves := start.get("num_leaves", start.get("max_leaf_nodes")):
                start["max_depth"] = leaves - 1  # no limit, in a form that any range can take
            settings = {name: np.array([value]) for name, value in start.items()}
            start[self.rounds] = round(np.exp(self.log_rounds(settings, n_rows, n_features)[0]))
        return [{name: start[name] for name in start if name in self._names} for start in starts]

    def regret(self, settings: Mapping[str, Floats], n_rows: int, n_features: int) -> Floats:
        """The expected regret at the best number of rounds, and how tables differ from it.

        Regret is ``arcsinh(gap / typical_gap)``, where a gap is the distance to the table's best
        loss, and the typical gap is its 30th percentile among plausible settings. The shape is
        (n, 1 + k). On a new table, the regret is about a constant, plus column 0, plus the other
        columns times k independent standard normal numbers.
        """
        return self._regret(self._points(settings, n_rows, n_features))

    def log_rounds(self, settings: Mapping[str, Floats], n_rows: int, n_features: int) -> Floats:
        """The expected log of the best number of rounds."""
        logs = self._log_rounds(self._points(settings, n_rows, n_features))
        rates = np.asarray(settings.get("learning_rate", np.nan))
        # Below the rates that were tried, the rounds grow as the rate falls.
        lowest = self._ranges["rate"][0]
        return np.asarray(
            logs + np.log(lowest / np.clip(np.nan_to_num(rates, nan=lowest), 1e-9, lowest))
        )

    def log_cost(self, settings: Mapping[str, Floats], n_rows: int, n_features: int) -> Floats:
        """The expected log of the processor time of one round, up to a constant."""
        return self._log_cost(self._points(settings, n_rows, n_features))

    def oddity(self, settings: Mapping[str, Floats], best: Mapping[str, Floats]) -> Floats | float:
        """The squared distance from the `USUAL` ranges, each widened to take in `best`."""
        total: Floats | float = 0.0
        for name, values in settings.items():
            if usual := USUAL.get(PARAMETERS[self._kind][name].quantity):
                own = best.get(name, np.nan)
                nearest = np.clip(values, np.fmin(usual.low, own), np.fmax(usual.high, own))
                with np.errstate(divide="ignore", invalid="ignore"):
                    distance = np.log(values / nearest) / usual.unit
                total = total + np.nan_to_num(distance, posinf=0, neginf=0) ** 2
        return total

    def _points(self, settings: Mapping[str, Floats], n_rows: int, n_features: int) -> Floats:
        unset = np.full(max(map(len, settings.values()), default=1), np.nan)
        given = {name: settings.get(name, unset) for name in self._values}
        filled = {name: np.where(np.isnan(x), self._values[name], x) for name, x in given.items()}
        found = quantities(self._kind, filled, n_rows, n_features, self._classify)
        return coordinates(found, self._ranges)
