"""A training set with all that is known about its rows, and the problems that it poses."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from joblib import effective_n_jobs

from hubknn._engine.arithmetic import ascending, mean_one
from hubknn._engine.distances import Floats, Rows, ranking_metric
from hubknn._engine.index import Index
from hubknn._engine.levels import FAR_KEY, LEVELS_PER_OCTAVE, PLACES, SELF
from hubknn._engine.nearest import tally
from hubknn._engine.problem import Problem
from hubknn._engine.space import FEW_ROWS, Copies, Space
from hubknn._engine.tiles import first_of_each_class, survey
from hubknn.evolution import class_floors
from hubknn.fitness import FULL_LOSS, Fitness, deciding_rank, size_terms, soft_errors
from hubknn.hubness import Neighbourhood
from hubknn.neighbours import vote

THREAD_ROWS = 500  # up to here, a second thread costs more than it saves
UNIT_WEIGHT = 1024  # the mean weight of a sample, in the integers that the search adds up


class Settings(NamedTuple):
    """The parameters of `HubKNNClassifier` that steer the selection, with numbers for words."""

    n_neighbors: int
    compression: float
    width: float  # of the soft error's step
    tolerance: float | None  # None if the user has set `compression`
    max_references: int
    uncertainty_weight: float
    class_weights: Floats
    balanced: bool  # whether the class weights make up for rare classes already
    metric: str
    population_size: int
    n_generations: int
    hub_guidance: bool
    crossover: bool
    n_jobs: int | None
    verbose: bool
    share_of_copies: float = 1

    def quick(self) -> "Settings":
        """Return the settings of the searches in the folds, which take less effort."""
        return self._replace(
            population_size=1, n_generations=0, share_of_copies=0.25, verbose=False
        )


@dataclass(frozen=True)
class TrainingSet:
    """Rows to choose from. They are sorted by class, which lets a move skip whole classes."""

    points: Floats  # all rows of X, in their own order
    positions: Rows  # of these rows in X
    space: Space
    labels: Rows
    near: Neighbourhood
    weights: Floats
    guidance: Floats  # how readily each row is proposed

    @classmethod
    def of(
        cls,
        points: Floats,
        labels: Rows,
        near: Neighbourhood,
        weights: Floats,
        guidance: Floats,
        settings: Settings,
    ) -> "TrainingSet":
        """Gather what is known about the rows of X."""
        metric = ranking_metric(settings.metric)
        space = Space.around(points, metric, near.distances, near.stand_ins())
        if settings.tolerance is not None and len(labels) <= FEW_ROWS:
            space = space.tabulated()
        every = cls(points, np.arange(len(labels)), space, labels, near, weights, guidance)
        return every.take(ascending(labels))

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: Rows) -> "TrainingSet":
        """Return some of the rows, which forget their neighbours among the others."""
        return replace(
            self,
            positions=self.positions[rows],
            space=self.space.take(rows),
            labels=self.labels[rows],
            near=self.near.among(rows),
            weights=self.weights[rows],
            guidance=self.guidance[rows],
        )

    def floors(self, settings: Settings) -> Rows:
        """Return the fewest references of each class."""
        return class_floors(np.bincount(self.labels), settings.n_neighbors)

    def first_to_meet_floors(self, order: Rows, settings: Settings) -> Rows:
        """Return the first rows in this order that let every class win a vote."""
        return first_of_each_class(order, self.labels, self.floors(settings))

    def n_threads(self, settings: Settings) -> int:
        return effective_n_jobs(settings.n_jobs) if len(self) > THREAD_ROWS else 1

    def problem(self, settings: Settings, copies: Copies | None = None) -> Problem:
        """Return the problem of classifying the rows and the copies, with no candidates yet."""
        n, h = len(self), deciding_rank(settings.n_neighbors)
        samples = np.append(np.arange(n), copies.rows[:, 0]) if copies else np.arange(n)
        weights = np.rint(mean_one(self.weights[samples]) * UNIT_WEIGHT).astype(np.int64)
        places = self.positions[samples] * PLACES // max(len(self.points), PLACES)
        return Problem(
            labels=self.labels[samples].astype(np.int32),
            weights=weights,
            places=places.astype(np.int32),
            background=np.full((len(samples), 2, h + 1), FAR_KEY, np.int32),
            fitness=Fitness(
                soft_errors(settings.width, self.space.true_ties),
                size_terms(n, settings.compression),
                worst_loss=float(weights.sum()) * FULL_LOSS,
            ),
            h=h,
            floors=self.floors(settings),
            cap=settings.max_references,
        )

    def whole_problem(self, settings: Settings, copies: Copies | None = None) -> Problem:
        """Return the problem in which every row is a candidate. It holds all distances."""
        problem, every = self.problem(settings, copies), np.arange(len(self))
        levels = np.empty((len(self), len(problem.labels)), np.int16)
        self.space.measure(every, levels, n_threads=self.n_threads(settings))
        if copies:
            self.space.measure_copies(copies, levels)
        return problem.offer(every, levels)

    def influence(self, positions: Rows, settings: Settings) -> Floats:
        """Return how far the soft error of all rows of X would rise without each of these."""
        problem, references = self.problem(settings), ascending(self.positions)[positions]
        nearest = survey(self.space, problem, references, settings.n_jobs)
        return tally(problem, nearest, len(self))[1][references] / (FULL_LOSS * UNIT_WEIGHT)

    def with_closer_stand_ins(self) -> "TrainingSet":
        """Return the rows with each stand-in at half its distance, so that a row helps itself."""
        levels = self.space.stand_ins
        halved = np.where(levels == SELF, levels, np.maximum(levels - LEVELS_PER_OCTAVE, 0))
        return replace(self, space=replace(self.space, stand_ins=halved))

    def margin_tracker(self, settings: Settings) -> Callable[[Rows], Floats]:
        """Return a function that takes further references, and gives each row's margin under all.

        The margin is a multiple of ln(q / p), and so negative for a misclassified row.
        """
        problem = self.problem(settings)
        near = problem.background.copy()

        def margins_after(new: Rows) -> Floats:
            more = survey(self.space, problem, new, settings.n_jobs).near
            near[:] = np.sort(np.concatenate([near, more], axis=2))[:, :, : problem.h + 1]
            own, other = near[:, :, problem.h - 1].T.astype(np.float64)
            return other - own

        return margins_after

    def predict(self, references: Rows, queries: "TrainingSet", settings: Settings) -> Rows:
        """Return the labels that the references give to some other rows."""
        references = references[ascending(self.positions[references])]
        metric = ranking_metric(settings.metric)
        index = Index.among(self.points, self.positions[references], metric)
        k = min(settings.n_neighbors, len(references))
        return vote(self.labels[references][index.query(self.points[queries.positions], k)[1]])
