"""Fits to an equal result under a limit, and to an equal hypervolume, beside Optuna.

The task is a decision tree's AUC against its leaves. A candidate counts once it has all five folds,
and a repeated fit is free. A method's curve is its mean result over the seeds. The targets are the
best that any peer has after 20, 40 and 80 candidates, and the speed-up is the geometric mean, over
the targets, of the fits that the quickest peer needs over those that skhpo needs.

With `--tables DIR`, each `.npz` file there is a further task: a recorded grid with the arrays
`scores[cell..., fold]` and `seconds[cell...]`, and the JSON text `about`, which lists its `axes`
and the `unordered` ones. The seconds of a fit then take the place of the leaves.
"""

import json
import warnings
from functools import cache, cached_property, partial
from pathlib import Path

import numpy as np
import optuna
from datasets import argument_parser, load
from optuna.samplers import NSGAIISampler, TPESampler
from scipy.stats import gmean
from sklearn.base import BaseEstimator
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.tree import DecisionTreeClassifier
from timing import print_row

from skhpo import Categorical, GPBayesSearchCV, Integer, Real, TPESearchCV
from skhpo._space import Space

N_FOLDS = 5
BUDGETS = (20, 40, 80)  # the peers' candidates
N_FITS = N_FOLDS * BUDGETS[-1]
N_ITER = 100  # skhpo's candidates; a search that ends before a target has missed it
N_PILOTS = 100  # random candidates, which set the live task's limit and scales


class Task:
    """`measure(values, fold)` gives a score and a cost. `sample` has the means of many candidates.

    A quarter of the sample is within the limit. The hypervolume counts scores from the sample's
    median, and costs from its highest.
    """

    @cached_property
    def limit(self):
        return float(np.quantile(self.sample[1], 0.25))

    def best_within_limit(self, scores, costs):
        poor = np.median(self.sample[0][self.sample[1] <= self.limit])
        return np.max(scores, where=costs <= self.limit, initial=poor)

    def hypervolume(self, scores, costs, scale):
        order = np.argsort(costs)
        most = self.sample[1].max()
        widths = np.diff(scale(np.minimum([*costs[order], most], most)))
        heights = np.maximum(scores[order] - np.median(self.sample[0]), 0)
        return np.maximum.accumulate(heights) @ widths


class Trees(Task):
    name = "tree, phoneme"
    space = {
        "max_depth": Integer(1, 20),
        "min_samples_leaf": Integer(1, 100, log=True),
        "max_features": Real(0.2, 1.0),
        "ccp_alpha": Real(1e-5, 0.03, log=True),
        "criterion": Categorical(["gini", "entropy"]),
    }

    def __init__(self, folder):
        self.X, y = map(np.asarray, load(folder, "phoneme", 1500))
        self.y = y == y[0]
        self.folds = list(StratifiedKFold(N_FOLDS).split(self.X, self.y))
        self.measure = cache(self._measure)
        space = Space([self.space], None)
        points = space.sample_new(N_PILOTS, np.random.default_rng(0), taken=())
        pilots = [tuple(map(space.params(point).get, self.space)) for point in points]
        self.sample = np.transpose([means(self, values) for values in pilots])

    def _measure(self, values, fold):
        train, test = self.folds[fold]
        tree = DecisionTreeClassifier(**dict(zip(self.space, values, strict=True)), random_state=0)
        tree.fit(self.X[train], self.y[train])
        auc = roc_auc_score(self.y[test], tree.predict_proba(self.X[test])[:, 1])
        return auc, tree.get_n_leaves()


class Table(Task):
    def __init__(self, path):
        file = np.load(path)
        self.name, about = path.stem, json.loads(str(file["about"]))
        self.scores, self.seconds = file["scores"].astype(float), file["seconds"].astype(float)
        self.space = {
            name: Categorical(list("abcdefgh"[:n]))
            if name in about["unordered"]
            else Integer(0, n - 1)
            for name, n in zip(about["axes"], self.seconds.shape, strict=True)
        }
        sample = np.array([self.scores.mean(axis=-1).ravel(), self.seconds.ravel()])
        self.sample = sample[:, np.isfinite(sample).all(axis=0)]

    def measure(self, values, fold):
        cell = tuple(ord(v) - ord("a") if isinstance(v, str) else v for v in values)
        return self.scores[cell][fold], self.seconds[cell]


def means(task, values):
    return np.mean([task.measure(values, fold) for fold in range(N_FOLDS)], axis=0)


class Candidate(BaseEstimator):
    """Holds a candidate's values. The scorer does the fit, so that all methods share its code."""

    def __init__(self, p0=None, p1=None, p2=None, p3=None, p4=None, p5=None):
        vars(self).update(p0=p0, p1=p1, p2=p2, p3=p3, p4=p4, p5=p5)

    def fit(self, X, y=None):
        return self


