"""An index that finds exact nearest neighbours. Equal distances go to the earlier row.

A k-d tree or a matrix product only draws up a shortlist. Sums in feature order then decide, so the
answer is the same on any CPU.
"""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from hubknn._engine.compiled import kernel
from hubknn._engine.distances import Floats, Rows, embed, from_sums, rough_centre, sums_between

BLOCK = 2**19  # numbers handled at once
FEW_TERMS = 2**20  # so many differences are summed faster than a matrix product is prepared


@kernel
def sums_of_pairs(queries: Floats, points: Floats, query: Rows, row: Rows, squared: bool) -> Floats:
    """Return the entries [query, row] of `sums_between(queries, points)`.

    Each addition must wait for the one before it, so four pairs are summed side by side.
    """

    def term(a: int, b: int, f: int) -> float:
        difference = queries[a, f] - points[b, f]
        return difference * difference if squared else abs(difference)

    sums, last = np.empty(len(query) + 3), len(query) - 1
    for i in range(0, len(query), 4):
        j, k, m = min(i + 1, last), min(i + 2, last), min(i + 3, last)
        w = x = y = z = 0.0
        for f in range(points.shape[1]):
            w, x = w + term(query[i], row[i], f), x + term(query[j], row[j], f)
            y, z = y + term(query[k], row[k], f), z + term(query[m], row[m], f)
        sums[i], sums[i + 1], sums[i + 2], sums[i + 3] = w, x, y, z
    return sums[: len(query)]


@kernel
def keep_nearest(sums: Floats, rows: Rows, query: Rows, row: Rows, value: Floats) -> None:
    """Sort each shortlisted row into the neighbours of its query."""
    for pair in range(len(query)):
        q, entry, place = query[pair], (value[pair], row[pair]), sums.shape[1]
        while place > 0 and entry < (sums[q, place - 1], rows[q, place - 1]):
            place -= 1
            if place + 1 < sums.shape[1]:
                sums[q, place + 1], rows[q, place + 1] = sums[q, place], rows[q, place]
            sums[q, place], rows[q, place] = entry


