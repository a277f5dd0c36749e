"""Growth by evidence: add references until cross-validation finds them accurate enough."""

from collections.abc import Iterator, Sequence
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
    n, sizes = len(rows), [len(references)]
    while sizes[-1] < min(n, settings.max_references):
        step = min(sizes[-1] * 3 // 2, n // 7 + 1)
        sizes.append(min(sizes[-1] + step, n, settings.max_references))
    shares = (np.array(sizes) - sizes[0]) / max(n - sizes[0], 1)

    found = []
    for accuracy, full_accuracy, error in cross_validate(folds, trials, shares, settings, rng):
        found.append((accuracy, full_accuracy, error))
        allowed = settings.tolerance + error if settings.tolerance else 0
        if round(full_accuracy - accuracy - allowed, 12) <= 0:
            break
    *_, grown = grow(rows, references, shares[: len(found)], settings, rng)
    return grown, Evidence(np.array(sizes[: len(found)]), *np.transpose(found))


def grow(
    rows: TrainingSet, references: Rows, shares: Floats, settings: Settings, rng: Generator
) -> Iterator[Rows]:
    """Yield the references with each share of the other rows added, and then rearranged."""
    r = len(references)
    for share in shares:
        size = r + round(share * (len(rows) - r))
        if size == len(rows):
            references = np.arange(size)
        elif size > len(references):
            references = add_worst_margins(rows, references, size, settings)
            # Swap references for better ones. The size is paid for, so their price is close to 0.
            paid = settings._replace(compression=0.002, width=0.1, max_references=size)
            references = local_search(rows.with_closer_stand_ins(), references, paid, rng)
        yield references


def add_worst_margins(rows: TrainingSet, references: Rows, size: int, settings: Settings) -> Rows:
    """Add the rows that the references classify worst, a few at a time, up to this size.

    A misclassified row whose nearest neighbour has another label may be noise, so it waits as long
    as a row that is right by the same margin.
    """
    margins_after, new = rows.margin_tracker(settings), references
    while missing := size - len(references):
        margins = margins_after(new)
        margins = np.where(rows.near.agrees[:, 0], margins, np.abs(margins))
        margins[references] = np.inf
        new = ascending(margins)[: min(missing, max(len(rows) // 100, 8))]
        references = np.union1d(references, new)
    return references


def cross_validate(
    folds: list[Fold], trials: list[Rows], shares: Floats, settings: Settings, rng: Generator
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
    paths = [grow(fold.training, start, shares, settings, rng) for fold, start in starts]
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
