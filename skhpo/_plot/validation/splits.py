"""The training, purged and test spans of any splitter."""

from collections.abc import Mapping
from math import ceil
from typing import Any, Self

import numpy as np
from sklearn.model_selection import check_cv
from sklearn.utils import indexable

from skhpo._assessment.arguments import for_splitter
from skhpo._plot.parts.base import Display
from skhpo._plot.parts.text import add_legend, label_axes, label_ticks
from skhpo._plot.parts.time_axis import label_times
from skhpo._plot.validation.split_roles import ROLES, TRAIN, Spans, Timeline, split_roles
from skhpo._sklearn import take_rows

# One colour for each of `ROLES`.
COLOURS = "C0", "black", "C1", "0.9"
# The heights of a band, and of the gap between two, in units of the vertical axis.
OUTER_HEIGHT, INNER_HEIGHT, GAP = 1.0, 0.5, 0.2
# More labels than this on the vertical axis would overlap.
MAX_LABELS = 40


class SplitDisplay(Display):
    """Where each split trains, purges and tests; with an inner splitter, its splits too.

    A purged splitter is drawn over its times, and any other over the rows' positions. Where the
    rows of one time have different roles, the band shows their shares. Create the display with
    :meth:`from_splitter`.

    Attributes
    ----------
    spans : dict
        By `(split,)` or `(outer split, inner split)`: the `edges` of the spans, and each span's
        `shares` of train, purged, test and unused rows.
    bands_ : dict
        The polygons, by role.
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure

    Examples
    --------
    >>> import numpy as np
    >>> from skhpo import PurgedTimeSeriesSplit, SplitDisplay
    >>> cv = PurgedTimeSeriesSplit(3, horizon=5)
    >>> SplitDisplay.from_splitter(cv, np.zeros((100, 1))).spans[0,].edges.tolist()
    [0, 20, 25, 50, 100]
    """

    def __init__(self, spans: Mapping[tuple[int, ...], Spans], *, axis_name: str) -> None:
        self.spans, self.axis_name = spans, axis_name

    @classmethod
    def from_splitter(
        cls,
        cv: Any,
        X: Any,
        y: Any = None,
        *,
        groups: Any = None,
        inner_cv: Any = None,
        classifier: bool = False,
        ax: Any = None,
    ) -> Self:
        """Draw a splitter's splits of some data.

        Parameters
        ----------
        cv : int, splitter or iterable of splits
            The splits, or the outer ones of a nested design.
        X : array-like of shape (n_samples, n_features)
            The data.
        y : array-like of shape (n_samples,), default=None
            The target, for a splitter that needs it.
        groups : array-like of shape (n_samples,) or (n_samples, 2), default=None
            Given to each splitter that uses it.
        inner_cv : int or splitter, default=None
            Splits each outer training set, as the `cv` of a nested search does.
        classifier : bool, default=False
            Whether an integer means stratified folds, as it does for a classifier.
        ax : matplotlib Axes, default=None
            Where to draw.

        Returns
        -------
        display : SplitDisplay
        """
        X, y, groups = indexable(X, y, groups)
        cv = check_cv(cv, y, classifier=classifier)
        inner = None if inner_cv is None else check_cv(inner_cv, y, classifier=classifier)
        timeline = Timeline(cv, X, y, _groups_for(cv, groups))
        spans: dict[tuple[int, ...], Spans] = {}
        for outer, roles in enumerate(split_roles(cv, X, y, _groups_for(cv, groups))):
            spans[outer,] = timeline.spans(roles)
            if inner is not None:
                rows = np.flatnonzero(roles == TRAIN)
                whole = X, y, _groups_for(inner, groups)
                data = [None if each is None else take_rows(each, rows) for each in whole]
                for number, inner_roles in enumerate(split_roles(inner, *data)):
                    spans[outer, number] = timeline.spans(inner_roles, rows)
        if not spans:
            raise ValueError("cv gave no splits. A generator can be used only once: pass a list.")
        return cls(spans, axis_name=timeline.name).plot(ax)

    def _heights(self) -> Any:
        return np.array([INNER_HEIGHT if len(key) > 1 else OUTER_HEIGHT for key in self.spans])

    def _least_height(self) -> float:
        return min(1 + 0.2 * len(self.spans), 12)

    def _draw(self, ax: Any) -> None:
        from matplotlib.collections import PolyCollection

        heights = self._heights()
        is_nested = bool(heights.min() < OUTER_HEIGHT)
        gaps = GAP + is_nested * (heights == OUTER_HEIGHT) * 2 * GAP
        tops = np.cumsum(heights + gaps) - heights
        boxes = []
        for (edges, shares), top, height in zip(self.spans.values(), tops, heights, strict=True):
            ax.xaxis.update_units(edges)
            x = np.asarray(ax.convert_xunits(edges), dtype=float)[:, None]
            bottoms = top + height * shares.cumsum(axis=1)
            boxes.append(np.broadcast_arrays(x[:-1], x[1:], bottoms - height * shares, bottoms))
        corners = np.concatenate(boxes, axis=1).T  # (n_roles, n_spans, 4)
        self.bands_ = {}
        for role, colour, own in zip(ROLES, COLOURS, corners, strict=True):
            own = own[own[:, 2] < own[:, 3]]
            if len(own):
                # An outline keeps a purge visible, however short it is.
                outline = (
                    {"linewidths": 0.7, "zorder": 2} if role == "purged" else {"linewidths": 0}
                )
                polygons = own[:, [[0, 2], [1, 2], [1, 3], [0, 3]]]
                self.bands_[role] = ax.add_collection(
                    PolyCollection(polygons, color=colour, antialiased=False, **outline),
                    autolim=False,
                )
        ax.set(xlim=(x[0, 0], x[-1, 0]), ylim=(tops[-1] + heights[-1] + GAP, tops[0] - GAP))
        label_times(ax, edges, self.axis_name)
        self._label_rows(ax, tops + heights / 2, is_nested)
        label_axes(ax, y=None if is_nested else "split")
        add_legend(ax, self.bands_)

    def _label_rows(self, ax: Any, centres: Any, is_nested: bool) -> None:
        keys = list(self.spans)
        rows = [i for i, key in enumerate(keys) if len(key) == 1 or len(keys) <= MAX_LABELS]
        rows = rows[:: ceil(len(rows) / MAX_LABELS)]
        levels = ["outer ", "inner "] if is_nested else [""]
        labels = [f"{levels[len(keys[row]) - 1]}{keys[row][-1]}" for row in rows]
        label_ticks(ax.yaxis, centres[rows], labels)
        for row, text in zip(rows, ax.get_yticklabels(), strict=True):
            if len(keys[row]) > 1:
                text.set(fontsize="x-small", color="0.35")


def _groups_for(cv: Any, groups: Any) -> Any:
    """A splitter that has no use for groups would warn about them, or refuse them."""
    return None if groups is None else for_splitter(cv, {"groups": groups}).get("groups")
