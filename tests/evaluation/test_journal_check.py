"""Where the user's own code takes part, a journal answers only after a check by experiment."""

import os
import sys
import tempfile
import warnings
from collections import Counter
from types import ModuleType

import numpy as np
import pandas as pd
import pytest
from fakes import Bowl, numbered_rows
from searches import assert_same_results, each_search, make
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from skhpo import BlockedGridSearchCV, Real, read_journal
from skhpo._evaluation.evaluator import Evaluator
from skhpo._evaluation.jobs import Request, Split
from skhpo._evaluation.journal.check import Experiment, Recorded
from skhpo._results.outcome import Job, Outcome

pytestmark = pytest.mark.filterwarnings("error:.*set aside")

X, y = numbered_rows(180)
FRAME = pd.DataFrame({"bmi": np.sin(y) + X[:, 0] / 99})
ALPHAS = {"ridge__alpha": [1, 10, 30, 100]}


@pytest.fixture
def journal(tmp_path):
    return tmp_path / "search.db"


@pytest.fixture
def notebook(monkeypatch):
    """Runs a cell, and returns the notebook's variables."""
    module = ModuleType("notebook")
    monkeypatch.setitem(sys.modules, "notebook", module)
    return lambda cell: exec(cell, vars(module)) or module


def entries(journal):
    return len(read_journal(journal)["split"])


def fit_and_count_warnings(search, X=X):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        search.fit(X, y)
    return sum("set aside" in str(warning.message) for warning in caught)


def assert_as_without_a_journal(search, X=X):
    plain = clone(search).set_params(journal=None).fit(X, y)
    assert_same_results(search.cv_results_, plain.cv_results_)


class Swayed(Bowl):
    """Its score rises where the environment variable WHERE, an expression, holds."""

    def score(self, X, y=None):
        return super().score(X, y) + eval(os.environ.get("WHERE", "0"), vars(self).copy()) / 8


@each_search
def test_a_few_repeats_include_the_winner(kind, journal, calls):
    search = make(kind, Bowl(), {"a": range(8), "b": [0.0, 0.5]}, journal=journal, refit=False)
    first, n_entries = search.fit(X, y).cv_results_, entries(journal)
    calls.clear()
    assert_same_results(search.fit(X, y).cv_results_, first)
    assert 3 <= len(calls) <= 3 + 4 and entries(journal) == n_entries
    on_all_rows = [call["params"] for call in calls if len(call["rows"]) == 120]
    assert sum(search.best_params_.items() <= params.items() for params in on_all_rows) == 3


@each_search
def test_a_change_to_the_winner_alone_sets_the_search_aside(kind, journal, monkeypatch):
    space = {"a": range(8) if kind == "BlockedGridSearchCV" else Real(0, 7)}
    search = make(kind, Swayed(), space, journal=journal).fit(X, y)
    first, n_entries = search.cv_results_, entries(journal)
    monkeypatch.setenv("WHERE", f"a == {search.best_params_['a']!r}")
    assert fit_and_count_warnings(search) == 1
    assert_as_without_a_journal(search)
    n_both = entries(journal)
    assert n_both > n_entries and set(read_journal(journal)["search"]) == {1, 2}
    assert_as_without_a_journal(search.fit(X, y))  # a third run resumes from the second
    monkeypatch.delenv("WHERE")
    assert_same_results(search.fit(X, y).cv_results_, first)  # and the first was not destroyed
    assert entries(journal) == n_both


@pytest.mark.parametrize("where", ["a == 0", "a == 7", "anything == 'q'", "anything is None"])
def test_a_change_to_one_option_or_one_end_of_a_range_is_noticed(where, journal, monkeypatch):
    grid = {"a": range(8), "anything": ["p", "q", "r", None]}
    search = BlockedGridSearchCV(Swayed(), grid, cv=2, journal=journal).fit(X, y)
    monkeypatch.setenv("WHERE", where)
    assert fit_and_count_warnings(search) == 1


