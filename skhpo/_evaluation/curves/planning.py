"""Whether a candidate can give a curve, and how its own early stopping is taken over."""

from collections.abc import Collection
from numbers import Real

from sklearn.pipeline import Pipeline

from skhpo._evaluation.curves.stopping import StoppingRule
from skhpo._evaluation.jobs import Rounds
from skhpo._evaluation.sharing.steps import Step
from skhpo._learners import exact_learner_of, is_validation_set, learner_of
from skhpo._learners.boosting import Booster


def innermost(final: Step) -> Step:
    """`final` or, where that is a pipeline that has to be fitted whole, its last step."""
    if not isinstance(final.template, Pipeline) or "steps" in final.params:
        return final
    name, original = final.template.steps[-1]
    prefix = f"{name}__"
    params = {n.removeprefix(prefix): v for n, v in final.params.items() if n.startswith(prefix)}
    return Step((*final.path, name), final.params.get(name, original), params)


class BoosterStep:
    """A candidate's last step, which is a booster, and the names of its arguments of `fit`."""

    def __init__(self, step: Step, argument_names: Collection[str], learner: Booster) -> None:
        self.learner, self.path = learner, step.path
        params = step.template.get_params(deep=False) | step.params
        size = learner.size_parameter(params)
        self.parameter = step.prefix + size
        self.n_rounds = params.get(size) or learner.default_size
        self.rate = learner.learning_rate(params)
        has_rows_to_stop_on = any(map(is_validation_set, argument_names))
        self.own_patience = None if has_rows_to_stop_on else learner.own_patience(params)
        changes = learner.without_early_stopping(params) if self.own_patience else {}
        self.changes = {step.prefix + name: value for name, value in changes.items()}
        self.gives_curve = (
            exact_learner_of(step.template) is not None
            and isinstance(self.rate, Real)
            and learner.gives_curve(params | changes, argument_names)
        )

    @classmethod
    def of(cls, step: Step, argument_names: Collection[str]) -> BoosterStep | None:
        learner = learner_of(step.template)
        return cls(step, argument_names, learner) if isinstance(learner, Booster) else None

    def stopping_rule(self, rounds: Rounds) -> StoppingRule:
        return StoppingRule(rounds, self.rate, self.own_patience)
