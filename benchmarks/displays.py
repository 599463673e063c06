"""Time the displays and `param_importances` beside their nearest peers, on the same rows.

A display's time runs from the fitted search to the rendered figure.
"""

import warnings
from functools import partial

import matplotlib
import numpy as np
import optuna
import toy
from matplotlib import pyplot
from optuna.visualization import matplotlib as optuna_plots
from timing import best_times, print_row
from toy import NAMES, Function, ridge

import skhpo

SPACE = {name: skhpo.Real(0, 1) for name in NAMES}


def branin(x):
    u, v = 15 * x[0] - 5, 15 * x[1]
    bowl = (v - 5.1 / (4 * np.pi**2) * u**2 + 5 / np.pi * u - 6) ** 2
    return -bowl - 10 * (1 - 1 / (8 * np.pi)) * np.cos(u)


def sobol_g(x):
    return -np.prod([(np.abs(4 * x[i] - 2) + k) / (1 + k) for i, k in enumerate([0, 1, 4.5, 9])], 0)


def fit(kind, space=SPACE, function=ridge, seed=0, **options):
    return kind(Function(function), space, cv=3, random_state=seed, **options).fit(toy.X, toy.y)


def as_study(search):
    """The same candidates as Optuna holds them, with the scores of their rungs."""
    results, rungs = search.cv_results_, {}
    for params, score in zip(results["params"], results["mean_test_score"], strict=True):
        rungs.setdefault(tuple(params[name] for name in NAMES), {})[params.get("size", 1)] = score
    study = optuna.create_study(direction="maximize")
    study.add_trials(
        optuna.trial.create_trial(
            params=dict(zip(NAMES, point, strict=True)),
            distributions=dict.fromkeys(NAMES, optuna.distributions.FloatDistribution(0, 1)),
            value=scores[max(scores)],
            intermediate_values=scores,
        )
        for point, scores in rungs.items()
    )
    return study


def render(draw):
    # Optuna's plots switch the style for good, which must not reach ours.
    with matplotlib.rc_context():
        drawn = draw()
        (drawn.figure_ if hasattr(drawn, "figure_") else drawn.figure).canvas.draw()
    pyplot.close("all")


def compare(name, ours, theirs=None, repeats=7):
    calls = {"ours": ours} | ({"theirs": theirs} if theirs else {})
    seconds, _ = best_times(calls, repeats)
    cells = [f"{1000 * each:.0f} ms" for each in seconds.values()]
    print_row(name, *cells, *([f"{seconds['theirs'] / seconds['ours']:.1f}x"] if theirs else []))


def time_displays(n_rows, max_resources, n_values):
    tpe = fit(skhpo.TPESearchCV, n_iter=n_rows)
    gp = fit(skhpo.GPBayesSearchCV, n_iter=n_rows, n_initial=n_rows - 20)
    hyperband = fit(
        skhpo.HyperbandSearchCV, resource="size", min_resources=1, max_resources=max_resources
    )
    grid = dict.fromkeys("abc", np.linspace(0, 1, n_values))
    blocked = fit(skhpo.BlockedGridSearchCV, grid, n_partitions=3)
    inner = skhpo.TPESearchCV(Function(), SPACE, n_iter=2, cv=2, random_state=0)
    nested = skhpo.nested_cross_validate(inner, toy.X, toy.y, cv=n_values)
    study, rung_study = as_study(tpe), as_study(hyperband)
    cv, X = skhpo.PurgedTimeSeriesSplit(5, horizon=2), np.zeros((n_rows**2, 1))

    print_row(f"\n{n_rows} candidates", "skhpo", "Optuna", "speed-up", first=39)
    compare(
        "param_importances",
        partial(skhpo.param_importances, tpe),
        partial(optuna.importance.get_param_importances, study),
    )
    pairs = {
        "ConvergenceDisplay": (
            lambda: skhpo.ConvergenceDisplay.from_search(tpe),
            lambda: optuna_plots.plot_optimization_history(study),
        ),
        "TrialsDisplay, one parameter": (
            lambda: skhpo.TrialsDisplay.from_search(tpe, "a"),
            lambda: optuna_plots.plot_slice(study, ["a"]),
        ),
        "TrialsDisplay, two parameters": (
            lambda: skhpo.TrialsDisplay.from_search(tpe, ["a", "b"]),
            lambda: optuna_plots.plot_rank(study, ["a", "b"]),
        ),
        "ImportanceDisplay": (
            lambda: skhpo.ImportanceDisplay.from_search(tpe),
            lambda: optuna_plots.plot_param_importances(study),
        ),
        f"RungCurveDisplay, {len(rung_study.trials)} candidates": (
            lambda: skhpo.RungCurveDisplay.from_search(hyperband),
            lambda: optuna_plots.plot_intermediate_values(rung_study),
        ),
    }
    for name, (ours, theirs) in pairs.items():
        compare(name, partial(render, ours), partial(render, theirs))
    alone = {
        "GaussianProcessDisplay": lambda: skhpo.GaussianProcessDisplay.from_search(gp, "a"),
        "ParzenDisplay": lambda: skhpo.ParzenDisplay.from_search(tpe, "a"),
        "BracketDisplay": lambda: skhpo.BracketDisplay.from_search(hyperband),
        f"EffectsDisplay, {n_values**3} settings": lambda: skhpo.EffectsDisplay.from_search(
            blocked
        ),
        "BlockScoresDisplay": lambda: skhpo.BlockScoresDisplay.from_search(blocked),
        f"SplitDisplay, {len(X):,} rows": lambda: skhpo.SplitDisplay.from_splitter(
            cv, X, inner_cv=cv
        ),
        "NestedScoresDisplay": lambda: skhpo.NestedScoresDisplay.from_result(nested),
    }
    for name, ours in alone.items():
        compare(name, partial(render, ours), repeats=2)


def true_shares(function):
    """The mean of each parameter's first-order and total Sobol index, by Monte Carlo."""
    left, right = np.random.default_rng(0).random((2, len(NAMES), 100_000))
    before, other = function(left), function(right)
    shares = []
    for swapped in np.eye(len(NAMES), dtype=bool):
        change = function(np.where(swapped[:, None], right, left)) - before
        shares.append(np.mean((other - other.mean()) * change) + np.mean(change**2) / 2)
    return np.array(shares) / np.sum(shares)


def measure_errors():
    print_row("\nShare that is misplaced", "skhpo", "PED-ANOVA", "fANOVA", first=39)
    fanova = optuna.importance.FanovaImportanceEvaluator(seed=0)
    for function in (branin, sobol_g, ridge):
        truth, errors = true_shares(function), []
        for seed in range(4):
            search = fit(skhpo.TPESearchCV, function=function, seed=seed, n_iter=60)
            peer = partial(optuna.importance.get_param_importances, as_study(search))
            found = skhpo.param_importances(search), peer(), peer(evaluator=fanova)
            errors.append([np.abs([each[n] for n in NAMES] - truth).sum() / 2 for each in found])
        print_row(function.__name__, *(f"{error:.2f}" for error in np.mean(errors, axis=0)))


def main():
    matplotlib.use("agg")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
    warnings.filterwarnings("ignore", "Tight layout not applied")  # Optuna's long legends
    time_displays(60, max_resources=27, n_values=3)
    time_displays(1000, max_resources=243, n_values=7)
    measure_errors()


if __name__ == "__main__":
    main()
