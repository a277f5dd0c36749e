"""A selection problem in the arrays that the kernels work on, and a subset that answers it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hubknn._engine.distances import Rows
from hubknn._engine.levels import FAR, Keys, Levels
from hubknn.fitness import Fitness


class Subset(NamedTuple):
    """Some references, and how good the search takes them to be."""

    members: Rows  # ascending
    fitness: float
    error: float  # the weighted mean soft error
    influence: NDArray[np.int64] = np.empty(0, np.int64)  # as loss, where local search gives it


class Problem(NamedTuple):
    """Samples to classify, what is asked of the references, and the candidates on offer.

    A sample is a training row or a jittered copy of one. A candidate is always a training row.
    """

    labels: NDArray[np.int32]  # (samples,)
    weights: NDArray[np.int64]  # (samples,)
    places: Keys  # (samples,): their order in the training set, which decides ties
    background: Keys  # (samples, 2, h + 1): the nearest references that are not up for choice
    fitness: Fitness
    h: int  # the h-th nearest reference on each side decides a sample's error
    floors: Rows  # the fewest references that each class may have
    cap: int  # the most references in all
    candidates: Rows = np.empty(0, np.intp)  # the sample that each candidate is
    classes: NDArray[np.int32] = np.empty(0, np.int32)  # the label of each candidate
    precedence: Keys = np.empty(0, np.int32)  # the place of each candidate
    levels: Levels = np.empty((0, 0), np.int16)  # (candidates, samples)

    def take(self, samples: Rows | slice) -> "Problem":
        """Return the problem on some of its samples."""
        return self._replace(
            labels=self.labels[samples],
            weights=self.weights[samples],
            places=self.places[samples],
            background=self.background[samples],
        )

    def offer(self, candidates: Rows, levels: Levels) -> "Problem":
        """Return the problem of choosing among these candidates, whose levels are given."""
        return self._replace(
            candidates=candidates,
            classes=self.labels[candidates],
            precedence=self.places[candidates],
            levels=levels,
        )

    def single_vote(self) -> "Problem":
        """Return the problem for k = 1, in which a reference costs as much as a whole vote."""
        voters = 2 * self.h - 1
        return self._replace(
            background=self.background[:, :, :2].copy(),
            fitness=self.fitness._replace(size_terms=voters * self.fitness.size_terms),
            h=1,
            floors=np.minimum(self.floors, 1),
            cap=max(self.cap // self.h, int(np.count_nonzero(self.floors))),
        )

    def with_classmates(self, members: Rows) -> Rows:
        """Return the members, each with enough of its nearest classmates to fill a vote."""
        classmates = self.classes[members, None] == self.classes
        classmates[np.arange(len(members)), members] = False
        levels = np.where(classmates, self.levels[members][:, self.candidates], FAR)
        mates = np.argsort(levels, axis=1, kind="stable")[:, : 2 * self.h - 2]
        return np.union1d(members, mates[np.take_along_axis(levels, mates, axis=1) < FAR])
