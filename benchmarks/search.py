"""Wall time to an equal score: GP and TPE beside their peers, on live problems.

`traces.py` states the method. A candidate counts once it has all five folds. When the time is up,
each method's best candidate is refitted and scored on rows that no search saw.
"""

from collections import defaultdict
from contextlib import suppress
from functools import partial

import numpy as np
import optuna
import peer_spaces
import torch
import traces
from datasets import argument_parser
from optuna_integration import OptunaSearchCV
from search_tasks import N_FOLDS, TASKS
from sklearn.base import clone
from sklearn.metrics import get_scorer
from sklearn.model_selection import RandomizedSearchCV
from sklearn.utils import _safe_indexing as take
from skopt import BayesSearchCV

from skhpo import GPBayesSearchCV, TPESearchCV

MORE_THAN_FITS = 1000  # candidates


class TimeIsUp(BaseException):
    """No search catches it."""


class Watch:
    """The scorer of every method. It notes each candidate's mean, and ends the search in time."""

    def __init__(self, task, trace):
        self.task, self.trace, self.scorer = task, trace, get_scorer(task.metric)
        self.scores = defaultdict(dict)
        self.best = None

    def __call__(self, model, X, y):
        score = self.scorer(model, X, y)
        if not self.trace.running:
            raise TimeIsUp
        own = model[-1].get_params()
        params = {name: own[name.removeprefix("model__")] for name in self.task.space}
        by_fold = self.scores[tuple(params.values())]
        by_fold[tuple(y[:50])] = score
        mean = np.mean(list(by_fold.values()))
        if len(by_fold) == N_FOLDS and mean > self.trace.best_by(np.inf):
            self.trace.note(mean)
            self.best = params
        return score

    def __deepcopy__(self, memo):
        return self


def run(build, task, seed, trace):
    known, test, cv = task.draw(seed)
    X, y, watch = take(task.X, known), take(task.y, known), Watch(task, trace)
    with suppress(TimeIsUp):
        build(task, seed, scoring=watch, cv=cv, refit=False, random_state=seed).fit(X, y)
    model = clone(task.estimator).set_params(**watch.best).fit(X, y)
    trace.test_score = watch.scorer(model, take(task.X, test), take(task.y, test))


def sampling(kind, spell, task, seed, **options):
    return kind(task.estimator, spell(task.space), n_iter=MORE_THAN_FITS, **options)


def in_optuna(sampler, task, seed, **options):
    study = optuna.create_study(direction="maximize", sampler=sampler(seed=seed))
    space = peer_spaces.for_optuna(task.space)
    return OptunaSearchCV(task.estimator, space, n_trials=None, study=study, **options)


OURS = {
    "GPBayesSearchCV": partial(run, partial(sampling, GPBayesSearchCV, dict)),
    "TPESearchCV": partial(run, partial(sampling, TPESearchCV, dict)),
}
PEERS = {
    "RandomizedSearchCV": partial(
        run, partial(sampling, RandomizedSearchCV, peer_spaces.for_sklearn)
    ),
    "OptunaSearchCV, TPE": partial(run, partial(in_optuna, optuna.samplers.TPESampler)),
    "OptunaSearchCV, GP": partial(run, partial(in_optuna, optuna.samplers.GPSampler)),
    "BayesSearchCV": partial(run, partial(sampling, BayesSearchCV, peer_spaces.for_skopt)),
}


def main():
    options = traces.add_options(argument_parser(__doc__), TASKS, seeds=6, seconds=10).parse_args()
    torch.set_num_threads(1)  # and its import is off Optuna's clock
    speed_ups = []
    for name in options.tasks:
        task = TASKS[name](options.data)
        found = traces.measure(task, OURS | PEERS, options.seeds, options.seconds)
        speed_ups.append(traces.compare(name, found, OURS, options.seconds))
    traces.summarise(speed_ups)


if __name__ == "__main__":
    main()
