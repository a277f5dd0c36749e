"""Race searches against each other on real data sets, and say in words who is ahead."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hubknn import predictive_hubness
from hubknn.hubness import hub_ranks
from hubknn.study.comparison import DECIMALS, mean_interval
from hubknn.study.datasets import Dataset, load, split_folds

N_FOLDS = 3
Floats = NDArray[np.float64]


class Heat(NamedTuple):
    """One training set on which the searches race, with the rows that are held out from it."""

    dataset: str
    number: int
    X: Floats
    y: NDArray[np.int64]
    X_test: Floats
    y_test: NDArray[np.int64]


def heats(names: Iterable[str], repeats: int, max_rows: int) -> Iterator[Heat]:
    """Yield each fold of each data set, with at most `max_rows` rows in either part, scaled."""
    for name in names:
        X, labels = load(name)
        y = np.unique(labels, return_inverse=True)[1]
        splits = [split for repeat in range(repeats) for split in split_folds(y, N_FOLDS, repeat)]
        for number, split in enumerate(splits):
            rng = np.random.default_rng(number)
            train, test = (rng.permutation(part)[:max_rows] for part in split)
            X_train, X_test = Dataset(name, X, y).prepare(train, test)
            yield Heat(name, number, X_train, y[train], X_test, y[test])


def distances_between(rows: Floats, queries: Floats) -> Floats:
    """Return the distance from every row to every query.

    Unlike a matrix product, these plain sums have the same last bit, and so ties, on any CPU.
    """
    return np.sqrt([np.square(queries - row).sum(axis=1) for row in rows])


def hub_chances(X: Floats, y: NDArray[np.int64], power: float, uncertainty_weight: float) -> Floats:
    """Return chances in proportion to a power of each row's rank by hubness within its class."""
    hubness = predictive_hubness(X, y, uncertainty_weight=uncertainty_weight)
    odds = hub_ranks(hubness.round(DECIMALS), y) ** power
    return odds / odds.sum()


def speed_up(ours: pd.DataFrame, theirs: pd.DataFrame) -> pd.Series:
    """Return how many times as many steps they need as we do, on each data set.

    A table holds a falling fitness, in a row per data set and a column per step from 0. The goal
    is the last fitness of the slower search, which both reach.
    """
    ours, theirs = ours.round(DECIMALS), theirs.round(DECIMALS)
    goal = np.maximum(ours.iloc[:, -1], theirs.iloc[:, -1])
    our_steps, their_steps = (t.le(goal, axis=0).idxmax(axis=1) for t in (ours, theirs))
    return their_steps.clip(lower=1) / our_steps.clip(lower=1)


def change_in_words(changes: pd.Series, measure: str) -> str:
    """Say what a change does to a measure, given its effect on each data set."""
    mean, low, high = mean_interval(changes.to_frame()).iloc[0]
    effect = "raises" if low > 0 else "lowers" if high < 0 else "makes no clear difference to"
    changes = changes.round(DECIMALS)
    return (
        f"{effect} {measure}: {mean:+.2f} (95% interval: {low:+.2f} to {high:+.2f}), "
        f"up on {(changes > 0).sum()} of {len(changes)} sets and down on {(changes < 0).sum()}"
    )
