"""The plain evolutionary search that notebook 10 builds by hand, for other notebooks to run.

A subset is a mask over the rows, and `distances[j, i]` runs from training row j to row i.
"""

from collections.abc import Callable, Iterable

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
MOVES = ("add", "drop", "swap")


def predict(distances: NDArray[np.float64], y: NDArray[np.int64], kept: Mask) -> NDArray[np.int64]:
    """Return the label of each row's nearest reference. A tie goes to the earlier reference."""
    return y[kept][distances[kept].argmin(axis=0)]


def mutate(kept: Mask, newcomer: int, rng: Generator) -> Mask:
    """Return a copy that has gained the newcomer, lost a random reference, or both."""
    child, references, move = kept.copy(), kept.nonzero()[0], MOVES[rng.integers(3)]
    if move != "add" and len(references) > 1:
        child[references[rng.integers(len(references))]] = False
    if move != "drop":
        child[newcomer] = True
    return child


def evolve(
    fitness: Callable[[Mask], float], start: Mask, newcomers: Iterable[int], rng: Generator
) -> list[Mask]:
    """Take one step for each newcomer. Return the start, and the survivor of every step."""
    survivors, best = [start], fitness(start)
    for newcomer in newcomers:
        child = mutate(survivors[-1], newcomer, rng)
        score = fitness(child)
        survivors.append(child if score < best else survivors[-1])
        best = min(best, score)
    return survivors
