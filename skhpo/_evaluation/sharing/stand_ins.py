"""Fit a wrapper by its own `fit`, while its parts answer from earlier candidates' fits.

Each part's fitting methods are replaced, on that one object and for that one call. So whatever
the wrapper checks or computes itself, it does for each candidate just as in a plain fit.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial, update_wrapper
from typing import Any

from skhpo._evaluation.arguments import independent
from skhpo._evaluation.seeding import global_seed
from skhpo._evaluation.sharing.parts import Part
from skhpo._evaluation.sharing.planning import Link
from skhpo._evaluation.sharing.rows import checksum, private_rows
from skhpo._evaluation.sharing.stages import Memo
from skhpo._learners import Rows, exact_learner_of
from skhpo._learners.base import shallow_copy

FITTING = ("fit", "fit_resample", "fit_transform")
RESPONDING = ("decision_function", "predict", "predict_proba", "transform")


class StandIns:
    """Serves the parts of one candidate's step.

    `shared` is for fits that other `Fit`s can use, and `own` for those that only the `relatives`
    can, which differ in nothing that bears on a fit. Without `own`, these are left out. With
    `quick`, the step will only be applied by `read`, and then be thrown away.
    """

    def __init__(
        self,
        link: Link,
        seed: int | None,
        shared: Memo,
        own: Memo | None,
        relatives: Iterable[Part] = (),
        *,
        quick: bool,
    ) -> None:
        assert link.parts is not None
        self.root, self.telling = link.parts, link.telling
        self.seed, self.shared, self.own = seed, shared, own
        self.relatives, self.quick = relatives, quick
        self.has_fitted = False  # whether some part needed a fit
        self._reading: int | None = None  # which of the sets of rows to score

    @contextmanager
    def serving(self, estimator: Any) -> Iterator[None]:
        """Within this, fit the unfitted `estimator`."""
        served = list(_pairs(self.root, estimator))
        # Parts must stay in this process to be served.
        n_jobs = [
            (each, each.n_jobs) for p, each in served if p.wrapper and hasattr(each, "n_jobs")
        ]
        for wrapper, _ in n_jobs:
            wrapper.n_jobs = 1
        for part, each in served:
            if each is not estimator:  # it is a private clone already
                vars(each)["__sklearn_clone__"] = partial(_same, each)
            if not part.wrapper:
                _replace(each, FITTING, partial(self._fit, part, each))
        try:
            yield
        finally:
            for _, each in served:
                _restore(each)
            for wrapper, value in () if self.quick else n_jobs:
                wrapper.n_jobs = value

    def read(self, position: int, method: Callable[[Any], Any], X: Any) -> Any:
        """Apply a method of the fitted step to the rows that have this position for all."""
        self._reading = position
        try:
            return method(X)
        finally:
            self._reading = None

    def reading(self, model: Any, inputs: Sequence[Any]) -> Any:
        """The fitted step, with `read` around each of its responses to `inputs`."""
        if not self.quick:
            return model
        positions, other = {id(X): n for n, X in enumerate(inputs)}, shallow_copy(model)
        _replace(other, RESPONDING, lambda n, X: self.read(positions[id(X)], getattr(model, n), X))
        return other

    def _fit(
        self, part: Part, fresh: Any, method: str, X: Any, y: Any = None, **arguments: Any
    ) -> Any:
        """Stands in for a fitting `method` of the part."""
        _restore(fresh)
        memo = self.own if part.bearing == self.telling else self.shared
        if memo is None and method == "fit":
            return fresh
        memo, data = memo or Memo(0), (X, y)
        key = part.key, method, part.order()

        def fit() -> tuple[Any, Any]:
            output = getattr(fresh, method)(X, y, **arguments)
            return shallow_copy(fresh), None if method == "fit" else output

        if reducer := part.reducer:
            if method == "fit_transform" and not arguments and reducer.has_groundwork(fresh, X):
                groundwork = partial(reducer.groundwork, fresh, X, y)
                return reducer.finish(fresh, self._once(memo, part, key, groundwork, data), X)
            memo = Memo(0)  # its key leaves out parameters that a plain fit depends on
        model = self._derive(part, fresh, Rows(X, y, arguments), memo) if method == "fit" else None
        if part.penalty and model is not None:
            memo = self.own or memo  # its last digits depend on the other values of its path
        model, output = self._once(memo, part, key, fit, data) if model is None else (model, None)
        # A step may change as it transforms, which the learners that we know do not.
        is_shareable = self.quick or exact_learner_of(model)
        vars(fresh).update(vars(model if is_shareable else independent(model)))
        if self.quick:
            _replace(fresh, RESPONDING, partial(self._respond, part, model, memo, key))
        return fresh if method == "fit" else private_rows(output)

    def _derive(self, part: Part, fresh: Any, rows: Rows, memo: Memo) -> Any:
        """The part's model from a path or from a larger fit, or None if neither can answer."""
        once = partial(self._once, memo, part, part.key, data=rows[:2])
        growth, penalty = part.growth, part.penalty
        if penalty and self.own:
            leaves = (leaf for root in self.relatives for leaf in root.leaves())
            values = (
                each.penalty.value for each in leaves if each.penalty and each.key == part.key
            )
            # Kept in any case: a path is small, and never writes into its rows.
            if part.key not in self.own.entries:
                self.has_fitted = True
                self.own.entries[part.key] = penalty.path.by_value(
                    shallow_copy(fresh), values, rows
                )
            return self.own.entries[part.key].get(penalty.value)
        if not growth or not growth.learner.safe_arguments.issuperset(rows.arguments):
            return None

        def fit() -> tuple[int, Any]:
            return growth.size, growth.learner.start(shallow_copy(fresh), *rows[:3])

        size, model = once(fit)
        if size != growth.size:
            cut = growth.learner.cutter(model, None) if size > growth.size else None
            model = cut(growth.size) if cut else None
        if model is None:
            memo.entries.pop(part.key, None)
            _, model = once(fit)
        return model

    def _respond(
        self, part: Part, model: Any, memo: Memo, key: Hashable, method: str, X: Any, **options: Any
    ) -> Any:
        respond = partial(getattr(model, method), X, **options)
        if self._reading is None or options:
            return respond()
        return private_rows(self._once(memo, part, (key, method, self._reading), respond, (X,)))

    def _once(
        self, memo: Memo, part: Part, key: Hashable, compute: Callable[[], Any], data: Any
    ) -> Any:
        """What `compute` makes of `data`, from the memo if it is there."""
        if not self.shared.is_spoiled and (value := memo.entries.get(key)) is not None:
            return value
        self.has_fitted |= self._reading is None
        before = None if self.shared.is_spoiled else checksum(data)
        try:
            with global_seed(self.seed, part.prefix):  # the parts before it may not have run
                value = compute()
        finally:
            # A part that writes into its rows acts on other parts, so none may be left out.
            if before is None or checksum(data) != before:
                self.shared.is_spoiled = True
        if not self.shared.is_spoiled:
            memo.keep(key, value, is_tuned=bool(part.bearing or part.order()))
        return value


def _pairs(part: Part, estimator: Any) -> Iterator[tuple[Part, Any]]:
    yield part, estimator
    for name, each in part.wrapper.parts(estimator) if part.wrapper else ():
        if name in part.parts:
            yield from _pairs(part.parts[name], each)


def _replace(estimator: Any, methods: Sequence[str], stand_in: Callable[..., Any]) -> None:
    for name in methods:
        if hasattr(estimator, name):  # callers look at a method's name and signature
            vars(estimator)[name] = update_wrapper(
                partial(stand_in, name), getattr(estimator, name)
            )


def _restore(estimator: Any) -> None:
    for name in (*FITTING, "__sklearn_clone__"):
        vars(estimator).pop(name, None)


def _same(value: Any) -> Any:
    return value
