"""The search of a large training set: it starts on a sample, and triples that until it is whole."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from hubknn._engine.arithmetic import ascending
from hubknn._engine.distances import Rows
from hubknn._engine.problem import Subset
from hubknn._engine.space import WHOLE_ROWS, Copies
from hubknn._engine.tiles import Tiling
from hubknn._engine.training import Settings, TrainingSet
from hubknn.evolution import Evolution

GROWTH = 3  # each stage has so many times the rows of the one before


def search(rows: TrainingSet, settings: Settings, rng: np.random.Generator) -> Iterator[Subset]:
    """Yield the fittest subset so far after each generation on all rows, without end."""
    n = len(rows)
    sizes = [n]
    while sizes[0] > WHOLE_ROWS:
        sizes.insert(0, sizes[0] // GROWTH)
    shuffled = ascending(rng.random(n))
    forced, found = rows.first_to_meet_floors(shuffled, settings), None
    for size in sizes:
        sample = np.union1d(forced, shuffled[:size])
        stage = rows.take(sample) if size < n else rows
        # Each row of a coarse stage stands for n / size rows, so a reference is that much cheaper.
        cheaper = settings._replace(compression=settings.compression * (size / n))
        if found is None:
            problem = stage.whole_problem(cheaper)
            generations = Evolution(problem, stage.guidance, rng).run(1, settings.crossover)
        else:
            problem = stage.problem(cheaper)
            tiling = Tiling(stage.space, problem, stage.guidance, rng, settings.n_jobs)
            generations = tiling.run(np.searchsorted(sample, found))
        if size < n:
            found = sample[next(islice(generations, 1, None)).members]
    best = next(generations)
    while True:
        yield best
        best = min(best, next(generations), key=lambda each: each.fitness)


def local_search(
    rows: TrainingSet,
    references: Rows,
    settings: Settings,
    rng: np.random.Generator,
    copies: Copies | None = None,
) -> Rows:
    """Improve the references by one local search, or by two generations of tiles."""
    if len(rows) <= WHOLE_ROWS:
        problem = rows.whole_problem(settings, copies)
        return Evolution(problem, rows.guidance, rng).develop([references])[0].members
    tiling = Tiling(rows.space, rows.problem(settings), rows.guidance, rng, settings.n_jobs)
    return next(islice(tiling.run(references), 2, None)).members
