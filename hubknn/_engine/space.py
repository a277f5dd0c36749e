"""The training rows as points, between which the search measures its distances."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hubknn._engine.compiled import kernel, threads
from hubknn._engine.distances import Floats, Rows, rough_centre, sums_between
from hubknn._engine.levels import SELF, Levels, levels_of, to_levels

Squares = NDArray[np.float32]  # squared distances

WHOLE_ROWS = 6000  # up to here, the levels between all rows are held at once
FEW_ROWS = 3000  # up to here, so are the squared distances, from which copies are measured
COPY_PAIRS = 2**25  # the most levels between rows and copies that are held at once
LEAST_UNIT = 1e-160  # in smaller units, the largest values allowed would overflow
LARGEST_SQUARE = 1e30  # leaves room to add a few in single precision
COLUMNS = 512  # samples measured at once
JOB_TERMS = 2**33  # an interrupt waits for the threads' jobs, so each sums only so many terms
MANY_FEATURES = 32  # from here on, a matrix product is faster than sums of differences
GRID_RADIUS = 4000  # a product of two integer points this long stays below 2**24, and so exact


class Copies(NamedTuple):
    """Points that are weighted sums of rows. The first row of each gives it its label."""

    rows: Rows  # (copies, terms), with an odd number of terms
    factors: Floats  # (copies, terms): they sum to 1 for each copy


@dataclass(frozen=True)
class Space:
    """Some of the training rows, held in the form that gives their distances fastest.

    ===========  ===========================================================================
    form         `points` holds
    ===========  ===========================================================================
    euclidean    coordinates
    manhattan    coordinates
    grid         integer coordinates, whose distances a matrix product gives exactly
    precomputed  the user's distances, which are divided by `unit` when they are measured
    squares      squared distances
    ===========  ===========================================================================
    """

    points: Floats
    form: str
    unit: float  # the distance between rows of X that counts as 1 here
    rows: Rows  # the points that are in the space
    stand_ins: Levels  # how far from itself each row counts as being, when it is a reference
    true_ties: float  # how often two equal levels stand for exactly equal distances

    @classmethod
    def around(cls, points: Floats, metric: str, distances: Floats, stand_ins: Floats) -> "Space":
        """Centre and scale the points, given each one's distances to its neighbours."""
        gaps, every = distances.max(axis=1, initial=0), np.arange(len(points))
        usual_gap = np.median(gaps[gaps > 0]) if gaps.any() else np.ptp(points, axis=0).max()
        unit, form = max(float(usual_gap), LEAST_UNIT), metric
        if metric != "precomputed":
            points, form, unit = _fastest_form(points, metric, np.where(gaps > 0, gaps, unit), unit)
        sample = distances[:: len(distances) // 1000 + 1]
        equal_levels = np.sum(np.diff(levels_of(sample, unit)) == 0)
        true_ties = float(np.sum(np.diff(sample) == 0) / max(equal_levels, 1))
        own = np.where(np.isinf(stand_ins), np.int16(SELF), levels_of(stand_ins[None], unit)[0])
        return cls(points, form, unit, every, own, true_ties)

    def tabulated(self) -> "Space":
        """Return the space with all distances worked out, as `measure_copies` needs it."""
        blocks = np.split(self.rows, range(COLUMNS, len(self), COLUMNS))
        table = np.hstack(list(map(self._squares_from(self.rows), blocks)))
        np.minimum(table, LARGEST_SQUARE, out=table)
        return replace(self, points=table, form="squares", rows=np.arange(len(self)))

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def has_coordinates(self) -> bool:
        return self.form not in ("precomputed", "squares")

    @property
    def is_tabulated(self) -> bool:
        return self.form == "squares"

    def take(self, positions: Rows) -> "Space":
        """Return the space of some of the rows. It shares the points, except in a table."""
        part = replace(self, rows=self.rows[positions], stand_ins=self.stand_ins[positions])
        if not self.is_tabulated:
            return part
        table = _pick(self.points, positions, positions)
        return replace(part, points=table, rows=np.arange(len(part)))

    def detached(self) -> "Space":
        """Return the space with its own coordinates alone, which is small enough to send."""
        return replace(self, points=self.points[self.rows], rows=np.arange(len(self)))

    def measure(self, candidates: Rows, out: Levels, first: int = 0, n_threads: int = 1) -> Levels:
        """Fill `out` with the levels from the candidates to the rows from `first` on."""
        squares_to = self._squares_from(self.rows[candidates])
        samples = self.rows[first : first + out.shape[1]]

        def measure_columns(starts: range) -> None:
            for start in starts:
                to_levels(squares_to(samples[start : start + COLUMNS]), out, start)

        starts = range(0, len(samples), COLUMNS)
        terms = out.size * (self.points.shape[1] if self.has_coordinates else 1)
        n_jobs = n_threads * (terms // JOB_TERMS + 1)
        with threads(n_threads) as each:
            list(each(measure_columns, [starts[i::n_jobs] for i in range(n_jobs)]))
        among = np.flatnonzero((first <= candidates) & (candidates < first + len(samples)))
        out[among, candidates[among] - first] = self.stand_ins[candidates[among]]
        return out

    def measure_copies(self, copies: Copies, out: Levels) -> None:
        """Write the levels from all rows to the copies, in the columns after those of the rows."""
        assert self.is_tabulated
        rows, factors = copies.rows, copies.factors.astype(np.float32)
        for first in range(0, len(rows), 128):
            part = slice(first, first + 128)
            squares = _mix(self.points, rows[part], factors[part])
            to_levels(squares, out, len(self) + first)

    def _squares_from(self, references: Rows) -> Callable[[Rows], Squares]:
        """Return a function that gives the squared distances from the references to samples."""
        left = self.points[references] if self.has_coordinates else self.points[:0]
        left_norms = np.einsum("ij,ij->i", left, left) if self.form == "grid" else None

        def squares_to(samples: Rows) -> Squares:
            if self.is_tabulated:  # its rows are in order, so the samples are one run of columns
                return self.points[references, samples[0] : samples[-1] + 1]
            if self.form == "grid":
                right = self.points[samples]
                return _from_products(
                    left @ right.T, left_norms, np.einsum("ij,ij->i", right, right)
                )
            with np.errstate(over="ignore"):
                if self.form == "precomputed":
                    values = _pick(self.points, samples, references).T / self.unit
                else:
                    values = sums_between(left, self.points[samples], self.form)
                values = np.require(values, np.float32, "C")
                return values if self.form == "euclidean" else values * values

        return squares_to


def _fastest_form(
    points: Floats, metric: str, gaps: Floats, unit: float
) -> tuple[Floats, str, float]:
    """Return the centred points in the fastest form that resolves every row's gap, and its unit."""
    points = points - rough_centre(points)
    n_features, extent = points.shape[1], np.maximum(points.max(axis=1), -points.min(axis=1))
    if np.any(extent > 2**14 * np.minimum(gaps, 2**30 * unit)):  # single precision would blur it
        return np.divide(points, unit, out=points), metric, unit
    if metric == "euclidean" and n_features >= MANY_FEATURES:
        radius = np.sqrt(sums_between(points, np.zeros((1, n_features)), metric).max())
        rounding = np.sqrt(n_features) / 2  # how far rounding to integers can move a point
        step = float(radius / (GRID_RADIUS - rounding))
        if 0 < 4 * rounding * step < gaps.min():
            points /= step
            return np.rint(points, out=points).astype(np.float32), "grid", step
    return np.divide(points, unit, out=points).astype(np.float32), metric, unit


@kernel
def _pick(table: Floats, rows: Rows, columns: Rows) -> Floats:
    """Return `table[np.ix_(rows, columns)]`, several times faster than NumPy does."""
    picked = np.empty((len(rows), len(columns)), table.dtype)
    for a in range(len(rows)):
        for b in range(len(columns)):
            picked[a, b] = table[np.uint64(rows[a]), np.uint64(columns[b])]
    return picked


@kernel
def _from_products(products: Squares, left_norms: Squares, right_norms: Squares) -> Squares:
    """Turn the products a·b into |a − b|², in place."""
    for a in range(len(products)):
        for b in range(products.shape[1]):
            products[a, b] = (left_norms[a] - products[a, b]) + (right_norms[b] - products[a, b])
    return products


@kernel
def _mix(table: Squares, rows: Rows, factors: Squares) -> Squares:
    """Return the squared distance from each reference to each weighted sum of rows.

    The point Σ cⱼ·xⱼ with Σ cⱼ = 1 is at Σ cⱼ·d²(j, m) − ½·Σ cⱼ·cₗ·d²(j, l) from row m. This needs
    no features. It is exact for Euclidean distances, and a fair guide for others.
    """
    count, terms = rows.shape
    mixed = np.empty((count, len(table)), np.float32)
    for copy in range(count):
        spread = np.float32(0)
        for j in range(terms):
            for other in range(j):
                pair = factors[copy, j] * factors[copy, other]
                spread += pair * table[rows[copy, j], rows[copy, other]]
        line, factor, origin = mixed[copy], factors[copy, 0], table[rows[copy, 0]]
        for m in range(len(table)):
            line[m] = factor * origin[m] - spread
        for j in range(1, terms, 2):  # two terms at a time, which halves the passes
            u, v = factors[copy, j], factors[copy, j + 1]
            first, second = table[rows[copy, j]], table[rows[copy, j + 1]]
            for m in range(len(table)):
                line[m] = line[m] + u * first[m] + v * second[m]
    turned = np.empty((len(table), count), np.float32)
    for m in range(len(table)):
        for copy in range(count):
            turned[m, copy] = abs(mixed[copy, m])
    return turned
