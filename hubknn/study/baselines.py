"""The classic rivals, as Euclidean k-NN classifiers on the rows that they keep.

They use the package's own distances and tie rules, so they too give the same rows on any CPU.
"""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import _safe_indexing
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from hubknn._engine.distances import sums_between
from hubknn._engine.inputs import check_count
from hubknn.neighbours import nearest, vote

EDITING_NEIGHBOURS = 3
MAX_TUNED_NEIGHBOURS = 21
MAX_MATRIX_ROWS = 20_000  # the most rows that an experiment gives to a rival with all distances


class Full(ClassifierMixin, BaseEstimator):
    """k-NN on every training row. The other rivals differ from it in `_select`.

    Attributes
    ----------
    sample_indices_ : ndarray of shape (n_references,)
        Ascending positions in X of the rows kept.
    n_neighbors_ : int
        The number of references that vote.
    """

    def __init__(self, *, n_neighbors: int = 1) -> None:
        self.n_neighbors = n_neighbors

    def fit(self, X: Any, y: Any) -> Self:
        """Select the references."""
        X, y = validate_data(self, X, y, dtype=np.float64, ensure_min_samples=2)
        check_classification_targets(y)
        check_count("n_neighbors", self.n_neighbors, 1)
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.n_neighbors_ = self.n_neighbors
        self.sample_indices_ = rows = self._select(X, codes)
        self.n_neighbors_ = min(self.n_neighbors_, len(rows))
        self._references, self._codes = X[rows], codes[rows]
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Return the rows of X and y that are kept."""
        rows = self.fit(X, y).sample_indices_
        return _safe_indexing(X, rows), _safe_indexing(y, rows)

    def predict(self, X: Any) -> np.ndarray:
        """Let the nearest references vote."""
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, reset=False)
        neighbours = nearest(X, self._references, self.n_neighbors_)[1]
        return self.classes_[vote(self._codes[neighbours])]

    def _select(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.arange(len(y))

    def _agrees(self, voters: np.ndarray, y: np.ndarray) -> np.ndarray:
        return vote(voters) == y


class Tuned(Full):
    """k-NN on every row, with the odd k up to 21 that is best by leave-one-out.

    The smallest such k wins, and `n_neighbors` is not used.
    """

    def _select(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        labels = y[nearest(None, X, min(MAX_TUNED_NEIGHBOURS, len(y) - 1))[1]]
        choices = range(1, labels.shape[1] + 1, 2)
        self.n_neighbors_ = max(choices, key=lambda k: self._agrees(labels[:, :k], y).sum())
        return super()._select(X, y)


class CNN(Full):
    """Hart's condensed nearest neighbour rule (1968).

    Pass over the rows in a random order and store each one that the store misclassifies, until a
    pass stores nothing.
    """

    def __init__(self, *, n_neighbors: int = 1, random_state: int | None = None) -> None:
        self.n_neighbors = n_neighbors
        self.random_state = random_state

    def _select(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        order = np.random.default_rng(self.random_state).permutation(len(y))
        stored = np.zeros(len(y), bool)
        wrong = np.ones(len(y), bool)
        owner, gap = np.zeros(len(y), int), np.full(len(y), np.inf)
        while wrong.any():
            for row in order:
                if wrong[row]:
                    stored[row] = True
                    new = sums_between(X[[row]], X, "euclidean")[0]
                    closer = (new < gap) | ((new == gap) & (row < owner))
                    owner[closer], gap[closer] = row, new[closer]
                    wrong = (y[owner] != y) & ~stored
        return np.flatnonzero(stored)


class ENN(Full):
    """Wilson's edited nearest neighbour rule (1972).

    Drop, all at once, the rows that their three nearest neighbours outvote. Should that be every
    row, none is dropped.
    """

    def _select(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        neighbours = nearest(None, X, min(EDITING_NEIGHBOURS, len(y) - 1))[1]
        agrees = self._agrees(y[neighbours], y)
        return np.flatnonzero(agrees if agrees.any() else ~agrees)


class FCNN(Full):
    """Angiulli's fast condensed nearest neighbour rule (2007), in its first variant.

    Start with the row nearest to each class mean. In each round every reference recruits the
    nearest of the rows that it misclassifies, until there are none.
    """

    def _select(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        classes = [np.flatnonzero(y == c) for c in np.unique(y)]
        new = np.array([c[nearest(X[c].mean(axis=0)[None], X[c], 1)[1].item()] for c in classes])
        kept = new[:0]
        while len(new):
            kept = np.union1d(kept, new)
            gaps, owners = nearest(X, X[kept], 1)
            gap, owner = gaps[:, 0], owners[:, 0]
            wrong = np.setdiff1d(np.flatnonzero(y[kept[owner]] != y), kept)
            wrong = wrong[np.argsort(gap[wrong], kind="stable")]
            new = wrong[np.unique(owner[wrong], return_index=True)[1]]
        return kept


class ICF(ENN):
    """Brighton and Mellish's iterative case filtering (2002).

    A row's local set is the rows nearer to it than its nearest enemy. After Wilson's editing, drop
    each row whose own local set (its reachable set) is larger than the number of local sets that
    it is in (its coverage), and repeat on what remains.
    """

    max_rows = MAX_MATRIX_ROWS

    def _select(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        kept = super()._select(X, y)
        gaps = sums_between(X[kept], X[kept], "euclidean")
        while True:
            local = gaps < _nearest_enemy(gaps, y[kept])[:, None]
            stays = local.sum(axis=1) <= local.sum(axis=0)
            if stays.all():
                return kept
            kept, gaps = kept[stays], gaps[np.ix_(stays, stays)]


class DROP3(ENN):
    """Wilson and Martinez's third decremental reduction procedure (2000).

    After Wilson's editing, visit the rows from the farthest from an enemy to the nearest. Drop one
    if its associates, the training rows that have it as a neighbour, are classified at least as
    well without it. Rows that were dropped stay associates. It stops at k + 2 references, the
    fewest that give every row its k + 1 neighbours.
    """

    max_rows = MAX_MATRIX_ROWS

    def _select(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        edited, k = super()._select(X, y), self.n_neighbors
        if len(edited) <= k + 2:
            return edited
        labels, alive = y[edited], np.ones(len(edited), bool)
        # Distances to the rows that may yet enter a neighbour list; all others are infinite.
        gaps = sums_between(X, X[edited], "euclidean")
        order = np.argsort(-_nearest_enemy(gaps[edited], labels), kind="stable")
        gaps[edited, np.arange(len(edited))] = np.inf

        def next_neighbour(rows: np.ndarray) -> np.ndarray:
            found = gaps[rows].argmin(axis=1)
            gaps[rows, found] = np.inf
            return found

        lists = np.column_stack([next_neighbour(np.arange(len(y))) for _ in range(k + 1)])
        for row in order:
            associates = np.flatnonzero(lists == row) // (k + 1)
            now = lists[associates]
            without = now[now != row].reshape(-1, k)
            before, after = (self._agrees(labels[v], y[associates]) for v in (now[:, :k], without))
            if after.sum() >= before.sum():
                alive[row], gaps[:, row] = False, np.inf
                if alive.sum() == k + 2:
                    break
                lists[associates] = np.column_stack([without, next_neighbour(associates)])
        return edited[alive]


class RandomSubset(Full):
    """A stratified random subset, in which every class has enough rows to win a vote.

    Its `size` is a number of rows, or a selector that is fitted to see how many it keeps.
    """

    def __init__(self, *, size: Any, n_neighbors: int = 1, random_state: int | None = None) -> None:
        self.size = size
        self.n_neighbors = n_neighbors
        self.random_state = random_state

    def _select(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        size = self.size
        if isinstance(size, BaseEstimator):
            size = len(clone(size).fit(X, y).sample_indices_)
        rng = np.random.default_rng(self.random_state)
        return stratified_subset(y, size, rng, floor=self.n_neighbors // 2 + 1)


def stratified_subset(
    y: np.ndarray, size: int, rng: np.random.Generator, floor: int = 1
) -> np.ndarray:
    """Draw `size` ascending positions: `floor` of each class, and otherwise in proportion."""
    turn = np.empty(len(y))
    for label in np.unique(y):
        rows = rng.permutation(np.flatnonzero(y == label))
        turn[rows] = (np.arange(len(rows)) + 0.5) / len(rows)
        turn[rows[:floor]] = 0
    if not (fewest := np.sum(turn == 0)) <= size <= len(y):
        raise ValueError(f"A subset with every class has {fewest} to {len(y)} rows, not {size}.")
    return np.sort(np.argsort(turn, kind="stable")[:size])


def _nearest_enemy(gaps: np.ndarray, y: np.ndarray) -> np.ndarray:
    return gaps.min(axis=1, where=y[:, None] != y, initial=np.inf)
