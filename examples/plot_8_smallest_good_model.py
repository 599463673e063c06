"""
Which is the smallest good model?
=================================

The most accurate tree is seldom worth its size. With a list as `rank_by`, one search finds the
:doc:`whole trade-off </trade_offs>`, and `refit` picks a point on it.
"""

from sklearn.datasets import load_digits
from sklearn.tree import DecisionTreeClassifier

from skhpo import GPBayesSearchCV, Integer, ParetoDisplay, one_standard_error


def neg_leaves(tree, X, y):
    return -tree.get_n_leaves()


space = {
    "max_leaf_nodes": Integer(4, 300, log=True),
    "min_samples_leaf": Integer(1, 30, log=True),
    "criterion": ["gini", "entropy"],
}
search = GPBayesSearchCV(
    DecisionTreeClassifier(),
    space,
    n_iter=40,
    scoring={"accuracy": "accuracy", "neg_leaves": neg_leaves},
    rank_by=["accuracy", "neg_leaves"],
    refit=one_standard_error({"neg_leaves": "higher"}, metric="accuracy"),
    random_state=0,
)
search.fit(*load_digits(return_X_y=True))

# %%
# No complete candidate is both more accurate and smaller than one on the front. The star is the
# smallest of them whose accuracy is within one standard error of the best.
ParetoDisplay.from_search(search)

# %%
results = search.cv_results_
accuracy, leaves = results["mean_test_accuracy"], -results["mean_test_neg_leaves"]
most_accurate = max(search.pareto_front_, key=lambda row: accuracy[row])
for name, row in ("most accurate", most_accurate), ("chosen", search.best_index_):
    print(f"{name}: accuracy {accuracy[row]:.3f} with {leaves[row]:.0f} leaves")
