"""The parts of their docstrings that the searches share."""

from collections.abc import Callable
from inspect import cleandoc

OPTIONS = """
early_stopping : bool, default=True
    Read a booster's number of rounds off its score curves, where that number is a range of the
    space, or the booster has `early_stopping_rounds` and no `eval_set`. See :doc:`/boosters`.
scoring : str, callable, list, tuple or dict, default=None
    One metric or several, as in :class:`~sklearn.model_selection.GridSearchCV`.
n_jobs : int, default=None
    The number of joblib workers. It does not change the result.
refit : bool, str or callable, default=True
    Fit the winner on all rows. With several metrics, name the one to optimise. A callable gets
    the rows of `cv_results_` that may win, and returns the position of one. Those are complete,
    have the full resource, and are within `score_limits` and on `pareto_front_`, if there is one.
cv : int, splitter or iterable, default=None
    Drawn once: every candidate sees the same splits. None means 5 folds.
verbose : int, default=0
    1 prints the time, candidates, fits and best score for each round, and each new leader's
    parameters. 2 adds a line for each evaluation.
pre_dispatch : int or str, default="2*n_jobs"
    How many tasks are queued ahead of the workers.
error_score : "raise" or float, default=np.nan
    The score shown for a fit that raised. Its candidate ranks last, whatever this value.
return_train_score : bool, default=False
    Score the training rows too.
random_state : int, RandomState or None, default=None
    Seeds proposals, unseeded shuffling splitters, and each nested `random_state` that is None,
    alike for all candidates. If set, the refit model is seeded too.
constraint : callable, default=None
    `constraint(params) -> bool`. A rejected candidate is never fitted and costs no budget.
rank_by : str or list of str, default=None
    The metric to optimise, where there are several and `refit` is False or a callable. With a
    list, which Hyperband does not take, the search looks for the best trade-offs among those
    metrics, and `refit` picks one of them. See :doc:`/trade_offs`.
score_limits : dict, default=None
    Inclusive bounds on the means of metrics in `scoring`, such as `{"leaves": (None, 20)}`. The
    search stays near them, and only a row within them can win.
max_time : float, default=None
    Seconds after which no new candidate starts; the leader is then completed and refitted. Like
    `fit_timeout`, it makes the result depend on timing.
fit_timeout : float, default=None
    Seconds after which a fit is killed, and its candidate fails. Fits then run in worker
    processes, even with `n_jobs=1`.
callback : callable, default=None
    Gets a candidate's row of `cv_results_` as a dict, whenever it is completed, is paused or
    fails. Returning True stops the search as `max_time` does. See :doc:`/watching`.
journal : str or path, default=None
    A SQLite file of finished evaluations. Running the search again resumes from it.
"""

ATTRIBUTES = """
cv_results_ : dict of arrays
    The keys of `GridSearchCV`, with `status` ("complete", "partial" or "failed") and
    `n_splits_evaluated`. A split that was not run is NaN, and a partial row's mean is its
    estimate for all splits. `n_evaluations_so_far` counts the evaluations (one candidate on one
    split) that the search had asked for, up to and including the row's last, and
    `elapsed_time` the seconds from the start of the search until that one came in. With
    `score_limits`, `within_limits` says whether the row is complete and within them.
pareto_front_ : ndarray of int
    If `rank_by` is a list: the complete rows within the limits that no other such row dominates.
best_estimator_ : estimator
    The winner, fitted on all rows. Absent if `refit=False`.
best_score_ : float
    The winner's mean score over all splits. Absent if `refit` is a callable.
best_params_ : dict
    The winner's parameters.
best_index_ : int
    The winner's row, which is always complete.
n_fits_ : int
    The fits of the final estimator that really ran, without the refit.
n_splits_ : int
    The number of splits.
scorer_ : callable or dict
    The scorer, or the scorers by name.
multimetric_ : bool
    Whether there are several metrics.
refit_time_ : float
    Seconds that the refit took.
"""


def with_shared_docs[Search: type](**own_parts: str) -> Callable[[Search], Search]:
    """Fill the lines `<options>`, `<attributes>` and `<name>` of a class's docstring."""

    def fill(search: Search) -> Search:
        text = cleandoc(search.__doc__ or "")
        for name, part in {"options": OPTIONS, "attributes": ATTRIBUTES, **own_parts}.items():
            text = text.replace(f"<{name}>", part.strip())
        search.__doc__ = text
        return search

    return fill
