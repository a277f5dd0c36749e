"""Growth by evidence: add references until cross-validation finds them accurate enough."""

from collections.abc import Callable
from math import fsum, sqrt
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from hubknn._engine.arithmetic import ascending, mean_one
from hubknn._engine.distances import Floats, Rows
from hubknn._engine.stages import local_search
from hubknn._engine.training import Settings, TrainingSet
from hubknn.copies import search_on_copies

N_FOLDS = 5
DOUBT = 0.5  # growth begins once the gap passes the tolerance by so many standard errors
HELD_OUT = 2500  # so many rows are enough to measure a loss of accuracy on
AMPLE_ROWS = 8 * HELD_OUT  # a training set of this size hardly misses them


class Fold(NamedTuple):
    """A split of the training set."""

    training: TrainingSet
    held_out: TrainingSet


class Estimate(NamedTuple):
    """What cross-validation found for one size of the model."""

    size: int
    accuracy: float
    full_accuracy: float  # of k-NN on all rows, which is the same at every size
    standard_error: float  # of the difference between the two

    @property
    def gap(self) -> float:
        return round(self.full_accuracy - self.accuracy, 12)


def grow_by_evidence(
    rows: TrainingSet,
    references: Rows,
    folds: list[Fold],
    trials: list[Rows],
    settings: Settings,
    rng: Generator,
) -> tuple[Rows, list[Estimate]]:
    """Grow the references to the size at which the folds come within the tolerance.

    The `trials` are the references that were found in each fold.
    """
    assert settings.tolerance is not None
    n, tolerance, compare = len(rows), settings.tolerance, comparison(folds, settings)
    size, largest = len(references), min(n, settings.max_references)
    found = [compare(size, trials)]
    allowed = tolerance + DOUBT * found[0].standard_error if tolerance else 0
    while found[-1].gap > allowed and size < largest:
        size, allowed = min(size + min(size * 3 // 2, n // 7 + 1), largest), tolerance
        trials = [
            grow(part, trial, round(size * len(part) / n), settings.quick(), rng)
            for (part, _), trial in zip(folds, trials, strict=True)
        ]
        found.append(compare(size, trials))
    if len(found) > 1 and found[-1].gap < tolerance:  # a part of the last step is enough
        before, after = found[-2:]
        size -= int((size - before.size) * (tolerance - after.gap) / (before.gap - after.gap))
    return grow(rows, references, size, settings, rng), found


def grow(
    rows: TrainingSet, references: Rows, size: int, settings: Settings, rng: Generator
) -> Rows:
    """Add references up to this size, and then swap them for better ones."""
    if size <= len(references):
        return references
    if size == len(rows):
        return np.arange(size)
    references = add_worst_margins(rows, references, size, settings)
    # The size is paid for, so the price of a reference is close to 0.
    paid = settings._replace(compression=0.002, width=0.1, max_references=size)
    search = search_on_copies if rows.space.is_tabulated else local_search
    return search(rows.with_closer_stand_ins(), references, paid, rng)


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


def comparison(folds: list[Fold], settings: Settings) -> Callable[[int, list[Rows]], Estimate]:
    """Return a function that tests the references of each fold against all rows of the fold."""
    labels = np.concatenate([fold.held_out.labels for fold in folds])
    weights = mean_one(settings.class_weights[labels])

    def scores(voters: list[Rows]) -> Floats:
        pairs = zip(folds, voters, strict=True)
        votes = [fold.training.predict(kept, fold.held_out, settings) for fold, kept in pairs]
        return (np.concatenate(votes) == labels).astype(np.float64)

    def mean(values: Floats) -> float:
        return fsum(weights * values) / len(weights)

    full = scores([np.arange(len(fold.training)) for fold in folds])

    def compare(size: int, references: list[Rows]) -> Estimate:
        ours = scores(references)
        deviations = full - ours - mean(full - ours)
        variance = mean(weights * deviations * deviations) / len(weights)
        return Estimate(size, mean(ours), mean(full), sqrt(variance))

    return compare


def split(rows: TrainingSet, rng: Generator, never_held_out: ArrayLike = ()) -> list[Fold]:
    """Deal the rows into stratified folds, and return as many as hold out about `HELD_OUT` rows."""
    n, dealt = len(rows), np.lexsort((rng.random(len(rows)), rows.labels))
    n_folds = max(min(N_FOLDS, n), n // HELD_OUT)
    n_used = min(round(HELD_OUT * n_folds / n), n_folds)
    tests = [np.setdiff1d(dealt[fold::n_folds], never_held_out) for fold in range(n_used)]
    return [Fold(rows.take(np.delete(np.arange(n), test)), rows.take(test)) for test in tests]


def spare(rows: TrainingSet, settings: Settings, rng: Generator) -> list[Fold]:
    """Return one fold that the model itself can be chosen from, or none if the rows are too few."""
    if len(rows) < AMPLE_ROWS:
        return []
    return split(rows, rng, rows.first_to_meet_floors(ascending(rng.random(len(rows))), settings))
