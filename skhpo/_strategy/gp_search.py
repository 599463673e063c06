"""GP search: each fit goes to the new or paused point whose mean promises most."""

from collections.abc import Hashable

import numpy as np

from skhpo._space import Space
from skhpo._strategy.acquisition import Acquisition, make_acquisition
from skhpo._strategy.estimates import estimate_means, split_offsets
from skhpo._strategy import gp
from skhpo._strategy.gp import Kernel, Observations, Posterior, fit_kernel
from skhpo._strategy.history import Floats, History, Look
from skhpo._strategy.model_based import ModelBasedStrategy, SearchOptions

MAX_OBSERVATIONS = 200
REFIT_GROWTH = 1.2
COST_POWER = 0.5
QUANTILE = 0.75
WARP = "log"
N_RANDOM, N_LOCAL, N_STEPS = 128, 128, 1
STD = 1.0
PESSIMISM = 0.0
SMOOTH_BAR = False
NEW_ROUGH = 1.0


def gp_strategy(
    space: Space, options: SearchOptions, *, acquisition: str, xi: float, kappa: float
) -> ModelBasedStrategy:
    """The strategy of `GPBayesSearchCV`."""
    promise = make_acquisition(acquisition, xi=xi, kappa=kappa)
    return ModelBasedStrategy(space, options, GPPolicy(space, promise, options.seed))


