"""Exact neighbours, with one rule for ties, whichever shortcut finds them."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from hubknn._engine.index import Index
from hubknn.neighbours import nearest, vote

SCIPY = {
    "euclidean": "euclidean",
    "manhattan": "cityblock",
    "cosine": "cosine",
    "correlation": "correlation",
}


@pytest.mark.parametrize("metric", SCIPY)
@pytest.mark.parametrize(("n", "features"), [(30, 5), (3000, 3), (5001, 9), (200, 300)])
@pytest.mark.parametrize("k", [1, 4])
def test_neighbours_match_a_full_sort(metric, n, features, k):
    rng = np.random.default_rng(0)
    points, queries = rng.normal(size=(n, features)), rng.normal(size=(60, features))
    full = cdist(queries, points, SCIPY[metric])
    distances, rows = nearest(queries, points, k, metric)
    np.testing.assert_array_equal(rows, np.argsort(full, axis=1)[:, :k])
    np.testing.assert_allclose(distances, np.sort(full, axis=1)[:, :k], atol=1e-12)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize(("n", "features"), [(50, 2), (4000, 2), (4001, 8)])
@pytest.mark.parametrize("offset", [0, 1e12])
def test_equal_distances_go_to_the_earlier_row(metric, n, features, offset):
    rng = np.random.default_rng(0)
    points, queries = (rng.integers(3, size=(m, features)) + offset for m in (n, 40))
    expected = np.argsort(cdist(queries, points, SCIPY[metric]), axis=1, kind="stable")[:, :3]
    np.testing.assert_array_equal(nearest(queries, points, 3, metric)[1], expected)


def test_gaps_below_single_precision_are_resolved_beside_a_far_cluster():
    rng = np.random.default_rng(0)
    points = np.vstack([rng.normal(size=(60, 8)), 1e6 + 1e-4 * rng.normal(size=(40, 8))])
    expected = np.argsort(cdist(points, points), axis=1)[:, 1:3]
    np.testing.assert_array_equal(nearest(None, points, 2)[1], expected)


def test_a_tree_is_built_only_where_the_points_fill_few_directions():
    rng = np.random.default_rng(0)
    assert Index(rng.normal(size=(5000, 2)) @ rng.normal(size=(2, 12)), "euclidean").tree
    assert Index(rng.normal(size=(5000, 12)), "euclidean").tree is None


def test_no_row_is_its_own_neighbour_among_duplicates():
    rows = nearest(None, np.array([[0.0], [0], [0], [9]]), 1)[1]
    assert rows.ravel().tolist() == [1, 0, 0, 0]


def test_a_tied_vote_goes_to_the_tied_class_with_the_nearest_member():
    assert vote(np.array([[0, 2, 1, 1, 2], [0, 1, 1, 1, 0], [4, 3, 2, 1, 0]])).tolist() == [2, 1, 4]


def test_a_constant_row_is_uncorrelated_with_every_other():
    rows = np.array([[0.1, 0.1, 0.1], [1, 2, 4], [9, 5, 3]])
    np.testing.assert_allclose(nearest(rows[:1], rows[1:], 2, "correlation")[0], [[1, 1]])
