"""Who gets the places on a rung: TPE draws new points, and the belief rates them and the old."""

from collections.abc import Collection, Hashable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from skhpo._arrays import Floats
from skhpo._strategy.gp.acquisition import log_expected_improvement
from skhpo._strategy.gp.process import NEW
from skhpo._strategy.hyperband.belief import RungBelief
from skhpo._strategy.hyperband.candidates import Candidates
from skhpo._strategy.prior import Prior
from skhpo._strategy.tpe.proposals import fit_densities

# These are rules of thumb, or taken from the GP and TPE searches. None is tuned here.
GAMMA = 0.15  # the share of points that count as good
WIDTHS = 0.7, 2.0  # of TPE's kernels, over their usual width
N_DRAWS = 128  # for each of those widths
STD_SHARE = 0.8  # of the posterior standard deviation, as in the GP search
# Of the weight that GP and TPE give to cost; low rungs already save most of it. A booster that gets
# its rounds from curves needs more: few rows make a low rate look cheap, and many need its speed.
COST_SHARE, CURVES_COST_SHARE = 0.5, 1.5
DRAWS_PER_OUTSIDER = 3  # outsiders are the most remote of this many times as many random points


class Picks(NamedTuple):
    promoted: list[int]  # rows of the rung below
    new: list[Floats]


class Sampler:
    """Proposes from the results so far, like Falkner et al. (2018). `priors` are by rung."""

    def __init__(self, candidates: Candidates, priors: Sequence[Prior], seed: int) -> None:
        self.candidates, self.space, self.priors = candidates, candidates.space, priors
        self._rng = np.random.default_rng([seed, 1])
        self._belief: RungBelief | None = None

    def pick(
        self,
        resource: int,
        n_new: int,
        taken: Collection[Hashable],
        waiting: Sequence[int] = (),
        n_promoted: int = 0,
    ) -> Picks:
        """Up to `n_promoted` of the `waiting` rows, and up to `n_new` points that are not taken."""
        space, picks, keys = self.space, Picks([], []), set(taken)
        if np.isfinite(self.candidates.record.scores).any() and (space.cell_widths < 1).any():
            self._pick_by_belief(picks, resource, n_new, keys, waiting, n_promoted)
        else:
            picks.promoted.extend(waiting[:n_promoted])
        picks.new.extend(islice(self._design(keys), n_new - len(picks.new)))
        return picks

    def outsiders(self, resource: int, n: int) -> list[Floats]:
        """Up to `n` random points, away from those that have had `resource`.

        Lower rungs chose those, and proposals follow them. Slow starters are somewhere else.
        """
        record, taken = self.candidates.record, self.candidates.latest
        draws = self.space.sample_new(DRAWS_PER_OUTSIDER * n, self._rng, taken=taken)
        avoided = record.points[record.resources >= resource]
        gaps = np.full(len(draws), np.inf)
        chosen: list[int] = []
        while len(chosen) < min(n, len(draws)):
            distances = np.nansum(np.abs(draws[:, None] - avoided), axis=2)
            gaps = np.minimum(gaps, distances.min(axis=1, initial=np.inf))
            gaps[chosen] = -1
            chosen.append(int(gaps.argmax()))
            avoided = draws[chosen[-1:]]
        return list(draws[chosen])

    def _design(self, taken: set[Hashable]) -> Iterator[Floats]:
        """Points that need no results: the learner's starts, the centre, and quasi-random ones."""
        space, rng = self.space, self._rng
        centre = space.centre(rng, taken)
        for point in chain(self.priors[-1].starts, centre, space.stream(rng, taken)):
            if (key := space.new_key(point, taken)) is not None:
                taken.add(key)
                yield point

    def _pick_by_belief(
        self,
        picks: Picks,
        resource: int,
        n_new: int,
        taken: set[Hashable],
        waiting: Sequence[int],
        n_promoted: int,
    ) -> None:
        """Take the best offer again and again. Each lowers the variance near it, for diversity.

        An offer is rated by its mean on the last rung, and by how much is unknown of it on this
        one, since a fit here can tell no more than that.
        """
        candidates, space = self.candidates, self.space
        belief = self._belief = RungBelief(candidates, self.priors, self._rng, self._belief)
        n_old = len(waiting)
        offers = np.vstack([candidates.record.points[list(waiting)], *self._draws(belief, n_new)])
        means = belief.forecast(offers, belief.last).mean
        leads = means - np.fmax.reduce(belief.means[belief.within], initial=means.min())
        here = belief.forecast(offers, candidates.rungs.index(resource))
        has_curves = any(row.rounds_parameter for row in candidates.record.rows)
        weights = (CURVES_COST_SHARE if has_curves else COST_SHARE) * belief.cost.log_weight(offers)
        weights[n_old:] += belief.feasibility.log_weight(offers[n_old:])
        weights[:n_old] += belief.aims.log_chances_of_rows[0, list(waiting)]
        weights[n_old:] += belief.aims.log_chances(offers[n_old:])[0]
        ratings = log_expected_improvement(leads, STD_SHARE * here.std) + weights
        is_open, is_old = np.ones(len(offers), bool), np.arange(len(offers)) < n_old
        while True:
            promotes = len(picks.promoted) < min(n_promoted, n_old)
            eligible = np.flatnonzero(is_open & (is_old == promotes))
            if not len(eligible) or (not promotes and len(picks.new) == n_new):
                return
            is_open[best := int(eligible[ratings[eligible].argmax()])] = False
            if promotes:
                picks.promoted.append(waiting[best])
            elif (key := space.new_key(offers[best], taken)) is not None:
                taken.add(key)
                picks.new.append(offers[best])
            else:
                continue
            here.expect(here.points[best], NEW, 0)
            ratings = log_expected_improvement(leads, STD_SHARE * here.std) + weights

    def _draws(self, belief: RungBelief, n_new: int) -> Iterator[Floats]:
        """Points near those that promise most on the last rung, and the starts."""
        if n_new:
            yield from self.priors[-1].starts
            for width in WIDTHS:
                known = self.space, belief.points, belief.merits
                yield fit_densities(*known, GAMMA, self._rng, width)[1].sample(N_DRAWS, self._rng)
