"""Cross-validate selectors on the protocol of ``docs/evaluation.md``."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone

from hubknn import HubKNNClassifier, compression_bound
from hubknn.shipped import DATA
from hubknn.study import alternatives, baselines
from hubknn.study.datasets import SMALL_SUITE, Dataset, load, split_folds
from hubknn.study.fanout import fan_out
from hubknn.study.output import require

RIVALS = {
    "full": baselines.Full,
    "tuned": baselines.Tuned,
    "CNN": baselines.CNN,
    "ENN": baselines.ENN,
    "FCNN": baselines.FCNN,
    "ICF": baselines.ICF,
    "DROP3": baselines.DROP3,
}
METHODS = ("hubknn", *RIVALS, "random")
ALTERNATIVES = ("centroid", "k-means", "logistic")
RECORDED = {"keel_ssma": "SSMA (recorded)", "keel_chc": "CHC (recorded)"}
PLACE = ("dataset", "repeat", "fold")


def make_methods(
    names: Iterable[str] = METHODS, k: int = 1, **parameters: Any
) -> dict[str, BaseEstimator]:
    """Build any of `METHODS` and `ALTERNATIVES`. `parameters` go to `HubKNNClassifier`."""
    ours = HubKNNClassifier(n_neighbors=k, **parameters)
    known = {"hubknn": ours, **{name: rival(n_neighbors=k) for name, rival in RIVALS.items()}}
    known["random"] = baselines.RandomSubset(n_neighbors=k, size=ours)
    known["k-means"] = alternatives.ClassMeans(n_neighbors=k, size=ours)
    known |= {"centroid": alternatives.Centroid(), "logistic": alternatives.Logistic()}
    try:
        return {name: known[name] for name in names}
    except KeyError as error:
        raise ValueError(f"Unknown method {error}; choose from {', '.join(known)}.") from None


def run(
    methods: Mapping[Any, BaseEstimator],
    datasets: Iterable[str | Dataset] = SMALL_SUITE,
    *,
    folds: int = 5,
    only_fold: int | None = None,
    repeats: int = 1,
    seed: int = 0,
    noise: float = 0.0,
    train_size: int | None = None,
    sizes: pd.DataFrame | None = None,
    n_jobs: int | None = None,
    cache: str | os.PathLike | None = None,
) -> pd.DataFrame:
    """Fit every method on every fold of every data set. All methods see the same rows and labels.

    Parameters
    ----------
    methods : mapping of name to classifier
        Such as `make_methods` returns. A fitted classifier must have `sample_indices_`, or
        else the `vectors_` that it stores in place of rows.
    datasets : iterable of str or Dataset
        Names of shipped sets, a suite from `hubknn.study.suites`, or data of your own.
    folds, only_fold : int
        The number of stratified folds, and optionally the only one to run, counted from 0.
    repeats : int
        Repeat i shuffles the folds with `random_state=i`, whatever the seed.
    seed : int
        Drives the noise and the subsampling. Every `random_state` is set to `seed + repeat`.
    noise : float
        The share of training labels changed to another class. Test labels are never changed.
    train_size : int, optional
        Cut larger training parts down to a stratified sample of this many rows.
    sizes : DataFrame, optional
        One method's results on the same folds. On each fold, its `n_reference` becomes the `size`
        or the `max_references` of every method that has such a parameter.
    n_jobs, cache
        See `fan_out`. Neither changes the result.

    Returns
    -------
    DataFrame
        One row per fit: `dataset`, `repeat`, `fold`, `method`, `n_train`, `n_reference`, `kept`,
        `accuracy`, `balanced_accuracy`, `bound_score` and, for hubknn, `fitness`. The
        `bound_score` is Theorem 1's formula with the scaling taken as given, so no certificate.
    """
    data = [Dataset(each, *load(each)) if isinstance(each, str) else each for each in datasets]
    require(len({each.name for each in data}) == len(data), "A data set is named twice.")
    require(folds >= 2, f"folds must be at least 2, got {folds}.")
    require(only_fold in (None, *range(folds)), f"only_fold must be from 0 to {folds - 1}.")
    require(seed >= 0, f"seed must be at least 0, got {seed}.")
    require(0 <= noise <= 1, f"noise must be a share from 0 to 1, got {noise}.")

    def prepare(dataset: Dataset) -> Iterator[tuple[tuple[str, int, int], tuple]]:
        y = np.unique(dataset.y, return_inverse=True)[1]
        for repeat in range(1 if dataset.splits else repeats):
            for fold, (train, test) in enumerate(dataset.splits or split_folds(y, folds, repeat)):
                if only_fold not in (None, fold):
                    continue
                rng = np.random.default_rng([seed, repeat, fold])
                if train_size is not None and train_size < len(train):
                    train = train[baselines.stratified_subset(y[train], train_size, rng)]
                labels = flip_labels(y[train], noise, rng), y[test]
                yield (dataset.name, repeat, fold), (*dataset.prepare(train, test), *labels)

    parts = dict(part for dataset in data for part in prepare(dataset))
    most = max((len(X_train) for X_train, *_ in parts.values()), default=0)
    unfit = [str(name) for name in methods if most > getattr(methods[name], "max_rows", most)]
    require(not unfit, f"{most:,} rows are too many for {' and '.join(unfit)}; name other methods.")

    def fit(names: Iterable[Any], sizes: pd.DataFrame | None) -> pd.DataFrame:
        size_at = {} if sizes is None else sizes.set_index(list(PLACE)).n_reference.to_dict()
        fits = sizes is None or (len(size_at) == len(sizes) and size_at.keys() >= parts.keys())
        require(fits, "sizes must hold the results of one method on every fold of this run.")
        tasks = [
            (
                dict(zip(PLACE, place, strict=True), method=name),
                (_adapted(methods[name], seed + place[1], size_at.get(place)), *part),
            )
            for place, part in parts.items()
            for name in names
        ]
        return fan_out(_trial, tasks, n_jobs=n_jobs, cache=cache)

    # A method that takes its size from another one waits for it, instead of fitting it again.
    name_of = {id(model): name for name, model in methods.items()}
    leader_of = {name: name_of.get(id(getattr(m, "size", None))) for name, m in methods.items()}
    tables = [fit([name for name in methods if leader_of[name] is None], sizes)]
    for leader in methods:
        if followers := [name for name in methods if leader_of[name] == leader]:
            done = pd.concat(tables)
            tables.append(fit(followers, done[done.method == leader]))
    order = [(*place, name) for place in parts for name in methods]
    return pd.concat(tables).set_index([*PLACE, "method"]).loc[order].reset_index()


def recorded(
    datasets: Iterable[str], *, k: int = 1, folds: int = 5, repeats: int = 1
) -> pd.DataFrame:
    """Return KEEL's recorded SSMA and CHC results, in the columns of `run`.

    The table is empty unless the recording has these settings and covers all of `datasets`,
    since a mean over other folds or other sets could not be compared.
    """
    table = pd.read_csv(DATA / "selectors.csv").drop(columns="seconds")
    wanted = set(datasets)
    table = table[table.method.isin(RECORDED) & table.dataset.isin(wanted)]
    # Undo the file's rounding, or equal results would not tie. Each row trains in four folds.
    n_test = table.groupby(["dataset", "method"]).n_train.transform("sum") / 4 - table.n_train
    table = table.rename(columns={"bound": "bound_score"}).assign(
        method=table.method.map(RECORDED),
        repeat=0,
        kept=table.n_reference / table.n_train,
        accuracy=(table.accuracy * n_test).round() / n_test,
    )
    comparable = (k, folds, repeats) == (1, 5, 1) and set(table.dataset) == wanted
    return table if comparable else table.iloc[:0]


def flip_labels(y: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """Give a `share` of the rows another of the classes in `y`, each as likely as the next."""
    classes, codes = np.unique(y, return_inverse=True)
    rows = rng.permutation(len(y))[: round(share * len(y))]
    codes[rows] += rng.integers(1, len(classes), size=len(rows))
    return classes[codes % len(classes)]


def _adapted(model: BaseEstimator, seed: int, size: int | None) -> BaseEstimator:
    """Copy a model, with the seed and the size of one fit."""
    model = clone(model)
    if size is not None:
        model.set_params(**dict.fromkeys({"size", "max_references"} & {*model.get_params()}, size))
    seeds = {name: seed for name in model.get_params() if name.endswith("random_state")}
    return model.set_params(**seeds)


def _trial(
    model: BaseEstimator,
    X_train: np.ndarray,
    X_test: np.ndarray,
    y_train: np.ndarray,
    y_test: np.ndarray,
) -> dict[str, Any]:
    model = clone(model).fit(X_train, y_train)
    correct = model.predict(X_test) == y_test
    n = len(y_train)
    if hasattr(model, "vectors_"):
        r, bound_score = len(model.vectors_), np.nan
    else:
        r, rest = len(model.sample_indices_), np.delete(np.arange(n), model.sample_indices_)
        errors = np.sum(model.predict(X_train[rest]) != y_train[rest]) if r < n else 0
        bound_score = compression_bound(n, r, errors)
    return {
        "n_train": n,
        "n_reference": r,
        "kept": r / n,
        "accuracy": correct.mean(),
        "balanced_accuracy": np.mean([correct[y_test == c].mean() for c in np.unique(y_test)]),
        "bound_score": bound_score,
        "fitness": model.history_[-1]["fitness"] if hasattr(model, "history_") else np.nan,
    }
