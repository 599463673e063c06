"""Tune a pipeline on scikit-learn's digits, beside a random search of as many candidates."""

from time import perf_counter

from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.model_selection import RandomizedSearchCV, train_test_split
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from skhpo import GPBayesSearchCV, Integer, Real

X_train, X_test, y_train, y_test = train_test_split(*load_digits(return_X_y=True), random_state=0)
pipeline = Pipeline([("scale", StandardScaler()), ("pca", PCA()), ("svc", SVC())])
space = {
    "scale__with_std": [True, False],
    "pca__n_components": Integer(5, 60),
    "svc__C": Real(1e-2, 1e3, log=True),
    "svc__gamma": Real(1e-5, 1, log=True),
}

for kind in (GPBayesSearchCV, RandomizedSearchCV):
    search = kind(pipeline, space, n_iter=40, random_state=0)
    start = perf_counter()
    search.fit(X_train, y_train)
    seconds, n_fits = perf_counter() - start, getattr(search, "n_fits_", 40 * search.n_splits_)
    print(f"{kind.__name__}: 40 candidates, {n_fits} fits, {seconds:.1f} s")
    print(f"  cross-validated accuracy {search.best_score_:.4f}")
    print(f"  accuracy on held-out rows {search.score(X_test, y_test):.4f}")
    for name, value in sorted(search.best_params_.items()):
        print(f"  {name} = {value}")
