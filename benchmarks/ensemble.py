"""SearchEnsemble against its search's winner, and against FLAML's stack given twice the time.

Both choose among LightGBM, XGBoost, a random forest and a linear model, by 5-fold cross-validation
on one thread. They train on at most 1,500 rows, and the rest are the test rows. FLAML builds its
stack after its time budget has run out, so its real time is printed too.
"""

import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from time import perf_counter

import numpy as np
from datasets import argument_parser, encoded, load
from flaml import AutoML
from flaml.automl.model import ElasticNetEstimator
from joblib import parallel_config
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import ElasticNet, LogisticRegression
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.model_selection import train_test_split
from sklearn.pipeline import Pipeline
from threadpoolctl import threadpool_limits
from timing import print_row
from xgboost import XGBClassifier, XGBRegressor

from skhpo import GPBayesSearchCV, SearchEnsemble, default_space

IS_CLASSIFICATION = {
    "wine_white": False,
    "credit_default": True,
    "concrete": False,
    "phoneme": True,
    "adult": True,
    "insurance": False,
}
MOST_TRAINING_ROWS = 1500


class TimedSearch(GPBayesSearchCV):
    def fit(self, X, y):
        start = perf_counter()
        super().fit(X, y)
        self.seconds_ = perf_counter() - start
        return self


def make_search(classifies, n_iter, seed):
    if classifies:
        models = [LGBMClassifier(verbose=-1, n_jobs=1), XGBClassifier(n_jobs=1)]
        models += [RandomForestClassifier(), LogisticRegression(max_iter=1000)]
    else:
        models = [LGBMRegressor(verbose=-1, n_jobs=1), XGBRegressor(n_jobs=1)]
        models += [RandomForestRegressor(), ElasticNet()]
    space = [{"model": [m]} | default_space(Pipeline([("model", m)])) for m in models]
    scoring = "neg_log_loss" if classifies else "neg_mean_squared_error"
    pipeline = Pipeline([("model", models[0])])
    return TimedSearch(pipeline, space, n_iter=n_iter, scoring=scoring, random_state=seed)


def split(folder, name, seed):
    """Encoded once, so that both sides get the same numbers."""
    X, y = load(folder, name)
    y = np.unique(y, return_inverse=True)[1] if IS_CLASSIFICATION[name] else y.to_numpy(float)
    X, X_test, y, y_test = train_test_split(
        X, y, train_size=min(MOST_TRAINING_ROWS, 3 * len(y) // 4), random_state=seed
    )
    encoder = encoded("passthrough").fit(X)
    return encoder.transform(X), encoder.transform(X_test), y, y_test


class ClonableElasticNet(ElasticNetEstimator):
    """FLAML's own overwrites its seed, so `clone` refuses it, and its stack cannot be built."""

    def __init__(self, task="regression", **config):
        super().__init__(task, **config)
        self.params["random_state"] = config.get("random_state", self.params["random_state"])


def fit_flaml(X, y, classifies, seconds, seed):
    automl = AutoML()
    automl.add_learner("elastic_net", ClonableElasticNet)
    with parallel_config(backend="sequential"):  # its stack would take every core
        automl.fit(
            X,
            y,
            task="classification" if classifies else "regression",
            metric="log_loss" if classifies else "mse",
            estimator_list=["lgbm", "xgboost", "rf", "lrl2" if classifies else "elastic_net"],
            ensemble=True,
            eval_method="cv",
            n_splits=5,
            time_budget=seconds,
            n_jobs=1,
            seed=seed,
            verbose=0,
        )
    return automl


def run(arguments, name, seed):
    """The test losses of the winner, the ensemble and FLAML, their seconds, and the members."""
    warnings.simplefilter("ignore")
    threadpool_limits(1)
    classifies = IS_CLASSIFICATION[name]
    X, X_test, y, y_test = split(arguments.data, name, seed)

    def loss(model):
        if classifies:
            return log_loss(y_test, model.predict_proba(X_test))
        return mean_squared_error(y_test, model.predict(X_test))

    start = perf_counter()
    ensemble = SearchEnsemble(make_search(classifies, arguments.n_iter, seed)).fit(X, y)
    seconds = perf_counter() - start
    peer = peer_seconds = np.nan
    if not arguments.without_flaml:
        start = perf_counter()
        automl = fit_flaml(X, y, classifies, 2 * seconds, seed)
        peer_seconds = perf_counter() - start
        peer = loss(automl)
    losses = loss(ensemble.search_), loss(ensemble), peer
    return *losses, ensemble.search_.seconds_, seconds, peer_seconds, len(ensemble.weights_)


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--n-iter", type=int, default=60, help="candidates of each search")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--processes", type=int, default=2, help="runs at a time, one core each")
    parser.add_argument("--without-flaml", action="store_true")
    arguments = parser.parse_args()
    runs = [(name, seed) for name in IS_CLASSIFICATION for seed in arguments.seeds]
    show = partial(print_row, first=18, width=11)
    losses = "winner loss", "ours/winner", "ours/FLAML"
    show("data, seed", *losses, "search s", "ours/search", "FLAML/ours", "members")
    ratios = []
    with ProcessPoolExecutor(arguments.processes) as pool:
        results = pool.map(partial(run, arguments), *zip(*runs, strict=True))
        for (name, seed), result in zip(runs, results, strict=True):
            winner, ours, peer, search_time, our_time, peer_time, n_members = result
            ratios.append((ours / winner, ours / peer, our_time / search_time))
            cells = *ratios[-1][:2], search_time, ratios[-1][2], peer_time / our_time
            show(f"{name}, {seed}", f"{winner:.4g}", *(f"{c:.3f}" for c in cells), n_members)
    by_data = np.exp(np.log(ratios).reshape(len(IS_CLASSIFICATION), -1, 3).mean(axis=1))
    to_winner, to_peer, time = np.exp(np.log(by_data).mean(axis=0))
    print(f"\nBelow the winner's loss on {(by_data[:, 0] < 1).sum()} of {len(by_data)} data sets.")
    print(f"Geometric mean of the loss: {to_winner:.3f} of the winner's, {to_peer:.3f} of FLAML's.")
    print(f"Time: {time:.2f} of the search's on average, and {by_data[:, 2].max():.2f} at most.")


if __name__ == "__main__":
    main()
