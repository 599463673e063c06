"""GP search: each fit goes to the new or paused point whose mean promises most."""

from collections.abc import Hashable

import numpy as np

from skhpo._arrays import Floats, Indices
from skhpo._space import Space
from skhpo._strategy.gp.acquisition import Acquisition
from skhpo._strategy.gp.belief import Belief
from skhpo._strategy.gp.maximize import explore
from skhpo._strategy.gp.process import NEW, Forecast
from skhpo._strategy.model_based import Picks, Start, Wish
from skhpo._strategy.prior import Prior
from skhpo._strategy.racing import Race

# All tuned on recorded searches.
N_STARTS = 5  # the best rows, around which the acquisition is searched
GENERATION = 96  # the points in each generation of that search
GROUPS_POWER = 0.75  # an acquisition is divided by this power of the groups that its row lacks


class GPPolicy:
    """Rates paused rows and new points alike: by acquisition, less for each group they lack."""

    growth = 0.25  # more than TPE's, as the process foresees what the picks of a round will tell

    def __init__(
        self, race: Race, space: Space, prior: Prior, acquisition: Acquisition, seed: int
    ) -> None:
        self.race, self.space, self.prior, self.acquisition = race, space, prior, acquisition
        self._rng = np.random.default_rng([seed, 1])
        self._belief: Belief | None = None

    def pick(self, wish: Wish) -> Picks:
        """Take the best offer again and again. Each lowers the variance near it, for diversity."""
        race, space, picks = self.race, self.space, Picks([], [], [])
        if (space.cell_widths == 1).all():
            return picks
        belief = self._belief = Belief(
            race, space, self.prior, self.acquisition, self._rng, self._belief
        )
        points, listed = race.record.points, wish.shortlist
        # In one expression, NumPy's overloads keep mypy busy for many minutes.
        ranked: Indices = np.argsort(-belief.merits, kind="stable")
        best_rows: Indices = belief.rows[ranked]
        starts: Floats = points[best_rows[:N_STARTS]]
        fresh = explore(space, belief.rate, starts, max(GENERATION, 4 * wish.n_picks), self._rng)
        # The offers are the paused rows, then the listed points, and then the fresh ones.
        pool = np.vstack([*(start.point for start in listed), fresh])
        rows = np.intersect1d(belief.rows, np.array(race.paused(), dtype=np.intp)).tolist()
        forecast = self._forecast(belief, points, rows, pool)
        order, groups, asked = race.group_order(), race.record.groups, race.record.asked
        left = [[group for group in order if not asked[row, groups[group][0]]] for row in rows]
        n_lacking = [*map(len, left), *[len(race.record.groups)] * len(pool)]
        handicaps = GROUPS_POWER * np.log(n_lacking)
        handicaps -= belief.preference.log_weight(np.vstack([points[rows], pool]))
        handicaps[len(rows) :] -= belief.feasibility.log_weight(pool)
        # Workers can foresee paused rows and listed points alike, so it is fresh ones that pay.
        handicaps[len(rows) + len(listed) :] += wish.loyalty if listed else 0

        chosen: set[Hashable] = set()
        ratings = belief.log_acquisition(forecast)
        while len(picks.shortlist) < wish.n_listed:
            is_full = len(picks.resumed) + len(picks.new) >= wish.n_picks
            if is_full or len(picks.resumed) >= wish.n_picks - wish.min_new:
                handicaps[: len(rows)] = np.inf
            best = int(np.argmax(ratings - handicaps))
            if handicaps[best] == np.inf:
                break
            if (position := best - len(rows)) < 0:
                group = left[best].pop(0)
                n_left = len(left[best])
                handicaps[best] += (
                    GROUPS_POWER * np.log(n_left / (n_left + 1)) if n_left else np.inf
                )
                picks.resumed.append((rows[best], group))
            else:
                handicaps[best], point = np.inf, pool[position]
                if (key := space.new_key(point, wish.taken, chosen)) is None:
                    continue
                chosen.add(key)
                group = listed[position].group if position < len(listed) else race.first_group()
                (picks.shortlist if is_full else picks.new).append(Start(point, group))
            if is_full:  # a runner-up is rated again before it starts, so a rough penalty will do
                kernel = belief.posterior.kernel
                ratings -= kernel.correlation(forecast.points[[best]], forecast.points)[0] ** 2
            else:
                forecast.expect(forecast.points[best], forecast.rows[best], group)
                ratings = belief.log_acquisition(forecast)
        return picks

    def _forecast(self, belief: Belief, points: Floats, rows: list[int], pool: Floats) -> Forecast:
        """For `rows` and then `pool`, allowing for the jobs whose scores are still to come."""
        record = self.race.record
        index_of = {row: index for index, row in enumerate(belief.rows.tolist())}
        indices = np.array([index_of[row] for row in rows] + [NEW] * len(pool))
        inputs = belief.inputs(np.vstack([points[rows], pool]))
        forecast = belief.predict(inputs, indices)
        for row, group in np.argwhere(record.pending[:, [g[-1] for g in record.groups]]).tolist():
            forecast.expect(belief.inputs(points[[row]])[0], index_of.get(row, NEW), group)
        return forecast
