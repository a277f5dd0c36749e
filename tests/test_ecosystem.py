"""The estimator among scikit-learn, imbalanced-learn, pandas and SciPy."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from imblearn.pipeline import make_pipeline as make_sampling_pipeline
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

from hubknn import HubKNNClassifier
from tests.tasks import blobs

MODEL = HubKNNClassifier(random_state=0)


EXPECTED_FAILURES = {
    "check_class_weight_classifiers": "Class weights steer the selection but never a vote, "
    "and every class keeps a reference, so a class of weight near 0 still wins some rows."
}


@parametrize_with_checks(
    [MODEL, HubKNNClassifier(metric="precomputed", random_state=0)],
    expected_failed_checks=lambda _: EXPECTED_FAILURES,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_feature_names_are_checked():
    check_dataframe_column_names_consistency("HubKNNClassifier", MODEL)


def test_grid_search_over_a_pipeline():
    grid = {"hubknnclassifier__max_references": [2, 20]}
    X = np.random.default_rng(0).uniform(-1, 1, size=(200, 2))
    found = GridSearchCV(make_pipeline(MinMaxScaler(), MODEL), grid, cv=3).fit(X, X.prod(1) > 0)
    assert found.best_params_ == {"hubknnclassifier__max_references": 20}
    assert found.best_score_ > 0.85


def test_cross_validation_cuts_precomputed_distances_on_both_axes():
    X, y = blobs(90, spread=0.1)
    assert cross_val_score(clone(MODEL).set_params(metric="precomputed"), cdist(X, X), y).min() == 1


def test_as_a_sampler_it_condenses_the_training_folds_alone():
    X, y = blobs(300, spread=0.1)
    pipeline = make_sampling_pipeline(MinMaxScaler(), MODEL, SVC())
    result = cross_validate(pipeline, X, y, cv=3, return_estimator=True)
    assert result["test_score"].min() == 1
    assert [fitted[-1].shape_fit_ for fitted in result["estimator"]] == [(3, 2)] * 3


def test_fit_resample_keeps_index_columns_and_dtypes():
    X, y = blobs(60)
    names = [f"row {i}" for i in range(60)]
    table = pd.DataFrame({"a": X[:, 0].astype("float32"), "b": X[:, 1].astype(int)}, index=names)
    labels = pd.Series(np.array(list("xyz"))[y], index=names, dtype="category", name="kind")
    model = clone(MODEL).set_params(scale=True)
    kept, kept_labels = model.fit_resample(table, labels)
    pd.testing.assert_frame_equal(kept, table.iloc[model.sample_indices_])
    pd.testing.assert_series_equal(kept_labels, labels.iloc[model.sample_indices_])


def mapped(X, folder):
    np.save(folder / "X.npy", X)
    return np.load(folder / "X.npy", mmap_mode="r")


FORMS = {
    "list": lambda X, _: X.tolist(),
    "uint8": lambda X, _: X.astype(np.uint8),
    "int64": lambda X, _: X.astype(np.int64),
    "float32": lambda X, _: X.astype(np.float32),
    "big-endian": lambda X, _: X.astype(">f8"),
    "fortran": lambda X, _: np.asfortranarray(X),
    "strided": lambda X, _: X.repeat(2, axis=1)[:, ::2],
    "read-only": lambda X, _: np.broadcast_to(X, X.shape),
    "memory-mapped": mapped,
    "csr": lambda X, _: sparse.csr_matrix(X),
    "coo": lambda X, _: sparse.coo_array(X),
    "nullable": lambda X, _: pd.DataFrame(X).astype("Int64"),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("settings", [{}, {"scale": True}, {"metric": "cosine"}], ids=str)
def test_every_form_of_array_gives_the_same_model(form, settings, tmp_path):
    X, y = blobs(80, features=3)
    X = np.clip(X * 40 + 100, 0, 255).round()
    expected, model = (clone(MODEL).set_params(**settings) for _ in range(2))
    other = FORMS[form](X, tmp_path)
    kept = model.fit_resample(other, y)[0]
    assert model.sample_indices_.tolist() == expected.fit(X, y).sample_indices_.tolist()
    assert np.shape(kept) == (len(model.sample_indices_), 3)
    assert sparse.issparse(kept) == sparse.issparse(other)
    np.testing.assert_array_equal(model.kneighbors(other), expected.kneighbors(X))


def test_importing_the_package_loads_no_plotting_and_no_jupyter():
    code = "import sys, hubknn; sys.exit(bool({'matplotlib', 'IPython'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
