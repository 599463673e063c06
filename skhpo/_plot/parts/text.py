"""Labels and legends. Whatever a user named is shown as it is, never as mathematics."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import count, pairwise
from math import ceil
from numbers import Integral
from typing import Any

import numpy as np

from skhpo._space.identity import is_number

# Text properties under which matplotlib reads neither `$` nor TeX.
LITERAL = {"parse_math": False, "usetex": False}
# A longer label is shortened to this many characters.
MAX_LENGTH = 32
# About this many characters fit side by side under a default figure.
LINE_LENGTH = 64
# A compact legend, which `add_legend` fits into a strip at the top of the axes.
LEGEND = {
    "loc": "upper left",
    "fontsize": "small",
    "framealpha": 1.0,
    "borderaxespad": 0.3,
    "columnspacing": 0.8,
    "handletextpad": 0.3,
    "handlelength": 1.8,
}


def describe(values: Sequence[Any]) -> list[str]:
    """A short label for each value, with no two alike."""
    counts = Counter(map(_brief, values))
    labels = [_brief(value) if counts[_brief(value)] == 1 else _in_full(value) for value in values]
    return numbered([_shorten(label) for label in labels])


def numbered(labels: list[str]) -> list[str]:
    """The labels, with a number on each that occurs more than once."""
    counters = {label: count(1) for label, n in Counter(labels).items() if n > 1}
    return [f"{each} #{next(counters[each])}" if each in counters else each for each in labels]


def _brief(value: Any) -> str:
    if is_number(value) and not isinstance(value, Integral):
        return number(float(f"{float(value):.3g}"))
    if hasattr(value, "__name__"):
        return str(value.__name__)
    if hasattr(value, "get_params") or " object at 0x" in repr(value):
        return type(value).__name__
    return str(value)


def _in_full(value: Any) -> str:
    text = str(value) if is_number(value) else repr(value)
    return _brief(value) if " at 0x" in text else text


def _shorten(text: str) -> str:
    """Cut out the middle: estimators of one class differ at the end."""
    text = " ".join(text.split())
    half = MAX_LENGTH // 2
    return text if len(text) <= MAX_LENGTH else f"{text[: half - 1]}…{text[-half:]}"


def number(value: float, _position: Any = None) -> str:
    """A tick's label."""
    return f"{value:g}".replace("e-0", "e-").replace("e+0", "e").replace("e+", "e")


def label_axes(ax: Any, *, x: str | None = None, y: str | None = None) -> None:
    for axis, text in ((ax.xaxis, x), (ax.yaxis, y)):
        if text is not None:
            axis.set_label_text(text, **LITERAL)


def label_ticks(axis: Any, positions: Any, labels: Sequence[str]) -> None:
    """Set the ticks and their labels, slanted where they would not fit side by side."""
    lengths = [max(map(len, label.split("\n"))) for label in labels]
    pitch = max((1 + (left + right) / 2 for left, right in pairwise(lengths)), default=0)
    crowded = axis.axis_name == "x" and pitch * len(labels) > LINE_LENGTH
    slant = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    axis.set_ticks(positions, labels, **LITERAL, **slant)


def add_legend(ax: Any, entries: Mapping[str, Any], *, kept_height: float = 1.0) -> None:
    """Add artists to the legend by their labels. It gets a strip above all that the axes show.

    `kept_height` is the share of their height that the axes keep once a second panel is laid out.
    """
    from matplotlib.font_manager import FontProperties

    if old := ax.get_legend():
        labels = [text.get_text() for text in old.get_texts()]
        entries = dict(zip(labels, old.legend_handles, strict=True)) | dict(entries)
    em = FontProperties(size="small").get_size_in_points()
    width, height = ax.bbox.size * 72 / ax.figure.dpi / em
    entry_widths = [2.9 + 0.55 * len(label) for label in entries]
    for n_rows in range(1, len(entries) + 1):
        columns = np.array_split(entry_widths, ceil(len(entries) / n_rows))
        if sum(map(max, columns)) < width:
            break
    # The labels are set afterwards: matplotlib may drop one that starts with an underscore.
    legend = ax.legend(entries.values(), [""] * len(entries), ncols=len(columns), **LEGEND)
    for text, label in zip(legend.get_texts(), entries, strict=True):
        text.set(text=label, **LITERAL)
    strip = min((1.5 * n_rows + 0.7) / (kept_height * height), 0.5)
    bottom, _ = ax.get_ylim()
    to_data = (ax.transScale + ax.transLimits).inverted()
    ax.set_ylim(bottom, to_data.transform((0.5, 1 / (1 - strip)))[1])
