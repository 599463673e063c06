"""TPE with racing: resume the rows that may beat the leader, and propose the rest."""

import numpy as np

from skhpo._arrays import Floats, Indices
from skhpo._results.record import Record
from skhpo._space import Space
from skhpo._strategy.aims import Aims
from skhpo._strategy.model_based import Picks, Start, Wish
from skhpo._strategy.prior import Prior
from skhpo._strategy.racing import Race
from skhpo._strategy.tpe.guidance import Guidance
from skhpo._strategy.tpe.proposals import Shortlist, propose

# Both tuned on recorded searches.
RESUME_CHANCE = 0.27  # resume a paused candidate while it is this likely to beat the leader
FRONT_CHANCE = 0.5  # or this likely to be on the front, which many are near
CAUTION = 0.5  # a row is judged this many standard errors below its estimate


class TPEPolicy:
    """Gives a round's fits first to paused contenders, and what is left to new points."""

    growth = 0.17  # tuned on recorded searches

    def __init__(self, race: Race, space: Space, prior: Prior, gamma: float, seed: int) -> None:
        self.race, self.space, self.prior, self.gamma = race, space, prior, gamma
        self._rng = np.random.default_rng([seed, 1])

    def pick(self, wish: Wish) -> Picks:
        race, record, space = self.race, self.race.record, self.space
        leader = record.leader()
        chance = FRONT_CHANCE if record.goals.objectives else RESUME_CHANCE
        resumed = [] if leader is None else race.contest(race.paused(), leader, chance)
        if leader is None and record.complete.any():  # those are all outside the limits
            within = record.standings().within
            resumed = race.decide([row for row in race.paused() if within[row]], chance)
        resumed = resumed[: wish.n_picks - wish.min_new]
        aims = Aims(record, space, self._rng)
        known, scores = judge(record, aims)
        n_new, listed = wish.n_picks - len(resumed), [start.point for start in wish.shortlist]
        points = propose(
            space,
            record.points[known],
            scores,
            n_new,
            self._rng,
            taken=wish.taken,
            gamma=self.gamma,
            guidance=Guidance(record, space, self.prior, aims),
            shortlist=Shortlist(listed, wish.loyalty, wish.n_listed),
        )
        groups = {point.tobytes(): group for point, group in wish.shortlist}
        starts = [
            Start(point, groups[key] if (key := point.tobytes()) in groups else race.first_group())
            for point in points
        ]
        return Picks(resumed, starts[:n_new], starts[n_new:])


def judge(record: Record, aims: Aims) -> tuple[Indices, Floats]:
    """The rows that have a result, and the scores by which they are good or bad."""
    # Of two equal estimates, the better founded one should attract more.
    estimates = record.estimates()
    scores = estimates.means - CAUTION * np.nan_to_num(estimates.errors, posinf=0)
    # A row that only a limit keeps from leading is not bad, or the best within would seem so too.
    within = record.standings().within & np.isfinite(scores)
    is_beyond = ~within & (scores > scores[within].max(initial=-np.inf)) & within.any()
    known = np.flatnonzero(((np.isfinite(scores) & ~is_beyond) | record.failed) & record.placed)
    return known, aims.merits(scores[known], known)
