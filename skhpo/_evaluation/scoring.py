"""Call the scorer, and keep its failures apart from its scores."""

from numbers import Real
from traceback import format_exc
from typing import Any

from skhpo._evaluation.jobs import Problem
from skhpo._results.outcome import ONLY_METRIC, Outcome
from skhpo._sklearn import named_scorers


def note_error(outcome: Outcome, problem: Problem, error: Exception) -> None:
    """Record the error being handled, or under `error_score="raise"` let it go on."""
    if problem.raises:
        raise error
    outcome.error = format_exc()


def score(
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
