"""One fit of one learner on one table, and what it scored and cost."""

import time

import catboost
import lightgbm
import numpy as np
import xgboost
from sklearn import ensemble, linear_model, neighbors, neural_network, svm
from sklearn.impute import SimpleImputer
from sklearn.metrics import brier_score_loss, roc_auc_score, root_mean_squared_error
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

MOST_ROUNDS = 2000
CHECKPOINTS = np.unique(np.geomspace(1, MOST_ROUNDS, 60).round().astype(int))
SAMPLE_ROWS = 600


def patience(settings):
    return int(np.clip(2 / settings["learning_rate"], 15, 100))


def some_rounds(n_rounds):
    """Rounds whose trees stand for all, as reading every tree costs as much as a fit."""
    return np.linspace(0, n_rounds - 1, 7).astype(int).tolist()


def fit_lightgbm(table, settings):
    X, y, X_valid, y_valid = table.split
    kind = lightgbm.LGBMClassifier if table.classify else lightgbm.LGBMRegressor
    model = kind(n_estimators=MOST_ROUNDS, n_jobs=1, verbose=-1, subsample_freq=1, random_state=0)
    stop = lightgbm.early_stopping(patience(settings), verbose=False)
    model.set_params(**settings).fit(X, y, eval_set=[(X_valid, y_valid)], callbacks=[stop])
    (curve,) = model.evals_result_["valid_0"].values()

    def leaves():
        trees = (model.booster_.dump_model(1, i) for i in some_rounds(model.best_iteration_))
        return [tree["num_leaves"] for dump in trees for tree in dump["tree_info"]]

    return curve if table.classify else np.sqrt(curve), leaves


def fit_histogram(table, settings):
    """LightGBM, set to grow trees as scikit-learn's slower histogram boosting does."""
    names = {
        "max_leaf_nodes": "num_leaves",
        "min_samples_leaf": "min_child_samples",
        "max_features": "feature_fraction_bynode",
        "l2_regularization": "reg_lambda",
    }
    return fit_lightgbm(table, {names.get(name, name): value for name, value in settings.items()})


def fit_xgboost(table, settings):
    X, y, X_valid, y_valid = table.split
    kind = xgboost.XGBClassifier if table.classify else xgboost.XGBRegressor
    model = kind(n_estimators=MOST_ROUNDS, n_jobs=1, early_stopping_rounds=patience(settings))
    model.set_params(**settings).fit(X, y, eval_set=[(X_valid, y_valid)], verbose=False)
    (curve,) = model.evals_result_["validation_0"].values()

    def leaves():
        rounds = (model.get_booster()[i] for i in some_rounds(len(curve)))
        return [tree.count("leaf=") for trees in rounds for tree in trees.get_dump()]

    return curve, leaves


def fit_catboost(table, settings):
    X, y, X_valid, y_valid = table.split
    kind = catboost.CatBoostClassifier if table.classify else catboost.CatBoostRegressor
    model = kind(iterations=MOST_ROUNDS, thread_count=1, verbose=False, allow_writing_files=False,
                 early_stopping_rounds=patience(settings), **settings)  # fmt: skip
    (curve,) = model.fit(X, y, eval_set=(X_valid, y_valid)).evals_result_["validation"].values()
    return curve, model.get_tree_leaf_counts


BOOSTERS = {"lightgbm": fit_lightgbm, "xgboost": fit_xgboost, "histogram": fit_histogram,
            "catboost": fit_catboost}  # fmt: skip

# A classifier and a regressor for each learner that gets starts only.
TREES = {"n_estimators": 50, "random_state": 0}
OTHERS = {
    "random_forest": (ensemble.RandomForestClassifier(**TREES),
                      ensemble.RandomForestRegressor(**TREES)),
    "extra_trees": (ensemble.ExtraTreesClassifier(**TREES), ensemble.ExtraTreesRegressor(**TREES)),
    "svc": (svm.SVC(max_iter=50_000), None),
    "svr": (None, svm.SVR(max_iter=50_000)),
    "linear_kernel_svc": (svm.SVC(kernel="linear", max_iter=200_000), None),
    "linear_kernel_svr": (None, svm.SVR(kernel="linear", max_iter=200_000)),
    "linear_svc": (svm.LinearSVC(random_state=0), None),
    "linear_svr": (None, svm.LinearSVR(random_state=0)),
    "ridge": (None, linear_model.Ridge()),
    "lasso": (None, linear_model.Lasso()),
    "elastic_net": (None, linear_model.ElasticNet()),
    "logistic": (linear_model.LogisticRegression(), None),
    "neighbors": (neighbors.KNeighborsClassifier(), neighbors.KNeighborsRegressor()),
    "mlp": (neural_network.MLPClassifier(random_state=0),
            neural_network.MLPRegressor(random_state=0)),
}  # fmt: skip


def measure_booster(learner, table, settings):
    """The log loss or RMSE at the best number of rounds."""
    start = time.process_time()
    curve, leaves = BOOSTERS[learner](table, settings)
    seconds, curve = time.process_time() - start, np.asarray(curve)
    return {
        "n_rows": table.n_rows,
        "loss": float(curve.min()),
        "seconds": seconds,
        "best_rounds": int(curve.argmin()) + 1,
        "rounds": len(curve),
        "leaves": float(np.mean(leaves())),
        "curve": {int(n): float(curve[n - 1]) for n in CHECKPOINTS if n <= len(curve)},
    }


def measure_other(learner, table, settings):
    """The RMSE or Brier score on a standardised sample; 1 - AUC without probabilities."""
    X, y, X_valid, y_valid = table.split
    X, y, X_valid, y_valid = X[:SAMPLE_ROWS], y[:SAMPLE_ROWS], X_valid[:1000], y_valid[:1000]
    scaler = make_pipeline(SimpleImputer(), StandardScaler()).fit(X)
    X, X_valid = scaler.transform(X), scaler.transform(X_valid)
    model = OTHERS[learner][not table.classify].set_params(**settings)
    if "gamma" in settings:
        model.set_params(gamma=settings["gamma"] / X.shape[1])
    start = time.process_time()
    model.fit(X, y)
    if not table.classify:
        loss = root_mean_squared_error(y_valid, model.predict(X_valid))
    elif hasattr(model, "predict_proba"):
        loss = brier_score_loss(y_valid, model.predict_proba(X_valid))
    else:
        margins = model.decision_function(X_valid).reshape(len(X_valid), -1)
        is_class = y_valid[:, None] == model.classes_[-margins.shape[1] :]
        loss = 1 - roc_auc_score(is_class.squeeze(), margins.squeeze())
    return {"n_rows": len(y), "loss": float(loss), "seconds": time.process_time() - start}
