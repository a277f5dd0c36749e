"""Jittered copies of the rows, which stand in for the new rows that a small training set lacks.

A search that is judged on few rows sees no use in a reference that only new rows would need.
"""

import numpy as np
from numpy.random import Generator

from hubknn._engine.arithmetic import ascending
from hubknn._engine.distances import Rows
from hubknn._engine.space import Copies
from hubknn._engine.stages import local_search
from hubknn._engine.training import Settings, TrainingSet
from hubknn.fitness import polish_compression

N_COPIES, COPIES_PER_ROW = 2500, 60  # whichever gives fewer
FAR_STEPS = 3  # besides the one step that is taken from a neighbour
STEP = 0.85  # the longest step, as a share of the difference between two rows
WIDTH = 0.02  # of the soft error: copies are blurred already, so it can be narrow


def jitter(rows: TrainingSet, rng: Generator) -> Copies:
    """Move copies of the rows in the directions in which classmates differ from each other.

    A copy of row i is xᵢ + Σ t·(x_a − x_b), where b is a classmate among the neighbours of a, and
    t is uniform. In one step a is a neighbour of i, and in the others it is any row.
    """
    n, neighbours = len(rows), rows.near.rows
    count = min(N_COPIES, COPIES_PER_ROW * n)
    origins = np.sort(np.resize(ascending(rng.random(n)), count))
    close = neighbours[origins, rng.integers(neighbours.shape[1], size=count)]
    a = np.column_stack([close, rng.integers(n, size=(count, FAR_STEPS))])
    b = rows.near.random_classmates(a, rng)
    t = STEP * (2 * rng.random(a.shape) - 1)
    return Copies(np.column_stack([origins, a, b]), np.column_stack([np.ones(count), t, -t]))


def polish(rows: TrainingSet, references: Rows, settings: Settings, rng: Generator) -> Rows:
    """Run one local search that is judged on the rows and their copies, at a lower price.

    Only real rows can become references, so Theorem 1 still holds.
    """
    if not rows.space.is_tabulated:  # the training set is large enough to need no copies
        return references
    compression = polish_compression(len(rows), settings.n_neighbors)
    cheaper = settings._replace(compression=compression, width=WIDTH)
    return local_search(rows, references, cheaper, rng, jitter(rows, rng))
