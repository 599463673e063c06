"""Sum up a search's failures, once."""

import warnings
from collections import Counter
from math import isfinite

from sklearn.exceptions import FitFailedWarning

from skhpo._results.outcome import Outcome
from skhpo._results.record import Record

N_ERRORS_SHOWN = 5


class AllCandidatesFailed(ValueError, TypeError):
    """Bad input fails every fit with one or the other, and callers may catch either."""


def report_failures(record: Record, error_score: float) -> None:
    """Raise if no candidate worked, and warn if some did not, in the words of `GridSearchCV`."""
    # Hyperband tries a candidate that failed on few rows again on more. The last try counts.
    last_tries = dict(zip(record.candidates.tolist(), range(len(record)), strict=True))
    errors = Counter(
        error
        for (row, _), outcome in record.outcomes.items()
        if (error := _error(outcome))
        and (not record.resources[row] or last_tries[record.candidates[row]] == row)
    )
    if not errors:
        return
    details = "\n".join(
        f"{'-' * 80}\n{count} fits failed with the following error:\n{error}"
        for error, count in errors.most_common(N_ERRORS_SHOWN)
    )
    if len(errors) > N_ERRORS_SHOWN:
        details += f"\n... and {len(errors) - N_ERRORS_SHOWN} other errors."
    n_failed, n_fits = errors.total(), len(record.outcomes)
    advice = "Set error_score='raise' to stop at the first error."
    if not len(record.finalists()):
        summary = f"All candidates failed ({n_failed} of {n_fits} fits)."
        if all(map(_error, record.outcomes.values())):
            summary = f"All the {n_fits} fits failed. Most likely your model is misconfigured."
        raise AllCandidatesFailed(f"{summary} {advice}\n{details}")
    warnings.warn(
        f"{n_failed} fits failed out of a total of {n_fits}, in fitting or in scoring. The score "
        f"on these train-test partitions for these parameters will be set to {error_score}, and "
        f"their candidates rank last. {advice}\n{details}",
        FitFailedWarning,
        stacklevel=4,
    )


def _error(outcome: Outcome) -> str | None:
    if outcome.error or all(map(isfinite, outcome.test.values())):
        return outcome.error
    return "A test score that is NaN or infinite."
