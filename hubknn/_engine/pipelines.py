"""Notice when a fit happens inside a Pipeline that Theorem 1 does not cover.

A Pipeline tells its steps nothing about each other, so the only way to know is the call stack.
"""

import inspect
from collections.abc import Iterator
from typing import Any

from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.random_projection import BaseRandomProjection
from sklearn.utils import get_tags

FIT_METHODS = {"fit", "_fit", "fit_predict", "fit_resample", "fit_transform"}
BLIND_TO_VALUES = (FrozenEstimator, PolynomialFeatures, BaseRandomProjection)
ADVICE = "Certify the whole pipeline on the raw rows: hubknn.certify(pipeline, X, y).bound"


def why_bound_is_void(estimator: Any) -> str | None:
    """Say why `estimator`, whose `fit` is calling, can have no `error_bound_`; or return None."""
    resampling, inner = False, None
    for owner, method, position in _running_fits():
        resampling |= owner is estimator and method == "fit_resample"
        if not isinstance(owner, Pipeline) or owner is inner:
            continue
        inner = owner
        for name, step in owner.steps[:position]:
            if _learns(step):
                return (
                    f"There is no error_bound_, because the pipeline's step {name!r} "
                    f"({type(step).__name__}) was fitted on the same rows, which Theorem 1 does "
                    f"not allow for. {ADVICE}"
                )
        if resampling and position != -1:
            return (
                f"There is no error_bound_, because the step {owner.steps[position][0]!r} only "
                f"chose the rows for {owner.steps[-1][0]!r}, about which Theorem 1 says nothing. "
                f"{ADVICE}"
            )
    return None


def _running_fits() -> Iterator[tuple[Any, str, int]]:
    """Yield the object, method and pipeline position of each fit under way, innermost first.

    Both libraries fit the last step in the public method, and the others in a loop in `_fit`.
    """
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        if (method := frame.f_code.co_name) in FIT_METHODS:
            yield frame.f_locals.get("self"), method, frame.f_locals.get("step_idx", -1)


def _learns(step: Any) -> bool:
    """Tell whether a fitted step may depend on the rows that it was fitted on."""
    if step is None or isinstance(step, str):
        return False
    if isinstance(step, Pipeline):
        return any(_learns(part) for _, part in step.steps)
    if isinstance(step, FeatureUnion):
        return any(_learns(part) for _, part in step.transformer_list)
    if isinstance(step, ColumnTransformer):
        choosers = [columns for _, _, columns in step.transformers if callable(columns)]
        chooses = not all(isinstance(chooser, make_column_selector) for chooser in choosers)
        return chooses or any(_learns(part) for _, part, _ in step.transformers_)
    if hasattr(step, "fit_resample") or not hasattr(step, "get_params"):
        return True
    if isinstance(step, BLIND_TO_VALUES):
        return False
    if hasattr(step, "__sklearn_tags__") and not get_tags(step).requires_fit:
        return False
    # Anything else has learnt nothing only if it holds no more than plain settings.
    settings = step.get_params(deep=False)
    stored = set(vars(step)) - {*settings, "n_features_in_", "feature_names_in_"}
    return bool(stored) or any(hasattr(value, "fit") for value in settings.values())
