"""The scikit-learn estimator: select references, predict with them, and certify the result."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, _safe_indexing, check_random_state
from sklearn.utils.validation import check_is_fitted

from hubknn._engine import inputs, storage
from hubknn._engine.distances import Floats, Rows, embed
from hubknn._engine.index import Index
from hubknn._engine.pipelines import why_bound_is_void
from hubknn._engine.repeats import first_occurrences
from hubknn._engine.training import Settings
from hubknn.bound import compression_bound
from hubknn.evolution import class_floors
from hubknn.fitness import auto_compression, step_width
from hubknn.growth import Estimate
from hubknn.hubness import UNCERTAINTY_WEIGHT
from hubknn.neighbours import count_votes, vote
from hubknn.scaling import Ranges, scaling_rows
from hubknn.selection import select

BATCH_VALUES = 2**22  # so many values of X are made dense and scaled at once


class HubKNNClassifier(ClassifierMixin, BaseEstimator):
    """A k-nearest neighbour classifier that keeps only the predictive hubs of its training set.

    An evolutionary search selects a few training rows, the references. Only they are stored, and
    only they vote. The errors on the other rows then bound the true error, through Theorem 1.

    Parameters
    ----------
    n_neighbors : int, default=1
        The number of references that vote, k.
    compression : float or "auto", default="auto"
        The price of a reference: near 0 for accuracy, about 1 for a tight certificate. "auto"
        takes a price that suits the number of rows, and then adds references to meet `tolerance`.
        With a number, nothing is added.
    tolerance : float, default=0.02
        The accuracy that `compression="auto"` may give up against k-NN on all rows, as estimated
        by cross-validation on the training rows. It is weighted by `class_weight`.
    max_references : int, optional
        The most references. It must allow each class ⌊k/2⌋ + 1 references, or all its rows.
    uncertainty_weight : float, default=0.5
        How much more the search cares about rows with uncertain labels; see `label_uncertainty`.
    metric : {"euclidean", "manhattan", "cosine", "correlation", "precomputed"}, default="euclidean"
        With "precomputed", X[i, j] is the distance from row i to training row j.
    scale : bool, default=False
        Scale each feature by its range on a fifth of the rows, at most 1,000. The certificate
        does not count errors on those rows.
    class_weight : dict or "balanced", optional
        How much the search cares about each class. It never changes a vote.
    delta : float, default=0.05
        The probability that `error_bound_` is allowed to fail.
    population_size, n_generations : int, default=4
        The effort of the search. Above 6,000 rows the population is a single subset.
    hub_guidance, crossover : bool, default=True
        Switches for ablations. Without hub guidance, rows are proposed regardless of their
        hubness. Without crossover, each child is a fresh restart.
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
        Theorem 1: with probability at least 1 − delta, the true error is no higher. The rows must
        be independent draws, or exact copies of such, and nothing may have learnt from them before
        `fit`. Where a Pipeline breaks that rule, reading this raises an `AttributeError`; use
        `certify` there. After a choice among J values of `n_neighbors`, `metric` or `scale`,
        divide delta by J. All other parameters only steer the search, and are free.
    n_errors_, n_trials_ : int
        The errors of `predict` behind `error_bound_`, and the rows they were counted on.
    evidence_ : dict of ndarray, or None
        What the cross-validation behind `tolerance` found: for each `size` that it tried, the
        `accuracy`, the `full_accuracy` of k-NN on all rows, and the `standard_error` of their
        difference. It is None when `compression` is a number.
    compression_ : float
        The price of a reference during the evolution.
    history_ : list of dict
        For generation 0 and each later one: `generation`, and the `fitness`, mean soft `error`,
        `size` and rows (`subset`) of the best subset so far. With `compression="auto"`, the last
        subset is then polished and grown. Above 6,000 rows, fitness and error are estimates.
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
        tolerance: float = 0.02,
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
        self.tolerance = tolerance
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
        self.__dict__.pop("_index", None)  # a fit that fails must not leave half of two models
        inputs.check_parameters(self.get_params())
        data, self.classes_, labels = inputs.training_data(self, X, y, self.metric)
        settings = self._settings(labels)
        spent = scaling_rows(len(labels)) if self.scale else np.arange(0)
        self._ranges = Ranges.of(data[spent]) if self.scale else None
        data = self._scaled(data)

        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        found = select(embed(data, self.metric), labels, settings, rng)

        kept = self.sample_indices_ = found.references
        self.influence_, self.compression_ = found.influence, settings.compression
        columns = map(np.array, zip(*found.evidence, strict=True))
        self.evidence_ = dict(zip(Estimate._fields, columns, strict=False)) or None
        self.history_ = [
            {
                "generation": number,
                "fitness": best.fitness,
                "error": best.error,
                "size": len(best.members),
                "subset": best.members,
            }
            for number, best in enumerate(found.history)
        ]
        # Predictions use these alone, so that `set_params` cannot change a certified classifier.
        self._labels, self._n_neighbors = labels[kept], settings.n_neighbors
        index = Index.among(data, kept, self.metric)
        self._apply_theorem_1(index, data, labels, spent)
        self._index = index
        return self

    def _settings(self, labels: Rows) -> Settings:
        """Check the parameters against the classes, and put numbers in place of words."""
        n, k, counts = len(labels), int(self.n_neighbors), np.bincount(labels)
        inputs.check_room(n, k, class_floors(counts, k).sum(), self.max_references)
        auto = self.compression == "auto"
        compression = auto_compression(n, k) if auto else float(self.compression)
        return Settings(
            n_neighbors=k,
            compression=compression,
            width=step_width(compression),
            tolerance=float(self.tolerance) if auto else None,
            max_references=min(int(self.max_references or n), n),
            uncertainty_weight=self.uncertainty_weight,
            class_weights=inputs.class_weights(self.class_weight, self.classes_, counts),
            balanced=self.class_weight == "balanced",
            metric=self.metric,
            population_size=self.population_size,
            n_generations=self.n_generations,
            hub_guidance=self.hub_guidance,
            crossover=self.crossover,
            n_jobs=self.n_jobs,
            verbose=self.verbose,
        )

    def _apply_theorem_1(self, index: Index, data: NDArray[Any], labels: Rows, spent: Rows) -> None:
        """Count the errors on the rows that are neither references nor spent on the scaling.

        Rows that repeat may be true draws or mere copies, so the bound is the larger of two: one
        counts every row, and the other counts a row once, and not at all if it repeats a reference.
        """
        n, kept = len(labels), self.sample_indices_
        wrong = vote(self._labels[index.query(data, self._n_neighbors)[1]]) != labels

        def bound_if(original: Rows) -> tuple[float, int, int]:
            is_trial = original == np.arange(n)
            is_trial[original[np.append(kept, spent)]] = False
            errors, trials = int(wrong[is_trial].sum()), int(is_trial.sum())
            bound = compression_bound(n, len(kept), errors, self.delta, n_trials=trials)
            return float(bound), errors, trials

        readings = bound_if(np.arange(n)), bound_if(first_occurrences(data, labels))
        self._error_bound, self.n_errors_, self.n_trials_ = max(readings)
        self._why_void = why_bound_is_void(self)

    @property
    def error_bound_(self) -> float:
        """The bound of Theorem 1 on the true error, if it applies."""
        check_is_fitted(self)
        if self._why_void:
            raise AttributeError(self._why_void)
        return self._error_bound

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
        k = self._n_neighbors if n_neighbors is None else n_neighbors
        inputs.check_count("n_neighbors", k, 1)
        if k > len(self._labels):
            raise ValueError(f"n_neighbors is {k}, but there are {len(self._labels)} references.")
        data = inputs.query_data(self, X, self._index.metric)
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

    def _scaled(self, data: NDArray[Any]) -> NDArray[Any]:
        if self._ranges is None:
            return data
        return np.clip(self._ranges.scale(data), -inputs.LARGEST, inputs.LARGEST)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_index")

    def __getstate__(self) -> dict[str, Any]:
        return storage.pack(self.__dict__)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(HubKNNClassifier().get_params() | storage.unpack(state))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        tags.input_tags.sparse = self.metric != "precomputed"
        return tags


def _take(data: Any, rows: Rows) -> Any:
    if issparse(data):
        return data.tocsr()[rows].asformat(data.format)
    return _safe_indexing(data, rows)
