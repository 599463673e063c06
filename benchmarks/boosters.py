"""Wall time to an equal score on boosters, beside a skilled user's Optuna and FLAML.

`traces.py` states the method. A candidate counts once it has all five folds. Our searches stop
after half of the peers' time, and every winner is then scored on rows that no search saw.
"""

import logging
from contextlib import suppress
from functools import partial

import numpy as np
import optuna
import peer_spaces
import traces
from booster_tasks import AUC, LOG_LOSS, RMSE, Task
from datasets import argument_parser
from flaml import CFO, tune
from sklearn.metrics import get_scorer

from skhpo import GPBayesSearchCV, Integer, TPESearchCV

TASKS = {
    "adult": ("LightGBM", LOG_LOSS, 12000),
    "wine_white": ("LightGBM", RMSE, 3000),
    "bike_hour": ("LightGBM", RMSE, 6000),
    "credit_default": ("XGBoost", AUC, 8000),
    "phoneme": ("XGBoost", LOG_LOSS, 3500),
    "concrete": ("Histogram", RMSE, 800),
    "insurance": ("CatBoost", RMSE, 1000),
}


class TimeIsUp(BaseException):
    """No tuner catches it."""


def run(method, task, seed, trace):
    """`method` reports each complete candidate, and the best one in time is tested."""
    with trace.paused():
        X, y, splits, _ = task.draw(seed)
    best = {}

    def report(score=-np.inf, params=None):
        if not trace.running:
            raise TimeIsUp
        if score > trace.best_by(np.inf):
            trace.note(score)
            best.update(params)

    with suppress(TimeIsUp):
        method(task, X, y, splits, seed, report, trace.seconds)
    trace.test_score = task.test_score(seed, best)


def ours(kind, task, X, y, splits, seed, report, seconds):
    def callback(row):
        if row["status"] == "complete":
            report(row["mean_test_score"], row["params"])

    options = {"cv": splits, "scoring": task.metric, "refit": False, "random_state": seed}
    search = kind(task.model(), task.library.space, n_iter=5000, max_time=seconds / 2, **options)
    search.set_params(callback=callback).fit(X, y)
    report(search.best_score_, search.best_params_)


def skilled_optuna(task, X, y, splits, seed, report, seconds):
    """TPE from the usual settings, with early stopping in each fold and pruning between folds."""
    library, sign = task.library, 1 if task.metric == AUC else -1
    space = peer_spaces.for_optuna(library.space)
    most = {library.rounds: space.pop(library.rounds).high}
    study = optuna.create_study(
        direction="maximize",
        sampler=optuna.samplers.TPESampler(seed=seed),
        pruner=optuna.pruners.MedianPruner(),
    )
    study.enqueue_trial(dict(zip(space, library.usual, strict=True)))
    while True:
        trial, curves = study.ask(space), []
        for step, (train, test) in enumerate(splits):
            model, parts = task.model(**trial.params, **most), [(X[r], y[r]) for r in (train, test)]
            curves.append(sign * np.array(library.losses(model, task.metric, *parts)))
            trial.report(np.mean(list(map(max, curves))), step)
            report()
            if len(curves) < len(splits) and trial.should_prune():
                study.tell(trial, state=optuna.trial.TrialState.PRUNED)
                break
        else:
            means = np.mean(list(zip(*curves, strict=False)), axis=1)
            report(means.max(), trial.params | {library.rounds: int(means.argmax()) + 1})
            study.tell(trial, means.max())


def skilled_flaml(task, X, y, splits, seed, report, seconds):
    """FLAML's cost-frugal search, told that few and small trees are cheap."""
    logging.disable()
    library, scorer, space = task.library, get_scorer(task.metric), {}
    for name, span in library.space.items():
        if isinstance(span, Integer):
            space[name] = (tune.lograndint if span.log else tune.randint)(span.low, span.high + 1)
        else:
            space[name] = (tune.loguniform if span.log else tune.uniform)(span.low, span.high)

    def evaluate(config):
        params, scores = {name: np.array(config[name]).item() for name in space}, []
        for train, test in splits:
            scores.append(scorer(task.model(**params).fit(X[train], y[train]), X[test], y[test]))
            report()
        report(np.mean(scores), params)
        return {"score": np.mean(scores)}

    cheap = {name: library.space[name].low for name in (library.rounds, library.size)}
    sampler = CFO("score", "max", space, low_cost_partial_config=cheap, seed=seed)
    tune.run(
        evaluate,
        space,
        metric="score",
        mode="max",
        search_alg=sampler,
        num_samples=10**5,
        verbose=0,
    )


OURS = {kind.__name__: partial(run, partial(ours, kind)) for kind in (GPBayesSearchCV, TPESearchCV)}
PEERS = {"Optuna": partial(run, skilled_optuna), "FLAML": partial(run, skilled_flaml)}


def main():
    options = traces.add_options(argument_parser(__doc__), TASKS, seeds=3, seconds=40).parse_args()
    speed_ups = []
    for name in options.tasks:
        library, metric, n_rows = TASKS[name]
        task = Task(options.data, library, name, metric, n_rows)
        found = traces.measure(task, OURS | PEERS, options.seeds, options.seconds)
        speed_ups.append(traces.compare(name, found, OURS, options.seconds))
    traces.summarise(speed_ups)


if __name__ == "__main__":
    main()
