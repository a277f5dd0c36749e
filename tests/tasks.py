"""Small search problems, and their loss computed the plain way."""

import numpy as np

from hubknn._engine.levels import FAR, SELF, Space
from hubknn._engine.problem import pose
from hubknn._engine.stages import offer_all
from hubknn.evolution import class_floors
from hubknn.fitness import auto_compression, evaluate, step_width
from hubknn.hubness import neighbourhood, rarity_weights


def blobs(n, seed=0, classes=3, features=2, spread=1.0):
    """Overlapping Gaussian classes of equal size."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(n) % classes
    return rng.normal(size=(classes, features))[y] * 2 + spread * rng.normal(size=(n, features)), y


def task_of(X, y, n_neighbors=1, compression=None):
    near, counts = neighbourhood(X, y, "euclidean", 10), np.bincount(y)
    compression = compression or auto_compression(len(y), n_neighbors)
    weights, floors = (
        rarity_weights(counts)[y] * near.weights(0.5),
        class_floors(counts, n_neighbors),
    )
    problem = pose(y, weights, n_neighbors, compression, step_width(compression), floors, len(y))
    return Space.around(X, "euclidean", near.distances, near.stand_ins()), problem


def problem_of(X, y, **parameters):
    return offer_all(*task_of(X, y, **parameters), None)[0]


def plain_loss(problem, members):
    """Sort every sample's levels on both sides, and look up the deciding pair."""
    members, h = np.asarray(members, int), problem.background.shape[2] - 1
    same = problem.classes[members, None] == problem.labels
    padding = np.full((h, len(problem.labels)), FAR)
    own, other = (
        np.sort(np.vstack([np.where(side, problem.levels[members], FAR), padding]), axis=0)[h - 1]
        for side in (same, ~same)
    )
    return int(
        (problem.fitness.soft_errors[FAR + own - other] * (own != SELF) * problem.weights).sum()
    )


def plain_fitness(problem, members):
    return evaluate(problem.fitness, plain_loss(problem, members), len(members))[0]
