"""Checks that turn bad input into a clear error before any work starts."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Any

import numpy as np
import psutil
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, validate_data

from hubknn._engine.distances import ANGULAR, METRICS, Floats, Rows
from hubknn._engine.space import COPY_PAIRS, FEW_ROWS, WHOLE_ROWS

LARGEST = 1e140  # sums of squares of larger differences overflow; below 1 / this, they vanish
# How scikit-learn's validation is to prepare an array for `check_values`.
ARRAY_RULES = {"accept_sparse": "csr", "dtype": "numeric", "ensure_all_finite": False}


class NotNumeric(ValueError, TypeError):
    """Input that is not numbers. scikit-learn's checks expect a `TypeError` for some of it."""


def check_count(name: str, value: Any, least: int) -> None:
    """Refuse a parameter that is not a whole number from `least` up."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def check_number(name: str, value: Any, most: float, zero: bool = True) -> None:
    """Refuse a parameter that is not a number between 0 and `most`."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not is_number or not 0 <= float(value) <= most or (value == 0 and not zero):
        interval = f"{'[' if zero else '('}0, {most:g}]"
        raise ValueError(f"{name} must be a number in {interval}, not {value!r}.")


def check_parameters(values: dict[str, Any]) -> None:
    """Refuse the parameters of a `HubKNNClassifier` that no data could make right."""
    for name, least in {"n_neighbors": 1, "population_size": 1, "n_generations": 0}.items():
        check_count(name, values[name], least)
    if values["max_references"] is not None:
        check_count("max_references", values["max_references"], 1)
    if values["n_jobs"] is not None and not (
        isinstance(values["n_jobs"], Integral) and values["n_jobs"]
    ):
        raise ValueError(f"n_jobs must be None or a whole number but 0, not {values['n_jobs']!r}.")
    if not (isinstance(values["compression"], str) and values["compression"] == "auto"):
        check_number('compression, unless "auto",', values["compression"], 100, zero=False)
    check_number("uncertainty_weight", values["uncertainty_weight"], 1e6)
    check_number("tolerance", values["tolerance"], 1)
    check_number("delta", values["delta"], 1, zero=False)
    for name in ("scale", "hub_guidance", "crossover"):
        if not isinstance(values[name], bool | np.bool_):
            raise ValueError(f"{name} must be True or False, not {values[name]!r}.")
    if values["scale"] and values["metric"] == "precomputed":
        raise ValueError("scale=True needs features, and precomputed distances are none.")


def check_room(n: int, n_neighbors: int, needed: int, max_references: int | None) -> None:
    """Refuse a vote that has too few rows or references to draw on."""
    if n_neighbors > n:
        raise ValueError(f"n_neighbors is {n_neighbors}, but X has only {n} sample(s).")
    if max_references is not None and max_references < needed:
        raise ValueError(
            f"max_references is {max_references}, but it takes {needed} for every class to be "
            f"able to win a vote of {n_neighbors}."
        )


def class_weights(given: Any, classes: NDArray[Any], counts: Rows) -> Floats:
    """Return the weight of each class, the largest being 1. A class that a dict omits has 1."""
    if isinstance(given, str) and given == "balanced":
        return counts.min() / counts
    given, names = {} if given is None else given, classes.tolist()
    if not isinstance(given, Mapping):
        raise ValueError(f'class_weight must be None, a dict or "balanced", not {given!r}.')
    if set(given) - set(names) and set(names) - set(given):
        raise ValueError(f"class_weight names {list(given)}, but the classes are {names}.")
    for weight in given.values():
        check_number("A value of class_weight", weight, LARGEST)
    weights = np.array([given.get(name, 1) for name in names], np.float64)
    if not weights.any():
        raise ValueError("class_weight must not be 0 for every class.")
    return weights / weights.max()


