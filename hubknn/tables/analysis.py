"""Condensing and certifying a table, and comparing the result with other classifiers."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from hubknn import HubKNNClassifier, certify
from hubknn._engine.repeats import first_occurrences
from hubknn.certificate import Certificate
from hubknn.neighbours import nearest, vote
from hubknn.study.output import as_list
from hubknn.tables import report
from hubknn.tables.choice import SCORES, Folds, Procedure, best_of
from hubknn.tables.encoding import behind_encoder, is_scaled
from hubknn.tables.errors import TableError, quote, quote_some
from hubknn.tables.model import METRICS
from hubknn.tables.table import Table

DOUBT_NEIGHBOURS = 10
FEW_DISTINCT_ROWS = 40
SCALES = {"auto": [True, False], True: [True], False: [False]}


class Analysis:
    """Hold out a quarter of a table, choose and fit a model on the rest, and certify it.

    Parameters
    ----------
    table : Table
    model : HubKNNClassifier
        The settings, but for `n_neighbors`.
    ks : sequence of int
        The values of k to choose from.
    scale : bool or "auto", optional
        Whether to give all numbers the same range; "auto" tries both. The default is the model's.
    n_features : int
        How many encoded features to select by their F-statistic, or 0 for all.
    folds, repeats, max_cv_rows : int
        Cross-validation uses this many folds, on a stratified sample if the table has more rows.
    seed : int
        Drives the held-out rows, the sample and the folds.

    Attributes
    ----------
    certified : Certificate
    model : Procedure
        The classifier that is certified. Its `saved_` is the model that is written.
    references, influence : ndarray
        The ascending positions in the table of its references, and their influence.
    scores : DataFrame
        For each method with its chosen settings, the cross-validated scores on the whole table.
    """

    def __init__(
        self,
        table: Table,
        model: HubKNNClassifier,
        ks: Sequence[int],
        *,
        scale: bool | str | None = None,
        n_features: int = 0,
        folds: int = 5,
        repeats: int = 1,
        max_cv_rows: int = 5000,
        seed: int = 0,
    ) -> None:
        ks, scale = as_list(ks), model.scale if scale is None else scale
        self.table, self.folds = (
            table,
            Folds(table, folds, repeats, max_cv_rows, seed, model.n_jobs),
        )
        _check(self.folds, model, ks, scale, n_features)
        self.criterion = "accuracy" if model.class_weight is None else "balanced_accuracy"
        ks = sorted(set(ks))

        def pipelines(classifiers: list[Any], scales: list[bool] = SCALES[scale]) -> list[Pipeline]:
            return [behind_encoder(c, table.X, s, n_features) for s in scales for c in classifiers]

        hubs = [clone(model).set_params(n_neighbors=k, scale=False, n_jobs=None) for k in ks]
        procedure = Procedure(pipelines(hubs), self.folds, self.criterion)
        self.certified = _certify(procedure, table, model.delta, seed)
        self.model = self.certified.model
        self.references, self.influence = self.model.references_, self.model.influence_
        facts = ("bound", "delta", "n_errors", "n_trials", "unit")
        self.model.saved_.certificate = {name: getattr(self.certified, name) for name in facts}

        logistic = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
        rivals = {
            "full k-NN": pipelines([KNeighborsClassifier(k, metric=model.metric) for k in ks]),
            "nearest centroid": pipelines([NearestCentroid()]),
            "logistic regression": pipelines([logistic], [True]),
        }
        self.sample = self.folds.sample(np.arange(len(table.y)))
        self._splits = self.folds.splits(self.sample)
        self.scores = self._compare(rivals)

    def choices(self) -> pd.DataFrame:
        """Return the scores by which hubknn's settings were chosen on the training part."""
        scores = _with_settings(self.model.scores_)
        chosen = [pipeline is self.model.pipeline_ for pipeline in scores["pipeline"]]
        scores = scores.assign(chosen=np.where(chosen, "yes", ""))
        scores = scores.rename(columns={f"{self.criterion}_se": "standard error"})
        return scores.set_index(["scaled", "k"])[
            [self.criterion, "standard error", "kept", "chosen"]
        ]

    def comparison(self) -> pd.DataFrame:
        """Lay out `scores`."""
        shown = self.scores.set_index("method")[["k", "scaled", *SCORES, "kept", "held_out"]]
        shown["kept"] = shown["kept"].astype(object).where(shown["k"] != "", "")
        return shown.rename(columns={"held_out": "accuracy on held-out rows"})

    def size_curve(self, compressions: Sequence[float]) -> pd.DataFrame:
        """Return the scores of each compression on the same folds, then those of both k-NNs."""
        values = sorted(set(as_list(compressions)))
        if not values:
            raise TableError("curve_compressions must list at least one number.")
        pipelines = [
            clone(self.model.pipeline_).set_params(classify__compression=c) for c in values
        ]
        curve = _with_settings(self.folds.compare(pipelines, self._splits)).assign(method="curve")
        known = self.scores[self.scores["method"].isin(["hubknn", "full k-NN"])]
        curve = pd.concat([curve, known], ignore_index=True)
        curve["compression"] = [str(getattr(p[-1], "compression", "")) for p in curve["pipeline"]]
        return curve[["method", "k", "compression", "kept", *SCORES, *(f"{s}_se" for s in SCORES)]]

    def stability(self) -> tuple[np.ndarray, np.ndarray]:
        """Count for each reference the folds that kept it too, and those that could have."""
        kept, offered = self.scores["kept_rows"][0], [train for train, _ in self._splits]
        counts = [np.sum([np.isin(self.references, r) for r in s], axis=0) for s in (kept, offered)]
        return counts[0], counts[1]

    def influential(self, count: int = 10) -> pd.DataFrame:
        """Return the references whose removal would raise the loss most."""
        top = np.argsort(-self.influence, kind="stable")[:count]
        kept, offered = self.stability()
        folds = [f"{kept[i]} of {offered[i]}" if offered[i] else "not sampled" for i in top]
        columns = {"influence": self.influence[top], "folds that chose it": folds}
        return self._describe(self.references[top]).assign(**columns)

    def doubtful(self, count: int = 10) -> pd.DataFrame:
        """Return the rows that the fewest neighbours agree with, of those that are outvoted."""
        y, model = self.table.y, self.model.saved_
        k = min(DOUBT_NEIGHBOURS, len(y) - 1)
        around = y[nearest(None, model.encode(self.table.X), k, model.metric)[1]]
        agreeing = (around == y[:, None]).sum(axis=1)
        verdict = vote(around)
        outvoted = np.flatnonzero((around == verdict[:, None]).sum(axis=1) > agreeing)
        top = outvoted[np.argsort(agreeing[outvoted], kind="stable")[:count]]
        columns = {
            "neighbours that agree": [f"{n} of {k}" for n in agreeing[top]],
            "their commonest label": self.table.classes[verdict[top]],
        }
        return self._describe(top).assign(**columns)

    def certificate(self) -> str:
        """State the bound, and whether it means anything."""
        return report.certificate(self.table, self.certified)

    def _describe(self, positions: np.ndarray) -> pd.DataFrame:
        labels = self.table.classes[self.table.y[positions]]
        return pd.DataFrame({"label": labels}, self.table.row_names[positions])

    def _compare(self, rivals: dict[str, list[Pipeline]]) -> pd.DataFrame:
        """Score each method, after letting the rivals too choose on the training part."""
        X, y, rng = self.table.X, self.table.y, np.random.default_rng(self.folds.seed)
        train, test = self.certified.train_indices, self.certified.test_indices
        held_out = self.model.score(X.iloc[test], y[test]) if len(test) else np.nan
        ours = self.folds.compare([self.model.pipeline_], self._splits)
        results = [ours.assign(method="hubknn", held_out=held_out)]
        # Among equal rows k-NN takes the first, which in a sorted file would all have one label.
        inner, whole, final = (
            [(rng.permutation(fitted), tested) for fitted, tested in splits]
            for splits in (self.folds.splits(train), self._splits, [(train, test)])
        )
        for method, pipelines in rivals.items():
            with suppress(TableError):  # a rival may need more rows or classes than a fold has
                if len(pipelines) > 1:
                    best = best_of(self.folds.compare(pipelines, inner), self.criterion)
                    pipelines = [best["pipeline"]]
                if len(test):
                    held_out = self.folds.compare(pipelines, final)["accuracy"][0]
                scores = self.folds.compare(pipelines, whole)
                results.append(scores.assign(method=method, held_out=held_out))
        return _with_settings(pd.concat(results, ignore_index=True))


