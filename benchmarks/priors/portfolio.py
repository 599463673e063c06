"""Starts, chosen greedily for regret against cost."""

import numpy as np
from designs import LATTICES
from surfaces import Surfaces

# The regret that one median fit's time is worth, for each pair of a booster's starts. The first
# pair is to be cheap, and the last to be good.
PRICES = (0.6, 0.1, 0.03)
OTHER_PRICES = (0.05, 0.03, 0.02, 0.01)
LEAST_GAIN = 0.02
SHORTLIST = 400


def choose_pairs(regret, cost):
    """Two at a time, so that they lie on both sides of the compromise that one alone would be."""
    chosen, left = [], np.full((len(regret), 1), np.inf)
    for price in PRICES:
        after, charge = np.minimum(regret, left), price * cost.mean(axis=0)
        ranks = (regret + charge).argsort(axis=1).argsort(axis=1)
        able = np.setdiff1d(np.sort(ranks, axis=0)[2].argsort()[:SHORTLIST], chosen)
        pairs = np.minimum(after[:, able, None], after[:, None, able]).mean(axis=0)
        pairs += (charge[able, None] + charge[able]) / 2 + np.diag(np.full(len(able), np.inf))
        pair = able[list(np.unravel_index(pairs.argmin(), pairs.shape))]
        chosen += sorted(pair, key=lambda i: after[:, i].mean() + charge[i])
        left = regret[:, chosen].min(axis=1, keepdims=True)
    return chosen


def choose_singly(regret, cost):
    chosen, left = [], np.full((len(regret), 1), np.inf)
    for price in OTHER_PRICES:
        after = np.minimum(regret, left).mean(axis=0)
        best = np.argmin(after + price * cost.mean(axis=0))
        if left.mean() - after[best] < LEAST_GAIN:
            break
        chosen.append(best)
        left = regret[:, chosen].min(axis=1, keepdims=True)
    return chosen


def choose_starts(results, surfaces=None):
    """The indices of the starts among the fitted settings."""
    if surfaces is None:
        return choose_singly(results.regret, results.cost)
    # The best of many noisy scores is partly luck, which the surfaces smooth away.
    smooth = surfaces.on_own_tables("regret", results.settings)
    return choose_pairs((results.regret + np.maximum(smooth, 0)) / 2, results.cost)


def propose(results, n_settings, seed):
    """New settings that the surfaces would take as starts, on random halves of the tables."""
    rng, surfaces = np.random.default_rng(seed), Surfaces(results)
    lattice = LATTICES[results.learner]
    pool = [{n: v[rng.integers(len(v))] for n, v in lattice.items()} for _ in range(8000)]
    # A quadratic promises too much in the corners, so a gain on the best fit so far is discounted.
    regret = np.logaddexp(0, 3 * surfaces.on_own_tables("regret", pool)) / 3
    cost = np.exp(surfaces.on_own_tables("log_seconds", pool))
    new, tables = [], np.arange(len(results))
    while len(new) < n_settings:
        chosen = [pool[i] for i in choose_pairs(regret[tables], cost[tables])]
        new += [each for each in chosen if each not in new + results.settings]
        tables = rng.permutation(len(results))[: len(results) // 2]
    return new[:n_settings]
