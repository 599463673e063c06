"""A blocked search's scores by block, and which conclusions they can support."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from skhpo._analysis.blocked.anova import analyse_variance
from skhpo._analysis.blocked.anova_table import AnovaTable
from skhpo._analysis.blocked.comparisons import best_set, paired_difference
from skhpo._analysis.blocked.effects import Effect, main_effects
from skhpo._analysis.paired import PairedTest
from skhpo._analysis.trials import OUTSIDE, Trials, split_scores
from skhpo._arrays import Floats, Indices
from skhpo._space import Grid
from skhpo._space.identity import find


def block_scores(search: Any, metric: str) -> Floats:
    """Shape (n_partitions, n_seeds, n_settings); NaN where a block failed or is unfinished."""
    scores = split_scores(search, metric)
    by_block = scores.reshape(len(scores), search.n_partitions_, search.n_seeds_, -1).mean(axis=3)
    return np.asarray(np.moveaxis(by_block, 0, 2))


def effects_so_far(search: Any, metric: str | None) -> dict[str, Effect]:
    """Of an interrupted search: from the estimated means of the settings that it reached.

    They count as one block, so there are no intervals.
    """
    trials, grid = Trials(search, metric), search._grid
    cell_of = {id(params): cell for cell, params in enumerate(grid.params)}
    sound = ~trials.record.failed
    cells = np.array([cell_of[id(row.params)] for row in trials.record.rows])[sound]
    levels = {name: codes[cells] for name, codes in grid.levels.items()}
    return main_effects(trials.scores[None, None, sound], levels, grid.choices, 0.95)


class Blocks:
    """One metric of a fitted `BlockedGridSearchCV`."""

    def __init__(self, search: Any, grid: Grid, metric: str | None) -> None:
        self._trials = trials = Trials(search, metric)
        self._grid = grid
        self.scores = block_scores(search, trials.metric)

    def compare(self, first: Any, second: Any, confidence: float) -> PairedTest:
        rows = [self._row(first), self._row(second)]
        for row in rows:
            if (status := self._trials.statuses[row]) != "complete":
                raise ValueError(
                    f"Setting {row}, {self._trials.params[row]}, is {status}: it has no score in "
                    "some blocks. Compare settings whose status is 'complete'."
                )
        return paired_difference(self.scores, rows[0], rows[1], confidence)

    def best_set(self, confidence: float) -> Indices:
        self._check_complete("best_set")
        rows = np.flatnonzero(self._trials.marks != OUTSIDE)
        return rows[best_set(self.scores[..., rows], confidence)]

    def anova(self, **options: Any) -> AnovaTable:
        table = analyse_variance(*self._sound_settings("anova"), **options)
        if n_failed := np.sum(self._trials.statuses == "failed"):
            return replace(table, notes=[*table.notes, f"Failed settings left out: {n_failed}."])
        return table

    def effects(self, confidence: float) -> dict[str, Effect]:
        return main_effects(*self._sound_settings("effects"), self._grid.choices, confidence)

    def _sound_settings(self, method: str) -> tuple[Floats, dict[str, Indices]]:
        """Scores and levels without the failed settings, as if a constraint had removed them."""
        self._check_complete(method)
        sound = self._trials.statuses != "failed"
        return self.scores[..., sound], {n: codes[sound] for n, codes in self._grid.levels.items()}

    def _check_complete(self, method: str) -> None:
        n_settings = len(self._grid.params)
        if n_short := n_settings - np.sum(self._trials.statuses != "partial"):
            raise ValueError(
                f"{method}() needs the complete design, but racing or an early stop left {n_short} "
                f"of the {n_settings} settings unfinished. Those that went on were picked for "
                "their scores, which would bias effects and errors. Fit with racing=False and "
                "max_time=None; with journal=, the finished fits are reused."
            )

    def _row(self, setting: Any) -> int:
        """The row of `cv_results_` that a position or some parameters name."""
        built = self._trials.results["params"]
        params = [
            each | dict(shown) for each, shown in zip(built, self._trials.params, strict=True)
        ]
        if not isinstance(setting, Mapping):
            if isinstance(setting, Integral) and 0 <= int(setting) < len(params):
                return int(setting)
            raise ValueError(
                f"A setting is a row of cv_results_, from 0 to {len(params) - 1}, or a dict of its "
                f"parameters; got {setting!r}."
            )
        rows = [row for row, each in enumerate(params) if each.keys() >= setting.keys()]
        for name, value in setting.items():
            rows = [rows[i] for i in find(value, [params[row][name] for row in rows])]
        rows = [row for row in rows if len(built[row]) == len(setting)] or rows
        if len(rows) != 1:
            raise ValueError(
                f"{dict(setting)!r} matches {len(rows)} settings. Give the parameters of one, as "
                "they stand in cv_results_['params']."
            )
        return rows[0]
