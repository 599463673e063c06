"""Whatever can change a score changes the fingerprint; a rerun does not."""

import os
import subprocess
import sys
import threading
from pathlib import Path
from types import ModuleType

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse, stats
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from skhpo import PurgedKFold
from skhpo._evaluation.journal.fingerprint import Fingerprint

SOURCE = """
import logging
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.metrics import make_scorer
from sklearn.utils.metaestimators import available_if
import own_tools

SCALE = 101
SETTINGS = {"shift": 102, "calls": 0}
FITS, COUNTS, N_CALLS = [], {"fit": 0}, 0
log = logging.getLogger("own")

@dataclass(frozen=True)
class Config:
    depth: int = 103

@lru_cache
def cached():
    return 104

def helper(x, power=105):
    return x * SCALE + SETTINGS["shift"] + cached() + own_tools.tool() + Config().depth

def closing_over(value):
    return lambda: value

class Parent(BaseEstimator):
    limit = 106
    n_fits = 0
    def predict(self, X):
        return [helper(x) + self.limit + 107 for x in X if x in {"a", "b", "c"}]

class Own(TransformerMixin, Parent):
    '''Words.'''
    def __init__(self, function=None):
        self.function = function
    def fit(self, X, y):
        global N_CALLS
        N_CALLS += 1
        COUNTS["fit"] += 1
        SETTINGS["calls"] += 0
        type(self).n_fits += 0
        FITS.append(len(X))
        log.info("fitting")
        return getattr(own_tools, "la" + "te")(self)
    def transform(self, X):
        return np.exp(X) + 108
    @available_if(lambda self: True)
    def score(self, X, y):
        return 109
    @property
    def a(self):
        return 110
    @staticmethod
    def b():
        return 111
    @cached_property
    def c(self):
        return 112

def metric(y, predicted, weight):
    return 113

value = Own(closing_over(114)), make_scorer(partial(metric, weight=115))
"""
MODULES = {
    "own_tools": "def tool():\n    return 116\ndef late(model):\n    return model or 117",
    "own": SOURCE,
}


def fingerprint(value):
    return Fingerprint.of(value).digest


@pytest.fixture(params=["files", "notebook"])
def load(request, monkeypatch, tmp_path):
    def load(old="", new=""):
        for name, source in MODULES.items():
            module = ModuleType(name)
            monkeypatch.setitem(sys.modules, name, module)
            if request.param == "files":
                module.__file__ = str(tmp_path / f"{name}.py")
                Path(module.__file__).write_text(source.replace(old, new))
            exec(source.replace(old, new), vars(module))
        return module.value

    load.has_files = request.param == "files"
    return load


@pytest.mark.parametrize("constant", range(101, 118))
def test_an_edit_is_noticed(load, constant):
    def seen(value):
        whole = Fingerprint.of(value)
        variables = {name: fingerprint(each) for name, each in whole.variables.items()}
        return whole.digest if load.has_files else (whole.digest, variables)

    assert seen(load()) == seen(load()) != seen(load(str(constant), "999"))


def test_comments_and_layout_do_not_count(load):
    assert fingerprint(load()) == fingerprint(load("SCALE = ", "# note\n\nSCALE  = "))


def test_logs_and_counters_do_not_count(load):
    value = load()
    before = fingerprint(value)
    value[0].fit([1], [1])
    assert sys.modules["own"].FITS == [1] and fingerprint(value) == before


def test_only_the_users_own_code_needs_a_check(load):
    installed = (
        make_pipeline(FunctionTransformer(stats.norm.cdf), Ridge()),
        np.log,
        PurgedKFold(horizon=0),
    )
    assert not Fingerprint.of((installed, different_data())).needs_check
    for own in (*load(), {load()[0].function}, threading.local()):
        assert Fingerprint.of(own).needs_check


def test_another_process_agrees(tmp_path):
    for name, source in MODULES.items():
        Path(tmp_path, f"{name}.py").write_text(source)
    script = (
        "import own, scipy.stats; from skhpo._evaluation.journal.fingerprint import Fingerprint;"
        "print(Fingerprint.of((own.value, {'x', 'y', 'z'}, scipy.stats.norm.cdf)).digest.hex())"
    )
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", script], cwd=tmp_path, env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "12"
    )
    assert first == second and len(first) > 64


def different_data():
    frame = pd.DataFrame({"a": [1.0, 2.0], "b": ["x", "y"]})
    days = pd.date_range("2020-01-01", periods=2)
    return [
        *(np.array([1, 2], dtype=dtype) for dtype in (int, float, np.int32, object, str)),
        np.array([[1, 2]]),
        np.array([1, "2"], dtype=object),
        ["ab", "c"],
        ["a", "bc"],
        [1, 2],
        [1.0, 2],
        sparse.csr_matrix([[1, 0]]),
        sparse.csr_matrix([[0, 1]]),
        sparse.csc_matrix([[0, 1]]),
        frame,
        frame[["b", "a"]],
        frame.rename(columns={"a": "c"}),
        frame.assign(b=["x", "z"]),
        frame.assign(b=["x", None]),
        frame.assign(b=pd.Categorical(["x", "y"])),
        frame.assign(b=pd.Categorical(["x", "y"], categories=["y", "x"])),
        frame.assign(a=pd.array([1, None], dtype="Int64")),
        frame.assign(a=pd.array([1, 0], dtype="Int64")),
        frame.set_index(days),
        frame.set_index(days.tz_localize("UTC")),
        frame.set_index(days.to_period("D")),
        frame.set_index([days, "b"]),
        frame.a,
        pl.from_pandas(frame),
        pl.from_pandas(frame.assign(a=[1.0, None])),
        pl.from_pandas(frame.assign(b=["x", "z"])),
        *(with_attrs(frame, scale) for scale in (1, 2)),
        *(pl.Series([n]).cast(kind) for n in (1, 2) for kind in (pl.Datetime("ns"), pl.Time)),
        *(pl.Series([[n]]).cast(pl.List(pl.Duration("ns"))) for n in (1, 2)),
        *(
            pd.Series([2**53 + n, None], dtype=t)
            for n in (0, 1)
            for t in ("int64[pyarrow]", "Int64")
        ),
        *(pd.Series([[n]], dtype=pd.ArrowDtype(pa.list_(pa.int8()))) for n in (1, 2)),
        *(pa.table({"a": [2**53 + n, None]}) for n in (0, 1)),
        *(pa.array([text]).dictionary_encode() for text in "xy"),
        *(pa.table({"a": [1, 2]}).slice(start, 1) for start in (0, 1)),
    ]


def with_attrs(frame, scale):
    frame = frame.copy()
    frame.attrs["scale"] = scale
    return frame


def test_data_is_known_by_its_content():
    first, second = ([fingerprint(data) for data in different_data()] for _ in range(2))
    assert first == second and len(set(first)) == len(first)


def test_memory_layout_and_mapping_do_not_count(tmp_path):
    rows = np.arange(12.0).reshape(3, 4)
    np.save(tmp_path / "rows.npy", rows)
    forms = rows, np.asfortranarray(rows), np.load(tmp_path / "rows.npy", mmap_mode="r")
    assert len({fingerprint(form) for form in forms}) == 1
    assert fingerprint(pa.chunked_array([[1], [2, 3]])) == fingerprint(
        pa.chunked_array([[1, 2, 3]])
    )
