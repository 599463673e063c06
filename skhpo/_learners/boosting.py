"""What the gradient boosters of several libraries have in common."""

from collections.abc import Mapping
from typing import Any

from skhpo._learners.base import Learner


class RestartedBooster(Learner):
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
