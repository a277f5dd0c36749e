import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import NearestCentroid
from sklearn.preprocessing import scale

from hubknn.study.alternatives import Centroid, ClassMeans, Logistic
from hubknn.study.baselines import FCNN
from hubknn.study.datasets import load


def test_centroid_agrees_with_scikit_learn():
    X, y = load("wine")
    ours, theirs = Centroid().fit(X, y), NearestCentroid().fit(X, y)
    np.testing.assert_allclose(ours.vectors_, theirs.centroids_)
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))


def test_classes_share_the_centres_by_size_and_each_is_the_mean_of_its_cell():
    X, y = make_blobs([120, 60, 3], random_state=0)
    model = ClassMeans(size=10, random_state=0).fit(X, y)
    for label, centres in enumerate(np.split(model.vectors_, [6, 9])):
        rows = X[y == label]
        cell = cdist(rows, centres).argmin(axis=1)
        np.testing.assert_allclose(centres, [rows[cell == c].mean(0) for c in range(len(centres))])
    assert model.predict(model.vectors_).tolist() == [0] * 6 + [1] * 3 + [2]


def test_k_means_takes_its_size_from_a_selector_and_lets_k_centres_vote():
    X, y = load("iris")
    size = len(FCNN().fit(X, y).sample_indices_)
    one, five = (ClassMeans(size=FCNN(), n_neighbors=k, random_state=0).fit(X, y) for k in (1, 5))
    assert len(one.vectors_) == len(five.vectors_) == size
    assert (one.predict(X) != five.predict(X)).any()


def test_k_means_copes_with_more_centres_than_distinct_rows():
    X, y = np.repeat([[0.0], [1.0]], 10, axis=0), np.repeat(["a", "b"], 10)
    assert ClassMeans(size=8, random_state=0).fit(X, y).predict(X).tolist() == y.tolist()


@pytest.mark.parametrize(("name", "vectors"), [("sonar", 1), ("vehicle", 4)])
def test_logistic_regression_reaches_the_optimum_that_another_solver_finds(name, vectors):
    X, y = load(name)
    exact = LogisticRegression(solver="newton-cholesky", tol=1e-12).fit(scale(X), y)
    model = Logistic().fit(X, y)
    assert model.vectors_.shape == (vectors, X.shape[1])
    np.testing.assert_allclose(model.vectors_, exact.coef_, atol=1e-6)
    np.testing.assert_array_equal(model.predict(X), exact.predict(scale(X)))
