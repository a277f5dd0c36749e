"""Each sample's nearest references, kept up to date as references come and go.

A sample lists references on two sides: those of its own class, and the others. The h-th entries
decide its soft error, and one more entry on each side tells what happens when a reference goes.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hubknn._engine.compiled import kernel
from hubknn._engine.distances import Rows
from hubknn._engine.levels import FAR, SELF, Levels
from hubknn._engine.problem import Problem

OWN, OTHER = 0, 1
Samples = NDArray[np.uint32]


class Nearest(NamedTuple):
    """The lists of all samples, nearest first."""

    near: Levels  # (samples, 2, h + 1)
    owner: NDArray[np.int32]  # the reference behind each entry, or one past the last candidate


class Reach(NamedTuple):
    """What it takes to find the samples whose lists a candidate would enter."""

    last: Levels  # (2, samples): a copy of the last entries, laid out for vector instructions
    flags: NDArray[np.uint8]  # scratch space of `find_reached`
    samples: Samples  # its result


def list_nearest(problem: Problem, members: Rows) -> tuple[Nearest, Reach]:
    """Return the lists of a subset of the candidates."""
    n, background = len(problem.labels), problem.background
    nearest = Nearest(background.copy(), np.full(background.shape, len(problem.levels), np.int32))
    flags, samples = np.zeros(n + -n % 8, np.uint8), np.empty(n + 8, np.uint32)
    reach = Reach(background[:, :, -1].T.copy(), flags, samples)
    _fill(problem, nearest, reach, members)
    return nearest, reach


@kernel
def _fill(problem: Problem, nearest: Nearest, reach: Reach, members: Rows) -> None:
    (near, owner), levels, labels, last = nearest, problem.levels, problem.labels, reach.last
    for j in members:
        label = problem.classes[j]
        for sample in find_reached(reach, levels[j], labels, label):
            i = np.int64(sample)
            side = np.int64(labels[i] != label)
            enter(near, owner, i, side, levels[j, i], j)
            last[side, i] = near[i, side, -1]


@kernel
def find_reached(reach: Reach, row: Levels, labels: NDArray[np.int32], label: int) -> Samples:
    """Return the samples whose lists a candidate with these levels and this label would enter."""
    flags, reached, own, other = reach.flags, reach.samples, reach.last[OWN], reach.last[OTHER]
    for i in range(len(row)):
        a, b = own[i], other[i]
        flags[i] = row[i] < (a if labels[i] == label else b)
    count = np.uint64(0)
    words = flags.view(np.uint64)
    for word in range(len(words)):
        eight = words[word]
        if eight:
            for byte in range(8):
                reached[count] = 8 * word + byte
                count += eight >> np.uint64(8 * byte) & np.uint64(1)
    return reached[: np.int64(count)]


@kernel
def enter(near: Levels, owner: NDArray[np.int32], i: int, side: int, level: int, j: int) -> None:
    """Sort candidate j into a list of sample i, in place of its last entry."""
    place = near.shape[2] - 1
    while place > 0 and near[i, side, place - 1] > level:
        near[i, side, place] = near[i, side, place - 1]
        owner[i, side, place] = owner[i, side, place - 1]
        place -= 1
    near[i, side, place], owner[i, side, place] = level, j


@kernel
def error(table: NDArray[np.uint16], side: int, level: int, opposite: int) -> np.int64:
    """Return the soft error, given the deciding level on one side and on the opposite one.

    A sample's own deciding neighbour is itself only if the class floor forces it to be a reference.
    """
    own, other = (level, opposite) if side == OWN else (opposite, level)
    return np.int64(table[np.uint64(FAR + own - other)]) * (own != SELF)


@kernel
def account(
    problem: Problem, nearest: Nearest, samples: Samples, sign: int, influence: NDArray[np.int64]
) -> int:
    """Add to each reference's influence what these samples owe it, and return their loss."""
    (near, owner), table, weights, h = (
        nearest,
        problem.fitness.soft_errors,
        problem.weights,
        problem.h,
    )
    loss = 0
    for i in samples:
        weight = sign * weights[i]
        now = error(table, OWN, near[i, OWN, h - 1], near[i, OTHER, h - 1])
        loss += weight * now
        for side in range(2):
            rise = error(table, side, near[i, side, h], near[i, 1 - side, h - 1]) - now
            for place in range(h):
                influence[owner[i, side, place]] += weight * rise
    return loss


def tally(problem: Problem, nearest: Nearest, n_owners: int) -> tuple[int, NDArray[np.int64]]:
    """Return the loss of all samples, and how far it would rise without each owner."""
    influence = np.zeros(n_owners + 1, np.int64)
    samples = np.arange(len(problem.labels), dtype=np.uint32)
    return account(problem, nearest, samples, 1, influence), influence
