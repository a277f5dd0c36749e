"""Choosing settings by cross-validation, as one classifier that `certify` can test as a whole."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    StratifiedGroupKFold,
    StratifiedKFold,
    cross_validate,
)
from sklearn.pipeline import Pipeline

from hubknn.study.baselines import stratified_subset
from hubknn.study.output import progress
from hubknn.tables.encoding import learnt_columns
from hubknn.tables.errors import TableError
from hubknn.tables.model import Model
from hubknn.tables.table import Table

Split = tuple[np.ndarray, np.ndarray]
SCORES = ["accuracy", "balanced_accuracy"]


def split(
    y: np.ndarray, groups: np.ndarray | None, folds: int, repeats: int, seed: int
) -> list[Split]:
    """Return training and test rows. Groups stay whole, and classes are spread if possible."""
    units = len(y if groups is None else set(groups))
    grouped, folds = units < len(y), min(folds, units)
    if folds <= np.bincount(y).max():
        kind = StratifiedGroupKFold if grouped else StratifiedKFold
    else:
        kind = GroupKFold if grouped else KFold
    splitters = (kind(folds, shuffle=True, random_state=seed + i) for i in range(repeats))
    with warnings.catch_warnings(action="ignore"):  # about classes with fewer rows than folds
        splits = [pair for s in splitters for pair in s.split(y, y, groups if grouped else None)]
    return [(train, test) for train, test in splits if len(train) and len(test)]


def score(model: Any, X: pd.DataFrame, y: np.ndarray) -> dict[str, float]:
    """Return both accuracies of a fitted model."""
    predicted = model.predict(X)
    with warnings.catch_warnings(action="ignore"):  # about classes that these rows lack
        balanced = balanced_accuracy_score(y, predicted)
    return {"accuracy": np.mean(predicted == y), "balanced_accuracy": balanced}


def best_of(scores: pd.DataFrame, criterion: str) -> pd.Series:
    """Return the smallest model among those within one standard error of the best."""
    best = scores.loc[scores[criterion].idxmax()]
    tied = scores[scores[criterion] >= best[criterion] - best[f"{criterion}_se"] - 1e-12]
    return tied.sort_values(["kept", criterion], ascending=[True, False], kind="stable").iloc[0]


class Folds(NamedTuple):
    """A way to cross-validate on any part of a table."""

    table: Table
    folds: int
    repeats: int
    max_rows: int
    seed: int
    n_jobs: int | None

    def __deepcopy__(self, memo: Any) -> Self:
        return self  # scikit-learn's `clone` need not copy the table

    def sample(self, rows: np.ndarray) -> np.ndarray:
        """Return `rows`, or a stratified sample if there are too many."""
        size, rng = min(len(rows), self.max_rows), np.random.default_rng(self.seed)
        return rows[stratified_subset(self.table.y[rows], size, rng)]

    def splits(self, rows: np.ndarray) -> list[Split]:
        """Return the folds of a `sample` of `rows`, as positions in the table."""
        rows, groups = self.sample(rows), self.table.groups
        groups = None if groups is None else groups[rows]
        pairs = split(self.table.y[rows], groups, self.folds, self.repeats, self.seed)
        return [(rows[train], rows[test]) for train, test in pairs]

    def compare(self, pipelines: Sequence[Pipeline], splits: list[Split]) -> pd.DataFrame:
        """Return the mean scores of each pipeline that can be fitted, and the rows that it kept."""
        results, refusals = [], []
        X, y = self.table.X, self.table.y
        options = {"cv": splits, "scoring": score, "n_jobs": self.n_jobs, "error_score": "raise"}
        for pipeline in progress(pipelines, desc="Cross-validation"):
            try:
                with warnings.catch_warnings(action="ignore"):  # about features that are constant
                    runs = cross_validate(pipeline, X, y, return_estimator=True, **options)
            except ValueError as error:  # such as a k that needs more than max_references
                refusals.append(error)
                continue
            kept, shares = [], []
            for fitted, (train, _) in zip(runs["estimator"], splits, strict=True):
                kept.append(train[getattr(fitted[-1], "sample_indices_", slice(None))])
                shares.append(len(kept[-1]) / len(train))
            result = {"pipeline": pipeline, "kept": np.mean(shares), "kept_rows": kept}
            for name in SCORES:
                by_fold = pd.Series(runs[f"test_{name}"])
                # Repeats test the same rows again, so they do not shrink the standard error.
                spread = by_fold.std() / np.sqrt(len(splits) / self.repeats)
                result |= {name: by_fold.mean(), f"{name}_se": spread}
            results.append(result)
        if not results:
            raise TableError(str(refusals[0]))
        return pd.DataFrame(results)


class Procedure(ClassifierMixin, BaseEstimator):
    """Choose among pipelines that end in hubknn, fit the choice, and keep it as plain data.

    `fit` takes rows of the table's `X` with their index, and learns from those rows alone.

    Attributes
    ----------
    scores_ : DataFrame
        The cross-validated scores of the candidates.
    pipeline_ : Pipeline
        The chosen candidate, unfitted.
    references_, influence_ : ndarray
        The ascending positions in the table of the references, and their influence.
    saved_ : Model
        The model that is saved. `predict` goes through it, so the two cannot differ.
    """

    def __init__(self, candidates: list[Pipeline], folds: Folds, criterion: str) -> None:
        self.candidates, self.folds, self.criterion = candidates, folds, criterion

    def fit(self, X: pd.DataFrame, y: np.ndarray) -> Self:
        """Choose and fit on these rows."""
        table, rows = self.folds.table, X.index.to_numpy()
        self.scores_ = self.folds.compare(self.candidates, self.folds.splits(rows))
        self.pipeline_ = best_of(self.scores_, self.criterion)["pipeline"]
        with warnings.catch_warnings(action="ignore"):
            fitted = clone(self.pipeline_).set_params(classify__n_jobs=self.folds.n_jobs).fit(X, y)
        hubs, names = fitted[-1], table.grid.names
        self.references_, self.influence_ = rows[hubs.sample_indices_], hubs.influence_
        self.n_neighbors = int(hubs.n_neighbors)
        units = {names[position]: unit for position, unit in table.features.units.items()}
        columns = learnt_columns(fitted, X, units)
        self.saved_ = Model(
            label_column=names[table.grid.label],
            n_neighbors=self.n_neighbors,
            metric=hubs.metric,
            columns=columns,
            names=[str(name) for name in table.row_names[self.references_]],
            labels=table.classes[table.y[self.references_]].tolist(),
            references=X.iloc[hubs.sample_indices_][[column.name for column in columns]],
        )
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return positions in the table's `classes`, for rows with the columns of its `X`."""
        table = self.folds.table
        if not isinstance(X, pd.DataFrame):
            X = pd.DataFrame(list(X), columns=table.X.columns)
        return pd.Index(table.classes).get_indexer(self.saved_.predict(X)["prediction"])
