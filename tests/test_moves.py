"""The incremental kernels against plain recomputation."""

import math

import numpy as np
import pytest
from scipy.special import rel_entr

from hubknn import fitness
from hubknn._engine.arithmetic import log
from hubknn._engine.levels import FAR, levels_of
from hubknn._engine.moves import begin, improve, price_moves
from tests.tasks import blobs, plain_loss, problem_of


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
        added = loss + price_moves(problem, search, j)
        assert added == plain_loss(problem, [*members, j])
        for m in members:
            swapped = plain_loss(problem, [*members[members != m], j])
            assert added + influence[m] + overlap[m] == swapped


@pytest.mark.parametrize("k", [1, 3, 5])
def test_loss_and_influence_are_still_exact_after_many_moves(k):
    problem = problem_of(*blobs(150), n_neighbors=k)
    start = np.arange(0, 150, 2)
    found, influence = improve(problem, start, np.arange(150))
    assert len(found.members) < len(start) / 2
    assert found.loss == plain_loss(problem, found.members)
    without = [plain_loss(problem, np.setdiff1d(found.members, m)) for m in found.members]
    assert (found.loss + influence).tolist() == without


def test_levels_and_their_table_give_the_documented_soft_error():
    p, q = np.random.default_rng(0).uniform(0.5, 2, size=(2, 500))
    gap = levels_of(p).astype(int) - levels_of(q)
    z = (p - q) / (p + q) / 0.1 - 0.3
    table = fitness.fitness_of(np.ones(1, np.int64), 1, 0.1).soft_errors / fitness.FULL_LOSS
    np.testing.assert_allclose(table[FAR + gap], 0.5 + z / (2 * np.sqrt(1 + z * z)), atol=0.02)


@pytest.mark.parametrize(("mean", "size"), [(0.05, 3), (0.3, 20)])
def test_fitness_inverts_the_relative_entropy(mean, size):
    constants = fitness.fitness_of(np.ones(100, np.int64), 0.5, 0.1)
    epsilon, price, _ = fitness.evaluate(constants, int(mean * constants.worst_loss), size)
    kl = rel_entr(mean, epsilon) + rel_entr(1 - mean, 1 - epsilon)
    assert kl == pytest.approx(0.5 * math.log(100 * math.comb(100, size) / 0.05) / 100, rel=0.01)
    paid_for = fitness.evaluate(constants, int(mean * constants.worst_loss - price), size + 1)[0]
    assert epsilon - 0.002 < paid_for <= epsilon


def test_the_portable_logarithm_is_accurate():
    for x in np.geomspace(1e-300, 1e300, 99):
        assert log(x) == pytest.approx(math.log(x), rel=1e-14, abs=1e-12)
