"""Degenerate training sets give the right result or a clear refusal, never a crash."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.distance import cdist

from hubknn import HubKNNClassifier, compression_bound
from tests.tasks import blobs

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore:The number of unique")
quick = settings(max_examples=150, derandomize=True, database=None, deadline=None)


@st.composite
def training_sets(draw, values):
    """Few rows of few values: duplicates, conflicts, constant features and one-row classes."""
    n, width = draw(st.integers(1, 14)), draw(st.sampled_from([1, 2, 3, 20]))
    X = draw(arrays(float, (n, width), elements=values))
    return X, draw(arrays(int, n, elements=st.integers(0, 3)))


@quick
@given(
    training_sets(st.integers(-2, 2)),
    st.integers(1, 6),
    st.sampled_from(["euclidean", "manhattan", "precomputed"]),
    st.sampled_from([2.0**-400, 1, 2.0**400]),
    st.sampled_from([0, 2**45]),
)
def test_predictions_follow_the_tie_rules_at_any_scale_and_offset(data, k, metric, unit, offset):
    X, y = data
    distances = cdist(X, X, "cityblock" if metric == "manhattan" else "euclidean")
    given_X = (distances if metric == "precomputed" else X + offset) * unit
    model = HubKNNClassifier(k, metric=metric, random_state=0)
    if k > len(y):
        with pytest.raises(ValueError, match="n_neighbors"):
            model.fit(given_X, y)
        return
    rows = model.fit(given_X, y).sample_indices_
    assert (np.diff(rows) > 0).all()
    assert (np.bincount(y[rows]) >= np.minimum(np.bincount(y), k // 2 + 1)).all()
    votes = y[rows][np.argsort(distances[:, rows], axis=1, kind="stable")[:, :k]].tolist()
    expected = [max(row, key=row.count) for row in votes]
    assert model.predict(given_X).tolist() == expected
    errors = np.delete(y != expected, rows).sum()
    assert model.error_bound_ >= compression_bound(len(y), len(rows), errors)


@quick
@given(
    training_sets(st.floats(allow_nan=False, allow_infinity=False) | st.floats(-1e139, 1e139)),
    st.sampled_from(["euclidean", "manhattan", "cosine", "correlation"]),
    st.booleans(),
)
@example((np.array([[1e-308], [1e139]] + [[0]] * 11), np.arange(13) % 2), "manhattan", False)
def test_any_finite_values_are_fitted_or_refused(data, metric, scale):
    X, y = data
    try:
        model = HubKNNClassifier(metric=metric, scale=scale, random_state=0).fit(X, y)
    except ValueError as error:
        assert "must lie within" in str(error) or "differ by less than" in str(error)
        return
    assert 0 < model.error_bound_ <= 1 and np.isfinite(model.influence_).all()
    assert (model.kneighbors(X[model.sample_indices_])[0] == 0).all()


@pytest.mark.parametrize(("unit", "offset"), [(1e-120, 0), (1e120, 0), (1, 1e12)])
def test_the_search_is_as_good_at_extreme_scales_and_beside_an_outlier(unit, offset):
    X, y = blobs(300, classes=5, spread=0.5)
    usual = HubKNNClassifier(random_state=0).fit(X, y).score(X, y)
    X[0] = 1e15
    X = X * unit + offset
    assert HubKNNClassifier(random_state=0).fit(X, y).score(X, y) > usual - 0.03
