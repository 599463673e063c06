"""A journal as a table."""

import json
from datetime import UTC, datetime
from os import PathLike
from typing import Any

import numpy as np

from skhpo._evaluation.journal.entries import listed_position, outcome_from_json
from skhpo._evaluation.journal.store import read_entries
from skhpo._results.curves import scores_at


def read_journal(path: str | PathLike[str]) -> dict[str, Any]:
    """List the evaluations in a journal, in the order in which they finished.

    The file is not changed, and a search may be writing to it from another process.

    Parameters
    ----------
    path : str or path
        The file that a search was given as `journal`.

    Returns
    -------
    evaluations : dict of columns
        For `pandas.DataFrame`, with one row for each evaluation of a candidate on a split.

        - `search`: numbers the file's searches from 1. A resumed search keeps its number.
        - `params`: a dict of the values that JSON can hold. Other objects are given by their
          `repr`, tuples as lists, and the keys of dicts as strings. A booster whose rounds come
          from its curve is listed where this one split's curve peaks, in the first metric.
        - `split`: the split's index, and `n_train_samples`: its number of training rows.
        - `test_score`, or `test_<metric>` for each of several metrics, and likewise `train_score`
          or `train_<metric>` where they were recorded. A missing score is NaN.
        - `fit_time` and `score_time`, in seconds.
        - `error`: the traceback of a failure, or None.
        - `finished_at`: a `datetime` in UTC.

        Rows of the journal's first format have only scores, times and errors, and otherwise None.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from skhpo import BlockedGridSearchCV, read_journal
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "ridge.db")
    ...     search = BlockedGridSearchCV(Ridge(), {"alpha": [0.1]}, cv=2, journal=path)
    ...     _ = search.fit(*load_diabetes(return_X_y=True))
    ...     evaluations = read_journal(path)
    >>> evaluations["params"], evaluations["split"]
    ([{'alpha': 0.1}, {'alpha': 0.1}], [0, 1])
    """
    entries = read_entries(path)
    outcomes = [outcome_from_json(entry.outcome) for entry in entries]
    columns: dict[str, Any] = {
        "search": [entry.search for entry in entries],
        "params": [entry.params and json.loads(entry.params) for entry in entries],
        "split": [entry.split for entry in entries],
        "n_train_samples": [entry.n_train_samples for entry in entries],
    }
    for row, outcome in enumerate(outcomes):
        for part in ("test", "train"):
            scores = getattr(outcome, part)
            if curve := outcome.curve:
                scores = scores_at(listed_position(curve), getattr(curve, part))
            for metric, score in scores.items():
                if (name := f"{part}_{metric or 'score'}") not in columns:
                    columns[name] = np.full(len(entries), np.nan)
                columns[name][row] = score
    times = [entry.finished_at for entry in entries]
    return columns | {
        "fit_time": np.array([outcome.fit_time for outcome in outcomes]),
        "score_time": np.array([outcome.score_time for outcome in outcomes]),
        "error": [outcome.error for outcome in outcomes],
        "finished_at": [time and datetime.fromtimestamp(time, UTC) for time in times],
    }
