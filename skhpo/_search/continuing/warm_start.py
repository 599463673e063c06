"""Find the rows that a search continues, and make sure that their scores still hold."""

from dataclasses import replace
from typing import Any

import numpy as np

from skhpo._evaluation.evaluator import Evaluator
from skhpo._evaluation.jobs import Problem
from skhpo._evaluation.journal.check import Experiment, Recorded, choose_sample
from skhpo._evaluation.journal.fingerprint import Fingerprint
from skhpo._evaluation.journal.keys import problem_parts
from skhpo._evaluation.journal.store import Journal
from skhpo._evaluation.sharing.planning import Planner
from skhpo._evaluation.workers.pool import open_workers
from skhpo._results.record import Record
from skhpo._search.continuing.carry_over import carry_over
from skhpo._search.continuing.history import History
from skhpo._search.planning.initial_params import as_dicts, own_values
from skhpo._search.planning.plan import Plan
from skhpo._search.planning.splits import Inputs
from skhpo._search.predicting.rerun import Setup
from skhpo._search.running.autologging import without_autologging
from skhpo._space.layout import without_links
from skhpo._space.locating import locate

AFRESH = "Set warm_start=False to start afresh."


class WarmStartMixin:
    """Continues the search's own last `fit` or, if it has none, the latest in its journal."""

    def _has_rows_to_keep(self: Any) -> bool:
        # Where nothing worked, the user is likely to have mended the data or the estimator since.
        return bool(self.warm_start and hasattr(self, "_record") and not self._record.failed.all())

    def _revise(self: Any, problem: Problem, inputs: Inputs) -> Inputs:
        return _as_last_time(self, problem, inputs) if self._has_rows_to_keep() else inputs

    def _carry_on(
        self: Any, problem: Problem, inputs: Inputs, plan: Plan, journal: Journal | None
    ) -> None:
        setup, planner = Setup(problem, inputs, plan), Planner(problem, None, many_rounds=False)
        history = plan.history = _open_history(self, journal, problem, setup) if journal else None
        if self._has_rows_to_keep():
            carry_over(self, self._record, plan, planner)
        elif self.warm_start and history and (earlier := _load_rows(self, history, plan)):
            carry_over(self, earlier, plan, planner)
            _check_scores(self, plan, planner, inputs.X)
        if history:
            history.begin(plan.record)
        self._setup, self._problem = setup, _without_data(problem)


def _without_data(problem: Problem) -> Problem:
    return replace(problem, y=None, fit_params={}, score_params={}, score_train=False)


def _settings(problem: Problem) -> Fingerprint:
    """Of all that decides a score, apart from the data, the splits and the candidate."""
    return Fingerprint.of(problem_parts(_without_data(problem), None))


def _as_last_time(search: Any, problem: Problem, inputs: Inputs) -> Inputs:
    """The inputs with the seeds and splits of the search's last `fit`, if the rest is the same."""
    setup: Setup = search._setup
    if fault := setup.difference(problem, inputs):
        raise ValueError(f"warm_start=True needs the same data. {fault}. {AFRESH}")
    if _settings(problem).digest != _settings(search._problem).digest:
        raise ValueError(
            "warm_start=True keeps the scores of the last fit, but the estimator or the scoring "
            f"has changed since. To vary another parameter, add it to the space. {AFRESH}"
        )
    seeds = {name: seed for name, seed in vars(setup.inputs).items() if name.endswith("_seed")}
    inputs = replace(inputs, **seeds)
    if not (splits := setup.same_splits(inputs)):
        raise ValueError(
            f"warm_start=True keeps the splits of the last fit, but cv has changed since. {AFRESH}"
        )
    return replace(inputs, kept_splits=splits)


def _open_history(search: Any, journal: Journal, problem: Problem, setup: Setup) -> History:
    data = [sorted(setup.digests.items()), setup.checksum]
    options = "param_distributions", "constraint", "initial_params", "n_iter"
    course = [type(search).__name__, *(getattr(search, name) for name in options)]
    fingerprints = _settings(problem), Fingerprint.of(data), Fingerprint.of(course)
    return History(journal, *(each.digest.hex() for each in fingerprints))


def _load_rows(search: Any, history: History, plan: Plan) -> Record | None:
    space, own = search._space, own_values(search.estimator)
    choices = [choice for dimension in space.dimensions for choice in dimension.choices or ()]
    given = [value for each in as_dicts(search.initial_params) for value in each.values()]
    listed = [*without_links(choices), *given, *map(own({}).values.get, space.names)]
    return history.load(plan.record, listed, lambda some: locate(space, some, own).params.values())


def _check_scores(search: Any, plan: Plan, planner: Planner, X: Any) -> None:
    """Repeat a few of the rows from a journal, if the user's own code may score otherwise now."""
    record = plan.record
    usable = ~record.failed & ~record.barred
    values = [list(record.rows[row].params.values()) for row in np.flatnonzero(usable)]
    if not values or not (
        _settings(planner.problem).needs_check or Fingerprint.of(values).needs_check
    ):
        return
    recorded = []
    for job, outcome in record.outcomes.items():
        if usable[job.row]:
            request = plan.request(job)
            plain = replace(request, params=planner.without_early_stopping(request.params))
            recorded.append(Recorded(plain, replace(outcome, train={}), job.row, wanted=True))
    options = search.n_jobs, search.pre_dispatch, search.fit_timeout
    with without_autologging(), open_workers(*options) as workers:
        evaluator = Evaluator(planner, X, workers, None, ())
        agrees = Experiment(choose_sample(recorded), evaluator.repeat).agrees_within_noise()
    plan.n_checks = evaluator.n_fits
    if not agrees:
        raise ValueError(
            "warm_start=True keeps the scores in the journal, but repeating some of them gave "
            "others. Something that your code reads has changed, such as a variable or a file. "
            f"{AFRESH}"
        )
