"""A job, and all that its evaluation gave."""

from dataclasses import dataclass, field
from typing import NamedTuple

ONLY_METRIC = ""  # stands for the name of a score that is a single number


class Job(NamedTuple):
    """One evaluation: a row of the record, which is a candidate at a resource, on one split."""

    row: int
    split: int


@dataclass(slots=True)
class Curve:
    """A booster's scores after several numbers of rounds, by metric.

    Each score is that of a plain fit with so many rounds.
    """

    rounds: list[int] = field(default_factory=list)
    test: dict[str, list[float]] = field(default_factory=dict)
    train: dict[str, list[float]] = field(default_factory=dict)


@dataclass(slots=True)
class Outcome:
    """Scores by metric. A metric whose fit or scorer raised is absent, and `error` says why.

    Where there is a `curve`, `test` and `train` are its last scores.
    """

    test: dict[str, float] = field(default_factory=dict)
    train: dict[str, float] = field(default_factory=dict)
    fit_time: float = 0.0
    score_time: float = 0.0
    error: str | None = None
    fitted: bool = False  # False where a larger model or the journal answered
    resumed_from: int = 0
    work: float = 0.0  # the cost of the fit, counted from the model; 0 if the learner is unknown
    curve: Curve | None = None
    # The seconds into the search at which it came in. This is no part of what the fit gave.
    elapsed_time: float = field(default=0.0, compare=False)
