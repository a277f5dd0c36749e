"""The algorithm from top to bottom. Each step has a section in docs/method.md."""

from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from tqdm import tqdm

from hubknn._engine import stages
from hubknn._engine.distances import Floats, Rows
from hubknn._engine.problem import Subset
from hubknn._engine.training import Settings, TrainingSet
from hubknn.copies import polish
from hubknn.evolution import Evolution
from hubknn.growth import Estimate, grow_by_evidence, spare, split
from hubknn.hubness import hub_ranks, neighbourhood, rarity_weights


class Selection(NamedTuple):
    """What the algorithm finds. Rows are given by their ascending positions in X."""

    references: Rows
    influence: Floats  # of each reference
    history: list[Subset]  # the fittest subset of each generation
    evidence: list[Estimate]  # empty if the user has set the price of a reference


def select(points: Floats, labels: Rows, settings: Settings, rng: Generator) -> Selection:
    """Choose the references among the rows of a training set."""
    # 1. Weigh the rows. Those with uncertain labels count for more, and so do rare classes.
    near = neighbourhood(points, labels, settings.metric, n_jobs=settings.n_jobs)
    weights = near.weights(settings.uncertainty_weight) * settings.class_weights[labels]
    if not settings.balanced:
        weights *= rarity_weights(labels)

    # 2. Rank the hubs. Rows that help to predict others are proposed more often.
    ranks = hub_ranks(near.hubness(weights), labels)
    guidance = ranks if settings.hub_guidance else np.ones(len(labels))
    rows = TrainingSet.of(points, labels, near, weights, guidance, settings)

    # 3. Evolve subsets of the rows; the fittest one holds the references. A large training set
    #    can spare the rows that step 5 tests on, which saves a second search there.
    auto = settings.tolerance is not None and len(rows) > 1
    spared = spare(rows, settings, rng) if auto else []
    searched = spared[0].training if spared else rows
    history = evolve(searched, settings, rng)
    references, evidence = history[-1].members, list[Estimate]()

    if auto:  # the user has not set the price of a reference
        # 4. Polish the references on jittered copies, which stand in for new rows.
        references = polish(searched, references, settings, rng)

        # 5. Add references until cross-validation finds them accurate enough.
        folds, size = spared or split(rows, rng), len(references)
        trials = [references] if spared else [trial(f.training, size, settings, rng) for f in folds]
        references, evidence = grow_by_evidence(searched, references, folds, trials, settings, rng)

    kept = np.sort(searched.positions[references])
    history = [best._replace(members=np.sort(searched.positions[best.members])) for best in history]
    return Selection(kept, rows.influence(kept, settings), history, evidence)


def evolve(rows: TrainingSet, settings: Settings, rng: Generator) -> list[Subset]:
    """Return the fittest subset of generation 0 and of each later one."""
    if len(rows) <= stages.WHOLE_ROWS:
        problem = rows.whole_problem(settings)
        evolution = Evolution(problem, rows.guidance, rng, rows.n_threads(settings))
        generations = evolution.run(settings.population_size, settings.crossover)
    else:  # there are too many distances to hold at once
        generations = stages.search(rows, settings, rng)
    count = settings.n_generations + 1
    generations = islice(generations, count)
    return list(tqdm(generations, "Generations", count) if settings.verbose else generations)


def trial(rows: TrainingSet, size: int, settings: Settings, rng: Generator) -> Rows:
    """Repeat steps 3 and 4 on the training rows of a fold, with less effort.

    The trial may keep no more than the `size` of the model, or it could vouch for too small a one.
    """
    quick = settings.quick()._replace(max_references=size)
    return polish(rows, evolve(rows, quick, rng)[-1].members, quick, rng)
