"""Distances as the search sees them. Each is stored as a *level*: its logarithm, in 16 bits.

The soft error depends only on the ratio of two distances, so it is one look-up by the difference
of two levels. Levels steer the search and never touch `predict`.

In a list of nearest references, a level is extended to a *key*, whose low bits hold the place of
the reference in the training set. Keys sort as `predict` does: equal distances by the earlier row.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from hubknn._engine.arithmetic import LN2
from hubknn._engine.compiled import kernel
from hubknn._engine.distances import Floats

Levels = NDArray[np.int16]
Keys = NDArray[np.int32]

LEVELS_PER_OCTAVE = 512  # of the distance: 8 bits for each octave of its square
FAR = 2**15 - 1  # no reference at all
SELF = FAR - 1  # from a row without a stand-in to itself: it is the last of its own neighbours
PLACES = 2**15  # a key is level · 2**16 + place, with a place below this
FAR_KEY = FAR << 16
EVEN = 2 * FAR + 1  # where equal keys are in the table of soft errors
TIES = slice(EVEN - 1, EVEN + 1)  # equal levels: a tie that is won, and one that is lost


@cache
def level_ratios() -> Floats:
    """Return the ratio p / q behind each value of EVEN + (key(p) − key(q)) // PLACES.

    Each difference of levels has two entries. In the first, p's reference is the earlier row.
    """
    x = LN2 / LEVELS_PER_OCTAVE
    rising = np.cumprod(np.full(FAR, 1 + x * (1 + x / 2 * (1 + x / 3))))
    return np.concatenate([1 / rising[::-1], [1], rising]).repeat(2)


@kernel
def to_levels(squares: NDArray[np.float32], out: Levels, start: int) -> None:
    """Write the levels of squared distances to the columns of `out` from `start`.

    The top bits of a float are nearly its logarithm, and a parabola mends the rest to within 0.5%
    of the distance. The casts let 16 numbers share one vector instruction.
    """
    short = np.uint16
    bits = squares.view(np.uint32)
    zero = short(127 * 256 - 2**14)  # puts a distance of 1 in the middle of the range
    for a in range(len(bits)):
        row = out[a, start:]
        for b in range(bits.shape[1]):
            top = short((bits[a, b] + np.uint32(2**14)) >> 15)
            fraction = short(top & 255)
            level = short(top + short(short(fraction * (256 - fraction)) // 740))
            row[b] = min(short(max(level, zero) - zero), short(SELF - 1))


def levels_of(distances: Floats, unit: float) -> Levels:
    """Return the levels of a matrix of distances."""
    out = np.empty(distances.shape, np.int16)
    with np.errstate(over="ignore"):
        to_levels(np.square(distances / unit).astype(np.float32, order="C"), out, 0)
    return out
