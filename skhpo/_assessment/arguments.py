"""Which of the user's per-row arguments go to which level, with metadata routing on or off."""

from typing import Any

from sklearn import get_config
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import (
    MetadataRouter,
    MethodMapping,
    get_routing_for_object,
)
from sklearn.utils.validation import has_fit_parameter

from skhpo._split import PurgedSplitter

Arguments = dict[str, Any]


def is_search(estimator: Any) -> bool:
    return all(hasattr(estimator, name) for name in ("estimator", "cv", "scoring", "refit"))


def is_routing() -> bool:
    return bool(get_config()["enable_metadata_routing"])


def gather(groups: Any, params: Arguments | None) -> Arguments:
    """One dict, wherever `groups` was given."""
    params = {name: value for name, value in (params or {}).items() if value is not None}
    if groups is None:
        return params
    if params.get("groups", groups) is not groups:
        raise ValueError("groups was given both as groups= and in params. Give it once.")
    return params | {"groups": groups}


def requests_groups(cv: Any) -> bool:
    return get_routing_for_object(cv).split.requests.get("groups") not in (None, False)


def for_splitter(cv: Any, params: Arguments) -> Arguments:
    """The keyword arguments of `cv.split`."""
    if is_routing():
        return _route(cv, "split", params)
    # A user's own splitter may read groups without having requested them.
    declares = isinstance(cv, PurgedSplitter) or type(cv).__module__.startswith("sklearn.")
    takes_groups = requests_groups(cv) if declares else hasattr(cv, "split")
    return {"groups": params["groups"]} if takes_groups and "groups" in params else {}


def for_scorer(scorer: Any, params: Arguments) -> Arguments:
    """The keyword arguments that `cross_validate` gives to the scorer."""
    return _route(scorer, "score", params) if is_routing() else {}


def for_search(search: Any, scorer: Any, outer: Any, params: Arguments) -> Arguments:
    """The `params` of `cross_validate`: all but those that only the outer splitter uses."""
    if is_routing():
        outer_only = _consumed(outer, "split", params) - set(for_baseline(search, scorer, params))
    else:
        outer_only = set() if for_splitter(search.cv, params) else {"groups"}
    return {name: value for name, value in params.items() if name not in outer_only}


def for_baseline(baseline: Any, scorer: Any, params: Arguments) -> Arguments:
    """The `params` of `cross_validate`: those that the estimator or the scorer can take."""
    if is_routing():
        names = _consumed(baseline, "fit", params) | _consumed(scorer, "score", params)
    else:
        names = {name for name in params if _fit_takes(baseline, name)}
    return {name: value for name, value in params.items() if name in names}


def refuse_unused_groups(params: Arguments, splitters: list[Any], estimators: list[Any]) -> None:
    """Groups that no level reads mean that the design is not the one the user has in mind."""
    if "groups" not in params:
        return
    groups = {"groups": params["groups"]}
    if any(for_splitter(cv, groups) for cv in splitters):
        return
    if is_routing() and any(_consumed(estimator, "fit", groups) for estimator in estimators):
        return
    raise ValueError(
        f"groups was given, but none of the splitters {splitters} uses it. If it holds times, set "
        "time='groups' on purged splitters; to keep groups apart, use GroupKFold."
    )


def _route(consumer: Any, method: str, params: Arguments) -> Arguments:
    router = MetadataRouter(owner="nested_cross_validate").add(
        consumer=consumer, method_mapping=MethodMapping().add(caller="fit", callee=method)
    )
    wanted = {name: params[name] for name in _consumed(consumer, method, params)}
    return dict(router.route_params(caller="fit", params=wanted).consumer[method])


def _consumed(consumer: Any, method: str, params: Arguments) -> set[str]:
    return set(get_routing_for_object(consumer).consumes(method, set(params)))


def _fit_takes(estimator: Any, name: str) -> bool:
    if is_search(estimator):
        if name == "groups":
            return bool(for_splitter(estimator.cv, {"groups": None}))
        return _fit_takes(estimator.estimator, name)
    if isinstance(estimator, Pipeline):
        step, _, rest = name.partition("__")
        return step in estimator.named_steps and _fit_takes(estimator[step], rest)
    return bool(has_fit_parameter(estimator, name))
