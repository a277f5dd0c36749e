"""Growth by evidence: add references until cross-validation finds them accurate enough."""

from collections.abc import Iterator, Sequence
from itertools import islice
from math import fsum, sqrt
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from hubknn._engine.arithmetic import ascending, mean_one
from hubknn._engine.distances import Floats, Rows
from hubknn._engine.stages import local_search
from hubknn._engine.tiles import first_of_each_class
from hubknn._engine.training import Settings, TrainingSet
from hubknn.evolution import class_floors

N_FOLDS = 5
HELD_OUT = 2500  # so many rows are enough to measure a loss of accuracy on
AMPLE_ROWS = 8 * HELD_OUT  # a training set of this size hardly misses them
# The steps of growth, as the percentage of the other rows that has been added.
STEPS = np.array([0, 1, 2, 3, 5, 7, 9, 11, 14, 17, 21, 25, 30, 35, 40, 50, 60, 70, 80, 90, 100])


class Fold(NamedTuple):
    """A split of the training set."""

    training: TrainingSet
    held_out: TrainingSet


class Evidence(NamedTuple):
    """What cross-validation found, for each size that it tried."""

    size: Rows
    accuracy: Floats
    full_accuracy: Floats  # of k-NN on all rows, which is the same at every size
    standard_error: Floats  # of the difference between the two


def grow_by_evidence(
    rows: TrainingSet,
    references: Rows,
    folds: list[Fold],
    trials: list[Rows],
    settings: Settings,
    rng: Generator,
) -> tuple[Rows, Evidence]:
    """Grow the references to the first size that is not clearly less accurate than allowed.

    Clearly means by more than one standard error, unless the tolerance is 0. The `trials` are the
    references that were found in each fold.
    """
    r, n_others = len(references), len(rows) - len(references)
    sizes = np.unique(np.minimum(r + (STEPS * n_others + 99) // 100, settings.max_references))
    shares = (sizes - r) / max(n_others, 1)
    found: list[tuple[float, float, float]] = []
    for accuracy, full_accuracy, error in cross_validate(folds, trials, shares, settings):
        doubt = error if settings.tolerance else 0
        found.append((accuracy, full_accuracy, error))
        if round(full_accuracy - accuracy - doubt, 12) <= (settings.tolerance or 0):
            break
    evidence = Evidence(sizes[: len(found)], *np.transpose(found))
    if len(found) > 1:
        references = next(islice(grow(rows, references, shares, settings), len(found) - 1, None))
        references = rearrange(rows, references, settings, rng)
    return references, evidence


def grow(rows: TrainingSet, references: Rows, shares: Floats, settings: Settings) -> Iterator[Rows]:
    """Yield the references with each share of the other rows added, the worst margins first.

    A misclassified row whose nearest neighbour has another label may be noise, so it waits as long
    as a row that is right by the same margin.
    """
    r, n_others = len(references), len(rows) - len(references)
    margins_after, new = rows.margin_tracker(settings), references
    at_once = max(len(rows) // 200, 8)  # margins are brought up to date after so many rows
    for share in shares:
        while missing := r + round(share * n_others) - len(references):
            margins = margins_after(new)
            margins = np.where(rows.near.agrees[:, 0], margins, np.abs(margins))
            margins[references] = np.inf
            new = ascending(margins)[: min(missing, at_once)]
            references = np.union1d(references, new)
        yield references


def rearrange(rows: TrainingSet, references: Rows, settings: Settings, rng: Generator) -> Rows:
    """Swap grown references for better ones. They are paid for, so their price is close to 0."""
    if len(references) == len(rows):
        return references
    same_size = settings._replace(compression=0.002, width=0.1, max_references=len(references))
    return local_search(rows.with_closer_stand_ins(), references, same_size, rng)


def cross_validate(
    folds: list[Fold], trials: list[Rows], shares: Floats, settings: Settings
) -> Iterator[tuple[float, float, float]]:
    """For each share, yield the accuracy, that of all rows, and the standard error of the gap."""
    labels = np.concatenate([fold.held_out.labels for fold in folds])
    weights = mean_one(settings.class_weights[labels])

    def scores(voters: Sequence[Rows]) -> Floats:
        pairs = zip(folds, voters, strict=True)
        votes = [fold.training.predict(kept, fold.held_out, settings) for fold, kept in pairs]
        return (np.concatenate(votes) == labels).astype(np.float64)

    def mean(values: Floats) -> float:
        return fsum(weights * values) / len(weights)

    full = scores([np.arange(len(fold.training)) for fold in folds])
    starts = zip(folds, trials, strict=True)
    paths = [grow(fold.training, start, shares, settings) for fold, start in starts]
    for references in zip(*paths, strict=True):
        ours = scores(references)
        deviations = full - ours - mean(full - ours)
        yield mean(ours), mean(full), sqrt(mean(weights * deviations * deviations) / len(weights))


def split(rows: TrainingSet, settings: Settings, rng: Generator) -> list[Fold]:
    """Deal the rows into stratified folds, and return as many as hold out about `HELD_OUT` rows."""
    n, dealt = len(rows), np.lexsort((rng.random(len(rows)), rows.labels))
    n_folds = max(min(N_FOLDS, n), n // HELD_OUT)
    tests = [dealt[fold::n_folds] for fold in range(min(round(HELD_OUT * n_folds / n), n_folds))]
    if n >= AMPLE_ROWS:  # the references come from this fold, so it must meet the class floors
        floors = class_floors(np.bincount(rows.labels), settings.n_neighbors)
        tests = [np.setdiff1d(tests[0], first_of_each_class(dealt, rows.labels, floors))]
    return [Fold(rows.take(np.delete(np.arange(n), test)), rows.take(test)) for test in tests]
