"""Write the package's ``*.toml`` files from the fits that ``collect.py`` recorded."""

import argparse
import json
from importlib import import_module
from pathlib import Path

import numpy as np
from designs import BOOSTER_RANGES, GRIDS
from portfolio import choose_starts
from results import Results
from surfaces import Surfaces

TARGET = Path(__file__).parents[2] / "skhpo" / "_learners" / "priors"
LIBRARIES = {"lightgbm": "LightGBM", "histogram": "LightGBM", "xgboost": "XGBoost",
             "catboost": "CatBoost"}  # fmt: skip
ORIGIN = (
    "# Written by benchmarks/priors/learn.py. doc/benchmarks/priors.rst gives the method, and the\n"
    "# tables with their credit."
)


def version(package):
    return import_module(package).__version__


def starts_lines(results, chosen):
    lines = ["starts = ["]
    for n, i in enumerate(chosen, 1):
        pairs = ", ".join(f"{k} = {json.dumps(v)}" for k, v in results.settings[i].items())
        left = results.regret[:, chosen[:n]].min(axis=1).mean()
        lines.append(f"  {{{pairs}}},  # {left:.2f}, {results.cost[:, i].mean():.1f}")
    return [*lines, "]"]


def section(name, comment, coefficients):
    rows = [f'"{term}" = {(np.round(v, 3) + 0.0).tolist()}' for term, v in coefficients.items()]
    return ["", f"# {comment}", f"[{name}]", *rows]


def booster_lines(results):
    surfaces, library = Surfaces(results), LIBRARIES[results.learner]
    regret, residual = surfaces.factors()
    return [
        ORIGIN,
        f"# Learned from {len(results.settings)} settings on each of {len(results)} tables, "
        f"fitted by {library} {version(library.lower())}.",
        "",
        "# After each: the mean regret left on those tables, and its time in median fits.",
        *starts_lines(results, choose_starts(results, surfaces)),
        f"residual = {residual:.3f}",
        *section("ranges", "Mapped to [-1, 1]; see surface.py.", surfaces.ranges),
        *section("regret", "Each term's mean coefficient, then its factor loadings.", regret),
        *section("log_rounds", "The best number of rounds.", surfaces.expected("log_rounds")),
        *section("log_cost", "The time of one round.", surfaces.expected("log_cost")),
    ]


def other_lines(folder):
    lines = [
        ORIGIN,
        f"# Learned on standardised samples, with scikit-learn {version('sklearn')}.",
        "# After each start: the mean regret left on those tables, and its time in median fits.",
        "# A gamma is in units of 1 / n_features.",
    ]
    for learner in GRIDS:
        results = Results.load(folder, learner)
        lines += ["", f"[{learner}]  # {len(results.settings)} settings on {len(results)} tables"]
        lines += starts_lines(results, choose_starts(results))
    return lines


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    folder = parser.parse_args().data
    files = {name: booster_lines(Results.load(folder, name)) for name in BOOSTER_RANGES}
    for name, lines in (files | {"others": other_lines(folder)}).items():
        (TARGET / f"{name}.toml").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
