"""
Why did the search look there?
==============================

The two model-based searches choose their candidates from a model of the scores. Each model can be
drawn from a fitted search.
"""

from sklearn.datasets import load_diabetes
from sklearn.kernel_ridge import KernelRidge

from skhpo import GaussianProcessDisplay, GPBayesSearchCV, ParzenDisplay, Real, TPESearchCV

X, y = load_diabetes(return_X_y=True)
model = KernelRidge(kernel="rbf", alpha=0.1)
gammas = Real(1e-3, 1e2, log=True)

# %%
# A Gaussian process predicts the score of every value, with a band that is narrow where candidates
# were tried. The acquisition is high where a better score is still plausible: a further candidate
# would go there.
search = GPBayesSearchCV(model, {"gamma": gammas}, n_iter=7, n_initial=4, random_state=0)
GaussianProcessDisplay.from_search(search.fit(X, y), "gamma")

# %%
# With more parameters, the display is a slice through the winner.
space = {"gamma": gammas, "alpha": Real(1e-4, 1e2, log=True)}
search = GPBayesSearchCV(model, space, n_iter=30, random_state=0)
GaussianProcessDisplay.from_search(search.fit(X, y), "alpha")

# %%
# TPE predicts no scores. It splits the candidates into the good few and the rest, and proposes
# where the density of the good ones most exceeds that of the bad ones.
search = TPESearchCV(model, space, n_iter=40, random_state=0)
ParzenDisplay.from_search(search.fit(X, y), "gamma")