def test_a_narrower_grid_has_its_own_winner_checked(journal, monkeypatch):
    search = BlockedGridSearchCV(Swayed(), {"a": range(8)}, cv=2, journal=journal).fit(X, y)
    monkeypatch.setenv("WHERE", "a == 5")
    assert fit_and_count_warnings(search.set_params(param_grid={"a": [5, 6]})) == 1


CELL = """
K = 1
def gain(a):
    return K if a == 5 else 0
def scorer(model, X, y):
    return model.score(X, y) + gain(model.a)
"""


@pytest.mark.parametrize("edit", ["K = 9", "def gain(a): return 9 * (a == 5)"])
def test_an_edit_in_a_notebook_that_affects_one_loser_is_noticed(edit, notebook, journal):
    options = {"cv": 2, "scoring": notebook(CELL).scorer, "journal": journal}
    search = BlockedGridSearchCV(Bowl(), {"a": range(8)}, **options).fit(X, y)
    notebook(edit)
    assert fit_and_count_warnings(search) <= 1 and search.best_params_ == {"a": 5}


def test_an_edit_to_a_module_that_is_imported_late_is_noticed(notebook, journal, monkeypatch):
    monkeypatch.syspath_prepend(journal.parent)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    module = journal.with_name("late_gain.py")
    module.write_text("K = 0")
    cell = CELL.replace("    return K", "    from late_gain import K\n    return K")
    options = {"cv": 2, "scoring": notebook(cell.replace("K = 1", "")).scorer, "journal": journal}
    search = BlockedGridSearchCV(Bowl(), {"a": range(8)}, **options).fit(X, y)
    module.write_text("K = 99")
    del sys.modules["late_gain"]
    assert fit_and_count_warnings(search) == 1 and search.best_params_ == {"a": 5}


def test_the_evaluator_counts_the_repeats_among_its_fits(journal, calls, monkeypatch):
    search = BlockedGridSearchCV(Bowl(), {"a": range(8)}, journal=journal, refit=False).fit(X, y)
    calls.clear()
    run, evaluators = Evaluator.run, []
    monkeypatch.setattr(Evaluator, "run", lambda *given: evaluators.append(given[0]) or run(*given))
    search.fit(X, y)
    assert evaluators[0].n_fits == len(calls) == 5 + 2  # the winner, and both ends


def test_a_changed_variable_that_decides_no_score_loses_no_entry(notebook, journal):
    options = {"cv": 3, "scoring": notebook(CELL).scorer, "journal": journal}
    search = BlockedGridSearchCV(Bowl(), {"a": range(5)}, **options).fit(X, y)
    notebook("K = 9")
    assert search.fit(X, y).best_params_ == {"a": 3} and entries(journal) == 15


@pytest.mark.parametrize(
    ("cell", "edit"),
    [
        ("K = 1; f = lambda X: X.eval('bmi=bmi*@K')", "K = 2"),
        ("f = lambda X: getattr(own, 'sca' + 'le')(X)", "own.scale = lambda X: X * 2"),
        ("own.K = 1; g = lambda X, c: X * c.K; f = lambda X: g(X, own)", "own.K = 2"),
        ("f = lambda X: X * X.attrs['K']", "data.attrs['K'] = 2"),
        ("path.write_text('1'); f = lambda X: X * int(path.read_text())", "path.write_text('2')"),
    ],
)
def test_no_score_is_stale(cell, edit, notebook, journal, tmp_path):
    variables = notebook("import types; own = types.ModuleType('own'); own.scale = lambda X: X")
    variables.path, variables.data = tmp_path / "factor", FRAME.copy()
    variables.data.attrs["K"] = 1
    pipeline = make_pipeline(FunctionTransformer(notebook(cell).f), Ridge())
    search = BlockedGridSearchCV(pipeline, ALPHAS, cv=2, journal=journal).fit(variables.data, y)
    before = search.best_score_
    assert fit_and_count_warnings(search, notebook(edit).data) <= 1
    assert search.best_score_ != before
    assert (
        search.best_score_
        == GridSearchCV(pipeline, ALPHAS, cv=2).fit(variables.data, y).best_score_
    )


