"""A task under way: who waits for it, and who is to blame if it ends without a result."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import inf
from typing import Protocol

from skhpo._evaluation.fitting import Report
from skhpo._evaluation.sharing.planning import Fit
from skhpo._evaluation.workers.calls import TimedOut, WorkerLost
from skhpo._evaluation.workers.tasks import Exited, Task
from skhpo._results.outcome import Job, Outcome


class Client(Protocol):
    """Whoever planned a fit."""

    def tickets(self, fit: Fit) -> Iterable[object]: ...

    def wants(self, fit: Fit) -> bool:
        """Whether the search waits for it. That may change while it runs."""

    def deliver(self, fit: Fit, report: Report) -> None: ...

    def give_back(self, fit: Fit) -> None:
        """The fit was stopped to make room, and may be planned again."""

    def give_up(self, job: Job, outcome: Outcome) -> None:
        """Fail the other jobs of this one's row too, rather than wait as long for each."""


@dataclass(eq=False)
class Errand:
    """A task under way."""

    task: Task
    client: Client
    alone: bool  # no other task could be to blame for a crash
    recalled_at: float = inf

    @property
    def wanted(self) -> bool:
        return any(map(self.client.wants, self.task.fits))

    @property
    def tickets(self) -> list[object]:
        fits = [] if self.task.prepare_depth else self.task.fits
        return [ticket for fit in fits for ticket in self.client.tickets(fit)]

    def blame(self, error: BaseException) -> Exception | None:
        """The failure of the task's first job; None if `error` may be another job's doing."""
        fits = self.task.fits
        is_single = len(fits) == len(fits[0].members) == 1
        job, params, _ = fits[0].members[0]
        subject = f"{params} on split {job.split}"
        match error:
            # Of one model in several sizes, the largest is to blame.
            case TimedOut() if is_single or fits[0].growth:
                return TimeoutError(f"The fit of {subject} timed out.\n{error}")
            case Exited() if is_single:
                return RuntimeError(f"The fit of {subject} exited.\n{error}")
            case WorkerLost() if self.alone:
                message = f"The worker process died while it ran {subject}, alone.\n{error}"
                return RuntimeError(message)
        return None
