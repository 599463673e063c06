"""Sum up a search's failures, once."""

import warnings
from collections import Counter
from collections.abc import Mapping
from math import isfinite

from sklearn.exceptions import FitFailedWarning

from skhpo._results.outcome import Job, Outcome
from skhpo._results.record import ScoreTable

N_ERRORS_SHOWN = 5


class AllCandidatesFailed(ValueError, TypeError):
    """Bad input fails every fit with one or the other, and callers may catch either."""


def report_failures(table: ScoreTable, outcomes: Mapping[Job, Outcome]) -> None:
    """Raise if no candidate worked, and warn if some did not."""
    errors = Counter(filter(None, map(_error, outcomes.values())))
    if not errors:
        return
    details = "\n".join(
        f"{'-' * 80}\n{count} failed with:\n{error}"
        for error, count in errors.most_common(N_ERRORS_SHOWN)
    )
    if len(errors) > N_ERRORS_SHOWN:
        details += f"\n... and {len(errors) - N_ERRORS_SHOWN} other errors."
    n_failed, advice = errors.total(), "Set error_score='raise' to stop at the first error."
    if not table.complete.any():
        summary = f"All candidates failed ({n_failed} of {len(outcomes)} fits)."
        if n_failed == len(outcomes):
            summary = f"All the {n_failed} fits failed."
        raise AllCandidatesFailed(f"{summary} {advice}\n{details}")
    warnings.warn(
        f"{n_failed} fits failed out of a total of {len(outcomes)}, in fitting or in scoring. "
        f"Their candidates rank last. {advice}\n{details}",
        FitFailedWarning,
        stacklevel=4,
    )


def _error(outcome: Outcome) -> str | None:
    if outcome.error or all(map(isfinite, outcome.test.values())):
        return outcome.error
    return "A test score that is NaN or infinite."
