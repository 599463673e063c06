"""The public data sets that the benchmarks read from `--data DIR`, as `<name>.csv.gz`."""

import argparse
from pathlib import Path

import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


def argument_parser(description):
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path, required=True, help="folder of the data sets")
    return parser


def read(folder, name):
    return pd.read_csv(Path(folder) / f"{name}.csv.gz")


def load(folder, name, n_rows=None):
    """Features and target (the last column), of all rows or of a fixed random sample."""
    frame = read(folder, name)
    if n_rows is not None:
        frame = frame.sample(n_rows, random_state=0).reset_index(drop=True)
    return frame.iloc[:, :-1], frame.iloc[:, -1]


def encoded(model):
    """A pipeline that scales numbers and one-hot encodes the rest."""
    encoder = make_column_transformer(
        (StandardScaler(), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    return Pipeline([("encode", encoder), ("model", model)])
