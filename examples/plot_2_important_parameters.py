"""
Which parameters matter?
========================

A first, wide search shows which parameters deserve a second one. Here the scaler is a choice too,
and `degree` applies to one kernel only.
"""

from sklearn.datasets import load_wine
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC

from skhpo import ImportanceDisplay, Integer, Real, TPESearchCV, TrialsDisplay, param_importances

X, y = load_wine(return_X_y=True)
pipeline = Pipeline([("scale", StandardScaler()), ("svc", SVC())])
space = {
    "scale": [StandardScaler(), MinMaxScaler()],
    "svc__C": Real(1e-3, 1e3, log=True),
    "svc__kernel": ["linear", "rbf", "poly"],
    "svc__gamma": Real(1e-3, 10, log=True, when={"svc__kernel": ["rbf", "poly"]}),
    "svc__degree": Integer(2, 4, when={"svc__kernel": ["poly"]}),
    "svc__tol": Real(1e-5, 1e-2, log=True),
}

# %%
# A long quasi-random start covers the whole space, which makes the importances more reliable.
search = TPESearchCV(pipeline, space, n_iter=150, n_initial=120, random_state=0).fit(X, y)
for name, share in param_importances(search).items():
    print(f"{name:<14}{share:.2f}")

ImportanceDisplay.from_search(search)

# %%
# The shares hold for these ranges: narrow a parameter to its good values, and its share falls. The
# candidates show where those values are. The linear kernel has no `gamma`.
TrialsDisplay.from_search(search, ["svc__C", "svc__gamma"])

# %%
# Categories are compared side by side. Each kernel can do well, given the right `C`.
TrialsDisplay.from_search(search, "svc__kernel")
