"""Which of the user's per-row arguments go to which level, with metadata routing on or off."""

from collections.abc import Iterable
from inspect import signature
from typing import Any

from sklearn import get_config
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, get_routing_for_object

from skhpo._analysis.score_names import is_search
from skhpo._search.base import FoldSearchCV
from skhpo._search.planning.splits import is_number_of_folds
from skhpo._search.predicting.ensemble import SearchEnsemble
from skhpo._sklearn import calls_score_method, metric_of
from skhpo._split import PurgedSplitter
from skhpo._split.groups import check_one_column
from skhpo._split.tables import as_groups

Arguments = dict[str, Any]


def search_in(model: Any) -> Any:
    """An ensemble's search, fitted if the ensemble is; any other model as it is."""
    return getattr(model, "search_", model.search) if isinstance(model, SearchEnsemble) else model


def is_tuned(model: Any) -> bool:
    return is_search(search_in(model))


def is_routing() -> bool:
    return bool(get_config()["enable_metadata_routing"])


def gather(groups: Any, params: Arguments | None) -> Arguments:
    """One dict, wherever `groups` was given."""
    params = {name: value for name, value in (params or {}).items() if value is not None}
    if groups is not None and params.setdefault("groups", groups) is not groups:
        raise ValueError("groups was given both as groups= and in params. Give it once.")
    return params | {"groups": as_groups(params["groups"])} if "groups" in params else params


def requests_groups(cv: Any) -> bool:
    return get_routing_for_object(cv).split.requests.get("groups") not in (None, False)


def for_splitter(cv: Any, params: Arguments) -> Arguments:
    """The keyword arguments of `cv.split`."""
    if is_routing():
        taken = _route(cv, "split", params)
    else:  # a user's own splitter may read groups without having requested them
        declares = isinstance(cv, PurgedSplitter) or type(cv).__module__.startswith("sklearn.")
        takes_groups = requests_groups(cv) if declares else hasattr(cv, "split")
        taken = _only("groups", params) if takes_groups else {}
    check_one_column(cv, taken.get("groups"))
    return taken


def for_scorer(scorer: Any, estimator: Any, params: Arguments) -> Arguments:
    """The keyword arguments of the scorer. Without routing it gets the weights, as in a search."""
    if is_routing():
        return _route(scorer, "score", params)
    function = estimator.score if calls_score_method(scorer) else (metric_of(scorer) or [scorer])[0]
    takes_weights = "sample_weight" in signature(function).parameters
    return _only("sample_weight", params) if takes_weights else {}


def for_fit(estimator: Any, params: Arguments) -> Arguments:
    """The keyword arguments of `estimator.fit`: those that it can take."""
    estimator = search_in(estimator)
    if is_routing():
        taken = _route(estimator, "fit", params)
    else:
        taken = {name: value for name, value in params.items() if _fit_takes(estimator, name)}
    if isinstance(estimator, FoldSearchCV) and is_number_of_folds(estimator.cv):
        taken |= _only("groups", params)
    return taken


def refuse_unused(params: Arguments, outer: Any, models: Iterable[Any], scorer: Any) -> None:
    """An argument that no level reads means that the design is not the one the user has in mind."""
    for name in params:
        alone = _only(name, params)
        is_scored = is_routing() and _route(scorer, "score", alone)
        if is_scored or for_splitter(outer, alone) or any(for_fit(each, alone) for each in models):
            continue
        if name == "groups":
            raise ValueError(
                "groups was given, but none of the splitters uses it. If it holds times, set "
                "time='groups' on purged splitters; to keep groups apart, use GroupKFold."
            )
        raise ValueError(
            f"params has {name!r}, which no model takes. With metadata routing on, request it "
            f"with set_fit_request; with it off, a pipeline takes it as 'step__{name}'."
        )


def _only(name: str, params: Arguments) -> Arguments:
    return {name: params[name]} if name in params else {}


def _route(consumer: Any, method: str, params: Arguments) -> Arguments:
    router = MetadataRouter(owner="skhpo").add(
        consumer=consumer, method_mapping=MethodMapping().add(caller="fit", callee=method)
    )
    wanted = {name: params[name] for name in router.consumes("fit", set(params))}
    return dict(router.route_params(caller="fit", params=wanted).consumer[method])


def _fit_takes(estimator: Any, name: str) -> bool:
    if is_search(estimator := search_in(estimator)):
        if name == "groups":
            return bool(for_splitter(estimator.cv, {"groups": None}))
        return _fit_takes(estimator.estimator, name)
    if isinstance(estimator, Pipeline):
        step, _, rest = name.partition("__")
        return step in estimator.named_steps and _fit_takes(estimator[step], rest)
    if not hasattr(estimator, "fit"):  # a step that the search fills in
        return True
    parameters = signature(estimator.fit).parameters
    passes_on = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    inner = getattr(estimator, "estimator", None)
    return name in parameters or (passes_on and name != "groups" and _fit_takes(inner, name))
