"""When a growing booster has stopped improving."""

from bisect import bisect_left
from math import inf, isfinite

from skhpo._evaluation.jobs import Rounds

# A booster's fit moves on a scale of 1 / learning_rate rounds. Wait two such units for a gain,
# within these bounds, or longer after a late best. Set by trial on LightGBM and XGBoost.
PATIENCE_UNITS = 2
LEAST_PATIENCE, MOST_PATIENCE = 10, 100
SHARE_OF_BEST = 0.2


class StoppingRule:
    """Follows the watched score up the ladder."""

    def __init__(self, rounds: Rounds, learning_rate: float, own_patience: int | None) -> None:
        self.ladder, self.least = rounds.ladder, rounds.least
        self.own_patience = own_patience
        self.patience = PATIENCE_UNITS / learning_rate if learning_rate > 0 else 0
        self.n_scored = 0
        self.best, self.best_rounds = -inf, self.ladder[0]
        self.seen: set[float] = set()

    def note(self, score: float) -> None:
        """Take the score of the next entry."""
        if isfinite(score):
            self.seen.add(score)
        if score > self.best:
            self.best, self.best_rounds = score, self.ladder[self.n_scored]
        self.n_scored += 1

    def ahead(self) -> tuple[int, ...]:
        """The entries that are to be scored even if none brings a gain. Empty means stop."""
        last = bisect_left(self.ladder, max(self.least, self.best_rounds + self._patience()))
        return self.ladder[self.n_scored : last + 1]

    def _patience(self) -> float:
        if self.own_patience:
            return self.own_patience
        # At a low rate, a score such as accuracy on a rare class takes long to move at all.
        most = MOST_PATIENCE if len(self.seen) > 1 else inf
        return max(min(self.patience, most), LEAST_PATIENCE, SHARE_OF_BEST * self.best_rounds)
