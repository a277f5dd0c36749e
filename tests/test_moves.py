"""The incremental kernels against plain recomputation."""

import numpy as np
import pytest

from hubknn._engine import moves
from hubknn._engine.moves import begin, improve, price_moves
from hubknn._engine.nearest import find_reached
from tests.tasks import blobs, plain_error, plain_fitness, plain_loss, problem_of


@pytest.mark.parametrize("k", [1, 2, 3, 5])
@pytest.mark.parametrize("ties", [False, True])
def test_every_addition_removal_and_swap_is_priced_exactly(k, ties):
    X, y = blobs(40, seed=k)
    problem = problem_of(X.round() if ties else X, y, n_neighbors=k)
    members = np.arange(0, 40, 3)
    search, loss = begin(problem, members)
    influence, overlap = search.influence, search.overlap
    assert loss == plain_loss(problem, members)
    for m in members:
        assert loss + influence[m] == plain_loss(problem, members[members != m])
    for j in np.setdiff1d(np.arange(40), members):
        overlap[:] = 0
        count = find_reached(search.reach, problem.levels[j], problem.labels, problem.classes[j])
        added = loss + price_moves(problem, search, j, search.reach.samples[:count])
        assert added == plain_loss(problem, [*members, j])
        for m in members:
            swapped = plain_loss(problem, [*members[members != m], j])
            assert added + influence[m] + overlap[m] == swapped


@pytest.mark.parametrize("k", [1, 3, 5])
@pytest.mark.parametrize("ties", [False, True])
def test_error_and_influence_are_still_exact_after_many_moves(k, ties):
    X, y = blobs(150)
    problem = problem_of(X.round() if ties else X, y, n_neighbors=k)
    start = np.arange(0, 150, 2)
    found = improve(problem, start, np.arange(150))
    assert len(found.members) < len(start) / 2
    assert found.error == plain_error(problem, found.members)
    without = [plain_loss(problem, np.setdiff1d(found.members, m)) for m in found.members]
    assert (plain_loss(problem, found.members) + found.influence).tolist() == without


def test_a_search_without_effort_only_drops_references(monkeypatch):
    problem, start = problem_of(*blobs(150)), np.arange(0, 150, 10)
    full = improve(problem, start, np.arange(150))
    monkeypatch.setattr(moves, "EFFORT", 0)
    lazy = improve(problem, start, np.arange(150))
    assert set(lazy.members) < set(start) and not set(full.members) <= set(start)
    assert full.fitness < lazy.fitness < plain_fitness(problem, start)
