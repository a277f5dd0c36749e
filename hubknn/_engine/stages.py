"""The search of a large training set: it starts on a sample, and triples that until it is whole."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from joblib import effective_n_jobs

from hubknn._engine.arithmetic import ascending
from hubknn._engine.distances import Floats, Rows
from hubknn._engine.levels import Space
from hubknn._engine.problem import Problem, Subset
from hubknn._engine.tiles import Tiling
from hubknn.evolution import Evolution
from hubknn.fitness import fitness_of

WHOLE_ROWS = 6000  # up to here, all distances are held at once
THREAD_ROWS = 500  # up to here, a second thread costs more than it saves
GROWTH = 3  # each stage has so many times the rows of the one before


def offer_all(space: Space, problem: Problem, n_jobs: int | None) -> tuple[Problem, int]:
    """Return the problem with every sample as a candidate, and the threads that it repays."""
    n = len(space)
    n_threads = effective_n_jobs(n_jobs) if n > THREAD_ROWS else 1
    levels = space.measure(np.arange(n), np.empty((n, n), np.int16), n_threads=n_threads)
    return problem.offer(np.arange(n), levels), n_threads


def search(
    space: Space,
    problem: Problem,
    guidance: Floats,
    shuffled: Rows,
    compression: float,
    crossover: bool,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> Iterator[Subset]:
    """Yield the fittest subset so far after each generation on all rows, without end."""
    n = len(space)
    sizes = [n]
    while sizes[0] > WHOLE_ROWS:
        sizes.insert(0, sizes[0] // GROWTH)
    forced, found = problem.forced(shuffled), None
    for size in sizes:
        rows = np.union1d(forced, shuffled[:size])
        rows = rows[ascending(problem.labels[rows])]
        stage = problem.take(rows)
        # Each row of a coarse stage stands for n / size rows, so a reference is that much cheaper.
        fitness = fitness_of(stage.weights, compression * (size / n), 1)
        stage = stage._replace(fitness=fitness._replace(soft_errors=problem.fitness.soft_errors))
        if found is None:
            whole, n_threads = offer_all(space.take(rows), stage, n_jobs)
            generations = Evolution(whole, guidance[rows], rng, n_threads).run(1, crossover)
        else:
            tiling = Tiling(space.take(rows), stage, guidance[rows], rng, n_jobs)
            generations = tiling.run(np.flatnonzero(np.isin(rows, found)))
        if size < n:
            found = rows[next(islice(generations, 1, None)).members]
    best = next(generations)
    while True:
        yield best._replace(members=np.sort(rows[best.members]))
        best = min(best, next(generations), key=lambda each: each.fitness)
