"""Estimators that fit other estimators, which are called their parts."""

from typing import Any, NamedTuple

from skhpo._learners.base import class_name, names
from skhpo._sklearn import has_callbacks


class Wrapper(NamedTuple):
    """Its `fit` fits each part once, and each of its other methods asks each part once."""

    listed: str | None  # the parameter that lists named parts
    single: str | None = None  # the parameter that holds one part
    late: frozenset[str] = frozenset()  # its own parameters that have no bearing on any part
    chained: bool = False  # each part gets the output of the one before

    def parts(self, estimator: Any) -> list[tuple[str, Any]]:
        """With their names. Some may be words, such as "drop"."""
        listed = [tuple(each[:2]) for each in getattr(estimator, self.listed or "", ())]
        return listed + ([(self.single, getattr(estimator, self.single))] if self.single else [])


# By default, scikit-learn's pipeline sends this argument of a step through the steps before it.
TRANSFORMED_ARGUMENT = "X_val"
PIPELINE = Wrapper("steps", chained=True)
RESAMPLING_PIPELINE = Wrapper("steps", chained=True)
VOTING = Wrapper("estimators", late=names("flatten_transform voting weights"))
WRAPPERS = {
    ("imblearn", "Pipeline"): RESAMPLING_PIPELINE,
    ("sklearn", "Pipeline"): PIPELINE,
    ("sklearn", "ColumnTransformer"): Wrapper(
        "transformers", "remainder", names("sparse_threshold transformer_weights")
    ),
    ("sklearn", "FeatureUnion"): Wrapper("transformer_list", late=names("transformer_weights")),
    ("sklearn", "FixedThresholdClassifier"): Wrapper(
        None, "estimator", names("pos_label response_method threshold")
    ),
    ("sklearn", "TransformedTargetRegressor"): Wrapper(None, "regressor"),
    ("sklearn", "VotingClassifier"): VOTING,
    ("sklearn", "VotingRegressor"): VOTING,
}


def wrapper_of(estimator: Any) -> Wrapper | None:
    """What is known of this very class, unless the user wants to watch each of its fits."""
    wrapper = WRAPPERS.get(class_name(type(estimator)))
    if wrapper is None or has_callbacks(estimator):
        return None
    is_usual = getattr(estimator, "transform_input", None) in (None, (TRANSFORMED_ARGUMENT,))
    return wrapper if is_usual and not getattr(estimator, "verbose", False) else None
