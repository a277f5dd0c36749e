"""Small classifiers that select no rows: what a practitioner would otherwise pick.

Each stores `vectors_` that are as long as a row, so its size compares with a number of references.
"""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.cluster import kmeans_plusplus
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from hubknn.neighbours import nearest, vote
from hubknn.study.baselines import RandomSubset

MAX_ROUNDS = 100


class Centroid(ClassifierMixin, BaseEstimator):
    """The nearest centroid rule: 1-NN on the mean of each class."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        """Compute the means."""
        self.classes_ = np.unique(y)
        self.vectors_ = np.array([X[y == label].mean(axis=0) for label in self.classes_])
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Return the class of the nearest mean."""
        return self.classes_[nearest(X, self.vectors_, 1)[1][:, 0]]


class ClassMeans(ClassifierMixin, BaseEstimator):
    """k-NN on the centres that k-means finds within each class.

    `size` is the number of centres, which the classes share as they share a `RandomSubset`.
    """

    def __init__(self, *, size: Any, n_neighbors: int = 1, random_state: int | None = None) -> None:
        self.size = size
        self.n_neighbors = n_neighbors
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        """Find the centres."""
        subset = RandomSubset(**self.get_params(deep=False)).fit(X, y).sample_indices_
        self.classes_, counts = np.unique(y[subset], return_counts=True)
        shares = zip(self.classes_, counts, strict=True)
        self.vectors_ = np.vstack([self._centres(X[y == label], n) for label, n in shares])
        self._codes = np.arange(len(counts)).repeat(counts)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Let the nearest centres vote."""
        neighbours = nearest(X, self.vectors_, min(self.n_neighbors, len(self.vectors_)))[1]
        return self.classes_[vote(self._codes[neighbours])]

    def _centres(self, X: np.ndarray, n: int) -> np.ndarray:
        """Run Lloyd's algorithm on our distances, as `KMeans` breaks ties by the CPU's rounding."""
        centres = kmeans_plusplus(X, n, random_state=self.random_state, n_local_trials=1)[0]
        for _ in range(MAX_ROUNDS):
            owners, before = nearest(X, centres, 1)[1][:, 0], centres.copy()
            for centre in np.unique(owners):
                centres[centre] = X[owners == centre].mean(axis=0)
            if np.array_equal(centres, before):
                break
        return centres


class Logistic(ClassifierMixin, BaseEstimator):
    """Logistic regression on standardised features, with scikit-learn's default penalty.

    The optimum is unique, and the solver goes close enough to it for any CPU to predict the same.
    """

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        """Find the weights: one vector for two classes, and otherwise one for each class."""
        regression = LogisticRegression(solver="newton-cg", tol=1e-9)
        self._pipeline = make_pipeline(StandardScaler(), regression).fit(X, y)
        self.classes_, self.vectors_ = regression.classes_, regression.coef_
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Return the most probable class."""
        return self._pipeline.predict(X)
