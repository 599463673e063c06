"""What a search's metric means for an ensemble: the loss to select on, and a final check."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from inspect import signature
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.metadata_routing import process_routing

from skhpo._analysis.ensemble.selection import (
    Loss,
    balanced,
    brier_loss,
    is_clearly_worse,
    log_loss,
)
from skhpo._arrays import Floats, as_array
from skhpo._evaluation.arguments import arguments_for, take
from skhpo._search.predicting.rerun import Rerun
from skhpo._sklearn import calls_score_method, metric_of, named_scorers

# scikit-learn's metrics of classifiers that are at their best for the true probabilities. Metrics
# such as F1 are not, since they may reward a model that favours the rare class.
LOG_LOSSES = ("log_loss", "d2_log_loss_score")
SERVED_BY_BRIER = (
    "accuracy_score",
    "average_precision_score",
    "brier_score_loss",
    "d2_brier_score",
    "roc_auc_score",
    "top_k_accuracy_score",
    "zero_one_loss",
)
BALANCED = "balanced_accuracy_score"


@dataclass(frozen=True)
class Objective:
    """The one scorer that a search optimises, and its arguments for all rows."""

    scorer: Any
    name: str
    arguments: dict[str, Any]

    @classmethod
    def of(cls, scorer: Any, name: str, arguments: dict[str, Any]) -> Objective:
        if not (named := named_scorers(scorer)):
            return cls(scorer, name, arguments)
        own = named[name]
        if get_config()["enable_metadata_routing"]:
            arguments = dict(process_routing(scorer, "score", **arguments)[name].score)
        elif not calls_score_method(own):
            taken = signature((metric_of(own) or [own])[0]).parameters
            arguments = {key: value for key, value in arguments.items() if key in taken}
        return cls(own, name, arguments)

    def __call__(self, model: Any, X: Any, y: Any, arguments: dict[str, Any]) -> float:
        score = self.scorer(model, X, y, **arguments)
        return float(score[self.name] if isinstance(score, dict) else score)


class Judge:
    """Judges predictions for the test rows of all splits in turn.

    `loss` is the one to select on. `is_faithful` says that lowering it serves the search's metric.
    """

    loss: Loss

    def __init__(self, rerun: Rerun, classes: Any) -> None:
        self.rerun, self.classes, problem = rerun, classes, rerun.problem
        name = rerun.search._record.objective
        self.objective = Objective.of(problem.scorer, name, problem.score_params)
        self.tests = [split.test for split in rerun.plan.splits]
        rows = np.concatenate(self.tests)
        y, arguments = as_array(problem.y)[rows], self._arguments(rows)
        weights = arguments.get("sample_weight")
        weights = None if weights is None else np.asarray(weights, dtype=float)
        metric = metric_of(self.objective.scorer)
        self.is_faithful = calls_score_method(self.objective.scorer)
        if classes is not None:
            known = metric and getattr(metric[0], "__module__", "").startswith("sklearn.")
            name = metric[0].__name__ if metric and known else ""
            labels = np.searchsorted(classes, y)
            weights = balanced(labels, weights) if name == BALANCED else weights
            self.loss = partial(log_loss if name in LOG_LOSSES else brier_loss, labels, weights)
            self.is_faithful |= name in (*LOG_LOSSES, *SERVED_BY_BRIER, BALANCED)
        elif metric:
            function, options, sign, _ = metric
            if np.ndim(problem.y) == y.ndim:  # the user's own metric may count on a Series
                y = take(problem.y, rows)
            self.loss = partial(_loss, partial(function, **options | arguments), sign, y)
            self.is_faithful = True
        else:
            self.loss = partial(_loss, partial(r2_score, sample_weight=weights), 1, y)

    def prefers_winner(self, output: Floats) -> bool:
        """Whether the search's own metric finds `output` clearly worse than its winner."""
        if self.is_faithful:
            return False
        search, X, y = self.rerun.search, self.rerun.X, self.rerun.problem.y
        parts = np.split(output, np.cumsum([len(test) for test in self.tests])[:-1])
        scores = []
        for test, part in zip(self.tests, parts, strict=True):
            model = _Regressor(part) if self.classes is None else _Classifier(part, self.classes)
            try:
                scores += [
                    self.objective(model, take(X, test), take(y, test), self._arguments(test))
                ]
            except Exception:  # a scorer that looks inside the model cannot judge an average
                return False
        return is_clearly_worse(np.array(scores), search._record.scores[search.best_index_])

    def _arguments(self, rows: Any) -> dict[str, Any]:
        return arguments_for(self.objective.arguments, self.rerun.problem.n_rows, rows)


def _loss(metric: Callable[..., float], sign: int, y: Any, predictions: Floats) -> float:
    try:
        return -sign * float(metric(y, predictions))
    except ValueError:  # outside the metric's domain, as a negative count is for a deviance
        return np.inf


class _Regressor(RegressorMixin, BaseEstimator):
    """Gives a scorer predictions that were made already."""

    def __init__(self, output: Floats) -> None:
        self.output = output

    def predict(self, X: Any) -> Any:
        return self.output


class _Classifier(ClassifierMixin, BaseEstimator):
    def __init__(self, output: Floats, classes: Any) -> None:
        self.output, self.classes_ = output, classes

    def predict_proba(self, X: Any) -> Any:
        return self.output

    def predict(self, X: Any) -> Any:
        return self.classes_[self.output.argmax(axis=1)]
