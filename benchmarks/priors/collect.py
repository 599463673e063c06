"""Fit the designs on the tables, appending one JSON line a fit to ``DIR/LEARNER.jsonl``.

The first design is quasi-random. The last is proposed from the fits before it. A run resumes
where the last one ended. Each setting goes through all tables before the next begins, so the
results can be used whenever the run is cut off.
"""

import argparse
import json
import warnings
from pathlib import Path

from designs import DEFAULTS, GRIDS, LADDERS, N_PROPOSED, N_SETTINGS, PROBES, quasi_random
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
    folder.mkdir(parents=True, exist_ok=True)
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
    parser.add_argument("--probes", action="store_true", help="only what boosters' starts need")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for learner in options.learners:
        for settings in PROBES.get(learner, ()):
            collect(options.data / "probes", learner, settings, "first")
        if options.probes:
            continue
        for settings in GRIDS.get(learner) or quasi_random(learner, N_SETTINGS[learner]):
            collect(options.data, learner, settings, "first")
        if learner in BOOSTERS:
            collect(options.data, learner, DEFAULTS[learner], "defaults")
            for settings in LADDERS[learner]:
                collect(options.data, learner, settings, "ladder")
        if learner in N_PROPOSED:
            results = Results.load(options.data, learner)
            earlier = results.on_settings(results.designs != "proposed")
            for settings in propose(earlier, N_PROPOSED[learner], seed=0):
                collect(options.data, learner, settings, "proposed")


if __name__ == "__main__":
    main()
