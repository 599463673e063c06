"""What each of the four searches tells the one loop."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sklearn.model_selection import check_cv

from skhpo._evaluation.jobs import Continuation, Request, Split
from skhpo._results.outcome import Job
from skhpo._results.record import ScoreTable, Strategy
from skhpo._search.splits import draw_folds, seeded
from skhpo._space import Dimension


@dataclass(frozen=True)
class Setting:
    """The data and the seeds of one `fit`."""

    X: Any
    y: Any
    split_params: Mapping[str, Any]
    classifier: bool
    proposal_seed: int
    partition_seed: int
    learner_seed: int
    n_workers: int  # for advice only: no result may depend on it

    def draw_splits(self, cv: Any) -> list[Split]:
        splitter = seeded(check_cv(cv, self.y, classifier=self.classifier), self.partition_seed)
        folds = draw_folds(splitter, self.X, self.y, self.split_params)
        return [Split(train, test, self.learner_seed) for train, test in folds]


@dataclass
class Plan:
    """A strategy and its splits. A search with resources overrides the two methods."""

    strategy: Strategy
    splits: list[Split]
    alternatives: Sequence[Mapping[str, Dimension]]
    n_candidates: int  # at most
    many_rounds: bool = True
    continuation: Continuation | None = None

    def request(self, table: ScoreTable, job: Job) -> Request:
        return Request(job, table.params[job.row], self.splits[job.split])

    def live_candidates(self, table: ScoreTable) -> Collection[int]:
        """The candidates whose checkpoints may yet be continued."""
        return ()

    def choices(self) -> Iterator[tuple[str, Any]]:
        """Each listed value, with its parameter's name."""
        for alternative in self.alternatives:
            for name, dimension in alternative.items():
                yield from ((name, choice) for choice in dimension.choices or ())