def _certify(procedure: Procedure, table: Table, delta: float, seed: int) -> Certificate:
    """Call `certify`, but rather give up the bound than a good part of a few distinct rows."""
    n, distinct = len(table.y), len(np.unique(first_occurrences(table.X)))
    scarce = table.groups is None and distinct < min(FEW_DISTINCT_ROWS, n / 2)
    groups = range(n) if scarce else table.groups
    certified = certify(procedure, table.X, table.y, delta=delta, groups=groups, random_state=seed)
    if scarce:  # its test rows may be copies of training rows, so they prove nothing
        return replace(certified, bound=1.0, n_errors=0, n_trials=0, unit="distinct rows")
    return certified


def _with_settings(scores: pd.DataFrame) -> pd.DataFrame:
    ks = [getattr(pipeline[-1], "n_neighbors", "") for pipeline in scores["pipeline"]]
    scaled = ["yes" if is_scaled(pipeline) else "no" for pipeline in scores["pipeline"]]
    return scores.assign(k=ks, scaled=scaled)


def _check(folds: Folds, model: HubKNNClassifier, ks: list[int], scale: Any, select: int) -> None:
    def check_count(name: str, value: Any, least: int, most: int = 2**31) -> None:
        if not isinstance(value, Integral) or not least <= int(value) <= most:
            span = f"from {least:,} to {most:,}" if most < 2**31 else f"from {least:,} up"
            raise TableError(f"{name} must be whole, {span}, not {value!r}.")

    check_count("max_cv_rows", folds.max_rows, max(10, len(folds.table.classes)))
    n = min(len(folds.table.y), folds.max_rows)
    check_count("folds", folds.folds, 2, n)
    check_count("repeats", folds.repeats, 1)
    check_count("seed", folds.seed, 0)
    check_count("n_features", select, 0)
    for k in ks or [0]:
        check_count("ks", k, 1, n // 2)
    if scale not in list(SCALES):
        raise TableError(f"scale must be 'auto', True or False, not {quote(scale)}.")
    if model.metric not in METRICS:
        raise TableError(f"metric must be one of {quote_some(METRICS)}, not {quote(model.metric)}.")
    if not 0 < model.delta < 1:
        raise TableError(f"delta must be between 0 and 1, not {model.delta}.")
