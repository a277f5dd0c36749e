"""The hold-out certificate, for everything that Theorem 1 cannot see."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn import config_context
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GroupShuffleSplit, ShuffleSplit
from sklearn.utils import _safe_indexing, check_random_state, get_tags, indexable
from sklearn.utils.multiclass import check_classification_targets

from hubknn._engine.repeats import first_occurrences, withhold_with_copies
from hubknn.bound import binomial_tail_inverse, format_bound, format_confidence

Rows = NDArray[np.intp]
Split = tuple[Rows, dict[str, Rows]]  # the rows to fit on, and the rows to test on for each unit


@dataclass(frozen=True, eq=False, repr=False)
class Certificate:
    """A bound on the true error of one fitted model, as `certify` returns it.

    Attributes
    ----------
    bound : float
        With probability at least 1 − delta, the true error of `model` is no higher.
    model : estimator
        The fitted clone. The bound applies to it alone, and not to a new fit on all the rows.
    n_errors, n_trials : int
        The errors behind the bound, and the number of rows that they were counted on.
    delta : float
        The probability that the bound is allowed to fail.
    unit : {"rows", "distinct rows", "groups"}
        What the trials are. With "distinct rows", repeats were taken for copies.
    train_indices, test_indices : ndarray
        The positions of the rows that `model` was fitted on, and of the trials.
    """

    bound: float
    model: Any
    n_errors: int
    n_trials: int
    delta: float
    unit: str
    train_indices: Rows
    test_indices: Rows

    def __repr__(self) -> str:
        new = "a random row of a new group" if self.unit == "groups" else "new rows"
        doubt = "; if the repeated rows are not copies, pass groups=range(len(y))"
        advice = doubt if self.unit == "distinct rows" else ""
        return (
            f"With {format_confidence(self.delta)} confidence, this model's error on {new} from "
            f"the same source is at most {format_bound(self.bound)} (it got {self.n_errors:,} of "
            f"{self.n_trials:,} held-out {self.unit} wrong{advice})."
        )


def certify(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    delta: float = 0.05,
    test_size: float = 0.25,
    groups: Any = None,
    random_state: int | np.random.RandomState | None = None,
) -> Certificate:
    """Fit a classifier on a random part of the rows, and bound its true error on the rest.

    The rows, or the groups, must be independent draws from the source of the future ones. The
    split is not stratified, because that would make the held-out rows depend on each other.

    Parameters
    ----------
    estimator : classifier, Pipeline or search
        It is cloned, and must contain every step that learns from the data.
    X, y : array-like
        The raw rows, in any form that `estimator` takes, and their labels. Precomputed distances
        are a square matrix; the model then predicts from the columns in `train_indices`.
    delta : float, default=0.05
        The probability that the bound is allowed to fail.
    test_size : float or int, default=0.25
        The share or the number of rows to hold out, or of groups if there are any.
    groups : array-like, optional
        The independent unit of each row, such as its patient. Whole groups are held out, and one
        random row of each is tested, so the bound weighs all groups alike. A splitter inside
        `estimator` that needs the groups receives them. Without groups, rows that repeat exactly
        are treated as possible copies; `groups=range(len(y))` says that they are not.
    random_state : int or RandomState, optional
        Decides the split. The estimator keeps its own `random_state`.

    Returns
    -------
    Certificate

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> X, y = np.r_[0:50, 100:150].reshape(-1, 1), [0] * 50 + [1] * 50
    >>> certificate = certify(GaussianNB(), X, y, random_state=0)
    >>> certificate.n_errors, certificate.n_trials, format_bound(certificate.bound)
    (0, 25, '11.3%')
    """
    model = clone(estimator)
    if not is_classifier(model):
        raise TypeError(f"certify needs a classifier, got {estimator!r}.")
    if not (isinstance(delta, Real) and 0 < delta <= 1):
        raise ValueError(f"delta must be above 0 and at most 1, got {delta!r}.")
    if X is None or isinstance(X, str):
        raise TypeError(f"X must hold the rows themselves, got {X!r}.")
    y = _complete(y, "y")
    if len(y) < 2:
        raise ValueError(f"certify needs at least 2 rows, got {len(y)}.")
    check_classification_targets(y)
    if groups is not None:
        codes: dict[Any, int] = {}
        groups = np.array([codes.setdefault(g, len(codes)) for g in _complete(groups, "groups")])
    X, y, groups = indexable(X, y, groups)
    pairwise = get_tags(model).input_tags.pairwise
    if pairwise and np.shape(X) != (len(y), len(y)):
        raise ValueError(f"Precomputed distances must be a square matrix, got {np.shape(X)}.")
    if pairwise and not issparse(X):
        X = np.asarray(X)

    rng = check_random_state(random_state)
    if groups is None:
        train, tests = _split_rows(X, y, test_size, rng)
    else:
        train, tests = _split_groups(groups, test_size, rng)

    def features(rows: Rows) -> Any:
        part = _safe_indexing(X, rows)
        return _safe_indexing(part, train, axis=1) if pairwise else part

    if groups is not None and any(map(_splits_by_group, model.get_params().values())):
        with config_context(enable_metadata_routing=True):
            model.fit(features(train), y[train], groups=groups[train])
    else:
        model.fit(features(train), y[train])

    certificates = []
    for unit, test in tests.items():
        errors = int(np.sum(np.ravel(model.predict(features(test))) != y[test])) if len(test) else 0
        bound = binomial_tail_inverse(len(test), errors, delta)
        certificates.append(Certificate(bound, model, errors, len(test), delta, unit, train, test))
    return max(certificates, key=lambda certificate: certificate.bound)


def _split_groups(groups: Rows, test_size: float, rng: np.random.RandomState) -> Split:
    """Hold out whole groups, and test one random row of each, so that trials are independent."""
    n_groups = len(np.unique(groups))
    if n_groups < 2:
        raise ValueError(f"certify needs at least 2 groups, got {n_groups}.")
    splitter = GroupShuffleSplit(1, test_size=test_size, random_state=rng)
    train, held_out = next(splitter.split(groups, groups=groups))
    held_out = rng.permutation(held_out)
    test = np.sort(held_out[np.unique(groups[held_out], return_index=True)[1]])
    return train, {"groups" if n_groups < len(groups) else "rows": test}


def _split_rows(X: Any, y: NDArray[Any], test_size: float, rng: np.random.RandomState) -> Split:
    """Hold out random rows and, if any rows repeat, also distinct rows with their copies."""
    splitter = ShuffleSplit(1, test_size=test_size, random_state=rng)
    train, test = map(np.sort, next(splitter.split(y)))
    first = first_occurrences(X)
    if np.array_equal(first, np.arange(len(y))):
        return train, {"rows": test}
    unseen = withhold_with_copies(first, train, rng)
    rest = train[~unseen[train]]
    if len(set(y[rest])) < 2:  # too few distinct rows to spare any
        return train, {"rows": test, "distinct rows": test[:0]}
    return rest, {"rows": test, "distinct rows": np.unique(first[unseen])}


def _splits_by_group(part: Any) -> bool:
    is_splitter = hasattr(part, "split") and hasattr(part, "get_metadata_routing")
    return is_splitter and bool(part.get_metadata_routing().consumes("split", ["groups"]))


def _complete(values: Any, name: str) -> NDArray[Any]:
    """Return one value for each row as an array, and refuse missing ones."""
    cells = np.asarray(values, dtype=object)
    if cells.ndim == 0 or cells.size != len(cells):
        raise ValueError(f"{name} must hold one value for each row, got shape {cells.shape}.")
    for row, cell in enumerate(cells.ravel()):
        if not isinstance(cell, str) and str(cell) in ("None", "nan", "NaT", "<NA>"):
            raise ValueError(f"{name} has no value in row {row}.")
    return np.ravel(values)
