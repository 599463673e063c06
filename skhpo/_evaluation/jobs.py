"""What the evaluation layer is asked, and what it answers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from skhpo._arrays import Indices
from skhpo._results.outcome import ONLY_METRIC, Job
from skhpo._sklearn import Scorer, calls_score_method, named_scorers, scores_predictions


@dataclass(frozen=True, eq=False)
class Split:
    """Training and test rows, with the learner seed that all candidates use on them."""

    train: Indices
    test: Indices
    seed: int
    overrides_seeds: bool = False  # `seed` replaces even the seeds that the user set
    varies_seeds: bool = False  # other splits of the search have other seeds
    may_grow: bool = False  # a failed fit can be tried again on more rows, so no error is raised


@dataclass(frozen=True)
class Continuation:
    """The parameter that grows from rung to rung, and whether to resume where that is inexact."""

    parameter: str
    always: bool


@dataclass(frozen=True, slots=True)
class Rounds:
    """Asks for a booster's score curve: grow it while its score improves."""

    parameter: str  # the full name of the parameter that counts rounds
    ladder: tuple[int, ...]  # the numbers of rounds at which to score, ascending
    least: int = 0  # do not stop before this many rounds
    metric: str | None = None  # the one to watch, where there are several


@dataclass(frozen=True, slots=True)
class Request:
    """A job spelled out. `candidate` and the next two matter only under a `Continuation`."""

    job: Job
    params: dict[str, Any]
    split: Split
    rounds: Rounds | None = None
    candidate: int = -1  # the same on all of a candidate's rungs
    earlier_sizes: tuple[int, ...] = ()  # the parameter's values on its earlier rungs
    may_continue: bool = False
    sharing: str = "exact"  # or "never"; or "always", where an inexact path may answer


@dataclass(frozen=True, eq=False)
class Problem:
    """All that stays the same throughout a search, apart from `X`, which tasks may not need."""

    estimator: Any
    y: Any
    n_rows: int
    fit_params: dict[str, Any]
    scorer: Scorer
    score_params: dict[str, Any]
    score_train: bool
    raises: bool

    @cached_property
    def scores_final_step(self) -> bool:
        """Whether the last step scores on transformed rows just as the whole pipeline would."""
        scorers = named_scorers(self.scorer) or {ONLY_METRIC: self.scorer}
        return self.y is not None and all(
            # A pipeline's own `score` may route metadata to its transformers.
            scores_predictions(scorer) or (calls_score_method(scorer) and not self.score_params)
            for scorer in scorers.values()
        )