class GPPolicy:
    def __init__(self, space: Space, acquisition: Acquisition, seed: int) -> None:
        self.space, self.acquisition = space, acquisition
        self._rng = np.random.default_rng([seed, 1])
        self._columns = [i for i, d in enumerate(space.dimensions) if d.size != 1] or [0]
        self._ordered = np.array([space.dimensions[i].ordered for i in self._columns])
        self._kernel: Kernel | None = None
        self._n_at_last_fit = 0

    def _features(self, points):
        return np.nan_to_num(points[:, self._columns], nan=0.5)

    def plan(self, history: History, n_looks: int, min_new: int) -> list[Look]:
        rng, space, n_stages = self._rng, self.space, history.n_stages
        means = estimate_means(history.scores)
        paired = history.scores - split_offsets(history.scores)
        leader = history.leader()
        top = means[leader] if leader is not None else np.nanmax(means)
        below = means[means < top]
        scale = top - np.quantile(below, QUANTILE) if len(below) else 1.0
        u = (paired - top) / scale
        if WARP == "log":
            warped = np.sign(u) * np.log1p(np.abs(u))
        elif WARP == "asinh":
            warped = np.arcsinh(u)
        elif WARP == "one":
            warped = np.where(u > 0, u, -np.log1p(np.abs(u)))
        elif WARP == "loglog":
            warped = np.sign(u) * 3 * np.log1p(np.log1p(np.abs(u)) / 3)
        warped[history.failed, 0] = min(np.nanmin(warped), -1)
        counts = np.isfinite(warped).sum(axis=1)
        kept = np.flatnonzero(counts)
        if counts.sum() > MAX_OBSERVATIONS:
            rank = np.argsort(np.argsort(-means[kept], kind="stable"))
            priority = np.minimum(
                rank * 3.0, np.minimum(np.arange(len(kept))[::-1], rng.permutation(len(kept)))
            )
            priority[kept == leader] = -1
            kept = kept[np.argsort(priority, kind="stable")]
            kept = np.sort(kept[np.cumsum(counts[kept]) <= MAX_OBSERVATIONS])
        rows, stages = np.nonzero(np.isfinite(warped[kept]))
        values = warped[kept][rows, stages]
        row_means = np.nanmean(warped[kept], axis=1)
        spread = row_means.std() or 1.0
        values = (values - row_means.mean()) / spread + PESSIMISM
        features = self._features(history.points)
        data = Observations(features[kept], rows, stages, values)
        if self._kernel is None or counts.sum() >= REFIT_GROWTH * self._n_at_last_fit:
            self._kernel = fit_kernel(data, self._ordered, self._kernel)
            self._n_at_last_fit = counts.sum()
        posterior = Posterior(self._kernel, data, np.full(n_stages, 1 / n_stages))
        local = np.arange(len(kept))
        gp.ROUGH = NEW_ROUGH
        known = posterior.predict(data.points, local if n_stages > 1 else local * 0 - 1).mean
        complete = counts[kept] == n_stages
        bar = known[complete].max() if complete.any() else known.max()
        if SMOOTH_BAR:
            bar = max(bar, known.max())

        def promise(points):
            forecast = posterior.predict(self._features(points), np.full(len(points), -1))
            return self.acquisition(forecast.mean - bar, STD * forecast.std)

        parents = history.points[kept[np.argsort(-known)[:5]]]
        pool = space.snap(
            np.vstack(
                [rng.random((N_RANDOM, len(space.columns))), self._near(parents, N_LOCAL, 0.2)]
            )
        )
        worth = promise(pool)
        for step in range(N_STEPS):
            more = space.snap(self._near(pool[np.argsort(-worth)[:8]], N_LOCAL, 0.15 / (1 + step)))
            pool, worth = np.vstack([pool, more]), np.append(worth, promise(more))
        signature = np.nan_to_num(pool, nan=2.0) @ (w := rng.random(pool.shape[1]))
        first = np.unique(signature, return_index=True)[1]
        pool = pool[first[np.argsort(-worth[first])[:128]]]

        paused = np.flatnonzero(history.paused[kept])
        n_paused = len(paused)
        gp.ROUGH = np.append(np.ones(n_paused), np.full(len(pool), NEW_ROUGH))
        forecast = posterior.predict(
            np.vstack([data.points[paused], self._features(pool)]),
            np.append(paused, len(history) + len(kept) + np.arange(len(pool))),
        )
        local_of = dict(zip(kept.tolist(), local.tolist()))
        for row, stage in zip(*np.nonzero(history.pending)):
            forecast.expect(features[row], local_of.get(row, len(kept) + row), stage)
        left = [history.stages_left(row) for row in kept[paused].tolist()]
        cost = np.append([len(each) for each in left], np.full(len(pool), n_stages)).astype(float)
        penalty = COST_POWER * np.log(cost)
        looks: list[Look] = []
        chosen: set[Hashable] = set()
        while len(looks) < n_looks:
            if len(looks) - len(chosen) >= n_looks - min_new:
                penalty[:n_paused] = np.inf
            worth = self.acquisition(forecast.mean - bar, STD * forecast.std) - penalty
            for best in np.argsort(-worth).tolist():
                if penalty[best] == np.inf:
                    return looks
                penalty[best] = np.inf
                if best < n_paused:
                    looks.append(Look(int(kept[paused[best]]), left[best].pop(0)))
                    if left[best]:
                        penalty[best] = COST_POWER * np.log(len(left[best]))
                    break
                if (key := space.new_key(pool[best - n_paused], history.taken, chosen)) is not None:
                    looks.append(
                        Look(None, (len(history) + len(chosen)) % n_stages, pool[best - n_paused])
                    )
                    chosen.add(key)
                    break
            else:
                return looks
            if len(looks) < n_looks:
                forecast.expect(forecast.points[best], forecast.rows[best], looks[-1].stage)
        return looks

    def _near(self, parents, n, step):
        rng = self._rng
        cube = parents[rng.integers(len(parents), size=n)]
        dims = self.space.dimensions
        ordered = np.array([d.ordered for d in dims])
        cell = np.array([1 / d.size if d.size else 0 for d in dims])
        moved = rng.random(cube.shape) < rng.uniform(0.15, 0.8, (n, 1))
        sizes = np.maximum(step * np.exp(rng.normal(size=(n, 1)) * 0.8), cell)
        stepped = np.clip(cube + sizes * rng.normal(size=cube.shape), 0, 1)
        fresh = rng.random(cube.shape)
        cube = np.where(moved, np.where(ordered, stepped, fresh), cube)
        return np.where(np.isnan(cube), fresh, cube)
