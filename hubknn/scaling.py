"""Min-max scaling under which Theorem 1 still holds, because it sets its own rows aside."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hubknn._engine.distances import Floats, Rows

MOST_ROWS = 1000


def scaling_rows(n: int) -> Rows:
    """Return the fifth of the rows that is spent on the ranges. It depends on n alone."""
    count = min(max(n // 5, 2), MOST_ROWS)
    return np.random.RandomState(n).permutation(n)[:count]  # NumPy never changes this stream


class Ranges(NamedTuple):
    """The least value and the span of each feature. Stored models of format 0.1 name this class."""

    low: Floats
    span: Floats

    @classmethod
    def of(cls, X: NDArray[Any]) -> "Ranges":
        """Measure the ranges of these rows. A constant feature keeps its unit."""
        low = X.min(axis=0).astype(np.float64)
        span = X.max(axis=0) - low
        return cls(low, np.where(span > 0, span, 1))

    def scale(self, X: NDArray[Any]) -> Floats:
        """Map each range to [0, 1]."""
        with np.errstate(over="ignore"):
            return (X - self.low) / self.span
