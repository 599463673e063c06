"""Error rates and power of a blocked design's tests, intervals and best set, in seeded simulations.

The large grid is that of `blocked_cv.py`: 84 settings, with noise that is correlated between
neighbouring levels of each hyperparameter. The small grids have one hyperparameter.
"""

import argparse
import sys
from functools import partial
from pathlib import Path

import numpy as np

from skhpo._analysis.blocked.anova import analyse_variance
from skhpo._analysis.blocked.comparisons import best_set, paired_difference
from skhpo._analysis.blocked.effects import main_effects

sys.path.append(str(Path(__file__).parents[1] / "tests" / "blocked"))
from simulated import LEVELS, correlated_noise, counted_noise, uneven_noise

# Partitions, seeds, correlation of neighbours, and the standard deviations of the settings'
# interactions with the partition, with the seed, and with both.
LARGE_GRIDS = {
    "4 x 1, independent": (4, 1, 0.0, 1, 0, 0),
    "4 x 1": (4, 1, 0.6, 1, 0, 0),
    "4 x 1, correlation 0.9": (4, 1, 0.9, 1, 0, 0),
    "2 x 1": (2, 1, 0.6, 1, 0, 0),
    "10 x 1": (10, 1, 0.6, 1, 0, 0),
    "4 x 2, partition dominates": (4, 2, 0.6, 1, 0.1, 0.3),
    "4 x 4, partition dominates": (4, 4, 0.6, 1, 0.1, 0.3),
    "2 x 2, partition dominates": (2, 2, 0.6, 1, 0.1, 0.3),
    "4 x 2, noise alone": (4, 2, 0.6, 0, 0, 1),
    "4 x 4, all equal": (4, 4, 0.6, 1, 1, 1),
    "4 x 2, seed dominates": (4, 2, 0.6, 0.3, 1, 0.3),
}

# Each gives noise with a standard deviation of about 1 for an ordinary setting.
SMALL_GRIDS = {
    "2 x 1, 1 of 9 at 5x noise": partial(uneven_noise, n_partitions=2, n_settings=9, ratio=5),
    "4 x 1, 1 of 40 at 3x noise": partial(uneven_noise, n_partitions=4, n_settings=40, ratio=3),
    "2 x 1, 9 accuracies": lambda rng, n_runs: 450 * counted_noise(rng, n_runs, 2, 9),
    "3 x 1, 9 accuracies": lambda rng, n_runs: 450 * counted_noise(rng, n_runs, 3, 9),
}

COLUMNS = ["rejects", "pair", "effect", "set", "uneven", "finds", "width", "size", "perm", "pooled"]

# The true effect for "finds" rises evenly over the levels by this much, and that for "size" over
# the settings by this much, in standard deviations of the noise.
WEAK_RISE, STRONG_RISE = 2.0, 10.0


def pooled_interval_covers(scores):
    """The interval that counts every block as an independent repeat (the paper's equation 5)."""
    blocks = scores.reshape(-1, scores.shape[2])
    residuals = blocks - blocks.mean(axis=0) - blocks.mean(axis=1, keepdims=True) + blocks.mean()
    variance = np.square(residuals).sum() / (len(blocks) - 1) / (blocks.shape[1] - 1)
    difference = np.mean(blocks[:, 0] - blocks[:, 8])
    return abs(difference) <= 1.96 * np.sqrt(2 * variance / len(blocks))


def one_run(noise, levels, rng):
    """The figures of `COLUMNS`, for scores that are pure noise until an effect is added."""
    n_settings = noise.shape[2]
    # On the large grid, the missing cell confounds the idle `fraction` with the strong `replace`.
    idle = levels["fraction"]
    scores = noise + (2 * levels["mtry"] + levels["node"] + 4 * levels["replace"])
    default = analyse_variance(scores, levels)
    permuted = analyse_variance(scores, levels, test="permutation", n_permutations=99)
    with_effect = analyse_variance(scores + WEAK_RISE * idle / idle.max(), levels)
    pair = paired_difference(noise, 0, 8, 0.95)
    effect = main_effects(scores, levels, dict.fromkeys(levels, range(n_settings)), 0.95)[
        "fraction"
    ]
    # The best set is hardest pressed where all settings tie, and the true best is a noisy one.
    if levels is LEVELS:
        is_noisy = np.arange(n_settings) % 8 == 0
        uneven = (noise - noise.mean(axis=2, keepdims=True)) * np.where(is_noisy, 5, 1)
        holds_noisy = rng.choice(np.flatnonzero(is_noisy)) in best_set(uneven, 0.95)
    else:
        holds_noisy = 0 in best_set(noise, 0.95)
    return [
        100 * (default["fraction"].p_value <= 0.05),
        100 * (pair.low <= 0 <= pair.high),
        100 * (effect.low[0] <= 0 <= effect.high[0]),
        100 * len(best_set(noise, 0.95)) / n_settings,
        100 * holds_noisy,
        100 * (with_effect["fraction"].p_value <= 0.05),
        pair.high - pair.low,
        len(best_set(noise + np.linspace(0, STRONG_RISE, n_settings), 0.95)),
        100 * (permuted["fraction"].p_value <= 0.05),
        100 * pooled_interval_covers(noise),
    ]


def report(name, noises, levels, rng):
    figures = np.mean([one_run(noise, levels, rng) for noise in noises], axis=0)
    print(f"{name:28}", *(f"{value:7.1f}" for value in figures), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000, help="simulations of each scenario")
    n_runs = parser.parse_args().runs
    print(f"{'partitions x seeds':28}", *(f"{column:>7}" for column in COLUMNS))
    for name, scenario in LARGE_GRIDS.items():
        rng = np.random.default_rng(0)
        report(name, correlated_noise(rng, n_runs, *scenario), LEVELS, rng)
    for name, draw in SMALL_GRIDS.items():
        rng = np.random.default_rng(0)
        noises = draw(rng, n_runs)
        codes = np.arange(noises.shape[-1])
        report(name, noises, dict.fromkeys(LEVELS, 0 * codes) | {"fraction": codes}, rng)


if __name__ == "__main__":
    main()
