"""Starts, chosen greedily for regret against cost."""

import numpy as np
from designs import LATTICES
from surfaces import Surfaces

# A price is the regret that the time of one median fit is worth. These were chosen by hand.
BOOSTER_PRICE = 0.1
OTHER_PRICES = (0.05, 0.03, 0.02, 0.01)
PAIR_PRICES = (0.6, 0.1, 0.03)
# The parameters that set a tree's size, its share of the features and its penalty.
SHAPES = {
    "lightgbm": ("num_leaves", "colsample_bytree", "reg_lambda"),
    "histogram": ("max_leaf_nodes", "max_features", "l2_regularization"),
    "xgboost": ("max_depth", "colsample_bytree", "reg_lambda"),
    "catboost": ("depth", "rsm", "l2_leaf_reg"),
}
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


def best_addition(results, chosen, price, able=True):
    """The setting that most lowers the regret left by those `chosen`, and by how much."""
    left = results.regret[:, chosen].min(axis=1, keepdims=True, initial=np.inf)
    after = np.minimum(results.regret, left).mean(axis=0)
    best = np.argmin(np.where(able, after + price * results.cost.mean(axis=0), np.inf))
    return best, left.mean() - after[best]


def choose_starts(results):
    """The indices of the starts among the fitted settings."""
    if results.learner in SHAPES:
        return choose_for_booster(results)
    chosen = []
    for price in OTHER_PRICES:
        best, gain = best_addition(results, chosen, price)
        if gain < LEAST_GAIN:
            break
        chosen.append(best)
    return chosen


def choose_for_booster(results):
    """The best setting, and then one each with large trees, few features and a strong penalty.

    These are the main ways in which tables differ, so the starts also teach the search's model.
    """
    size, share, penalty = np.transpose(
        [[settings[name] for name in SHAPES[results.learner]] for settings in results.settings]
    )
    chosen = [best_addition(results, [], BOOSTER_PRICE)[0]]
    # Few tables want the largest trees, but those lose much without them.
    is_large = (size > np.median(size)) & (penalty == penalty.min())
    suited = results.on_tables(size[results.regret.argmin(axis=1)] == size.max())
    chosen.append(best_addition(suited, chosen, BOOSTER_PRICE, is_large)[0])
    for able in (share == share.min(), penalty == penalty.max()):
        able[chosen] = False
        chosen.append(best_addition(results, chosen, BOOSTER_PRICE, able)[0])
    return chosen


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
