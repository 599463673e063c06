"""What a running search tells: printed lines, callbacks, times, its notebook table and MLflow."""

import os
import re
import subprocess
import sys
from html.parser import HTMLParser
from textwrap import dedent

import numpy as np
import pytest
from fakes import Bowl, numbered_rows
from lightgbm import LGBMRegressor
from searches import assert_same_results, each_search, make
from sklearn import config_context
from sklearn.datasets import load_diabetes
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import cross_val_score

from skhpo import Integer, read_journal

X, y = numbered_rows()
SPACE = {"a": range(8), "b": [0.0, 0.5, 1.0]}
LOCAL = os.environ | {"MLFLOW_ALLOW_FILE_STORE": "true", "MLFLOW_DISABLE_TELEMETRY": "true"}


@each_search
def test_verbose_shows_the_state_and_each_new_leader(kind, capsys):
    search = make(kind, Bowl(), SPACE, verbose=1).fit(X, y)
    lines = capsys.readouterr().out.splitlines()
    a, b = search.best_params_["a"], search.best_params_["b"]
    best = f"best score {search.best_score_:.6g}"
    assert [line for line in lines if "leader" in line][-1].endswith(
        f"{best}. New leader: a={a}, b={b}"
    )
    assert re.fullmatch(
        rf"\[0:00:\d\d\] \d+ candidates, {search.n_fits_} fits, {best}.*", lines[-1]
    )


@each_search
def test_the_callback_gets_every_row_as_it_ends_up(kind):
    seen = []
    bowl = Bowl(fails=lambda a, rows: ValueError("no") if a % 3 == 1 else None)
    with pytest.warns(FitFailedWarning):
        plain = make(kind, bowl, SPACE, n_iter=16).fit(X, y)
        # It returns a number, which must not stop the search.
        search = make(kind, bowl, SPACE, n_iter=16, callback=lambda row: seen.append(row) or 1)
        results = search.fit(X, y).cv_results_
    assert_same_results(results, plain.cv_results_)
    times = [row["elapsed_time"] for row in seen]
    assert times == sorted(times) and times[0] > 0
    last = {(repr(row["params"]), row.get("n_resources")): row for row in seen}
    assert len(last) == len(results["params"])
    assert sum(row["status"] == "failed" for row in seen) == sum(results["status"] == "failed")
    resources = results.get("n_resources", [None] * len(last))
    for index, params in enumerate(results["params"]):
        row = last[repr(params), resources[index]]
        assert row.keys() <= results.keys() and row["status"] == results["status"][index]
        assert np.isnan(row["mean_test_score"]) == (row["status"] == "failed")
        if row["status"] == "complete":
            assert row == {key: results[key][index] for key in row}


@each_search
def test_a_callback_that_returns_true_stops_the_search(kind):
    whole = make(kind, Bowl(), SPACE, n_iter=24).fit(X, y)
    seen = []
    search = make(kind, Bowl(), SPACE, n_iter=24, callback=lambda row: not seen.append(row))
    results = search.fit(X, y).cv_results_
    assert search.n_fits_ < whole.n_fits_
    assert results["status"][search.best_index_] == "complete" and len(search.predict(X)) == len(X)
    assert {repr(row["params"]) for row in seen} == set(map(repr, results["params"]))


def test_an_error_in_the_callback_loses_no_rows():
    search = make("TPESearchCV", Bowl(), SPACE, callback=lambda row: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        search.fit(X, y)
    assert len(search.cv_results_["params"]) >= 1


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        self.texts.append(data)


@each_search
def test_the_notebook_shows_the_leading_rows_as_text(kind):
    text = "<blink>a & b</blink>"
    search = make(kind, Bowl(), SPACE | {"anything": [text]})
    assert "The leading" not in search._repr_html_()
    search.fit(X, y)
    for html in search._repr_html_(), search._repr_mimebundle_()["text/html"]:
        assert "blink" not in Page(html).tags
        cells = Page(html[html.rindex("<table") :]).texts
        assert cells.count(text) == 5
        first = cells[max(i for i, cell in enumerate(cells) if cell.startswith("param_")) + 1 :]
        assert first[:3] == [str(search.best_index_), "1", f"{search.best_score_:.6g}"]
    with config_context(display="text"):
        assert not hasattr(search, "_repr_html_") and "text/html" not in search._repr_mimebundle_()


def test_mlflow_logs_one_run_with_the_winner(tmp_path):
    """In a process of its own, since autologging patches scikit-learn's classes."""
    program = """
        import mlflow
        from sklearn.datasets import load_diabetes
        from sklearn.linear_model import Ridge
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler
        from skhpo import BlockedGridSearchCV, TPESearchCV

        X, y = load_diabetes(return_X_y=True)
        mlflow.set_tracking_uri("runs")
        mlflow.sklearn.autolog(log_models=False, log_datasets=False)

        def logged(name):
            runs = mlflow.search_runs(output_format="list", order_by=["start_time"])
            for run in runs:
                mlflow.delete_run(run.info.run_id)
            return [run.data.params.get(name) for run in runs]

        BlockedGridSearchCV(Ridge(), {"alpha": [9, 0.01, 3, 1]}, cv=3).fit(X, y)
        assert logged("alpha") == ["0.01"]

        pipeline = make_pipeline(StandardScaler(), Ridge())
        with mlflow.start_run():
            TPESearchCV(pipeline, {"ridge__alpha": [1e4, 1, 1e3]}, cv=3).fit(X, y)
        assert logged("ridge__alpha") == ["1"]

        def log_candidate(row):
            with mlflow.start_run(nested=True):
                mlflow.log_params(row["params"])
                mlflow.log_metric("mean_test_score", row["mean_test_score"])

        with mlflow.start_run():
            grid = {"alpha": [9, 0.01]}
            BlockedGridSearchCV(Ridge(), grid, cv=3, callback=log_candidate).fit(X, y)
        assert logged("alpha") == ["0.01", "9", "0.01"]
    """
    command = [sys.executable, "-c", dedent(program)]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, env=LOCAL)
    assert done.returncode == 0, done.stderr


def test_a_journal_lists_a_booster_with_the_rounds_of_its_score(tmp_path):
    booster, data = LGBMRegressor(verbose=-1, n_jobs=1), load_diabetes(return_X_y=True)
    space = {"n_estimators": Integer(1, 500), "num_leaves": [4, 16]}
    make("TPESearchCV", booster, space, journal=tmp_path / "journal").fit(*data)
    rows = read_journal(tmp_path / "journal")
    for params, split, score in zip(rows["params"], rows["split"], rows["test_score"], strict=True):
        plain = cross_val_score(booster.set_params(**params), *data, cv=3)
        assert params["n_estimators"] < 200 and plain[split] == pytest.approx(score)
