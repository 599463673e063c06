"""With no space given: LightGBM's test loss, beside FLAML's `AutoML` with three times as long.

Both get one core and their own default validation, and the times include the final fit.
"""

import logging
import warnings
from itertools import product
from time import perf_counter

import numpy as np
from booster_tasks import LOG_LOSS, RMSE, Task
from datasets import argument_parser
from flaml import AutoML
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy.stats import gmean
from sklearn.metrics import get_scorer
from threadpoolctl import threadpool_limits
from timing import print_row
from traces import add_options, pool

from skhpo import GPBayesSearchCV

TASKS = {
    "adult": (LOG_LOSS, 6000),
    "credit_default": (LOG_LOSS, 6000),
    "phoneme": (LOG_LOSS, 3500),
    "vehicle": (LOG_LOSS, 550),
    "bike_hour": (RMSE, 6000),
    "wine_white": (RMSE, 3000),
    "concrete": (RMSE, 700),
    "insurance": (RMSE, 900),
}
# Of our third of the time, the rest is for completing the leader and for the refit.
SEARCH_SHARE = 0.7


def ours(X, y, metric, seed, seconds):
    model = (LGBMRegressor if metric == RMSE else LGBMClassifier)(n_jobs=1, verbose=-1)
    options = {"n_iter": 5000, "max_time": SEARCH_SHARE * seconds / 3, "random_state": seed}
    return GPBayesSearchCV(model, scoring=metric, **options).fit(X, y)


def automl(X, y, metric, seed, seconds):
    task, name = ("regression", "rmse") if metric == RMSE else ("classification", "log_loss")
    tuner = AutoML(estimator_list=["lgbm"], time_budget=seconds, n_jobs=1, seed=seed, verbose=0)
    tuner.fit(X, y, task=task, metric=name)
    return tuner.model.estimator


def loss_and_time(method, task, seed, seconds):
    warnings.simplefilter("ignore")
    logging.disable()
    X, y, _, test = task.draw(seed)
    with threadpool_limits(1):
        start = perf_counter()
        model = method(X, y, task.metric, seed, seconds)
        spent = perf_counter() - start
        return -get_scorer(task.metric)(model, *test), spent


def main():
    options = add_options(argument_parser(__doc__), TASKS, seeds=2, seconds=21).parse_args()
    print_row("", "our loss", "our seconds", "FLAML's loss", "its seconds", first=16)
    ratios = []
    for name in options.tasks:
        task = Task(options.data, "LightGBM", name, *TASKS[name])
        runs = product((automl, ours), range(options.seeds))
        futures = [pool().submit(loss_and_time, m, task, seed, options.seconds) for m, seed in runs]
        theirs, mine = np.reshape([each.result() for each in futures], (2, -1, 2)).mean(axis=1)
        print_row(name, *(f"{value:.4g}" for value in (*mine, *theirs)), first=16)
        ratios.append(mine / theirs)
    print("Ours over FLAML's: loss {:.3f}, time {:.2f}".format(*gmean(ratios)))


if __name__ == "__main__":
    main()
