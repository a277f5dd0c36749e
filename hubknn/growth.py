"""Growth by evidence: add references until cross-validation finds them accurate enough."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from math import fsum, sqrt
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from hubknn._engine.arithmetic import ascending, mean_one
from hubknn._engine.distances import Floats, Rows
from hubknn._engine.stages import local_search
from hubknn._engine.training import Settings, TrainingSet

N_FOLDS = 5
HELD_OUT = 2500  # rows are enough to measure a loss of accuracy on
# The steps of growth, as the percentage of the other rows that has been added.
STEPS = np.array([0, 1, 2, 3, 5, 7, 9, 11, 14, 17, 21, 25, 30, 35, 40, 50, 60, 70, 80, 90, 100])
Z = [1, 1]


class Evidence(NamedTuple):
    """What cross-validation found, for each size that it tried."""

    size: Rows
    accuracy: Floats
    full_accuracy: Floats  # of k-NN on all rows, which is the same at every size
    standard_error: Floats  # of the difference between the two


def grow_by_evidence(
    rows: TrainingSet,
    references: Rows,
    select: Callable[[TrainingSet], Rows],
    settings: Settings,
    rng: Generator,
) -> tuple[Rows, Evidence]:
    """Grow the references to the first size that is not clearly less accurate than allowed.

    Clearly means by more than one standard error, unless the tolerance is 0.
    """
    r, n_others = len(references), len(rows) - len(references)
    sizes = np.unique(np.minimum(r + (STEPS * n_others + 99) // 100, settings.max_references))
    shares = (sizes - r) / max(n_others, 1)
    found: list[tuple[float, float, float]] = []
    for accuracy, full_accuracy, error in cross_validate(rows, select, shares, settings, rng):
        doubt = error * Z[len(found) > 0] if settings.tolerance else 0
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
    rows: TrainingSet,
    select: Callable[[TrainingSet], Rows],
    shares: Floats,
    settings: Settings,
    rng: Generator,
) -> Iterator[tuple[float, float, float]]:
    """For each share, yield the accuracy, that of all rows, and the standard error of the gap."""
    tests = held_out_folds(rows.labels, rng)
    parts = [rows.take(np.delete(np.arange(len(rows)), test)) for test in tests]
    paths = [grow(part, select(part), shares, settings) for part in parts]
    weights = mean_one(settings.class_weights[rows.labels[np.concatenate(tests)]])

    def scores(voters: Sequence[Rows]) -> Floats:
        folds = zip(parts, voters, tests, strict=True)
        votes = [part.predict(kept, rows.positions[test], settings) for part, kept, test in folds]
        return np.concatenate(votes) == rows.labels[np.concatenate(tests)]

    def mean(values: Floats) -> float:
        return fsum(weights * values) / len(weights)

    full = scores([np.arange(len(part)) for part in parts])
    for references in zip(*paths, strict=True):
        ours = scores(references)
        deviations = (full * 1.0 - ours) - (mean(full) - mean(ours))
        yield mean(ours), mean(full), sqrt(mean(weights * deviations * deviations) / len(weights))


def held_out_folds(labels: Rows, rng: Generator) -> list[Rows]:
    """Deal the rows into stratified folds, and return as many as hold about `HELD_OUT` rows."""
    n, dealt = len(labels), np.lexsort((rng.random(len(labels)), labels))
    n_folds = max(min(N_FOLDS, n), n // HELD_OUT)
    n_used = min(round(HELD_OUT * n_folds / n), n_folds)
    return [dealt[fold::n_folds] for fold in range(n_used)]
