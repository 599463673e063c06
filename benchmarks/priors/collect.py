"""Fit the designs on the tables, appending one JSON line a fit to ``DIR/LEARNER.jsonl``.

The first design is quasi-random. Each later one is proposed from the fits so far. A run resumes
where the last one ended. Each setting goes through all tables before the next begins, so the
results can be used whenever the run is cut off.
"""

import argparse
import json
import warnings
from pathlib import Path

import numpy as np
from designs import DEFAULTS, GRIDS, N_PROPOSED, N_SETTINGS, quasi_random
from fits import BOOSTERS, OTHERS, measure_booster, measure_other
from portfolio import propose
from results import Results, read
from tables import TABLES


def tables_for(learner):
    if learner in OTHERS:
        tables = [table for table in TABLES if OTHERS[learner][not table.classify] is not None]
        return tables[:20] if learner == "mlp" else tables
    return TABLES[:18] if learner == "catboost" else TABLES


def collect(folder, learner, settings, design):
    done = {row["table"] for row in read(folder, learner) if row["settings"] == settings}
    measure = measure_booster if learner in BOOSTERS else measure_other
    for table in tables_for(learner):
        if table.name not in done:
            row = {"table": table.name, "classify": table.classify, "design": design}
            row |= {"n_features": table.split[0].shape[1], "settings": settings}
            row |= measure(learner, table, settings)
            with (folder / f"{learner}.jsonl").open("a") as file:
                print(json.dumps(row), file=file)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--learners", nargs="+", default=[*BOOSTERS, *OTHERS])
    options = parser.parse_args()
    options.data.mkdir(exist_ok=True)
    warnings.simplefilter("ignore")
    queue = []
    for learner in options.learners:
        design = GRIDS.get(learner) or quasi_random(learner, N_SETTINGS[learner])
        queue += [(i / len(design), learner, settings) for i, settings in enumerate(design)]
    for _, learner, settings in sorted(queue, key=lambda job: job[0]):
        collect(options.data, learner, settings, "first")
    for step in (1, 2):
        for learner in [name for name in options.learners if name in BOOSTERS]:
            collect(options.data, learner, DEFAULTS[learner], "defaults")
            results = Results.load(options.data, learner)
            earlier = np.isin(results.designs, ["first", *(f"proposed {i}" for i in range(step))])
            for settings in propose(results.on_settings(earlier), N_PROPOSED[learner], step):
                collect(options.data, learner, settings, f"proposed {step}")


if __name__ == "__main__":
    main()
