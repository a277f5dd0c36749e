"""Distances that come out the same, to the last bit, on any CPU.

Every sum runs over the features in their order, so no result depends on BLAS or on vector width.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hubknn._engine.compiled import kernel

Floats = NDArray[np.floating[Any]]
Rows = NDArray[np.intp]

METRICS = ("euclidean", "manhattan", "cosine", "correlation", "precomputed")
ANGULAR = ("cosine", "correlation")  # these are Euclidean distances between points on a sphere


@kernel
def pair_sums(left: Floats, right_columns: Floats, squared: bool) -> Floats:
    """Sum squared or absolute differences between each row of one array and column of another."""
    n_features, width = right_columns.shape
    sums = np.zeros((len(left), width), left.dtype)
    for first in range(0, n_features, 16):  # so many features stay in the cache
        last = min(first + 16, n_features)
        for a in range(len(left)):
            out = sums[a]
            for f in range(first, last - 3, 4):
                w, x, y, z = left[a, f], left[a, f + 1], left[a, f + 2], left[a, f + 3]
                for b in range(width):
                    s, t = w - right_columns[f, b], x - right_columns[f + 1, b]
                    u, v = y - right_columns[f + 2, b], z - right_columns[f + 3, b]
                    if squared:
                        out[b] = out[b] + s * s + t * t + u * u + v * v
                    else:
                        out[b] = out[b] + abs(s) + abs(t) + abs(u) + abs(v)
            for f in range(last - last % 4, last):
                w = left[a, f]
                for b in range(width):
                    s = w - right_columns[f, b]
                    out[b] += s * s if squared else abs(s)
    return sums


def sums_between(left: Floats, right: Floats, metric: str) -> Floats:
    """Return the matrix of sums that rank distances: of squares, except for manhattan."""
    columns = np.array(right.T, order="C")
    return pair_sums(np.require(left, requirements=["C", "W"]), columns, metric != "manhattan")


def from_sums(sums: Floats, metric: str) -> Floats:
    """Turn the sums that rank distances into the distances."""
    return np.sqrt(sums) if metric == "euclidean" else sums / 2 if metric in ANGULAR else sums


def ranking_metric(metric: str) -> str:
    """Return the metric under which the embedded points rank as the rows do under this one."""
    return "euclidean" if metric in ANGULAR else metric


def embed(X: NDArray[Any], metric: str) -> Floats:
    """Return float64 points whose `sums_between` rank the rows of X as the metric does."""
    points = np.require(X, np.float64, ["C", "E", "W"])
    if metric not in ANGULAR:
        return points
    if metric == "correlation":
        points = points - points[:, :1]  # makes a constant row exactly zero
        points -= np.cumsum(points, axis=1)[:, -1:] / points.shape[1]
    largest = np.abs(points).max(axis=1, keepdims=True)
    empty = largest == 0  # such rows get an axis of their own, at distance 1 from all others
    points = np.hstack([points / np.where(empty, 1, largest), empty])
    return points / np.sqrt(np.cumsum(points * points, axis=1)[:, -1:])


def rough_centre(points: Floats) -> Floats:
    """Return the median of a few of the points, which an outlier cannot drag away."""
    sample = np.sort(points[:: len(points) // 32 + 1], axis=0)
    return sample[len(sample) // 2]


def cut(
    points: Floats, metric: str, rows: Rows, n_parts: int, rng: np.random.Generator
) -> list[Rows]:
    """Cut the space into parts with equally many of the rows, across lines between random rows."""
    if n_parts <= 1:
        return [rows]
    ends = rows[rng.integers(len(rows), size=2)]
    blocks = np.array_split(rows, len(rows) // 1024 + 1)
    first, second = np.hstack([sums_between(points[ends], points[b], metric) for b in blocks])
    rows = rows[np.argsort(first - second, kind="stable")]
    half = n_parts // 2
    middle = len(rows) * half // n_parts
    return [
        *cut(points, metric, rows[:middle], half, rng),
        *cut(points, metric, rows[middle:], n_parts - half, rng),
    ]
