"""The k-NN rule: find the nearest rows, and let them vote.

Equal distances go to the earlier row, and a tied vote to the tied class with the nearest member.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hubknn._engine.distances import Floats, Rows
from hubknn._engine.index import Index  # stored models of format 0.1 look for it here


def nearest(
    queries: NDArray[Any] | None, points: NDArray[Any], k: int, metric: str = "euclidean"
) -> tuple[Floats, Rows]:
    """Return the distances and positions of the k points nearest to each query.

    With `queries=None` the points are the queries, and none is its own neighbour.
    """
    own, index = np.arange(len(points)), Index.among(points, slice(None), metric)
    if queries is not None:
        return index.query(queries, k)
    distances, rows = index.query(points, k + 1)
    others = rows != own[:, None]
    others[others.all(axis=1), -1] = False
    return distances[others].reshape(len(own), k), rows[others].reshape(len(own), k)


def count_votes(labels: NDArray[Any], n_classes: int) -> Rows:
    """Count the classes in each row of neighbours' labels, which run from 0 to n_classes − 1."""
    cells = labels + n_classes * np.arange(len(labels))[:, None]
    return np.bincount(cells.ravel(), minlength=len(labels) * n_classes).reshape(-1, n_classes)


def vote(labels: NDArray[Any]) -> NDArray[Any]:
    """Return the winner of each row of neighbours' class numbers, given nearest first."""
    if labels.shape[1] <= 2:
        return labels[:, 0]
    columns = np.array(labels.T, np.int32, order="C")
    winner, most = columns[0], np.zeros(len(labels), np.int32)
    for column in columns:
        support = (columns == column).sum(axis=0, dtype=np.int32)
        winner, most = np.where(support > most, column, winner), np.maximum(support, most)
    return winner
