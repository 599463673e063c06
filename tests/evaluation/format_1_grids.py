"""The grids in `journal_format_1_grids.sql`, which skhpo at commit 6980539 recorded.

Keys depend on the versions of libraries. To add the entries for other versions, run this file with
that commit's skhpo on the path, and append what it prints.
"""

import sqlite3
import sys
import tempfile
import warnings
from zlib import crc32

import lightgbm
import numpy as np
import pandas as pd
import scipy
import sklearn
from scipy import sparse
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from skhpo import BlockedGridSearchCV

VERSIONS = "-- Recorded with " + ", ".join(
    [f"Python {sys.version_info.major}.{sys.version_info.minor}"]
    + [f"{each.__name__} {each.__version__}" for each in (np, scipy, sklearn, pd, lightgbm)]
)
X = np.arange(120.0).reshape(40, 3) ** 2 % 17
y = X[:, 0] + np.arange(40) % 5
FRAME = pd.DataFrame(X, columns=list("abc")).astype({"c": "Int64"})
BOOSTER = {"n_estimators": 2, "min_child_samples": 2, "colsample_bytree": 0.5, "verbose": -1}
CLIP = make_pipeline(FunctionTransformer(np.clip), Ridge())


def grid(estimator, space, X=X, fit_params=None, **options):
    def fit(journal):
        search = BlockedGridSearchCV(estimator, space, cv=2, random_state=0, **options)
        return search.set_params(journal=journal).fit(X, y, **fit_params or {})

    return fit


STILL_RIGHT = {
    "array": grid(Ridge(), {"alpha": np.logspace(0, 1, 2)}, return_train_score=True),
    "sparse": grid(Ridge(), {"alpha": [1]}, sparse.csr_matrix(X)),
    "frame": grid(make_pipeline(StandardScaler(), Ridge()), {"ridge__alpha": [1.0]}, FRAME),
    "scorers": grid(Ridge(), {"alpha": [1]}, scoring=["r2", "neg_max_error"], refit="r2"),
    "weights": grid(Ridge(), {"alpha": [1]}, fit_params={"sample_weight": y + 1}, scoring="r2"),
    "forest": grid(RandomForestRegressor(), {"n_estimators": [1, 2]}),
    "seeded booster": grid(lightgbm.LGBMRegressor(**BOOSTER, random_state=1), {"max_depth": [2]}),
}
NO_LONGER_RIGHT = {
    "unseeded booster": grid(lightgbm.LGBMRegressor(**BOOSTER), {"max_depth": [2]}),
    "float64 beside float": grid(Ridge(), {"alpha": [np.float64(0.1), 0.1]}, X.astype("f4")),
    "order of keys": grid(
        CLIP, {"functiontransformer__kw_args": [{"a_min": 1, "a_max": 9}, {"a_max": 9, "a_min": 1}]}
    ),
    "failure": grid(Ridge(), {"alpha": [-1, 2]}),
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        for fit in (STILL_RIGHT | NO_LONGER_RIGHT).values():
            fit(f"{folder}/journal.db")
        print(VERSIONS)
        for key, outcome, checksum in sqlite3.connect(f"{folder}/journal.db").execute(
            "SELECT * FROM evaluations"
        ):
            if "Traceback" in outcome:  # it names this machine's folders
                outcome = outcome[: outcome.index("Traceback")] + 'InvalidParameterError"}'
                checksum = crc32(f"{key}{outcome}".encode())
            print(f"INSERT OR IGNORE INTO evaluations VALUES ('{key}', '{outcome}', {checksum});")
