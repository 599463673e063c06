"""
How soon does a search find a good model?
=========================================

Three searches tune the same support vector machine on the same folds, with 30 candidates each.
"""

from sklearn.datasets import make_friedman1
from sklearn.model_selection import RandomizedSearchCV
from sklearn.svm import SVR

from skhpo import ConvergenceDisplay, GPBayesSearchCV, Real, TPESearchCV, TrialsDisplay

X, y = make_friedman1(n_samples=200, n_features=5, noise=1.5, random_state=0)
space = {
    "C": Real(1e-2, 1e3, log=True),
    "gamma": Real(1e-3, 1e2, log=True),
    "epsilon": Real(0.1, 10, log=True),
}

searches = [
    kind(SVR(), space, n_iter=30, random_state=0).fit(X, y)
    for kind in (GPBayesSearchCV, TPESearchCV, RandomizedSearchCV)
]
for search in searches:
    n_fits = getattr(search, "n_fits_", 30 * 5)
    print(f"{type(search).__name__:<20}R² {search.best_score_:.4f} in {n_fits} fits")

# %%
# A curve rises when a better candidate has been scored on all five folds, and ends with its
# search. This is one seed on one small data set: the :doc:`benchmarks </benchmarks/index>` have
# many.
ConvergenceDisplay.from_search(searches)

# %%
# The random search gives every candidate every fold. The other two :doc:`race </racing>`: a
# candidate that trails after a fold or two is left there. Those are the hollow markers.
ConvergenceDisplay.from_search(searches[0])

# %%
# So the complete candidates gather where the score is high.
TrialsDisplay.from_search(searches[0], ["C", "gamma"])