@pytest.mark.parametrize(
    "cell",
    [
        "from scipy.stats import norm; f = norm.cdf",
        "rng = np.random.default_rng(0); f = lambda X: X + rng.normal(size=X.shape)",
        "f = functools.singledispatch(lambda X: X); f.register(list, lambda X: X)",
        "f = lambda X: print(len(X), file=log) or X",
        "scratch = threading.local(); f = lambda X, _=scratch: X",
        "n = 0\ndef f(X):\n global n; n += 1; return X",
        "f = (lambda seen: lambda X: seen.append(1) or X)([])",
    ],
)
def test_no_code_is_refused_and_all_of_it_resumes(cell, notebook, journal, tmp_path):
    variables = notebook("import functools, threading, numpy as np")
    with open(tmp_path / "log", "w") as variables.log:
        pipeline = make_pipeline(FunctionTransformer(notebook(cell).f), Ridge())
        search = BlockedGridSearchCV(pipeline, ALPHAS, cv=2, journal=journal)
        first = search.fit(FRAME, y).cv_results_
        assert_same_results(search.fit(FRAME, y).cv_results_, first)
    assert entries(journal) == 8


def test_a_pipeline_resumes_with_another_cache_folder(journal, tmp_path):
    for n_fits in (8, 0):
        pipeline = make_pipeline(StandardScaler(), Ridge(), memory=tempfile.mkdtemp(dir=tmp_path))
        search = BlockedGridSearchCV(pipeline, ALPHAS, cv=2, journal=journal)
        assert search.fit(X, y).n_fits_ == n_fits


def test_choices_that_differ_only_in_a_variable_keep_their_own_scores(journal):
    def scaling(factors):
        return lambda X: X * factors[0]

    grid = {"functiontransformer__func": [scaling([0.01]), scaling([1])]}
    pipeline = make_pipeline(FunctionTransformer(), Ridge())
    search = BlockedGridSearchCV(pipeline, grid, cv=2, journal=journal).fit(FRAME, y)
    assert_as_without_a_journal(search.fit(FRAME, y), FRAME)
    grid["functiontransformer__func"].reverse()
    fit_and_count_warnings(search, FRAME)
    assert_as_without_a_journal(search, FRAME)


def test_what_another_search_adds_meanwhile_is_not_trusted(journal, monkeypatch):
    """Two processes with other environments may run the same search on one file."""
    search = make("TPESearchCV", Swayed(), {"a": range(8)}, journal=journal)
    fit, others = Bowl.fit, [clone(search)]

    def run_another_search_first(*arguments):
        if others:
            with monkeypatch.context() as patch:
                patch.setenv("WHERE", "1")
                others.pop().fit(X, y)
        return fit(*arguments)

    monkeypatch.setattr(Bowl, "fit", run_another_search_first)
    assert_as_without_a_journal(search.fit(X, y))
    assert_as_without_a_journal(search.fit(X, y))
    assert len(Counter(read_journal(journal)["search"])) == 2


def test_the_check_runs_in_workers_too(journal):
    search = BlockedGridSearchCV(Bowl(), {"a": range(5)}, cv=2, journal=journal).fit(X, y)
    assert search.set_params(n_jobs=2).fit(X, y).best_params_ == {"a": 3}
    assert entries(journal) == 10


@pytest.mark.parametrize(
    ("draw", "shift", "least", "most"),
    [
        (lambda rng: rng.normal(), 0, 0.995, 1),
        (lambda rng: rng.binomial(50, 0.97), 0, 0.99, 1),  # an accuracy, which often ties
        (lambda rng: rng.normal(), 30, 0, 0.005),
        (lambda rng: 1, 1e-5, 0, 0),
    ],
)
def test_noise_is_told_from_change(draw, shift, least, most):
    rng, request = np.random.default_rng(0), Request(Job(0, 0), {}, Split(None, None, 0))

    def passes():
        sample = [Recorded(request, Outcome({"": draw(rng) + shift}), 0, True) for _ in range(4)]
        experiment = Experiment(sample, lambda asked: [Outcome({"": draw(rng)}) for _ in asked])
        return experiment.agrees_within_noise()

    assert least <= np.mean([passes() for _ in range(200)]) <= most
