"""Write the package's ``*.toml`` files from the fits that ``collect.py`` recorded."""

import argparse
import json
from importlib import import_module
from pathlib import Path

import numpy as np
from designs import BOOSTER_RANGES, GRIDS, PROBES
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
AFTER_EACH = "# After each start: the mean regret left on the tables, and its time in median fits."


def version(package):
    return import_module(package).__version__


def starts_lines(results):
    chosen, lines = choose_starts(results), ["starts = ["]
    for n, i in enumerate(chosen, 1):
        pairs = ", ".join(f"{k} = {json.dumps(v)}" for k, v in results.settings[i].items())
        left = results.regret[:, chosen[:n]].min(axis=1).mean()
        lines.append(f"  {{{pairs}}},  # {left:.2f}, {results.cost[:, i].mean():.1f}")
    return [*lines, "]"]


def section(name, comment, coefficients):
    rows = [f'"{term}" = {(np.round(v, 3) + 0.0).tolist()}' for term, v in coefficients.items()]
    return ["", f"# {comment}", f"[{name}]", *rows]


def provenance(results):
    library = LIBRARIES[results.learner]
    return (
        f"Learned from {len(results.settings)} settings on each of {len(results)} tables, "
        f"fitted by {library} {version(library.lower())}."
    )


def surface_lines(results):
    surfaces = Surfaces(results)
    regret, residual = surfaces.factors()
    return [
        ORIGIN,
        f"# {provenance(results)}",
        "",
        f"residual = {residual:.3f}",
        *section("ranges", "Mapped to [-1, 1]; see surface.py.", surfaces.ranges),
        *section("regret", "Each term's mean coefficient, then its factor loadings.", regret),
        *section("log_rounds", "The best number of rounds.", surfaces.expected("log_rounds")),
        *section("log_cost", "The time of one round.", surfaces.expected("log_cost")),
    ]


def booster_starts_lines(folder):
    lines = [ORIGIN, AFTER_EACH]
    for learner in PROBES:
        results = Results.load(folder / "probes", learner)
        lines += ["", f"[{learner}]  # {provenance(results)}", *starts_lines(results)]
    return lines


def other_lines(folder):
    lines = [
        ORIGIN,
        f"# Learned on standardised samples, with scikit-learn {version('sklearn')}.",
        AFTER_EACH,
        "# A gamma is in units of 1 / n_features.",
    ]
    for learner in GRIDS:
        results = Results.load(folder, learner)
        lines += ["", f"[{learner}]  # {len(results.settings)} settings on {len(results)} tables"]
        lines += starts_lines(results)
    return lines


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--probes", action="store_true", help="only the boosters' starts")
    options = parser.parse_args()
    files = {"booster_starts": booster_starts_lines(options.data)}
    if not options.probes:
        files |= {name: surface_lines(Results.load(options.data, name)) for name in BOOSTER_RANGES}
        files["others"] = other_lines(options.data)
    for name, lines in files.items():
        (TARGET / f"{name}.toml").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
