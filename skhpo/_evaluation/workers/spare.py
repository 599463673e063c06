"""Which guesses idle workers get, and whether they are worth running at all."""

from collections.abc import Callable, Iterator
from time import monotonic

from skhpo._evaluation.sharing.planning import Fit
from skhpo._evaluation.workers.calls import Workers
from skhpo._evaluation.workers.errands import Client
from skhpo._evaluation.workers.tasks import TaskResult

Guess = Callable[[], Iterator[tuple[Fit, Client]]]  # fits to run ahead, the likeliest first

QUICK_SECONDS = 0.02  # fits that are quicker than a guess and a round trip are not run ahead
# With more workers than cores, guesses may fill this share of the cores. Below one, so that the
# measured demand for cores, which falls as fits compete, cannot justify ever more of them.
SPARE_SHARE = 0.75
LISTING_SHARE = 0.1  # of its time, the searching thread spends at most this share listing guesses


class SpareWork:
    """Hands out guesses while they take no core from a wanted fit.

    Attributes
    ----------
    has_crashed : bool
        A crash may be for lack of memory, and another would cost the wanted fits too.
    """

    def __init__(self, workers: Workers) -> None:
        self._workers = workers
        self.has_crashed = False
        self._n_fits, self._seconds, self._cpu_seconds = 0, 0.0, 0.0
        self._guess: Guess | None = None
        self._listed: Iterator[tuple[Fit, Client]] = iter(())
        self._is_outdated, self._due = False, 0.0

    def follow(self, guess: Guess | None) -> None:
        """A round begins, with these guesses."""
        self._guess, self._listed, self._is_outdated = guess, iter(()), True
        # Before any fit has been timed, wait to see whether they are slow enough.
        self._due = monotonic() + (0 if self._n_fits else QUICK_SECONDS)

    def note(self, result: TaskResult) -> None:
        self._is_outdated = True
        if result.reports:
            self._n_fits += len(result.reports)
            self._seconds += result.seconds
            self._cpu_seconds += result.cpu_seconds

    def take(self, n_running: int) -> tuple[Fit, Client] | None:
        """The likeliest guess, if one should join the tasks that run."""
        if not self._guess or n_running >= self._n_usable():
            return None
        if not self._is_outdated or (start := monotonic()) < self._due:
            return next(self._listed, None)
        self._listed, self._is_outdated = self._guess(), False
        first = next(self._listed, None)
        self._due = start + (monotonic() - start) / LISTING_SHARE
        return first

    def _n_usable(self) -> float:
        workers = self._workers
        if self.has_crashed or self._seconds < QUICK_SECONDS * self._n_fits:
            return 0
        tasks_per_core = SPARE_SHARE * self._seconds / max(self._cpu_seconds, 1e-9)
        return min(workers.n_at_once, workers.n_cores * max(tasks_per_core, 1))
