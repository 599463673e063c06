"""
Can I report the best score?
============================

No: `best_score_` is the highest of many noisy scores. Here the labels are coin flips, so no
model can be right more than half of the time on new rows.
"""

import numpy as np
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline

from skhpo import Integer, NestedScoresDisplay, SplitDisplay, TPESearchCV, nested_cross_validate

rng = np.random.default_rng(0)
X, y = rng.normal(size=(120, 60)), rng.integers(2, size=120)

search = TPESearchCV(
    Pipeline([("select", SelectKBest()), ("knn", KNeighborsClassifier())]),
    {"select__k": Integer(1, 60), "knn__n_neighbors": Integer(1, 25), "knn__p": [1, 2]},
    n_iter=40,
    scoring="accuracy",
    cv=KFold(3),
    random_state=0,
)
print(f"best_score_ is {search.fit(X, y).best_score_:.2f}")

# %%
# :doc:`Nested assessment </nested>` runs the whole search on each outer training set, and scores
# its winner on rows that the search never saw.
outer = KFold(6)
SplitDisplay.from_splitter(outer, X, inner_cv=search.cv)

# %%
result = nested_cross_validate(search, X, y, cv=outer)
print(result)

# %%
# The searches' own scores are too good. Report the outer mean, with its interval.
NestedScoresDisplay.from_result(result)
