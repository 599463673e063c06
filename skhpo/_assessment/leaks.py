"""Refuse nested designs that leak, before anything is fitted.

Options cannot be compared (is 22 rows less than a month?), so each level's real splits are held
against the labels that the other level declares.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.model_selection import PredefinedSplit

from skhpo._arrays import Fold, Indices
from skhpo._assessment.arguments import Arguments, for_splitter, requests_groups
from skhpo._learners import is_validation_set
from skhpo._sklearn import index_arguments, take_rows
from skhpo._split import PurgedKFold, PurgedSplitter, as_purged, is_time_ordered
from skhpo._split.labels import Labels


def refuse_fixed_validation_set(params: Arguments) -> None:
    for name in params:
        if is_validation_set(name):
            raise ValueError(
                f"{name} would leak: every fit would stop early on the same rows, whichever rows "
                "are being tested. Tune the number of rounds in the search, or use an estimator "
                "that holds out part of its own training rows."
            )


def refuse_fixed_positions(search: Any) -> None:
    if isinstance(search.cv, PredefinedSplit) or (
        hasattr(search.cv, "__iter__") and not hasattr(search.cv, "split")
    ):
        raise ValueError(
            f"The cv of {type(search).__name__} is a fixed set of row positions, which mean other "
            "rows in each outer training set. Give it a splitter."
        )


def refuse_leaks(
    inner: Any, outer: Any, splits: Sequence[Fold], X: Any, y: Any, params: Arguments
) -> None:
    """Check the splitter of one search against the outer splitter and its `splits`."""
    outer_rule, inner_rule = (_Rule.of(cv, X, y, params) for cv in (outer, inner))
    if outer_rule:
        _refuse_lost_times(outer_rule, inner, inner_rule)
    if inner_rule and _knows_less_about_time(outer, outer_rule, inner_rule, params):
        _refuse_outer_overlap(splits, inner, inner_rule)
    # A purged splitter on a panel tests on later times of the same units, on purpose.
    is_purged = outer_rule or isinstance(inner, PurgedSplitter)
    groups = None if is_purged else _groups_kept_apart(outer, splits, params)
    if outer_rule is None and inner_rule is None and groups is None:
        return
    for train, test in _inner_splits(inner, splits, X, y, for_splitter(inner, params)):
        if outer_rule:
            _refuse_inner_overlap(outer, outer_rule, inner, train, test)
        if groups is not None and np.isin(groups[test], groups[train]).any():
            raise ValueError(
                f"This design would leak: the inner splitter {inner!r} trains and tests on rows "
                "of the same group, which the outer splits keep apart. Give the search a group "
                "splitter, such as cv=GroupKFold(), or an integer."
            )


def _groups_kept_apart(outer: Any, splits: Sequence[Fold], params: Arguments) -> Indices | None:
    """A number for each row's group, if no outer split has a group on both sides."""
    groups = for_splitter(outer, params).get("groups", params.get("groups"))
    if groups is None or np.asarray(groups).size != len(groups):
        return None
    numbers = np.unique(np.ravel(groups), return_inverse=True)[1]
    is_cut = any(np.isin(numbers[test], numbers[train]).any() for train, test in splits)
    return None if is_cut else numbers


def _inner_splits(
    inner: Any, splits: Sequence[Fold], X: Any, y: Any, arguments: Arguments
) -> Iterator[Fold]:
    """Every inner split of every outer training set, as positions in `X`."""
    for number, (rows, _) in enumerate(splits):
        data = take_rows(X, rows), None if y is None else take_rows(y, rows)
        try:
            for train, test in inner.split(*data, **index_arguments(X, arguments, rows)):
                yield rows[train], rows[test]
        except ValueError as error:
            raise ValueError(
                f"The inner splitter cannot split the {len(rows)} training rows of outer split "
                f"{number}. {error}"
            ) from error


