"""What a comparison of models found."""

from collections.abc import Iterator
from functools import cached_property
from html import escape
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skhpo._analysis.edges import Edge
from skhpo._arrays import as_array
from skhpo._assessment.arguments import search_in
from skhpo._assessment.design import Design
from skhpo._assessment.results import report
from skhpo._assessment.scores import Scores, gain_over
from skhpo._assessment.statistics.confidence_set import pvalues_over_splits, pvalues_over_time
from skhpo._text_table import text_table

# The level of the confidence set that the table marks, as is usual in papers.
USUAL_LEVEL = 0.9
Columns = dict[str, NDArray[Any]]


class Run(NamedTuple):
    """One model on all outer splits."""

    scores: dict[str, Scores]  # by metric
    predictions: NDArray[Any] | None
    searches: list[Any]  # one for each time that it was tuned
    edges: dict[str, Edge]


class ModelComparison:
    """The result of :func:`~skhpo.compare_models`. Print it for a table.

    All scores are higher for better models, as in scikit-learn. The dicts of arrays are columns,
    which `pandas.DataFrame` takes. A `"time"` is in UTC where there is a time zone, and is the
    row's position where there are no times.

    Attributes
    ----------
    metric : str
        The name of the metric that is tested.
    baseline : str or None
        The name of the baseline.
    scores, intervals, outer_scores : dict
        By model: its score, the 95% interval of that score, and its score on each split. On
        time-ordered splits the score is the metric of all forecasts together.
    comparisons : dict of PairedTest
        By model, the test against the baseline. A positive `mean_difference` favours the model.
    mcs_pvalues : dict of float
        By model, its p-value in the model confidence set.
    predictions : dict of ndarray, or None
        `"model"`, `"time"`, `"row"` (a position in `X`), `"split"`, `"actual"` and
        `"prediction"`. None if some model does not predict.
    losses : dict of ndarray
        Each test `"time"`, and by model its mean loss at that time. On splits that are not
        time-ordered, each `"split"`, and by model minus its score.
    parameters : dict of ndarray
        The tuned values that were in force: `"model"`, `"time"`, `"split"`, `"parameter"` and
        `"value"`.
    best_params : dict of list
        By search, the winner that was in force on each split.
    searches : dict of list
        By search, the fitted search of each time that it was tuned.
    splits : list of (train, test)
        The outer splits, as positions in `X`.
    """

    def __init__(
        self,
        design: Design,
        runs: dict[str, Run],
        baseline: str | None,
        retune_every: int,
        confidence: float,
    ) -> None:
        self.baseline, self.splits = baseline, design.splits
        self.metric = next(iter(next(iter(runs.values())).scores))
        self._runs, self._timeline, self._retune_every = runs, design.timeline, retune_every
        self._columns, self._is_pooled = design.columns(), design.is_pooled
        self._tested = tested = {name: run.scores[self.metric] for name, run in runs.items()}
        self.scores = {name: own.mean for name, own in tested.items()}
        self.intervals = {name: own.interval for name, own in tested.items()}
        self.outer_scores = {name: own.by_split for name, own in tested.items()}
        self.comparisons = {
            name: gain_over(tested[baseline], own, design, confidence)
            for name, own in tested.items()
            if baseline is not None and name != baseline
        }
        numbers = np.arange(len(self.splits))
        self.losses: Columns = (
            {"time": design.timeline.times} if design.timeline else {"split": numbers}
        )
        self.losses |= {name: own.losses for name, own in tested.items() if own.losses is not None}
        self.searches = {name: run.searches for name, run in runs.items() if run.searches}
        self.best_params = {
            name: [search_in(searches[split // retune_every]).best_params_ for split in numbers]
            for name, searches in self.searches.items()
        }

    @cached_property
    def predictions(self) -> Columns | None:
        if any(run.predictions is None for run in self._runs.values()):
            return None
        parts = [as_array(run.predictions) for run in self._runs.values()]
        shared = {key: np.concatenate([each] * len(parts)) for key, each in self._columns.items()}
        names = np.repeat(list(self._runs), len(parts[0]))
        return {"model": names, **shared, "prediction": np.concatenate(parts)}

    @cached_property
    def parameters(self) -> Columns:
        times, splits = self._columns["time"], self._columns["split"]
        # One forecast for each time of each split, in order.
        keys = np.column_stack([splits, np.unique(times, return_inverse=True)[1]])
        rows = [
            (name, first, parameter, value)
            for name, winners in self.best_params.items()
            for first in np.unique(keys, axis=0, return_index=True)[1]
            for parameter, value in winners[splits[first]].items()
        ]
        table: list[NDArray[Any]] = [
            np.fromiter((row[column] for row in rows), kind)
            for column, kind in enumerate((object, np.intp, object, object))
        ]
        names, firsts, parameters, values = table
        columns = {"model": names, "time": times[firsts], "split": splits[firsts]}
        return columns | {"parameter": parameters, "value": values}

    @cached_property
    def mcs_pvalues(self) -> dict[str, float]:
        if len(self._runs) == 1:
            return dict.fromkeys(self._runs, 1.0)
        losses = np.array([self.losses[name] for name in self._runs])
        if losses.shape[1] < 2 or not np.isfinite(losses).all():
            return dict.fromkeys(self._runs, np.nan)
        if self._timeline:
            pvalues = pvalues_over_time(losses, self._timeline.horizon)
        else:
            pvalues = pvalues_over_splits(losses, self.splits)
        return dict(zip(self._runs, pvalues.tolist(), strict=True))

    def confidence_set(self, level: float = USUAL_LEVEL) -> list[str]:
        """The models that cannot be told from the best: the model confidence set [1]_.

        On time-ordered splits it comes from a seeded block bootstrap, whose blocks follow the
        horizon and the persistence of the loss differences.

        Parameters
        ----------
        level : float, default=0.9
            The probability that the set holds all the models with the lowest expected loss.

        Returns
        -------
        names : list of str
            In the order of `models`.

        References
        ----------
        .. [1] P. R. Hansen, A. Lunde and J. M. Nason, "The model confidence set", Econometrica
           79(2), 2011.
        """
        if not 0 < level < 1:
            raise ValueError(f"level must lie between 0 and 1, such as 0.9; got {level!r}.")
        # Without a p-value nothing speaks against a model.
        return [name for name, pvalue in self.mcs_pvalues.items() if not pvalue + level < 1]

    def to_frame(self) -> Any:
        """The table as a pandas DataFrame, indexed by model.

        Returns
        -------
        table : DataFrame
            A column for each metric; with a baseline, `ratio`, `statistic` and `pvalue`; and
            `mcs_pvalue`. The ratio is that of the distances from a perfect score: of the RMSEs,
            of the error rates for accuracy, or of the squared errors for R2.
        """
        import pandas as pd

        return pd.DataFrame(self._table(), index=pd.Index(list(self._runs), name="model"))

    def __repr__(self) -> str:
        winners = [
            report.describe_winners(
                f"Winners of {name}:", [search_in(each).best_params_ for each in searches]
            )
            for name, searches in self.searches.items()
        ]
        parts = [report.paragraph(self._title()), text_table(self._cells(), flush_left=[0])]
        parts += [*map(report.paragraph, self._notes()), *winners]
        return "\n\n".join(filter(None, parts))

    def _repr_html_(self) -> str:
        rows = (
            "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells)
            for number, cells in enumerate(self._cells())
            for tag in ["td" if number else "th"]
        )
        table = "".join(f"<tr>{row}</tr>" for row in rows)
        notes = "".join(f"<p>{escape(note)}</p>" for note in self._notes())
        # The classes keep a notebook from reading a name between dollar signs as mathematics.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p>{escape(self._title())}</p>'
            f"<table>{table}</table>{notes}</div>"
        )

    def _table(self) -> dict[str, list[float]]:
        table: dict[str, list[float]] = {}
        for run in self._runs.values():
            for metric, scores in run.scores.items():
                table.setdefault(metric, []).append(scores.mean)
        if self.baseline is not None:
            table["ratio"] = [
                _ratio(own, self._tested[self.baseline]) for own in self._tested.values()
            ]
            for field in ("statistic", "pvalue"):
                tests = map(self.comparisons.get, self._runs)
                table[field] = [getattr(test, field, np.nan) for test in tests]
        return table | {"mcs_pvalue": list(self.mcs_pvalues.values())}

    def _cells(self) -> list[tuple[str, ...]]:
        styles = {"ratio": ".3f", "statistic": "z.2f", "pvalue": ".3f", "mcs_pvalue": ".3f"}
        columns = {"model": list(self._runs)}
        for name, values in self._table().items():
            if name in styles:
                columns[name] = ["" if np.isnan(x) else format(x, styles[name]) for x in values]
            else:
                columns |= report.format_scores({name: values})
        kept = self.confidence_set()
        columns[f"in {USUAL_LEVEL:.0%} set"] = ["yes" if x in kept else "no" for x in self._runs]
        return [tuple(columns), *zip(*columns.values(), strict=True)]

    def _title(self) -> str:
        title = f"Comparison of {report.count(len(self._runs), 'model')} on "
        if self._timeline is None:
            return f"{title}{report.count(len(self.splits), 'split')}."
        title += (
            f"{report.count(len(self.splits), 'time-ordered split')}, {self._timeline.span}, "
            f"at horizon {self._timeline.horizon}"
        )
        is_retuned = self.searches and self._retune_every > 1
        return title + (f", retuned every {self._retune_every} splits." if is_retuned else ".")

    def _notes(self) -> Iterator[str]:
        kind = "those of the pooled forecasts" if self._is_pooled else "means over the splits"
        note = f"Scores are {kind}, and higher is better."
        if self.comparisons:
            method = next(iter(self.comparisons.values())).method
            note += (
                f" A ratio below 1 and a positive statistic favour a model over {self.baseline} "
                f"({method} on the {self._tested[str(self.baseline)].loss_name or self.metric})."
            )
        yield f"{note} The set holds the models that cannot be told from the best."
        for name, run in self._runs.items():
            if run.edges:
                edges = report.describe_edges(run.edges, len(run.searches), "tuning")
                yield f"Range of {name}: {edges}"


def _ratio(scores: Scores, baseline: Scores) -> float:
    """Of the distances from a perfect score; NaN if the metric has none."""
    perfect = max(scores.bounds[1], baseline.bounds[1])
    if not baseline.mean < perfect < np.inf:
        return np.nan
    return (perfect - scores.mean) / (perfect - baseline.mean)
