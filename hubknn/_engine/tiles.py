"""Large training sets: the same moves and fitness, without the matrix of all distances.

Candidates pass by in batches, and only the distances of the references are kept. When even those
are too many, the references are cut into tiles, anew in each generation. A move touches only the
samples near it, so each tile is searched on the samples that list one of its references, as a job
of its own.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from numpy.typing import NDArray

from hubknn._engine.arithmetic import ascending
from hubknn._engine.compiled import threads
from hubknn._engine.distances import Floats, Rows, cut
from hubknn._engine.levels import FAR_KEY
from hubknn._engine.moves import improve
from hubknn._engine.nearest import Nearest, list_nearest, tally
from hubknn._engine.problem import Problem, Subset
from hubknn._engine.space import Space
from hubknn.fitness import evaluate

BATCH_PAIRS = 2**24  # candidates × samples in a batch
UNCUT_ROWS, UNCUT_PAIRS = 2**16, 2**23  # the most samples, and references × samples, in one piece
TILE_ROWS, TILE_PAIRS = 2**14, 2**25  # the same for a tile, not counting samples around it
TILE_REFERENCES = 32  # a tile with fewer would be all border
FEW_TRIED, MAX_TRIED = 2**10, 2**14  # the range of candidates that a tile tries in a generation


def share_tried(n: int) -> float:
    """Return the share of n rows that a generation tries. It falls, to keep the time linear."""
    return min(0.4, 18_000 / n + 1 / 16)


def first_of_each_class(rows: Rows, labels: NDArray[Any], counts: Rows) -> Rows:
    """Return the first of these rows in each class, up to its count."""
    rows = rows[ascending(labels[rows])]
    classes = labels[rows]
    return rows[np.arange(len(rows)) - np.searchsorted(classes, classes) < counts[classes]]


def listed_by(problem: Problem, members: Rows, n_samples: int) -> Nearest:
    """List these candidates and no background. An owner is a sample, or one past the last."""
    alone = problem._replace(background=np.full_like(problem.background, FAR_KEY))
    near, owner = list_nearest(alone, members)[0]
    return Nearest(near, np.append(problem.candidates, n_samples).astype(np.int32)[owner])


def survey(space: Space, problem: Problem, references: Rows, n_jobs: int | None) -> Nearest:
    """List the nearest references of every sample."""
    n, r = len(space), len(references)
    step = max(BATCH_PAIRS // 8 // r, 512)

    def survey_from(first: int) -> Nearest:
        levels = space.measure(references, np.empty((r, min(step, n - first)), np.int16), first)
        part = problem.offer(references, levels).take(slice(first, first + step))
        return listed_by(part, np.arange(r), n)

    starts = range(0, n, step)
    with threads(effective_n_jobs(n_jobs) if len(starts) > 1 else 1) as each:
        parts = list(each(survey_from, starts))
    return Nearest(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def loss_of(problem: Problem, nearest: Nearest, samples: Rows | slice = slice(None)) -> int:
    """Return the loss of these samples."""
    lists = Nearest(nearest.near[samples], nearest.owner[samples])
    return tally(problem.take(samples), lists, len(problem.labels))[0]


def search_tile(
    space: Space, tile: Problem, members: Rows, candidates: Rows, n_threads: int, stop: list[bool]
) -> tuple[Rows, Nearest]:
    """Offer the candidates batch by batch; return the references left, and who lists them."""
    n = len(space)
    size = max(BATCH_PAIRS // n, len(members) // 2, 1)
    levels = space.measure(members, np.empty((len(members), n), np.int16), n_threads=n_threads)
    offered, slots = members, np.arange(len(members))
    for batch in np.array_split(candidates, len(candidates) // size + 1):
        if stop:
            break
        kept = len(slots)
        offered = np.append(offered[slots], batch)
        old, levels = levels, np.empty((len(offered), n), np.int16)
        np.take(old, slots, axis=0, out=levels[:kept], mode="clip")  # "raise" would buffer
        del old
        space.measure(batch, levels[kept:], n_threads=n_threads)
        every = np.arange(len(offered))
        slots = improve(tile.offer(offered, levels), every[:kept], np.roll(every, -kept)).members
    return offered[slots], listed_by(tile.offer(offered, levels), slots, n)


@dataclass
class Tiling:
    """The search of a large problem. Its population is one subset, and its moves bring in hubs."""

    space: Space
    problem: Problem
    guidance: Floats  # how readily each row is drawn as a candidate
    rng: np.random.Generator
    n_jobs: int | None

    def run(self, references: Rows) -> Iterator[Subset]:
        """Yield the references as they are, and then after each generation, without end.

        A sample does not learn of new references in tiles that it is not part of, so after the
        first the losses are estimates, mostly a few percent too low.
        """
        problem, n = self.problem, len(self.space)
        nearest = survey(self.space, problem, references, self.n_jobs)
        times_tried = np.zeros(n)
        while True:
            loss = loss_of(problem, nearest)
            fitness = evaluate(problem.fitness, loss, len(references))[0]
            yield Subset(references, fitness, loss / problem.fitness.worst_loss)
            turn = times_tried + self.rng.random(n) / self.guidance
            references, nearest = self.generation(references, loss, nearest, turn, times_tried)

    def assign_tiles(self, references: Rows) -> NDArray[np.int32]:
        """Return the tile of each reference, and −1 for other rows and for one past the last."""
        space, rows = self.space, self.space.rows
        n, r, n_tiles = len(rows), len(references), 1
        if space.has_coordinates and (n > UNCUT_ROWS or n * r > UNCUT_PAIRS):
            wanted = max(n / TILE_ROWS, np.sqrt(n * r / TILE_PAIRS))
            n_tiles = max(min(2 * int(np.ceil(wanted / 2)), r // TILE_REFERENCES), 1)
        tile_of = np.full(len(space.points), -1, np.int32)
        for number, group in enumerate(
            cut(space.points, space.form, rows[references], n_tiles, self.rng)
        ):
            tile_of[group] = number
        return np.append(tile_of[rows], np.int32(-1))

    def generation(
        self, references: Rows, loss: int, nearest: Nearest, turn: Floats, times_tried: Floats
    ) -> tuple[Rows, Nearest]:
        """Search every tile with the rows whose `turn` comes first, and join the results."""
        problem, n, r = self.problem, len(self.space), len(references)
        tile_of = self.assign_tiles(references)
        n_tiles = int(tile_of.max()) + 1
        listed = tile_of[nearest.owner]
        by_entry = listed.reshape(n, -1).T.copy()
        home = by_entry[nearest.near.reshape(n, -1).argmin(axis=1), np.arange(n)]
        home[references] = tile_of[references]
        forced = first_of_each_class(references, problem.labels, problem.floors)
        covered = [
            np.flatnonzero((by_entry == t).any(axis=0) | (home == t)) for t in range(n_tiles)
        ]

        def prepare(number: int) -> tuple[Space, Problem, Rows, Rows]:
            """Return a tile's space, its problem, its own references, and their rivals."""
            samples = covered[number]
            members = np.flatnonzero(tile_of[samples] == number)
            natives = np.flatnonzero((home[samples] == number) & (tile_of[samples] < 0))
            count = max(int(len(natives) * share_tried(n)), FEW_TRIED)
            count = min(count, MAX_TRIED, 64 * len(members))
            candidates = natives[ascending(turn[samples[natives]])[:count]]
            times_tried[samples[candidates]] += 1
            background = np.where(
                listed[samples] == number, np.int32(FAR_KEY), nearest.near[samples]
            )
            own_forced = problem.labels[forced[tile_of[forced] == number]]
            tile = problem.take(samples)._replace(
                background=np.sort(background),
                floors=np.bincount(own_forced, minlength=len(problem.floors)),
                cap=len(members) + (problem.cap - r + number) // n_tiles,
                fitness=problem.fitness._replace(
                    size_terms=problem.fitness.size_terms[r - len(members) : r + count + 2],
                    outside_loss=loss - loss_of(problem, nearest, samples),
                ),
            )
            space = self.space.take(samples)
            return space.detached() if n_tiles > 1 else space, tile, members, candidates

        stop: list[bool] = []  # tells threads that the caller was interrupted
        try:
            if n_tiles == 1:
                results = [search_tile(*prepare(0), effective_n_jobs(self.n_jobs), stop)]
            else:
                results = Parallel(self.n_jobs, prefer="threads")(
                    delayed(search_tile)(*prepare(number), 1, stop) for number in range(n_tiles)
                )
        finally:
            stop.append(True)
        return join(covered, results, nearest)


def join(
    covered: list[Rows], results: list[tuple[Rows, Nearest]], like: Nearest
) -> tuple[Rows, Nearest]:
    """Return the references of all tiles, and each sample's nearest among those of its tiles."""
    n, _, depth = like.near.shape
    joined = Nearest(np.full_like(like.near, FAR_KEY), np.full_like(like.owner, n))
    chosen = []
    for samples, (members, (near, owner)) in zip(covered, results, strict=True):
        near = np.concatenate([joined.near[samples], near], axis=2)
        owner = np.concatenate([joined.owner[samples], np.append(samples, n)[owner]], axis=2)
        order = np.argsort(near, axis=2, kind="stable")[:, :, :depth]
        joined.near[samples] = np.take_along_axis(near, order, axis=2)
        joined.owner[samples] = np.take_along_axis(owner, order, axis=2)
        chosen.append(samples[members])
    return np.sort(np.concatenate(chosen)), joined
