"""Blocked against repeated cross-validation of a forest, and a race on the same scores.

The grids and terms are those of the paper "Blocked Cross-Validation: A Precise and Efficient
Method for Hyperparameter Tuning". Nothing here is timed.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from datasets import argument_parser, load
from sklearn import config_context
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.model_selection import KFold, ParameterGrid, cross_val_score
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.parallel import Parallel, delayed
from statsmodels.formula.api import ols
from timing import print_row

from skhpo import BlockedGridSearchCV

sys.path.append(str(Path(__file__).parents[1] / "tests" / "blocked"))
from simulated import search_of

N_TREES = 100
N_RACES = 20
N_REPEATS = 4


class Forest(RegressorMixin, BaseEstimator):
    """Bagged trees that can sample without replacement, at a third of `BaggingRegressor`'s cost.

    On a 0/1 target the squared error picks the same splits as the Gini index.
    """

    def __init__(self, mtry=5, node_size=5, replace=True, fraction=1.0, random_state=None):
        self.mtry = mtry
        self.node_size = node_size
        self.replace = replace
        self.fraction = fraction
        self.random_state = random_state

    def fit(self, X, y):
        rng = np.random.RandomState(self.random_state)
        draws = rng.random_sample((N_TREES, len(X)))
        samples = (draws * len(X)).astype(int) if self.replace else draws.argsort(axis=1)
        options = {"max_features": self.mtry, "min_samples_split": self.node_size + 1}
        with config_context(skip_parameter_validation=True):
            self.trees_ = [
                DecisionTreeRegressor(random_state=rng, **options)
                .fit(X[rows], y[rows], check_input=False)
                .tree_
                for rows in samples[:, : round(self.fraction * len(X))]
            ]
        return self

    def predict(self, X):
        return np.mean([tree.predict(X).ravel() for tree in self.trees_], axis=0)


def accuracy(forest, X, y):
    return np.mean((forest.predict(X) > 0.5) == y)


TASKS = {
    "sonar": {"mtry": [5, 10, 20], "n_folds": 10, "scoring": accuracy},
    "boston": {"mtry": [3, 7, 11], "n_folds": 5, "scoring": "neg_mean_squared_error"},
}


def param_grid(name):
    return {
        "mtry": TASKS[name]["mtry"],
        "node_size": [3, 5, 10, 15],
        "replace": [True, False],
        "fraction": [0.5, 0.7, 0.9, 1.0],
    }


def is_random(params):
    return params["replace"] or params["fraction"] < 1


def load_arrays(folder, name):
    X, y = load(folder, name)
    target = y == "M" if name == "sonar" else y
    return np.ascontiguousarray(X, dtype=np.float32), target.to_numpy(float)


def run_blocked(name, X, y, n_partitions, n_seeds):
    task = TASKS[name]
    return BlockedGridSearchCV(
        Forest(),
        param_grid(name),
        constraint=is_random,
        cv=task["n_folds"],
        n_partitions=n_partitions,
        n_seeds=n_seeds,
        scoring=task["scoring"],
        refit=False,
        n_jobs=-1,
        random_state=0,
    ).fit(X, y)


def run_repeated(name, X, y):
    """A row for each run, which has its own partition and learner seed."""
    task, rng = TASKS[name], np.random.RandomState(0)
    runs = [params for params in ParameterGrid(param_grid(name)) if is_random(params)] * N_REPEATS
    scores = Parallel(-1)(
        delayed(cross_val_score)(
            Forest(random_state=rng.randint(2**31 - 1), **params),
            X,
            y,
            cv=KFold(task["n_folds"], shuffle=True, random_state=rng.randint(2**31 - 1)),
            scoring=task["scoring"],
        )
        for params in runs
    )
    return pd.DataFrame(runs).assign(score=np.mean(scores, axis=1))


def replay_races(search):
    """Race on the recorded scores, with partitions and folds in another order for each seed."""
    results, best = search.cv_results_, search.best_index_
    scores = np.column_stack([results[f"split{i}_test_score"] for i in range(search.n_splits_)])
    splits = np.arange(search.n_splits_).reshape(search.n_partitions_, -1)
    shares, gaps = [], []
    for seed in range(N_RACES):
        rng = np.random.default_rng(seed)
        shuffled = scores[:, rng.permuted(rng.permutation(splits), axis=1).ravel()]
        race = search_of(
            lambda model, split, table=shuffled: table[model.mtry, split],
            {"mtry": range(len(scores))},  # one level for each setting
            n_repeats=splits.shape[0],
            n_folds=splits.shape[1],
            racing=True,
        )
        shares.append(race.n_fits_ / scores.size)
        gaps.append(search.best_score_ - results["mean_test_score"][race.best_index_])
    error = results["std_error_test_score"][best]
    print(
        f"Racing needs {np.mean(shares):.1%} of the fits (at most {max(shares):.1%}). In {N_RACES} "
        f"seeds it picks the best {np.sum(np.array(gaps) == 0)} times, and a setting within one "
        f"standard error ({error:.2g}) of it {np.sum(np.array(gaps) <= error)} times."
    )


def main():
    folder = argument_parser(__doc__).parse_args().data
    for name in TASKS:
        X, y = load_arrays(folder, name)
        searches = {
            "4 x 1": run_blocked(name, X, y, 4, None),
            "2 x 2": run_blocked(name, X, y, 2, 2),
        }
        tables = {
            design: search.anova(["replace:fraction", "replace:partition"])
            for design, search in searches.items()
        }
        print(f"\n{name}, {N_TREES} trees\n{tables['4 x 1']}\n")
        print_row("residual", "df", "mean square", "best score")
        for design, table in tables.items():
            row, best = table["residual"], searches[design].best_score_
            print_row(f"blocked {design}", row.df, f"{row.mean_sq:.3g}", f"{best:.4f}")
        runs = run_repeated(name, X, y)
        runs["sampling"] = runs.groupby(["replace", "fraction"]).ngroup()
        model = ols("score ~ C(mtry) + C(node_size) + C(sampling)", runs).fit()
        best = runs.groupby(list(param_grid(name))).score.mean().max()
        print_row("repeated 4 times", int(model.df_resid), f"{model.mse_resid:.3g}", f"{best:.4f}")
        replay_races(searches["4 x 1"])


if __name__ == "__main__":
    main()
