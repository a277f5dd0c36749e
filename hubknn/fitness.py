"""What the search minimises: a smooth stand-in for the bound of Theorem 1.

The search counts errors in integers, called *loss*, which add up to the same sum in any order.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hubknn._engine.arithmetic import log
from hubknn._engine.compiled import kernel
from hubknn._engine.distances import Floats
from hubknn._engine.levels import TIES, level_ratios

FULL_LOSS = 2**16 - 1  # the loss of a row that is certainly misclassified
LEAST_ERROR = 1e-4  # without this floor, references would cost nothing once the error is zero


def deciding_rank(n_neighbors: int) -> int:
    """Return h: of two classes, the one whose h-th nearest reference comes first wins the vote."""
    return (n_neighbors + 1) // 2


def soft_error(ratio: Floats, width: float) -> Floats:
    """Return a smooth step from 0 to 1 in p / q, a row's distance to its own class over the others.

    The step lies a little on the wrong side, as a row that is barely right needs less help.
    """
    z = (ratio - 1) / (ratio + 1) / width - 0.3
    return 0.5 + z / (2 * np.sqrt(1 + z * z))


def step_width(compression: float) -> float:
    """Return the width of the soft error's step. It narrows towards the bound's hard errors."""
    return 0.045 / min(max(2 * compression, 1), 2)


@lru_cache(maxsize=8)
def _soft_errors(width: float) -> NDArray[np.uint16]:
    return (FULL_LOSS * soft_error(level_ratios(), width)).astype(np.uint16)


def soft_errors(width: float, true_ties: float) -> NDArray[np.uint16]:
    """Tabulate the soft error as loss. An exact tie is won or lost outright, as in `predict`."""
    table = _soft_errors(width).copy()
    ties = (1 - true_ties) * soft_error(np.ones(2), width) + true_ties * np.array([0, 1])
    table[TIES] = FULL_LOSS * ties
    return table


def auto_compression(n: int, n_neighbors: int) -> float:
    """Return the default γ. With more rows, a reference is less likely to fit mere noise."""
    return max(0.33 * math.sqrt(min(1000 / n, 1)), 0.05) / (2 * deciding_rank(n_neighbors) - 1)


def polish_compression(n: int, n_neighbors: int) -> float:
    """Return the γ of the search on jittered copies, in which noise is harder to fit."""
    return max(0.035, 10 / n) / (2 * deciding_rank(n_neighbors) - 1)


@kernel
def size_terms(n: int, compression: float) -> NDArray[np.float64]:
    """Return γ · ln(n · C(n, r) / 0.05) / n for r = 0 … n + 1, with a constant slope past n / 4."""
    terms = np.full(n + 2, compression * log(n / 0.05) / n)
    for r in range(1, n + 2):
        terms[r] = terms[r - 1] + compression * log(max((n - r + 1) / r, 3.0)) / n
    return terms


class Fitness(NamedTuple):
    """The constants of the fitness of one training set, or of one tile of it."""

    soft_errors: NDArray[np.uint16]
    size_terms: NDArray[np.float64]
    worst_loss: float  # the loss if every row were misclassified
    outside_loss: int = 0  # the loss of the rows outside the tile


@kernel
def evaluate(fitness: Fitness, loss: int, size: int) -> tuple[float, float, float]:
    """Return the fitness of a subset, the price of one more reference and the refund for one less.

    The fitness is the largest ε with kl(error ‖ ε) ≤ the size term. Price and refund are its
    slopes, in units of loss. It is concave, so a move that pays at these rates does lower it.
    """
    error = LEAST_ERROR + (1 - 2 * LEAST_ERROR) * (loss + fitness.outside_loss) / fitness.worst_loss
    terms = fitness.size_terms
    allowed = terms[size] - error * log(error) - (1 - error) * log(1 - error)
    # Newton's method comes down from the upper limit that Pinsker's inequality gives.
    epsilon = min(error + math.sqrt(terms[size] / 2) + 1e-9, 1 - 1e-12)
    for _ in range(40):
        excess = -error * log(epsilon) - (1 - error) * log(1 - epsilon) - allowed
        if excess < 1e-13:
            break
        epsilon -= excess * epsilon * (1 - epsilon) / (epsilon - error)
    rate = fitness.worst_loss / log(epsilon * (1 - error) / (error * (1 - epsilon)))
    price, refund = terms[size + 1] - terms[size], terms[size] - terms[max(size - 1, 0)]
    return epsilon, rate * price, rate * refund
