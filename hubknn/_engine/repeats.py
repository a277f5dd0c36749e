"""Find the rows that repeat exactly, and keep possible copies from spoiling a test."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse

BATCH_VALUES = 2**20  # so many values are copied at once


def first_occurrences(X: Any, y: Any = None) -> NDArray[np.intp]:
    """Return, for each row, the position of the first row with the same features and label.

    X may be an array, a sparse matrix, a data frame or a list of anything, and missing cells count
    as equal. Rows are compared by a 64-bit hash, which needs no second copy of a dense X.

    Examples
    --------
    >>> first_occurrences([[1, 2], [3, 4], [1, 2], [1, 2]], ["a", "a", "a", "b"]).tolist()
    [0, 1, 0, 3]
    """
    rows = _contents(X) if y is None else zip(_contents(X), _contents(y), strict=True)
    hashes = np.fromiter(map(hash, rows), np.int64)
    _, first, inverse = np.unique(hashes, return_index=True, return_inverse=True)
    return first[inverse]


def withhold_with_copies(
    first: NDArray[np.intp], train: NDArray[np.intp], rng: np.random.RandomState
) -> NDArray[np.bool_]:
    """Mark a fair sample of the distinct rows, with all their copies, given a random split.

    The rows that `train` misses will not do, because a row with many copies is seldom among them.
    Nor may the choice look at the other rows, or they would stop being a fair test of true draws.
    So a row that is in `train` c times is marked with a chance that depends on c alone: 1 for
    c = 0, 0 for c = 1, and on average the held-out share, however many copies there are in all.
    No such chances exist if over half is held out; then every distinct row has an even chance.
    """
    share = 1 - len(train) / len(first)
    seen = np.bincount(first[train], minlength=len(first))
    chance = share + (1 - share) * (share / (share - 1)) ** seen if share <= 0.5 else 0.5
    return (rng.random(len(first)) < chance)[first]


def _contents(data: Any) -> Iterator[bytes | str]:
    """Yield one string for each row, the same for equal rows."""
    if issparse(data):
        data = csr_array(data, copy=True)
        data.sum_duplicates()
        data.eliminate_zeros()
        for start, stop in pairwise(data.indptr):
            yield data.indices[start:stop].tobytes() + data.data[start:stop].tobytes()
        return
    array = np.asarray(data, dtype=None if hasattr(data, "shape") else object)
    array = array.reshape(len(array), -1)
    step = max(BATCH_VALUES // max(array.shape[1], 1), 1)
    for start in range(0, len(array), step):
        batch = array[start : start + step]
        if batch.dtype.kind in "biuf" and batch.size:
            batch = np.add(batch, 0, order="C")  # -0.0 + 0 is 0.0
            yield from batch.view(f"V{batch[0].nbytes}").ravel().tolist()
        else:
            yield from map(repr, batch.tolist())
