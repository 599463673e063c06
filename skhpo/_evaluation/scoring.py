"""Call the scorer, and keep its failures apart from its scores."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from time import perf_counter
from traceback import format_exc
from typing import Any

from skhpo._evaluation.arguments import arguments_for, independent, take, take_features
from skhpo._evaluation.jobs import Problem, Split
from skhpo._evaluation.sharing.stages import Stage
from skhpo._evaluation.sharing.steps import Step, with_steps
from skhpo._results.outcome import ONLY_METRIC, Outcome
from skhpo._sklearn import named_scorers


@dataclass(slots=True)
class Answer(Outcome):
    """What a `Question` gets in place of scores."""

    value: Any = None


@dataclass(frozen=True)
class Question:
    """Takes a scorer's place, to bring back any function of a fitted model and its test rows."""

    function: Callable[[Any, Any], Any]

    def __call__(self, problem: Problem, model: Any, X: Any) -> Answer:
        answer = Answer()
        try:
            answer.value = self.function(model, X)
        except Exception as error:
            note_error(answer, problem, error)
        return answer


@dataclass(frozen=True)
class SplitScorer:
    """Scores final steps that were fitted after one prefix, on one split."""

    problem: Problem
    X: Any
    split: Split
    steps: tuple[Step, ...]
    stage: Stage  # without rows to score, the scorer gets the whole pipeline and the user's rows

    def __call__(self, model: Any, params: dict[str, Any]) -> Outcome:
        outcome, start = Outcome(), perf_counter()
        inputs = self.stage.X_scored
        if not inputs and self.steps[-1].path:
            # Copies, since a step may change as it transforms.
            steps = *independent(self.stage.steps), model
            fitted = dict(zip((step.path for step in self.steps), steps, strict=True))
            model = with_steps(Step((), self.problem.estimator, params).build(), fitted)
        for position, (rows, y, arguments) in enumerate(self.targets):
            if inputs:
                X = inputs[position]
            else:  # anew for each model, since the user's scorer may change them
                X = take_features(self.steps[0], self.X, rows, self.split.train)
                y, arguments = deepcopy(y), self._arguments(rows)
            if isinstance(self.problem.scorer, Question):
                return self.problem.scorer(self.problem, model, X)
            scores = _score(outcome, self.problem, model, X, y, arguments)
            if position == 0:
                outcome.test, outcome.score_time = scores, perf_counter() - start
            else:
                outcome.train = scores
        return outcome

    @cached_property
    def targets(self) -> list[tuple[Any, Any, dict[str, Any]]]:
        """Rows, `y` and the scorer's arguments: for the test and, if asked, the training score."""
        test, train = self.split.test, self.split.train
        targets = [(test, take(self.problem.y, test)), (train, self.stage.y_fit)]
        return [(r, y, self._arguments(r)) for r, y in targets[: 1 + self.problem.score_train]]

    def _arguments(self, rows: Any) -> dict[str, Any]:
        return arguments_for(self.problem.score_params, self.problem.n_rows, rows)


def note_error(outcome: Outcome, problem: Problem, error: Exception) -> None:
    """Record the error being handled, or under `error_score="raise"` let it go on."""
    if problem.raises:
        raise error
    outcome.error = format_exc()


def _score(
    outcome: Outcome, problem: Problem, model: Any, X: Any, y: Any, arguments: dict[str, Any]
) -> dict[str, float]:
    """Scores by metric; errors go to `outcome`."""
    try:
        answer = problem.scorer(model, *((X,) if y is None else (X, y)), **arguments)
    except Exception as error:
        note_error(outcome, problem, error)
        return {}
    scores = {}
    for metric, value in (answer if isinstance(answer, dict) else {ONLY_METRIC: answer}).items():
        if isinstance(value, str) and named_scorers(problem.scorer):
            outcome.error = value  # of several metrics, one that raises gives its traceback
        else:
            scores[metric] = _number(value, problem)
    return scores


def _number(value: Any, problem: Problem) -> float:
    if getattr(value, "size", None) == 1 or getattr(value, "shape", None) == ():
        value = value.item()
    if not isinstance(value, Real):
        raise ValueError(
            f"scoring must return a number, got {value!r} ({type(value)}) instead. "
            f"(scorer={problem.scorer})"
        )
    return float(value)
