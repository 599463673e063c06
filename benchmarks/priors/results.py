"""A learner's recorded fits, with a row for each table and a column for each setting."""

import json
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

TYPICAL_GAP = 30  # the percentile that a table's gaps are measured in


def read(folder, learner):
    path = folder / f"{learner}.jsonl"
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


@dataclass(frozen=True)
class Results:
    learner: str
    settings: list[dict]
    designs: np.ndarray  # the name of each setting's design
    fits: np.ndarray  # of records

    @classmethod
    def load(cls, folder, learner):
        """The settings that were fitted on all tables."""
        columns = defaultdict(dict)
        for fit in read(folder, learner):
            columns[json.dumps(fit["settings"])][fit["table"]] = fit
        tables = max(columns.values(), key=len)
        whole = [column for column in columns.values() if len(column) == len(tables)]
        fits = np.array([[column[table] for column in whole] for table in tables])
        designs = np.array([fit["design"] for fit in fits[0]])
        return cls(learner, [fit["settings"] for fit in fits[0]], designs, fits)

    def __len__(self):
        return len(self.fits)

    def __getitem__(self, field):
        return np.array([[fit[field] for fit in row] for row in self.fits])

    def on_tables(self, chosen):
        return replace(self, fits=self.fits[chosen])

    def on_settings(self, mask):
        settings = list(compress(self.settings, mask))
        return Results(self.learner, settings, self.designs[mask], self.fits[:, mask])

    @property
    def first(self):
        """Which settings are of the design that was laid out before any fit."""
        return self.designs == "first"

    def regret_of(self, losses):
        best = self["loss"].min(axis=1, keepdims=True)
        typical = np.percentile(self["loss"][:, self.first], TYPICAL_GAP, axis=1, keepdims=True)
        # The floor keeps a table on which all settings tie from counting for much.
        return np.arcsinh((losses - best) / np.maximum(typical - best, 1e-3 * best))

    @property
    def regret(self):
        return self.regret_of(self["loss"])

    @property
    def unit_seconds(self):
        """The time of each table's median fit."""
        return np.median(self["seconds"][:, self.first], axis=1, keepdims=True)

    @property
    def cost(self):
        return self["seconds"] / self.unit_seconds
