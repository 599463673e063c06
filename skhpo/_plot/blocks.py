"""The scores of a blocked grid search, block by block."""

from math import ceil
from typing import Any

import numpy as np

from skhpo._analysis.blocked.blocks import block_scores
from skhpo._analysis.trials import Trials, split_scores
from skhpo._plot.parts.curves import CurveDisplay
from skhpo._plot.parts.marks import limit_scores, mark_scores, score_floor
from skhpo._plot.parts.text import add_legend, label_axes, label_ticks
from skhpo._search.blocked import BlockedGridSearchCV

# The settings' marks stand side by side over this share of the distance between two blocks.
SPREAD = 0.3
# With more blocks than this, only some get a tick label.
MAX_LABELS = 20


class BlockScoresDisplay(CurveDisplay):
    """Every setting's score in each block, joined by a line.

    Lines that rise and fall together show the luck of the blocks, which paired comparisons remove.
    Lines that cross show what remains. With one block, its folds are shown instead. Create the
    display with :meth:`from_search`, from a :class:`BlockedGridSearchCV`.

    Attributes
    ----------
    scores : ndarray of shape (n_settings, n_blocks)
        NaN where a setting failed, or did not finish the block.
    curves_ : matplotlib LineCollection
    points_ : dict
        The artists, by their label in the legend.
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from skhpo import BlockedGridSearchCV, BlockScoresDisplay
    >>> search = BlockedGridSearchCV(Ridge(), {"alpha": [0.1, 10]}, cv=3, n_partitions=4)
    >>> BlockScoresDisplay.from_search(search.fit(*load_diabetes(return_X_y=True))).scores.shape
    (2, 4)
    """

    _search_type = BlockedGridSearchCV

    def __init__(self, trials: Trials, *, min_score: float | None) -> None:
        super().__init__(trials, min_score=min_score)
        by_block = block_scores(trials.search, trials.metric)
        n_partitions, n_seeds, n_settings = by_block.shape
        self.scores = by_block.reshape(-1, n_settings).T
        if n_seeds > 1:
            self._axis_name = "partition/seed"
            self._labels = [f"{p}/{seed}" for p, seed in np.ndindex(n_partitions, n_seeds)]
            return
        if n_partitions == 1:
            self.scores = split_scores(trials.search, trials.metric)
        self._axis_name = "partition" if n_partitions > 1 else "split"
        self._labels = [str(block) for block in range(self.scores.shape[1])]

    def _draw(self, ax: Any) -> None:
        trials, scores = self._trials, self.scores
        n_settings, n_blocks = scores.shape
        shifts = SPREAD * ((np.arange(n_settings) + 0.5) / n_settings - 0.5)
        x = np.arange(n_blocks) + shifts[:, None]
        floor = score_floor(self.min_score, scores, quantile=0.2)
        self._draw_curves(ax, list(np.dstack([x, scores])), colors="0.75", linewidths=0.6)
        kinds = np.broadcast_to(trials.marks[:, None], scores.shape)
        shown = np.isfinite(scores) | (kinds == "failed")
        self.points_ = mark_scores(ax, x[shown], scores[shown], kinds[shown], floor)
        if (winner := trials.winner) is not None:
            options = {"color": "black", "markerfacecolor": "gold", "markersize": 13, "zorder": 3}
            (self.points_["winner"],) = ax.plot(x[winner], scores[winner], "*-", **options)
        limit_scores(ax, floor)
        step = ceil(n_blocks / MAX_LABELS)
        label_ticks(ax.xaxis, range(0, n_blocks, step), self._labels[::step])
        ax.set_xlim(-0.5, n_blocks - 0.5)
        label_axes(ax, x=self._axis_name, y=trials.score_name)
        add_legend(ax, self.points_)
