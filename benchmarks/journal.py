"""The journal: 100 kills and resumptions, its cost per evaluation, and growth with size."""

import sys
import tempfile
import tracemalloc
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import toy
from timing import best_times, print_row

from skhpo import BlockedGridSearchCV

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import kills
from searches import NAMES, assert_same_results

N_KILLS = 100


def kill_and_resume():
    print_row("kills", "runs", "mid-search", "different", "most lost")
    rng = np.random.default_rng(0)
    for kind in NAMES:
        whole = kills.search_for(kind).fit(kills.X, kills.y)
        counts, lost = Counter(), 0
        for _ in range(N_KILLS // len(NAMES)):
            with tempfile.TemporaryDirectory() as folder:
                moment, delay = rng.integers(whole.n_fits_ * 0.9), rng.uniform(0, 0.002)
                n_ran = kills.run_and_kill(kind, folder, moment, delay)
                resumed, n_new = kills.resume(kind, folder)
            counts["runs"] += 1
            counts["mid-search"] += n_new > 0
            lost = max(lost, n_ran + n_new - whole.n_fits_)
            try:
                assert_same_results(resumed.cv_results_, whole.cv_results_)
            except AssertionError:
                counts["different"] += 1
        print_row(kind, counts["runs"], counts["mid-search"], counts["different"], lost)


def free_search(n_candidates, journal=None):
    grid = {"a": np.linspace(0, 1, n_candidates // 10), "b": np.linspace(0, 1, 10)}
    return BlockedGridSearchCV(toy.Toy(), grid, cv=3, journal=journal).fit(toy.X, toy.y)


def with_new_journal(n_candidates):
    with tempfile.TemporaryDirectory() as folder:
        return free_search(n_candidates, Path(folder, "journal.db"))


def cost():
    print_row("free fits, 3 folds", "seconds", "with journal", "ms/evaluation", "peak MiB")
    for n_candidates in (100, 1000, 10_000):
        calls = {run: partial(run, n_candidates) for run in (free_search, with_new_journal)}
        plain, recorded = best_times(calls, 1 if n_candidates > 1000 else 3)[0].values()
        tracemalloc.start()
        with_new_journal(n_candidates)
        peak = tracemalloc.get_traced_memory()[1] / 2**20
        tracemalloc.stop()
        added = 1000 * (recorded - plain) / (3 * n_candidates)
        print_row(
            f"{n_candidates:,} candidates", *map("{:.2f}".format, (plain, recorded, added, peak))
        )


def main():
    kill_and_resume()
    cost()


if __name__ == "__main__":
    main()
