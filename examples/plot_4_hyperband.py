"""
Can a few boosting rounds tell which candidates to drop?
========================================================

:doc:`Hyperband </hyperband>` starts many candidates on a few rounds, and gives all rounds to the
best. It starts as many as the textbook schedule does, and sizes its rungs as it goes.
"""

from sklearn.datasets import make_friedman1
from sklearn.ensemble import GradientBoostingRegressor

from skhpo import (
    BracketDisplay,
    HyperbandSearchCV,
    Integer,
    Real,
    RungCurveDisplay,
    hyperband_schedule,
)

print(hyperband_schedule(4, 108))

# %%
X, y = make_friedman1(n_samples=500, noise=1.0, random_state=0)
search = HyperbandSearchCV(
    GradientBoostingRegressor(),
    {
        "learning_rate": Real(0.02, 1.0, log=True),
        "max_depth": Integer(1, 5),
        "min_samples_leaf": Integer(1, 60, log=True),
    },
    resource="n_estimators",
    min_resources=4,
    max_resources=108,
    cv=3,
    random_state=0,
).fit(X, y)
print(f"R² {search.best_score_:.3f} with", search.best_params_)

# %%
# Each row is a bracket. Most candidates never needed all three folds for their fate to be clear.
BracketDisplay.from_search(search)

# %%
# Where curves keep their order, the low rungs can be trusted. They cross where a high learning rate
# leads early and then levels off. The search then gives up the rungs that mislead, and starts its
# candidates on more rounds.
RungCurveDisplay.from_search(search)
