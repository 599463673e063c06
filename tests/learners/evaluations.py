"""Single jobs on one split, put straight to the evaluation layer."""

from itertools import count

import numpy as np
from sklearn.base import clone
from sklearn.metrics import check_scoring
from sklearn.utils import _safe_indexing

from skhpo._evaluation.evaluator import Evaluator
from skhpo._evaluation.fitting import FitContext
from skhpo._evaluation.jobs import Problem, Request, Split
from skhpo._evaluation.sharing.planning import Planner
from skhpo._evaluation.sharing.stages import StageCache
from skhpo._evaluation.training import refit
from skhpo._evaluation.workers.dispatch import Deadline
from skhpo._results.outcome import Job


class Evaluation:
    """Trains on the first three quarters of the rows. `fit` and `score` are their arguments."""

    def __init__(self, estimator, X, y, scoring, fit=None, score=None, raises=True):
        self.X, self.y, self.rows = X, y, count()
        self.split = Split(*np.split(np.arange(len(y)), [len(y) * 3 // 4]), seed=0)
        scorer = check_scoring(estimator, scoring)
        self.problem = Problem(estimator, y, len(y), fit or {}, scorer, score or {}, True, raises)
        self.planner = Planner(self.problem, None, many_rounds=True)
        self.context = FitContext(self.problem, X, self.planner.splits, StageCache(2**30), None)

    def run(self, params, rounds=None):
        return self.run_together([params], rounds)[0]

    def run_together(self, candidates, rounds=None, workers=None):
        requests = [
            Request(Job(next(self.rows), 0), each, self.split, rounds) for each in candidates
        ]
        outcomes = {}
        if workers:
            evaluator = Evaluator(self.planner, self.X, workers, None, ())
            evaluator.run(requests, outcomes.__setitem__, Deadline())
        else:
            for _, report in self.context.run(self.planner.plan(requests)):
                outcomes.update(report.outcomes)
        return [outcomes[request.job] for request in requests]

    def refit(self, params, seed=None, rows=None):
        return refit(self.planner, self.X, Request(Job(-1, 0), params, self.split), seed, rows)

    def plain_scores(self, params):
        """Test and train scores by metric, with none of our code."""
        problem, split = self.problem, self.split
        model = clone(problem.estimator).set_params(**params)
        X, y, arguments = self._cut(split.train, problem.fit_params)
        model.fit(X, y, **arguments)
        scores = []
        for rows in (split.test, split.train):
            X, y, arguments = self._cut(rows, problem.score_params)
            found = problem.scorer(model, X, y, **arguments)
            scores.append(found if isinstance(found, dict) else {"": found})
        return scores

    def _cut(self, rows, arguments):
        arguments = {n: v[rows] if n.endswith("weight") else v for n, v in arguments.items()}
        return _safe_indexing(self.X, rows), _safe_indexing(self.y, rows), arguments
