"""Judge the starts and the priors on each table in turn, when learned on the other tables."""

import argparse
from pathlib import Path

import numpy as np
from designs import GRIDS, PROBES
from portfolio import choose_starts
from results import Results
from scipy.stats import spearmanr
from surfaces import Surfaces

from skhpo._learners.priors.surface import Surface

N_SEEN = 6  # random settings from which a table's factors are estimated


def leave_one_out(results):
    for table in range(len(results)):
        yield table, results.on_tables(np.arange(len(results)) != table)


def trace(results, chosen):
    """The mean regret and time after each start. `chosen` has a row of settings for each table."""
    regret, cost = (np.take_along_axis(v, chosen, 1) for v in (results.regret, results.cost))
    return np.array([np.minimum.accumulate(regret, 1).mean(0), cost.cumsum(1).mean(0)])


def random_trace(results, n_starts, rng):
    first = np.tile(np.flatnonzero(results.first), (len(results), 1))
    draws = [trace(results, rng.permuted(first, axis=1)[:, :n_starts]) for _ in range(200)]
    return np.mean(draws, axis=0)


def show(label, figures):
    print(f"  {label:<10}", *(f"{regret:5.2f} ({cost:4.1f})" for regret, cost in figures.T))


def judge_prior(surfaces, held_out, rng):
    """Rank correlations and errors over the first design, on one table."""
    first = held_out.first
    points = surfaces.points_of(held_out.settings, held_out)[0, first]
    coefficients, residual = surfaces.factors()
    columns = Surface(coefficients, list(surfaces.ranges))(points)
    regret, mean = held_out.regret[0, first], columns[:, 0]
    covariance = 1 + columns[:, 1:] @ columns[:, 1:].T + residual**2 * np.eye(len(mean))
    informed = []
    for _ in range(20):
        seen, unseen = np.split(rng.permutation(len(mean)), [N_SEEN])
        weights = np.linalg.solve(covariance[np.ix_(seen, seen)], (regret - mean)[seen])
        predicted = mean[unseen] + covariance[np.ix_(unseen, seen)] @ weights
        informed.append(spearmanr(predicted, regret[unseen]).statistic)
    truths = {
        "log_rounds": np.log(held_out["best_rounds"]),
        "log_cost": np.log(held_out["seconds"] / held_out["rounds"]),
    }
    rounds, cost = (
        truth[0, first] - Surface(surfaces.expected(name), list(surfaces.ranges))(points)
        for name, truth in truths.items()
    )
    correlation = spearmanr(mean, regret).statistic
    return correlation, np.mean(informed), rounds.mean() ** 2, rounds.var(), cost.var()


def validate_prior(results, rng):
    figures = [
        judge_prior(Surfaces(others), results.on_tables([table]), rng)
        for table, others in leave_one_out(results)
    ]
    mean, least = np.mean(figures, axis=0), np.min(figures, axis=0)
    print(f"  rank correlation {mean[0]:.3f} (least {least[0]:.2f}), {mean[1]:.3f} after {N_SEEN}")
    print("  error of log rounds: level {:.2f}, shape {:.2f}; of log cost: {:.2f}".format(
        *np.sqrt(mean[2:])))  # fmt: skip


def validate_starts(results, rng):
    n_starts = len(choose_starts(results))
    chosen = [np.resize(choose_starts(others), n_starts) for _, others in leave_one_out(results)]
    show("learned", trace(results, np.array(chosen)))
    show("random", random_trace(results, n_starts, rng))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--learners", nargs="+", default=[*PROBES, *GRIDS])
    parser.add_argument("--probes", action="store_true", help="only the boosters' starts")
    options = parser.parse_args()
    print("Mean regret (and time so far, in median fits) after 1, 2, 3... starts")
    for learner in PROBES if options.probes else options.learners:
        rng, is_booster = np.random.default_rng(0), learner in PROBES
        results = Results.load(options.data / "probes" if is_booster else options.data, learner)
        print(f"{learner}: {len(results.settings)} settings on {len(results)} tables")
        validate_starts(results, rng)
        if is_booster and not options.probes:
            validate_prior(Results.load(options.data, learner), np.random.default_rng(0))


if __name__ == "__main__":
    main()
