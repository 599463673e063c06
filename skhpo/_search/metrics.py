"""Which of a search's metrics it optimises."""

from collections.abc import Mapping
from math import isfinite, nan
from typing import Any

from skhpo._results.outcome import ONLY_METRIC, Outcome
from skhpo._search.plan import Plan
from skhpo._sklearn import Scorer, check_refit_metric, named_scorers


class Metrics:
    """The names are known from the start, except for a callable, which must first answer."""

    def __init__(self, search: Any, scorer: Scorer, plan: Plan) -> None:
        self._search, self._plan = search, plan
        self.names: list[str] = []
        self.objective: str | None = None
        if scorers := named_scorers(scorer):
            self._settle(scorers)
        elif not callable(search.scoring) or hasattr(scorer, "set_score_request"):
            self._settle({ONLY_METRIC: scorer})

    @property
    def several(self) -> bool:
        return self.names != [ONLY_METRIC]

    def column(self, name: str) -> str:
        """The metric's name in `cv_results_`."""
        return name if self.several else "score"

    def table_score(self, outcome: Outcome) -> float:
        """What the strategy sees of an outcome."""
        if not self.names and outcome.test:
            self._settle(outcome.test)
        if self.objective is None:  # a plain grid, which only asks whether the fit worked
            return next(filter(isfinite, outcome.test.values()), nan)
        return outcome.test.get(self.objective, nan)

    def _settle(self, metrics: Mapping[str, Any]) -> None:
        search, self.names = self._search, list(metrics)
        columns = [self.column(name) for name in self.names]
        if hasattr(search.refit, "check_search"):
            parameters = {name for each in self._plan.alternatives for name in each}
            search.refit.check_search(sorted(parameters), columns)
        if not self.several:
            if search.rank_by not in (None, "score", search.scoring):
                raise ValueError(
                    f"rank_by={search.rank_by!r} chooses among several metrics, but scoring has "
                    "one. Leave rank_by=None, or give scoring a list or dict."
                )
            self.objective = ONLY_METRIC
            return
        check_refit_metric(search, metrics)
        self.objective = search.refit if isinstance(search.refit, str) else search.rank_by
        if search.rank_by not in (None, *self.names):
            raise ValueError(f"rank_by={search.rank_by!r} must be one of the metrics {columns}.")
        if search.rank_by not in (None, self.objective):
            raise ValueError(
                f"rank_by={search.rank_by!r} contradicts refit={search.refit!r}, which names the "
                "metric to optimise already. Leave rank_by=None."
            )
        if self.objective is None and len(self.names) == 1:
            self.objective = self.names[0]
        if self.objective is None and self._plan.many_rounds:
            raise ValueError(
                f"With several metrics and refit={search.refit!r}, the search must know which to "
                f"optimise. Set rank_by to one of {columns}."
            )
