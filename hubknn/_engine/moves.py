"""Local search: add, drop and swap references, with every move priced incrementally.

One pass over a candidate's distances prices its addition and every swap at once, as FasterPAM does
for k-medoids (Schubert and Rousseeuw 2021).
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hubknn._engine.compiled import lean_kernel
from hubknn._engine.distances import Rows
from hubknn._engine.nearest import (
    Nearest,
    Reach,
    Samples,
    account,
    enter,
    error,
    find_reached,
    key,
    list_nearest,
    tally,
)
from hubknn._engine.problem import Problem, Subset
from hubknn.fitness import evaluate

EFFORT = 100  # a search stops once its candidates have reached each sample this often, on average
NOBODY = -1


class Search(NamedTuple):
    """What changes during a local search."""

    members: Rows  # the subset, at the start of the array
    chosen: NDArray[np.bool_]  # whether each candidate is a member
    surplus: Rows  # how many members each class has above its floor
    influence: NDArray[np.int64]  # how far the loss would rise without each member
    overlap: NDArray[np.int64]  # scratch space of `price_moves`
    stale: NDArray[np.bool_]  # whether a sample's lists have changed since it was last tried
    nearest: Nearest
    reach: Reach


def begin(problem: Problem, start: Rows) -> tuple[Search, int]:
    """Return the state of a search from `start`, and the loss there."""
    n_candidates = len(problem.levels)
    nearest, reach = list_nearest(problem, start)
    loss, influence = tally(problem, nearest, n_candidates)
    search = Search(
        members=np.concatenate([start, np.zeros(n_candidates - len(start), np.intp)]),
        chosen=np.bincount(start, minlength=n_candidates) > 0,
        surplus=np.bincount(problem.classes[start], minlength=len(problem.floors)) - problem.floors,
        influence=influence,
        overlap=np.zeros_like(influence),
        stale=np.ones(len(problem.labels), np.bool_),
        nearest=nearest,
        reach=reach,
    )
    return search, loss


def improve(problem: Problem, start: Rows, order: Rows) -> Subset:
    """Return the subset that `descend` reaches from `start`."""
    search, loss = begin(problem, start)
    size, loss = descend(problem, search, len(start), loss, order, EFFORT * len(problem.labels))
    members = np.sort(search.members[:size])
    fitness = evaluate(problem.fitness, loss, size)[0]
    return Subset(members, fitness, loss / problem.fitness.worst_loss, search.influence[members])


@lean_kernel
def descend(
    problem: Problem, search: Search, size: int, loss: int, order: Rows, budget: int
) -> tuple[int, int]:
    """Try the candidates in `order`, round and round; return the size and loss reached.

    The result need not be a local optimum. A candidate is tried again only after the references
    around it have changed, and the search stops once candidates have reached `budget` samples.
    """
    chosen, stale, candidates = search.chosen, search.stale, problem.candidates
    size, loss, price = drop_needless(problem, search, size, loss)
    turn, idle = 0, 0
    while idle < len(order) and budget > 0:
        j = order[turn % len(order)]
        turn, idle = turn + 1, idle + 1
        if chosen[j] or not stale[candidates[j]]:
            continue
        stale[candidates[j]] = False
        count = find_reached(search.reach, problem.levels[j], problem.labels, problem.classes[j])
        samples = search.reach.samples[:count]
        gain = -price_moves(problem, search, j, samples)
        budget -= len(samples) + 1
        has_room = size < problem.cap
        leaver = cheapest_leaver(problem, search, size, min(price, gain) if has_room else gain, j)
        if leaver != NOBODY:  # swap
            loss += add(problem, search, size, j) + drop(problem, search, size + 1, leaver)
        elif has_room and gain > price:
            size, loss = size + 1, loss + add(problem, search, size, j)
        else:
            continue
        size, loss, price = drop_needless(problem, search, size, loss)
        idle = 0
    return size, loss


@lean_kernel
def drop_needless(problem: Problem, search: Search, size: int, loss: int) -> tuple[int, int, float]:
    """Drop members that do not earn their place; return size, loss and the price of one more."""
    while True:
        _, price, refund = evaluate(problem.fitness, loss, size)
        limit = refund if size <= problem.cap else np.inf
        leaver = cheapest_leaver(problem, search, size, limit, np.int64(NOBODY))
        if leaver == NOBODY:
            return size, loss, price
        size, loss = size - 1, loss + drop(problem, search, size, leaver)


@lean_kernel
def cheapest_leaver(problem: Problem, search: Search, size: int, limit: float, comer: int) -> int:
    """Return the place of the member that costs least to lose, if that is below `limit`.

    A class at its floor can lose a member only to a `comer` of the same class.
    """
    members, influence, overlap = search.members, search.influence, search.overlap
    classes, surplus = problem.classes, search.surplus
    leaver, arriving = NOBODY, NOBODY if comer == NOBODY else classes[comer]
    for place in range(size):
        m = members[place]
        cost = influence[m] + overlap[m]
        overlap[m] = 0
        if cost < limit and (surplus[classes[m]] > 0 or classes[m] == arriving):
            limit, leaver = cost, place
    return leaver


@lean_kernel
def price_moves(problem: Problem, search: Search, j: int, samples: Samples) -> int:
    """Return the change in loss from adding j, which reaches these samples.

    Swapping j for member m changes it by that, plus m's influence, plus what this adds to
    `overlap[m]`.
    """
    row, labels, table = problem.levels[j], problem.labels, problem.fitness.soft_errors
    (near, owner), overlap, weights = search.nearest, search.overlap, problem.weights
    h = np.uint64(problem.h)
    decides = h - np.uint64(1)
    change, label, precedence = 0, problem.classes[j], problem.precedence[j]
    for i in samples:
        side, far_side = np.uint64(labels[i] != label), np.uint64(labels[i] == label)
        entry, weight = min(key(row[i], precedence), near[i, side, h]), weights[i]
        if decides:
            entry = max(entry, near[i, side, decides - np.uint64(1)])
        old, spare = near[i, side, decides], near[i, side, h]
        opposite, opposite_spare = near[i, far_side, decides], near[i, far_side, h]
        new = min(entry, old)
        gain = error(table, side, new, opposite) - error(table, side, old, opposite)
        change += weight * gain
        priced = error(table, side, spare, opposite) + gain
        across = error(table, side, new, opposite_spare) - error(table, side, old, opposite_spare)
        overlap[np.uint32(owner[i, side, decides])] += weight * (
            error(table, side, entry, opposite) - priced
        )
        overlap[np.uint32(owner[i, far_side, decides])] += weight * (across - gain)
        if decides:
            inner = error(table, side, max(entry, old), opposite) - priced
            for place in range(decides):
                overlap[owner[i, side, place]] += weight * inner
                overlap[owner[i, far_side, place]] += weight * (across - gain)
    return change


@lean_kernel
def add(problem: Problem, search: Search, size: int, j: int) -> int:
    """Make j a member, and return the change in loss."""
    row, labels, label = problem.levels[j], problem.labels, problem.classes[j]
    (near, owner), last, stale = search.nearest, search.reach.last, search.stale
    search.members[size], search.chosen[j] = j, True
    search.surplus[label] += 1
    count = find_reached(search.reach, row, labels, label)
    samples = search.reach.samples[:count]
    change = account(problem, search.nearest, samples, np.int64(-1), search.influence)
    for sample in samples:
        i = np.int64(sample)
        side = np.int64(labels[i] != label)
        enter(near, owner, i, side, key(row[i], problem.precedence[j]), j)
        last[side, i], stale[i] = near[i, side, -1] >> 16, True
    return change + account(problem, search.nearest, samples, np.int64(1), search.influence)


@lean_kernel
def drop(problem: Problem, search: Search, size: int, place: int) -> int:
    """Remove the member in this place, and return the change in loss."""
    levels, labels, classes = problem.levels, problem.labels, problem.classes
    (near, owner), last, stale = search.nearest, search.reach.last, search.stale
    members, background, precedence = search.members, problem.background, problem.precedence
    j = members[place]
    members[place], search.chosen[j] = members[size - 1], False
    search.surplus[classes[j]] -= 1
    count = find_reached(search.reach, levels[j], labels, classes[j])
    samples = search.reach.samples[:count]
    change = account(problem, search.nearest, samples, np.int64(-1), search.influence)
    for sample in samples:
        i = np.int64(sample)
        side = np.int64(labels[i] != classes[j])
        for entry in range(near.shape[2]):
            near[i, side, entry], owner[i, side, entry] = background[i, side, entry], len(levels)
        for m in members[: size - 1]:
            if (classes[m] != labels[i]) == side and levels[m, i] <= near[i, side, -1] >> 16:
                enter(near, owner, i, side, key(levels[m, i], precedence[m]), m)
        last[side, i], stale[i] = near[i, side, -1] >> 16, True
    return change + account(problem, search.nearest, samples, np.int64(1), search.influence)
