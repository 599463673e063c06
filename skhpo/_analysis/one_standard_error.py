"""The one-standard-error rule, as a `refit` callable."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from skhpo._checks import suggest_name

Complexity = Callable[[dict[str, Any]], Any]
Direction = str | Sequence[Any]


def one_standard_error(
    simpler: str | Sequence[str] | Mapping[str, Direction] | Complexity,
    *,
    metric: str | None = None,
) -> "OneStandardError":
    """Make a `refit` callable that picks the simplest candidate that is nearly the best.

    A candidate qualifies if its mean score is within one standard error of the best one's. That
    standard error is the customary one, across folds: the standard deviation of the best
    candidate's split scores over the root of their number. Among equally simple candidates the
    higher score wins. It works in every search of skhpo, and in scikit-learn's.

    Parameters
    ----------
    simpler : str, list of str, dict or callable
        What makes a candidate simpler.

        - A parameter's name: its lower values are simpler. In a list of names, later ones break
          ties.
        - A dict from names to `"lower"`, `"higher"` (as for a penalty), or a list of the
          parameter's values, simplest first.
        - A function of a candidate's parameters that returns its complexity: a number, or a
          tuple of numbers.

        `None`, as in `max_depth=None`, counts as the highest number. A candidate that lacks a
        conditional parameter is simpler than any that has it.
    metric : str, default=None
        The metric to judge by, where the search has several.

    Returns
    -------
    refit : callable
        Takes `cv_results_` and returns the index of a row.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.model_selection import GridSearchCV
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from skhpo import one_standard_error
    >>> search = GridSearchCV(
    ...     DecisionTreeClassifier(random_state=0),
    ...     {"max_depth": [None, 5, 3, 1]},
    ...     refit=one_standard_error("max_depth"),
    ... )
    >>> search.fit(*load_iris(return_X_y=True)).best_params_
    {'max_depth': 3}
    """
    if callable(simpler):
        return OneStandardError(simpler, metric)
    if isinstance(simpler, str):
        simpler = [simpler]
    if not isinstance(simpler, Collection) or isinstance(simpler, set) or len(simpler) == 0:
        raise ValueError(
            "simpler must be a parameter's name, a list of names, a dict such as "
            f"{{'alpha': 'higher'}}, or a function of the parameters; got {simpler!r}."
        )
    directions = dict(simpler) if isinstance(simpler, Mapping) else dict.fromkeys(simpler, "lower")
    for name, direction in directions.items():
        is_order = isinstance(direction, Collection) and not isinstance(direction, str)
        if not is_order and direction not in ("lower", "higher"):
            raise ValueError(
                f"simpler[{name!r}] must be 'lower', 'higher' or a list of values with the "
                f"simplest first; got {direction!r}."
            )
    return OneStandardError(directions, metric)


@dataclass(frozen=True, repr=False, eq=False)
class OneStandardError:
    """The callable that `one_standard_error` returns."""

    simpler: Mapping[str, Direction] | Complexity
    metric: str | None

    def __repr__(self) -> str:
        metric = "" if self.metric is None else f", metric={self.metric!r}"
        return f"one_standard_error({self.simpler!r}{metric})"

    def check_search(self, names: Collection[str], metrics: Collection[str]) -> None:
        """Raise if the rule cannot apply to a search over these parameters and metrics."""
        if self.metric not in metrics and (self.metric is not None or len(metrics) > 1):
            advice = f"one of {list(metrics)}" if len(metrics) > 1 else "None, as there is only one"
            raise ValueError(f"one_standard_error got metric={self.metric!r}. Set it to {advice}.")
        for name in () if callable(self.simpler) else self.simpler:
            if name not in names:
                advice = suggest_name(name, names)
                raise ValueError(
                    f"one_standard_error names {name!r}, which the search does not tune. {advice}"
                )

    def __call__(self, cv_results: Mapping[str, Any]) -> int:
        params = list(cv_results["params"])
        metrics = [k.removeprefix("mean_test_") for k in cv_results if k.startswith("mean_test_")]
        self.check_search({name for candidate in params for name in candidate}, metrics)
        metric = self.metric or metrics[0]

        means = np.asarray(cv_results[f"mean_test_{metric}"], dtype=float)
        eligible = np.isfinite(means)
        if "status" in cv_results:
            eligible &= np.asarray(cv_results["status"]) == "complete"
        if not eligible.any():
            raise ValueError(f"No candidate has a finite mean_test_{metric} on all splits.")
        if "n_resources" in cv_results:
            resources = np.asarray(cv_results["n_resources"])
            eligible &= resources == resources[eligible].max()

        best = int(np.where(eligible, means, -np.inf).argmax())
        keys = (f"split{split}_test_{metric}" for split in range(len(list(cv_results))))
        scores = [np.asarray(cv_results[key])[best] for key in keys if key in cv_results]
        error = np.std(scores, ddof=1) / np.sqrt(len(scores)) if len(scores) > 1 else 0.0
        # With counts of errors, a mean often lies exactly one standard error behind.
        close = (means >= means[best] - error * (1 + 1e-9)) & eligible
        rows = np.flatnonzero(close).tolist()
        return int(min(rows, key=lambda row: (self._complexity(params[row]), -means[row])))

    def _complexity(self, params: dict[str, Any]) -> Any:
        if callable(self.simpler):
            return self.simpler(dict(params))
        return [
            (1, _position(name, params[name], direction)) if name in params else (0, 0.0)
            for name, direction in self.simpler.items()
        ]


def _position(name: str, value: Any, direction: Direction) -> float:
    """Where `value` stands among the values of a parameter; lower is simpler."""
    if not isinstance(direction, str):
        for position, listed in enumerate(direction):
            # Estimators have no equality, and a search holds clones of them.
            if repr(listed) == repr(value) or np.array_equal(listed, value):
                return position
        raise ValueError(f"simpler[{name!r}] lacks {value!r}. List every value, simplest first.")
    if value is not None and not isinstance(value, Real | np.bool_):
        raise ValueError(
            f"one_standard_error cannot tell how simple {name}={value!r} is, as it is no number. "
            f"Pass {{{name!r}: [its values, simplest first]}} or a function of the parameters."
        )
    number = np.inf if value is None else float(value)
    return number if direction == "lower" else -number
