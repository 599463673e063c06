"""
Is the winner of my grid really better?
=======================================

On small data, the luck of the folds is larger than most differences between settings. A
:doc:`blocked design </blocked>` runs the grid on several partitions, and tells the two apart.
"""

from sklearn.datasets import load_diabetes
from sklearn.neighbors import KNeighborsRegressor

from skhpo import BlockedGridSearchCV, BlockScoresDisplay, EffectsDisplay

grid = {"n_neighbors": [5, 10, 20, 40], "weights": ["uniform", "distance"], "p": [1, 2]}
search = BlockedGridSearchCV(KNeighborsRegressor(), grid, n_partitions=8, random_state=0)
search.fit(*load_diabetes(return_X_y=True))

# %%
# Each line is a setting. They rise and fall together, which paired comparisons remove.
BlockScoresDisplay.from_search(search)

# %%
# These settings cannot be told from the best, on this data set:
for row in search.best_set():
    print(f"{search.cv_results_['mean_test_score'][row]:.4f}", search.cv_results_["params"][row])

# %%
# An effect can be certain and still too small to matter, so read the table beside the sizes.
print(search.anova(["n_neighbors:weights"]))
EffectsDisplay.from_search(search)
