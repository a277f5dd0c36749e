"""The evolutionary search: a small population of subsets, each child improved by local moves."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from hubknn._engine.arithmetic import ascending
from hubknn._engine.compiled import threads
from hubknn._engine.distances import Floats, Rows
from hubknn._engine.moves import improve
from hubknn._engine.problem import Problem, Subset

MUTATION_RATE = 0.3
SEED_SHARES = (0.01, 0.2)  # of the rows; dense seeds end up large, and tiny ones can stall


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
    guidance: Floats  # how readily each row is proposed
    rng: np.random.Generator
    n_threads: int = 1

    def run(self, size: int, crossover: bool) -> Iterator[Subset]:
        """Yield the fittest subset of each generation, without end.

        A generation has `size` children, and the fittest distinct parents and children survive.
        Without crossover, each child is a fresh seed.
        """
        population = self.develop(self.seed() for _ in range(size))
        while True:
            distinct = {each.members.tobytes(): each for each in population}
            parents = sorted(distinct.values(), key=lambda each: each.fitness)[:size]
            yield parents[0]
            children = (self.child(parents) if crossover else self.seed() for _ in range(size))
            population = parents + self.develop(children)

    def draw(self) -> Rows:
        """Return all rows in a random order, in which the hubs come early."""
        return ascending(self.rng.random(len(self.guidance)) / self.guidance)

    def seed(self) -> Rows:
        """Return a sparse set of hubs.

        For k ≥ 3 a lone reference wins no vote, so single moves cannot open up a region. The seed
        is then a good set for k = 1, in which each reference brings its k − 1 nearest classmates.
        """
        members = self.draw()[: int(len(self.guidance) * self.rng.uniform(*SEED_SHARES))]
        if self.problem.h == 1:
            return members
        members = replace(self, problem=self.problem.single_vote()).develop([members])[0].members
        return self.problem.with_classmates(members)

    def child(self, parents: list[Subset]) -> Rows:
        """Pool the references of two random parents, then replace some weak ones by hubs."""
        first, second = (parents[i] for i in ascending(self.rng.random(len(parents)))[[0, -1]])
        members = np.concatenate([first.members, second.members])
        influence = np.maximum(np.concatenate([first.influence, second.influence]), 1)
        n_replaced = int(MUTATION_RATE * len(members) + self.rng.random())
        weakest_first = ascending(influence * self.rng.random(len(members)))
        return np.append(members[weakest_first[n_replaced:]], self.draw()[: n_replaced + 1])

    def develop(self, subsets: Iterable[Rows]) -> list[Subset]:
        """Improve each subset by local search. All that is random comes before the threads."""
        starts = zip(*map(self.complete, subsets), strict=True)
        with threads(self.n_threads) as each:
            return list(each(partial(improve, self.problem), *starts))

    def complete(self, members: Rows) -> tuple[Rows, Rows]:
        """Fill up each class to its floor; return the set, and an order in which to try rows."""
        labels, floors = self.problem.classes, self.problem.floors
        order, members = self.draw(), np.unique(members)
        missing = floors - np.bincount(labels[members], minlength=len(floors))
        for label in np.flatnonzero(missing > 0):
            others = order[(labels[order] == label) & ~np.isin(order, members)]
            members = np.append(members, others[: missing[label]])
        return members, order
