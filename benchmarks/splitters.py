"""Time the purged splitters against sorting a panel's times, and against TimeSeriesSplit.

Each figure is the best of several runs that draw every split.
"""

import argparse
from collections import deque
from functools import partial
from timeit import repeat

import numpy as np
import pandas as pd
from sklearn.model_selection import TimeSeriesSplit

from skhpo import PurgedKFold, PurgedTimeSeriesSplit

N_DAYS = 2500


def seconds(function, number=1):
    return min(repeat(function, number=number, repeat=3)) / number


def draw(cv, X):
    deque(cv.split(X), maxlen=0)


def panels(n_rows):
    days = pd.bdate_range("2010-01-01", periods=N_DAYS).to_numpy()
    by_unit = np.tile(days, n_rows // N_DAYS)
    yield "by unit", by_unit
    yield "shuffled", np.random.default_rng(0).permutation(by_unit)
    yield "by time", np.repeat(days, n_rows // N_DAYS)


def time_panels(n_rows):
    splitters = {
        "forward, 22 times": PurgedTimeSeriesSplit(horizon=22),
        "forward, 1 month": PurgedTimeSeriesSplit(horizon=pd.DateOffset(months=1)),
        "K-fold, 22 times": PurgedKFold(horizon=22),
    }
    print(f"{n_rows:,} panel rows on {N_DAYS} days: seconds (and times as long as np.sort)")
    for order, times in panels(n_rows):
        X = pd.DataFrame(index=pd.DatetimeIndex(times))
        sort = seconds(partial(np.sort, times))
        print(f"  rows {order}: np.sort {sort:.3f}")
        for name, cv in splitters.items():
            took = seconds(partial(draw, cv, X))
            print(f"    {name:20}{took:.3f} ({took / sort:.2f}x)")


def time_plain_rows(n_rows):
    print("Plain rows: microseconds")
    for size in (100, 10_000, n_rows):
        X, number = np.empty((size, 1)), max(1, 10**7 // (size + 10_000))
        ours, theirs = (
            1e6 * seconds(partial(draw, cv, X), number)
            for cv in (PurgedTimeSeriesSplit(horizon=2), TimeSeriesSplit(gap=2))
        )
        print(f"  {size:>10,} rows: PurgedTimeSeriesSplit {ours:.0f}, TimeSeriesSplit {theirs:.0f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    n_rows = parser.parse_args().rows
    time_panels(n_rows)
    time_plain_rows(n_rows)


if __name__ == "__main__":
    main()
