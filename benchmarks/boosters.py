"""Wall time to an equal score on boosters, beside a skilled user's Optuna and FLAML.

`traces.py` states the method. A candidate counts once it has all five folds. Our searches plan for
their `max_time`, so they run afresh with each of several limits, and their curve joins the mean
results. Every last winner is then scored on rows that no search saw.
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

# No constant of the package was tuned on these pairs of learner and data.
TASKS = {
    "credit_default": ("LightGBM", AUC, 8000),
    "phoneme": ("LightGBM", LOG_LOSS, 3500),
    "boston": ("LightGBM", RMSE, 400),
    "adult": ("XGBoost", LOG_LOSS, 12000),
    "bike_hour": ("XGBoost", RMSE, 6000),
    "wine_white": ("Histogram", RMSE, 3000),
    "insurance": ("CatBoost", RMSE, 1000),
}
OUR_SHARES = 1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2  # of the peers' time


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
        method(task, X, y, splits, seed, report)
    trace.test_score = task.test_score(seed, best)


def ours(kind, task, seed, trace):
    X, y, splits, _ = task.draw(seed)
    options = {"cv": splits, "scoring": task.metric, "refit": False, "random_state": seed}
    search = kind(task.model(), task.library.space, n_iter=5000, **options)
    for share in OUR_SHARES:
        start = trace.now
        search.set_params(max_time=share * trace.seconds).fit(X, y)
        trace.note(search.best_score_, at=trace.now - start)
    trace.test_score = task.test_score(seed, search.best_params_)


def joined(runs):
    """One trace through the mean time and score under each limit, straight in log time."""
    times, scores = np.mean([run.found for run in runs], axis=0).T
    times, trace = np.maximum.accumulate(times), traces.Trace(runs[0].seconds)
    moments = np.union1d(times, np.geomspace(times[0], times[-1], 200))
    trace.found = list(zip(moments, np.interp(np.log(moments), np.log(times), scores), strict=True))
    trace.test_score = np.mean([run.test_score for run in runs])
    return [trace]


def skilled_optuna(task, X, y, splits, seed, report):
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


def skilled_flaml(task, X, y, splits, seed, report):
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


OURS = {kind.__name__: partial(ours, kind) for kind in (GPBayesSearchCV, TPESearchCV)}
PEERS = {"Optuna": partial(run, skilled_optuna), "FLAML": partial(run, skilled_flaml)}


def main():
    options = traces.add_options(argument_parser(__doc__), TASKS, seeds=2, seconds=40).parse_args()
    speed_ups = []
    for name in options.tasks:
        library, metric, n_rows = TASKS[name]
        task = Task(options.data, library, name, metric, n_rows)
        found = traces.measure(task, OURS | PEERS, options.seeds, options.seconds)
        found |= {name: joined(found[name]) for name in OURS}
        speed_ups.append(traces.compare(name, found, OURS, options.seconds))
    traces.summarise(speed_ups)


if __name__ == "__main__":
    main()