def run_skhpo(kind, task, limited, seed):
    """The fits that a search makes, in order, as (values, fold)."""
    fits = []

    def scoring(model, X, y=None):
        fits.append((tuple(getattr(model, name) for name in space), int(X[0, 0])))
        score, cost = task.measure(*fits[-1])
        return {"score": score, "cost": cost, "neg_cost": -cost}

    space = {f"p{number}": each for number, each in enumerate(task.space.values())}
    goal = {"rank_by": ["score", "neg_cost"]}
    if limited:
        goal = {"rank_by": "score", "score_limits": {"cost": (None, task.limit)}}
    options = {"n_iter": N_ITER, "cv": KFold(N_FOLDS), "refit": False, "random_state": seed}
    folds = np.random.default_rng(seed).permutation(N_FOLDS)[:, None]
    kind(Candidate(), space, scoring=scoring, **goal, **options).fit(folds)
    return fits


def run_optuna(sampler, task, limited, seed):
    fits = []

    def suggest(trial, name, dimension):
        if isinstance(dimension, Categorical):
            return trial.suggest_categorical(name, dimension.choices)
        draw = trial.suggest_int if isinstance(dimension, Integer) else trial.suggest_float
        return draw(name, dimension.low, dimension.high, log=dimension.log)

    def objective(trial):
        values = tuple(suggest(trial, *item) for item in task.space.items())
        fits.extend((values, fold) for fold in range(N_FOLDS))
        score, cost = means(task, values)
        if not limited:
            return score, -cost
        trial.set_constraint("cost", cost - task.limit)
        return score

    directions = ["maximize"] * (1 if limited else 2)
    study = optuna.create_study(directions=directions, sampler=sampler(seed=seed))
    while len(set(fits)) < N_FITS and len(study.trials) < 2 * BUDGETS[-1]:
        study.optimize(objective, n_trials=10)
    return fits


OURS = {"GP": partial(run_skhpo, GPBayesSearchCV), "TPE": partial(run_skhpo, TPESearchCV)}
PEERS = {
    "TPE": partial(run_optuna, TPESampler),
    "NSGA-II": partial(run_optuna, NSGAIISampler),
    # Its default population of 50 is mostly a random search at these budgets.
    "NSGA-II, 10": partial(run_optuna, partial(NSGAIISampler, population_size=10)),
}
# Each comparison: whether it has a limit, its peers, and what a set of candidates is worth.
COMPARISONS = {
    "limit": (True, ["TPE"], Task.best_within_limit),
    "front, log cost": (False, list(PEERS), partial(Task.hypervolume, scale=np.log)),
    "front, cost": (False, list(PEERS), partial(Task.hypervolume, scale=np.asarray)),
}


def curve(task, fits, worth):
    """What the complete candidates are worth after each number of fits, up to `N_FITS`."""
    n_folds, found = {}, np.empty((0, 2))
    worths = np.full(N_FITS + 1, worth(task, *found.T))
    for n_fits, (values, _) in enumerate(list(dict.fromkeys(fits))[:N_FITS], 1):
        n_folds[values] = n_folds.get(values, 0) + 1
        if n_folds[values] == N_FOLDS and np.isfinite(both := means(task, values)).all():
            found = np.vstack([found, both])
            worths[n_fits:] = worth(task, *found.T)
    return worths


def speed_up(ours, peers):
    best_peer = np.max(peers, axis=0)
    ratios = []
    for target in best_peer[N_FOLDS * np.array(BUDGETS)] - 1e-12:
        # A target that we miss is charged twice the fits allowed.
        needed = np.argmax(ours >= target) if ours[-1] >= target else 2 * N_FITS
        ratios.append(np.argmax(best_peer >= target) / needed)
    return gmean(ratios)


@cache
def runs(method, task, limited, n_seeds):
    return [method(task, limited, seed) for seed in range(n_seeds)]


def compare(task, n_seeds):
    """The speed-ups, by comparison and then by search."""
    for limited, peers, worth in COMPARISONS.values():
        curves = [
            np.mean([curve(task, fits, worth) for fits in runs(method, task, limited, n_seeds)], 0)
            for method in [*OURS.values(), *map(PEERS.get, peers)]
        ]
        yield from (speed_up(ours, curves[len(OURS) :]) for ours in curves[: len(OURS)])


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--tables", type=Path, help="folder of recorded grids")
    parser.add_argument("--seeds", type=int, default=4)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    tables = map(Table, sorted(options.tables.glob("*.npz"))) if options.tables else []
    print_row("", *COMPARISONS, first=22, width=17)
    print_row("speed-up in fits", *list(OURS) * len(COMPARISONS), first=22, width=8)
    rows = []
    for task in [Trees(options.data), *tables]:
        rows.append(list(compare(task, options.seeds)))
        print_row(task.name, *(f"{ratio:.2f}x" for ratio in rows[-1]), first=22, width=8)
    if rows[1:]:
        cells = (f"{ratio:.2f}x" for ratio in gmean(rows[1:]))
        print_row("all tables", *cells, first=22, width=8)


if __name__ == "__main__":
    main()
