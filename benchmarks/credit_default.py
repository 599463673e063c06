"""Tune gradient boosting on the Taiwan credit-card data (Yeh and Lien, 2009), in 15 trials."""

from time import perf_counter

import numpy as np
from datasets import argument_parser, load
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.model_selection import PredefinedSplit, cross_val_score, train_test_split
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from timing import print_row

from skhpo import GPBayesSearchCV, Integer, Real

N_TRIALS = 15
SPACE = {
    "model__learning_rate": Real(0.01, 0.2, log=True),
    "model__min_samples_leaf": Integer(10, 400, log=True),
}
REFERENCE = {"model__learning_rate": 0.2, "model__min_samples_leaf": 94}


def pipeline_for(X):
    codes = [name for name in X if name.endswith("_code") or name.startswith("repay_status")]
    one_hot = OneHotEncoder(drop="first", handle_unknown="ignore", sparse_output=False)
    amounts = [name for name in X if name not in codes]
    encoder = ColumnTransformer([("amounts", StandardScaler(), amounts), ("codes", one_hot, codes)])
    booster = GradientBoostingClassifier(n_estimators=100, max_depth=2, random_state=42)
    return Pipeline([("encode", encoder), ("model", booster)])


def main():
    X, y = load(argument_parser(__doc__).parse_args().data, "credit_default")
    known, test = train_test_split(X.index, test_size=0.2, stratify=y, random_state=42)
    train, validation = train_test_split(known, test_size=0.25, stratify=y[known], random_state=42)
    rows = np.concatenate([train, validation])
    data = X.loc[rows], y[rows]
    holdout = PredefinedSplit(np.repeat([-1, 0], [len(train), len(validation)]))
    options = {"scoring": "neg_log_loss", "n_jobs": 2}

    print_row("log loss", "learning rate", "leaf size", "validation", "test", first=12)
    reference = pipeline_for(X).set_params(**REFERENCE)
    [score] = cross_val_score(reference, *data, cv=holdout, scoring="neg_log_loss")
    print_row("reference", *REFERENCE.values(), f"{-score:.5f}", first=12)

    def tune(name, **own_options):
        search = GPBayesSearchCV(pipeline_for(X), SPACE, n_iter=N_TRIALS, **options, **own_options)
        search.fit(*data)
        rate, leaf = (search.best_params_[name] for name in SPACE)
        losses = -search.best_score_, -search.score(X.loc[test], y[test])
        print_row(name, f"{rate:.4f}", leaf, *map("{:.5f}".format, losses), first=12)
        return search

    losses = [-tune(f"seed {seed}", cv=holdout, random_state=seed).best_score_ for seed in range(5)]
    print_row("median", "", "", f"{np.median(losses):.5f}", first=12)

    start = perf_counter()
    n_fits = tune("5 folds", cv=5, random_state=0).n_fits_
    print(
        f"On 5 folds, racing ran {n_fits} of {5 * N_TRIALS} fits and saved "
        f"{5 * N_TRIALS - n_fits}, in {perf_counter() - start:.0f} s with n_jobs=2."
    )


if __name__ == "__main__":
    main()