def training_data(
    estimator: BaseEstimator, X: Any, y: Any, metric: str
) -> tuple[NDArray[Any], NDArray[Any], Rows]:
    """Return the rows as a dense array, the classes, and the number of each row's class."""
    with _naming_non_numbers(X):
        checked, targets = validate_data(estimator, X, y, **ARRAY_RULES)
        checked = _as_numbers(checked)
    if targets.dtype == object and None in (listed := targets.tolist()):
        raise ValueError(f"y has no label at row {listed.index(None)}: fill it in or drop the row.")
    try:
        check_classification_targets(targets)
        classes, labels = np.unique(targets, return_inverse=True)
    except TypeError as error:
        raise ValueError(f"The labels in y must be all text or all numbers: {error}") from None
    n, width = checked.shape
    needed, free = memory_needed(n, width, metric), psutil.virtual_memory().available
    if needed > free:
        raise MemoryError(
            f"{n:,} rows of {width:,} features need about {needed / 1e9:,.1f} GB, but "
            f"{free / 1e9:,.1f} GB are free: use fewer rows or features."
        )
    check_values(checked, metric, getattr(estimator, "feature_names_in_", None))
    if metric == "precomputed" and n != width:
        raise ValueError(f"Precomputed distances must be a square matrix, not {n} × {width}.")
    return checked.toarray() if issparse(checked) else np.asarray(checked), classes, labels


def query_data(estimator: BaseEstimator, X: Any, metric: str) -> Any:
    """Return the checked rows to predict, as an array or a sparse matrix."""
    with _naming_non_numbers(X):
        if metric == "precomputed":  # scikit-learn wants a bad value named before a wrong width
            check_values(_as_numbers(check_array(X, **ARRAY_RULES)), metric)
        checked = _as_numbers(validate_data(estimator, X, reset=False, **ARRAY_RULES))
    check_values(checked, metric, getattr(estimator, "feature_names_in_", None))
    return checked


def _as_numbers(X: Any) -> Any:
    """Convert what scikit-learn has left as objects, in which None becomes NaN. Refuse dates."""
    if X.dtype.kind in "mM":
        raise TypeError(f"its values are {X.dtype}")
    return X.astype(np.float64) if X.dtype == object else X


@contextmanager
def _naming_non_numbers(X: Any) -> Iterator[None]:
    """Turn a failed conversion into an error that says what X must hold, and names a bad column."""
    try:
        yield
    except TypeError as error:
        for name, dtype in getattr(getattr(X, "dtypes", None), "items", list)():
            if dtype.kind not in "biuf":
                raise NotNumeric(f"X must hold numbers, but column {name!r} is {dtype}.") from error
        raise NotNumeric(f"X must be an array of numbers: {error}") from error


def check_values(X: Any, metric: str, names: Any = None) -> None:
    """Refuse missing, infinite and overlarge values, naming the first by row and column."""
    if metric not in METRICS:
        raise ValueError(f"metric must be one of {', '.join(METRICS)}, not {metric!r}.")
    if metric == "precomputed" and issparse(X):
        raise ValueError("Precomputed distances must be a dense matrix, not a sparse one.")
    least = np.float64(0 if metric == "precomputed" else -LARGEST)
    most = np.float64(LARGEST)
    values = X.data if issparse(X) else X
    if values.size == 0 or (least <= values.min() and values.max() <= most):
        return
    first = np.argmax(~((least <= values) & (values <= most)))
    if issparse(X):
        row, column = np.searchsorted(X.indptr, first, "right") - 1, X.indices[first]
    else:
        row, column = np.unravel_index(first, X.shape)
    value = X[row, column]
    place = f"row {row}, column {column if names is None else repr(names[column])}"
    if np.isnan(value):
        raise ValueError(f"X has a missing value (NaN) at {place}: fill it in or drop the row.")
    if least == 0 and -np.inf < value < 0:
        raise ValueError(f"Negative values in data cannot be distances: X has {value} at {place}.")
    raise ValueError(f"X has {value} at {place}, but its values must lie within ±{LARGEST:g}.")


def memory_needed(n: int, width: int, metric: str) -> int:
    """Estimate the bytes that a fit needs beyond its input."""
    per_cell = 8 if metric == "precomputed" else 40 if metric in ANGULAR else 32
    distances = 4 * min(n, WHOLE_ROWS) ** 2  # those that the search holds at once
    if n <= FEW_ROWS:  # there are also tables for the folds, and the distances to copies
        distances = 20 * n**2 + min(200 * n**2, 2 * COPY_PAIRS)
    return n * (per_cell * width + 900) + distances + 16_000_000


def check_spread(points: NDArray[np.floating[Any]]) -> None:
    """Refuse rows whose differences are all too small to be squared."""
    if 0 < np.ptp(points, axis=0).max() < 1 / LARGEST:
        raise ValueError(f"The rows of X differ by less than {1 / LARGEST:g}: use scale=True.")
