"""A selection problem in the arrays that the kernels work on, and a subset that answers it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hubknn._engine.arithmetic import ascending, mean_one
from hubknn._engine.distances import Floats, Rows
from hubknn._engine.levels import FAR, Levels
from hubknn.fitness import Fitness, deciding_rank, fitness_of

UNIT_WEIGHT = 1024  # the mean weight of a sample, in the integers that the search adds up


class Subset(NamedTuple):
    """Some references, and how good the search takes them to be."""

    members: Rows  # ascending
    fitness: float
    loss: int


class Problem(NamedTuple):
    """Samples to classify, what is asked of the references, and the candidates on offer."""

    labels: NDArray[np.int32]  # (samples,)
    weights: NDArray[np.int64]  # (samples,)
    background: Levels  # (samples, 2, h + 1): the nearest references that are not up for choice
    fitness: Fitness
    h: int  # the h-th nearest reference on each side decides a sample's error
    floors: Rows  # the fewest references that each class may have
    cap: int  # the most references in all
    candidates: Rows = np.empty(0, np.intp)  # the sample that each candidate is
    classes: NDArray[np.int32] = np.empty(0, np.int32)  # (candidates,)
    levels: Levels = np.empty((0, 0), np.int16)  # (candidates, samples)

    def take(self, samples: Rows | slice) -> "Problem":
        """Return the problem on some of its samples. Candidates are offered afterwards."""
        return self._replace(
            labels=self.labels[samples],
            weights=self.weights[samples],
            background=self.background[samples],
        )

    def offer(self, candidates: Rows, levels: Levels) -> "Problem":
        """Return the problem of choosing among these candidates, whose levels are given."""
        return self._replace(candidates=candidates, classes=self.labels[candidates], levels=levels)

    def forced(self, samples: Rows) -> Rows:
        """Return the first of these samples that together meet the class floors."""
        samples = samples[ascending(self.labels[samples])]
        classes = self.labels[samples]
        rank = np.arange(len(classes)) - np.searchsorted(classes, classes)
        return samples[rank < self.floors[classes]]


def pose(
    labels: Rows, weights: Floats, k: int, compression: float, width: float, floors: Rows, cap: int
) -> Problem:
    """Return the problem of classifying all these samples, with no candidates on offer yet."""
    h = deciding_rank(k)
    whole_weights = np.rint(mean_one(weights) * UNIT_WEIGHT).astype(np.int64)
    background = np.full((len(labels), 2, h + 1), FAR, np.int16)
    fitness = fitness_of(whole_weights, compression, width)
    return Problem(labels.astype(np.int32), whole_weights, background, fitness, h, floors, cap)
