"""Wall time to an equal score: the method that `search.py` and `hyperband.py` share.

Every method gets the same number of seconds. Its curve is the best cross-validated score that it
has found so far, averaged over seeds. The targets are the best scores that any peer has after a
quarter, half and all of the time, and each is compared with the peer that reached it first. That
is the speed-up over "all peers"; the one over a single peer takes the targets from its curve alone.
"""

import warnings
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import product
from time import perf_counter

import numpy as np
import optuna
from scipy.stats import gmean
from threadpoolctl import threadpool_limits
from timing import print_row

SHARES_OF_TIME = (0.25, 0.5, 1.0)
ALL_PEERS = "all peers"


class Trace:
    """One run's clock, and the scores that it found, each with its time."""

    def __init__(self, seconds):
        self.seconds = seconds
        self.start = perf_counter()
        self.found = []
        self.test_score = np.nan

    @property
    def now(self):
        return perf_counter() - self.start

    @property
    def running(self):
        return self.now < self.seconds

    @property
    def has_time_for_another(self):
        """Whether one more whole search might end in time, at twice the pace of those before."""
        return self.now * (1 + 0.5 / max(len(self.found), 1)) < self.seconds

    def note(self, score, at=None):
        self.found.append((self.now if at is None else at, score))

    @contextmanager
    def paused(self):
        before = perf_counter()
        yield
        self.start += perf_counter() - before

    def best_by(self, moment):
        return max((score for at, score in self.found if at <= moment), default=-np.inf)


def add_options(parser, tasks, *, seeds, seconds):
    parser.add_argument("--tasks", nargs="+", choices=tasks, default=list(tasks))
    parser.add_argument("--seeds", type=int, default=seeds)
    parser.add_argument("--seconds", type=float, default=seconds, help="for each method and seed")
    return parser


def run_once(method, task, seed, seconds):
    warnings.simplefilter("ignore")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    with threadpool_limits(1):
        trace = Trace(seconds)
        method(task, seed, trace)
    return trace


@cache
def pool():
    """One for all tasks, so that only the first runs pay for late imports."""
    return ProcessPoolExecutor(2)


def measure(task, methods, n_seeds, seconds):
    """Each method's traces. Two runs go at a time, and methods take turns, so drift hits all."""
    runs = list(product(range(n_seeds), methods))
    futures = [pool().submit(run_once, methods[n], task, seed, seconds) for seed, n in runs]
    traces = {name: [] for name in methods}
    for (_, name), future in zip(runs, futures, strict=True):
        traces[name].append(future.result())
    return traces


def mean_score(traces, moment):
    return np.mean([trace.best_by(moment) for trace in traces])


def time_to(traces, target):
    moments = sorted(at for trace in traces for at, _ in trace.found if at <= trace.seconds)
    return next((at for at in moments if mean_score(traces, at) >= target), np.inf)


def speed_up(traces, name, peers, seconds):
    """The targets that these peers set, and how much sooner `name` reaches them."""
    targets = [max(mean_score(traces[p], s * seconds) for p in peers) for s in SHARES_OF_TIME]
    ratios = [
        # A target that we miss is charged twice the time allowed.
        min(time_to(traces[p], target) for p in peers)
        / min(time_to(traces[name], target), 2 * seconds)
        for target in targets
        if np.isfinite(target)
    ]
    return targets, gmean(ratios) if ratios else np.nan


def compare(title, traces, ours, seconds):
    """Print one task's table, and return the speed-ups of `ours` over all peers and over each."""
    peers = [name for name in traces if name not in ours]
    fields = {ALL_PEERS: peers} | {peer: [peer] for peer in peers}
    speed_ups = {}
    for name, (label, field) in product(ours, fields.items()):
        speed_ups[name, label] = speed_up(traces, name, field, seconds)[1]
    targets, _ = speed_up(traces, next(iter(ours)), peers, seconds)
    times = {name: [time_to(traces[name], target) for target in targets] for name in traces}
    print()
    print_row(title, *(f"to {t:.5g}" for t in targets), "final", "test", "speed-up", first=26)
    for name, runs in traces.items():
        test_score = np.mean([trace.test_score for trace in runs])
        print_row(
            name,
            *(f"{t:.1f} s" if np.isfinite(t) else "missed" for t in times[name]),
            f"{mean_score(runs, seconds):.5g}",
            "" if np.isnan(test_score) else f"{test_score:.5g}",
            f"{speed_ups[name, ALL_PEERS]:.2f}x" if name in ours else "",
            first=26,
        )
    return speed_ups


def summarise(speed_ups):
    print()
    print_row("speed-up", "mean", "by task", first=56, width=7)
    for pair in dict.fromkeys(pair for each in speed_ups for pair in each):
        ratios = [each.get(pair, np.nan) for each in speed_ups]
        cells = [f"{ratio:.2f}" for ratio in (gmean(ratios, nan_policy="omit"), *ratios)]
        print_row(" over ".join(pair), *cells, first=56, width=7)
