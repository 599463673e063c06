"""The permutation test of `anova()`, beside a least-squares refit for each permutation."""

from functools import partial

import numpy as np
import pandas as pd
import toy
from timing import best_times, print_row

from skhpo import BlockedGridSearchCV

N_PERMUTATIONS = 9999
GRID = {"a": np.linspace(0, 1, 3), "b": np.linspace(0, 1, 4), "c": np.linspace(0, 1, 7)}


def by_least_squares(runs):
    """One refit of the whole model for each permutation: less than a test of every term needs."""
    design = pd.get_dummies(runs.drop(columns="score").astype(str), drop_first=True, dtype=float)
    design, scores = design.assign(constant=1.0).to_numpy(), runs.score.to_numpy()
    rng = np.random.default_rng(0)
    return [np.linalg.lstsq(design, rng.permutation(scores))[1] for _ in range(N_PERMUTATIONS)]


def main():
    search = BlockedGridSearchCV(toy.Toy(), GRID, cv=2, n_partitions=16, random_state=0)
    scores = search.fit(toy.X, toy.y).block_scores()[:, 0]
    runs = pd.DataFrame(search.cv_results_["params"] * len(scores)).assign(
        partition=np.repeat(range(len(scores)), scores.shape[1]), score=scores.ravel()
    )
    calls = {
        "anova()": search.anova,
        "anova(test='permutation')": partial(
            search.anova, test="permutation", n_permutations=N_PERMUTATIONS
        ),
        "best_set()": search.best_set,
        "numpy.linalg.lstsq": partial(by_least_squares, runs),
    }
    seconds, _ = best_times(calls, 2)
    print_row("84 settings x 16 partitions", "seconds")
    for name, value in seconds.items():
        print_row(name, f"{value:.3f}")
    speed_up = seconds["numpy.linalg.lstsq"] / seconds["anova(test='permutation')"]
    print(f"{N_PERMUTATIONS:,} permutations: {speed_up:.0f}x faster than refitting")


if __name__ == "__main__":
    main()
