"""Small search problems, and their loss computed the plain way."""

from contextlib import suppress
from unittest import mock

import numpy as np

from hubknn import HubKNNClassifier, selection
from hubknn._engine.levels import EVEN, FAR_KEY, PLACES, SELF
from hubknn.fitness import evaluate


def blobs(n, seed=0, classes=3, features=2, spread=1.0):
    """Overlapping Gaussian classes of equal size."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(n) % classes
    return rng.normal(size=(classes, features))[y] * 2 + spread * rng.normal(size=(n, features)), y


def checkerboard(n, seed):
    X = np.random.default_rng(seed).uniform(0, 4, size=(n, 2))
    return X, X.astype(int).sum(axis=1) % 3


def by_class(X, y):
    """Sort the rows as the search does, so that its numbers for them are their positions."""
    order = np.argsort(y, kind="stable")
    return X[order], y[order]


def training_set(X, y, **parameters):
    """Return the rows and the settings that a fit hands to the evolution."""
    stopped = mock.patch.object(selection, "evolve", side_effect=InterruptedError)
    with stopped as evolve, suppress(InterruptedError):
        HubKNNClassifier(**parameters).fit(X, y)
    return evolve.call_args.args[:2]


def problem_of(X, y, **parameters):
    rows, settings = training_set(X, y, **parameters)
    return rows.whole_problem(settings)


def plain_loss(problem, members):
    """Sort every sample's keys on both sides, and look up the deciding pair."""
    members = np.asarray(members, int)
    keys = problem.levels[members].astype(int) << 16 | problem.precedence[members, None]
    same = problem.classes[members, None] == problem.labels
    padding = np.full((problem.h, len(problem.labels)), FAR_KEY)
    own, other = (
        np.sort(np.vstack([np.where(side, keys, FAR_KEY), padding]), axis=0)[problem.h - 1]
        for side in (same, ~same)
    )
    errors = problem.fitness.soft_errors[EVEN + (own - other) // PLACES] * (own >> 16 != SELF)
    return int(errors @ problem.weights)


def plain_error(problem, members):
    return plain_loss(problem, members) / problem.fitness.worst_loss


def plain_fitness(problem, members):
    return evaluate(problem.fitness, plain_loss(problem, members), len(members))[0]
