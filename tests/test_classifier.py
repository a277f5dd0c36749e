"""What a fitted classifier predicts, stores and certifies, and what it refuses."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.exceptions import NotFittedError
from sklearn.neighbors import KNeighborsClassifier

from hubknn import HubKNNClassifier, compression_bound
from hubknn._engine.inputs import memory_needed
from hubknn.scaling import scaling_rows
from tests.tasks import blobs


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "correlation"])
@pytest.mark.parametrize("k", [1, 3])
def test_it_predicts_as_k_nn_on_its_references_and_as_well_as_on_all_rows(metric, k):
    X, y = blobs(900, classes=2, features=4, spread=2)
    model = HubKNNClassifier(k, metric=metric, random_state=0).fit(X[:300], y[:300])
    rows = model.sample_indices_
    plain = KNeighborsClassifier(k, metric=metric, algorithm="brute").fit(X[rows], y[rows])
    np.testing.assert_array_equal(model.predict(X), plain.predict(X))
    np.testing.assert_allclose(model.predict_proba(X), plain.predict_proba(X))
    exact = np.sort(cdist(X, X[rows], metric.replace("manhattan", "cityblock")))[:, :k]
    np.testing.assert_allclose(model.kneighbors(X)[0], exact, atol=1e-12)
    full = plain.fit(X[:300], y[:300]).score(X[300:], y[300:])
    assert len(rows) < 100 and model.score(X[300:], y[300:]) > full - 0.02


def test_precomputed_distances_give_the_predictions_of_their_metric():
    X, y = blobs(200)
    model = HubKNNClassifier(metric="precomputed", random_state=0)
    rows = model.fit(cdist(X[:150], X[:150], "chebyshev"), y[:150]).sample_indices_
    plain = KNeighborsClassifier(1, metric="chebyshev").fit(X[rows], y[rows])
    np.testing.assert_array_equal(model.predict(cdist(X, X[:150], "chebyshev")), plain.predict(X))
    assert plain.score(X[150:], y[150:]) > 0.7


@pytest.mark.parametrize("k", [1, 2])
@pytest.mark.parametrize("order", [[0, 1], [1, 0]])
def test_a_tie_goes_to_the_earlier_row_in_labels_and_probabilities(k, order):
    model = HubKNNClassifier(k).fit([[-1], [1]], order)
    assert model.predict([[0]])[0] == model.predict_proba([[0]]).argmax() == order[0]


def test_every_class_is_condensed():
    y = np.repeat([0, 1, 2], 20)
    X = np.random.default_rng(0).normal(size=(60, 2)) + 30 * y[:, None]
    assert HubKNNClassifier(random_state=0).fit_resample(X, y)[1].tolist() == [0, 1, 2]


@pytest.mark.parametrize("labels", [["b", "a", "007"], [-5, 10**12, 0], [2.0, 1.0, 7.0]])
def test_labels_come_back_as_given(labels):
    X, y = blobs(60, spread=0.01)
    named = np.array(labels)[y]
    np.testing.assert_array_equal(HubKNNClassifier().fit(X, named).predict(X), named, strict=True)


@pytest.mark.parametrize("k", [1, 2, 3])
@pytest.mark.parametrize("scale", [False, True])
def test_the_certificate_counts_the_errors_of_predict_on_rows_that_shaped_nothing(k, scale):
    X, y = blobs(200, spread=2)
    model = HubKNNClassifier(k, scale=scale, delta=0.01, random_state=0).fit(X, y)
    rows = model.sample_indices_
    trials = np.setdiff1d(np.arange(200), [*rows, *(scaling_rows(200) if scale else [])])
    errors = (model.predict(X[trials]) != y[trials]).sum()
    assert (model.n_errors_, model.n_trials_) == (errors, len(trials))
    assert model.error_bound_ == compression_bound(
        200, len(rows), errors, 0.01, n_trials=len(trials)
    )


def test_scaling_comes_from_the_spent_rows_alone_and_undoes_units():
    X, y = blobs(200)
    model = HubKNNClassifier(scale=True, random_state=0).fit(X, y)
    scaled = X / np.ptp(X[scaling_rows(200)], axis=0)
    nearest = cdist(scaled, scaled[model.sample_indices_]).min(axis=1)
    np.testing.assert_allclose(model.kneighbors(X)[0][:, 0], nearest, atol=1e-12)
    other = HubKNNClassifier(scale=True, random_state=0).fit(X * [2.0**30, 2.0**-20], y)
    assert other.sample_indices_.tolist() == model.sample_indices_.tolist()


@pytest.mark.parametrize("compression", [0.01, 0.3, 1])
@pytest.mark.parametrize("scale", [False, True])
def test_on_random_labels_the_bound_never_promises_less_than_chance(compression, scale):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X, y = rng.normal(size=(60, 2 + 30 * (seed % 2))), rng.integers(2, size=60)
        model = HubKNNClassifier(compression=compression, scale=scale, random_state=seed)
        assert model.fit(X, y).error_bound_ >= 0.5


def test_only_verbose_shows_progress(capsys):
    HubKNNClassifier().fit(*blobs(30))
    assert capsys.readouterr() == ("", "")
    HubKNNClassifier(verbose=True).fit(*blobs(30))
    assert "5/5" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("n_neighbors", value) for value in (0, 1.5, True, 31)],
        *[("compression", value) for value in (0, -1, np.nan, "high")],
        *[("max_references", value) for value in (2, 0.5)],
        *[("class_weight", value) for value in ("equal", {0: -1}, {"0": 1}, [1, 2, 3])],
        *[("tolerance", value) for value in (-0.1, 2, None)],
        ("uncertainty_weight", -1),
        ("metric", "minkowski"),
        ("scale", "no"),
        ("delta", 0),
        ("population_size", 0),
        ("n_generations", -1),
        ("n_jobs", 0),
    ],
)
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        HubKNNClassifier(**{name: value}).fit(*blobs(30))


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e200])
@pytest.mark.parametrize("kind", [np.array, sparse.csc_array, pd.DataFrame])
def test_a_bad_value_is_named_by_row_and_column(value, kind):
    X, y = blobs(30)
    model = HubKNNClassifier().fit(X, y)
    X[7, 1] = value
    with pytest.raises(ValueError, match="row 7, column 1"):
        model.predict(kind(X))
    with pytest.raises(ValueError, match="row 7, column 1"):
        model.fit(kind(X), y)
    with pytest.raises(NotFittedError):
        model.predict(X[:1])


def test_a_fit_that_memory_cannot_hold_is_refused_with_its_size():
    with pytest.raises(MemoryError, match=r"need about 32,000\.\d GB"):
        HubKNNClassifier().fit(sparse.eye_array(1000, 10**9), np.arange(1000) % 2)


@pytest.mark.parametrize(
    ("n", "features", "metric"),
    [(200, 3000, "correlation"), (3000, 10, "euclidean"), (6000, 10, "euclidean")],
)
def test_the_memory_estimate_is_above_the_peak_but_not_far(n, features, metric):
    HubKNNClassifier().fit(*blobs(50))
    X, y = blobs(n, features=features)
    tracemalloc.start()
    HubKNNClassifier(metric=metric, random_state=0).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < memory_needed(n, features, metric) < 3 * peak


@pytest.mark.parametrize("settings", [{}, {"scale": True}, {"n_neighbors": 3}], ids=str)
def test_copies_of_rows_with_random_labels_certify_nothing(settings):
    rng = np.random.default_rng(0)
    copies = rng.permutation(500) % 100
    X, y = rng.normal(size=(100, 5))[copies], rng.integers(2, size=100)[copies]
    for compression in ("auto", 0.33, 1):
        model = HubKNNClassifier(compression=compression, random_state=0, **settings).fit(X, y)
        assert model.error_bound_ >= 0.5 and model.n_trials_ < 100


def test_true_draws_from_a_few_points_get_a_bound_that_holds_too():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(2000, 1)), np.zeros(2000, int)
    y[X[:, 0] > 0] = 1
    X[:1000], y[:1000] = 9, rng.integers(2, size=1000)  # half of all rows are coin flips
    assert HubKNNClassifier(compression=1, random_state=0).fit(X, y).error_bound_ > 0.25


@pytest.mark.parametrize(
    "change", [{"n_neighbors": 3}, {"metric": "precomputed"}, {"scale": True}], ids=str
)
def test_a_fitted_model_predicts_with_the_settings_that_it_was_fitted_with(change):
    X, y = blobs(150)
    model = HubKNNClassifier(random_state=0).fit(X, y)
    before = model.kneighbors(X), model.predict(X), model.predict_proba(X)
    model.set_params(**change)
    np.testing.assert_equal((model.kneighbors(X), model.predict(X), model.predict_proba(X)), before)


def test_class_weights_go_by_labels_that_are_digits_as_text():
    X, y = blobs(200, classes=2, spread=3)
    by_text = HubKNNClassifier(class_weight={"0": 1, "1": 5}, random_state=0).fit(X, y.astype(str))
    by_number = HubKNNClassifier(class_weight={0: 1, 1: 5}, random_state=0).fit(X, y)
    assert by_text.sample_indices_.tolist() == by_number.sample_indices_.tolist()


DATES = pd.date_range("2024-01-01", periods=4)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([[1, 2], [3, None], [5, 6], [7, 8]], r"missing value \(NaN\) at row 1, column 1"),
        (pd.DataFrame({"when": DATES, "until": DATES}), "column 'when' is datetime"),
        (pd.DataFrame({"x": range(4), "when": DATES}), "column 'when' is datetime"),
        (pd.DataFrame({"x": range(4), "gap": DATES - DATES}), "column 'gap' is timedelta"),
        ([[1, day] for day in DATES.date], "must be an array of numbers"),
        (DATES.to_numpy().repeat(2).reshape(4, 2), "must be an array of numbers"),
    ],
)
@pytest.mark.filterwarnings("ignore:X has feature names")
def test_what_is_not_a_number_is_named(X, message):
    model = HubKNNClassifier().fit(*blobs(30))
    with pytest.raises(ValueError, match=message):
        model.predict(X)
    with pytest.raises(ValueError, match=message):
        model.fit(X, [0, 1, 0, 1])


@pytest.mark.parametrize("y", [["a", None, "b"], [0, None, 1], pd.Series(["a", 1, "b"])])
def test_a_missing_or_mixed_label_is_refused(y):
    with pytest.raises(ValueError, match="no label at row 1|all text or all numbers"):
        HubKNNClassifier().fit([[0], [1], [2]], y)
