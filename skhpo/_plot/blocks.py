"""The scores of a blocked grid search, block by block."""

from typing import Any, Self

import numpy as np

from skhpo._analysis.trials import Trials, outlier_floor, split_scores
from skhpo._plot.base import Display, check_search
from skhpo._plot.marks import limit_scores, mark_scores
from skhpo._plot.text import add_legend, label_axes, label_ticks
from skhpo._search.blocked import BlockedGridSearchCV

SPREAD = 0.3  # of the settings' marks, as a share of the distance between blocks
MAX_LABELS = 20


class BlockScoresDisplay(Display):
    """Every setting's score in each block, joined by a line.

    Lines that rise and fall together show the luck of the blocks, which paired comparisons remove.
    Lines that cross show what remains. With one block, its folds are shown instead. Create the
    display with :meth:`from_search`.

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

    def __init__(self, trials: Trials, *, min_score: float | None) -> None:
        self._trials, self.min_score = trials, min_score
        by_block = trials.search.block_scores(trials.metric)
        n_partitions, n_seeds, n_settings = by_block.shape
        self.scores = by_block.reshape(-1, n_settings).T
        self._axis_name = "partition/seed" if n_seeds > 1 else "partition"
        self._labels = [
            f"{partition}/{seed}" if n_seeds > 1 else str(partition)
            for partition, seed in np.ndindex(n_partitions, n_seeds)
        ]
        if len(self._labels) == 1:
            self.scores, self._axis_name = split_scores(trials.search, trials.metric), "split"
            self._labels = [str(split) for split in range(self.scores.shape[1])]

    @classmethod
    def from_search(
        cls,
        search: Any,
        *,
        metric: str | None = None,
        min_score: float | None = None,
        ax: Any = None,
    ) -> Self:
        """Draw the blocks of a fitted search.

        Parameters
        ----------
        search : BlockedGridSearchCV
            A fitted search.
        metric : str, default=None
            One of several metrics. By default, the one that was optimised.
        min_score : float, default=None
            The lowest score on the axis. By default, far outliers are cut off.
        ax : matplotlib Axes, default=None
            Where to draw.

        Returns
        -------
        display : BlockScoresDisplay
        """
        check_search(search, BlockedGridSearchCV, cls)
        return cls(Trials(search, metric), min_score=min_score).plot(ax)

    def _draw(self, ax: Any) -> None:
        from matplotlib.collections import LineCollection

        trials, scores = self._trials, self.scores
        n_settings, n_blocks = scores.shape
        shifts = SPREAD * ((np.arange(n_settings) + 0.5) / n_settings - 0.5)
        x = np.arange(n_blocks) + shifts[:, None]
        floor = outlier_floor(scores, quantile=0.2) if self.min_score is None else self.min_score
        self.curves_ = LineCollection(list(np.dstack([x, scores])), colors="0.75", linewidths=0.6)
        ax.add_collection(self.curves_, autolim=False)
        kinds = np.broadcast_to(trials.statuses[:, None], scores.shape)
        shown = np.isfinite(scores) | (kinds == "failed")
        self.points_ = mark_scores(ax, x[shown], scores[shown], kinds[shown], floor)
        if (winner := trials.winner) is not None:
            options = {"color": "black", "markerfacecolor": "gold", "markersize": 13, "zorder": 3}
            (self.points_["winner"],) = ax.plot(x[winner], scores[winner], "*-", **options)
        limit_scores(ax, floor)
        step = -(-n_blocks // MAX_LABELS)
        label_ticks(ax.xaxis, range(0, n_blocks, step), self._labels[::step])
        ax.set_xlim(-0.5, n_blocks - 0.5)
        label_axes(ax, x=self._axis_name, y=trials.score_name)
        add_legend(ax, self.points_)
