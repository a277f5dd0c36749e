"""The evolutionary search: a small population of subsets, each child improved by local moves."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from hubknn._engine.arithmetic import ascending
from hubknn._engine.compiled import threads
from hubknn._engine.distances import Floats, Rows
from hubknn._engine.levels import SELF
from hubknn._engine.moves import improve
from hubknn._engine.problem import Problem, Subset

MUTATION_RATE = 0.3
SEED_SHARES = (0.01, 0.2)  # of the candidates; dense seeds end up large, and tiny ones can stall

Individual = tuple[Subset, Rows]  # a subset, and the influence of each of its members


def class_floors(counts: Rows, n_neighbors: int) -> Rows:
    """Return the fewest references of each class: enough to win a vote, and k in all."""
    floors = np.minimum(counts, n_neighbors // 2 + 1)
    for label in ascending(-counts):
        floors[label] = min(counts[label], floors[label] + max(n_neighbors - floors.sum(), 0))
    return floors


@dataclass(frozen=True)
class Evolution:
    """The operators of the search, on one problem."""

    problem: Problem
    guidance: Floats  # how readily each candidate is drawn
    rng: np.random.Generator
    n_threads: int = 1

    def draw(self) -> Rows:
        """Return all candidates in a random order, in which the hubs come early."""
        return np.argsort(self.rng.random(len(self.guidance)) / self.guidance, kind="stable")

    def seed(self) -> Rows:
        """Return a sparse set of hubs.

        For k ≥ 3 a lone reference wins no vote, so single moves cannot open up a region. The seed
        is then a good set for k = 1, in which each reference brings its nearest classmates.
        """
        problem = self.problem
        members = self.draw()[: int(len(self.guidance) * self.rng.uniform(*SEED_SHARES))]
        n_mates = problem.h - 1
        if n_mates == 0:
            return members
        single = problem._replace(
            background=problem.background[:, :, :2].copy(),
            h=1,
            floors=np.minimum(problem.floors, 1),
            cap=max(problem.cap // (n_mates + 1), int(np.count_nonzero(problem.floors))),
        )
        members = Evolution(single, self.guidance, self.rng).develop([members])[0][0].members
        classmates = problem.classes[members, None] == problem.classes
        classmates[np.arange(len(members)), members] = False
        levels = np.where(classmates, problem.levels[members][:, problem.candidates], SELF)
        mates = np.argsort(levels, axis=1, kind="stable")[:, :n_mates]
        return np.append(members, mates[np.take_along_axis(levels, mates, axis=1) < SELF])

    def child(self, first: Individual, second: Individual) -> Rows:
        """Pool the parents' references, then replace some, mostly weak ones, by hubs."""
        members = np.append(first[0].members, second[0].members)
        influence = np.maximum(np.append(first[1], second[1]), 1)
        n_replaced = int(MUTATION_RATE * len(members) + self.rng.random())
        weakest_first = np.argsort(influence * self.rng.random(len(members)), kind="stable")
        return np.append(members[weakest_first[n_replaced:]], self.draw()[: n_replaced + 1])

    def offspring(self, parents: list[Individual], crossover: bool) -> Rows:
        """Return the child of two random parents, or without crossover a fresh seed."""
        pair = np.argsort(self.rng.random(len(parents)), kind="stable")[[0, -1]]
        return self.child(*(parents[i] for i in pair)) if crossover else self.seed()

    def complete(self, members: Rows) -> tuple[Rows, Rows]:
        """Fill up each class to its floor; return the set, and an order to try candidates in."""
        labels, floors = self.problem.classes, self.problem.floors
        order, members = self.draw(), np.unique(members)
        missing = floors - np.bincount(labels[members], minlength=len(floors))
        for label in np.flatnonzero(missing > 0):
            others = order[(labels[order] == label) & ~np.isin(order, members)]
            members = np.append(members, others[: missing[label]])
        return members, order

    def develop(self, subsets: Iterable[Rows]) -> list[Individual]:
        """Improve each subset until no move pays. All that is random comes before the threads."""
        starts = zip(*map(self.complete, subsets), strict=True)
        with threads(self.n_threads) as each:
            return list(each(partial(improve, self.problem), *starts))

    def run(self, size: int, crossover: bool) -> Iterator[Subset]:
        """Yield the fittest subset of each generation, without end.

        A generation has `size` children, and the fittest distinct parents and children survive.
        """
        population = self.develop(self.seed() for _ in range(size))
        while True:
            distinct = {each[0].members.tobytes(): each for each in population}
            parents = sorted(distinct.values(), key=lambda each: each[0].fitness)[:size]
            yield parents[0][0]
            children = (self.offspring(parents, crossover) for _ in range(size))
            population = parents + self.develop(children)
