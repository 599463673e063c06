"""The one-standard-error rule, as a `refit` callable."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from skhpo._arrays import Floats, Mask
from skhpo._checks import suggest_name

Complexity = Callable[[dict[str, Any]], Any]
Direction = str | Sequence[Any]

# Losing on every split by this share of the best score, on average, is a clear loss. Chosen by
# hand: the standard error across ordinary folds is seldom as large, so it seldom alters the choice.
CLEAR_LOSS = 0.1

# With counts of errors, a mean often lies exactly one standard error behind. Rounding must not
# decide that case.
ROUNDING = 1e-9


def one_standard_error(
    simpler: str | Sequence[str] | Mapping[str, Direction] | Complexity,
    *,
    metric: str | None = None,
    paired: bool | None = None,
) -> OneStandardError:
    """Make a `refit` callable that picks the simplest candidate that is nearly the best.

    A candidate qualifies if its mean score is within one standard error of the best one's. Among
    equally simple candidates the higher score wins. The rule works in every search of skhpo, and
    in scikit-learn's.

    Parameters
    ----------
    simpler : str, list of str, dict or callable
        What makes a candidate simpler.

        - The name of a parameter or of a metric: its lower values are simpler. In a list of names,
          later ones break ties.
        - A dict from names to `"lower"`, `"higher"` (as for a penalty), or a list of the
          parameter's values, simplest first.
        - A function of a candidate's parameters that returns its complexity: a number, or a
          tuple of numbers.

        `None`, as in `max_depth=None`, counts as the highest number. A candidate that lacks a
        conditional parameter is simpler than any that has it.
    metric : str, default=None
        The metric to judge by, where the search has several.
    paired : bool, default=None
        Which standard error to use.

        - False: the customary one, of the best candidate's scores across the splits.
        - True: that of the candidate's differences to the best, split by split. It leaves out how
          much the splits differ in difficulty, as periods of time do.
        - None: the paired one where a search of skhpo has time-ordered or purged splits.
          Otherwise the customary one, except that a candidate never qualifies if it loses to the
          best on every split, and by more than a tenth of the score on average.

        scikit-learn's searches do not tell the rule about time order, so pass True there.

    Returns
    -------
    refit : callable
        Takes `cv_results_` and returns the index of a row.

    References
    ----------
    Breiman, L., Friedman, J. H., Olshen, R. A. and Stone, C. J. (1984). Classification and
    Regression Trees, section 3.4.3.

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
    if paired not in (None, True, False):
        raise ValueError(f"paired must be True, False or None; got {paired!r}.")
    if callable(simpler):
        return OneStandardError(simpler, metric, paired)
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
    return OneStandardError(directions, metric, paired)


@dataclass(frozen=True, repr=False, eq=False)
class OneStandardError:
    """The callable that `one_standard_error` returns."""

    simpler: Mapping[str, Direction] | Complexity
    metric: str | None
    paired: bool | None = None

    def __repr__(self) -> str:
        metric = "" if self.metric is None else f", metric={self.metric!r}"
        paired = "" if self.paired is None else f", paired={self.paired!r}"
        return f"one_standard_error({self.simpler!r}{metric}{paired})"

    def check_search(self, names: Collection[str], metrics: Collection[str]) -> None:
        """Raise if the rule cannot apply to a search over these parameters and metrics."""
        if self.metric not in metrics and (self.metric is not None or len(metrics) > 1):
            advice = f"one of {list(metrics)}" if len(metrics) > 1 else "None, as there is only one"
            raise ValueError(f"one_standard_error got metric={self.metric!r}. Set it to {advice}.")
        for name in () if callable(self.simpler) else self.simpler:
            if name not in names and name not in metrics:
                advice = suggest_name(name, [*names, *metrics] if len(metrics) > 1 else names)
                raise ValueError(
                    f"one_standard_error names {name!r}, which the search does not tune. {advice}"
                )

    def __call__(self, cv_results: Mapping[str, Any]) -> int:
        params = list(cv_results["params"])
        metrics = [k.removeprefix("mean_test_") for k in cv_results if k.startswith("mean_test_")]
        self.check_search({name for candidate in params for name in candidate}, metrics)
        metric = self.metric or metrics[0]

        means = np.asarray(cv_results[f"mean_test_{metric}"], dtype=float)
        keys = (f"split{split}_test_{metric}" for split in range(len(list(cv_results))))
        scores = np.column_stack([cv_results[key] for key in keys if key in cv_results])
        eligible = np.isfinite(means) & np.isfinite(scores).all(axis=1)
        eligible &= np.asarray(cv_results.get("within_limits", True))
        if not eligible.any():
            raise ValueError(f"No candidate has a finite mean_test_{metric} on all splits.")
        if "n_resources" in cv_results:  # scikit-learn's halving searches pass all their rounds
            resources = np.asarray(cv_results["n_resources"])
            eligible &= resources == resources[eligible].max()

        paired = self.paired
        if paired is None and getattr(cv_results, "by_period", False):
            paired = True
        close = _is_close_to_best(means[eligible], scores[eligible], paired)
        rows = np.flatnonzero(eligible)[close].tolist()
        return int(min(rows, key=lambda row: (self._complexity(cv_results, row), -means[row])))

    def _complexity(self, cv_results: Mapping[str, Any], row: int) -> Any:
        params = dict(cv_results["params"][row])
        if callable(self.simpler):
            return self.simpler(params)
        for name in self.simpler:
            if f"param_{name}" not in cv_results and f"mean_test_{name}" in cv_results:
                params.setdefault(name, cv_results[f"mean_test_{name}"][row])
        return [
            (1, _position(name, params[name], direction)) if name in params else (0, 0.0)
            for name, direction in self.simpler.items()
        ]


def _is_close_to_best(means: Floats, scores: Floats, paired: bool | None) -> Mask:
    """Which rows of `scores`, shape (n_rows, n_splits), are within one standard error."""
    best, n_splits = means.argmax(), scores.shape[1]
    gaps, split_gaps = means[best] - means, scores[best] - scores
    spread = np.std(split_gaps if paired else scores[best], axis=-1, ddof=min(1, n_splits - 1))
    close = gaps <= spread / np.sqrt(n_splits) * (1 + ROUNDING)
    loses_always = (split_gaps > 0).all(axis=1)
    if paired:
        # The paired error implies this, but for rounding and for means that pool the splits' rows.
        close &= ~loses_always | (gaps == 0)
    elif paired is None:
        close &= ~loses_always | (gaps <= CLEAR_LOSS * abs(means[best]))
    return np.asarray(close)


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
