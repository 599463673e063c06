"""scikit-learn's two gradient boosters."""

from collections.abc import Callable, Iterator, Mapping
from statistics import fmean
from typing import Any

from sklearn.base import is_classifier

from skhpo._learners.base import names, shallow_copy, spread
from skhpo._learners.boosting import Booster, Fold, Watcher, histogram_operations
from skhpo._learners.scikit_learn.ensembles import TREE, Ensemble
from skhpo._sklearn import (
    HISTOGRAM_BOOSTING_MEMBERS,
    HistogramPredictions,
    count_rows,
    fit_histogram_booster,
    histogram_trees,
)

# What decides which rows are binned, and how.
BINNING = names(
    "categorical_features class_weight early_stopping loss max_bins random_state "
    "validation_fraction"
)
AUTOMATIC_STOPPING_ROWS = 10_000  # above this, `early_stopping="auto"` holds out rows
EARLY_STOPPING = names("n_iter_no_change tol validation_fraction")


class GradientBoosting(Ensemble, Booster):
    safe = TREE | EARLY_STOPPING | names("alpha learning_rate loss subsample")
    members = ("estimators_", "train_score_", "oob_improvement_", "oob_scores_")
    costs = (7.9e-4, 2.9e-4, 6.7e-8, 3.8e-9)

    def cut(self, model: Any, size: int) -> Any:
        smaller = super().cut(model, size)
        smaller.n_estimators_ = len(smaller.estimators_)
        if hasattr(smaller, "oob_scores_"):
            smaller.oob_score_ = smaller.oob_scores_[-1]
        return smaller

    def resumes(self, changed: Mapping[str, Any]) -> bool:
        return "n_iter_no_change" not in changed

    def trace(self, fresh: Any, fold: Fold, watcher: Watcher) -> None:
        method = "decision_function" if is_classifier(fresh) else "predict"
        # These generators take up each tree only when asked, so they can follow the fit.
        staged = {id(X): _Latest(getattr(fresh, f"staged_{method}")(X)) for X in fold.inputs}

        def visit() -> None:
            model = self.cut(fresh, watcher.ahead()[0])

            def respond(X: Any) -> Any:
                values = staged[id(X)].after(len(model.estimators_))
                return values.ravel() if values.size == len(values) else values

            respond.__name__ = method
            watcher.visit(
                lambda: model, shallow_copy(model, **{method: respond}) if staged else None
            )

        def monitor(stage: int, *_: Any) -> None:
            if stage + 1 == watcher.ahead()[0]:
                visit()

        fresh.fit(fold.X, fold.y, **fold.arguments, monitor=monitor)
        while True:  # it has stopped by its own rule, as all longer fits would
            visit()


class _Latest:
    """Keeps the last item that an iterator gave."""

    def __init__(self, items: Iterator[Any]) -> None:
        self.items, self.count = items, 0

    def after(self, count: int) -> Any:
        while self.count < count:
            self.item, self.count = next(self.items), self.count + 1
        return self.item


class HistogramBoosting(Ensemble, Booster):
    size = "max_iter"
    safe = EARLY_STOPPING | names(
        "categorical_features class_weight early_stopping interaction_cst l2_regularization "
        "learning_rate loss max_bins max_depth max_features max_leaf_nodes min_samples_leaf "
        "monotonic_cst quantile scoring verbose"
    )
    members = HISTOGRAM_BOOSTING_MEMBERS
    costs = (3.5e-3, 8e-8, 3e-6, 2.3e-8, 1.2e-10, 1.2e-5, 1.5e-6)

    def cut(self, model: Any, size: int) -> Any:
        smaller = super().cut(model, size)
        smaller.train_score_ = model.train_score_[: size + 1]
        smaller.validation_score_ = model.validation_score_[: size + 1]
        return smaller

    def can_be_resumed(self, model: Any) -> bool:
        return not model.do_early_stopping_  # "auto" decides by the number of rows

    def trace(self, fresh: Any, fold: Fold, watcher: Watcher) -> None:
        stops = fresh.early_stopping
        if isinstance(stops, str):
            stops = count_rows(fold.X) > AUTOMATIC_STOPPING_ROWS
        predictions = HistogramPredictions()
        next_visit = watcher.ahead()[0]

        def visit(fitted: Any) -> None:
            nonlocal next_visit
            model = self.cut(fitted, next_visit)
            watcher.visit(lambda: model, predictions.attach(model) if fold.inputs else None)
            next_visit = watcher.ahead()[0]

        def after_round(n_rounds: int, current: Callable[[], Any]) -> None:
            if n_rounds == next_visit:
                visit(current())

        data, binned = (
            (fold.X, fold.y, fold.arguments),
            fold.binned([getattr(fresh, name, None) for name in sorted(BINNING)]),
        )
        fitted = fit_histogram_booster(fresh, *data, stops, after_round, binned)
        while True:  # it has stopped by its own rule, as all longer fits would
            visit(fitted)

    def operations(self, model: Any, n_rows: int, width: float) -> tuple[float, ...]:
        rounds = histogram_trees(model)
        n_leaves = fmean(rounds[i][0].get_n_leaf_nodes() for i in spread(len(rounds)))
        # `max_features` spares only the search for splits, and not the histograms.
        return histogram_operations(n_rows, width, len(rounds) * len(rounds[0]), n_leaves, 1)
