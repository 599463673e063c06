"""What the gradient boosters of several libraries have in common."""

from collections.abc import Callable, Collection, Mapping, Sequence
from math import log2
from numbers import Integral
from typing import Any, NamedTuple, Protocol

import joblib

from skhpo._learners.base import Learner


class Watcher(Protocol):
    """Scores a booster as it grows."""

    def ahead(self) -> tuple[int, ...]:
        """The next numbers of rounds to visit, as far as they are certain to be needed."""

    def visit(self, whole: Callable[[], Any], quick: Any) -> None:
        """Score the model with `ahead()[0]` rounds. Raises when the fit is to end.

        `whole()` equals a plain fit of so many rounds. So does `quick`, unless it is None, but
        it only predicts, and only on the fold's `inputs`. Neither lasts beyond this call.
        """


class Fold(NamedTuple):
    """The data of one fit."""

    X: Any
    y: Any
    arguments: dict[str, Any]
    inputs: Sequence[Any]  # what a quick model will be asked to predict on
    store: dict[str, dict[str, Any]]  # lasts from fit to fit on the same data

    def binned(self, settings: Any) -> dict[str, Any]:
        """A place for the binned rows, as the last fit left it if it had these settings."""
        key = joblib.hash(settings)
        if key not in self.store:
            self.store.clear()
        return self.store.setdefault(key, {})


class Booster(Learner):
    """A learner whose model after some rounds is that of a plain fit with so many."""

    default_size = 100
    rates: tuple[str, ...] = ("learning_rate",)  # its names, strongest first
    default_rate = 0.1
    patiences: tuple[str, ...] = ()  # names for the rounds to wait for a gain on an `eval_set`
    curve_arguments = frozenset({"sample_weight"})

    def gives_curve(self, params: Mapping[str, Any], argument_names: Collection[str]) -> bool:
        """Whether `trace` works with these parameters and arguments of `fit`."""
        return self.curve_arguments.issuperset(argument_names)

    def trace(self, fresh: Any, fold: Fold, watcher: Watcher) -> None:
        """Fit `fresh`, which has the most rounds that may be needed, until the watcher ends it."""
        raise NotImplementedError

    def learning_rate(self, params: Mapping[str, Any]) -> Any:
        return first_set(params, self.rates, self.default_rate)

    def own_patience(self, params: Mapping[str, Any]) -> int | None:
        patience = first_set(params, self.patiences, 0)
        return int(patience) if isinstance(patience, Integral) and int(patience) > 0 else None

    def without_early_stopping(self, params: Mapping[str, Any]) -> dict[str, Any]:
        """The changes that let the learner fit with no `eval_set`."""
        return {name: None for name in self.patiences if name in params}


class RestartedBooster(Booster):
    """A booster that continues by a new fit, which is given the earlier model."""

    size = "n_estimators"
    threads = "n_jobs"
    has_fixed_seed = True
    stronger_seeds = ("seed", "random_seed")
    sampling: frozenset[str]  # these draw random numbers, from a stream that a restart resets
    earlier_model: str  # the argument of `fit` that takes the model to continue

    def resumes(self, changed: Mapping[str, Any]) -> bool:
        return True

    def resumes_exactly(self, changed: Mapping[str, Any]) -> bool:
        return all(changed[name] == 1 for name in self.sampling & changed.keys())

    def resume(self, model: Any, fresh: Any, X: Any, y: Any, arguments: dict[str, Any]) -> Any:
        size = fresh.n_estimators
        fresh.set_params(n_estimators=size - model.n_estimators)
        fresh.fit(X, y, **arguments, **{self.earlier_model: model})
        return fresh.set_params(n_estimators=size)


def first_set(params: Mapping[str, Any], aliases: Sequence[str], default: Any) -> Any:
    return next((params[name] for name in aliases if params.get(name) is not None), default)


def histogram_operations(
    n_rows: int, width: float, n_trees: int, n_leaves: float, share: float | None
) -> tuple[float, ...]:
    """What it takes to grow trees on binned data, each on a `share` of the features."""
    features = width * (share or 1)
    per_tree = 1, n_rows, n_rows * features * log2(n_leaves), n_leaves, n_leaves * features
    return 1, n_rows * width, *(n_trees * count for count in per_tree)
