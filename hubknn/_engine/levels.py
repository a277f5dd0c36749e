"""Distances as the search sees them: each is a *level*, its logarithm rounded to 16 bits.

A margin depends only on the ratio of two distances, so the soft error is one look-up by the
difference of two levels. Levels steer the search and never touch `predict`.
"""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from hubknn._engine.arithmetic import LN2
from hubknn._engine.compiled import kernel, threads
from hubknn._engine.distances import Floats, Rows, sums_between

Levels = NDArray[np.int16]

LEVELS_PER_OCTAVE = 512  # of the distance: 8 bits for each octave of its square
FAR = 2**15 - 1  # no reference at all
SELF = FAR - 1  # from a row without a stand-in to itself: it is the last of its own neighbours
LEAST_UNIT = 1e-160  # in smaller units, the largest values allowed would overflow
COLUMNS = 512  # samples measured at once
JOB_TERMS = 2**33  # an interrupt waits for the threads' jobs, so each sums only so many terms


@cache
def level_ratios() -> Floats:
    """Return the ratio p / q that each value of FAR + level(p) − level(q) stands for."""
    x = LN2 / LEVELS_PER_OCTAVE
    rising = np.cumprod(np.full(FAR, 1 + x * (1 + x / 2 * (1 + x / 3))))
    return np.concatenate([1 / rising[::-1], [1], rising])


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
            top = short(bits[a, b] >> 15)
            fraction = short(top & 255)
            level = short(top + short(short(fraction * (256 - fraction)) // 740))
            row[b] = min(short(max(level, zero) - zero), short(SELF - 1))


def levels_of(distances: Floats) -> Levels:
    """Return the levels of distances in the unit of the space, and SELF where they are infinite."""
    out = np.empty((1, len(distances)), np.int16)
    with np.errstate(over="ignore"):
        to_levels(np.square(distances[None]).astype(np.float32), out, 0)
    return np.where(np.isinf(distances), np.int16(SELF), out[0])


@dataclass(frozen=True)
class Space:
    """Where the samples are, in units of the usual gap between neighbours."""

    points: Floats
    metric: str
    unit: float  # precomputed distances are divided by it only when they are measured
    rows: Rows  # the point that each sample is
    stand_ins: Levels  # how far from itself each sample counts as being, when it is a reference

    @classmethod
    def around(cls, points: Floats, metric: str, distances: Floats, stand_ins: Floats) -> "Space":
        """Centre and scale the points, given each one's distances to its neighbours.

        Single precision is twice as fast, and is used if it resolves every gap to three digits.
        """
        gaps = distances.max(axis=1, initial=0)
        unit = max(float(np.median(gaps[gaps > 0])), LEAST_UNIT) if gaps.any() else 1.0
        if metric != "precomputed":
            points = points - np.median(points[:: len(points) // 1000 + 1], axis=0)
            extent = np.maximum(points.max(axis=1), -points.min(axis=1))
            resolved = extent <= 2**14 * np.where(gaps > 0, np.minimum(gaps, 2**30 * unit), unit)
            points /= unit
            points = points.astype(np.float32) if resolved.all() else points
        with np.errstate(over="ignore"):
            return cls(points, metric, unit, np.arange(len(points)), levels_of(stand_ins / unit))

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, samples: Rows) -> "Space":
        """Return the space of some of the samples. It shares the points."""
        return replace(self, rows=self.rows[samples], stand_ins=self.stand_ins[samples])

    def detached(self) -> "Space":
        """Return the space with its own points alone, which is small enough to send."""
        return replace(self, points=self.points[self.rows], rows=np.arange(len(self)))

    def measure(self, candidates: Rows, out: Levels, first: int = 0, n_threads: int = 1) -> Levels:
        """Fill `out` with the levels from the candidates to the samples from `first` on."""
        squared = self.metric in ("euclidean", "cosine")
        precomputed = self.metric == "precomputed"
        references, samples = self.rows[candidates], self.rows[first : first + out.shape[1]]
        left = self.points[:0] if precomputed else self.points[references]

        def measure_columns(starts: range) -> None:
            for start in starts:
                columns = samples[start : start + COLUMNS]
                values: Floats
                with np.errstate(over="ignore"):
                    if precomputed:
                        values = self.points[np.ix_(columns, references)].T / np.float64(self.unit)
                    else:
                        values = sums_between(left, self.points[columns], self.metric)
                    values = np.require(values, np.float32, "C")
                    to_levels(values if squared else values * values, out, start)

        starts = range(0, len(samples), COLUMNS)
        n_jobs = n_threads * (left.size * len(samples) // JOB_TERMS + 1)
        with threads(n_threads) as each:
            list(each(measure_columns, [starts[i::n_jobs] for i in range(n_jobs)]))
        among = np.flatnonzero((first <= candidates) & (candidates < first + len(samples)))
        out[among, candidates[among] - first] = self.stand_ins[candidates[among]]
        return out
