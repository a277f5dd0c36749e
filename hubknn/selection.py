"""The algorithm from top to bottom. Every step has a section in docs/method.md."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from hubknn._engine import stages
from hubknn._engine.arithmetic import ascending, mean_one
from hubknn._engine.distances import Floats, Rows
from hubknn._engine.levels import Space
from hubknn._engine.problem import UNIT_WEIGHT, Problem, Subset, pose
from hubknn._engine.tiles import influence_of
from hubknn.evolution import Evolution, class_floors
from hubknn.fitness import FULL_LOSS, step_width
from hubknn.hubness import N_NEIGHBOURS, hub_ranks, neighbourhood


class Settings(NamedTuple):
    """The parameters of `HubKNNClassifier` that steer the selection, once they are checked."""

    n_neighbors: int
    compression: float
    max_references: int
    uncertainty_weight: float
    class_weights: Floats
    metric: str
    population_size: int
    n_generations: int
    hub_guidance: bool
    crossover: bool
    n_jobs: int | None
    verbose: bool


def select(
    points: Floats, labels: Rows, settings: Settings, rng: np.random.Generator
) -> tuple[list[dict], Floats]:
    """Return the best subset of each generation, and the influence of the last one's members."""
    # 1. Weigh the rows: those with uncertain labels count for more.
    near = neighbourhood(points, labels, settings.metric, N_NEIGHBOURS, settings.n_jobs)
    weights = settings.class_weights[labels] * near.weights(settings.uncertainty_weight)

    # 2. Rank the hubs: rows that help to predict others are proposed more often.
    hubness = near.hubness(mean_one(weights))
    guidance = hub_ranks(hubness, labels) if settings.hub_guidance else np.ones(len(labels))

    # 3. State what a subset is judged by.
    k, compression = settings.n_neighbors, settings.compression
    floors, cap = class_floors(np.bincount(labels), k), settings.max_references
    problem = pose(labels, weights, k, compression, step_width(compression), floors, cap)
    space = Space.around(points, settings.metric, near.distances, near.stand_ins())

    # 4. Evolve subsets of the rows.
    shuffled = ascending(rng.random(len(labels)))
    if len(labels) <= stages.WHOLE_ROWS:
        generations = _evolve(space, problem, guidance, settings, rng)
    else:
        generations = stages.search(
            space,
            problem,
            guidance,
            shuffled,
            compression,
            settings.crossover,
            rng,
            settings.n_jobs,
        )
    steps = settings.n_generations + 1
    shown = tqdm(islice(generations, steps), "Generations", steps, disable=not settings.verbose)
    history = [
        {
            "generation": number,
            "fitness": best.fitness,
            "error": best.loss / problem.fitness.worst_loss,
            "size": len(best.members),
            "subset": best.members,
        }
        for number, best in enumerate(shown)
    ]

    # 5. The fittest subset is the set of references.
    influence = influence_of(space, problem, history[-1]["subset"], settings.n_jobs)
    return history, influence / (FULL_LOSS * UNIT_WEIGHT)


def _evolve(
    space: Space, problem: Problem, guidance: Floats, settings: Settings, rng: np.random.Generator
) -> Iterator[Subset]:
    rows = ascending(problem.labels)  # a move skips the samples of distant classes in blocks
    whole, n_threads = stages.offer_all(space.take(rows), problem.take(rows), settings.n_jobs)
    evolution = Evolution(whole, guidance[rows], rng, n_threads)
    for best in evolution.run(settings.population_size, settings.crossover):
        yield best._replace(members=np.sort(rows[best.members]))