class Index:
    """Rows to find neighbours among. What speeds up queries is built on first use.

    With precomputed distances, `data` holds the columns that belong to these rows.
    """

    def __init__(self, data: NDArray[Any], metric: str) -> None:
        self.data, self.metric = data, metric

    @classmethod
    def among(cls, X: NDArray[Any], rows: Rows | slice, metric: str) -> "Index":
        """Return the index of some rows of a training set."""
        return cls(np.arange(len(X))[rows] if metric == "precomputed" else X[rows], metric)

    @cached_property
    def points(self) -> Floats:
        return embed(self.data, self.metric)

    @cached_property
    def tree(self) -> KDTree | None:
        """A k-d tree, where there are enough points for their dimension to repay it."""
        n, n_features = self.points.shape
        room = np.log2(n) - 7
        if room > n_features or (room > 2 and n_features <= 64 and room > self._dimension() + 1):
            return KDTree(self.points)
        return None

    def _dimension(self) -> int:
        """Count the directions that hold 99.9% of the variance of a sample of the points."""
        sample = self.points[:: len(self.points) // 256]
        variances = np.linalg.svd(sample - sample.mean(axis=0), compute_uv=False) ** 2
        return int(np.searchsorted(np.cumsum(variances), 0.999 * variances.sum())) + 1

    @cached_property
    def factors(self) -> tuple[Floats, float, Floats]:
        """A centre, a unit, and the rows (−2p, |p|²) for each point p in those coordinates."""
        centre = rough_centre(self.points)
        centred = self.points - centre
        unit = float(np.median(np.maximum(centred.max(axis=1), -centred.min(axis=1)))) or 1.0
        centred /= unit
        factors = np.empty((len(centred), centred.shape[1] + 1), np.float32)
        np.multiply(centred, -2, out=factors[:, :-1])
        factors[:, -1] = np.einsum("ij,ij->i", centred, centred)
        return centre, unit, factors

    def query(self, X: NDArray[Any], k: int) -> tuple[Floats, Rows]:
        """Return the distances to the k nearest rows, and their positions, nearest first."""
        sums, rows = np.full((len(X), k), np.inf), np.full((len(X), k), len(self.data), np.intp)
        by_tree = self.metric != "precomputed" and self.tree is not None
        shortlist = self._shortlist_by_tree if by_tree else self._shortlist_by_scan
        step = BLOCK // 16 // k + 1 if by_tree else self._scan_step(X)
        for start in range(0, len(X), step):
            part = slice(start, start + step)
            if self.metric == "precomputed":
                scores = X[part][:, self.data].T.astype(np.float64, order="C")
                query, row = _not_above(scores, _upper_bound(scores, k))
                value = scores[row, query]
            else:
                queries = embed(X[part], self.metric)
                with np.errstate(over="ignore", invalid="ignore"):
                    query, row = shortlist(queries, k)
                value = sums_of_pairs(queries, self.points, query, row, self.metric != "manhattan")
            keep_nearest(sums[part], rows[part], query, row, value)
        return from_sums(sums, self.metric), rows

    def _scan_step(self, X: NDArray[Any]) -> int:
        """Return how many queries to scan at once: few for the cache, but enough for BLAS."""
        return max(BLOCK // max(len(self.data), X.shape[1]), min(512, 2**24 // len(self.data)), 1)

    def _shortlist_by_scan(self, queries: Floats, k: int) -> tuple[Rows, Rows]:
        """Return the pairs (query, row) that rounding alone may keep out of the k nearest."""
        little_work = len(queries) >= 16 and len(self.points) * queries.size < FEW_TERMS
        if self.metric == "manhattan" or little_work:
            scores = sums_between(self.points, queries, self.metric)
            return _not_above(scores, _upper_bound(scores, k))
        centre, unit, factors = self.factors
        extended = np.ones((len(queries), factors.shape[1]), np.float32)
        centred = np.divide(queries - centre, unit, out=extended[:, :-1])
        # Among many points, only the best score of each group is kept, and the rest stay in cache.
        size = min(max(len(factors) // (32 * k * factors.shape[1]), 1), 32)
        scores = _best_products(factors, extended.T, size)  # squared distance − |query|²
        limit = _upper_bound(scores, k)
        norms = np.einsum("ij,ij->i", centred, centred)
        # Two scores are compared, and each is off by at most rounding · (2·|query| + distance)².
        rounding = (factors.shape[1] + 8) * 2.0**-23
        limit += 2 * rounding * (8 * norms + 2 * np.abs(limit + norms)) + 1e-30
        limit[(norms > 1e30) | (rounding > 0.2)] = np.inf
        query, group = _not_above(scores, limit)
        if size == 1:
            return query, group
        query, row = query.repeat(size), (group[:, None] * size + np.arange(size)).ravel()
        return query[row < len(factors)], row[row < len(factors)]

    def _shortlist_by_tree(self, queries: Floats, k: int, spare: int = 1) -> tuple[Rows, Rows]:
        """Ask for more than k rows, and ask again where even the last may tie with the k-th."""
        assert self.tree is not None
        if k + spare > len(self.points) // 32:
            step = self._scan_step(queries)
            starts = range(0, len(queries), step)
            parts = [self._shortlist_by_scan(queries[s : s + step], k) for s in starts]
            query = np.concatenate([s + part[0] for s, part in zip(starts, parts, strict=True)])
            return query, np.concatenate([part[1] for part in parts])
        found, rows = self.tree.query(queries, k + spare, p=1 if self.metric == "manhattan" else 2)
        close = found <= found[:, k - 1 : k] * (1 + 1e-12)
        unsure = np.flatnonzero(close[:, -1])
        close[unsure] = False
        pairs = np.flatnonzero(close)
        query, row = pairs // close.shape[1], rows.ravel()[pairs]
        if len(unsure):
            again, more = self._shortlist_by_tree(queries[unsure], k, 4 * spare)
            query, row = np.concatenate([query, unsure[again]]), np.concatenate([row, more])
        return query, row


def _best_products(left: Floats, right: Floats, size: int) -> Floats:
    """Return the minima of `left @ right` over each `size` consecutive rows."""
    if size == 1:
        return left @ right
    width, whole = right.shape[1], len(left) // size * size
    step = (4 * BLOCK // (width * size) + 1) * size
    blocks = (left[start : min(start + step, whole)] @ right for start in range(0, whole, step))
    minima = [block.reshape(-1, size, width).min(axis=1) for block in blocks]
    if whole < len(left):
        minima.append((left[whole:] @ right).min(axis=0, keepdims=True))
    return np.concatenate(minima)


def _upper_bound(scores: Floats, k: int) -> Floats:
    """Return a value a little above each column's k-th smallest, from minima of groups of rows."""
    if k == 1:
        return scores.min(axis=0)
    groups = min(4 * k, len(scores))
    minima = scores[: len(scores) // groups * groups].reshape(-1, groups, scores.shape[1]).min(0)
    return _kth_smallest(minima, k)


@kernel
def _kth_smallest(values: Floats, k: int) -> Floats:
    """Return each column's k-th smallest, sorting without branches. It overwrites `values`."""
    least = np.full((k, values.shape[1]), np.inf, values.dtype)
    for row in range(len(values)):
        for place in range(k):
            for c in range(values.shape[1]):
                new, old = values[row, c], least[place, c]
                least[place, c] = new if new < old else old
                values[row, c] = old if new < old else new
    return least[k - 1]


def _not_above(scores: Floats, limit: Floats) -> tuple[Rows, Rows]:
    """Return the columns and rows of scores within their column's limit, or lost to overflow."""
    row, column = np.divmod(np.flatnonzero(~(scores > limit)), scores.shape[1])
    return column, row
