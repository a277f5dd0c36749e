"""Which labels are uncertain, and which rows are predictive hubs."""

from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator

from hubknn._engine.arithmetic import eighth_root, mean_one
from hubknn._engine.distances import Floats, Rows, cut, embed, ranking_metric
from hubknn._engine.inputs import check_count, check_number, check_spread, training_data
from hubknn.neighbours import nearest

N_NEIGHBOURS = 10
UNCERTAINTY_WEIGHT = 0.5
EXACT_ROWS = 20_000  # up to here, the public functions seek neighbours among all rows
PART_ROWS = 6000  # a larger set is cut into parts of the space of at most this size


class Neighbourhood(NamedTuple):
    """Each row's nearest other rows."""

    rows: Rows  # (n, k)
    agrees: NDArray[np.bool_]  # (n, k): whether the neighbour has the row's label
    distances: Floats  # (n, k), rising

    def uncertainty(self) -> Floats:
        """Return 4·a·(1 − a), where a is the share of neighbours that agree."""
        share = self.agrees.sum(axis=1) / max(self.agrees.shape[1], 1)
        return 4 * share * (1 - share)

    def weights(self, uncertainty_weight: float) -> Floats:
        """Return 1 + uncertainty_weight · uncertainty, scaled to mean 1."""
        return mean_one(1 + uncertainty_weight * self.uncertainty())

    def hubness(self, weights: Floats) -> Floats:
        """Return the weight of the rows that each row helps, less that of those it misleads."""
        votes = np.where(self.agrees, weights[:, None], -weights[:, None])
        return np.bincount(self.rows.ravel(), votes.ravel(), len(weights)).astype(np.float64)

    def stand_ins(self) -> Floats:
        """Return the distance to each row's nearest classmate, or infinity if it lists none."""
        return self.distances.min(axis=1, where=self.agrees, initial=np.inf)

    def random_classmates(self, rows: Rows, rng: np.random.Generator) -> Rows:
        """Return one of the classmates that each of these rows lists, or else the row itself."""
        counts = self.agrees.sum(axis=1)[rows]
        classmates_first = np.argsort(~self.agrees, axis=1, kind="stable")
        chosen = classmates_first[rows, (rng.random(rows.shape) * counts).astype(np.intp)]
        return np.where(counts > 0, self.rows[rows, chosen], rows)

    def among(self, kept: Rows) -> "Neighbourhood":
        """Return the lists of some rows. A row stands in for a neighbour that is not among them."""
        position = np.full(len(self.rows), -1)
        position[kept] = own = np.arange(len(kept))
        rows = position[self.rows[kept]]
        agrees = self.agrees[kept] & (rows >= 0)
        return Neighbourhood(np.where(rows >= 0, rows, own[:, None]), agrees, self.distances[kept])


def rarity_weights(labels: Rows) -> Floats:
    """Return the size of each row's class to the power −1/8, which protects rare classes."""
    return 1 / eighth_root(np.bincount(labels))[labels]


def hub_ranks(hubness: Floats, labels: Rows) -> Floats:
    """Return each row's rank by hubness within its class, from about 0.05 up to about 1.05."""
    counts, order = np.bincount(labels), np.lexsort((hubness, labels))
    places = np.arange(len(labels)) - np.repeat(np.cumsum(counts) - counts, counts)
    ranks = np.empty(len(labels))
    ranks[order] = (places + 0.5) / np.repeat(counts, counts) + 0.05
    return ranks


def neighbourhood(
    points: Floats,
    labels: NDArray[Any],
    metric: str,
    k: int = N_NEIGHBOURS,
    exact_rows: int = PART_ROWS,
    n_jobs: int | None = None,
) -> Neighbourhood:
    """Find the k neighbours of each of the embedded points."""
    check_spread(points)
    n, k = len(points), min(k, len(points) - 1)
    ranked_by = ranking_metric(metric)
    if n <= exact_rows or metric == "precomputed":
        distances, rows = nearest(None, points, k, ranked_by)
    else:
        n_parts = -(-n // max(PART_ROWS, 4 * k))
        parts = cut(points, metric, np.arange(n), n_parts, np.random.default_rng(0))
        parts = [np.sort(part) for part in parts]
        found = Parallel(n_jobs, prefer="threads")(
            delayed(nearest)(None, points[part], k, ranked_by) for part in parts
        )
        distances, rows = np.empty((n, k)), np.empty((n, k), np.intp)
        for part, (lengths, positions) in zip(parts, found, strict=True):
            distances[part], rows[part] = lengths, part[positions]
    return Neighbourhood(rows, labels[rows] == labels[:, None], distances)


def _checked_neighbourhood(X: Any, y: Any, n_neighbors: int, metric: str) -> Neighbourhood:
    check_count("n_neighbors", n_neighbors, 1)
    data, _, labels = training_data(BaseEstimator(), X, y, metric)
    return neighbourhood(embed(data, metric), labels, metric, n_neighbors, EXACT_ROWS)


def label_uncertainty(
    X: ArrayLike, y: ArrayLike, *, n_neighbors: int = N_NEIGHBOURS, metric: str = "euclidean"
) -> Floats:
    """Return how much each row's neighbours are in doubt about its label.

    With a the share of the row's nearest other rows that have its label, this is 4·a·(1 − a):
    1 on a border, and 0 where the neighbours all agree or all disagree.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
    y : array-like of shape (n_samples,)
    n_neighbors : int, default=10
        Above 20,000 rows, neighbours are sought only within parts of the space of 6,000 rows.
    metric : {"euclidean", "manhattan", "cosine", "correlation", "precomputed"}, default="euclidean"

    Returns
    -------
    ndarray of shape (n_samples,)

    Examples
    --------
    >>> label_uncertainty([[0], [1], [2], [3], [4], [5]], list("aaabbb"), n_neighbors=2)
    array([0., 0., 1., 1., 0., 0.])
    """
    return _checked_neighbourhood(X, y, n_neighbors, metric).uncertainty()


def predictive_hubness(
    X: ArrayLike,
    y: ArrayLike,
    *,
    n_neighbors: int = N_NEIGHBOURS,
    uncertainty_weight: float = UNCERTAINTY_WEIGHT,
    metric: str = "euclidean",
) -> Floats:
    """Return how much each row helps to predict the rows that have it as a neighbour.

    Each such row adds its weight if it has the same label, and takes it away if not. The weights
    are 1 + uncertainty_weight · `label_uncertainty`, scaled to mean 1.

    Parameters
    ----------
    X, y, n_neighbors, metric
        As for `label_uncertainty`.
    uncertainty_weight : float, default=0.5

    Returns
    -------
    ndarray of shape (n_samples,)

    Examples
    --------
    >>> predictive_hubness([[0], [2], [3], [9]], list("aaab"), n_neighbors=1)
    array([0., 2., 0., 0.])
    """
    check_number("uncertainty_weight", uncertainty_weight, 1e6)
    near = _checked_neighbourhood(X, y, n_neighbors, metric)
    return near.hubness(near.weights(uncertainty_weight))
