"""Check a recorded search by experiment: repeat a few of its evaluations, and compare."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from math import ceil
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from skhpo._arrays import Floats
from skhpo._evaluation.jobs import Request
from skhpo._results.outcome import Outcome

Repeat = Callable[[list[Request]], list[Outcome]]

MOST_SPLITS = 5  # on which the winner is repeated
MOST_OTHERS = 8  # candidates that are repeated beside the winner
MOST_DISPUTED = 2  # evaluations that tell two recorded searches apart
MOST_OPTIONS = 5  # so few numbers may stand for options, such as the order of a model
TOLERANCE = 1e-6  # relative; another number of threads changes the last digits of a float32 sum
# A score of a learner that is not repeatable may lie this many times the range of its repeats
# from the nearest. Under normal noise, about 1 in 20,000 is still further out after six repeats.
NOISE_RANGES = 5
MOST_REPEATS = 6
N_NOISE_PROBES = 4  # evaluations that are repeated a second time to see if there is any noise


class Recorded(NamedTuple):
    request: Request
    outcome: Outcome
    candidate: Hashable  # the same for one row of the record on all its splits
    wanted: bool  # the search is asking for it now
    disputed: bool = False  # another recorded search has other scores for it


def choose_sample(recorded: list[Recorded], *, every_candidate: bool = False) -> list[Recorded]:
    """The winner on its splits, candidates unlike it on one split each, and a few in dispute."""
    groups = defaultdict(list)
    for evaluation in recorded:
        groups[evaluation.candidate].append(evaluation)
    candidates = list(groups.values())
    wanted = [each for each in candidates if any(evaluation.wanted for evaluation in each)]
    winners = {  # each metric has its own, and so has a narrower grid
        _winner(among, metric)[0].candidate: None
        for among in (candidates, wanted or candidates)
        for metric in recorded[0].outcome.test
    }
    chosen = [groups.pop(winner) for winner in winners]
    others = list(groups.values())
    if not every_candidate:
        others = _unlike(chosen, others)
    winner, *rivals = chosen
    one_each = [each[number % len(each)] for number, each in enumerate(rivals + others)]
    disputed = [each for each in recorded if each.disputed][:MOST_DISPUTED]
    return winner[:: ceil(len(winner) / MOST_SPLITS)] + one_each + disputed


def _winner(candidates: list[list[Recorded]], metric: str) -> list[Recorded]:
    """The best among those that got the most splits and the most rows."""

    def standing(candidate: list[Recorded]) -> tuple[int, int, float]:
        mean = np.mean([each.outcome.test.get(metric, np.nan) for each in candidate])
        n_rows = sum(len(each.request.split.train) for each in candidate)
        n_splits = len({each.request.job.split for each in candidate})
        return n_splits, n_rows // len(candidate), -np.inf if np.isnan(mean) else float(mean)

    return max(candidates, key=standing)


def _unlike(chosen: list[list[Recorded]], others: list[list[Recorded]]) -> list[list[Recorded]]:
    """Few of `others` that add every option, and both ends of every range, to those `chosen`."""
    traits = _traits([each[0].request.params for each in chosen + others])
    covered = set().union(*traits[: len(chosen)])
    left = dict(enumerate(traits[len(chosen) :]))
    unlike: list[list[Recorded]] = []
    while left and len(unlike) < MOST_OTHERS:
        index = max(left, key=lambda index: len(left[index] - covered))
        if left[index] <= covered:
            break
        covered |= left.pop(index)
        unlike.append(others[index])
    return unlike


def _traits(candidates: list[dict[str, Any]]) -> list[set[Hashable]]:
    """For each, its options, and which of its numbers are in the lowest or the highest fifth."""
    traits: list[set[Hashable]] = [set() for _ in candidates]
    for name in {name for params in candidates for name in params}:
        values = {index: params[name] for index, params in enumerate(candidates) if name in params}
        numbers = sorted({value for value in values.values() if isinstance(value, Real)})
        fifth = max(1, len(numbers) // 5)
        ends = dict.fromkeys(numbers[:fifth], "low") | dict.fromkeys(numbers[-fifth:], "high")
        if len(numbers) <= MOST_OPTIONS:
            ends = {number: repr(number) for number in numbers}
        for index, value in values.items():
            if not isinstance(value, Real):
                traits[index].add((name, id(value)))
            elif value in ends:
                traits[index].add((name, ends[value]))
    return traits


class Experiment:
    """Each of `sample` is repeated once at first, and more often only if some score differs."""

    def __init__(self, sample: list[Recorded], repeat: Repeat) -> None:
        self._sample, self._repeat = sample, repeat
        self._repeats: list[list[Outcome]] = [[] for _ in sample]
        self._run(range(len(sample)))

    def agrees_exactly(self) -> bool:
        return all(self._agrees(index, 0) for index in range(len(self._sample)))

    def agrees_within_noise(self) -> bool:
        """Whether the repeats differ from the record no more than they do from each other."""
        if self.agrees_exactly():
            return True
        self._run(range(len(self._sample))[:N_NOISE_PROBES])
        for index, repeats in enumerate(self._repeats):
            while not self._agrees(index, self._noise(index)):
                if len(repeats) == MOST_REPEATS:
                    return False
                self._run([index])
        return True

    def _run(self, indices: Sequence[int]) -> None:
        outcomes = self._repeat([self._sample[index].request for index in indices])
        for index, outcome in zip(indices, outcomes, strict=True):
            self._repeats[index].append(outcome)

    def _agrees(self, index: int, noise: Floats | float) -> bool:
        recorded, repeats = self._table(index)
        margin = NOISE_RANGES * noise
        close = np.isclose(repeats, recorded, rtol=TOLERANCE, atol=margin, equal_nan=True)
        return bool(close.all(axis=1).any())

    def _noise(self, index: int) -> Floats:
        """The range of the repeats, for each score.

        A score such as accuracy often ties by chance. Where it did every time, the other
        evaluations say how noisy the learner is.
        """
        own = self._range(index, index)
        if len(self._repeats[index]) < MOST_REPEATS:
            return own
        others = np.max([self._range(each, index) for each in range(len(self._sample))], axis=0)
        return np.where(own > 0, own, others)

    def _range(self, index: int, like: int) -> Floats:
        repeats = np.ma.masked_invalid(self._table(index, like)[1])
        return np.asarray(repeats.ptp(axis=0).filled(0))

    def _table(self, index: int, like: int | None = None) -> tuple[Floats, Floats]:
        """The recorded scores, and a row of the same metrics for each repeat."""
        record = self._sample[index if like is None else like].outcome
        rows = [
            [outcome.test.get(metric, np.nan) for metric in record.test]
            + [outcome.train.get(metric, np.nan) for metric in record.train]
            for outcome in (record, *self._repeats[index])
        ]
        return np.array(rows[0]), np.array(rows[1:])
