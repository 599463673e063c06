"""Each search beside its like, for as many candidates, through the calls that users make."""

import subprocess
import sys
import warnings
from functools import partial

import optuna
from datasets import argument_parser, load
from optuna_integration import OptunaSearchCV
from peer_spaces import for_optuna
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    GridSearchCV,
    HalvingRandomSearchCV,
    StratifiedKFold,
    cross_validate,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits
from timing import best_times, print_row

import skhpo

N_CANDIDATES = 20
IMPORT = """
from time import perf_counter
start = perf_counter()
import sklearn.model_selection
middle = perf_counter()
import skhpo
print(middle - start, perf_counter() - middle)
"""


def pairs(estimator, prefix, n_rows):
    """Our search and its peer, by name."""
    weights = [None, "balanced"]
    names = f"{prefix}C", f"{prefix}class_weight"
    space = dict(
        zip(names, (skhpo.Real(1e-3, 10, log=True), skhpo.Categorical(weights)), strict=True)
    )
    penalties = [1e-3 * 2.5**power for power in range(N_CANDIDATES // 2)]
    in_optuna, grid = for_optuna(space), dict(zip(names, (penalties, weights), strict=True))
    options = {"cv": 3, "scoring": "neg_log_loss"}
    seeded = options | {"random_state": 0}
    for kind, sampler in [
        (skhpo.GPBayesSearchCV, optuna.samplers.GPSampler),
        (skhpo.TPESearchCV, optuna.samplers.TPESampler),
    ]:
        study = optuna.create_study(direction="maximize", sampler=sampler(seed=0))
        yield (
            kind(estimator, space, n_iter=N_CANDIDATES, **seeded),
            OptunaSearchCV(estimator, in_optuna, n_trials=N_CANDIDATES, study=study, **seeded),
        )
    # Both run 9, 3 and 1 candidates, from a ninth of the rows to all of them.
    ninth = n_rows // 9
    yield (
        skhpo.HyperbandSearchCV(
            estimator, space, n_brackets=1, min_resources=ninth * 2 // 3 - 1, **seeded
        ),
        HalvingRandomSearchCV(estimator, space, n_candidates=9, min_resources=ninth, **seeded),
    )
    yield (
        skhpo.BlockedGridSearchCV(estimator, grid, **options),
        GridSearchCV(estimator, grid, **options),
    )


def time_interfaces(name, X, y):
    model = LogisticRegression(max_iter=500)
    pipeline, scaled = make_pipeline(StandardScaler(), model), StandardScaler().fit_transform(X)
    assess = partial(cross_validate, cv=StratifiedKFold(2), error_score="raise")
    uses = {
        "alone": (model, "", len(y), lambda search: search.fit(scaled, y)),
        "around a pipeline": (pipeline, "logisticregression__", len(y), lambda s: s.fit(X, y)),
        "in a pipeline": (model, "", len(y), lambda s: make_pipeline(pipeline[0], s).fit(X, y)),
        "in cross_validate": (model, "", len(y) // 2, lambda s: assess(s, scaled, y)),
    }
    for use, (estimator, prefix, n_rows, call) in uses.items():
        cells = []
        for pair in pairs(estimator, prefix, n_rows):
            calls = {number: partial(call, search) for number, search in enumerate(pair)}
            ours, theirs = best_times(calls, 5 if len(y) < 1000 else 2)[0].values()
            cells.append(f"{ours:.2f} {theirs / ours:4.1f}x")
        print_row(f"{name}, {use}", *cells)


def main():
    folder = argument_parser(__doc__).parse_args().data
    warnings.simplefilter("ignore")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    threadpool_limits(1)
    small = load(folder, "sonar")
    for pair in pairs(LogisticRegression(), "", len(small[1])):  # late imports, such as torch
        for search in pair:
            search.fit(*small)
    print_row("our seconds, speed-up", "GP", "TPE", "Hyperband", "grid")
    time_interfaces("208 rows", *small)
    time_interfaces("30,000 rows", *load(folder, "credit_default"))
    runs = [subprocess.check_output([sys.executable, "-c", IMPORT]).split() for _ in range(7)]
    base, added = (min(map(float, seconds)) for seconds in zip(*runs, strict=True))
    print(f"import skhpo adds {added:.3f} s to {base:.3f} s: {added / base:.0%}")


if __name__ == "__main__":
    main()
