"""Each sample's nearest references, kept up to date as references come and go.

A sample lists references on two sides: those of its own class, and the others. The h-th entries
decide its soft error, and one more entry on each side tells what happens when a reference goes.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from hubknn._engine.compiled import lean_kernel
from hubknn._engine.distances import Rows
from hubknn._engine.levels import EVEN, SELF, Keys, Levels
from hubknn._engine.problem import Problem

OWN, OTHER = 0, 1
GATHER = np.uint64(0x0102040810204080)  # a product with it has a bit of each byte in its top byte
Samples = NDArray[np.uint32]


class Nearest(NamedTuple):
    """The lists of all samples, nearest first."""

    near: Keys  # (samples, 2, h + 1)
    owner: NDArray[np.int32]  # the reference behind each entry, or one past the last candidate


class Reach(NamedTuple):
    """What it takes to find the samples whose lists a candidate would enter."""

    last: Levels  # (2, samples): the levels of the last entries, laid out for vector instructions
    flags: NDArray[np.uint8]  # scratch space of `find_reached`
    samples: Samples  # its result


def list_nearest(problem: Problem, members: Rows) -> tuple[Nearest, Reach]:
    """Return the lists of a subset of the candidates."""
    n, background = len(problem.labels), problem.background
    nearest = Nearest(background.copy(), np.full(background.shape, len(problem.levels), np.int32))
    flags, samples = np.zeros(n + -n % 64, np.uint8), np.empty(n, np.uint32)
    reach = Reach((background[:, :, -1].T >> 16).astype(np.int16, order="C"), flags, samples)
    _fill(problem, nearest, reach, members)
    return nearest, reach


@lean_kernel
def _fill(problem: Problem, nearest: Nearest, reach: Reach, members: Rows) -> None:
    (near, owner), levels, labels, last = nearest, problem.levels, problem.labels, reach.last
    for j in members:
        label, place = problem.classes[j], problem.precedence[j]
        for sample in reach.samples[: find_reached(reach, levels[j], labels, label)]:
            i = np.int64(sample)
            side = np.int64(labels[i] != label)
            enter(near, owner, i, side, key(levels[j, i], place), j)
            last[side, i] = near[i, side, -1] >> 16


@lean_kernel
def key(level: int, place: int) -> np.int32:
    """Extend a level by the place of its reference in the training set."""
    return np.int32(level << 16 | place)


@lean_kernel
def find_reached(reach: Reach, row: Levels, labels: NDArray[np.int32], label: int) -> np.int64:
    """Put the samples whose lists a candidate may enter in `reach.samples`, and count them."""
    flags, reached, own, other = reach.flags, reach.samples, reach.last[OWN], reach.last[OTHER]
    for i in range(len(row)):
        a, b = own[i], other[i]
        flags[i] = row[i] <= (a if labels[i] == label else b)
    count = np.uint64(0)
    words = flags.view(np.uint64)
    for block in range(np.uint64(len(words) // 8)):
        bits = np.uint64(0)  # one for each of 64 samples
        for word in range(np.uint64(8)):
            eight = words[np.uint64(8 * block + word)] * GATHER >> np.uint64(56)
            bits |= eight << np.uint64(8 * word)
        while bits:
            lowest: np.uint64 = trailing_zeros(bits)  # type: ignore[call-arg]
            reached[count] = np.uint64(64 * block) + lowest
            count, bits = count + np.uint64(1), bits & (bits - np.uint64(1))
    return np.int64(count)


@lean_kernel
def enter(near: Keys, owner: NDArray[np.int32], i: int, side: int, entry: int, j: int) -> None:
    """Sort candidate j into a list of sample i, if it comes before the last entry."""
    place = near.shape[2] - 1
    if entry >= near[i, side, place]:
        return
    while place > 0 and near[i, side, place - 1] > entry:
        near[i, side, place] = near[i, side, place - 1]
        owner[i, side, place] = owner[i, side, place - 1]
        place -= 1
    near[i, side, place], owner[i, side, place] = entry, j


@lean_kernel
def error(table: NDArray[np.uint16], side: int, entry: int, opposite: int) -> np.int64:
    """Return the soft error, given the deciding key on one side and on the opposite one.

    A sample's own deciding neighbour is itself only if the class floor forces it to be a reference.
    """
    own, other = (entry, opposite) if side == OWN else (opposite, entry)
    return np.int64(table[np.uint64(EVEN + (own - other >> 15))]) * (own >> 16 != SELF)


@lean_kernel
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
