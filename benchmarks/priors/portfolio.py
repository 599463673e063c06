"""Starts, chosen greedily for regret against cost."""

import numpy as np
from designs import LATTICES
from surfaces import Surfaces

# A price is the regret that the time of one median fit is worth. These and the sizes were chosen
# by leaving tables out. A booster's first two starts are cheap, and show which size of tree suits.
SLOTS = [("small", 0.5), ("large", 0.3), ("medium", 0.03), ("small", 0.03), ("large", 0.01)]
LAST_PRICE = 0.01
OTHER_PRICES = (0.05, 0.03, 0.02, 0.01)
PAIR_PRICES = (0.6, 0.1, 0.03)
# The parameter that sets a tree's size, and its least medium and least large value.
SIZES = {
    "lightgbm": ("num_leaves", 9, 40),
    "histogram": ("max_leaf_nodes", 9, 40),
    "xgboost": ("max_depth", 4, 7),
    "catboost": ("depth", 5, 7),
}
NEAR_BEST = 0.25  # a size suits a table if some setting of that size comes within this regret
LEAST_GAIN = 0.02
SHORTLIST = 400


def choose_pairs(regret, cost):
    """Two at a time, so that they lie on both sides of the compromise that one alone would be."""
    chosen, left = [], np.full((len(regret), 1), np.inf)
    for price in PAIR_PRICES:
        after, charge = np.minimum(regret, left), price * cost.mean(axis=0)
        ranks = (regret + charge).argsort(axis=1).argsort(axis=1)
        able = np.setdiff1d(np.sort(ranks, axis=0)[2].argsort()[:SHORTLIST], chosen)
        pairs = np.minimum(after[:, able, None], after[:, None, able]).mean(axis=0)
        pairs += (charge[able, None] + charge[able]) / 2 + np.diag(np.full(len(able), np.inf))
        pair = able[list(np.unravel_index(pairs.argmin(), pairs.shape))]
        chosen += sorted(pair, key=lambda i: after[:, i].mean() + charge[i])
        left = regret[:, chosen].min(axis=1, keepdims=True)
    return chosen


def choose_greedily(regret, cost, prices, chosen=()):
    """Add the setting that most lowers the regret left, while that is worth a start."""
    chosen = list(chosen)
    for price in prices:
        left = regret[:, chosen].min(axis=1, keepdims=True, initial=np.inf)
        after = np.minimum(regret, left).mean(axis=0)
        best = np.argmin(after + price * cost.mean(axis=0))
        if left.mean() - after[best] < LEAST_GAIN:
            break
        chosen.append(best)
    return chosen


def choose_by_size(results, regret):
    """For each slot, the best setting of its size on the tables which that size suits."""
    name, *edges = SIZES[results.learner]
    values, cost = [settings[name] for settings in results.settings], results.cost
    sizes, chosen = np.array(["small", "medium", "large"])[np.digitize(values, edges)], []
    for size, price in SLOTS:
        able = np.setdiff1d(np.flatnonzero(sizes == size), chosen)
        suited = regret[:, sizes == size].min(axis=1) <= regret.min(axis=1) + NEAR_BEST
        chosen.append(able[(regret + price * cost)[suited][:, able].mean(axis=0).argmin()])
    return chosen


def choose_starts(results, surfaces=None):
    """The indices of the starts among the fitted settings."""
    if surfaces is None:
        return choose_greedily(results.regret, results.cost, OTHER_PRICES)
    # The best of many noisy scores is partly luck, which the surfaces smooth away.
    smooth = np.maximum(surfaces.on_own_tables("regret", results.settings), 0)
    regret = (results.regret + smooth) / 2
    return choose_greedily(regret, results.cost, [LAST_PRICE], choose_by_size(results, regret))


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
