"""The scikit-learn estimator: select references, predict with them, and certify the result."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, _safe_indexing, check_random_state
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from hubknn._engine import inputs, storage
from hubknn._engine.distances import Floats, Rows, embed
from hubknn._engine.index import Index
from hubknn.bound import compression_bound
from hubknn.evolution import class_floors
from hubknn.fitness import auto_compression
from hubknn.hubness import UNCERTAINTY_WEIGHT, rarity_weights
from hubknn.neighbours import count_votes, vote
from hubknn.scaling import Ranges, scaling_rows
from hubknn.selection import Settings, select

BATCH_VALUES = 2**22  # so many values of X are made dense and scaled at once


class HubKNNClassifier(ClassifierMixin, BaseEstimator):
    """A k-nearest neighbour classifier that keeps only the predictive hubs of its training set.

    An evolutionary search selects a few training rows, the references. Only they are stored, and
    only they vote. The other rows then certify the result through Theorem 1.

    Parameters
    ----------
    n_neighbors : int, default=1
        The number of references that vote, k.
    compression : float or "auto", default="auto"
        The price of a reference: near 0 for accuracy, about 1 for a tight certificate. "auto" is
        0.33 up to 1,000 rows at k = 1, and lower for more rows or a larger k.
    max_references : int, optional
        The most references. Each class needs ⌊k/2⌋ + 1, or all its rows; less is refused.
    uncertainty_weight : float, default=0.5
        How much more the search cares about rows with uncertain labels; see `label_uncertainty`.
    metric : {"euclidean", "manhattan", "cosine", "precomputed"}, default="euclidean"
        With "precomputed", X[i, j] is the distance from row i to training row j.
    scale : bool, default=False
        Scale each feature by its range on a fifth of the rows, at most 1,000. Those rows are then
        no trials of the certificate.
    class_weight : dict or "balanced", optional
        How much the search cares about each class. It never changes a vote.
    delta : float, default=0.05
        The probability that `error_bound_` is allowed to fail.
    population_size, n_generations : int, default=4
        The effort of the search. Above 6,000 rows the population is a single subset.
    hub_guidance, crossover : bool, default=True
        For ablations: without the first, rows are proposed regardless of their hubness; without
        the second, each child is a fresh restart.
    n_jobs : int, optional
        Workers for a fit on more than 500 rows, as in joblib. The result does not depend on it.
    random_state : int or RandomState, optional
        One seed gives the same references on any CPU.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    sample_indices_ : ndarray of shape (n_references,)
        The ascending positions in X of the references.
    influence_ : ndarray of shape (n_references,)
        How far the weighted soft error would rise without each reference, counted in rows.
    error_bound_ : float
        With probability at least 1 − delta, this classifier's true error is no higher. That holds
        if the rows are independent draws from the distribution of the future rows, and nothing
        was fitted or chosen on them before `fit`: no scaler, no feature selection, no resampling.
        `scale=True` is paid for. After a choice among J values of `n_neighbors`, `metric` or
        `scale`, divide delta by J; all other parameters only steer the search, and are free.
    n_errors_, n_trials_ : int
        The errors of `predict` behind `error_bound_`, and the rows they were counted on.
    compression_ : float
        The value of `compression` that was used.
    history_ : list of dict
        For generation 0 and each later one: `generation`, and the `fitness`, mean soft `error`,
        `size` and rows (`subset`) of the best subset so far. Above 6,000 rows, fitness and error
        are the search's own estimates.
    classes_, n_features_in_, feature_names_in_
        As everywhere in scikit-learn.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [10], [11], [12]], list("aaabbb")
    >>> model = HubKNNClassifier(random_state=0).fit(X, y)
    >>> len(model.sample_indices_), model.predict([[3], [9]]).tolist()
    (2, ['a', 'b'])
    """

    def __init__(
        self,
        n_neighbors: int = 1,
        *,
        compression: float | str = "auto",
        max_references: int | None = None,
        uncertainty_weight: float = UNCERTAINTY_WEIGHT,
        metric: str = "euclidean",
        scale: bool = False,
        class_weight: dict[Any, float] | str | None = None,
        delta: float = 0.05,
        population_size: int = 4,
        n_generations: int = 4,
        hub_guidance: bool = True,
        crossover: bool = True,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.compression = compression
        self.max_references = max_references
        self.uncertainty_weight = uncertainty_weight
        self.metric = metric
        self.scale = scale
        self.class_weight = class_weight
        self.delta = delta
        self.population_size = population_size
        self.n_generations = n_generations
        self.hub_guidance = hub_guidance
        self.crossover = crossover
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Select the references among the rows of X, and certify them on the other rows."""
        for name in ("_references", "_index"):  # a fit that fails must not leave half of two models
            self.__dict__.pop(name, None)
        inputs.check_parameters(self.get_params())
        checked, targets = validate_data(self, X, y, **inputs.ARRAY_RULES)
        check_classification_targets(targets)
        data = inputs.training_array(checked, self.metric, self._feature_names)
        self.classes_, labels = np.unique(targets, return_inverse=True)
        n = len(labels)

        spent = scaling_rows(n) if self.scale else np.arange(0)
        self._ranges = tuple(Ranges.of(data[spent])) if self.scale else None
        data = self._scaled(data)
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        points, settings = embed(data, self.metric), self._settings(labels)
        self.history_, self.influence_ = select(points, labels, settings, rng)
        kept = self.sample_indices_ = self.history_[-1]["subset"]
        index = Index(kept if self.metric == "precomputed" else data[kept], self.metric)

        wrong = vote(labels[kept][index.query(data, self.n_neighbors)[1]]) != labels
        trials = np.delete(wrong, np.append(kept, spent))
        self.n_errors_, self.n_trials_ = int(trials.sum()), len(trials)
        self.error_bound_ = float(
            compression_bound(n, len(kept), self.n_errors_, self.delta, n_trials=self.n_trials_)
        )
        self._labels, self._references, self._metric = labels[kept], index.data, self.metric
        return self

    def _settings(self, labels: Rows) -> Settings:
        """Check the parameters against the classes, and put numbers in place of words."""
        n, k, counts = len(labels), int(self.n_neighbors), np.bincount(labels)
        inputs.check_room(n, k, class_floors(counts, k).sum(), self.max_references)
        weights = compute_class_weight(
            self.class_weight, classes=self.classes_, y=self.classes_[labels]
        )
        inputs.check_class_weights(weights)
        if self.class_weight != "balanced":
            weights *= rarity_weights(counts)
        auto = self.compression == "auto"
        self.compression_ = auto_compression(n, k) if auto else float(self.compression)
        return Settings(
            **{name: getattr(self, name) for name in Settings._fields if name != "class_weights"},
            class_weights=weights / weights.max(),
        )._replace(
            n_neighbors=k,
            compression=self.compression_,
            max_references=min(int(self.max_references or n), n),
        )

    def fit_resample(self, X: ArrayLike, y: ArrayLike) -> tuple[Any, Any]:
        """Fit, and return the references' rows of X and y, unscaled and in the types given."""
        rows = self.fit(X, y).sample_indices_
        return _take(X, rows), _take(y, rows)

    def kneighbors(
        self, X: ArrayLike, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """Find the references nearest to each row. Equal distances go to the earlier one.

        Returns
        -------
        distances : ndarray of shape (n_queries, n_neighbors)
            After scaling, if `scale` is set. Left out unless `return_distance`.
        positions : ndarray of shape (n_queries, n_neighbors)
            Among the references; `sample_indices_[positions]` are the training rows.
        """
        check_is_fitted(self)
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        inputs.check_count("n_neighbors", k, 1)
        if k > len(self._labels):
            raise ValueError(f"n_neighbors is {k}, but there are {len(self._labels)} references.")
        data = validate_data(self, X, reset=False, **inputs.ARRAY_RULES)
        inputs.check_values(data, self._index.metric, self._feature_names)
        n, width = data.shape
        distances, positions = np.empty((n, k)), np.empty((n, k), np.intp)
        step = max(BATCH_VALUES // width, 1)
        for start in range(0, n, step):
            part = slice(start, start + step)
            batch = data[part].toarray() if issparse(data) else data[part]
            distances[part], positions[part] = self._index.query(self._scaled(batch), k)
        return (distances, positions) if return_distance else positions

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return the class with the most votes; a tie goes to the one with the nearest member."""
        positions = self.kneighbors(X, return_distance=False)
        return self.classes_[vote(self._labels[positions])]

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Return each class's share of the votes. The winner of a tie is ahead by the last bit."""
        positions = self.kneighbors(X, return_distance=False)
        votes = self._labels[positions]
        shares = count_votes(votes, len(self.classes_)) / votes.shape[1]
        tied = np.flatnonzero((shares == shares.max(axis=1, keepdims=True)).sum(axis=1) > 1)
        winners = tied, vote(votes[tied])
        shares[winners] = np.nextafter(shares[winners], 1)
        return shares

    @property
    def _feature_names(self) -> Any:
        return getattr(self, "feature_names_in_", None)

    def _scaled(self, data: NDArray[Any]) -> NDArray[Any]:
        if self._ranges is None:
            return data
        return np.clip(Ranges(*self._ranges).scale(data), -inputs.LARGEST, inputs.LARGEST)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_references")

    @cached_property
    def _index(self) -> Index:
        return Index(self._references, self._metric)

    def __getstate__(self) -> dict[str, Any]:
        state = {name: value for name, value in vars(self).items() if name != "_index"}
        return state | {"_format": storage.FORMAT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(storage.upgraded(state, HubKNNClassifier().get_params()))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        tags.input_tags.sparse = self.metric != "precomputed"
        return tags


def _take(data: Any, rows: Rows) -> Any:
    if issparse(data):
        return data.tocsr()[rows].asformat(data.format)
    return _safe_indexing(data, rows)
