"""Arithmetic whose last bit is the same on any CPU, because the search amplifies any difference."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hubknn._engine.compiled import kernel
from hubknn._engine.distances import Floats, Rows

LN2 = 0.6931471805599453


@kernel
def log(x: float) -> float:
    """Return ln x. The last bit of the C library's logarithm varies between machines."""
    mantissa, exponent = math.frexp(x)
    if mantissa < 0.75:
        mantissa, exponent = 2 * mantissa, exponent - 1
    ratio = (mantissa - 1) / (mantissa + 1)
    series = 0.0
    for odd in range(21, 0, -2):
        series = series * ratio * ratio + 1 / odd
    return 2 * ratio * series + exponent * LN2


def eighth_root(x: Any) -> Any:
    """Return x^(1/8). Every CPU rounds square roots alike, which is not true of powers."""
    return np.sqrt(np.sqrt(np.sqrt(x)))


def mean_one(values: Floats) -> Floats:
    """Scale to mean 1. Unlike `sum`, `cumsum` promises the order in which it adds."""
    total = np.cumsum(values)[-1]
    return values / total * len(values) if total else np.ones(len(values))


def ascending(keys: NDArray[Any]) -> Rows:
    """Return the positions that sort the keys. Equal keys keep their order."""
    return keys.argsort(kind="stable")
