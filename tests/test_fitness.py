"""The fitness of a fit against docs/method.md, worked out afresh in floating point."""

import math

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.spatial.distance import cdist
from scipy.special import rel_entr
from sklearn.preprocessing import minmax_scale

from hubknn import HubKNNClassifier, fitness
from hubknn._engine.arithmetic import log
from hubknn.study.datasets import load
from tests.tasks import blobs, problem_of


def kl(a, b):
    return rel_entr(a, b) + rel_entr(1 - a, 1 - b)


def documented_fitness(X, y, references, k, compression, uncertainty_weight):
    n, r, h = len(y), len(references), (k + 1) // 2
    distances = cdist(X, X) + np.diag(np.full(n, np.inf))
    near = np.argsort(distances, axis=1, kind="stable")[:, :10]
    agrees = y[near] == y[:, None]
    share = agrees.mean(axis=1)
    class_size = (y[:, None] == y).sum(axis=1)
    weights = (1 + uncertainty_weight * 4 * share * (1 - share)) * class_size ** (-1 / 8)
    stand_ins = np.where(agrees, np.take_along_axis(distances, near, 1), 1e9).min(axis=1)
    np.fill_diagonal(distances, stand_ins)
    same = y[:, None] == y[references]
    p, q = (
        np.sort(np.where(side, distances[:, references], 1e12))[:, h - 1] for side in (same, ~same)
    )
    z = (p - q) / (p + q) / (0.045 / np.clip(2 * compression, 1, 2)) - 0.3
    error = np.average((0.5 + z / (2 * np.sqrt(1 + z * z))) * (p != 1e9), weights=weights)
    size_term = compression * math.log(n * math.comb(n, r) / 0.05) / n
    return brentq(lambda epsilon: kl(error, epsilon) - size_term, error, 1 - 1e-12)


@pytest.mark.parametrize("name", ["wine", "glass", "ecoli"])
@pytest.mark.parametrize(("k", "compression", "weight"), [(1, 0.33, 0.5), (1, 1, 9), (3, 0.2, 0)])
def test_the_manual_is_enough_to_work_out_the_fitness(name, k, compression, weight):
    X, y = load(name)
    X = minmax_scale(X)
    model = HubKNNClassifier(k, compression=compression, uncertainty_weight=weight, random_state=0)
    expected = documented_fitness(X, y, model.fit(X, y).sample_indices_, k, compression, weight)
    assert model.history_[-1]["fitness"] == pytest.approx(expected, abs=0.003)


@pytest.mark.parametrize(("error", "size"), [(0.05, 3), (0.3, 20)])
def test_one_more_reference_is_worth_its_price(error, size):
    constants = problem_of(*blobs(100), compression=0.5).fitness
    loss = int(error * constants.worst_loss)
    epsilon, price, _ = fitness.evaluate(constants, loss, size)
    paid_for = fitness.evaluate(constants, int(loss - price), size + 1)[0]
    assert epsilon - 0.002 < paid_for <= epsilon


@pytest.mark.parametrize(
    ("n", "k", "expected"),
    [(50, 1, 0.33), (1000, 2, 0.33), (1000, 3, 0.11), (16_000, 1, 0.33 / 4), (10**6, 5, 0.01)],
)
def test_the_automatic_compression_falls_with_the_rows_and_with_k(n, k, expected):
    assert fitness.auto_compression(n, k) == pytest.approx(expected)


def test_a_fit_uses_the_automatic_compression():
    model = HubKNNClassifier(3, random_state=0).fit(*blobs(4000))
    assert model.compression_ == pytest.approx(0.33 / 2 / 3)


def test_the_portable_logarithm_is_accurate():
    for x in np.geomspace(1e-300, 1e300, 99):
        assert log(x) == pytest.approx(math.log(x), rel=1e-14, abs=1e-12)