class _Rule:
    """The purging rule of one splitter on all rows, as a check of any other split."""

    def __init__(self, splitter: PurgedSplitter, labels: Labels) -> None:
        self.splitter = splitter
        self.axis = labels.axis
        self.has_times = labels.axis.row_times is not None
        self.reach = labels.reach()
        self.embargoed_reach = labels.reach(splitter.lengths()["embargo"])

    @classmethod
    def of(cls, cv: Any, X: Any, y: Any, params: Arguments) -> _Rule | None:
        splitter = as_purged(cv)
        if splitter is None:
            return None
        return cls(splitter, splitter.labels(X, y, **for_splitter(cv, params)))

    def first_overlap(
        self, train: Indices, test: Indices, *, embargo: bool
    ) -> tuple[str, str] | None:
        """The times of a training row and of a test row that are too close, if any are."""
        ranks = self.axis.ranks
        test_reach = self.embargoed_reach if embargo else self.reach
        train_reach = test_reach if is_time_ordered(self.splitter) else self.reach
        for early, reach, late in ((train, train_reach, test), (test, test_reach, train)):
            late_ranks = np.union1d(ranks[late], [self.axis.n_times])
            next_late = late_ranks[np.searchsorted(late_ranks, ranks[early])]
            too_close = np.flatnonzero(reach[early] >= next_late)
            if len(too_close):
                pair = int(ranks[early[too_close[0]]]), int(next_late[too_close[0]])
                first, second = map(self.axis.describe, pair)
                return (first, second) if early is train else (second, first)
        return None


def _knows_less_about_time(
    outer: Any, outer_rule: _Rule | None, inner_rule: _Rule, params: Arguments
) -> bool:
    if outer_rule is None:
        # A group splitter asks about new units at known times, which is a question of its own,
        # unless its groups are those very times.
        units, times = (
            for_splitter(cv, params).get("groups") for cv in (outer, inner_rule.splitter)
        )
        return not requests_groups(outer) or units is times
    return inner_rule.has_times and not outer_rule.has_times


def _refuse_lost_times(outer_rule: _Rule, inner: Any, inner_rule: _Rule | None) -> None:
    outer = outer_rule.splitter
    if not outer_rule.has_times or inner_rule is None or inner_rule.has_times:
        return
    is_named = outer.time is not None or outer.end_time is not None
    if is_named or not np.array_equal(outer_rule.axis.ranks, inner_rule.axis.ranks):
        raise ValueError(
            f"This design would leak: the inner splitter {inner!r} goes by row order, and so would "
            f"lose the times that the outer {outer!r} has. {_same_as(outer)}"
        )


def _refuse_inner_overlap(
    outer: Any, rule: _Rule, inner: Any, train: Indices, test: Indices
) -> None:
    axis = rule.axis
    last_train, first_test = int(axis.ranks[train].max()), int(axis.ranks[test].min())
    if is_time_ordered(outer) and not isinstance(inner, PurgedKFold) and last_train > first_test:
        pair: tuple[str, str] | None = axis.describe(last_train), axis.describe(first_test)
        fault = "does not keep time order, and so purges less than"
    else:
        pair, fault = rule.first_overlap(train, test, embargo=True), "purges less than"
    if pair:
        raise ValueError(
            f"This design would leak: the inner splitter {inner!r} {fault} the outer {outer!r}. "
            f"It would train on {pair[0]} and test on {pair[1]}. {_same_as(outer)}"
        )


def _refuse_outer_overlap(splits: Sequence[Fold], inner: Any, rule: _Rule) -> None:
    for train, test in splits:
        if pair := rule.first_overlap(train, test, embargo=False):
            raise ValueError(
                f"This design would leak: the outer splits train on {pair[0]} and test on "
                f"{pair[1]}, whose labels overlap according to the inner splitter {inner!r}. "
                "Pass a purged splitter with the same times and horizon as cv=."
            )


def _same_as(outer: Any) -> str:
    return f"Give the search the same kind of splitter, for example cv={outer!r}."
