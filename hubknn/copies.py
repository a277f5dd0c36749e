"""Jittered copies of the rows, which stand in for the new rows that a small training set lacks.

A search that is judged on few rows sees no use in a reference that only new rows would need.
"""

import numpy as np
from numpy.random import Generator

from hubknn._engine.arithmetic import ascending
from hubknn._engine.distances import Rows
from hubknn._engine.space import COPY_PAIRS, Copies
from hubknn._engine.stages import local_search
from hubknn._engine.training import Settings, TrainingSet
from hubknn.fitness import deciding_rank, polish_compression

LEAST_COPIES, COPIES_PER_REFERENCE = 3500, 100  # whichever gives more
COPIES_PER_ROW = 100  # more would tell nothing new
FAR_STEPS = 3  # besides the one step that is taken from a neighbour
STEP = 0.85  # the longest step, as a share of the difference between two rows
WIDTH = 0.032  # of the soft error: copies are blurred already, so it can be narrow


def count_copies(rows: TrainingSet, n_references: int, settings: Settings) -> int:
    """Return how many copies it takes to judge so many references without fitting their noise."""
    h = deciding_rank(settings.n_neighbors)
    wanted = max(LEAST_COPIES, COPIES_PER_REFERENCE * n_references // h)
    most = min(COPIES_PER_ROW * len(rows), COPY_PAIRS // len(rows))
    return int(settings.share_of_copies * min(wanted, most))


def jitter(rows: TrainingSet, count: int, rng: Generator) -> Copies:
    """Move copies of the rows in the directions in which classmates differ from each other.

    A copy of row i is xᵢ + Σ t·(x_a − x_b), where b is a classmate among the neighbours of a, and
    t is uniform. In one step a is a neighbour of i, and in the others it is any row.
    """
    n, neighbours = len(rows), rows.near.rows
    origins = np.sort(np.resize(ascending(rng.random(n)), count))
    close = neighbours[origins, rng.integers(neighbours.shape[1], size=count)]
    a = np.column_stack([close, rng.integers(n, size=(count, FAR_STEPS))])
    b = rows.near.random_classmates(a, rng)
    t = STEP * (2 * rng.random(a.shape) - 1)
    return Copies(np.column_stack([origins, a, b]), np.column_stack([np.ones(count), t, -t]))


def search_on_copies(
    rows: TrainingSet, references: Rows, settings: Settings, rng: Generator
) -> Rows:
    """Run one local search that is judged on the rows and their copies.

    Only real rows can become references, so Theorem 1 still holds.
    """
    copies = jitter(rows, count_copies(rows, len(references), settings), rng)
    return local_search(rows, references, settings._replace(width=WIDTH), rng, copies)


def polish(rows: TrainingSet, references: Rows, settings: Settings, rng: Generator) -> Rows:
    """Improve the references on copies, at a lower price than in the evolution.

    For k ≥ 3, single moves can neither open up a region nor clear one of noise. So the references
    are polished for k = 1 first, and each then brings its nearest classmates.
    """
    if not rows.space.is_tabulated:  # the training set is large enough to need no copies
        return references
    if settings.n_neighbors >= 3:
        lone = polish(rows, references, settings._replace(n_neighbors=1), rng)
        references = rows.whole_problem(settings).with_classmates(lone)
    compression = polish_compression(len(rows), settings.n_neighbors)
    return search_on_copies(rows, references, settings._replace(compression=compression), rng)
