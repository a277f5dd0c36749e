"""What the search minimises: a smooth stand-in for the bound of Theorem 1.

The search counts errors in integers, called *loss*, which add up to the same sum in any order.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hubknn._engine.arithmetic import eighth_root, log
from hubknn._engine.compiled import kernel
from hubknn._engine.distances import Floats
from hubknn._engine.levels import level_ratios

FULL_LOSS = 2**16 - 1  # the loss of a row that is certainly misclassified
LEAST_ERROR = 1e-4  # without this floor, references would cost nothing once the error is zero


def auto_compression(n: int, n_neighbors: int) -> float:
    """Return the default γ. With more rows, a reference is less likely to fit mere noise."""
    root = float(eighth_root(min(1000 / n, 1)))
    return max(0.33 * root * root * root, 0.05) / (2 * deciding_rank(n_neighbors) - 1)


def deciding_rank(n_neighbors: int) -> int:
    """Return h: the class whose h-th nearest reference comes first wins a vote of k."""
    return (n_neighbors + 1) // 2


def step_width(compression: float) -> float:
    """Return the width of the soft error's step. It narrows towards the bound's hard errors."""
    return 0.045 / min(max(2.5 * compression, 1), 2.5)


def soft_error(ratio: Floats, width: float) -> Floats:
    """Return a smooth step from 0 to 1 in p / q, a row's distance to its own class over the others.

    The step lies a little on the wrong side, as a row that is barely right needs less help.
    """
    z = (ratio - 1) / (ratio + 1) / width - 0.3
    return 0.5 + z / (2 * np.sqrt(1 + z * z))


@kernel
def size_terms(n: int, compression: float) -> NDArray[np.float64]:
    """Return γ · ln(n · C(n, r) / 0.05) / n for r = 0 … n + 1, kept rising past 0.4 n."""
    terms = np.full(n + 2, compression * log(n / 0.05) / n)
    for r in range(1, n + 2):
        terms[r] = terms[r - 1] + compression * log(max((n - r + 1) / r, 1.5)) / n
    return terms


class Fitness(NamedTuple):
    """The constants of the fitness of one training set, or of one tile of it."""

    soft_errors: NDArray[np.uint16]  # as loss, for each ratio that the engine can tell apart
    size_terms: NDArray[np.float64]  # for each number of references
    worst_loss: float  # the loss if every row were misclassified
    outside_loss: int = 0  # the loss of the rows outside the tile


def fitness_of(weights: NDArray[np.int64], compression: float, width: float) -> Fitness:
    """Return the fitness of a training set whose rows have these weights."""
    table = (FULL_LOSS * soft_error(level_ratios(), width)).astype(np.uint16)
    worst_loss = float(max(weights.sum(), 1)) * FULL_LOSS
    return Fitness(table, size_terms(len(weights), compression), worst_loss)


@kernel
def evaluate(fitness: Fitness, loss: int, size: int) -> tuple[float, float, float]:
    """Return the fitness of a subset, the price of one more reference and the refund for one less.

    The fitness is the largest ε with kl(error ‖ ε) ≤ the size term. Price and refund are its
    slopes, in units of loss. It is concave, so a move that pays at these rates does lower it.
    """
    error = LEAST_ERROR + (1 - 2 * LEAST_ERROR) * (loss + fitness.outside_loss) / fitness.worst_loss
    terms = fitness.size_terms
    allowed = terms[size] - error * log(error) - (1 - error) * log(1 - error)
    low, high = error, 1 - 1e-12
    for _ in range(40):
        middle = (low + high) / 2
        if -error * log(middle) - (1 - error) * log(1 - middle) <= allowed:
            low = middle
        else:
            high = middle
    rate = fitness.worst_loss / log(high * (1 - error) / (error * (1 - high)))
    price, refund = terms[size + 1] - terms[size], terms[size] - terms[max(size - 1, 0)]
    return high, rate * price, rate * refund
