"""A row of the journal, and the JSON in it. Nothing is ever unpickled."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from skhpo._results.curves import peak
from skhpo._results.goals import Goals
from skhpo._results.outcome import Curve, Outcome


class Entry(NamedTuple):
    """One evaluation. An entry of format 1 has only its first two fields."""

    key: str
    outcome: str
    search: int | None = None
    params: str | None = None  # for people to read
    split: int | None = None
    n_train_samples: int | None = None
    finished_at: float | None = None
    request: str | None = None  # what it takes to repeat an evaluation that needs a check


def outcome_to_json(outcome: Outcome) -> str:
    return json.dumps(asdict(outcome), default=readable)


def outcome_from_json(text: str) -> Outcome:
    fields = json.loads(text)
    curve = fields.get("curve") and Curve(**fields["curve"])
    return Outcome(**fields | {"curve": curve, "fitted": False})


def listed_position(curve: Curve) -> int:
    """The place on a booster's curve whose rounds and scores are shown to people."""
    return peak([curve], next(iter(curve.test)), Goals()) if curve.test else -1


def readable(value: Any) -> Any:
    """The value as JSON can hold it; what it cannot is given by its `repr`."""
    if isinstance(value, np.number | np.bool_):
        value = value.item()
    if isinstance(value, list | tuple):
        return [readable(item) for item in value]
    if isinstance(value, Mapping):
        return {str(key): readable(item) for key, item in value.items()}
    return value if isinstance(value, str | int | float | None) else repr(value)
