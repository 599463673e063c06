"""What there is to know about a learner."""

from collections.abc import Callable, Mapping, Sequence
from inspect import ismethod
from types import MethodType
from typing import Any

Cutter = Callable[[int], Any]  # from a size to that model, or to None if it needs a fit of its own


class Learner:
    """What we know of one kind of estimator. As it stands, it describes an unknown one.

    Some learners grow one member at a time, so that a model can be cut down or continued. That
    is exact only where every parameter that differs from its default is in `safe`, and every
    argument of `fit` is in `safe_arguments`.
    """

    size = ""  # the parameter that counts members
    size_aliases: tuple[str, ...] = ()
    safe: frozenset[str] = frozenset()
    safe_arguments = frozenset({"sample_weight"})
    threads: str | None = None  # the parameter that, if unset, lets a fit take every core
    stronger_seeds: tuple[str, ...] = ()  # parameters that take precedence over `random_state`
    has_fixed_seed = False  # a seed of None stands for one fixed seed, and not for a random one
    # The seconds that one unit of each of `operations` takes. Fitted by non-negative least squares
    # to the relative CPU times of random settings on synthetic tables, on one core.
    costs: tuple[float, ...] = ()

    def size_parameter(self, params: Mapping[str, Any]) -> str:
        """The name under which these parameters count members."""
        return next((name for name in self.size_aliases if params.get(name) is not None), self.size)

    def unlisted_seed(self, estimator: Any) -> dict[str, Any]:
        """The name and value of a seed that `get_params` may not show as `random_state`."""
        return {}

    def fold_settings(self, estimator: Any, n_threads: int | None) -> dict[str, Any]:
        """Parameters that change no score, but let many fits run side by side."""
        if n_threads and self.threads and estimator.get_params().get(self.threads) is None:
            return {self.threads: n_threads}
        return {}

    def operations(self, model: Any, n_rows: int, width: float) -> tuple[float, ...]:
        """Count what a fit did, from its model. A row had `width` stored values on average."""
        return ()

    def ranking(self, model: Any, X: Any) -> Any:
        """Numbers in the same order as those of a binary classifier's `decision_function`."""
        return model.decision_function(X)

    def is_safe(self, changed: Mapping[str, Any]) -> bool:
        """`changed` holds the parameters that differ from their defaults."""
        return changed.keys() <= self.safe | {self.size_parameter(changed), "random_state"}

    def cutter(self, model: Any, inputs: Sequence[Any] | None) -> Cutter | None:
        """A function from a smaller size to that model; None if this fit cannot answer for one.

        Where `inputs` is given, the smaller models are used one at a time, and only to predict
        on those.
        """
        raise NotImplementedError

    def resumes(self, changed: Mapping[str, Any]) -> bool:
        """Whether a smaller model can be continued."""
        return False

    def resumes_exactly(self, changed: Mapping[str, Any]) -> bool:
        return self.resumes(changed)

    def can_be_resumed(self, model: Any) -> bool:
        """Rules out what shows only after a fit."""
        return True

    def start(self, fresh: Any, X: Any, y: Any, arguments: dict[str, Any]) -> Any:
        fresh.fit(X, y, **arguments)
        return fresh

    def resume(self, model: Any, fresh: Any, X: Any, y: Any, arguments: dict[str, Any]) -> Any:
        """Continue `model` to the size of the unfitted `fresh`; either may be changed."""
        raise NotImplementedError


def shallow_copy(model: Any, **attributes: Any) -> Any:
    """A model that shares the fitted parts of `model`, apart from the given attributes."""
    other = object.__new__(type(model))
    for name, value in vars(model).items():
        # Early stopping on a metric leaves one behind, which would predict with the original.
        if ismethod(value) and value.__self__ is model:
            attributes.setdefault(name, MethodType(value.__func__, other))
    vars(other).update(vars(model) | attributes)
    return other


def spread(count: int, most: int = 4) -> range:
    """Up to `most` evenly spaced members of an ensemble, which stand for all in a count of work."""
    step = max(2 * count // (2 * most + 1), 1)  # XGBoost slices only by whole steps
    return range(step // 2, min(step // 2 + most * step, count), step)


def class_name(kind: type) -> tuple[str, str]:
    """With its package, by which we know a class without importing it."""
    return kind.__module__.partition(".")[0], kind.__name__


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())
