"""Error rates of the tests, intervals and best set of a blocked design, in seeded simulations.

The grid is that of `blocked_cv.py`: 84 settings. Every kind of noise is correlated between
neighbouring levels of each hyperparameter.
"""

import argparse
import sys
from pathlib import Path

import numpy as np

from skhpo._analysis.blocked.anova import analyse_variance
from skhpo._analysis.blocked.comparisons import best_set, paired_difference

sys.path.append(str(Path(__file__).parents[1] / "tests" / "blocked"))
from simulated import CELLS, LEVELS, correlated_noise

PAIR = (0, 8)

# Partitions, seeds, correlation of neighbours, and the standard deviations of the settings'
# interactions with the partition, with the seed, and with both.
SCENARIOS = {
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


def pooled_interval_covers(scores):
    """The interval that counts every block as an independent repeat (the paper's equation 5)."""
    blocks = scores.reshape(-1, len(CELLS))
    residuals = blocks - blocks.mean(axis=0) - blocks.mean(axis=1, keepdims=True) + blocks.mean()
    variance = np.square(residuals).sum() / (len(blocks) - 1) / (len(CELLS) - 1)
    difference = np.mean(blocks[:, PAIR[0]] - blocks[:, PAIR[1]])
    return abs(difference) <= 1.96 * np.sqrt(2 * variance / len(blocks))


def one_run(noise, rng):
    # `fraction` has no effect, and the missing cell confounds it with the strong `replace`.
    strong = 2.0 * LEVELS["mtry"] + 1.0 * LEVELS["node"] + 4.0 * LEVELS["replace"]
    scores = noise + strong
    default = analyse_variance(scores, LEVELS)
    permuted = analyse_variance(scores, LEVELS, test="permutation", n_permutations=99)
    difference = paired_difference(noise, *PAIR, 0.95)
    # The best set is hardest pressed where all settings tie, and the true best is among a few
    # that are five times as noisy as the rest.
    best = rng.integers(len(CELLS))
    uneven = (noise - noise.mean(axis=2, keepdims=True)) * np.where(np.arange(84) % 8 == 0, 5, 1)
    return [
        100 * (default["fraction"].p_value <= 0.05),
        100 * (permuted["fraction"].p_value <= 0.05),
        100 * (difference.low <= 0 <= difference.high),
        100 * pooled_interval_covers(noise),
        100 * (best in best_set(noise, 0.95)),
        100 * (best // 8 * 8 in best_set(uneven, 0.95)),
        len(best_set(scores, 0.95)),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000, help="simulations of each scenario")
    n_runs = parser.parse_args().runs
    columns = ["rejects", "permuting", "covers", "pooled", "set: ties", "uneven", "set size"]
    print(f"{'per cent of runs':28}", *(f"{column:>10}" for column in columns))
    for name, scenario in SCENARIOS.items():
        rng = np.random.default_rng(0)
        runs = [one_run(noise, rng) for noise in correlated_noise(rng, n_runs, *scenario)]
        print(f"{name:28}", *(f"{value:10.1f}" for value in np.mean(runs, axis=0)), flush=True)


if __name__ == "__main__":
    main()
